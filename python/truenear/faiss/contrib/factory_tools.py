"""The way back from an index to its description."""

from truenear.faiss._errors import UnsupportedError
from truenear.faiss._flat import IndexFlat
from truenear.faiss._id_map import IndexIDMap, IndexIDMap2
from truenear.faiss._index import Index, check_index


def reverse_index_factory(index: Index) -> str:
    """The description from which `index_factory` makes such an index."""
    check_index(index)
    if isinstance(index, IndexIDMap):
        return "IDMap2,Flat" if isinstance(index, IndexIDMap2) else "IDMap,Flat"
    if isinstance(index, IndexFlat):
        return "Flat"
    raise UnsupportedError(f"an {type(index).__name__} has no description")
