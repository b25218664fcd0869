"""Writes records as CSV, JSON Lines or a table."""

import csv
import enum
import itertools
import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TextIO, TypeAlias

import numpy as np
from numpy.typing import NDArray
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from truenear._metadata import as_text
from truenear._text import printable, spreadsheet_safe

Record: TypeAlias = Sequence[Any]

_NOT_PLAIN = (float, np.number, np.bool_)


class Format(str, enum.Enum):
    CSV = "csv"
    JSONL = "jsonl"
    TABLE = "table"


def default_format() -> Format:
    return Format.TABLE if sys.stdout.isatty() else Format.CSV


class Writer(Protocol):
    def __init__(self, stream: TextIO, columns: Sequence[str]) -> None: ...
    def write(self, records: Iterable[Record]) -> None: ...


def plain_values(array: NDArray[Any]) -> list[Any]:
    """Python's own values, with None for NaN and the fewest digits that identify a float32."""
    if array.dtype == np.float32:
        array = array.astype(str).astype(np.float64)
    if array.dtype.kind == "f" and np.isnan(array).any():
        array = np.where(np.isnan(array), np.array(None), array)
    if array.dtype != object or array.ndim != 1:
        return list(array.tolist())
    return [plain_values(np.array([v]))[0] if isinstance(v, _NOT_PLAIN) else v for v in array]


def plain_score(score: float) -> float:
    return float(str(np.float32(score)))


class CsvWriter:
    def __init__(self, stream: TextIO, columns: Sequence[str]) -> None:
        self._plain = csv.writer(stream, lineterminator="\n")
        # The csv module would leave a carriage return, or a space at either end, unquoted.
        self._quoted = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
        self._on_terminal = stream.isatty()
        self._header: Sequence[str] | None = columns

    def write(self, records: Iterable[Record]) -> None:
        # Not sooner, so that a command that fails on its first batch prints nothing.
        if self._header is not None:
            self._plain.writerow(map(self._safe, self._header))
            self._header = None
        for record in records:
            cells = [self._safe(cell) if isinstance(cell, str) else cell for cell in record]
            is_fragile = any(isinstance(c, str) and ("\r" in c or c != c.strip()) for c in cells)
            (self._quoted if is_fragile else self._plain).writerow(cells)

    def _safe(self, text: str) -> str:
        return spreadsheet_safe(printable(text) if self._on_terminal else text)


class JsonLinesWriter:
    def __init__(self, stream: TextIO, columns: Sequence[str]) -> None:
        self._stream = stream
        self._columns = columns

    def write(self, records: Iterable[Record]) -> None:
        for record in records:
            self._stream.write(
                json.dumps(dict(zip(self._columns, record, strict=True)), default=as_text) + "\n"
            )


class TableWriter:
    # A table is laid out in memory, so long output comes as several.
    _RECORDS_PER_TABLE = 1000
    _LEAST_TEXT_WIDTH = 4

    def __init__(self, stream: TextIO, columns: Sequence[str]) -> None:
        self._stream = stream
        self._console = Console(file=stream)
        self._columns = columns

    def write(self, records: Iterable[Record]) -> None:
        remaining = iter(records)
        while page := list(itertools.islice(remaining, self._RECORDS_PER_TABLE)):
            # Captured, because Rich ends the process when it meets a closed pipe itself.
            with self._console.capture() as capture:
                self._console.print(self._table(page), crop=False)
            self._stream.write(capture.get())

    def _table(self, page: Sequence[Record]) -> Table:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        rows = [["" if cell is None else printable(str(cell)) for cell in each] for each in page]
        for at, name in enumerate(self._columns):
            is_text = any(isinstance(record[at], str) for record in page)
            width = max(len(row[at]) for row in rows)
            # A folded number would read as two, so only text gives way on a narrow terminal.
            table.add_column(
                Text(printable(name).replace("_score", "\nscore")),
                justify="left" if is_text else "right",
                overflow="fold",
                min_width=min(width, self._LEAST_TEXT_WIDTH) if is_text else width,
                no_wrap=not is_text,
            )
        for row in rows:
            table.add_row(*map(Text, row))
        return table


WRITERS: dict[Format, type[Writer]] = {
    Format.CSV: CsvWriter,
    Format.JSONL: JsonLinesWriter,
    Format.TABLE: TableWriter,
}
