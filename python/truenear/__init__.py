"""Exact similarity search: the true nearest rows of a gallery of embeddings."""

# Before the extension, which could otherwise load the system's C++ runtime in place of a conda
# environment's newer one, and so break a later import of PyTorch.
import numpy as _numpy  # noqa: F401

from truenear._annex import Annex, PromotionPolicy, Promotions
from truenear._backends import BackendInfo, DeviceInfo, backends
from truenear._calibration import Calibration, ErrorCurve, Suspects
from truenear._core import VERSION as _VERSION
from truenear._errors import (
    BackendError,
    Error,
    ExistingFileError,
    FileError,
    ForbiddenFileError,
    InputError,
    LockedError,
    MissingExtraError,
    MissingFileError,
    OutOfMemoryError,
)
from truenear._files import FileReport, create, open, salvage, verify
from truenear._folders import get_include, get_library_dir
from truenear._gallery import Gallery
from truenear._groups import Clusters, Duplicates, Pairs
from truenear._identity import Matches
from truenear._logging import start_logging as _start_logging
from truenear._metadata import Metadata
from truenear._module import FunctionInfo, Module, compile
from truenear._one_shot import search
from truenear._readers.source import Rows
from truenear._reading import read, read_batches
from truenear._results import QueryHits, RangeResult, SearchResult, SearchStats

__version__: str = _VERSION

__all__ = [
    "Annex",
    "BackendError",
    "BackendInfo",
    "Calibration",
    "Clusters",
    "DeviceInfo",
    "Duplicates",
    "Error",
    "ErrorCurve",
    "ExistingFileError",
    "FileError",
    "FileReport",
    "ForbiddenFileError",
    "FunctionInfo",
    "Gallery",
    "InputError",
    "LockedError",
    "Matches",
    "Metadata",
    "MissingExtraError",
    "MissingFileError",
    "Module",
    "OutOfMemoryError",
    "Pairs",
    "PromotionPolicy",
    "Promotions",
    "QueryHits",
    "RangeResult",
    "Rows",
    "SearchResult",
    "SearchStats",
    "Suspects",
    "backends",
    "compile",
    "create",
    "get_include",
    "get_library_dir",
    "open",
    "read",
    "read_batches",
    "salvage",
    "search",
    "verify",
]

_start_logging()
