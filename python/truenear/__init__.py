"""Exact similarity search: the true nearest rows of a gallery of embeddings.

Start with `Gallery`, or with `create` and `open` for one that lives in a file. The rules below
hold for every call.

# Vectors

Pass one vector or a 2-D array with a vector in each row. That can be anything that `numpy.asarray`
turns into real numbers, a list or object array of rows, or an array of PyTorch, JAX, pandas or
Arrow. An empty list means no vectors.

An array of float32, or of rows in the gallery's own type, is read in place whatever its strides,
unless it is unaligned or byte-swapped. Anything else is first converted to float32. Your array is
never written to, and another thread must not change it during the call.

Complex, ragged and masked arrays are refused, as is an object array of single numbers. So is a
batch that has a NaN, an infinity, a magnitude above 1e15 or, under "cosine", a row of zeros. The
error names the row.

# Ids and labels

Each row has a unique id, and may have a label that other rows share. A gallery's ids are all int64
or all `str`, and so are its labels; the first of each decides. A row without a label has None.
A `uuid.UUID` or a `pathlib.Path` counts as its text. Floats, booleans, bytes and strings with NUL
or a lone surrogate are refused.

A single id or label needs no list. Arrays of them come back as int64 if every entry is an integer,
and otherwise as object arrays.

# Filters

The keywords `only_ids`, `only_labels`, `exclude_ids`, `exclude_labels` and `where` choose the rows
that take part in a call. A row must pass all that are given, and is then called eligible. Ids and
labels that the gallery does not hold match nothing, an empty `only_` list passes nothing, and None
in a list of labels matches the rows without a label.

# Thresholds

A threshold is a score: the least similarity, or the greatest distance, that still counts. It is
rounded to the nearest float32, as scores are, and the comparison is inclusive. So a score from an
earlier result finds its row again, even after it has been printed and read back.

# Results

Every result can be pickled, outlives its gallery, and prints its first 20 lines as a table.
`to_arrow()` and `to_pandas()` give the whole table. That has a column `provisional` if any row
that was found is in the `Annex`. Hits and read rows also have a column for each key of their
metadata, which is called `metadata.NAME` if the name is taken.

Indexing the result of a search gives one query's hits. Indexing another kind of result gives one
line of its table, with an attribute for each column, as in `gallery.identify(faces)[0].label`.

# Threads, progress and Ctrl-C

Calls release the GIL, and any number of threads may use one gallery. Each call sees it wholly
before or wholly after a change. A gallery also works in a forked child.

A `progress` callback receives the share of the work that is done, from 0 to 1. It is called on the
calling thread about every 50 ms, so a short call never reports, and it must not change the gallery.
An exception from it, or Ctrl-C, cancels the call and leaves the gallery unchanged. Ctrl-C in the
last moments of a change is raised just after the change has completed.

# Logging

Messages go to `logging.getLogger("truenear")`, or to standard error if no handler is set up. The
variable `TRUENEAR_LOG` sets that logger's level at import, unless it already has one. The level
"info" names each new gallery's back end, and says why a plug-in was skipped.

What a call logs on its own thread is delivered as the call returns. Messages from other threads are
delivered at once, and a handler must not use a gallery for those. An exception from a handler goes
to `sys.unraisablehook`, and does not fail the call.
"""

# Before the extension, which could otherwise load the system's C++ runtime in place of a conda
# environment's newer one, and so break a later import of PyTorch.
import numpy as _numpy  # noqa: F401

import truenear._dll_folder as _dll_folder  # noqa: F401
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
