"""FAISS's numbers and settings."""

from types import SimpleNamespace

# The release whose interface this follows, for programs that check it.
FAISS_VERSION_MAJOR, FAISS_VERSION_MINOR, FAISS_VERSION_PATCH = 1, 16, 1
VERSION = f"{FAISS_VERSION_MAJOR}.{FAISS_VERSION_MINOR}.{FAISS_VERSION_PATCH}"

METRIC_INNER_PRODUCT, METRIC_L2 = 0, 1
# No index takes these, but programs list them in tables from which they pick one of the above.
METRIC_L1, METRIC_Linf, METRIC_Lp = 2, 3, 4
METRIC_Canberra, METRIC_BrayCurtis, METRIC_JensenShannon, METRIC_Jaccard = 20, 21, 22, 23
METRIC_NaNEuclidean, METRIC_GOWER = 24, 25

# These change nothing: an index is always written whole, and loaded into memory.
IO_FLAG_SKIP_STORAGE = 1
IO_FLAG_READ_ONLY = 2
IO_FLAG_ONDISK_SAME_DIR = 4
IO_FLAG_SKIP_IVF_DATA = 8
IO_FLAG_SKIP_PRECOMPUTE_TABLE = 16
IO_FLAG_PQ_SKIP_SDC_TABLE = 32
IO_FLAG_MMAP_IFC = 512
IO_FLAG_MMAP = 0x646F0008

# FAISS's tuning of its flat search, which may be set. No score depends on it here.
cvar = SimpleNamespace(
    distance_compute_blas_threshold=128_000,
    distance_compute_blas_query_bs=4096,
    distance_compute_blas_database_bs=1024,
    distance_compute_min_k_reservoir=100,
)


def is_similarity_metric(metric_type: int) -> bool:
    """Whether a higher score is better."""
    return metric_type in (METRIC_INNER_PRODUCT, METRIC_Jaccard)
