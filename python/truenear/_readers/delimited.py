"""CSV and its kin: a column for each value of a vector, or one column of whole vectors."""

import itertools
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from truenear._errors import InputError
from truenear._readers import records
from truenear._readers.fields import Field
from truenear._readers.file import File
from truenear._readers.heading import Record, find_heading, find_key_heading
from truenear._readers.roles import Roles
from truenear._readers.source import spans
from truenear._readers.table import SAMPLE_ROWS, Batch, Table
from truenear._readers.text_file import Block, Line, blocks, first_lines, line_ends, lines, lines_of
from truenear._text import from_spreadsheet

_LIKE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_FIRST_LINE = re.compile(rb"[^\r\n]*(\r\n?|\n|$)")
_QUOTE_FAULT = "a quotation mark is misplaced, or the file is cut short"
_BYTES_PER_BLOCK = 1 << 22
_MOST_THREADS = 4
_CELLS_SAMPLED, _LEAST_SAMPLE_ROWS = 10_000, 25
_UNTIDY_CELL = r"^[ \x{feff}]|[ \t]$"


def open_table(file: File) -> Table:
    settings, sample = file.settings, first_lines(file)
    if settings.key_role is None:
        return _Csv(file, settings.delimiter or records.find_delimiter(sample)).table
    usual = "\t" if settings.format == "tsv" else ","
    return _Csv(file, settings.delimiter or records.find_key_delimiter(sample, usual)).table


def _ahead(parse: Callable[[Block], list[Batch]], blocks: Iterable[Block]) -> Iterator[list[Batch]]:
    """Parses blocks on other threads while the next is read. `Executor.map` would read all."""
    threads, pending = min(pa.cpu_count(), _MOST_THREADS), deque[Future[list[Batch]]]()
    # Its threads end when it is dropped. To join them could deadlock, as the garbage collector may
    # close this generator on any thread.
    pool = ThreadPoolExecutor(threads)
    for block in blocks:
        pending.append(pool.submit(parse, block))
        if len(pending) > threads:
            yield pending.popleft().result()
    yield from (each.result() for each in pending)


