"""The lines of a text file, which may be compressed."""

import bz2
import gzip
import io
import itertools
import json
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import IO, Any

import numpy as np
import pyarrow as pa

from truenear._readers.file import File

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_DOS_END_OF_FILE = b"\x1a"
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_BYTES_PER_BLOCK = 1 << 13
_SAMPLE_LINES = 30

# A line's number, from 1, and its text.
Line = tuple[int, str]
# The number of its first line, and its text as UTF-8.
Block = tuple[int, bytes]


@contextmanager
def unpacked(file: File) -> Iterator[tuple[Any, Callable[[], object]]]:
    """Its bytes, and a function that reports how far they have been read."""
    size, report = file.path.stat().st_size, file.settings.survey_progress or (lambda _: None)
    faults = EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile
    with file.path.open("rb") as raw, file.decoding("compressed", *faults):
        found = (each for mark, each in _DECOMPRESSORS.items() if raw.peek().startswith(mark))
        with next(found, nullcontext)(raw) as data:
            yield data, lambda: report(min(1.0, raw.tell() / size))


def blocks(file: File, size: int) -> Iterator[Block]:
    """Runs of whole lines, of about `size` bytes."""
    number, advice = 1, file.spell("encoding", "cp1252")
    problem = f"cut short, binary, or in an encoding to be named, as with {advice}"
    with unpacked(file) as (data, report):
        marked = json.detect_encoding(data.peek(4)[:4])
        encoding = (marked == "utf-8" and file.settings.encoding) or marked
        recoded = pa.transcoding_input_stream(pa.PythonFile(data, "r"), encoding, "utf-8")
        text = io.BufferedReader(recoded)
        try:
            while block := text.read(size) + text.readline():
                report()
                is_plain = block.isascii() and b"\0" not in block
                if bad := not is_plain and _NOT_TEXT.search(block.decode(errors="surrogateescape")):
                    number += line_ends(bad.string[: bad.start()].encode())
                    raise file.fault(problem, f"line {number}")
                yield number, block.removesuffix(_DOS_END_OF_FILE)
                number += line_ends(block)
        except UnicodeError as error:
            raise file.fault(problem, f"line {number} or later") from error


def lines(file: File, may_be_joined: bool = True) -> Iterator[Line]:
    for block in blocks(file, _BYTES_PER_BLOCK):
        yield from lines_of(block, may_be_joined)


def filled_lines(file: File, may_be_joined: bool = True) -> Iterator[Line]:
    return (line for line in lines(file, may_be_joined) if line[1].strip())


def first_lines(file: File, count: int = _SAMPLE_LINES) -> list[str]:
    return [line for _, line in itertools.islice(filled_lines(file), count)]


def lines_of(block: Block, may_be_joined: bool = True) -> Iterator[Line]:
    """Each with its ending. Files that were joined have a byte-order mark at each seam."""
    for number, line in enumerate(io.StringIO(block[1].decode(), newline=""), block[0]):
        yield number, line.lstrip("\ufeff") if may_be_joined else line


def line_ends(text: bytes) -> int:
    # Several times as fast as bytes.count.
    count = int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
    return count + (text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else 0)
