"""FAISS's helpers for arrays of vectors and of ids."""

import math
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truenear._arguments import as_count
from truenear._core import DefaultFloats
from truenear._errors import InputError
from truenear.faiss._checks import Floats, Integers, as_size
from truenear.faiss._errors import ShapeError
from truenear.faiss._swig import pointed

Shape = int | tuple[int, ...]


def normalize_L2(x: Floats) -> None:  # noqa: N802
    """Scales each row to length 1, in place. Rows of zeros stay as they are."""
    if not isinstance(x, np.ndarray) or x.dtype != np.float32 or x.ndim != 2:
        given = f"{x.ndim}-D {x.dtype}" if isinstance(x, np.ndarray) else type(x).__name__
        raise InputError(f"normalize_L2 changes a 2-D float32 NumPy array in place, not a {given}")
    if not x.flags.writeable:
        raise InputError("normalize_L2 changes its array in place, but this one is read-only")
    # A row that is not finite is named later, by the index that gets it.
    with np.errstate(all="ignore"), DefaultFloats():
        lengths = np.sqrt(np.einsum("ij,ij->i", x, x, dtype=np.float64))
        x /= np.where(lengths > 0, lengths, 1)[:, None]


def fvec_renorm_L2(d: SupportsIndex, nx: SupportsIndex, x: Floats) -> None:  # noqa: N802
    """`normalize_L2` of `nx` vectors at a pointer."""
    shape = as_size(nx, "nx"), as_size(d, "d")
    normalize_L2(pointed(x, math.prod(shape), "x").reshape(shape))


def rand(n: Shape, seed: int = 12345) -> Floats:
    """Uniform values from 0 up to 1. A seed gives other values than in FAISS."""
    return np.random.default_rng(seed).random(n, np.float32)


def randn(n: Shape, seed: int = 12345) -> Floats:
    """Standard normal values. A seed gives other values than in FAISS."""
    return np.random.default_rng(seed).standard_normal(n, np.float32)


def randint(n: Shape, seed: int = 12345, vmax: int | None = None) -> Integers:
    """Integers from 0 up to `vmax`. A seed gives other values than in FAISS."""
    end = 2**62 if vmax is None else as_count(vmax, "vmax")
    return np.random.default_rng(seed).integers(end, size=n)


def eval_intersection(I1: ArrayLike, I2: ArrayLike) -> int:  # noqa: N803
    """How many ids two results have in common, query by query, without the padding."""
    first, second = np.asarray(I1), np.asarray(I2)
    if (first.ndim, second.ndim) != (2, 2) or len(first) != len(second):
        raise ShapeError(f"results of shapes {first.shape} and {second.shape} cannot be compared")
    common: map[NDArray[np.int64]] = map(np.intersect1d, first, second)
    return sum(int((ids >= 0).sum()) for ids in common)
