"""Indexes from FAISS's descriptions."""

from typing import SupportsIndex

from truenear._arguments import as_text
from truenear.faiss._constants import METRIC_L2
from truenear.faiss._errors import UnsupportedError
from truenear.faiss._flat import IndexFlat
from truenear.faiss._id_map import IndexIDMap, IndexIDMap2
from truenear.faiss._index import Index


def index_factory(d: SupportsIndex, description: str, metric: int = METRIC_L2) -> Index:
    """An empty index for "Flat", "IDMap,Flat" or "IDMap2,Flat"."""
    match as_text(description, "description").replace(" ", "").split(","):
        case ["Flat"]:
            return IndexFlat(d, metric)
        case ["IDMap", "Flat"] | ["Flat", "IDMap"]:
            return IndexIDMap(IndexFlat(d, metric))
        case ["IDMap2", "Flat"] | ["Flat", "IDMap2"]:
            return IndexIDMap2(IndexFlat(d, metric))
    raise UnsupportedError(
        f"the index {description!r} is not supported, as truenear's search is always exact; "
        "use 'Flat', 'IDMap,Flat' or 'IDMap2,Flat'"
    )


def downcast_index(index: Index) -> Index:
    """The index itself, which always has its own class here."""
    return index
