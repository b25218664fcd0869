"""Tells a CSV file's title and header from its rows, and what each column holds."""

import itertools
import re
import statistics
from collections import Counter
from dataclasses import dataclass

from truenear._errors import InputError
from truenear._readers.cells import Record
from truenear._readers.fields import Field, Kind, is_key_name, is_telling_name
from truenear._readers.numerals import kind_of
from truenear._readers.text_file import TextFile

_VALUE_KINDS = (Kind.WHOLE, Kind.REAL, Kind.VECTOR)
_COMMENT_MARK = re.compile(r"#\s*(?=\S)")


@dataclass(frozen=True)
class Heading:
    header: Record | None
    fields: list[Field]
    # The first of the rows, to judge the rest by.
    rows: list[Record]


def find_heading(file: TextFile, sample: list[Record]) -> Heading:
    counts = [_count_values(record) for record in sample]
    usual = statistics.median_low([count for count in counts if count] or [1])
    first_full = next((at for at, count in enumerate(counts) if count >= usual), len(sample))
    width = max((_filled_width(record) for record in sample[first_full:]), default=0)

    header_at = None
    if file.settings.header is not False:
        header_at = _named_header(sample[:first_full], width)
        if header_at is None:
            wide = (at for at, each in enumerate(sample) if counts[at] and len(each.cells) >= width)
            header_at = _numbered_header(file, sample, next(wide, len(sample)))
        if header_at is None and file.settings.header:
            header_at = next((at for at, each in enumerate(sample) if len(each.cells) >= width), 0)
    if header_at is None:
        # Above the rows, only a line with no number at all is a title.
        rows = sample[next((at for at, count in enumerate(counts) if count), len(sample)) :]
        if not rows:
            raise file.no_vectors()
        names = list(map(str, range(_width_of_rows(rows))))
        return Heading(None, _fields(names, rows), rows)
    header, rows = sample[header_at], sample[header_at + 1 :]
    return Heading(header, _fields(_names(header, rows), rows), rows)


def _count_values(record: Record) -> int:
    return sum(kind_of(cell) in _VALUE_KINDS for cell in record.cells)


def _filled_width(record: Record) -> int:
    return max(at for at, cell in enumerate(record.cells) if cell) + 1


def _width_of_rows(rows: list[Record]) -> int:
    """The commonest, less the columns at the end that are always empty."""
    ((length, _),) = Counter(len(row.cells) for row in rows).most_common(1)
    return min(length, max(map(_filled_width, rows)))


def _named_header(leading: list[Record], width: int) -> int | None:
    def merit(at: int) -> tuple[bool, bool, int]:
        record = leading[at]
        is_as_wide = _filled_width(record) == width
        return any(map(is_telling_name, _bare(record.cells))), is_as_wide, -at

    def could_be(record: Record) -> bool:
        if _count_values(record):
            return False
        if any(map(is_telling_name, record.cells)):
            return True
        if record.cells[0].startswith("#"):
            return _filled_width(record) == width
        return sum(map(bool, record.cells)) >= min(width, 2)

    return max((at for at, each in enumerate(leading) if could_be(each)), key=merit, default=None)


def _numbered_header(file: TextFile, sample: list[Record], at: int) -> int | None:
    """pandas names the columns of an array 0, 1, 2..., which could also be a vector."""
    if at == len(sample):
        return None
    cells = sample[at].cells
    columns = [column for column, cell in enumerate(cells) if kind_of(cell) in _VALUE_KINDS]
    numbers = [cells[column] for column in columns]
    is_named = any(is_telling_name(cell) for cell in cells if kind_of(cell) is Kind.TEXT)
    start = 1 if numbers[0] == "1" and (is_named or file.settings.header) else 0
    if numbers != list(map(str, range(start, start + len(numbers)))):
        return None
    below = [row.cells[c] for row in sample[at + 1 :] for c in columns if c < len(row.cells)]
    has_index = not cells[0] and any(row.cells[0] for row in sample[at + 1 :])
    if file.settings.header or is_named or has_index:
        return at
    if any(kind_of(cell) is Kind.TEXT for cell in cells):
        return None
    if below and not any(kind_of(cell) is Kind.WHOLE for cell in below):
        return at
    spell = file.settings.spell
    raise InputError(
        f"{file.path}, line {sample[at].line}: these numbers count from 0, so may be a header or "
        f"a vector; give {spell('header', True)} or {spell('header', False)}"
    )


def _bare(cells: list[str]) -> list[str]:
    """Without the mark that numpy.savetxt puts before a header."""
    mark = _COMMENT_MARK.match(cells[0])
    return [cells[0][mark.end() :], *cells[1:]] if mark else cells


def _names(header: Record, rows: list[Record]) -> list[str]:
    names = _bare(header.cells)[: _filled_width(header)]
    width = _width_of_rows(rows) if rows else 0
    if width == len(names) - 1 and names[0] == "#":
        return names[1:]
    if width == len(header.cells) + 1 and not any(map(is_telling_name, names)):
        # R leaves out the name of the column of row names.
        is_real = any(kind_of(row.cells[0]) is Kind.REAL for row in rows)
        return names if is_real else ["", *names]
    return _bare(header.cells)[: max(width, len(names))]


def _fields(names: list[str], rows: list[Record]) -> list[Field]:
    if not rows:
        return [Field(name, Kind.REAL) for name in names]
    columns = itertools.zip_longest(*(row.cells for row in rows), fillvalue="")
    kinds = itertools.chain(map(_column_kind, columns), itertools.repeat(Kind.OTHER))
    return [
        Field(name, Kind.TEXT if kind is Kind.VECTOR and is_key_name(name) else kind)
        for name, kind in zip(names, kinds, strict=False)
    ]


def _column_kind(cells: tuple[str, ...]) -> Kind:
    counts = Counter(map(kind_of, cells))
    values = sum(counts[kind] for kind in _VALUE_KINDS)
    if counts[Kind.TEXT] > values or (counts[Kind.TEXT] and counts[Kind.WHOLE] == values):
        return Kind.TEXT
    if 2 * counts[Kind.VECTOR] >= values > 0:
        return Kind.VECTOR
    return Kind.REAL if counts[Kind.REAL] else Kind.WHOLE if values else Kind.OTHER
