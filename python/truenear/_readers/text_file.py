"""The lines of a text file, in any usual encoding and compression."""

import bz2
import codecs
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from truenear._errors import FileError
from truenear._readers.settings import Settings

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
# UTF-32 first, since its little-endian mark starts with that of UTF-16.
_ENCODING_OF_MARK = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_DOS_END_OF_FILE = "\x1a"
_LINES_PER_REPORT = 1024
_SAMPLE_LINES, _SAMPLE_CHARACTERS, _LEAST_SAMPLE_LINES = 200, 200_000, 20


@dataclass(frozen=True)
class TextFile:
    path: Path
    settings: Settings

    def lines(self, survey: bool = False) -> Generator[str, None, None]:
        """Each line with its ending. A `survey` reports its progress."""
        report = self.settings.survey_progress if survey else None
        size, number = self.path.stat().st_size, 0
        with ExitStack() as stack:
            raw = stack.enter_context(self.path.open("rb"))
            try:
                for number, line in enumerate(self._decoded(raw, stack), 1):
                    if report is not None and number % _LINES_PER_REPORT == 0:
                        report(min(1.0, raw.tell() / size))
                    if "\0" in line or not line.isascii():
                        line = self._checked(line, number)
                    if line != _DOS_END_OF_FILE:
                        yield line
            except UnicodeError as error:
                raise self._undecodable(number + 1) from error
            except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
                raise self.fault(number + 1, f"damaged or cut short ({error})") from error

    def filled_lines(self, survey: bool = False) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, each with its number."""
        return ((number, line) for number, line in enumerate(self.lines(survey), 1) if line.strip())

    def sample(self) -> list[str]:
        """The first lines that are not blank."""
        with closing(self.lines()) as lines:
            return _leading(line for line in lines if line.strip())

    def fault(self, line_number: int, problem: str) -> FileError:
        return FileError(f"{self.path}, line {line_number}: {problem}")

    def no_vectors(self) -> FileError:
        return FileError(f"{self.path}: found no vectors in the file")

    def _decoded(self, raw: io.BufferedReader, stack: ExitStack) -> IO[str]:
        data: Any = raw
        for mark, decompress in _DECOMPRESSORS.items():
            if raw.peek(len(mark)).startswith(mark):
                data = stack.enter_context(decompress(raw))
        start = data.peek(4)
        marked = (name for mark, name in _ENCODING_OF_MARK.items() if start.startswith(mark))
        encoding = next(marked, self.settings.encoding or "utf-8")
        # Bad bytes are let through as surrogates, so that the error can name their line.
        return stack.enter_context(io.TextIOWrapper(data, encoding, "surrogateescape", newline=""))

    def _checked(self, line: str, number: int) -> str:
        if "\0" in line:
            advice = self.settings.spell("encoding", "utf-16-le")
            raise self.fault(number, f"has a NUL, so is binary or damaged, or else needs {advice}")
        try:
            line.encode()
        except UnicodeError:
            raise self._undecodable(number) from None
        # Files that were joined have a byte-order mark at each seam.
        return line.lstrip("\ufeff")

    def _undecodable(self, number: int) -> FileError:
        advice = self.settings.spell("encoding", "cp1252")
        return self.fault(number, f"cut short, or in an encoding to be named, as with {advice}")


def _leading(lines: Iterable[str]) -> list[str]:
    taken, characters = [], 0
    for line in lines:
        taken.append(line)
        characters += len(line)
        is_enough = characters > _SAMPLE_CHARACTERS and len(taken) >= _LEAST_SAMPLE_LINES
        if is_enough or len(taken) == _SAMPLE_LINES:
            break
    return taken
