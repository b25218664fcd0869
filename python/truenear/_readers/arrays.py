"""Makes a table of whole arrays, as NumPy, HDF5 and others store them."""

import math
import mmap
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from truenear._readers.columns import STRING, UNSTORABLE
from truenear._readers.fields import Field, Kind, is_key_name
from truenear._readers.file import File
from truenear._readers.roles import Roles
from truenear._readers.settings import NONE
from truenear._readers.source import spans
from truenear._readers.table import Batch, Table
from truenear._vectors import is_real

_KINDS = {"i": Kind.WHOLE, "u": Kind.WHOLE, "f": Kind.REAL} | dict.fromkeys("OSUT", Kind.TEXT)
_COLUMN_TYPES = {"b": "bool", "i": "int64", "u": "int64", "f": "float64"}


class StoredArray(NamedTuple):
    """An array that stays in its file until some of its rows are wanted."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    rows: Callable[[slice], NDArray[Any]]


def mapped_array(mapped: NDArray[Any]) -> StoredArray:
    def rows(span: slice) -> NDArray[Any]:
        copy = np.array(mapped[span])
        release_pages(mapped)
        return copy

    return StoredArray(mapped.shape, mapped.dtype, rows)


def streamed_array(
    file: File, stream: IO[bytes], shape: tuple[int, ...], dtype: np.dtype[Any]
) -> StoredArray:
    """The values that come next in the stream, row by row."""
    start, row_bytes = stream.tell(), math.prod(shape[1:]) * dtype.itemsize

    def rows(span: slice) -> NDArray[Any]:
        count = span.stop - span.start
        # In an archive a seek, even to the same place, may turn off the test of the checksum.
        if stream.tell() != start + span.start * row_bytes:
            stream.seek(start + span.start * row_bytes)
        if len(data := stream.read(count * row_bytes)) < count * row_bytes:
            raise file.fault("the file shrank while it was being read")
        return np.ndarray((count, *shape[1:]), dtype, data)

    return StoredArray(shape, dtype, rows)


def release_pages(mapping: object) -> None:
    """Keeps the pages of a mapped file that have been read from counting as the process's own."""
    while isinstance(mapping, np.ndarray):
        mapping = mapping.base
    if isinstance(mapping, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        mapping.madvise(mmap.MADV_DONTNEED)


def array_table(file: File, named: dict[str, StoredArray], **facts: Any) -> Table:
    arrays = {_field(name, array): array for name, array in named.items()}

    def read(fields: list[Field], values: list[Field], step: int) -> Iterator[Batch]:
        for shape in (arrays[each].shape for each in fields):
            if not shape or shape[1:] not in ((), (1,)):
                role = file.settings.key_role
                raise file.refusal(f"{role} must be one-dimensional, not of shape {shape}")
        for span in spans(arrays[(values or fields)[0]].shape[0], step):
            cells = {each: arrays[each].rows(span).ravel() for each in fields}
            vectors = arrays[values[0]].rows(span).reshape(-1, table.dim) if values else ()
            yield Batch(range(span.start, span.stop), cells, vectors)

    table = Table(file, list(arrays), read, noun="array", facts=facts)
    if file.settings.key_role is None:
        _choose_roles(table, arrays)
    return table


def nameless_table(file: File, named: dict[str, StoredArray], **facts: Any) -> Table:
    """For a format whose arrays have no names that a user would know."""
    if file.settings.key_role is None:
        file.refuse_choices()
    return array_table(file, named, origins={}, **facts)


def _field(name: str, array: StoredArray) -> Field:
    shape, dtype = array.shape, array.dtype
    is_column = len(shape) == 1 or (shape[1:] == (1,) and is_key_name(name))
    kind = Kind.VECTOR if _is_matrix(shape) and is_real(dtype) else Kind.OTHER
    kind = _KINDS.get(dtype.kind, Kind.OTHER) if is_column else kind
    # h5py marks its strings with "vlen".
    is_text = dtype.kind in "SUT" or dtype.metadata in ({"vlen": str}, {"vlen": bytes})
    column_type = STRING if is_text or dtype == np.uint64 else _COLUMN_TYPES.get(dtype.kind)
    return Field(name, kind, stored=dtype.name, column_type=column_type or UNSTORABLE)


def _choose_roles(table: Table, arrays: dict[Field, StoredArray]) -> None:
    """The vectors tell the number of rows, and the other arrays must fit that."""
    file = table.file
    if len(arrays) == 1 and not file.settings.chooses_fields:
        file = file.with_settings(vectors_from=table.fields[0].name)
    table.roles = roles = Roles(file, table.fields, "array").choose()
    if len(roles.vectors) > 1:
        raise file.refusal(f"{file.settings.vectors_from!r} names several arrays; name one")
    (vectors,) = roles.vectors
    vectors.kind, arrays[vectors] = Kind.VECTOR, _as_matrix(file, arrays[vectors])
    table.count, table.dim = arrays[vectors].shape
    for role, each in roles.keys.items():
        each.kind = _KINDS.get(arrays[each].dtype.kind, Kind.OTHER)
        if arrays[each].shape not in ((table.count,), (table.count, 1)):
            raise file.refusal(
                f"array {each.name!r} has the shape {arrays[each].shape}, so cannot be the {role} "
                f"of {table.count} rows; name others, or give {file.spell(f'{role}_from', NONE)}"
            )
    roles.metadata = {x: y for x, y in roles.metadata.items() if arrays[x].shape == (table.count,)}


def _as_matrix(file: File, array: StoredArray) -> StoredArray:
    """A 1-D array is one vector."""
    shape, dtype, rows = array
    if not is_real(dtype):
        raise file.refusal(f"vectors must be real numbers, not {dtype.name} values")
    if not (len(shape) == 1 or _is_matrix(shape)) or 0 in shape[-1:] + shape[1:]:
        raise file.refusal(f"expected one vector to a row, but the shape is {shape}")
    if len(shape) == 1:
        return StoredArray((1, shape[0]), dtype, lambda _: rows(slice(0, shape[0])))
    return StoredArray((shape[0], max(shape[1:])), dtype, rows)


def _is_matrix(shape: tuple[int, ...]) -> bool:
    """Models give shapes such as (n, 1, d) and (n, d, 1, 1)."""
    return len(shape) >= 2 and sum(length != 1 for length in shape[1:]) <= 1
