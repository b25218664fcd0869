"""Exact similarity search: the true nearest rows of a gallery of embeddings."""

from truenear._backends import BackendInfo, DeviceInfo, backends
from truenear._core import VERSION as _VERSION
from truenear._errors import BackendError, Error, FileError, InputError, OutOfMemoryError
from truenear._folders import get_include, get_library_dir
from truenear._gallery import Gallery
from truenear._logging import start_logging as _start_logging
from truenear._one_shot import search
from truenear._results import QueryHits, RangeResult, SearchResult, SearchStats

__version__: str = _VERSION

__all__ = [
    "BackendError",
    "BackendInfo",
    "DeviceInfo",
    "Error",
    "FileError",
    "Gallery",
    "InputError",
    "OutOfMemoryError",
    "QueryHits",
    "RangeResult",
    "SearchResult",
    "SearchStats",
    "backends",
    "get_include",
    "get_library_dir",
    "search",
]

_start_logging()
