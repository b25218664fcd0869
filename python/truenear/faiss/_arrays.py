"""The arrays that FAISS's calls take and fill."""

from typing import Any, SupportsIndex, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truenear._arguments import describe
from truenear._errors import InputError
from truenear._keys import Ids, as_ids, is_single
from truenear._vectors import as_vectors

_Scalar = TypeVar("_Scalar", bound=np.generic)


class Int64Vector:
    """A list of ids that grows cheaply, with the methods of FAISS's `id_map`."""

    def __init__(self, values: ArrayLike = ()) -> None:
        self._buffer = np.array(values, np.int64)
        self._size = len(self._buffer)

    def size(self) -> int:
        return self._size

    def at(self, position: SupportsIndex) -> int:
        return int(self.values[position])

    @property
    def values(self) -> NDArray[np.int64]:
        return self._buffer[: self._size]

    def reserve(self, more: int) -> None:
        """Makes room, so that extending by that many cannot fail."""
        if self._size + more > len(self._buffer):
            buffer = np.zeros(max(self._size + more, 2 * self._size), np.int64)
            buffer[: self._size] = self.values
            self._buffer = buffer

    def extend(self, values: NDArray[np.int64]) -> None:
        self.reserve(len(values))
        self._buffer[self._size : self._size + len(values)] = values
        self._size += len(values)


def vector_to_array(vector: Int64Vector) -> NDArray[np.int64]:
    """A copy of an index's `id_map`."""
    if not isinstance(vector, Int64Vector):
        raise InputError(f"vector_to_array takes the id_map of an index, not {describe(vector)}")
    return vector.values.copy()


def swig_ptr(array: NDArray[_Scalar]) -> NDArray[_Scalar]:
    """The array itself, which the selectors take where FAISS's take a pointer."""
    return array


def normalize_L2(x: NDArray[np.float32]) -> None:  # noqa: N802
    """Scales each row to length 1, in place. Rows of zeros stay as they are."""
    if not isinstance(x, np.ndarray) or x.dtype != np.float32 or x.ndim != 2:
        given = f"{x.ndim}-D {x.dtype}" if isinstance(x, np.ndarray) else type(x).__name__
        raise InputError(f"normalize_L2 changes a 2-D float32 NumPy array in place, not a {given}")
    if not x.flags.writeable:
        raise InputError("normalize_L2 changes its array in place, but this one is read-only")
    # A row that is not finite is named later, by the index that gets it.
    with np.errstate(all="ignore"):
        lengths = np.sqrt(np.einsum("ij,ij->i", x, x, dtype=np.float64))
        x /= np.where(lengths > 0, lengths, 1)[:, None]


def as_matrix(x: ArrayLike, dim: int, name: str = "x") -> NDArray[np.float32]:
    vectors = as_vectors(x, name, dim)
    if vectors.ndim == 1:
        raise InputError(f"{name} must be 2-D; for a single vector, pass {name}.reshape(1, -1)")
    if dim and vectors.shape[1] != dim:
        raise InputError(f"{name} has dimension {vectors.shape[1]}, but the index has {dim}")
    return vectors


def as_int64(ids: Ids, name: str) -> NDArray[np.int64]:
    array = as_ids(ids, name)
    if array.dtype != np.int64:
        raise InputError(f"{name} must be integers; for string ids, use truenear.Gallery")
    return array


def as_integer(value: Any, name: str) -> int:
    if not is_single(value):
        raise InputError(f"{name} must be one integer, not {describe(value)}")
    return int(as_int64(value, name)[0])


def deliver(result: NDArray[_Scalar], out: NDArray[_Scalar] | None, name: str) -> NDArray[_Scalar]:
    """The result, in the caller's array if there is one."""
    if out is None:
        return result
    fits = isinstance(out, np.ndarray) and (out.dtype, out.shape) == (result.dtype, result.shape)
    if not fits or not out.flags.writeable:
        raise InputError(f"{name} must be a writable {result.dtype} array of shape {result.shape}")
    out[...] = result
    return out
