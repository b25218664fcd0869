"""CSV and its kin: a column for each value of a vector, or one column of whole vectors."""

import itertools
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from truenear._errors import InputError
from truenear._keys import KeyArray
from truenear._readers.cells import Record, find_delimiter, find_key_delimiter, records
from truenear._readers.fields import Field, FieldFinder, Kind, is_key_name, is_telling_name
from truenear._readers.heading import Heading, find_heading
from truenear._readers.keys import is_plain_integer, key_array, type_of_texts
from truenear._readers.numerals import TextRow, gather, parse_numbers, vector_items
from truenear._readers.roles import Chooser, Roles
from truenear._readers.settings import Role, Settings
from truenear._readers.source import KeyType, Part, Source
from truenear._readers.text_file import TextFile
from truenear._text import from_spreadsheet

_SAMPLE_RECORDS = 100
_LIKE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
# Fewer rows than this count upwards by chance too often.
_LEAST_COUNTING_ROWS = 3


def open_source(path: Path, settings: Settings, stack: ExitStack) -> Source:
    file = TextFile(path, settings)
    return table_source(file, find_delimiter(file, file.sample()))


def table_source(file: TextFile, delimiter: str) -> Source:
    with closing(records(file, delimiter)) as found:
        sample = list(itertools.islice(found, _SAMPLE_RECORDS))
    if not sample:
        raise file.no_vectors()
    return _Table(file, delimiter, find_heading(file, sample)).source()


def read_keys(path: Path, role: Role, settings: Settings, stack: ExitStack) -> KeyArray:
    file = TextFile(path, settings)
    rows = list(records(file, find_key_delimiter(file, file.sample())))
    names = rows[0].cells if rows else [""]
    choice = settings.source_of(role)
    has_header = settings.header
    has_index = has_header is not False and _has_row_numbers(rows)
    if has_header is None:
        has_header = len(names) > 1 or names == [choice] or is_key_name(names[0])
        has_header = has_header and (choice in names or any(map(is_telling_name, names)))
        has_header = has_header or has_index
    shown = names if has_header else map(str, range(len(names)))
    fields = [Field(name, Kind.TEXT) for name in shown]
    finder = FieldFinder(path, fields, settings, "column")
    if has_index:
        finder.free.remove(0)
    at = finder.only_key(role)
    texts = [_key(file, _of_width(file, row, len(names)), at, role) for row in rows[has_header:]]
    return key_array(texts, type_of_texts(texts))


def _has_row_numbers(rows: list[Record]) -> bool:
    """Whether an unnamed column that counts from 0 leads the others, as pandas writes its index."""
    if len(rows) < 2 or len(rows[0].cells) < 2:
        return False
    return [row.cells[0] for row in rows] == ["", *map(str, range(len(rows) - 1))]


