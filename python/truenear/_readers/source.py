"""An open file of vectors, whatever its format."""

import mmap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from truenear._core import DefaultFloats
from truenear._errors import Error, FileError, OutOfMemoryError, explained
from truenear._keys import KeyArray

KeyType: TypeAlias = type[int] | type[str]

# Bounds the memory that a batch takes.
VALUES_PER_BATCH = 1 << 22


@dataclass(frozen=True, eq=False)
class Rows:
    """Vectors from a file, with whatever the file says about them.

    Attributes:
        vectors: float32, one vector to a row. Ground-truth neighbours are int32 instead.
        ids: int64, or an object array of str; None if the file has no ids.
        labels: Like `ids`, with None for a row that has no label.
        metric: The metric, if the file names one.
        first_row: The number in the file of the first of these rows, from 0.
        model: The embedding model, if the file names one.
    """

    vectors: NDArray[Any]
    ids: KeyArray | None = None
    labels: KeyArray | None = None
    metric: str | None = None
    first_row: int = 0
    model: str | None = None

    def __len__(self) -> int:
        return len(self.vectors)


class Part(NamedTuple):
    """Consecutive rows as a reader yields them. The vectors may be of any real type."""

    vectors: NDArray[Any]
    ids: KeyArray | None = None
    labels: KeyArray | None = None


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
    dtype: type[np.float32] | type[np.int32] = np.float32
    model: str | None = None

    def batches(self, most_rows: int | None = None) -> Iterator[Rows]:
        step = most_rows or rows_per_batch(self.dim)
        first_row = 0
        with naming(self.path):
            parts = self.parts(step) if self.count else iter(())
            while (part := self._next(parts)) is not None:
                if first_row + len(part.vectors) > self.count:
                    raise self._changed()
                yield Rows(*part, self.metric, first_row, self.model)
                first_row += len(part.vectors)
        if first_row != self.count:
            raise self._changed()

    def _next(self, parts: Iterator[Part]) -> Part | None:
        # A value beyond float32 becomes infinite, and a gallery then names its row.
        with np.errstate(all="ignore"), DefaultFloats():
            part = next(parts, None)
            if part is None:
                return None
            return part._replace(vectors=np.require(part.vectors, self.dtype, ["C", "A", "W", "E"]))

    def _changed(self) -> FileError:
        return FileError(f"{self.path}: the file changed while it was being read")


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
