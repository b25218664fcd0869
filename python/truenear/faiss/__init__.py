"""FAISS's flat indexes, searched by truenear: `import truenear.faiss as faiss`.

The names and conventions are those of FAISS, which need not be installed. After `install()`,
libraries that import FAISS get this package.
"""

import sys as _sys
from typing import TYPE_CHECKING as _TYPE_CHECKING

from truenear.faiss._arrays import (
    Float32Vector,
    Int32Vector,
    Int64Vector,
    UInt8Vector,
    copy_array_to_vector,
    vector_to_array,
)
from truenear.faiss._binary import (
    IndexBinary,
    IndexBinaryFlat,
    IndexBinaryIDMap,
    IndexBinaryIDMap2,
    index_binary_factory,
    knn_hamming,
)
from truenear.faiss._composite import IndexReplicas, IndexShards
from truenear.faiss._constants import (
    FAISS_VERSION_MAJOR,
    FAISS_VERSION_MINOR,
    FAISS_VERSION_PATCH,
    IO_FLAG_MMAP,
    IO_FLAG_MMAP_IFC,
    IO_FLAG_ONDISK_SAME_DIR,
    IO_FLAG_PQ_SKIP_SDC_TABLE,
    IO_FLAG_READ_ONLY,
    IO_FLAG_SKIP_IVF_DATA,
    IO_FLAG_SKIP_PRECOMPUTE_TABLE,
    IO_FLAG_SKIP_STORAGE,
    METRIC_GOWER,
    METRIC_INNER_PRODUCT,
    METRIC_L1,
    METRIC_L2,
    METRIC_BrayCurtis,
    METRIC_Canberra,
    METRIC_Jaccard,
    METRIC_JensenShannon,
    METRIC_Linf,
    METRIC_Lp,
    METRIC_NaNEuclidean,
    cvar,
    is_similarity_metric,
)
from truenear.faiss._factory import downcast_index, index_factory
from truenear.faiss._files import (
    clone_binary_index,
    clone_index,
    deserialize_index,
    deserialize_index_binary,
    read_index,
    read_index_binary,
    serialize_index,
    serialize_index_binary,
    write_index,
    write_index_binary,
)
from truenear.faiss._flat import IndexFlat, IndexFlat1D, IndexFlatIP, IndexFlatL2
from truenear.faiss._gpu import (
    GpuClonerOptions,
    GpuIndexFlat,
    GpuIndexFlatConfig,
    GpuIndexFlatIP,
    GpuIndexFlatL2,
    GpuMultipleClonerOptions,
    GpuResourcesVector,
    StandardGpuResources,
    get_num_gpus,
    index_cpu_to_all_gpus,
    index_cpu_to_gpu,
    index_cpu_to_gpu_multiple,
    index_cpu_to_gpu_multiple_py,
    index_cpu_to_gpus_list,
    index_gpu_to_cpu,
    knn_gpu,
    pairwise_distance_gpu,
)
from truenear.faiss._id_map import IndexIDMap, IndexIDMap2
from truenear.faiss._index import Index
from truenear.faiss._install import SYNONYMS as _SYNONYMS
from truenear.faiss._install import install
from truenear.faiss._numeric import (
    eval_intersection,
    fvec_renorm_L2,
    normalize_L2,
    rand,
    randint,
    randn,
)
from truenear.faiss._one_shot import knn, pairwise_distances
from truenear.faiss._process import get_compile_options, get_mem_usage_kb, get_version, getmillisecs
from truenear.faiss._ranking import ResultHeap, kmax, kmin, merge_knn_results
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
from truenear.faiss._streams import (
    BufferedIOReader,
    BufferedIOWriter,
    FileIOReader,
    FileIOWriter,
    IOReader,
    IOWriter,
    PyCallbackIOReader,
    PyCallbackIOWriter,
    VectorIOReader,
    VectorIOWriter,
    ZeroCopyIOReader,
)
from truenear.faiss._swig import memcpy, rev_swig_ptr, swig_ptr

__version__ = get_version()

# FAISS's older names, and the base class of its flat index.
ByteVector = UInt8Vector
FloatVector = Float32Vector
IntVector = Int32Vector
LongVector = Int64Vector
IndexFlatCodes = IndexFlat
vector_float_to_array = vector_to_array

