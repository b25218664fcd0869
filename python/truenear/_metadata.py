"""Metadata as users pass it, and as results give it back."""

import json
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, SupportsIndex, TypeAlias, overload

import numpy as np

from truenear._arguments import describe
from truenear._errors import InputError
from truenear._foreign import is_from
from truenear._values import arrow_values

Document: TypeAlias = dict[str, Any]
Where: TypeAlias = Mapping[str, Any]
# A list of dicts, a dict of columns, a pandas frame or an Arrow table.
MetadataInput: TypeAlias = Any
# Gives the documents of a run of hits.
Fetch: TypeAlias = Callable[[int, int], list[Any]]

_READ_AT_ONCE = 4096


def as_documents(metadata: MetadataInput, count: int, is_one_row: bool) -> list[Any]:
    """One for each of `count` rows. A dict is a single row's own, or else has the columns."""
    if isinstance(metadata, Mapping):
        return [metadata] if is_one_row else _from_columns(metadata.items(), count)
    if is_from(metadata, "pandas", "DataFrame"):
        return _from_columns(metadata.items(), count)
    if is_from(metadata, "pyarrow", "Table", "RecordBatch"):
        return _from_columns(zip(metadata.column_names, metadata.columns, strict=True), count)
    if is_from(metadata, "polars", "DataFrame"):
        return list(metadata.to_dicts())
    if isinstance(metadata, str | bytes | set) or not isinstance(metadata, Iterable):
        raise InputError(
            "metadata must be a list of dicts, a dict of columns, a pandas frame or an Arrow "
            f"table, not {describe(metadata)}"
        )
    return list(metadata)


def _from_columns(columns: Iterable[tuple[Any, Any]], count: int) -> list[Document]:
    lists: dict[Any, list[Any]] = {}
    for name, column in columns:
        if name in lists:
            raise InputError(f"metadata has two columns called {name!r}")
        if is_from(column, "pyarrow", "Array", "ChunkedArray"):
            lists[name] = arrow_values(column)
        elif isinstance(column, Mapping | set):
            raise InputError(
                f"metadata[{name!r}] must be a list with a value for each row, "
                f"not a {type(column).__name__}"
            )
        elif isinstance(column, str | bytes) or not isinstance(column, Iterable):
            lists[name] = [column] * count
        elif isinstance(column, np.ndarray) and column.dtype.kind in "biufU":
            lists[name] = np.atleast_1d(column).tolist()
        else:
            lists[name] = list(column)
        if len(lists[name]) != count:
            raise InputError(
                f"metadata[{name!r}] has {len(lists[name])} values, but there are {count} rows"
            )
    rows = zip(*lists.values(), strict=True) if lists else [()] * count
    return [dict(zip(lists, row, strict=True)) for row in rows]


def as_text(value: Any) -> str:
    """For formats that have no room for a value's type."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | dict | bool):
        return json.dumps(value, ensure_ascii=False, default=as_text)
    return str(value.isoformat() if hasattr(value, "isoformat") else value)


class Metadata(Sequence[Any]):
    """The metadata of hits, in the shape of their ids. Each dict is read when it is asked for.

    It is as it was at the search, or None where that has since been erased from the file.
    """

    def __init__(self, fetch: Fetch | None, shape: tuple[int, ...], first: int = 0) -> None:
        self._fetch, self._shape, self._first = fetch, shape, first

    def __len__(self) -> int:
        return self._shape[0]

    @overload
    def __getitem__(self, index: SupportsIndex | tuple[SupportsIndex, Any]) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> list[Any]: ...
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, tuple):
            return self[index[0]][index[1]]
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        if not -len(self) <= (number := operator.index(index)) < len(self):
            raise IndexError(f"there is no entry {number} among {len(self)}")
        number %= len(self)
        if len(self._shape) == 1:
            return self._read(slice(number, number + 1))[0]
        return self._flat(slice(number * self._shape[1], (number + 1) * self._shape[1]))

    def __iter__(self) -> Iterator[Any]:
        if len(self._shape) > 1:
            yield from map(self.__getitem__, range(len(self)))
            return
        for first in range(0, len(self), _READ_AT_ONCE):
            yield from self._read(slice(first, first + _READ_AT_ONCE))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Metadata | list) and self.tolist() == list(other)

    def __repr__(self) -> str:
        return f"<truenear.Metadata of shape {self._shape}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _held, (self._fetch and self._read(slice(None)), self._shape)

    def tolist(self) -> list[Any]:
        """Reads them all."""
        return list(self) if len(self._shape) == 1 else list(map(list, self))

    def _flat(self, span: slice) -> "Metadata":
        hits = range(math.prod(self._shape))[span]
        return Metadata(self._fetch, (len(hits),), self._first + hits.start)

    def _read(self, span: slice) -> list[Any]:
        hits = range(math.prod(self._shape))[span]
        if self._fetch is None or not hits:
            return [{} for _ in hits]
        return self._fetch(self._first + hits.start, len(hits))


def _held(documents: list[Any] | None, shape: tuple[int, ...]) -> Metadata:
    if documents is None:
        return Metadata(None, shape)
    return Metadata(lambda first, count: documents[first : first + count], shape)
