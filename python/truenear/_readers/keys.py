"""Turns the ids and labels that files hold into those that a gallery takes."""

import re
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truenear._arguments import describe
from truenear._errors import InputError
from truenear._keys import KeyArray
from truenear._readers.settings import Role
from truenear._readers.source import KeyType

# Only what prints back as it was typed, so not 007, +7 or -0.
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_INT64_RANGE = range(-(2**63), 2**63)
# Above this, a float may be the rounding of another integer.
_EXACT_IN_FLOAT32 = 2**24


def is_plain_integer(text: str) -> bool:
    return bool(_PLAIN_INTEGER.fullmatch(text)) and int(text) in _INT64_RANGE


def type_of_texts(texts: Iterable[str | None]) -> KeyType:
    return int if all(text is None or is_plain_integer(text) for text in texts) else str


def type_of_keys(keys: KeyArray) -> KeyType:
    return str if keys.dtype == object and any(isinstance(key, str) for key in keys) else int


def key_array(keys: Sequence[Any], key_type: KeyType) -> KeyArray:
    """Each key as `key_type`, apart from None."""
    converted = [None if key is None else key_type(key) for key in keys]
    return np.array(converted, object if key_type is str or None in converted else np.int64)


def stored_keys(
    values: NDArray[Any] | list[Any], path: Path, role: Role, first_row: int = 0
) -> KeyArray:
    """Keys from a format that has types of its own."""
    if isinstance(values, np.ndarray):
        if values.dtype.kind in "iu" and np.can_cast(values.dtype, np.int64):
            return values.astype(np.int64)
        if values.dtype.kind not in "ufOSUT":
            raise InputError(f"{path}: {role} must be integers or strings, not {values.dtype}")
        values = values.tolist()
    keys = []
    for row, value in enumerate(values, first_row):
        try:
            keys.append(as_key(value, role))
        except ValueError as error:
            raise InputError(f"{path}, row {row}: {error}") from None
    return key_array(keys, str if any(isinstance(key, str) for key in keys) else int)


def as_key(value: object, role: Role) -> int | str | None:
    """One stored key. A `ValueError` says what is wrong with it."""
    if isinstance(value, float):
        # pandas turns a column of integers into floats once it has a gap.
        if np.isnan(value):
            value = None
        elif value.is_integer() and abs(value) < _EXACT_IN_FLOAT32:
            value = int(value)
    if value is None:
        if role == "ids":
            raise ValueError("the id is missing")
        return None
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, str | uuid.UUID):
        return str(value)
    if type(value) is not int:
        raise ValueError(f"{role} must be integers or strings, not {describe(value)}")
    if value not in _INT64_RANGE:
        raise ValueError(f"{value} does not fit in int64; store the {role} as strings")
    return value
