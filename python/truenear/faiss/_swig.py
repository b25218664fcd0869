"""What shows of FAISS's C++ binding. A pointer is here the array that it would point into."""

from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike, NDArray

from truenear._arguments import describe
from truenear._errors import InputError
from truenear.faiss._checks import as_size


class Owned:
    """Lets a program say whether Python or C++ frees an object, though Python always does."""

    thisown = True

    @property
    def this(self) -> "_Ownership":
        return _Ownership(self)


class _Ownership:
    def __init__(self, owned: Owned) -> None:
        self._owned = owned

    def own(self, value: bool | None = None) -> bool:
        before = self._owned.thisown
        if value is not None:
            self._owned.thisown = bool(value)
        return before

    def disown(self) -> None:
        self.own(False)

    def acquire(self) -> None:
        self.own(True)


def swig_ptr(array: NDArray[Any] | bytes | bytearray) -> NDArray[Any]:
    """The array itself, which calls here take where FAISS's take a pointer."""
    return np.frombuffer(array, np.uint8) if isinstance(array, (bytes, bytearray)) else array


def rev_swig_ptr(pointer: NDArray[Any], size: SupportsIndex) -> NDArray[Any]:
    """The first `size` values at a pointer, not copied."""
    return pointed(pointer, as_size(size, "size"), "the pointer")


def memcpy(dest: NDArray[Any], src: NDArray[Any], n: SupportsIndex) -> None:
    """Copies `n` bytes from one pointer to another."""
    size = as_size(n, "n")
    pointed_bytes(dest, size, "dest", writable=True)[:] = pointed_bytes(src, size, "src")


def pointed(
    pointer: object, count: int, name: str, dtype: DTypeLike | None = None, writable: bool = False
) -> NDArray[Any]:
    """A flat view of `count` values, which must all lie inside the pointer's array."""
    values = _flat(pointer, name)
    if dtype is not None and values.dtype != dtype:
        raise InputError(f"{name} must point to {np.dtype(dtype)} values, not {values.dtype}")
    if count > len(values):
        raise InputError(f"{name} has {len(values):,} values, but {count:,} are asked for")
    if writable and not values.flags.writeable:
        raise InputError(f"{name} must be writable, but it is read-only")
    return values[:count]


def pointed_bytes(
    pointer: object, count: int, name: str, writable: bool = False
) -> NDArray[np.uint8]:
    return pointed(_flat(pointer, name).view(np.uint8), count, name, writable=writable)


def _flat(pointer: object, name: str) -> NDArray[Any]:
    if not isinstance(pointer, np.ndarray) or not pointer.flags.c_contiguous:
        raise InputError(f"{name} must be swig_ptr of a contiguous array, not {describe(pointer)}")
    return pointer.reshape(-1)
