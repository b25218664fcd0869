"""Makes cells and vectors of Arrow columns: of numbers, lists, text or Spark's structs."""

import reprlib
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from truenear._core import MAX_DIM
from truenear._readers.fields import Field, Kind
from truenear._readers.file import RowError
from truenear._readers.numerals import MINUS_SIGN, kind_of, text_field, vector_items
from truenear._values import arrow_values

_SPARK_VECTOR = {"type", "size", "indices", "values"}
_ARROW_NUMBER = r"(?i)^-?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf(inity)?)$"


def is_text(data_type: Any) -> bool:
    return bool(pa.types.is_string(data_type) or pa.types.is_large_string(data_type))


def _is_spark_vector(members: set[str]) -> bool:
    return {"type", "values"} <= members <= _SPARK_VECTOR


def is_one_column(members: set[str]) -> bool:
    """Whether an object with these members is a vector, dense or sparse."""
    return _is_spark_vector(members) or {"indices", "values"} <= members


def field_of(name: str, sample: Any) -> Field:
    """A column that has a type, judged by that and by its first values."""
    data_type = getattr(sample.type, "storage_type", sample.type)
    stored = str(_innermost(data_type)).replace("halffloat", "float16")
    if _holds_vectors(data_type):
        return Field(name, Kind.VECTOR, stored=stored)
    if pa.types.is_nested(data_type):
        return Field(name, Kind.OPAQUE)
    if pa.types.is_temporal(data_type) or pa.types.is_boolean(data_type):
        return Field(name, Kind.OTHER)
    values = sample.drop_null().to_pylist()
    if _is_number(data_type):
        is_whole = pa.types.is_integer(data_type) or getattr(data_type, "scale", None) == 0
        numbers = [float(each) for each in values if each == each]
        return Field(name, Kind.WHOLE if is_whole else Kind.REAL, numbers, stored=stored)
    if is_text(data_type):
        # Numbers that are stored as text are meant as text, and so are dates such as "1 2 2024".
        kind = text_field(name, values).kind if values else Kind.TEXT
        is_vector = kind is Kind.VECTOR and any(mark in values[0] for mark in "[({.")
        return Field(name, kind if is_vector or kind is Kind.PACKED else Kind.TEXT)
    if _is_uuid(name, sample.type):
        return Field(name, Kind.TEXT)
    lengths = {len(value) for value in values if isinstance(value, bytes)}
    return Field(name, Kind.PACKED if len(lengths) == 1 else Kind.OPAQUE if values else Kind.EMPTY)


def cells_of(name: str, column: Any) -> Any:
    """A NumPy array of plain numbers, or else a list."""
    is_integer = pa.types.is_integer(column.type) and not column.null_count
    if is_integer or pa.types.is_floating(column.type):
        return column.to_numpy(zero_copy_only=False)
    try:
        cells = arrow_values(column)
    except (OverflowError, ValueError):
        # Python has no such date, or no such time zone. Arrow's own values are left out.
        return list(column)
    is_packed_uuid = _is_uuid(name, column.type) and column.type == pa.binary(16)
    return [each and uuid.UUID(bytes=each) for each in cells] if is_packed_uuid else cells


def _is_uuid(name: str, data_type: Any) -> bool:
    is_named = name.casefold().endswith("id") or name.casefold() == "key"
    return "uuid" in str(data_type) or (is_named and data_type == pa.binary(16))


def spread_vectors(columns: Sequence[Any], fields: Sequence[Field], decimal: str) -> NDArray[Any]:
    """From a column for each value."""
    vectors = np.empty((len(columns), len(columns[0])), np.float32)
    for values, column, field in zip(vectors, columns, fields, strict=True):
        values[:] = _numbers(column, decimal, 1, f"column {field.name!r}")
    return vectors.T


