"""CSV and its kin: a column for each value of a vector, or one column of whole vectors."""

import itertools
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from truenear._errors import InputError
from truenear._readers.heading import Heading, Record, find_heading, find_key_heading
from truenear._readers.keys import KeyFile
from truenear._readers.numerals import VALUE_KINDS
from truenear._readers.records import MOST_CELL_CHARACTERS, SAMPLE_LINES, Dialect, find_delimiter
from truenear._readers.settings import Settings
from truenear._readers.source import Source, spans
from truenear._readers.table import SAMPLE_ROWS, Batch, Table, table_source
from truenear._readers.text_file import Block, Line, TextFile, line_ends, lines_of

_LIKE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_FIRST_LINE = re.compile(rb"[^\r\n]*(\r\n?|\n|$)")
_QUOTE_FAULT = "a quotation mark is misplaced, or the file is cut short"
_BYTES_PER_BLOCK = 1 << 22
_MOST_THREADS = 4
_CELLS_SAMPLED, _LEAST_SAMPLE_ROWS = 10_000, 25
_UNTIDY_CELL = r"^[ \x{feff}]|[ \t]$"


def open_source(path: Path, settings: Settings, stack: ExitStack) -> Source:
    file = TextFile(path, settings)
    return delimited_source(file, find_delimiter(file, file.first_lines(SAMPLE_LINES)))


def delimited_source(file: TextFile, delimiter: str) -> Source:
    dialect = Dialect(delimiter)
    heading = find_heading(file, _sample(file, dialect))
    table, has_names = _Csv(file, dialect, heading, ".").table(), heading.header is not None
    roles = table.chooser().roles(has_names, ids_may_lead=has_names)
    decimal = file.settings.decimal or _find_decimal(file, heading, roles.vectors)
    if not file.settings.decimal and delimiter == ";" and len(roles.vectors) == 1:
        # Semicolons go with decimal commas. Metadata that leaves this in doubt stays text.
        with suppress(InputError):
            decimal = _find_decimal(file, heading, [*roles.vectors, *roles.metadata])
    return table_source(_Csv(file, dialect, heading, decimal).table(), roles)


def open_keys(path: Path, name: str, settings: Settings, stack: ExitStack) -> KeyFile:
    file = TextFile(path, settings)
    # With no numbers to go by, the one that is in most lines.
    usual, lines = "\t" if settings.format == "tsv" else ",", file.first_lines(SAMPLE_LINES)
    counts = {each: sum(each in line for line in lines) for each in (usual, "\t", ";", "|")}
    best = max(counts, key=counts.__getitem__)
    dialect = Dialect(settings.delimiter or (best if 2 * counts[best] > len(lines) else usual))
    heading = find_key_heading(file, _sample(file, dialect), name)
    return _Csv(file, dialect, heading, ".").table().key_file()


