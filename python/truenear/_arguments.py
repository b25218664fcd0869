"""Checks of the arguments that are single values."""

import math
import numbers
import operator
import os
import reprlib
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from truenear._errors import InputError

FilePath: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Progress: TypeAlias = Callable[[float], object]


def describe(value: object) -> str:
    """A value and its type, short enough for a message."""
    return f"{reprlib.repr(value)} ({type(value).__name__})"


def as_integer(value: Any, name: str) -> int:
    try:
        integer = None if isinstance(value, (bool, np.bool_)) else operator.index(value)
    except TypeError:
        integer = None
    if integer is None:
        raise InputError(f"{name} must be an integer, not {describe(value)}")
    return integer


def as_count(value: Any, name: str, maximum: int | None = None) -> int:
    """An integer from 1 to `maximum`. Without a maximum, one too large for C is clipped."""
    count = as_integer(value, name)
    if maximum is not None and not 1 <= count <= maximum:
        raise InputError(f"{name} must be from 1 to {maximum}, not {count}")
    if count < 1:
        raise InputError(f"{name} must be at least 1, not {count}")
    return min(count, sys.maxsize)


def as_number(value: Any, name: str) -> float:
    if hasattr(value, "__dlpack__") and getattr(value, "ndim", None) == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise InputError(f"{name} must be a number, not {describe(value)}")
    try:
        number = float(value)
    except OverflowError:
        return -math.inf if value < 0 else math.inf
    if math.isnan(number):
        raise InputError(f"{name} must be a number, not NaN")
    return number


def as_threshold(value: Any) -> float:
    return as_number(value, "threshold")


def as_flag(value: object, name: str) -> bool:
    # Not by truth, or else a misplaced argument would pass for True.
    if not isinstance(value, (bool, np.bool_)):
        raise InputError(f"{name} must be True or False, not {describe(value)}")
    return bool(value)


def text_fault(text: str) -> str | None:
    """Why the text cannot be a NUL-terminated UTF-8 string, or None if it can."""
    if "\0" in text:
        return "contains a NUL character"
    try:
        text.encode()
    except UnicodeEncodeError:
        return "contains a lone surrogate, which UTF-8 cannot hold"
    return None


def as_text(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{name} must be a str, not {describe(value)}")
    if fault := text_fault(value):
        raise InputError(f"{name} {fault}")
    return value


def as_path(value: FilePath) -> bytes:
    try:
        path = os.fsencode(value)
    except (TypeError, UnicodeEncodeError):
        raise InputError(f"path must be a file's path, not {describe(value)}") from None
    if b"\0" in path:
        raise InputError("path contains a NUL character")
    return path


def as_progress(value: Progress | None) -> Progress | None:
    # Checked now, or else the mistake would show only on the first call long enough to report.
    if value is not None and not callable(value):
        raise InputError(f"progress must be callable, not {describe(value)}")
    return value