def whole_vectors(column: Any, name: str, dim: int) -> NDArray[Any]:
    """From a column that has a vector in each row. If `dim` is 0, the first row sets it."""
    if sum(length > 1 for length in getattr(column.type, "shape", ())) > 1:
        raise RowError(0, f"column {name!r} holds tensors of shape {column.type.shape}")
    column = getattr(column, "storage", column)
    if is_text(column.type):
        column = pc.split_pattern(pa.array(_items(column.to_pylist()), pa.large_string()), ",")
    elif pa.types.is_struct(column.type) and _holds_vectors(column.type):
        column = _from_spark(column)
    elif pa.types.is_null(column.type):
        raise RowError(0, "the vector is missing or empty")
    elif not _is_list(column.type):
        raise RowError(0, f"column {name!r} holds {column.type}; save vectors as lists of numbers")
    # As a model's output for a batch of one.
    while _is_list(column.type.value_type):
        _require_lengths(column, 1, f"vector in column {name!r}")
        column = column.flatten()
    length = dim or len(column[0].as_py() or ())
    if not length:
        raise RowError(0, "the vector is missing or empty")
    _require_lengths(column, length, "values")
    return _numbers(column.flatten(), ".", length).reshape(-1, length)


def _innermost(data_type: Any) -> Any:
    return _innermost(data_type.value_type) if _is_list(data_type) else data_type


def _is_number(data_type: Any) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return any(test(data_type) for test in tests)


def _is_list(data_type: Any) -> bool:
    return pa.types.is_nested(data_type) and hasattr(data_type, "value_type")


def _holds_vectors(data_type: Any) -> bool:
    if pa.types.is_struct(data_type):
        return _is_spark_vector({member.name for member in data_type})
    return _is_list(data_type) and _is_number(_innermost(data_type))


def _items(cells: list[str | None]) -> list[str]:
    items: list[str] = []
    try:
        for cell in cells:
            items.append(vector_items(cell or ""))
    except ValueError as error:
        raise RowError(len(items), str(error)) from None
    return items


def _require_lengths(column: Any, length: int, noun: str) -> None:
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    for row in np.flatnonzero(lengths != length)[:1]:
        raise RowError(row, f"expected {length} {noun} but found {lengths[row]}")


def _from_spark(column: Any) -> Any:
    """Spark keeps only the values that are not zero wherever that is shorter, as type 0."""
    if pc.all(pc.equal(pc.struct_field(column, "type"), 1)).as_py():
        return pc.struct_field(column, "values")
    vectors = []
    for row, vector in enumerate(column.to_pylist()):
        if vector and vector["type"] == 0:
            size, indices = vector.get("size") or 0, vector.get("indices") or []
            values = dict(zip(indices, vector["values"] or [], strict=False))
            fits = len(values) == len(vector["values"] or []) == len(indices)
            if not fits or size > MAX_DIM or not all(at in range(size) for at in indices):
                raise RowError(row, f"not a sparse vector of up to {MAX_DIM:,} values")
            vector["values"] = [values.get(at, 0.0) for at in range(size)]
        vectors.append(vector and vector["values"])
    return pa.array(vectors, pa.list_(pa.float64()))


def _numbers(column: Any, decimal: str, length: int, name: str = "") -> NDArray[Any]:
    """Each row has `length` of them. Without a name, a message calls a value by its place."""

    def fault(at: int, problem: str) -> RowError:
        return RowError(at // length, f"{name or f'value {at % length}'} {problem}")

    if column.null_count:
        raise fault(pc.index(column.is_null(), True).as_py(), "is empty")
    if is_text(column.type):
        column = _parse(pc.utf8_trim_whitespace(column), decimal, fault)
    elif pa.types.is_decimal(column.type):
        column = column.cast(pa.float64())
    elif not (_is_number(column.type) or pa.types.is_boolean(column.type)):
        raise fault(0, f"holds {column.type}, not numbers")
    return np.asarray(column.to_numpy(zero_copy_only=False))


def _parse(cells: Any, decimal: str, fault: Callable[[int, str], RowError]) -> Any:
    if decimal == ".":
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.float64())
    # A point beside decimal commas marks thousands. The last two are for typeset text and Fortran.
    edits = [(r"\.", "!"), (",", ".")] * (decimal == ",")
    numerals = cells
    for pattern, text in (*edits, (r"^\+", ""), (MINUS_SIGN, "-"), ("[dD]", "e")):
        numerals = pc.replace_substring_regex(numerals, pattern, text)
    at = pc.index(pc.match_substring_regex(numerals, _ARROW_NUMBER), False).as_py()
    if at < 0:
        return numerals.cast(pa.float64())
    cell = cells[at].as_py()
    has_mark = kind_of(cell) is Kind.REAL and ("." in cell or "," in cell)
    mark = f" with the decimal mark {decimal!r}" if has_mark else ""
    raise fault(at, f"has {reprlib.repr(cell)}, not a number{mark}" if cell else "is empty")
