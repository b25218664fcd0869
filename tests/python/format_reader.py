"""Reads a gallery file by docs/file-format.md, sharing no code with the library."""

import io
import struct

LOG_START = 12288
EXTENT, ROWS, EDITS = 1, 2, 3
SKIPPABLE = 1


def crc32c(data):
    state = 0xFFFFFFFF
    for byte in data:
        state ^= byte
        for _ in range(8):
            state = state >> 1 ^ (0x82F63B78 if state & 1 else 0)
    return state ^ 0xFFFFFFFF


def is_sealed(data):
    return crc32c(data[:-4]) == int.from_bytes(data[-4:], "little")


class Payload(io.BytesIO):
    def take(self, layout):
        return struct.unpack("<" + layout, self.read(struct.calcsize("<" + layout)))

    def keys(self):
        kind, count = self.take("II")
        if kind != 2:
            return self.take(f"{count}q")
        return [b"".join(iter(lambda: self.take("c")[0], b"\0")).decode() for _ in range(count)]

    def labels(self, count):
        names = [None, *self.keys()]
        return [names[at] for at in (self.take(f"{count}I") if names[1:] else [0] * count)]

    def slots(self):
        return [self.take("II") for _ in range(*self.take("I"))]


def read(data):
    assert data[:8] == b"\x89TNG\r\n\x1a\n"
    assert is_sealed(data[:4096])
    version, element_type, dim, metric, model_length = struct.unpack_from("<5I", data, 8)
    assert (version, element_type) == (1, 1)
    points = [data[at : at + 32] for at in (4096, 8192)]
    sound = [struct.unpack_from("<QQI", point) for point in points if is_sealed(point)]
    end, next_id, chain = max(sound, key=lambda point: point[0])

    extents, rows, headers, offset = {}, {}, b"", LOG_START
    while offset < end:
        header = data[offset : offset + 32]
        assert is_sealed(struct.pack("<Q", offset) + header)
        headers += header[:28]
        kind, flags, segment, length, gap, checksum = struct.unpack_from("<HHIQII", header)
        start = offset + 32 + gap
        payload = Payload(data[start : start + length])
        offset = (start + length + 7) // 8 * 8
        assert kind == EXTENT or crc32c(payload.getvalue()) == checksum
        if kind == EXTENT:
            extents[segment] = payload
        elif kind == ROWS:
            first, count = payload.take("II")
            columns = payload.take(f"{count}I"), payload.keys(), payload.labels(count)
            for row, (expected, row_id, label) in enumerate(zip(*columns, strict=True), first):
                vector = extents[segment].take(f"{dim}f")
                assert crc32c(struct.pack(f"<{dim}f", *vector)) == expected
                rows[segment, row] = {"id": row_id, "label": label, "vector": list(vector)}
        elif kind == EDITS:
            slots = payload.slots()
            for slot, label in zip(slots, payload.labels(len(slots)), strict=True):
                rows[slot]["label"] = label
            for slot in payload.slots():
                del rows[slot]
        else:
            assert flags & SKIPPABLE
    assert (offset, crc32c(headers)) == (end, chain)
    return {
        "dim": dim,
        "metric": ("cosine", "dot", "l2", "l2sq")[metric],
        "model": None if model_length == 0xFFFFFFFF else data[28 : 28 + model_length].decode(),
        "next_id": next_id,
        "rows": [rows[slot] for slot in sorted(rows)],
    }
