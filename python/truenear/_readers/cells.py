"""Splits the lines of a CSV file into cells, and finds the delimiter that does so."""

import csv
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from typing import NamedTuple

from truenear._readers.fields import Kind, is_key_name
from truenear._readers.numerals import is_bare_list, kind_of
from truenear._readers.text_file import TextFile

# Stands for any run of spaces and tabs.
SPACE = " "
# In order of preference. csv.Sniffer is no use here: it takes decimal commas for delimiters.
_DELIMITERS = (",", "\t", ";", "|", SPACE)
_UNQUOTED_LIST = re.compile(r"\[[-+\d.eE]+(?:[, ]+[-+\d.eE]+)+ *\]")
_DELIMITED_NUMBER = re.compile(r"(?!\[).*[,;|][-+.]*\d.*")
_DIGIT_RUNS = re.compile(r"\d+")
# The csv module's own limit is too low for a long vector in one cell.
_CELL_CHARACTERS = 1 << 24


class Record(NamedTuple):
    line: int
    cells: list[str]


def records(file: TextFile, delimiter: str, survey: bool = False) -> Generator[Record, None, None]:
    """The rows that are not empty. Cells lose the spaces around them, unless those are quoted."""
    first_line, text = 1, []

    def remembered(lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            text.append(line)
            yield line

    with closing(file.lines(survey)) as lines:
        try:
            for cells in _split(remembered(lines), delimiter, strict=True):
                whole = "".join(text)
                if '"' in whole:
                    cells = [
                        c if c == c.strip() or _quoted(c) in whole else c.strip() for c in cells
                    ]
                else:
                    cells = list(map(str.strip, cells))
                if any(cells):
                    yield Record(first_line, cells)
                first_line += len(text)
                text.clear()
        except csv.Error as error:
            problem = f"a quotation mark is misplaced, or the file is cut short ({error})"
            raise file.fault(first_line, problem) from error


def find_delimiter(file: TextFile, sample: list[str]) -> str:
    """The one that brings out a header, or else leaves the most digits in numbers and vectors."""
    if file.settings.delimiter is not None:
        return file.settings.delimiter

    def merit(delimiter: str) -> tuple[bool, int, int]:
        rows = list(_split(sample, delimiter, strict=False))
        width = len(rows[-1]) if rows and delimiter != SPACE else 0
        shows_header = any(1 < len(row) == width and any(map(is_key_name, row)) for row in rows[:5])
        digits = bare_lists = 0
        for cells in rows:
            values = _value_cells([cell.strip() for cell in cells], delimiter)
            digits += sum(len(run) for cell in values for run in _DIGIT_RUNS.findall(cell))
            bare_lists += sum(map(is_bare_list, values))
        return shows_header, digits, -bare_lists

    found = [each for each in _DELIMITERS if any(each in line for line in sample)]
    if 2 * sum("\t" in line.strip() for line in sample) > len(sample):
        # Spaces between tabs are part of the text.
        found = [each for each in found if each != SPACE]
    return max(found or [","], key=merit)


def find_key_delimiter(file: TextFile, sample: list[str]) -> str:
    """For a file without numbers to go by: the commonest in its first line."""
    default = "\t" if file.settings.format == "tsv" else ","
    first = sample[0] if sample else ""
    return file.settings.delimiter or max((default, "\t", ";"), key=first.count)


def _value_cells(cells: list[str], delimiter: str) -> list[str]:
    """The cells that speak for this delimiter: none, if they show signs of another."""
    kinds = list(map(kind_of, cells))
    unsplit = (cell for cell, kind in zip(cells, kinds, strict=True) if kind is not Kind.REAL)
    if delimiter == SPACE and any(map(_DELIMITED_NUMBER.fullmatch, unsplit)):
        return []
    if len(cells) == 1 and is_bare_list(cells[0]):
        return []
    return [cell for cell, kind in zip(cells, kinds, strict=True) if kind is not Kind.TEXT]


def _quoted(cell: str) -> str:
    return '"{}"'.format(cell.replace('"', '""'))


def _split(lines: Iterable[str], delimiter: str, strict: bool) -> Iterator[list[str]]:
    def prepared(line: str) -> str:
        if delimiter == SPACE:
            line = line.replace("\t", SPACE).strip() + "\n"
        if "[" in line and '"' not in line:
            # Quotes a vector in brackets that is a cell by itself.
            bound = re.escape(delimiter)
            pattern = rf"(^|{bound}) *({_UNQUOTED_LIST.pattern})(?={bound}|\r|$)"
            line = re.sub(pattern, r'\1"\2"', line)
        return line

    csv.field_size_limit(max(csv.field_size_limit(), _CELL_CHARACTERS))
    return csv.reader(
        map(prepared, lines), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
