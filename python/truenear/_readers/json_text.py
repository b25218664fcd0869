"""JSON and JSON Lines: records with a list of numbers in each, or bare lists."""

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa

from truenear._readers.fields import Field, Kind
from truenear._readers.file import File
from truenear._readers.json_rows import REQUEST_ID, Row, as_records, rows_of
from truenear._readers.source import METRIC_NOTE, MODEL_NOTE
from truenear._readers.table import SAMPLE_ROWS, Batch, Table
from truenear._readers.text_file import filled_lines, first_lines, lines
from truenear._readers.values import cells_of, field_of

# A survey has no use for the values, and parsing them is most of the work.
_STRING_OR_VECTOR = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")|\[-?\d+\.[-+.eE0-9, ]{64,}\]')
_FILLED = re.compile(r"\S")
_ROWS_PER_BATCH = 1024
_FACT_OF_NOTE = {METRIC_NOTE: "metric", MODEL_NOTE: "model"}


def open_table(file: File) -> Table:
    first, whole, unit = first_lines(file, 2), None, "line"
    if len(first) < 2 or not _is_json(first[0]):
        # It has to be parsed whole, so that is done once.
        text = "".join(line for _, line in lines(file))
        whole, unit = list(_rows_in(file, text, 1, file.settings.format == "json")), "row"

    def rows(is_survey: bool) -> Iterator[tuple[int, Row]]:
        return _rows_by_line(file, is_survey) if whole is None else enumerate(whole)

    def read(fields: list[Field], values: list[Field], step: int) -> Iterator[Batch]:
        def batch(some: list[tuple[int, Row]]) -> Batch:
            items = {x: [row.members.get(x.name) for _, row in some] for x in (*fields, *values)}
            cells, columns = {x: items[x] for x in fields}, [_column(items[x]) for x in values]
            return Batch([place for place, _ in some], cells, columns)

        # Not a loop, whose variables would keep one batch's rows alive while the next is parsed.
        remaining, size = rows(is_survey=not values), min(step, _ROWS_PER_BATCH)
        return map(batch, iter(lambda: list(itertools.islice(remaining, size)), []))

    fields, facts = _members(file, rows(is_survey=True), unit)
    if not fields and file.settings.key_role is None:
        raise file.no_vectors()
    table = Table(file, fields or [Field("value", Kind.EMPTY)], read, unit, facts=facts)
    table.is_export, table.key_cells = "metric" in facts, lambda items: cells_of("", _column(items))
    return table


def _members(
    file: File, rows: Iterator[tuple[int, Row]], unit: str
) -> tuple[list[Field], dict[str, str]]:
    """The fields and the facts. Any row may bring a new one, such as the first label."""
    samples: dict[str, list[Any]] = defaultdict(list)
    facts, shared = dict[str, str](), set[str]()
    for place, row in rows:
        shared.update(row.shared)
        for name, value in row.members.items():
            if fact := _FACT_OF_NOTE.get(name):
                if value is not None and facts.setdefault(fact, str(value)) != str(value):
                    problem = f"this row's {fact} is {value!r}, not {facts[fact]!r} as above"
                    raise file.refusal(problem, f"{unit} {place}")
            elif len(samples[name]) < SAMPLE_ROWS and value is not None:
                samples[name].append(value)
    fields = list(itertools.starmap(_field, samples.items()))
    for each in fields:
        each.is_index, each.repeats = each.name == REQUEST_ID, each.name in shared
    return fields, facts


def _rows_by_line(file: File, is_survey: bool) -> Iterator[tuple[int, Row]]:
    for number, line in filled_lines(file):
        short = _STRING_OR_VECTOR.sub(lambda m: m[1] or "[0.5]", line) if is_survey else line
        yield from ((number, row) for row in _rows_in(file, short, number))


def _rows_in(file: File, text: str, first_line: int, may_be_table: bool = False) -> Iterator[Row]:
    """The text may hold several values, as when responses are appended to one file."""
    decoder, end, holds_keys = json.JSONDecoder(), 0, file.settings.key_role is not None
    while found := _FILLED.search(text, end):
        start, is_first = found.start(), end == 0
        try:
            value, end = decoder.raw_decode(text, start)
            is_alone = may_be_table and is_first and not _FILLED.search(text, end)
            yield from rows_of(as_records(value, holds_keys) if is_alone else value, holds_keys)
        except (ValueError, TypeError, RecursionError) as error:
            problem = str(error)
            if isinstance(error, json.JSONDecodeError):
                start = min(error.pos, len(text.rstrip()))
                problem = f"cut short, or not JSON ({error.msg})"
            line = first_line + text.count("\n", 0, start)
            raise file.fault(problem, f"line {line}") from error


def _is_json(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _field(name: str, sample: list[Any]) -> Field:
    """A mistake in one row is found when that row is read, and does not change the kind."""
    field = field_of(name, _column(sample))
    if sample and isinstance(sample[0], list) and field.kind is not Kind.VECTOR:
        return field_of(name, pa.array([json.dumps(sample[0]).replace('"', "")]))
    return field


def _column(items: list[Any]) -> Any:
    """Values of mixed types become text, from which vectors and keys are read as in CSV."""
    firsts = (item if isinstance(item, list) else [item] for item in items)
    # Arrow would take true for 1.
    if not any(bool in set(map(type, each)) for each in firsts) or {bool} >= set(map(type, items)):
        with suppress(pa.ArrowException, OverflowError, UnicodeError):
            return pa.array(items, from_pandas=not any(type(each) is list for each in items))
    texts = (
        item if item is None or isinstance(item, str) else json.dumps(item).replace('"', "")
        for item in (None if each != each else each for each in items)
    )
    return pa.array([x and x.encode(errors="backslashreplace") for x in texts], pa.string())
