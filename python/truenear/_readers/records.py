"""Finds a CSV file's delimiter, and tidies its rows into the strict form that Arrow parses."""

import re
from collections.abc import Iterable, Iterator

from truenear._readers.fields import Kind, is_key_name
from truenear._readers.numerals import is_bare_list, kind_of
from truenear._readers.text_file import Line

# Stands for any run of spaces and tabs.
SPACE = " "
# In order of preference. csv.Sniffer is no use here: it takes decimal commas for delimiters.
_DELIMITERS = (",", "\t", ";", "|", SPACE)
_DELIMITED_NUMBER = re.compile(r"(?!\[).*[,;|][-+.]*\d.*")
MOST_CELL_CHARACTERS = 1 << 24
_LEAST_LINES, _ENOUGH_CHARACTERS = 6, 20_000


class Dialect:
    def __init__(self, delimiter: str) -> None:
        self._given, given = delimiter, re.escape(delimiter)
        # Arrow takes only ASCII.
        self.delimiter = delimiter if delimiter.isascii() else "\x1f"
        # A cell in quotation marks, which may be unclosed, or a vector that should have them.
        self._guarded = re.compile(
            rf'("(?<![^{given} \t]")[^"]*(?:""[^"]*)*"?'
            rf"|\[(?<![^{given} ]\[)[-+\d.eE, ]+\](?= *(?:{given}|$)))"
        )
        quoted = rf'"(?<![^{given} \t\r\n]")[^"]*(?:""[^"]*)*("?)'
        self._closing_marks = re.compile(quoted.encode())
        self._padded = re.compile(f" *{given} *")
        tidy = re.escape(self.delimiter)
        self._cell = re.compile(rf'(?:"([^"]*(?:""[^"]*)*)")?([^{tidy}]*){tidy}')

    def records(self, lines: Iterable[Line]) -> Iterator[tuple[int, str, int]]:
        """The first line, the text and the number of cells of each row that is not empty.

        Cells lose the spaces around them, unless those are quoted. A row whose quotation mark is
        never closed has 0 cells.
        """
        remaining = iter(lines)
        for number, text in remaining:
            pieces = self._pieces(text)
            while is_open := len(pieces) > 1 and pieces[-2].count('"') % 2 == 1:
                more = next(remaining, None)
                if more is None or len(text) > MOST_CELL_CHARACTERS:
                    break
                text += more[1]
                pieces = self._pieces(text) if '"' in more[1] else pieces
            pieces[0] = pieces[0].lstrip(" \t" if self._given == SPACE else " ")
            pieces[-1] = pieces[-1].rstrip(" \t" if self._given == SPACE else " ")
            pieces[::2] = map(self._tidied, pieces[::2])
            pieces[1::2] = (f'"{each}"' if each[0] == "[" else each for each in pieces[1::2])
            text = "".join(pieces)
            # A mark that opened a cell by mistake is closed by chance, many rows later.
            ends = zip(pieces[1::2], pieces[2::2], strict=True)
            is_open |= any("\n" in cell and rest[:1] not in self.delimiter for cell, rest in ends)
            if text.strip(f'{self.delimiter}" \t') or is_open:
                count = 1 + sum(each.count(self.delimiter) for each in pieces[::2])
                yield number, text, 0 if is_open else count

    def ends_within_a_cell(self, text: bytes) -> bool:
        return b'"' in text and self._closing_marks.findall(text)[-1:] == [b""]

    def cells(self, text: str) -> list[str]:
        """Those of a tidy row. This serves the few rows by which a file is judged."""
        found = self._cell.findall(text + self.delimiter)
        return [quoted.replace('""', '"') + rest for quoted, rest in found]

    def _pieces(self, text: str) -> list[str]:
        text = text.rstrip("\r\n")
        return self._guarded.split(text) if '"' in text or "[" in text else [text]

    def _tidied(self, piece: str) -> str:
        given = self._given
        if given == SPACE:
            piece = piece.replace("\t", SPACE)
        if SPACE in piece and (given + SPACE in piece or SPACE + given in piece):
            piece = self._padded.sub(given.replace("\\", r"\\"), piece)
        return piece.replace(given, self.delimiter)


def find_delimiter(sample: list[str]) -> str:
    """The one that brings out a header, or else leaves the most digits in numbers and vectors."""
    enough = len(sample) * _ENOUGH_CHARACTERS // len("".join(sample) or " ")
    sample = sample[: max(_LEAST_LINES, enough)]

    def merit(delimiter: str) -> tuple[bool, int, int]:
        dialect = Dialect(delimiter)
        rows = [dialect.cells(text) for _, text, _ in dialect.records(enumerate(sample))]
        width = len(rows[-1]) if rows and delimiter != SPACE else 0
        shows_header = any(1 < len(row) == width and any(map(is_key_name, row)) for row in rows[:5])
        values = [cell for cells in rows for cell in _value_cells(cells, delimiter)]
        digits = sum(map("".join(values).count, "0123456789"))
        return shows_header, digits, -sum(map(is_bare_list, values))

    found = [each for each in _DELIMITERS if any(each in line for line in sample)]
    if 2 * sum("\t" in line.strip() for line in sample) > len(sample):
        # Spaces between tabs are part of the text.
        found = [each for each in found if each != SPACE]
    return max(found, key=merit) if len(found) > 1 else (*found, ",")[0]


def find_key_delimiter(sample: list[str], usual: str) -> str:
    """With no numbers to go by, the one that is in most lines."""
    counts = {each: sum(each in line for line in sample) for each in (usual, "\t", ";", "|")}
    best = max(counts, key=counts.__getitem__)
    return best if 2 * counts[best] > len(sample) else usual


def _value_cells(cells: list[str], delimiter: str) -> list[str]:
    """The cells that speak for this delimiter: none, if they show signs of another."""
    kinds = list(map(kind_of, cells))
    unsplit = (cell for cell, kind in zip(cells, kinds, strict=True) if kind is not Kind.REAL)
    if delimiter == SPACE and any(map(_DELIMITED_NUMBER.fullmatch, unsplit)):
        return []
    if len(cells) == 1 and is_bare_list(cells[0]):
        return []
    return [cell for cell, kind in zip(cells, kinds, strict=True) if kind is not Kind.TEXT]
