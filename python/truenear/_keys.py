"""Turns what users pass as ids and labels into lists for the extension."""

import uuid
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from truenear._arguments import describe, text_fault
from truenear._columns import column_keys
from truenear._core import Keys
from truenear._errors import InputError
from truenear._foreign import is_from, to_numpy

Key: TypeAlias = int | str | np.integer[Any] | uuid.UUID | PurePath
Ids: TypeAlias = Key | Iterable[Key] | NDArray[Any]
Labels: TypeAlias = Key | Iterable[Key | None] | NDArray[Any]
# An int64 array, or an object array of str, int and None.
KeyArray: TypeAlias = NDArray[Any]

_INT64_RANGE = range(-(2**63), 2**63)
_PLAIN_ITEMS = (int, str, type(None), np.generic, np.ndarray)


def is_single(keys: object) -> bool:
    """Whether this is one id or label, valid or not, as opposed to a collection of them."""
    if isinstance(keys, (str, bytes, bytearray)):
        return True
    if isinstance(keys, Iterable) or hasattr(keys, "__dlpack__"):
        return getattr(keys, "ndim", None) == 0
    return True


def as_ids(ids: Ids, name: str = "ids") -> KeyArray:
    """Ids whose order pairs them with rows or labels."""
    _reject_unordered(ids, name)
    return _as_key_array(ids, name, allow_none=False)


def as_labels(labels: Labels | None, count: int) -> KeyArray:
    """Labels for `count` rows; a single one goes to them all."""
    _reject_unordered(labels, "labels")
    array = _as_key_array(labels, "labels", allow_none=True)
    return np.repeat(array, count) if is_single(labels) else array


def id_set(ids: Ids, name: str) -> Keys:
    """Ids whose order does not matter."""
    return to_native(_as_key_array(ids, name, allow_none=False))


def label_set(labels: Labels, name: str) -> Keys:
    """Labels whose order does not matter."""
    return to_native(_as_key_array(labels, name, allow_none=True))


def to_native(keys: KeyArray) -> Keys:
    if keys.size == 0:
        return Keys.absent(0)
    if keys.dtype != object:
        return Keys.integers(keys, None)
    items = tuple(keys.tolist())
    first = next((item for item in items if item is not None), None)
    if first is None:
        return Keys.absent(len(items))
    if isinstance(first, str):
        return Keys.strings(items)
    return Keys.integers(
        np.array([item or 0 for item in items], np.int64),
        np.array([item is not None for item in items], np.uint8),
    )


def _reject_unordered(keys: object, name: str) -> None:
    if isinstance(keys, (set, frozenset, Mapping)):
        raise InputError(f"{name} must be in order, as in a list, not a {type(keys).__name__}")


def _as_key_array(keys: Any, name: str, *, allow_none: bool) -> KeyArray:
    if not hasattr(keys, "__array__") and not hasattr(keys, "__dlpack__"):
        return _from_items([keys] if is_single(keys) else list(keys), name, allow_none)
    array = np.atleast_1d(keys if type(keys) is np.ndarray else _to_array(keys, name))
    if array.ndim != 1:
        raise InputError(f"{name} must be one-dimensional, not of shape {array.shape}")
    kind = array.dtype.kind
    if kind == "i" or (kind == "u" and int(array.max(initial=0)) in _INT64_RANGE):
        return np.array(array, np.int64)
    if kind not in "uOUT" and array.size:
        raise InputError(f"{name} must be integers or strings, not {array.dtype.name} values")
    return _from_items(array.tolist(), name, allow_none)


def _to_array(keys: Any, name: str) -> NDArray[Any]:
    if isinstance(keys, np.generic):
        # NumPy's own string scalars lose trailing NULs on the way into an array.
        return np.array([keys], object if isinstance(keys, str) else None)
    column = column_keys(keys)
    return to_numpy(keys, name) if column is None else column


def _from_items(items: list[Any], name: str, allow_none: bool) -> KeyArray:
    first_of_kind: dict[type, int] = {}
    for index, item in enumerate(items):
        if not isinstance(item, _PLAIN_ITEMS):
            item = items[index] = _unwrap(item, f"{name}[{index}]")
        if item is None and allow_none:
            continue
        if fault := _key_fault(item):
            raise InputError(f"{name}[{index}] {fault}")
        first_of_kind.setdefault(str if isinstance(item, str) else int, index)
    if len(first_of_kind) > 1:
        one, other = first_of_kind.values()
        raise InputError(
            f"{name} must be all integers or all strings, but {name}[{one}] is "
            f"{describe(items[one])} and {name}[{other}] is {describe(items[other])}"
        )
    return np.array(items, object if str in first_of_kind or None in items else np.int64)


def _unwrap(item: Any, name: str) -> object:
    """The text of a UUID or a path, or what the scalar of a tensor or an Arrow column holds."""
    if isinstance(item, uuid.UUID | PurePath):
        return str(item)
    if is_from(item, "pyarrow", "Scalar"):
        return _unwrap(item.as_py(), name)
    if hasattr(item, "__dlpack__") and is_single(item):
        return to_numpy(item, name).item()
    return item


def _key_fault(item: object) -> str | None:
    if isinstance(item, str):
        return text_fault(item)
    if isinstance(item, (bool, np.timedelta64)) or not isinstance(item, (int, np.integer)):
        return f"must be an integer or a string, not {describe(item)}"
    return None if int(item) in _INT64_RANGE else "does not fit in int64"
