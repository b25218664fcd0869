"""An open file of vectors, whatever its format."""

import itertools
import mmap
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from truenear._core import DefaultFloats
from truenear._dtypes import BIT, RowType
from truenear._errors import Error, FileError, InputError, OutOfMemoryError, explained
from truenear._keys import KeyArray
from truenear._readers.columns import typed
from truenear._tabular import Columns, Tabular, cut
from truenear._text import counted, printable

KeyType: TypeAlias = type[int] | type[str]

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
    """Consecutive rows as a reader yields them. The vectors may be of any real type."""

    vectors: NDArray[Any]
    ids: KeyArray | None = None
    labels: KeyArray | None = None
    # A dict for each row, whose values do not have their columns' types yet.
    metadata: NDArray[Any] | None = None


class RowError(Exception):
    """What is wrong with a row of a batch. Whoever knows the batch's place in the file names it."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = int(row)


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
        step = most_rows or rows_per_batch(self.dim)
        first_row = 0
        with naming(self.path):
            parts = self.parts(step) if self.count else iter(())
            parts = _evened(parts, step) if most_rows else parts
            while (part := self._next(parts, first_row)) is not None:
                if first_row + len(part.vectors) > self.count:
                    raise self._changed()
                facts = (self.metric, first_row, self.model, self.left_out)
                metadata = None if part.metadata is None else typed(part.metadata, self.columns)
                yield Rows(part.vectors, part.ids, part.labels, *facts, metadata)
                first_row += len(part.vectors)
        if first_row != self.count:
            raise self._changed()

    def _next(self, parts: Iterator[Part], first_row: int) -> Part | None:
        # A value beyond float32 becomes infinite, and a gallery then names its row.
        with np.errstate(all="ignore"), DefaultFloats():
            part = next(parts, None)
            if part is None:
                return None
            given = part.vectors
            vectors = np.require(given, self.dtype, ["C", "A", "W", "E"])
            if self.dtype.itemsize < _FLOAT32.itemsize and given.dtype != self.dtype:
                is_lost = np.isinf(vectors) if self.dtype.itemsize > 1 else vectors != given
                for row, column in np.argwhere(is_lost)[:1]:
                    problem = f"{self.dtype.name} cannot hold {given[row, column]}"
                    raise InputError(f"{self.path}, row {first_row + row}: {problem}")
            return part._replace(vectors=vectors)

    def row_type(self, dtype: str) -> RowType:
        """That of a gallery of this dtype for these rows."""
        is_packed = dtype == BIT and self.stored != "bool"
        return RowType((self.bits or 8 * self.dim) if is_packed else self.dim, dtype)

    def _changed(self) -> FileError:
        return FileError(f"{self.path}: the file changed while it was being read")


def _evened(parts: Iterator[Part], step: int) -> Iterator[Part]:
    """All but the last have `step` rows, wherever the blocks or the files end."""
    held: list[Part] = []
    for part in itertools.chain(parts, [None]):
        held += [] if part is None else [part]
        if held and (part is None or sum(len(each.vectors) for each in held) >= step):
            sides: list[Any] = [
                None if x[0] is None else np.concatenate(x) for x in zip(*held, strict=True)
            ]
            yield Part._make(x if x is None else x[:step] for x in sides)
            held = [Part._make(x if x is None else x[step:] for x in sides)] * (
                len(sides[0]) > step
            )


def rows_per_batch(dim: int) -> int:
    return max(1, VALUES_PER_BATCH // max(1, dim))


def spans(count: int, step: int) -> Iterator[slice]:
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def release_pages(mapping: object) -> None:
    """Keeps the pages of a mapped file that have been read from counting as the process's own."""
    while isinstance(mapping, np.ndarray):
        mapping = mapping.base
    if isinstance(mapping, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        mapping.madvise(mmap.MADV_DONTNEED)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Makes the system's failures name the file."""
    try:
        yield
    except Error:
        raise
    except MemoryError as error:
        raise OutOfMemoryError(f"{path}: out of memory while reading") from error
    except OSError as error:
        raise explained(path, error) from error


@contextmanager
def decoding(path: Path, format_name: str, *faults: type[Exception]) -> Iterator[None]:
    """Turns what a format's library raises for a bad file into a `FileError`."""
    try:
        yield
    except (Error, MemoryError):
        raise
    except faults as error:
        detail = " ".join(str(error).split()) or type(error).__name__
        raise FileError(
            f"{path}: the file is damaged, cut short or not {format_name} ({detail})"
        ) from error
