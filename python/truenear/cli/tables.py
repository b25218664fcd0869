"""Writes a command's results, batch by batch, in the format that -o or --format names.

    with output.open({"id": int, "score": np.float32, "label": str}) as table:
        table.write(ids, scores, labels)

Columns are 1-D arrays or lists of one length. None or NaN leaves a cell empty.
"""

import enum
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, TextIO

import numpy as np
import typer
from numpy.typing import NDArray

from truenear import FileError, Gallery
from truenear._readers import gallery_file
from truenear._readers.keys import KeyType
from truenear._readers.source import spans
from truenear.cli import binary_formats, options
from truenear.cli.binary_formats import Columns, WriteBatch
from truenear.cli.destination import open_destination
from truenear.cli.formats import WRITERS, Format, default_format, plain_values
from truenear.cli.progress import ProgressBar

# Bounds the Python objects that are alive while text is written.
_RECORDS_PER_WRITE = 10_000


class TableFormat(str, enum.Enum):
    CSV = "csv"
    JSONL = "jsonl"
    TABLE = "table"
    PARQUET = "parquet"
    NPZ = "npz"
    IVECS = "ivecs"

    @property
    def is_text(self) -> bool:
        return self in (TableFormat.CSV, TableFormat.JSONL, TableFormat.TABLE)


_FORMAT_OF_SUFFIX = {
    **dict.fromkeys(("", ".csv", ".txt"), TableFormat.CSV),
    **dict.fromkeys((".jsonl", ".ndjson"), TableFormat.JSONL),
    **dict.fromkeys((".parquet", ".pq"), TableFormat.PARQUET),
    ".npz": TableFormat.NPZ,
    ".ivecs": TableFormat.IVECS,
}


@dataclass(frozen=True)
class Table:
    _write: WriteBatch
    _on_terminal: bool

    def write(self, *columns: NDArray[Any] | list[Any]) -> None:
        arrays = [np.array(each, object) if isinstance(each, list) else each for each in columns]
        if len({len(array) for array in arrays}) > 1:
            raise ValueError("the columns of a batch must be of one length")
        self._write(arrays)

    def clear_of(self, bar: ProgressBar) -> AbstractContextManager[None]:
        """Hides the bar while `write` may draw over it."""
        return bar.hidden() if self._on_terminal else nullcontext()


@dataclass(frozen=True)
class TableOutput:
    """The options -o and --format, as a group; see `groups`."""

    path: Path | None
    format: TableFormat
    inputs: tuple[Path | None, ...] = ()

    @staticmethod
    def from_options(
        path: options.OutputOption = None,
        table_format: Annotated[
            TableFormat | None,
            typer.Option(
                "--format",
                help="By default, the suffix of --output, a table on a terminal or CSV in a pipe.",
            ),
        ] = None,
    ) -> "TableOutput":
        table_format = table_format or _default_format(path)
        if path is None and not table_format.is_text:
            raise typer.BadParameter(f"{table_format.value} needs --output", param_hint="--format")
        return TableOutput(path, table_format)

    def made_from(self, *inputs: Path | None, ranked: bool = False) -> "TableOutput":
        """Fails before the work starts. Only `ranked` results, k to a query, can be .ivecs."""
        options.refuse_overwriting(self.path, *inputs)
        if self.format is TableFormat.IVECS and not ranked:
            raise typer.BadParameter("ivecs holds only the k nearest ids of each query")
        if self.path is not None and not self.path.parent.is_dir():
            raise FileError(f"cannot write {self.path}: there is no such folder")
        return replace(self, inputs=inputs)

    @contextmanager
    def open(self, columns: Columns) -> Iterator[Table]:
        """`columns` maps each name to int, str, bool, float or np.float32."""
        with ExitStack() as stack:
            stream = stack.enter_context(open_destination(self.path, self.inputs))
            writer: AbstractContextManager[WriteBatch]
            if self.format is TableFormat.PARQUET:
                writer = binary_formats.parquet(stream.buffer, columns)
            elif self.format is TableFormat.NPZ:
                writer = binary_formats.npz(stream.buffer, columns, self.path)
            elif self.format is TableFormat.IVECS:
                writer = binary_formats.ivecs(stream.buffer, columns)
            else:
                writer = _text(stream, Format(self.format.value), columns)
            yield Table(stack.enter_context(writer), stream.isatty())


def key_types(gallery: Gallery) -> tuple[KeyType, KeyType]:
    """The column types for a gallery's ids and labels."""
    id_type, label_type = gallery_file.key_types(gallery)
    return id_type or int, label_type or str


def _default_format(path: Path | None) -> TableFormat:
    if path is None:
        return TableFormat(default_format().value)
    if path.suffix.lower() not in _FORMAT_OF_SUFFIX:
        raise typer.BadParameter(
            "use a name that ends in .csv, .jsonl, .parquet, .npz or .ivecs, or give --format",
            param_hint="--output",
        )
    return _FORMAT_OF_SUFFIX[path.suffix.lower()]


@contextmanager
def _text(stream: TextIO, text_format: Format, columns: Columns) -> Iterator[WriteBatch]:
    writer = WRITERS[text_format](stream, list(columns))

    def write(arrays: list[NDArray[Any]]) -> None:
        for span in spans(len(arrays[0]), _RECORDS_PER_WRITE):
            writer.write(zip(*(plain_values(array[span]) for array in arrays), strict=True))

    yield write
    # Without records, CSV still gets its header.
    writer.write([])
