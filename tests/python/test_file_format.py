"""The files in tests/format, which every release must read, and the claims of their page."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest

import format_reader
import truenear as tn
from format_reader import SKIPPABLE, crc32c

FILES = Path(__file__).parent.parent / "format"


@pytest.fixture(params=["strings", "integers", "strings-2", "integers-2"])
def name(request):
    return request.param


@pytest.fixture
def path(name, tmp_path):
    copy = tmp_path / "gallery.tn"
    copy.write_bytes((FILES / f"gallery/{name}.tn").read_bytes())
    return copy


@pytest.fixture
def expected(name):
    return {"dtype": "float32"} | json.loads((FILES / f"gallery/{name}.json").read_bytes())


def assert_library_reads(path, expected, backend="cpu"):
    rows = expected["rows"]
    assert tn.verify(path).rows == len(rows)
    with tn.open(path, backend=backend) as gallery:
        for field in ("dim", "dtype", "metric", "model"):
            assert getattr(gallery, field) == expected[field]
        assert gallery.threshold == expected.get("threshold")
        assert gallery.ids.tolist() == [row["id"] for row in rows]
        assert gallery.labels.tolist() == [row["label"] for row in rows]
        vectors = gallery.get(gallery.ids)
        wanted = np.array([row["vector"] for row in rows], vectors.dtype)
        assert vectors.tobytes() == wanted.tobytes()
        for search in expected["searches"]:
            found = gallery.search(search["query"], k=len(search["ids"]))
            assert (found.ids.tolist(), found.scores.tolist()) == (search["ids"], search["scores"])


def assert_page_reads(path, expected):
    assert format_reader.read(path.read_bytes()) | {"searches": expected["searches"]} == expected


def sealed(data):
    return data + struct.pack("<I", crc32c(data))


def seal_point(data, at):
    end = at + format_reader.POINT_BYTES[data[8]]
    data[at:end] = sealed(data[at : end - 4])


def record_headers(data):
    offset = format_reader.LOG_START
    while offset < len(data):
        yield data[offset : offset + 28]
        length, gap = struct.unpack_from("<QI", data, offset + 8)
        offset += (32 + gap + length + 7) // 8 * 8


def commit_record(path, record_type, flags, payload):
    data = bytearray(path.read_bytes())
    if data[8] != 1:
        payload = struct.pack("<I", 4 + len(payload)) + payload
    header = struct.pack("<HHIQIII", record_type, flags, 0, len(payload), 0, crc32c(payload), 0)
    data += sealed(struct.pack("<Q", len(data)) + header)[8:] + payload + bytes(-len(payload) % 8)
    for at in (4096, 8192):
        struct.pack_into("<Q", data, at, len(data))
        struct.pack_into("<I", data, at + 16, crc32c(b"".join(record_headers(data))))
        seal_point(data, at)
    path.write_bytes(data)


def test_the_checksum_is_the_standard_one():
    assert crc32c(b"123456789") == 0xE3069283


def test_the_library_reads_every_version(path, expected, backend):
    assert_library_reads(path, expected, backend)


def test_the_page_reads_every_version(path, expected):
    assert_page_reads(path, expected)


def test_the_page_reads_what_is_written_today(path, expected):
    with tn.open(path, "r+", backend="cpu") as gallery:
        row = expected["rows"].pop(0)
        gallery.upsert([row["vector"]], ids=[row["id"]])
        expected["rows"].append(row)
        assert_page_reads(path, expected)
        gallery.compact()
        assert_page_reads(path, expected)


@pytest.mark.parametrize("name", ["strings", "integers"])
def test_a_writer_migrates_version_1_whole_and_a_reader_follows(path, expected):
    with tn.open(path) as reader:
        assert path.read_bytes()[8] == 1
        tn.open(path, "r+").close()
        assert path.read_bytes()[8] == 2
        reader.refresh()
        assert reader.ids.tolist() == [row["id"] for row in expected["rows"]]
    assert_library_reads(path, expected)
    assert_page_reads(path, expected)


def test_a_skippable_record_is_passed_over(path, expected):
    commit_record(path, 99, SKIPPABLE, b"from a later version")
    assert_library_reads(path, expected)
    assert_page_reads(path, expected)


@pytest.mark.parametrize("name", ["float16", "bfloat16", "int8", "uint8", "bit"])
def test_every_element_type_reads(path, expected):
    assert_library_reads(path, expected)
    assert_page_reads(path, expected)


def test_any_other_unknown_record_means_a_newer_file(path):
    commit_record(path, 99, 0, b"from a later version")
    with pytest.raises(tn.FileError, match="newer version"):
        tn.open(path)


@pytest.mark.parametrize("field", [8, 12], ids=["version", "element_type"])
def test_a_newer_header_is_told_from_a_damaged_one(path, field):
    data = bytearray(path.read_bytes())
    data[field] = 200
    path.write_bytes(data)
    with pytest.raises(tn.FileError, match="damaged"):
        tn.open(path)
    path.write_bytes(sealed(data[:4092]) + data[4096:])
    with pytest.raises(tn.FileError, match="newer version"):
        tn.open(path)


@pytest.mark.parametrize("name", ["integers", "integers-2"])
def test_a_next_id_that_would_repeat_an_id_is_damage(path, expected):
    data = bytearray(path.read_bytes())
    for at in (4096, 8192):
        struct.pack_into("<Q", data, at + 8, 2**40)
        seal_point(data, at)
    path.write_bytes(data)
    for call in (tn.open, tn.verify):
        with pytest.raises(tn.FileError, match="not below the next default id"):
            call(path)


def test_a_version_1_module_is_read(monkeypatch):
    monkeypatch.setenv("TRUENEAR_FORCE_FALLBACK", "1")
    file = FILES / "module/minimal.tnm"
    module = tn.Module.load(file)
    assert (module.kind, module.format, module.targets) == ("cuda", "ptx", ("compute_80",))
    assert (module.dim, module.code, module.sources) == (7, b"code", {"a.cu": "text"})
    assert module.functions == {"f": tn.FunctionInfo("f", ("buffer", "uint32"), 32, 64, 2, 80)}
    assert module.to_bytes() == file.read_bytes()


def test_the_sample_with_metadata_reads():
    path = FILES / "gallery/metadata.tn"
    wanted = json.loads(path.with_suffix(".json").read_bytes())

    def as_json(value):
        return json.loads(json.dumps(value, default=str))

    assert as_json(format_reader.read(path.read_bytes())["rows"]) == wanted["rows"]
    assert tn.verify(path).rows == len(wanted["rows"])
    with tn.open(path) as gallery:
        assert gallery.columns == wanted["columns"]
        assert as_json(gallery.get_metadata(gallery.ids)) == [
            row.get("metadata", {}) for row in wanted["rows"]
        ]
