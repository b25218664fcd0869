"""Checks of the arguments of FAISS's calls, and of the arrays that those fill."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truenear._arguments import as_count, describe
from truenear._errors import InputError
from truenear._keys import Ids, as_ids, is_single
from truenear._vectors import as_vectors
from truenear.faiss._errors import ShapeError

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

_Scalar = TypeVar("_Scalar", bound=np.generic)


def as_matrix(x: ArrayLike, dim: int, name: str = "x") -> Floats:
    vectors = as_vectors(x, name, dim)
    if vectors.ndim == 1:
        raise ShapeError(f"{name} must be 2-D; for a single vector, pass {name}.reshape(1, -1)")
    if dim and vectors.shape[1] != dim:
        raise ShapeError(f"{name} has dimension {vectors.shape[1]}, but the index has {dim}")
    return vectors


def as_int64(ids: Ids, name: str) -> Integers:
    array = as_ids(ids, name)
    if array.dtype != np.int64:
        raise InputError(f"{name} must be integers; for string ids, use truenear.Gallery")
    return array


def as_new_ids(ids: Ids, vectors: Floats) -> Integers:
    new_ids = as_int64(ids, "ids")
    if len(new_ids) != len(vectors):
        raise ShapeError(f"there are {len(vectors)} vectors but {len(new_ids)} ids")
    return new_ids


def as_integer(value: Any, name: str) -> int:
    if not is_single(value):
        raise InputError(f"{name} must be one integer, not {describe(value)}")
    return int(as_int64(value, name)[0])


def as_size(value: Any, name: str) -> int:
    if (size := as_integer(value, name)) < 0:
        raise InputError(f"{name} must be at least 0, not {size}")
    return size


def as_k(k: Any) -> int:
    try:
        return as_count(k, "k")
    except InputError as error:
        raise ShapeError(str(error)) from None


def deliver(result: NDArray[_Scalar], out: NDArray[_Scalar] | None, name: str) -> NDArray[_Scalar]:
    """The result, in the caller's array if there is one."""
    if out is None:
        return result
    fits = isinstance(out, np.ndarray) and (out.dtype, out.shape) == (result.dtype, result.shape)
    if not fits or not out.flags.writeable:
        raise ShapeError(f"{name} must be a writable {result.dtype} array of shape {result.shape}")
    out[...] = result
    return out
