"""Sets of ids, to remove or to search among."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truenear._arguments import describe
from truenear._errors import InputError
from truenear.faiss._checks import as_int64, as_integer, as_size
from truenear.faiss._swig import Owned, pointed


class IDSelector(Owned, ABC):
    """A set of ids."""

    def is_member(self, id: int) -> bool:
        return bool(self._mask(np.array([as_integer(id, "id")], np.int64))[0])

    @abstractmethod
    def _mask(self, ids: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Which of the ids are members."""


@dataclass
class SearchParameters(Owned):
    """With a selector as `sel`, a search sees only its ids."""

    sel: IDSelector | None = None


class IDSelectorAll(IDSelector):
    """Every id."""

    def _mask(self, ids: NDArray[np.int64]) -> NDArray[np.bool_]:
        return np.ones(len(ids), bool)


class IDSelectorRange(IDSelector):
    """The ids from `imin` up to, but without, `imax`."""

    def __init__(self, imin: int, imax: int, assume_sorted: bool = False) -> None:
        self.imin, self.imax = as_integer(imin, "imin"), as_integer(imax, "imax")
        self.assume_sorted = assume_sorted

    def find_sorted_ids_bounds(
        self, list_size: int, ids: NDArray[np.int64], jmin: NDArray[Any], jmax: NDArray[Any]
    ) -> None:
        """Stores where the members start and end among the sorted ids at a pointer."""
        values = pointed(ids, as_size(list_size, "list_size"), "ids", np.int64)
        start, end = np.searchsorted(values, [self.imin, max(self.imin, self.imax)])
        pointed(jmin, 1, "jmin", np.uint64, writable=True)[0] = start
        pointed(jmax, 1, "jmax", np.uint64, writable=True)[0] = end

    def _mask(self, ids: NDArray[np.int64]) -> NDArray[np.bool_]:
        return (self.imin <= ids) & (ids < self.imax)


class IDSelectorBatch(IDSelector):
    """The given ids: `IDSelectorBatch(ids)` or `IDSelectorBatch(n, swig_ptr(ids))`."""

    def __init__(self, *ids: Any) -> None:
        self._ids = as_int64(_array_argument(ids), "ids")

    def _mask(self, ids: NDArray[np.int64]) -> NDArray[np.bool_]:
        return np.isin(ids, self._ids)


class IDSelectorArray(IDSelectorBatch):
    """The same as `IDSelectorBatch`."""


class IDSelectorBitmap(IDSelector):
    """The ids whose bit is set in a uint8 array, with id 0 in the lowest bit of the first byte."""

    def __init__(self, *bitmap: Any) -> None:
        self._bitmap = np.asarray(_array_argument(bitmap))
        if self._bitmap.dtype != np.uint8 or self._bitmap.ndim != 1:
            raise InputError('a bitmap is 1-D uint8, as from np.packbits(mask, bitorder="little")')

    def _mask(self, ids: NDArray[np.int64]) -> NDArray[np.bool_]:
        mask = (ids >= 0) & (ids < 8 * len(self._bitmap))
        inside = ids[mask]
        mask[mask.copy()] = (self._bitmap[inside >> 3] >> (inside & 7)) & 1
        return mask


class PyCallbackIDSelector(IDSelector):
    """The ids for which a function returns true."""

    def __init__(self, callback: Callable[[int], object]) -> None:
        self._callback = callback

    def _mask(self, ids: NDArray[np.int64]) -> NDArray[np.bool_]:
        return np.fromiter(map(self._callback, ids.tolist()), bool, len(ids))


class IDSelectorNot(IDSelector):
    """The ids that another selector leaves out."""

    def __init__(self, sel: IDSelector) -> None:
        self.sel = as_selector(sel)

    def _mask(self, ids: NDArray[np.int64]) -> NDArray[np.bool_]:
        return ~self.sel._mask(ids)


class _Pair(IDSelector):
    _combine: np.ufunc

    def __init__(self, lhs: IDSelector, rhs: IDSelector) -> None:
        self.lhs, self.rhs = as_selector(lhs), as_selector(rhs)

    def _mask(self, ids: NDArray[np.int64]) -> NDArray[np.bool_]:
        return np.asarray(self._combine(self.lhs._mask(ids), self.rhs._mask(ids)))


class IDSelectorAnd(_Pair):
    """The ids that both selectors have."""

    _combine = np.logical_and


class IDSelectorOr(_Pair):
    """The ids that either selector has."""

    _combine = np.logical_or


class IDSelectorXOr(_Pair):
    """The ids that exactly one of two selectors has."""

    _combine = np.logical_xor


def as_selector(value: object) -> IDSelector:
    if not isinstance(value, IDSelector):
        raise InputError(f"a selector must be one of truenear.faiss, not {describe(value)}")
    return value


def _array_argument(arguments: tuple[Any, ...]) -> Any:
    if len(arguments) == 1:
        return arguments[0]
    if len(arguments) != 2:
        raise InputError("a selector takes an array, or a length and an array")
    length, array = as_integer(arguments[0], "n"), arguments[1]
    if not 0 <= length <= len(array):
        raise InputError(f"n is {length}, but the array has {len(array)} entries")
    return array[:length]
