"""Writes batches of columns as Parquet, .npz or .ivecs."""

import json
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from truenear import InputError
from truenear._readers.source import rows_per_batch, spans
from truenear.cli.destination import scratch_folder

# A type is int, str, bool, float or a NumPy number type. For Parquet it may also be a NumPy
# subarray type, for a column of vectors, or a type of Arrow.
Columns: TypeAlias = Mapping[str, Any]
WriteBatch: TypeAlias = Callable[[list[NDArray[Any]]], None]

_INT32 = np.iinfo(np.int32)


@contextmanager
def parquet(
    stream: IO[bytes], columns: Columns, notes: Mapping[str, str] | None = None
) -> Iterator[WriteBatch]:
    import pyarrow as arrow
    import pyarrow.parquet as arrow_parquet

    def arrow_type(column_type: Any) -> Any:
        if column_type is str or isinstance(column_type, arrow.DataType):
            return arrow.string() if column_type is str else column_type
        dtype = _numpy_type(column_type)
        value_type = arrow.from_numpy_dtype(dtype.base)
        return arrow.list_(value_type, *dtype.shape) if dtype.shape else value_type

    def arrow_array(array: NDArray[Any], field: Any) -> Any:
        if array.ndim == 2:
            return arrow.FixedSizeListArray.from_arrays(array.ravel(), array.shape[1])
        if field.type == arrow.float64():
            # Arrow refuses to round a large integer among floats.
            array = array.astype(np.float64)
        return arrow.array(array, field.type, from_pandas=True)

    schema = arrow.schema({name: arrow_type(each) for name, each in columns.items()}, notes)
    with arrow_parquet.ParquetWriter(stream, schema) as writer:

        def write(arrays: list[NDArray[Any]]) -> None:
            if len(arrays[0]):
                converted = list(map(arrow_array, arrays, schema))
                writer.write_table(arrow.Table.from_arrays(converted, schema=schema))

        yield write


@contextmanager
def ivecs(stream: IO[bytes], columns: Columns) -> Iterator[WriteBatch]:
    """The `id`s of each query, whose first has the `rank` 1. A batch holds whole queries."""
    if columns["id"] is str:
        raise InputError("ivecs holds integer ids only, and this gallery's ids are strings")

    def write(arrays: list[NDArray[Any]]) -> None:
        named = dict(zip(columns, arrays, strict=True))
        ids, starts = named["id"], np.flatnonzero(named["rank"] == 1)
        if (outside := ids[(ids < _INT32.min) | (ids > _INT32.max)]).size:
            raise InputError(f"ivecs holds 32-bit ids only, and {outside[0]} does not fit")
        lengths = np.diff(starts, append=len(ids))
        stream.write(np.insert(ids, starts, lengths).astype("<i4").tobytes())

    yield write


@contextmanager
def npz(stream: IO[bytes], columns: Columns, path: Path | None) -> Iterator[WriteBatch]:
    """An array for each column. Where some cells are empty, `has_NAME` marks the others."""
    with ExitStack() as stack:
        # An array's header gives its length and width, so the columns wait in files.
        def scratch() -> IO[bytes]:
            return stack.enter_context(tempfile.TemporaryFile(dir=scratch_folder(path)))

        spools = {name: _Spool(each, scratch(), scratch()) for name, each in columns.items()}

        def write(arrays: list[NDArray[Any]]) -> None:
            for spool, array in zip(spools.values(), arrays, strict=True):
                spool.append(array)

        yield write
        with zipfile.ZipFile(stream, "w") as archive:
            for name, spool in spools.items():
                with npz_member(archive, name) as file:
                    write_npy(file, spool.dtype, (spool.count,), spool.values())
                if spool.has_gaps:
                    with npz_member(archive, f"has_{name}") as file:
                        write_npy(file, np.dtype(bool), (spool.count,), spool.presence())


class _Spool:
    def __init__(self, column_type: Any, values: IO[bytes], presence: IO[bytes]) -> None:
        self._values, self._presence = values, presence
        self.dtype = _numpy_type(column_type)
        self.count = 0
        self.has_gaps = False

    def append(self, array: NDArray[Any]) -> None:
        present = has_value(array)
        if not present.all():
            self.has_gaps = True
            # None could be stored only by pickling.
            array = array.copy()
            array[~present] = {"U": "", "f": np.nan}.get(self.dtype.kind, 0)
        self.count += len(array)
        self._presence.write(present.tobytes())
        if self.dtype.kind != "U":
            self._values.write(array.astype(self.dtype).tobytes())
            return
        texts = array.tolist()
        self.dtype = np.promote_types(self.dtype, f"U{max(map(len, texts), default=1)}")
        self._values.write(json.dumps(texts).encode() + b"\n")

    def values(self) -> Iterator[NDArray[Any]]:
        if self.dtype.kind != "U":
            yield from _stored(self._values, self.dtype)
            return
        self._values.seek(0)
        for texts in map(json.loads, self._values):
            for span in spans(len(texts), rows_per_batch(self.dtype.itemsize)):
                yield np.array(texts[span], self.dtype)

    def presence(self) -> Iterator[NDArray[Any]]:
        return _stored(self._presence, np.dtype(bool))


def _numpy_type(column_type: Any) -> np.dtype[Any]:
    # On Windows, NumPy 1 takes int for 32 bits.
    return np.dtype({int: "int64", str: "U1"}.get(column_type, column_type))


def _stored(file: IO[bytes], dtype: np.dtype[Any]) -> Iterator[NDArray[Any]]:
    file.seek(0)
    while data := file.read(rows_per_batch(dtype.itemsize) * dtype.itemsize):
        yield np.frombuffer(data, dtype)


def has_value(array: NDArray[Any]) -> NDArray[np.bool_]:
    if array.dtype != object:
        return np.ones(len(array), np.bool_)
    return np.fromiter((value is not None for value in array), np.bool_, len(array))


def npz_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    return archive.open(f"{name}.npy", "w", force_zip64=True)


def write_npy(
    stream: IO[bytes], dtype: np.dtype[Any], shape: tuple[int, ...], parts: Iterable[NDArray[Any]]
) -> None:
    header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, header)
    for part in parts:
        stream.write(part.astype(dtype, copy=False).tobytes())
    stream.flush()