class _Csv:
    def __init__(self, file: File, delimiter: str) -> None:
        self._file, self._dialect = file, records.Dialect(delimiter)
        holds_keys = file.settings.key_role is not None
        heading = (find_key_heading if holds_keys else find_heading)(file, self._sample())
        titles, self._header, self._fields, self._first_rows = heading
        self.table = table = Table(file, self._fields, self._read, "line", is_untyped=True)
        table.left_out, has_names = tuple(f"line {x}" for x in titles), self._header is not None
        if holds_keys:
            return
        table.roles = roles = Roles(file, self._fields, "column").choose(has_names, has_names)
        table.decimal = file.settings.decimal or self._decimal(roles.vectors)
        if not file.settings.decimal and delimiter == ";" and len(roles.vectors) == 1:
            # Semicolons go with decimal commas. Metadata that leaves this in doubt stays text.
            with suppress(InputError):
                table.decimal = self._decimal([*roles.vectors, *roles.metadata])

    def _sample(self) -> list[Record]:
        rows = list(itertools.islice(self._dialect.records(lines(self._file)), SAMPLE_ROWS))
        width = max((count for _, _, count in rows), default=0) + 1
        rows = rows[: max(_LEAST_SAMPLE_ROWS, _CELLS_SAMPLED // width)]
        return [Record(line, self._dialect.cells(text), text) for line, text, _ in rows]

    def _decimal(self, fields: list[Field]) -> str:
        rows, numeric = self._first_rows, [each.at for each in fields if each.is_numeric]
        cells = [(row.line, row.cells[at]) for row in rows for at in numeric if at < len(row.cells)]
        commas = [(line, cell) for line, cell in cells if "," in cell]
        if len(commas) <= sum("." in cell for _, cell in cells):
            return "."
        if all(_LIKE_THOUSANDS.fullmatch(cell) for _, cell in commas):
            (line, cell), advice = commas[0], self._file.spell("decimal", ",")
            problem = f"the comma in {cell} may mark decimals or thousands; give {advice}, or save"
            problem += " the numbers without thousands separators"
            raise self._file.refusal(problem, f"line {line}")
        return ","

    def _read(self, fields: list[Field], values: list[Field], step: int) -> Iterator[Batch]:
        # One column of values is always parsed, since it gives away what is no row.
        probe = (self.table.roles.vectors if self.table.roles else self._fields)[-1]
        wanted = list(dict.fromkeys((*values, *fields, probe, self._fields[0])))
        numeric = {each for each in (*values, probe) if each.is_numeric} - {*fields}
        as_numbers, as_text = self._parser(wanted, numeric), self._parser(wanted, set())
        is_matrix = bool(values) and numeric.issuperset(values)

        def batches(block: Block) -> list[Batch]:
            table = numbers = as_numbers(block[1])
            places: Sequence[int]
            if table and self._is_tidy(block[1], table, probe):
                places = range(block[0], block[0] + len(table))
            elif tidy := dict(self._tidy_rows(block)):
                places, text = list(tidy), "\n".join([*tidy.values(), ""]).encode()
                # As text, a bad number is found by its place, and a typeset one is still read.
                table = (numbers := as_numbers(text)) or as_text(text)
                if not table or len(table) != len(places):
                    raise self._file.fault(_QUOTE_FAULT, f"line {places[0]} or later")
            else:
                return []
            own = table.select(range(len(values)))
            own = (
                own.to_tensor(row_major=False).to_numpy() if numbers and is_matrix else own.columns
            )
            batch = Batch(places, {each: _cells(table[str(each.at)]) for each in fields}, own)
            return list(map(batch.cut, spans(len(places), step)))

        for some in _ahead(batches, self._blocks(step) if self._first_rows else ()):
            yield from some

    def _blocks(self, step: int) -> Iterator[Block]:
        """The text below the heading. No block ends within quotation marks."""
        first = self._first_rows[0]
        remaining = blocks(self._file, min(step * len(first.text), _BYTES_PER_BLOCK))
        for number, text in remaining:
            while number < first.line and text:
                number, text = number + 1, _FIRST_LINE.sub(b"", text, 1)
            while self._dialect.ends_within_a_cell(text) and (more := next(remaining, None)):
                if len(text := text + more[1]) > records.MOST_CELL_CHARACTERS:
                    break
            yield number, text

    def _is_tidy(self, text: bytes, table: Any, probe: Field) -> bool:
        """Most blocks need no tidying, which takes longer than parsing."""
        is_open = self._dialect.ends_within_a_cell(text)
        if is_open or (b'"' in text and len(table) != line_ends(text)):
            return False
        texts = (table[at] for at, each in enumerate(table.schema.types) if each == pa.string())
        if any(pc.any(pc.match_substring_regex(each, _UNTIDY_CELL)).as_py() for each in texts):
            return False
        # These would be an empty row, or a header that is repeated.
        column, signs = table[str(probe.at)], list[Any](["", probe.name])
        if column.type != pa.string():
            signs = [float(probe.name)] if self._header and probe.name.isdecimal() else []
        return all(pc.index(column, sign).as_py() < 0 for sign in signs)

    def _tidy_rows(self, block: Block) -> Iterator[Line]:
        """Each has just the header's number of cells."""
        header, width = self._header, len(self._fields)
        for line, text, count in self._dialect.records(lines_of(block)):
            # Files that were joined repeat their header.
            if header and text.replace('"', "") == header.text.replace('"', ""):
                continue
            if count == 0:
                raise self._file.fault(_QUOTE_FAULT, f"line {line}")
            if count < width or (count > width and any(self._dialect.cells(text)[width:])):
                problem = f"expected {width} cells but found {count}"
                raise self._file.fault(f"{problem}; the row is ragged or cut short", f"line {line}")
            yield line, text.rsplit(self._dialect.delimiter, count - width)[0]

    def _parser(self, wanted: list[Field], numeric: set[Field]) -> Callable[[bytes], Any]:
        """It gives a record batch of the wanted columns, or None if they do not parse."""
        types = {str(x.at): pa.float64() if x in numeric else pa.string() for x in wanted}
        names = [str(each.at) for each in self._fields]
        options = (
            # As one piece, within which a quoted cell may span lines.
            csv.ReadOptions(column_names=names, block_size=1 << 30, use_threads=False),
            csv.ParseOptions(delimiter=self._dialect.delimiter, ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=[],
                decimal_point=self.table.decimal,
            ),
        )

        def parse(text: bytes) -> Any:
            with suppress(pa.ArrowInvalid):
                table = csv.read_csv(pa.BufferReader(text), *options)
                return next(iter(table.combine_chunks().to_batches()), None)
            return None

        return parse


def _cells(column: Any) -> list[str | None]:
    return [(from_spreadsheet(x) if "'" in x else x) or None for x in column.to_pylist()]
