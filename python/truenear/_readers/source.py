"""An open file of vectors, whatever its format."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from truenear._core import DefaultFloats
from truenear._dtypes import BIT, RowType
from truenear._errors import FileError, InputError
from truenear._keys import KeyArray
from truenear._readers.columns import typed
from truenear._readers.file import naming
from truenear._readers.keys import KeyType, as_type
from truenear._tabular import Columns, Tabular, cut
from truenear._text import counted, printable

_FLOAT32 = np.dtype(np.float32)
# Bounds the memory that a batch takes.
VALUES_PER_BATCH = 1 << 22
# The names under which an export keeps these beside its rows.
METRIC_NOTE, MODEL_NOTE = "truenear_metric", "truenear_model"


@dataclass(frozen=True, eq=False, repr=False)
class Rows(Tabular):
    """Vectors from a file, with whatever the file says about them.

    Attributes:
        vectors: One to a row, and float32 unless another dtype was asked for. Ground-truth
            neighbours are int32 instead, and the rows of a gallery of bits are uint8.
        ids: int64, or an object array of str; None if the file has no ids.
        labels: Like `ids`, with None for a row that has no label.
        metric: The metric, if the file names one.
        first_row: The number in the file of the first of these rows, from 0.
        model: The embedding model, if the file names one.
        left_out: The columns, arrays, lines and files that hold data and were not used.
        metadata: A dict for each row, with its other columns; None if the file has none.
    """

    vectors: NDArray[Any]
    ids: KeyArray | None = None
    labels: KeyArray | None = None
    metric: str | None = None
    first_row: int = 0
    model: str | None = None
    left_out: tuple[str, ...] = ()
    metadata: list[dict[str, Any]] | None = None

    def __len__(self) -> int:
        return len(self.vectors)

    def _documents(self, lines: slice) -> list[Any]:
        return (self.metadata or [])[lines]

    def _title(self) -> str:
        left_out = f"; left out {', '.join(self.left_out)}" if self.left_out else ""
        return printable(
            f"Rows: {counted(len(self), 'vector')} of {self.vectors.shape[1]}{left_out}"
        )

    def _columns(self, lines: slice) -> Columns:
        return cut(lines, id=self.ids, label=self.labels, vector=self.vectors)


class Part(NamedTuple):
    """Consecutive rows as a reader yields them, before they get the types of their `Source`."""

    vectors: NDArray[Any]
    ids: KeyArray | None = None
    labels: KeyArray | None = None
    # A dict for each row.
    metadata: NDArray[Any] | None = None


@dataclass(frozen=True)
class Source:
    path: Path
    count: int
    dim: int
    # Yields the whole file in parts of at most so many rows.
    parts: Callable[[int], Iterator[Part]]
    id_type: KeyType | None = None
    label_type: KeyType | None = None
    metric: str | None = None
    # That of the batches.
    dtype: np.dtype[Any] = _FLOAT32
    model: str | None = None
    # The name of the values' type in the file, if it has types.
    stored: str | None = None
    # Where a file says that its rows are bits, their number. `dim` then counts bytes.
    bits: int | None = None
    # Where the vectors, ids and labels come from, as in {"ids": "column 'id'"}.
    origins: Mapping[str, str] = field(default_factory=dict)
    # The columns that a vector is spread over, if it is.
    value_names: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    # `path` is for messages, and may stand for several of these.
    files: tuple[Path, ...] = ()
    # The type of each column of the metadata, or None for one that has shown no value.
    columns: Mapping[str, str | None] = field(default_factory=dict)

    def batches(self, most_rows: int | None = None) -> Iterator[Rows]:
        step, first_row = most_rows or rows_per_batch(self.dim), 0
        parts = map(self._filled, self.checked_parts(step))
        for vectors, ids, labels, metadata in _evened(parts, step) if most_rows else parts:
            facts = (self.metric, first_row, self.model, self.left_out)
            documents = None if metadata is None else typed(metadata, self.columns)
            yield Rows(vectors, ids, labels, *facts, documents)
            first_row += len(vectors)

    def checked_parts(self, step: int) -> Iterator[Part]:
        """They have `count` rows in all, and vectors of `dtype`."""
        done = 0
        with naming(self.path):
            parts = self.parts(step) if self.count else iter(())
            while part := self._next(parts, done):
                if (done := done + len(part.vectors)) > self.count:
                    break
                yield part
        if done != self.count:
            raise self.changed()

    def row_type(self, dtype: str) -> RowType:
        """That of a gallery of this dtype for these rows."""
        is_packed = dtype == BIT and self.stored != "bool"
        return RowType((self.bits or 8 * self.dim) if is_packed else self.dim, dtype)

    def changed(self) -> FileError:
        return FileError(f"{self.path}: the file changed while it was being read")

    def _next(self, parts: Iterator[Part], first_row: int) -> Part | None:
        # A value beyond float32 becomes infinite, and a gallery then names its row.
        with np.errstate(all="ignore"), DefaultFloats():
            if (part := next(parts, None)) is None:
                return None
            given = part.vectors
            vectors = np.require(given, self.dtype, ["C", "A", "W", "E"])
            if self.dtype.itemsize < _FLOAT32.itemsize and given.dtype != self.dtype:
                is_lost = np.isinf(vectors) if self.dtype.itemsize > 1 else vectors != given
                for row, column in np.argwhere(is_lost)[:1]:
                    problem = f"{self.dtype.name} cannot hold {given[row, column]}"
                    raise InputError(f"{self.path}, row {first_row + row}: {problem}")
            return part._replace(vectors=vectors)

    def _filled(self, part: Part) -> Part:
        """One of several files may lack the labels or the metadata that others have."""
        vectors, ids, labels, metadata = part
        labels = np.full(len(vectors), None) if labels is None else labels
        metadata = np.full(len(vectors), {}) if metadata is None else metadata
        return Part(
            vectors,
            as_type(ids, self.id_type) if self.id_type else None,
            as_type(labels, self.label_type) if self.label_type else None,
            metadata if self.columns else None,
        )


def _evened(parts: Iterator[Part], step: int) -> Iterator[Part]:
    """All but the last have `step` rows, wherever the blocks or the files end."""
    held: list[Part] = []
    for part in itertools.chain(parts, [None]):
        held += [] if part is None else [part]
        count = sum(len(each.vectors) for each in held)
        if count >= (1 if part is None else step):
            sides = [None if x[0] is None else np.concatenate(x) for x in zip(*held, strict=True)]
            yield Part._make(x if x is None else x[:step] for x in sides)
            held = [Part._make(x if x is None else x[step:] for x in sides)] * (count > step)


def rows_per_batch(dim: int) -> int:
    return max(1, VALUES_PER_BATCH // max(1, dim))


def spans(count: int, step: int) -> Iterator[slice]:
    return (slice(start, min(start + step, count)) for start in range(0, count, step))
