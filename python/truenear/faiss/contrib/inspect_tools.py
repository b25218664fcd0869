"""Copies of what a flat index holds."""

import numpy as np
from numpy.typing import NDArray

from truenear.faiss._checks import Floats
from truenear.faiss._flat import IndexFlat


def get_flat_data(index: IndexFlat) -> Floats:
    """The vectors, in stored order."""
    return index._rows.get(slice(None))


def get_flat_codes(index_flat: IndexFlat) -> NDArray[np.uint8]:
    """The bytes of each vector, in stored order."""
    return get_flat_data(index_flat).view(np.uint8)
