"""What all results share: they are tables, for pandas, Arrow, a terminal or a notebook."""

import html
import operator
from collections.abc import Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, Generic, SupportsIndex, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from truenear._extras import require
from truenear._metadata import as_text
from truenear._text import printable

Columns: TypeAlias = Mapping[str, NDArray[Any]]
_Item = TypeVar("_Item")

# Marks a column of a table as metadata, where its own name would mean something else.
METADATA_PREFIX = "metadata."
_LINES_SHOWN = 20
_CHARACTERS_SHOWN = 40


class Tabular:
    def _title(self) -> str:
        raise NotImplementedError

    def _columns(self, lines: slice) -> Columns:
        raise NotImplementedError

    def _documents(self, lines: slice) -> list[Any]:
        return []

    def _with_metadata(self, lines: slice, json_as_text: bool = False) -> Columns:
        columns, documents = dict(self._columns(lines)), self._documents(lines)
        for name in dict.fromkeys(name for each in documents for name in each or ()):
            is_text = json_as_text and any(map(_is_json, metadata_column(documents, name)))
            heading = METADATA_PREFIX + name if name in columns else name
            columns[heading] = metadata_column(documents, name, is_text)
        return columns

    def to_arrow(self) -> Any:
        """A `pyarrow.Table`, with null for a missing value, and JSON text for nested metadata."""
        import pyarrow as pa

        def array(values: NDArray[Any]) -> Any:
            if values.ndim == 2:
                return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
            if values.dtype == object and float in set(map(type, values)):
                values = values.astype(np.float64)
            converted = pa.array(values, from_pandas=True)
            return converted.cast(pa.string()) if pa.types.is_null(converted.type) else converted

        columns = self._with_metadata(slice(None), json_as_text=True)
        return pa.table({name: array(each) for name, each in columns.items()})

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame`. Integer keys with gaps are `Int64`, and so keep every digit."""
        pandas = require("pandas", "pandas", "to_pandas")

        def array(values: NDArray[Any]) -> Any:
            if values.ndim == 2:
                return list(values)
            types = set(map(type, values)) - {type(None)} if values.dtype == object else set()
            if types == {int}:
                return pandas.array(values.tolist(), "Int64")
            return values if types <= {str} else pandas.Series(values.tolist())

        columns = self._with_metadata(slice(None))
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
        columns = self._with_metadata(slice(0, _LINES_SHOWN + 1))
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


def metadata_column(documents: Sequence[Any], name: str, is_text: bool = False) -> NDArray[Any]:
    """An object array with None for a missing value. A document may be None too."""
    values = ((each or {}).get(name) for each in documents)
    if is_text:
        values = (None if value is None else as_text(value) for value in values)
    return np.fromiter(values, object, len(documents))


def _is_json(value: Any) -> bool:
    is_list = isinstance(value, list)
    return isinstance(value, dict) or (is_list and any(type(each) is not str for each in value))


def _cell(value: Any) -> str:
    if value is None or (isinstance(value, np.floating) and np.isnan(value)):
        return ""
    text = printable(str(value))
    return text if len(text) <= _CHARACTERS_SHOWN else f"{text[: _CHARACTERS_SHOWN - 3]}..."
