"""Turns the ids and labels that files hold into those that a gallery takes."""

import decimal
import re
import uuid
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from truenear._arguments import describe
from truenear._keys import KeyArray
from truenear._readers.file import RowError
from truenear._readers.settings import NONE, Role, Settings

KeyType: TypeAlias = type[int] | type[str]

# Only what prints back as it was typed, so not 007, +7 or -0. pandas adds .0 beside a gap.
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}|(0|-?[1-9][0-9]{0,14})\.0")
_INT64_RANGE = range(-(2**63), 2**63)


def type_of_keys(keys: KeyArray) -> KeyType:
    return str if keys.dtype == object and any(isinstance(key, str) for key in keys) else int


def _key_array(keys: Sequence[Any], key_type: KeyType) -> KeyArray:
    """Each key as `key_type`, apart from None."""
    converted = [None if key is None else key_type(key) for key in keys]
    return np.array(converted, object if key_type is str or None in converted else np.int64)


def as_type(keys: KeyArray | None, wanted: KeyType | None) -> KeyArray | None:
    """Text files cannot tell 7 from "7", so integers become strings where others are those."""
    if keys is None or wanted is not str or type_of_keys(keys) is str:
        return keys
    return _key_array(keys.tolist(), str)


def typed_keys(texts: list[str | None], role: Role, as_text: bool) -> KeyArray:
    """Keys from a format that has only text. They are integers if all of them look so."""
    if role == "ids" and not all(texts):
        raise RowError(texts.index(None), "the id's cell is empty")
    if not as_text and all(not text or _PLAIN_INTEGER.fullmatch(text) for text in texts):
        numbers = [int(text.removesuffix(".0")) if text else None for text in texts]
        if all(number is None or number in _INT64_RANGE for number in numbers):
            return _key_array(numbers, int)
    return _key_array(texts, str)


def stored_keys(values: Any, role: Role, settings: Settings, is_export: bool) -> KeyArray:
    """Keys from a format that has types. Only truenear's exports mean an empty label as one."""
    # Above this, a float may be the rounding of another integer.
    exact = 2**53
    if isinstance(values, np.ndarray):
        if values.dtype.kind in "iu" and np.can_cast(values.dtype, np.int64):
            return values.astype(np.int64)
        if values.dtype.kind == "f":
            exact = min(exact, 2 ** (np.finfo(values.dtype).nmant + 1))
        values = list(values) if values.dtype.kind in "mM" else values.tolist()
    keys = []
    for row, value in enumerate(values):
        try:
            key = value if type(value) is str else _as_key(value, role, exact, settings)
        except ValueError as error:
            raise RowError(row, str(error)) from None
        keys.append(None if key == "" and role == "labels" and not is_export else key)
    is_text = settings.text_keys or any(isinstance(key, str) for key in keys)
    return _key_array(keys, str if is_text else int)


def _as_key(value: Any, role: Role, exact: int, settings: Settings) -> int | str | None:
    if value is None or value != value:
        if role == "ids":
            raise ValueError("the id is missing")
        return None
    # pandas turns a column of integers into floats once it has a gap.
    is_whole_float = isinstance(value, float) and value.is_integer() and abs(value) < exact
    if is_whole_float or (isinstance(value, decimal.Decimal) and value == int(value)):
        value = int(value)
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, str | uuid.UUID):
        return str(value)
    if type(value) is not int:
        advice = settings.spell(f"{role}_from", NONE)
        raise ValueError(
            f"{role} must be integers or strings, not {describe(value)}; {advice} leaves them out"
        )
    if value not in _INT64_RANGE and not settings.text_keys:
        raise ValueError(f"{value} does not fit in int64; give {settings.spell('text_keys', True)}")
    return value
