"""FAISS's GPU calls. An index finds its back end by itself, so none of them moves anything."""

# ruff: noqa: E741, N803, N815

from typing import Any, SupportsIndex, TypeVar

from numpy.typing import ArrayLike

from truenear.faiss._checks import Floats, Integers, deliver
from truenear.faiss._constants import METRIC_INNER_PRODUCT, METRIC_L2
from truenear.faiss._flat import IndexFlat
from truenear.faiss._index import Index, check_index
from truenear.faiss._one_shot import knn, pairwise_distances

_SomeIndex = TypeVar("_SomeIndex", bound=Index)


def get_num_gpus() -> int:
    """0, so that programs leave FAISS's GPU calls out."""
    return 0


class StandardGpuResources:
    """Takes FAISS's settings of memory and streams, which a back end manages by itself."""

    def _ignore(self, *settings: Any) -> None:
        pass

    noTempMemory = setTempMemory = setPinnedMemory = setLogMemoryAllocations = _ignore
    setDefaultNullStreamAllDevices = syncDefaultStreamCurrentDevice = _ignore


class GpuClonerOptions:
    """May be set, to no effect: scores are exact whatever `useFloat16` says."""

    useFloat16 = useFloat16CoarseQuantizer = usePrecomputed = storeTransposed = False
    verbose = use_cuvs = False
    reserveVecs = 0


class GpuMultipleClonerOptions(GpuClonerOptions):
    shard = common_ivf_quantizer = False
    shard_type = 1


class GpuIndexFlatConfig:
    """May be set, to no effect: TRUENEAR_BACKEND chooses the device."""

    device = 0
    useFloat16 = storeTransposed = use_cuvs = False


class GpuResourcesVector(list[StandardGpuResources]):
    push_back = list.append


class GpuIndexFlat(IndexFlat):
    """An `IndexFlat`, with the arguments of FAISS's GPU class."""

    def __init__(
        self, res: object, d: SupportsIndex, metric: int = METRIC_L2, config: object = None
    ) -> None:
        super().__init__(d, metric)


class GpuIndexFlatIP(GpuIndexFlat):
    def __init__(self, res: object, d: SupportsIndex, config: object = None) -> None:
        super().__init__(res, d, METRIC_INNER_PRODUCT)


class GpuIndexFlatL2(GpuIndexFlat):
    def __init__(self, res: object, d: SupportsIndex, config: object = None) -> None:
        super().__init__(res, d, METRIC_L2)


def index_gpu_to_cpu(index: _SomeIndex) -> _SomeIndex:
    """The index itself, as from all the calls that move one."""
    check_index(index)
    return index


def index_cpu_to_gpu(
    res: object, device: int, index: _SomeIndex, options: object = None
) -> _SomeIndex:
    return index_gpu_to_cpu(index)


def index_cpu_to_gpu_multiple(
    res: object, devices: object, index: _SomeIndex, options: object = None
) -> _SomeIndex:
    return index_gpu_to_cpu(index)


def index_cpu_to_gpu_multiple_py(
    resources: object, index: _SomeIndex, co: object = None, gpus: object = None
) -> _SomeIndex:
    return index_gpu_to_cpu(index)


def index_cpu_to_gpus_list(
    index: _SomeIndex, co: object = None, gpus: object = None, ngpu: int = -1
) -> _SomeIndex:
    return index_gpu_to_cpu(index)


def index_cpu_to_all_gpus(index: _SomeIndex, co: object = None, ngpu: int = -1) -> _SomeIndex:
    return index_gpu_to_cpu(index)


def knn_gpu(
    res: object,
    xq: ArrayLike,
    xb: ArrayLike,
    k: SupportsIndex,
    D: Floats | None = None,
    I: Integers | None = None,
    metric: int = METRIC_L2,
    device: int = -1,
    use_cuvs: bool = False,
    vectorsMemoryLimit: int = 0,
    queriesMemoryLimit: int = 0,
) -> tuple[Floats, Integers]:
    """`knn`, with the arguments of FAISS's GPU call."""
    scores, ids = knn(xq, xb, k, metric)
    return deliver(scores, D, "D"), deliver(ids, I, "I")


def pairwise_distance_gpu(
    res: object,
    xq: ArrayLike,
    xb: ArrayLike,
    D: Floats | None = None,
    metric: int = METRIC_L2,
    device: int = -1,
) -> Floats:
    """`pairwise_distances`, with the arguments of FAISS's GPU call."""
    return deliver(pairwise_distances(xq, xb, metric), D, "D")
