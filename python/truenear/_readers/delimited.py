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
    return table_source(_Csv(file, dialect, heading, decimal).table(), roles)


def open_keys(path: Path, name: str, settings: Settings, stack: ExitStack) -> KeyFile:
    file = TextFile(path, settings)
    # With no numbers to go by, the commonest in the first line.
    usual, first = "\t" if settings.format == "tsv" else ",", "".join(file.first_lines(1))
    dialect = Dialect(settings.delimiter or max((usual, "\t", ";"), key=first.count))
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


def _find_decimal(file: TextFile, heading: Heading, vectors: list[int]) -> str:
    numeric = [at for at in vectors if heading.fields[at].is_numeric]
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

    def _read(self, keys: list[int], values: list[int], step: int) -> Iterator[Batch]:
        fields, rows = self._heading.fields, self._heading.rows
        # One column of values is always parsed, since it gives away what is no row.
        probe = [at for at, each in enumerate(fields) if each.kind in VALUE_KINDS][-1:]
        texts = dict.fromkeys(map(str, (0, *probe, *values, *keys)), pa.string())
        numeric = (at for at in (*probe, *values) if fields[at].is_numeric and at not in keys)
        numbers = texts | dict.fromkeys(map(str, numeric), pa.float64())

        def batches(block: Block) -> list[Batch]:
            lines: Sequence[int]
            if probe and (table := self._parse_untouched(block[1], numbers, probe[0])):
                lines = range(block[0], block[0] + len(table))
            elif tidy := dict(self._tidy_rows(block)):
                lines, text = list(tidy), "\n".join([*tidy.values(), ""]).encode()
                # As text, a bad number is found by its place, and a typeset one is still read.
                table = self._parse(text, numbers) or self._parse(text, texts)
                if not table or len(table) != len(lines):
                    raise self._file.fault(f"{lines[0]} or later", _QUOTE_FAULT)
            else:
                return []
            whole = table.combine_chunks().to_batches()[0]
            found = whole.select(list(map(str, values)))
            is_numbers = set(found.schema.types) == {pa.float64()}
            found = found.to_tensor(row_major=False).to_numpy() if is_numbers else found.columns
            batch = Batch(lines, [whole[str(at)] for at in keys], found)
            return list(map(batch.cut, spans(len(lines), step)))

        for some in _ahead(batches, self._blocks(step) if rows else ()):
            yield from some

    def _blocks(self, step: int) -> Iterator[Block]:
        """The text below the heading. No block ends within quotation marks."""
        size = min(step * len(self._heading.rows[0].text), _BYTES_PER_BLOCK)
        blocks = self._file.blocks(size)
        for number, text in blocks:
            while number < self._heading.rows[0].line and text:
                number, text = number + 1, _FIRST_LINE.sub(b"", text, 1)
            while b'"' in text and text.count(b'"') % 2 and len(text) < MOST_CELL_CHARACTERS:
                if (more := next(blocks, None)) is None:
                    break
                text += more[1]
            yield number, text

    def _parse_untouched(self, text: bytes, types: dict[str, Any], probe: int) -> Any:
        """Most blocks need no tidying, which takes longer than parsing. None if this one does."""
        table, name = self._parse(text, types), self._heading.fields[probe].name
        if not table or (b'"' in text and (text.count(b'"') % 2 or len(table) != line_ends(text))):
            return None
        cells = [table[name] for name, kind in types.items() if kind == pa.string()]
        if any(pc.any(pc.match_substring_regex(each, _UNTIDY_CELL)).as_py() for each in cells):
            return None
        # These would be an empty row or a header that is repeated.
        signs: list[Any] = ["", name]
        if types[str(probe)] != pa.string():
            signs = [float(name)] if self._heading.header and name.isdecimal() else []
        return None if any(pc.index(table[str(probe)], x).as_py() >= 0 for x in signs) else table

    def _tidy_rows(self, block: Block) -> Iterator[Line]:
        """Each has just the header's number of cells."""
        header, width = self._heading.header, len(self._heading.fields)
        for line, text, count in self._dialect.records(lines_of(block)):
            # Files that were joined repeat their header.
            if header and text == header.text:
                continue
            if count == 0:
                raise self._file.fault(line, _QUOTE_FAULT)
            if count < width or (count > width and any(self._dialect.cells(text)[width:])):
                problem = f"expected {width} cells but found {count}"
                raise self._file.fault(line, f"{problem}; the row is ragged or cut short")
            yield line, text.rsplit(self._dialect.delimiter, count - width)[0]

    def _parse(self, text: bytes, types: dict[str, Any]) -> Any:
        names = list(map(str, range(len(self._heading.fields))))
        parsing = {"newlines_in_values": b'"' in text, "ignore_empty_lines": False}
        converting = {"column_types": types, "include_columns": list(types), "null_values": []}
        with suppress(pa.ArrowInvalid):
            return csv.read_csv(
                pa.BufferReader(text),
                csv.ReadOptions(column_names=names, block_size=len(text) + 1, use_threads=False),
                csv.ParseOptions(delimiter=self._dialect.delimiter, **parsing),
                csv.ConvertOptions(decimal_point=self._decimal, **converting),
            )
        return None