__all__ = [
    "FAISS_VERSION_MAJOR",
    "FAISS_VERSION_MINOR",
    "FAISS_VERSION_PATCH",
    "IO_FLAG_MMAP",
    "IO_FLAG_MMAP_IFC",
    "IO_FLAG_ONDISK_SAME_DIR",
    "IO_FLAG_PQ_SKIP_SDC_TABLE",
    "IO_FLAG_READ_ONLY",
    "IO_FLAG_SKIP_IVF_DATA",
    "IO_FLAG_SKIP_PRECOMPUTE_TABLE",
    "IO_FLAG_SKIP_STORAGE",
    "METRIC_GOWER",
    "METRIC_INNER_PRODUCT",
    "METRIC_L1",
    "METRIC_L2",
    "BufferedIOReader",
    "BufferedIOWriter",
    "ByteVector",
    "FileIOReader",
    "FileIOWriter",
    "Float32Vector",
    "FloatVector",
    "GpuClonerOptions",
    "GpuIndexFlat",
    "GpuIndexFlatConfig",
    "GpuIndexFlatIP",
    "GpuIndexFlatL2",
    "GpuMultipleClonerOptions",
    "GpuResourcesVector",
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
    "IOReader",
    "IOWriter",
    "Index",
    "IndexBinary",
    "IndexBinaryFlat",
    "IndexBinaryIDMap",
    "IndexBinaryIDMap2",
    "IndexFlat",
    "IndexFlat1D",
    "IndexFlatCodes",
    "IndexFlatIP",
    "IndexFlatL2",
    "IndexIDMap",
    "IndexIDMap2",
    "IndexReplicas",
    "IndexShards",
    "Int32Vector",
    "Int64Vector",
    "IntVector",
    "LongVector",
    "METRIC_BrayCurtis",
    "METRIC_Canberra",
    "METRIC_Jaccard",
    "METRIC_JensenShannon",
    "METRIC_Linf",
    "METRIC_Lp",
    "METRIC_NaNEuclidean",
    "PyCallbackIDSelector",
    "PyCallbackIOReader",
    "PyCallbackIOWriter",
    "ResultHeap",
    "SearchParameters",
    "StandardGpuResources",
    "UInt8Vector",
    "VectorIOReader",
    "VectorIOWriter",
    "ZeroCopyIOReader",
    "clone_binary_index",
    "clone_index",
    "copy_array_to_vector",
    "cvar",
    "deserialize_index",
    "deserialize_index_binary",
    "downcast_index",
    "eval_intersection",
    "fvec_renorm_L2",
    "get_compile_options",
    "get_mem_usage_kb",
    "get_num_gpus",
    "get_version",
    "getmillisecs",
    "index_binary_factory",
    "index_cpu_to_all_gpus",
    "index_cpu_to_gpu",
    "index_cpu_to_gpu_multiple",
    "index_cpu_to_gpu_multiple_py",
    "index_cpu_to_gpus_list",
    "index_factory",
    "index_gpu_to_cpu",
    "install",
    "is_similarity_metric",
    "kmax",
    "kmin",
    "knn",
    "knn_gpu",
    "knn_hamming",
    "memcpy",
    "merge_knn_results",
    "normalize_L2",
    "omp_get_max_threads",
    "omp_set_num_threads",
    "pairwise_distance_gpu",
    "pairwise_distances",
    "rand",
    "randint",
    "randn",
    "read_index",
    "read_index_binary",
    "rev_swig_ptr",
    "serialize_index",
    "serialize_index_binary",
    "swig_ptr",
    "vector_float_to_array",
    "vector_to_array",
    "write_index",
    "write_index_binary",
]

if not _TYPE_CHECKING:  # or else type checkers would pass any name

    def __getattr__(name: str) -> object:
        if name in _SYNONYMS:
            return _sys.modules[__name__]
        # An AttributeError, as programs probe for optional parts with hasattr.
        raise AttributeError(
            f"truenear.faiss does not support {name!r}; it has FAISS's exact indexes only: "
            "IndexFlatIP, IndexFlatL2, IndexBinaryFlat and their id maps"
        )
