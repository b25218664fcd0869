"""Reads a gallery file by docs/file-format.md, sharing no code with the library."""

import datetime
import io
import struct

LOG_START = 12288
EXTENT, ROWS, EDITS, TRAITS, METADATA = 1, 2, 3, 5, 6
SKIPPABLE = 1
POINT_BYTES = {1: 32, 2: 48}
# Stands for a cell that fails its checksum. No row that is left may have one.
ERASED = object()


def numbers(letter):
    return lambda cell: [value for (value,) in struct.iter_unpack("<" + letter, cell)]


def upper_halves(cell):
    return numbers("f")(b"".join(b"\0\0" + cell[at : at + 2] for at in range(0, len(cell), 2)))


ELEMENTS = {
    1: ("float32", 32, numbers("f")),
    2: ("float16", 16, numbers("e")),
    3: ("bfloat16", 16, upper_halves),
    4: ("int8", 8, numbers("b")),
    5: ("uint8", 8, numbers("B")),
    6: ("bit", 1, list),
}


def crc32c(data, earlier=0):
    state = earlier ^ 0xFFFFFFFF
    for byte in data:
        state ^= byte
        for _ in range(8):
            state = state >> 1 ^ (0x82F63B78 if state & 1 else 0)
    return state ^ 0xFFFFFFFF


def is_sealed(data):
    return crc32c(data[:-4]) == int.from_bytes(data[-4:], "little")


class Fields(io.BytesIO):
    def take(self, layout):
        return struct.unpack("<" + layout, self.read(struct.calcsize("<" + layout)))

    def slots(self):
        return [self.take("II") for _ in range(*self.take("I"))]


class FirstPayload(Fields):
    def __init__(self, payload, offset):
        super().__init__(payload)

    def ids(self, count):
        return list(zip(self.take(f"{count}I"), self._keys(), strict=True))

    def labels(self, count):
        names = [None, *self._keys()]
        return [names[at] for at in (self.take(f"{count}I") if names[1:] else [0] * count)]

    def _keys(self):
        kind, count = self.take("II")
        if kind != 2:
            return self.take(f"{count}q")
        return [b"".join(iter(lambda: self.take("c")[0], b"\0")).decode() for _ in range(count)]


class Payload(Fields):
    """Reads as the frame, and fetches the cells."""

    def __init__(self, payload, offset):
        size = int.from_bytes(payload[:4], "little")
        super().__init__(payload[:size])
        self.take("I")
        self._cells, self._offset = io.BytesIO(payload[size:]), offset + size

    def ids(self, count):
        (kind,) = self.take("I")
        bodies = [self._cell() for _ in range(count)]
        return [
            (None, ERASED) if body is ERASED else (*Fields(body).take("I"), key(body[4:], kind))
            for body in bodies
        ]

    def labels(self, count):
        (kind,) = self.take("I")
        return [key(self._cell(), kind) if kind else None for _ in range(count)]

    def documents(self):
        (salt,) = self.take("I")
        slots, bodies = self.slots(), []
        for end in self.take(f"{2 * len(slots)}I"):
            start = self._cells.tell()
            cell = self._cells.read(end - start)
            checksum = crc32c(cell[4:], (salt + start) % 2**32)
            bodies.append(
                cell[4:] if not cell or cell[:4] == struct.pack("<I", checksum) else ERASED
            )
        for slot, *parts in zip(slots, bodies, bodies[len(slots) :], strict=False):
            yield slot, ERASED if ERASED in parts else dict(members(*map(io.BytesIO, parts)))

    def _cell(self):
        offset = struct.pack("<Q", self._offset + self._cells.tell())
        cell = self._cells.read(*self.take("I"))
        if not cell:
            return None
        return cell[4:] if is_sealed(offset + cell[4:] + cell[:4]) else ERASED


def key(body, kind):
    if not isinstance(body, bytes):
        return body
    return body.decode() if kind == 2 else int.from_bytes(body, "little", signed=True)


def members(short_part, long_part=None):
    def length():
        (byte,) = short_part.read(1)
        return byte if byte < 128 else byte - 128 + 128 * length()

    while short_part.tell() < len(short_part.getvalue()):
        name, (tag,) = short_part.read(length()).decode(), short_part.read(1)
        yield name, value_of(tag % 128, (short_part if tag < 128 else long_part).read(length()))


def value_of(tag, body):
    if tag >= 7:
        inner = list(members(io.BytesIO(body)))
        return dict(inner) if tag == 8 else [value for _, value in inner]
    if tag in (5, 6):
        start = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc if tag == 5 else None)
        return start + datetime.timedelta(microseconds=value_of(2, body))
    if tag in (0, 4):
        return body.decode() if tag else None
    return struct.unpack("<" + " ?qd"[tag], body)[0]


def read(data):
    assert data[:8] == b"\x89TNG\r\n\x1a\n"
    assert is_sealed(data[:4096])
    version, element_type, dim, metric, model_length = struct.unpack_from("<5I", data, 8)
    dtype, bits, decode = ELEMENTS[element_type]
    traits = {
        "model": None if model_length == 0xFFFFFFFF else data[28 : 28 + model_length].decode()
    }
    points = [data[at : at + POINT_BYTES[version]] for at in (4096, 8192)]
    sound = [struct.unpack_from("<QQI", point) for point in points if is_sealed(point)]
    end, next_id, chain = max(sound, key=lambda point: point[0])

    extents, rows, documents, headers, offset = {}, {}, {}, b"", LOG_START
    while offset < end:
        header = data[offset : offset + 32]
        assert is_sealed(struct.pack("<Q", offset) + header)
        headers += header[:28]
        kind, flags, segment, length, gap, checksum = struct.unpack_from("<HHIQII", header)
        start = offset + 32 + gap
        offset = (start + length + 7) // 8 * 8
        if kind == EXTENT:
            extents[segment] = Fields(data[start : start + length])
            continue
        payload = (FirstPayload if version == 1 else Payload)(data[start : start + length], start)
        assert crc32c(payload.getvalue()) == checksum
        if kind == ROWS:
            first, count = payload.take("II")
            columns = payload.ids(count), payload.labels(count)
            for row, ((expected, row_id), label) in enumerate(zip(*columns, strict=True), first):
                cell = extents[segment].read((dim * bits + 7) // 8)
                rows[segment, row] = {
                    "id": row_id,
                    "label": label,
                    "vector": decode(cell) if crc32c(cell) == expected else ERASED,
                }
        elif kind == EDITS:
            slots = payload.slots()
            for slot, label in zip(slots, payload.labels(len(slots)), strict=True):
                rows[slot]["label"] = label
            for slot in payload.slots():
                del rows[slot]
        elif kind == METADATA:
            documents.update(payload.documents())
        elif kind == TRAITS:
            present, threshold = payload.take("If")
            traits = {"model": payload.read().decode() if present & 1 else None}
            traits |= {"threshold": threshold} if present & 2 else {}
        else:
            assert flags & SKIPPABLE
    assert (offset, crc32c(headers)) == (end, chain)
    for slot in rows.keys() & documents.keys():
        rows[slot] |= {"metadata": documents[slot]} if documents[slot] else {}
    assert not any(ERASED in row.values() for row in rows.values())
    return traits | {
        "dim": dim,
        "dtype": dtype,
        "metric": ("cosine", "dot", "l2", "l2sq", "hamming", "jaccard")[metric],
        "next_id": next_id,
        "rows": [rows[slot] for slot in sorted(rows)],
    }
