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
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from truenear._errors import FileError
from truenear._readers.settings import Settings
from truenear._readers.source import decoding

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_DOS_END_OF_FILE = b"\x1a"
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_BYTES_PER_BLOCK = 1 << 13

# A line's number, from 1, and its text.
Line = tuple[int, str]
# The number of its first line, and its text as UTF-8.
Block = tuple[int, bytes]


@dataclass(frozen=True)
class TextFile:
    path: Path
    settings: Settings

    @contextmanager
    def unpacked(self) -> Iterator[tuple[Any, Callable[[], object]]]:
        """Its bytes, and a function that reports how far they have been read."""
        size, report = self.path.stat().st_size, self.settings.survey_progress or (lambda _: None)
        faults = EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile
        with self.path.open("rb") as raw, decoding(self.path, "compressed", *faults):
            start = raw.peek()
            found = (each for mark, each in _DECOMPRESSORS.items() if start.startswith(mark))
            with next(found, lambda same: same)(raw) as data:
                yield data, lambda: report(min(1.0, raw.tell() / size))

    def blocks(self, size: int) -> Iterator[Block]:
        """Runs of whole lines, of about `size` bytes."""
        number = 1
        with self.unpacked() as (data, report):
            marked = json.detect_encoding(data.peek(4)[:4])
            encoding = (marked == "utf-8" and self.settings.encoding) or marked
            recoded = pa.transcoding_input_stream(pa.PythonFile(data, "r"), encoding, "utf-8")
            text = io.BufferedReader(recoded)
            try:
                while block := text.read(size) + text.readline():
                    report()
                    yield number, self._checked(block, number).removesuffix(_DOS_END_OF_FILE)
                    number += line_ends(block)
            except UnicodeError as error:
                raise self._undecodable(f"{number} or later") from error

    def lines(self, may_be_joined: bool = True) -> Iterator[Line]:
        for block in self.blocks(_BYTES_PER_BLOCK):
            yield from lines_of(block, may_be_joined)

    def filled_lines(self, may_be_joined: bool = True) -> Iterator[Line]:
        return (line for line in self.lines(may_be_joined) if line[1].strip())

    def first_lines(self, count: int) -> list[str]:
        return [line for _, line in itertools.islice(self.filled_lines(), count)]

    def fault(self, line_number: int | str, problem: str) -> FileError:
        return FileError(f"{self.path}, line {line_number}: {problem}")

    def no_vectors(self) -> FileError:
        return FileError(f"{self.path}: found no vectors in the file")

    def _checked(self, block: bytes, number: int) -> bytes:
        is_plain = block.isascii() and b"\0" not in block
        if not is_plain and (bad := _NOT_TEXT.search(block.decode(errors="surrogateescape"))):
            raise self._undecodable(number + line_ends(bad.string[: bad.start()].encode()))
        return block

    def _undecodable(self, number: int | str) -> FileError:
        advice = self.settings.spell("encoding", "cp1252")
        return self.fault(
            number, f"cut short, binary, or in an encoding to be named, as with {advice}"
        )


def lines_of(block: Block, may_be_joined: bool = True) -> Iterator[Line]:
    """Each with its ending. Files that were joined have a byte-order mark at each seam."""
    for number, line in enumerate(io.StringIO(block[1].decode(), newline=""), block[0]):
        yield number, line.lstrip("\ufeff") if may_be_joined else line


def line_ends(text: bytes) -> int:
    # Several times as fast as bytes.count.
    count = int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
    return count + (text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else 0)
