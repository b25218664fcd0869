"""Writes records as CSV, JSON Lines or a table."""

import csv
import enum
import itertools
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol, TextIO, TypeAlias

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from truenear._text import printable
from truenear.cli.text import spreadsheet_safe

Record: TypeAlias = Sequence[int | float | str | list[float] | None]


class Format(str, enum.Enum):
    CSV = "csv"
    JSONL = "jsonl"
    TABLE = "table"


_FORMAT_OF_SUFFIX = {
    "": Format.CSV,
    ".csv": Format.CSV,
    ".txt": Format.CSV,
    ".jsonl": Format.JSONL,
    ".ndjson": Format.JSONL,
}


class Writer(Protocol):
    def __init__(self, stream: TextIO, columns: Sequence[str]) -> None: ...
    def write(self, records: Iterable[Record]) -> None: ...


def default_format(output: Path | None, on_terminal: bool) -> Format:
    if output is None:
        return Format.TABLE if on_terminal else Format.CSV
    if output.suffix.lower() not in _FORMAT_OF_SUFFIX:
        raise typer.BadParameter(
            "use a name that ends in .csv or .jsonl, or give --format", param_hint="--output"
        )
    return _FORMAT_OF_SUFFIX[output.suffix.lower()]


class CsvWriter:
    def __init__(self, stream: TextIO, columns: Sequence[str]) -> None:
        self._plain = csv.writer(stream, lineterminator="\n")
        # With that line ending, the csv module would leave a carriage return unquoted.
        self._quoted = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
        self._header: Sequence[str] | None = columns

    def write(self, records: Iterable[Record]) -> None:
        # Not sooner, so that a command that fails on its first batch prints nothing.
        if self._header is not None:
            self._plain.writerow(self._header)
            self._header = None
        for record in records:
            cells = [spreadsheet_safe(cell) if isinstance(cell, str) else cell for cell in record]
            has_return = any(isinstance(cell, str) and "\r" in cell for cell in cells)
            (self._quoted if has_return else self._plain).writerow(cells)


class JsonLinesWriter:
    def __init__(self, stream: TextIO, columns: Sequence[str]) -> None:
        self._stream = stream
        self._columns = columns

    def write(self, records: Iterable[Record]) -> None:
        for record in records:
            self._stream.write(json.dumps(dict(zip(self._columns, record, strict=True))) + "\n")


class TableWriter:
    # A table is laid out in memory, so long output comes as several.
    _RECORDS_PER_TABLE = 1000

    def __init__(self, stream: TextIO, columns: Sequence[str]) -> None:
        self._stream = stream
        self._console = Console(file=stream)
        self._columns = columns

    def write(self, records: Iterable[Record]) -> None:
        remaining = iter(records)
        while page := list(itertools.islice(remaining, self._RECORDS_PER_TABLE)):
            # Captured, because Rich ends the process when it meets a closed pipe itself.
            with self._console.capture() as capture:
                self._console.print(self._table(page))
            self._stream.write(capture.get())

    def _table(self, page: Sequence[Record]) -> Table:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False)
        for name, cells in zip(self._columns, zip(*page, strict=True), strict=True):
            is_text = any(isinstance(cell, str) for cell in cells)
            table.add_column(name, justify="left" if is_text else "right", overflow="fold")
        for record in page:
            table.add_row(*(Text("" if cell is None else printable(str(cell))) for cell in record))
        return table


WRITERS: dict[Format, type[Writer]] = {
    Format.CSV: CsvWriter,
    Format.JSONL: JsonLinesWriter,
    Format.TABLE: TableWriter,
}
