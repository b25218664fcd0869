"""Tells a CSV file's title and header from its rows, and what each column holds."""

import itertools
import re
import statistics
from collections import Counter
from typing import NamedTuple

from truenear._readers.fields import Field, Kind, is_key_name, is_telling_name
from truenear._readers.file import File
from truenear._readers.numerals import VALUE_KINDS, kind_of, text_field

_COMMENT_MARK = re.compile(r"#\s*(?=\S)")


class Record(NamedTuple):
    line: int
    cells: list[str]
    text: str


class Heading(NamedTuple):
    title_lines: list[int]
    header: Record | None
    fields: list[Field]
    # The first of the rows, to judge the rest by.
    rows: list[Record]


def find_heading(file: File, sample: list[Record]) -> Heading:
    counts = [_count_values(record) for record in sample]
    is_marked = bool(sample) and sample[0].text.startswith("# ")
    if is_marked and len(sample[0].cells) != _width_of_rows(sample):
        counts[0] = 0  # A comment of numpy.savetxt, whatever numbers it has.
    usual = statistics.median_low([count for count in counts if count] or [1])
    first_full = next((at for at, count in enumerate(counts) if count >= usual), len(sample))
    width = max((_filled_width(record) for record in sample[first_full:]), default=0)

    header_at = None
    if file.settings.header is not False:
        header_at = _named_header(sample[:first_full], width)
        wide = [at for at, record in enumerate(sample) if len(record.cells) >= width]
        if header_at is None and file.settings.header:
            header_at = next(iter(wide), None)
        elif header_at is None and (numbered := [at for at in wide if counts[at]]):
            header_at = numbered[0] if _is_header(file, sample[numbered[0] :]) else None
    if header_at is not None:
        return _heading(file, sample, header_at, has_header=True)
    if not any(counts):
        raise file.no_vectors()
    # Above the rows, only a line with no number at all is a title.
    return _heading(file, sample, next(at for at, count in enumerate(counts) if count), False)


def find_key_heading(file: File, sample: list[Record]) -> Heading:
    """For a file of ids or labels, where only a known name or pandas' index shows a header."""
    if not sample:
        return Heading([], None, [Field("0", Kind.TEXT)], [])
    # Where the rows have several cells, a line above them with fewer is a title.
    width = _width_of_rows(sample)
    start = next(at for at, each in enumerate(sample) if len(each.cells) >= width)
    names, has_header = sample[start].cells, file.settings.header
    if has_header is None:
        is_known = is_telling_name if len(names) > 1 else is_key_name
        has_index = len(names) > 1 and not names[0]
        has_header = has_index or file.settings.key_column.casefold() in map(str.casefold, names)
        has_header = has_header or any(map(is_known, names))
    return _heading(file, sample, start, has_header)


def _heading(file: File, sample: list[Record], start: int, has_header: bool) -> Heading:
    header, rows = sample[start] if has_header else None, sample[start + has_header :]
    names = _names(header, rows) if header else list(map(str, range(_width_of_rows(rows))))
    judged = [row.cells for row in rows if not header or row.cells != header.cells]
    judged = judged[: len(judged) - (file.settings.footer or 0)]
    columns = itertools.zip_longest(*judged, fillvalue="")
    fields = list(map(text_field, names, itertools.chain(columns, itertools.repeat(()))))
    if not rows:
        fields = [Field(name, Kind.REAL) for name in names]
    return Heading([record.line for record in sample[:start]], header, fields, rows)


def _count_values(record: Record) -> int:
    return sum(kind_of(cell) in VALUE_KINDS for cell in record.cells)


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


def _is_header(file: File, sample: list[Record]) -> bool:
    """pandas names the columns of an array 0, 1, 2..., which could also be a vector."""
    (line, cells, _), *rows = sample
    columns = [column for column, cell in enumerate(cells) if kind_of(cell) in VALUE_KINDS]
    numbers, texts = [cells[at] for at in columns], [c for c in cells if kind_of(c) is Kind.TEXT]
    start = int(numbers[0]) if numbers[0].isdecimal() else 0
    counts = numbers == list(map(str, range(start, start + len(numbers))))
    has_index = not cells[0] and any(row.cells[0] for row in rows)
    if counts and start <= 1 and (has_index or any(map(is_telling_name, texts))):
        return True
    below = {kind_of(row.cells[at]) for row in rows for at in columns if at < len(row.cells)}
    stands_out = below == {Kind.REAL} and all(map(str.isdecimal, numbers))
    if counts and start == 0 and stands_out:
        return True
    is_short = len(numbers) == 1 and bool(texts)
    may_be = (counts and start == 0 and not is_short) or any(map(is_key_name, texts))
    if may_be or (stands_out and not is_short and (counts or len(rows) > 2)):
        advice = f"give {file.spell('header', True)} or {file.spell('header', False)}"
        raise file.refusal(f"these numbers may be a header or a vector; {advice}", f"line {line}")
    return False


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
