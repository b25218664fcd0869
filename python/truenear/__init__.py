"""Exact similarity search: the true nearest rows of a gallery of embeddings."""

from truenear._core import VERSION as _VERSION
from truenear._errors import BackendError, Error, FileError, InputError, OutOfMemoryError
from truenear._gallery import Gallery
from truenear._one_shot import search
from truenear._results import QueryHits, RangeResult, SearchResult, SearchStats

__version__: str = _VERSION

__all__ = [
    "BackendError",
    "Error",
    "FileError",
    "Gallery",
    "InputError",
    "OutOfMemoryError",
    "QueryHits",
    "RangeResult",
    "SearchResult",
    "SearchStats",
    "search",
]
