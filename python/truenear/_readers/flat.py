"""The raw formats of the benchmarks: TEXMEX's .fvecs family and Big ANN's .fbin family."""

from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from truenear._readers.arrays import StoredArray, nameless_table, streamed_array
from truenear._readers.file import File
from truenear._readers.table import Table

# By what stands before "vecs" or "bin" in the format's name.
_VALUE_TYPES = {"f": "<f4", "i": "<i4", "b": "u1", "u8": "u1", "i8": "i1"}
_COUNT_BYTES = 4


def open_table(file: File) -> Table:
    name, stream = str(file.settings.format), file.open()
    dtype = np.dtype(_VALUE_TYPES[name.removesuffix("vecs").removesuffix("bin")])
    array = (_with_lengths if "vecs" in name else _with_shape)(file, stream, name, dtype)
    # These hold the ids of neighbours, which float32 would round.
    table = nameless_table(file, {"0": array}, **({"dtype": dtype} if dtype == "<i4" else {}))
    if name == "ibin" and _bytes_left(file, stream) > 4 * array.shape[0] * array.shape[1]:
        table.left_out = ("the distances",)
    return table


def _with_lengths(file: File, stream: IO[bytes], name: str, dtype: np.dtype[Any]) -> StoredArray:
    """Each row is its length, and then its values."""
    dim = _next_count(file, stream)
    stream.seek(0)
    count, left_over = divmod(_bytes_left(file, stream), _COUNT_BYTES + dim * dtype.itemsize)
    if dim == 0 or left_over:
        problem = f"its size does not fit rows of {dim} values, as the first has"
        raise file.fault(f"cut short in row {count}, or not .{name}: {problem}")
    record = np.dtype([("dim", "<u4"), ("values", dtype, (dim,))])
    stored = streamed_array(file, stream, (count,), record)

    def rows(span: slice) -> NDArray[Any]:
        records = stored.rows(span)
        for row in np.flatnonzero(records["dim"] != dim)[:1]:
            raise file.fault(f"{records['dim'][row]} values, not {dim}", f"row {span.start + row}")
        return records["values"]

    return StoredArray((count, dim), dtype, rows)


def _with_shape(file: File, stream: IO[bytes], name: str, dtype: np.dtype[Any]) -> StoredArray:
    """The number of rows and their length, and then all the values."""
    count, dim = _next_count(file, stream), _next_count(file, stream)
    size, row_bytes = _bytes_left(file, stream), dim * dtype.itemsize
    # In ground truth, as many float32 distances follow the ids.
    if size != count * row_bytes and not (name == "ibin" and size == 2 * count * row_bytes):
        cause = "too long" if size > count * row_bytes else f"cut short in row {size // row_bytes}"
        promise = f"its header promises {count} rows of {dim} values"
        raise file.fault(f"{cause}, or not .{name}: {promise}")
    return streamed_array(file, stream, (count, dim), dtype)


def _next_count(file: File, stream: IO[bytes]) -> int:
    if len(data := stream.read(_COUNT_BYTES)) < _COUNT_BYTES:
        raise file.fault("the file is empty or cut short")
    return int.from_bytes(data, "little")


def _bytes_left(file: File, stream: IO[bytes]) -> int:
    return file.path.stat().st_size - stream.tell()
