"""What all results share: they are tables, for pandas, Arrow, a terminal or a notebook."""

import html
import operator
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any, Generic, SupportsIndex, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from truenear._extras import require
from truenear._text import printable

Columns: TypeAlias = Mapping[str, NDArray[Any]]
_Item = TypeVar("_Item")

_LINES_SHOWN = 20
_CHARACTERS_SHOWN = 40


class Tabular:
    def _title(self) -> str:
        raise NotImplementedError

    def _columns(self, lines: slice) -> Columns:
        raise NotImplementedError

    def to_arrow(self) -> Any:
        """A `pyarrow.Table`, with null for a missing key or score."""
        import pyarrow as pa

        def array(values: NDArray[Any]) -> Any:
            if values.ndim == 2:
                return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
            converted = pa.array(values, from_pandas=True)
            return converted.cast(pa.string()) if pa.types.is_null(converted.type) else converted

        return pa.table({name: array(each) for name, each in self._columns(slice(None)).items()})

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame`. Integer keys with gaps are `Int64`, and so keep every digit."""
        pandas = require("pandas", "pandas", "to_pandas")

        def array(values: NDArray[Any]) -> Any:
            if values.ndim == 2:
                return list(values)
            has_integers = values.dtype == object and any(type(each) is int for each in values)
            return pandas.array(values.tolist(), "Int64") if has_integers else values

        columns = self._columns(slice(None))
        return pandas.DataFrame({name: array(each) for name, each in columns.items()})

    def __repr__(self) -> str:
        rows = self._shown()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("  ".join(map(str.rjust, row, widths)).rstrip() for row in rows)
        return "\n".join([self._title(), *lines])

    def _repr_html_(self) -> str:
        def line(cells: list[str], tag: str) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

        names, *rows = self._shown()
        body = "".join(line(row, "td") for row in rows)
        # The classes keep a notebook from typesetting text between dollar signs.
        return (
            f'<table class="tex2jax_ignore mathjax_ignore"><caption>{html.escape(self._title())}'
            f"</caption><thead>{line(names, 'th')}</thead><tbody>{body}</tbody></table>"
        )

    def _shown(self) -> list[list[str]]:
        columns = self._columns(slice(0, _LINES_SHOWN + 1))
        rows = [list(map(_cell, row)) for row in zip(*columns.values(), strict=True)]
        rows[_LINES_SHOWN:] = [["..."] * len(columns)] * (len(rows) > _LINES_SHOWN)
        return [list(columns), *rows]


class Indexed(Tabular, Generic[_Item]):
    """A table that is also a sequence. A slice of it is a list."""

    def __len__(self) -> int:
        raise NotImplementedError

    def _item(self, index: int) -> _Item:
        raise NotImplementedError

    @overload
    def __getitem__(self, index: SupportsIndex) -> _Item: ...
    @overload
    def __getitem__(self, index: slice) -> list[_Item]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> _Item | list[_Item]:
        if isinstance(index, slice):
            return list(map(self._item, range(len(self))[index]))
        if not -len(self) <= (number := operator.index(index)) < len(self):
            raise IndexError(f"there is no entry {number} among {len(self)}")
        return self._item(number % len(self))

    def __iter__(self) -> Iterator[_Item]:
        return map(self._item, range(len(self)))


class Lines(Indexed[SimpleNamespace]):
    """Each entry is one line of the table, with an attribute for each column."""

    def _item(self, index: int) -> SimpleNamespace:
        columns = self._columns(slice(index, index + 1))
        return SimpleNamespace(**{name: each.item(0) for name, each in columns.items()})


def cut(lines: slice, **columns: NDArray[Any] | None) -> dict[str, NDArray[Any]]:
    return {name: values[lines] for name, values in columns.items() if values is not None}


def _cell(value: Any) -> str:
    if value is None or (isinstance(value, np.floating) and np.isnan(value)):
        return ""
    text = printable(str(value))
    return text if len(text) <= _CHARACTERS_SHOWN else f"{text[: _CHARACTERS_SHOWN - 3]}..."
