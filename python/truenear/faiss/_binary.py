"""Indexes of bits, which are searched by Hamming distance."""

from typing import Any, NoReturn, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truenear._arguments import as_text, describe
from truenear.faiss._arrays import UInt8Vector
from truenear.faiss._checks import Floats, Integers, as_integer, deliver
from truenear.faiss._codec import Codes
from truenear.faiss._constants import METRIC_L2
from truenear.faiss._errors import RefusedError, ShapeError, UnsupportedError
from truenear.faiss._flat import IndexFlat
from truenear.faiss._id_map import IndexIDMap, IndexIDMap2
from truenear.faiss._index import Index
from truenear.faiss._rows import Rows


class IndexBinary(Index):
    """The base of the binary indexes. `d` counts bits, and a vector is `code_size` bytes."""

    _holds_bits = True

    @property
    def metric_type(self) -> int:
        """METRIC_L2, as in FAISS, which on bits is the Hamming distance."""
        return METRIC_L2

    @metric_type.setter
    def metric_type(self, metric: int) -> None:
        if metric != METRIC_L2:
            raise UnsupportedError("a binary index is always searched by Hamming distance")

    @property
    def code_size(self) -> int:
        """The bytes of one vector."""
        return self.d // 8

    def sa_code_size(self) -> int:
        return self.code_size

    def sa_encode(self, x: ArrayLike, codes: Codes | None = None) -> Codes:
        return deliver(self._matrix(x).copy(), codes, "codes")

    def sa_decode(self, codes: Codes, x: NDArray[Any] | None = None) -> NDArray[Any]:
        return self.sa_encode(codes, x)

    def search_and_reconstruct(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise UnsupportedError("search a binary index first, and then reconstruct what it found")

    def _matrix(self, x: ArrayLike) -> NDArray[Any]:
        codes = np.asarray(x)
        if codes.dtype != np.uint8 or codes.shape[1:] != (self.code_size,):
            raise ShapeError(f"x must be uint8 of shape (n, {self.code_size}), not {describe(x)}")
        return codes

    def _answer(self, scores: Floats, positions: Integers, k: int) -> tuple[NDArray[Any], Integers]:
        padded, ids = super()._answer(scores, positions, k)
        distances = np.full(padded.shape, np.iinfo(np.int32).max, np.int32)
        distances[:, : scores.shape[1]] = scores
        return distances, ids


class IndexBinaryFlat(IndexBinary, IndexFlat):
    """Exact search by Hamming distance, lowest first. The last two attributes have no effect."""

    use_heap = True
    query_batch_size = 32

    def __init__(self, d: SupportsIndex) -> None:
        if as_integer(d, "d") % 8:
            raise RefusedError(f"d counts bits, and must be a multiple of 8, not {d}")
        self._store = Rows(d, "hamming")

    @property
    def xb(self) -> UInt8Vector:
        """A read-only copy of the bytes of all vectors."""
        return self.codes


class IndexBinaryIDMap(IndexBinary, IndexIDMap):
    """Gives an id to each vector of an `IndexBinaryFlat`, as `IndexIDMap` does."""


class IndexBinaryIDMap2(IndexBinaryIDMap, IndexIDMap2):
    """An `IndexBinaryIDMap` that can also reconstruct vectors."""


def index_binary_factory(d: SupportsIndex, description: str) -> IndexBinary:
    """An empty index for "BFlat", "IDMap,BFlat" or "IDMap2,BFlat"."""
    match as_text(description, "description").replace(" ", "").split(","):
        case ["BFlat"]:
            return IndexBinaryFlat(d)
        case ["IDMap", "BFlat"] | ["BFlat", "IDMap"]:
            return IndexBinaryIDMap(IndexBinaryFlat(d))
        case ["IDMap2", "BFlat"] | ["BFlat", "IDMap2"]:
            return IndexBinaryIDMap2(IndexBinaryFlat(d))
    raise UnsupportedError(
        f"the index {description!r} is not supported, as truenear's search is always exact; "
        "use 'BFlat', 'IDMap,BFlat' or 'IDMap2,BFlat'"
    )


def knn_hamming(
    xq: Codes, xb: Codes, k: SupportsIndex, variant: str = "hc"
) -> tuple[NDArray[Any], Integers]:
    """The distances and positions of the `k` nearest of `xb` for each of `xq`."""
    index = IndexBinaryFlat(8 * np.shape(xb)[-1])
    index.add(xb)
    return index.search(xq, k)