class _Table:
    def __init__(self, file: TextFile, delimiter: str, heading: Heading) -> None:
        self._file, self._delimiter, self._heading = file, delimiter, heading
        self._roles = _choose_roles(file, heading)
        fields = [heading.fields[at] for at in self._roles.vectors]
        self._names = [field.name for field in fields]
        self._in_one_cell = len(fields) == 1 and not fields[0].is_numeric
        self._decimal = file.settings.decimal or self._find_decimal()

    def source(self) -> Source:
        """A first pass counts the rows, and sees whether every id and label is an integer."""
        roles, count = self._roles, 0
        ids_are_integers = labels_are_integers = ids_are_row_numbers = has_no_label = True
        for record in self._records(survey=True):
            some_id, label = self._keys(record)
            ids_are_row_numbers = ids_are_row_numbers and some_id == str(count)
            ids_are_integers = ids_are_integers and is_plain_integer(some_id or "0")
            labels_are_integers = labels_are_integers and is_plain_integer(label or "0")
            has_no_label = has_no_label and label is None
            count += 1
        id_type: KeyType | None = int if ids_are_integers else str
        if roles.ids is None or (roles.ids_are_index and ids_are_row_numbers):
            id_type = None
        label_type = None if has_no_label else int if labels_are_integers else str
        dim = len(self._row(self._heading.rows[0]).values) if count else len(roles.vectors)
        if dim == 0:
            raise self._file.fault(self._heading.rows[0].line, "the vector is empty")

        def parts(step: int) -> Iterator[Part]:
            rows = map(self._row, self._records())
            return gather(self._file, rows, (min(step, count), dim), id_type, label_type)

        return Source(self._file.path, count, dim, parts, id_type, label_type)

    def _records(self, survey: bool = False) -> Iterator[Record]:
        header, rows = self._heading.header, self._heading.rows
        for record in records(self._file, self._delimiter, survey) if rows else ():
            # Files that were joined repeat their header.
            if record.line >= rows[0].line and not (header and record.cells == header.cells):
                yield _of_width(self._file, record, len(self._heading.fields))

    def _keys(self, record: Record) -> tuple[str | None, str | None]:
        some_id = _key(self._file, record, self._roles.ids, "ids")
        return some_id, _key(self._file, record, self._roles.labels, "labels")

    def _row(self, record: Record) -> TextRow:
        cells = [record.cells[at] for at in self._roles.vectors]
        try:
            if self._in_one_cell:
                values = parse_numbers(vector_items(cells[0]))
            else:
                values = parse_numbers(cells, self._decimal, self._names)
        except ValueError as error:
            raise self._file.fault(record.line, str(error)) from None
        return TextRow(record.line, values, *self._keys(record))

    def _find_decimal(self) -> str:
        rows = [row for row in self._heading.rows if len(row.cells) > self._roles.vectors[-1]]
        cells = [(row.line, row.cells[at]) for row in rows for at in self._roles.vectors]
        commas = [(line, cell) for line, cell in cells if "," in cell]
        if self._in_one_cell or len(commas) <= sum("." in cell for _, cell in cells):
            return "."
        if all(_LIKE_THOUSANDS.fullmatch(cell) for _, cell in commas):
            raise InputError(
                f"{self._file.path}, line {commas[0][0]}: the comma in {commas[0][1]} may mark "
                f"decimals or thousands; give {self._file.settings.spell('decimal', ',')}, "
                "or save the numbers without thousands separators"
            )
        return ","


def _of_width(file: TextFile, record: Record, width: int) -> Record:
    if len(record.cells) < width or any(record.cells[width:]):
        problem = f"expected {width} cells but found {len(record.cells)}"
        raise file.fault(record.line, f"{problem}; the row is ragged or cut short")
    return record


def _key(file: TextFile, record: Record, at: int | None, role: Role) -> str | None:
    if at is None:
        return None
    if role == "ids" and not record.cells[at]:
        raise file.fault(record.line, "the id's cell is empty")
    return from_spreadsheet(record.cells[at]) or None


def _choose_roles(file: TextFile, heading: Heading) -> Roles:
    settings = file.settings
    chooser = Chooser(file.path, heading.fields, settings, "column")
    roles = chooser.roles() if heading.header else chooser.roles_by_position()
    if heading.header:
        first = next(at for at, field in enumerate(heading.fields) if field.kind is not Kind.OTHER)
        may_be_ids = roles.ids is None and settings.ids_from is None and first in chooser.free
        if may_be_ids and heading.fields[first].kind is Kind.TEXT and len(roles.vectors) > 1:
            return replace(roles, ids=first)
    elif {settings.ids_from, settings.vectors_from, roles.ids} == {None} and _counts_up(
        heading, roles
    ):
        raise chooser.ask_about_key(roles.vectors[0], "ids")
    return roles


def _counts_up(heading: Heading, roles: Roles) -> bool:
    """Among vectors of whole numbers, only its order gives an id away."""
    first, *others = roles.vectors
    cells = [row.cells[first] for row in heading.rows if len(row.cells) > first]
    if not others or len(cells) < _LEAST_COUNTING_ROWS or not all(map(is_plain_integer, cells)):
        return False
    return all(int(above) + 1 == int(below) for above, below in itertools.pairwise(cells))
