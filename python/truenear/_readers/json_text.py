"""JSON and JSON Lines: records with a list of numbers in each, or bare lists."""

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from truenear._errors import InputError
from truenear._readers.fields import Field, Kind
from truenear._readers.json_rows import REQUEST_ID, Row, as_records, rows_of
from truenear._readers.keys import KeyFile
from truenear._readers.settings import Settings
from truenear._readers.source import METRIC_NOTE, MODEL_NOTE, Source
from truenear._readers.table import SAMPLE_ROWS, Batch, Table, table_source
from truenear._readers.text_file import TextFile
from truenear._readers.values import field_of

# A survey has no use for the values, and parsing them is most of the work.
_STRING_OR_VECTOR = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")|\[-?\d+\.[-+.eE0-9, ]{64,}\]')
_SPACES = re.compile(r"\s*")
_ROWS_PER_BATCH = 1024


def open_source(path: Path, settings: Settings, stack: ExitStack) -> Source:
    table = _Json(TextFile(path, settings), holds_keys=False).table()
    if not table.fields:
        raise TextFile(path, settings).no_vectors()
    return table_source(table)


def open_keys(path: Path, name: str, settings: Settings, stack: ExitStack) -> KeyFile:
    table = _Json(TextFile(path, settings), holds_keys=True).table()
    return replace(table, fields=table.fields or [Field("value", Kind.EMPTY)]).key_file()


class _Json:
    def __init__(self, file: TextFile, holds_keys: bool) -> None:
        self._file, self._holds_keys = file, holds_keys
        self._names: list[str] = []
        first_lines = file.first_lines(2)
        is_lines = len(first_lines) > 1 and _is_json(first_lines[0])
        # Anything else has to be parsed whole, so that is done once.
        self._whole = None if is_lines else list(self._rows_in_whole_text())

    def table(self) -> Table:
        """Any row may bring a new member, such as the first label, so this looks at them all."""
        samples: dict[str, list[Any]] = defaultdict(list)
        notes, shared = dict[str, str](), set[str]()
        for place, row in self._rows(is_survey=True):
            shared.update(row.shared)
            for name, value in row.members.items():
                if name in (METRIC_NOTE, MODEL_NOTE):
                    if value is not None and notes.setdefault(name, str(value)) != str(value):
                        raise InputError(
                            f"{self._file.path}, {self._unit} {place}: this row's "
                            f"{name.partition('_')[2]} is {value!r}, not {notes[name]!r} as above"
                        )
                elif len(samples[name]) < SAMPLE_ROWS and value is not None:
                    samples[name].append(value)
        self._names = list(samples)
        fields = [
            replace(_field(name, sample), is_index=name == REQUEST_ID, repeats=name in shared)
            for name, sample in samples.items()
        ]
        file = self._file
        return Table(file.path, file.settings, fields, self._read, self._unit, notes=notes)

    @property
    def _unit(self) -> str:
        return "line" if self._whole is None else "row"

    def _read(
        self, keys: list[int], values: list[int], extras: list[int], step: int
    ) -> Iterator[Batch]:
        rows = self._rows(is_survey=not values)
        while some := list(itertools.islice(rows, min(step, _ROWS_PER_BATCH))):
            own_keys, own_values, own_extras = (
                [[row.members.get(self._names[at]) for _, row in some] for at in side]
                for side in (keys, values, extras)
            )
            columns = list(map(_column, own_keys)), list(map(_column, own_values))
            yield Batch([place for place, _ in some], *columns, own_extras)

    def _rows(self, is_survey: bool) -> Iterator[tuple[int, Row]]:
        if self._whole is not None:
            yield from enumerate(self._whole)
            return
        for number, line in self._file.filled_lines():
            short = _STRING_OR_VECTOR.sub(lambda m: m[1] or "[0.5]", line) if is_survey else line
            yield from ((number, row) for row in self._rows_in(short, number))

    def _rows_in_whole_text(self) -> Iterator[Row]:
        return self._rows_in(
            "".join(line for _, line in self._file.lines()), 1, self._file.settings.format == "json"
        )

    def _rows_in(self, text: str, first_line: int, may_be_table: bool = False) -> Iterator[Row]:
        """The text may hold several values, as when responses are appended to one file."""
        decoder, end = json.JSONDecoder(), 0
        while (start := _SPACES.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            try:
                value, end = decoder.raw_decode(text, start)
                is_alone = (
                    may_be_table
                    and _SPACES.fullmatch(text, 0, start)
                    and _SPACES.fullmatch(text, end)
                )
                value = as_records(value, self._holds_keys) if is_alone else value
                yield from rows_of(value, self._holds_keys)
            except (ValueError, TypeError, RecursionError) as error:
                problem = str(error)
                if isinstance(error, json.JSONDecodeError):
                    start = min(error.pos, len(text.rstrip()))
                    problem = f"cut short, or not JSON ({error.msg})"
                raise self._file.fault(first_line + text.count("\n", 0, start), problem) from error


def _is_json(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _field(name: str, sample: list[Any]) -> Field:
    """A mistake in one row is found when that row is read, and does not change the kind."""
    field = field_of(name, _column(sample))
    is_list = bool(sample) and isinstance(sample[0], list)
    if is_list and field.kind is not Kind.VECTOR:
        as_text = json.dumps(sample[0]).replace('"', "")
        return field_of(name, pa.array([as_text]))
    return field


def _column(items: list[Any]) -> Any:
    """Values of mixed types become text, from which vectors and keys are read as in CSV."""
    firsts = (item if isinstance(item, list) else [item] for item in items)
    # Arrow would take true for 1.
    if not any(bool in set(map(type, each)) for each in firsts) or {bool} >= set(map(type, items)):
        try:
            return pa.array(items, from_pandas=not any(type(each) is list for each in items))
        except (pa.ArrowException, OverflowError, UnicodeError):
            pass
    texts = (
        item if item is None or isinstance(item, str) else json.dumps(item).replace('"', "")
        for item in (None if each != each else each for each in items)
    )
    return pa.array(
        [text and text.encode(errors="backslashreplace") for text in texts], pa.string()
    )