def _sample(file: TextFile, dialect: Dialect) -> list[Record]:
    records = list(itertools.islice(dialect.records(file.lines()), SAMPLE_ROWS))
    width = max((count for _, _, count in records), default=0) + 1
    records = records[: max(_LEAST_SAMPLE_ROWS, _CELLS_SAMPLED // width)]
    return [Record(line, dialect.cells(text), text) for line, text, _ in records]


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


def _find_decimal(file: TextFile, heading: Heading, columns: list[int]) -> str:
    numeric = [at for at in columns if heading.fields[at].is_numeric]
    cells = [(row.line, row.cells[at]) for row in heading.rows for at in numeric if row.cells[at:]]
    commas = [(line, cell) for line, cell in cells if "," in cell]
    if len(commas) <= sum("." in cell for _, cell in cells):
        return "."
    if all(_LIKE_THOUSANDS.fullmatch(cell) for _, cell in commas):
        raise InputError(
            f"{file.path}, line {commas[0][0]}: the comma in {commas[0][1]} may mark "
            f"decimals or thousands; give {file.settings.spell('decimal', ',')}, "
            "or save the numbers without thousands separators"
        )
    return ","


class _Csv:
    def __init__(self, file: TextFile, dialect: Dialect, heading: Heading, decimal: str) -> None:
        self._file, self._dialect, self._heading, self._decimal = file, dialect, heading, decimal

    def table(self) -> Table:
        file, heading = self._file, self._heading
        table = Table(file.path, file.settings, heading.fields, self._read, "line", is_untyped=True)
        titles = tuple(f"line {line}" for line in heading.title_lines)
        return replace(table, decimal=self._decimal, left_out=titles)

    def _read(
        self, keys: list[int], values: list[int], extras: list[int], step: int
    ) -> Iterator[Batch]:
        fields = self._heading.fields
        # One column of values is always parsed, since it gives away what is no row.
        probe = [
            at for at, each in enumerate(fields) if each.kind in VALUE_KINDS and at not in extras
        ][-1:]
        wanted = list(dict.fromkeys((*values, *keys, *extras, *probe, 0)))
        numeric = {at for at in (*values, *probe) if fields[at].is_numeric} - {*keys, *extras}
        as_numbers, as_text = self._parser(wanted, numeric), self._parser(wanted, set())
        textual = [str(at) for at in wanted if at not in numeric]
        is_matrix = bool(values) and numeric.issuperset(values)

        def batches(block: Block) -> list[Batch]:
            table = numbers = as_numbers(block[1]) if probe else None
            lines: Sequence[int]
            if table and self._is_tidy(block[1], table.select(textual), table, probe[0]):
                lines = range(block[0], block[0] + len(table))
            elif tidy := dict(self._tidy_rows(block)):
                lines, text = list(tidy), "\n".join([*tidy.values(), ""]).encode()
                # As text, a bad number is found by its place, and a typeset one is still read.
                table = (numbers := as_numbers(text)) or as_text(text)
                if not table or len(table) != len(lines):
                    raise self._file.fault(f"{lines[0]} or later", _QUOTE_FAULT)
            else:
                return []
            found = table.select(range(len(values)))
            found = (
                found.to_tensor(row_major=False).to_numpy()
                if numbers and is_matrix
                else found.columns
            )
            batch = Batch(
                lines, [table[str(at)] for at in keys], found, [table[str(at)] for at in extras]
            )
            return list(map(batch.cut, spans(len(lines), step)))

        for some in _ahead(batches, self._blocks(step) if self._heading.rows else ()):
            yield from some

    def _blocks(self, step: int) -> Iterator[Block]:
        """The text below the heading. No block ends within quotation marks."""
        size = min(step * len(self._heading.rows[0].text), _BYTES_PER_BLOCK)
        blocks = self._file.blocks(size)
        for number, text in blocks:
            while number < self._heading.rows[0].line and text:
                number, text = number + 1, _FIRST_LINE.sub(b"", text, 1)
            while self._dialect.ends_within_a_cell(text) and len(text) < MOST_CELL_CHARACTERS:
                if (more := next(blocks, None)) is None:
                    break
                text += more[1]
            yield number, text

    def _is_tidy(self, text: bytes, textual: Any, table: Any, probe: int) -> bool:
        """Most blocks need no tidying, which takes longer than parsing."""
        if b'"' in text and (
            self._dialect.ends_within_a_cell(text) or len(table) != line_ends(text)
        ):
            return False
        if any(pc.any(pc.match_substring_regex(x, _UNTIDY_CELL)).as_py() for x in textual.columns):
            return False
        # These would be an empty row, or a header that is repeated.
        column, name = table[str(probe)], self._heading.fields[probe].name
        signs: list[Any] = ["", name]
        if column.type != pa.string():
            signs = [float(name)] if self._heading.header and name.isdecimal() else []
        return all(pc.index(column, sign).as_py() < 0 for sign in signs)

    def _tidy_rows(self, block: Block) -> Iterator[Line]:
        """Each has just the header's number of cells."""
        header, width = self._heading.header, len(self._heading.fields)
        for line, text, count in self._dialect.records(lines_of(block)):
            # Files that were joined repeat their header.
            if header and text.replace('"', "") == header.text.replace('"', ""):
                continue
            if count == 0:
                raise self._file.fault(line, _QUOTE_FAULT)
            if count < width or (count > width and any(self._dialect.cells(text)[width:])):
                problem = f"expected {width} cells but found {count}"
                raise self._file.fault(line, f"{problem}; the row is ragged or cut short")
            yield line, text.rsplit(self._dialect.delimiter, count - width)[0]

    def _parser(self, wanted: list[int], numeric: set[int]) -> Callable[[bytes], Any]:
        """It gives a record batch of the wanted columns, or None if they do not parse."""
        types = {str(at): pa.float64() if at in numeric else pa.string() for at in wanted}
        names = list(map(str, range(len(self._heading.fields))))
        options = (
            # As one piece, within which a quoted cell may span lines.
            csv.ReadOptions(column_names=names, block_size=1 << 30, use_threads=False),
            csv.ParseOptions(delimiter=self._dialect.delimiter, ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=[],
                decimal_point=self._decimal,
            ),
        )

        def parse(text: bytes) -> Any:
            with suppress(pa.ArrowInvalid):
                table = csv.read_csv(pa.BufferReader(text), *options)
                return next(iter(table.combine_chunks().to_batches()), None)
            return None

        return parse
