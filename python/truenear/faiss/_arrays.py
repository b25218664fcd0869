"""The C++ vectors that FAISS exposes, such as an index's `id_map`."""

from typing import Any, ClassVar, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truenear._arguments import describe
from truenear._errors import InputError
from truenear.faiss._checks import as_size
from truenear.faiss._errors import RefusedError, ShapeError
from truenear.faiss._swig import Owned


class Vector(Owned):
    """An array that grows cheaply."""

    dtype: ClassVar[type[np.generic]]

    def __init__(self, values: ArrayLike = ()) -> None:
        self._buffer: NDArray[Any] = np.array(values, self.dtype)
        self._size = len(self._buffer)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Copied, as an unpickled array may be read-only, or mapped from the pickle's file.
        Vector.__init__(self, state["_buffer"][: state["_size"]])

    @property
    def values(self) -> NDArray[Any]:
        return self._buffer[: self._size]

    def data(self) -> NDArray[Any]:
        """A pointer to the values, for `rev_swig_ptr`."""
        return self.values

    def size(self) -> int:
        return self._size

    def at(self, position: SupportsIndex) -> Any:
        if (place := as_size(position, "position")) >= self._size:
            raise RefusedError(f"position {place} is not in a vector of {self._size} values")
        return self._buffer[place].item()

    def push_back(self, value: float) -> None:
        self.extend(np.array([value], self.dtype))

    def clear(self) -> None:
        self.resize(0)

    def resize(self, size: SupportsIndex) -> None:
        count = as_size(size, "size")
        self.extend(np.zeros(max(count - self._size, 0), self.dtype))
        self._size = count

    def swap(self, other: "Vector") -> None:
        if _as_vector(other).dtype != self.dtype:
            raise InputError(f"a {type(self).__name__} cannot swap with a {type(other).__name__}")
        self._check_writable()
        other._check_writable()
        self._buffer, other._buffer = other._buffer, self._buffer
        self._size, other._size = other._size, self._size

    def extend(self, values: NDArray[Any]) -> None:
        self._check_writable()
        size = self._size + len(values)
        if size > len(self._buffer):
            buffer = np.zeros(max(size, 2 * self._size), self.dtype)
            buffer[: self._size] = self.values
            self._buffer = buffer
        self._buffer[self._size : size] = values
        self._size = size

    def _check_writable(self) -> None:
        if not self._buffer.flags.writeable:
            raise RefusedError("an index's codes are a read-only copy; use add or add_sa_codes")


class UInt8Vector(Vector):
    dtype = np.uint8

    @classmethod
    def _frozen(cls, values: NDArray[np.uint8]) -> "UInt8Vector":
        vector = cls()
        vector._buffer, vector._size = values, len(values)
        values.flags.writeable = False
        return vector


class Int32Vector(Vector):
    dtype = np.int32


class Int64Vector(Vector):
    dtype = np.int64


class Float32Vector(Vector):
    dtype = np.float32


def vector_to_array(vector: Vector) -> NDArray[Any]:
    """A copy of a vector's values."""
    return _as_vector(vector).values.copy()


def copy_array_to_vector(a: NDArray[Any], v: Vector) -> None:
    """Replaces a vector's values with those of a 1-D array of the same type."""
    dtype = np.dtype(_as_vector(v).dtype)
    if not isinstance(a, np.ndarray) or (a.dtype, a.ndim) != (dtype, 1):
        raise ShapeError(f"a {type(v).__name__} takes a 1-D {dtype} array, not {describe(a)}")
    v.swap(type(v)(a))


def _as_vector(value: object) -> Vector:
    if not isinstance(value, Vector):
        raise InputError(f"expected a vector such as an index's id_map, not {describe(value)}")
    return value
