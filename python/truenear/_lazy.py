"""Results whose fields are converted at first use, as a small search takes only microseconds."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

_Value = TypeVar("_Value")
_Result = TypeVar("_Result", bound="LazyResult")


class Lazy(Generic[_Value]):
    """`functools.cached_property` without the lock that it takes before Python 3.12.

    That lock is shared by all instances, and a fork can leave it held for good.
    """

    def __init__(self, make: Callable[[Any], _Value]) -> None:
        self._make = make
        self.__doc__ = make.__doc__

    def __get__(self, result: object, owner: object = None) -> _Value:
        if result is None:
            return self  # type: ignore[return-value]
        value = result.__dict__[self._make.__name__] = self._make(result)
        return value


class LazyResult:
    """A result over the extension's memory, or over plain arrays that stand in for its fields."""

    @classmethod
    def _around(cls: type[_Result], native: object) -> _Result:
        result = object.__new__(cls)
        result.__dict__["_native"] = native
        return result

    def __getstate__(self) -> dict[str, Any]:
        kind = type(self)
        fields = {name for name in dir(kind) if isinstance(getattr(kind, name), Lazy)}
        return {name: getattr(self, name) for name in sorted({*fields, *vars(self)} - {"_native"})}
