"""FAISS's flat indexes, searched by truenear: `import truenear.faiss as faiss`.

The names and conventions are those of FAISS, which need not be installed.
"""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from truenear.faiss._arrays import normalize_L2, swig_ptr, vector_to_array
from truenear.faiss._factory import downcast_index, get_num_gpus, index_factory
from truenear.faiss._files import (
    IO_FLAG_MMAP,
    IO_FLAG_READ_ONLY,
    clone_index,
    deserialize_index,
    read_index,
    serialize_index,
    write_index,
)
from truenear.faiss._flat import (
    METRIC_INNER_PRODUCT,
    METRIC_L2,
    IndexFlat,
    IndexFlatIP,
    IndexFlatL2,
    knn,
)
from truenear.faiss._id_map import IndexIDMap, IndexIDMap2
from truenear.faiss._index import Index
from truenear.faiss._rows import omp_get_max_threads, omp_set_num_threads
from truenear.faiss._selectors import (
    IDSelector,
    IDSelectorAll,
    IDSelectorAnd,
    IDSelectorArray,
    IDSelectorBatch,
    IDSelectorBitmap,
    IDSelectorNot,
    IDSelectorOr,
    IDSelectorRange,
    IDSelectorXOr,
    PyCallbackIDSelector,
    SearchParameters,
)

__all__ = [
    "IO_FLAG_MMAP",
    "IO_FLAG_READ_ONLY",
    "METRIC_INNER_PRODUCT",
    "METRIC_L2",
    "IDSelector",
    "IDSelectorAll",
    "IDSelectorAnd",
    "IDSelectorArray",
    "IDSelectorBatch",
    "IDSelectorBitmap",
    "IDSelectorNot",
    "IDSelectorOr",
    "IDSelectorRange",
    "IDSelectorXOr",
    "Index",
    "IndexFlat",
    "IndexFlatIP",
    "IndexFlatL2",
    "IndexIDMap",
    "IndexIDMap2",
    "PyCallbackIDSelector",
    "SearchParameters",
    "clone_index",
    "deserialize_index",
    "downcast_index",
    "get_num_gpus",
    "index_factory",
    "knn",
    "normalize_L2",
    "omp_get_max_threads",
    "omp_set_num_threads",
    "read_index",
    "serialize_index",
    "swig_ptr",
    "vector_to_array",
    "write_index",
]

if not _TYPE_CHECKING:  # or else type checkers would pass any name

    def __getattr__(name: str) -> object:
        if "gpu" in name.lower():
            advice = "an index finds its back end by itself, or takes it from TRUENEAR_BACKEND"
        elif name.startswith("METRIC_"):
            advice = "use METRIC_INNER_PRODUCT or METRIC_L2"
        else:
            advice = "it has FAISS's exact indexes only: IndexFlatIP, IndexFlatL2 and their id maps"
        # An AttributeError, as programs probe for optional parts with hasattr.
        raise AttributeError(f"truenear.faiss does not support {name!r}; {advice}")
