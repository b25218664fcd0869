"""FAISS's view of an index as a coder of vectors. A flat index's code is the vector's bytes."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truenear._arguments import describe
from truenear.faiss._checks import Floats, as_matrix, deliver
from truenear.faiss._errors import ShapeError

Codes = NDArray[np.uint8]


class Codec(ABC):
    @property
    @abstractmethod
    def d(self) -> int: ...

    def sa_code_size(self) -> int:
        """The bytes of one vector."""
        return 4 * self.d

    def sa_encode(self, x: ArrayLike, codes: Codes | None = None) -> Codes:
        """The bytes of each vector."""
        return deliver(as_matrix(x, self.d).copy().view(np.uint8), codes, "codes")

    def sa_decode(self, codes: Codes, x: Floats | None = None) -> Floats:
        """The vectors with these bytes."""
        size = self.sa_code_size()
        is_bytes = isinstance(codes, np.ndarray) and codes.dtype == np.uint8
        if not is_bytes or codes.shape[1:] != (size,):
            raise ShapeError(f"codes must be uint8 of shape (n, {size}), not {describe(codes)}")
        return deliver(codes.copy().view(np.float32), x, "x")
