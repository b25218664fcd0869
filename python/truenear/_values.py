"""The values of metadata and of `where` that are not Python's plain JSON types."""

import datetime
import decimal
import enum
import sys
import uuid
from collections.abc import Mapping, Set
from pathlib import PurePath
from typing import Any

import numpy as np

from truenear._core import Timestamp
from truenear._errors import InputError
from truenear._foreign import is_from

_EPOCH = datetime.datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=datetime.timezone.utc)
_MICROSECOND = datetime.timedelta(microseconds=1)


def plain(value: Any) -> Any:
    """What the extension stores for a value, or `NotImplemented`."""
    pandas = sys.modules.get("pandas")
    if pandas is not None and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, datetime.datetime):
        has_zone = value.utcoffset() is not None
        # Not the value's own subtraction, which in pandas overflows after 292 years.
        since = datetime.datetime.__sub__(value, _UTC_EPOCH if has_zone else _EPOCH)
        if not datetime.datetime.min - _EPOCH <= since <= datetime.datetime.max - _EPOCH:
            raise InputError(f"{value} lies outside the years 1 to 9999 in UTC")
        return Timestamp(since // _MICROSECOND, has_zone)
    if isinstance(value, datetime.date):
        return datetime.datetime.combine(value, datetime.time())
    if isinstance(value, np.generic | np.ndarray):
        return _from_numpy(value)
    if isinstance(value, decimal.Decimal):
        is_integer = value.is_finite() and value == int(value) and -(2**63) <= value < 2**63
        return int(value) if is_integer else float(value)
    if isinstance(value, uuid.UUID | PurePath):
        return str(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set | range) or is_from(value, "pandas", "Series", "Index"):
        return list(value)
    if is_from(value, "pyarrow", "Scalar"):
        return value.as_py()
    if is_from(value, "pyarrow", "Array", "ChunkedArray"):
        return arrow_values(value)
    return value.tolist() if is_from(value, "torch", "Tensor") else NotImplemented


def _from_numpy(value: Any) -> Any:
    if value.dtype.kind == "M":
        # Finer units, and years past 9999, would come out as integers.
        times = value.astype("datetime64[us]").tolist()
        return NotImplemented if isinstance(times, int) else times
    if value.dtype.kind == "f":
        return value.astype(np.float64).tolist()
    return value.tolist() if value.dtype.kind in "biuOUT" else NotImplemented


def arrow_values(column: Any) -> list[Any]:
    if getattr(column.type, "unit", None) == "ns" and hasattr(column.type, "tz"):
        column = column.cast(sys.modules["pyarrow"].timestamp("us", column.type.tz), safe=False)
    return list(column.to_pylist())


def as_datetime(microseconds: int, has_zone: bool) -> datetime.datetime:
    try:
        return (_UTC_EPOCH if has_zone else _EPOCH) + microseconds * _MICROSECOND
    except OverflowError:
        raise InputError("a timestamp lies outside the years that Python's datetime has") from None
