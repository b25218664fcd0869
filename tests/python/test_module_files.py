"""The module file, read and written here from its description in docs/file-format.md."""

import os
import pickle
import struct

import pytest

import truenear as tn
from format_reader import crc32c

HEADER_BYTES = 28


def numbers(*values):
    return struct.pack(f"<{len(values)}I", *values)


def blob(data):
    return numbers(len(data)) + data


def contents(kind=0, code_format=1, dim=7, argument=1, threads=32, name=b"f", code=b"code"):
    targets = numbers(1) + blob(b"compute_80")
    functions = numbers(1) + blob(name) + numbers(2, 0, argument, threads, 64, 2, 80)
    sources = numbers(1) + blob(b"a.cu") + blob(b"text")
    return numbers(kind, code_format, dim) + targets + functions + blob(code) + sources


def sealed(body, version=1, interface=None):
    interface = interface or tn.compile("opencl").kernel_interface
    header = b"TNMODULE" + struct.pack("<IIQ", version, interface, HEADER_BYTES + len(body) + 4)
    return header + numbers(crc32c(header)) + body + numbers(crc32c(body))


def refusal(data):
    with pytest.raises(tn.FileError) as raised:
        tn.Module.from_bytes(data)
    return str(raised.value)


@pytest.fixture(autouse=True)
def _no_driver_is_opened(monkeypatch):
    monkeypatch.setenv("TRUENEAR_FORCE_FALLBACK", "1")


def test_the_documented_format_is_read_and_written():
    data = sealed(contents())
    module = tn.Module.from_bytes(data)
    assert (module.kind, module.format, module.targets) == ("cuda", "ptx", ("compute_80",))
    assert (module.dim, module.code, module.sources) == (7, b"code", {"a.cu": "text"})
    assert module.functions == {"f": tn.FunctionInfo("f", ("buffer", "uint32"), 32, 64, 2, 80)}
    assert module.to_bytes() == pickle.loads(pickle.dumps(module)).to_bytes() == data


def test_every_cut_is_refused():
    data = sealed(contents(code=bytes(range(256)) * 8))
    for size in range(len(data)):
        assert "cut short" in refusal(data[:size])
    assert "follow its end" in refusal(data + b"\0")


def test_every_altered_byte_is_refused():
    data = sealed(contents(code=bytes(range(256)) * 8))
    for at in range(len(data)):
        altered = bytearray(data)
        altered[at] ^= 1 << at % 8
        part = "header" if at < HEADER_BYTES else "contents"
        assert ("not a truenear module" if at < 8 else f"checksum of its {part}") in refusal(
            altered
        )


def test_other_versions_are_refused():
    assert "file version 2" in refusal(sealed(contents(), version=2))
    assert "kernel interface 99" in refusal(sealed(contents(), interface=99))


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"kind": 3}, "its kind is 3"),
        ({"code_format": 5}, "its format is 5"),
        ({"kind": 2}, "ptx is no format of opencl"),
        ({"dim": 65537}, "its dimension is 65537"),
        ({"argument": 2}, "an argument type is 2"),
        ({"threads": 0}, "size is 0"),
        ({"name": b"f\0g"}, "NUL"),
        ({"code": b""}, "no code"),
    ],
)
def test_a_good_checksum_does_not_excuse_a_bad_field(fault, cause):
    assert cause in refusal(sealed(contents(**fault)))


def test_lengths_and_counts_are_not_trusted():
    body = contents()
    for size in range(len(body)):
        assert "malformed" in refusal(sealed(body[:size]))
        assert "malformed" in refusal(sealed(body[: size // 4 * 4] + b"\xff" * 4))
    assert "follow its last field" in refusal(sealed(body + b"\0"))


@pytest.mark.skipif(os.name == "nt", reason="making a link needs a privilege, and Wine has none")
def test_saving_replaces_the_file_that_a_link_names(tmp_path):
    module, file, link = tn.compile("opencl"), tmp_path / "kernels.tnm", tmp_path / "link"
    file.write_text("older")
    link.symlink_to(file)
    with file.open() as reader:
        module.save(link)
        assert reader.read() == "older"
    assert file.read_bytes() == module.to_bytes()
    assert sorted(tmp_path.iterdir()) == [file, link]


def test_file_errors_name_the_path(tmp_path):
    (tmp_path / "junk").write_text("junk")
    for path in (tmp_path / "missing", tmp_path / "junk", tmp_path):
        with pytest.raises(tn.FileError, match=path.name):
            tn.Module.load(path)
    for path in (tmp_path / "missing/kernels.tnm", tmp_path):
        with pytest.raises(tn.FileError, match=path.name):
            tn.compile("opencl").save(path)
