"""The less usual calls of a program on a flat index, beside FAISS itself."""

import importlib

import faiss as real
import numpy as np
import pytest

import truenear as tn
import truenear.faiss as ours
from faiss_twins import DIM, KINDS, assert_same, twins, whole_numbers
from truenear.faiss.contrib.factory_tools import reverse_index_factory

BOTH = ours, real
METRICS = ours.METRIC_INNER_PRODUCT, ours.METRIC_L2


def assert_same_bytes(mine, theirs):
    assert np.array_equal(ours.serialize_index(mine), real.serialize_index(theirs))


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_merging(rng, kind):
    targets, sources = twins(*kind, rng, 3), twins(*kind, rng, 2)
    for target, source in zip(targets, sources, strict=True):
        target.merge_from(source, 0 if kind[0] == "Flat" else 100)
        assert (target.ntotal, source.ntotal) == (5, 0)
    assert_same_bytes(*targets)
    assert_same_bytes(*sources)


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_codes(rng, kind):
    pair, vectors = twins(*kind, rng), whole_numbers(rng, 3)
    codes = real.IndexFlatL2(DIM).sa_encode(vectors)
    np.testing.assert_equal(
        (pair[0].sa_encode(vectors), pair[0].sa_decode(codes)), (codes, vectors)
    )
    assert_same(pair, lambda index: (index.sa_code_size(), index.metric_arg))
    for index in pair:
        index.add_sa_codes(codes, np.array([7, 8, 9]))
    assert_same_bytes(*pair)


@pytest.mark.parametrize("metric_type", METRICS)
def test_pointers_into_a_flat_index(rng, metric_type):
    index_of = dict(zip(BOTH, twins("Flat", metric_type, rng), strict=True))
    queries, ids, order = (
        whole_numbers(rng, 2),
        np.array([[3, 0, 9], [1, -1, 4]]),
        rng.permutation(30),
    )

    def use(faiss):
        index, pointer = index_of[faiss], faiss.swig_ptr
        index.permute_entries(order)
        scores, residual, copied = np.zeros((2, 3), "f"), np.zeros(DIM, "f"), np.zeros(DIM, "f")
        index.compute_distance_subset(2, pointer(queries), 3, pointer(scores), pointer(ids))
        index.compute_residual(pointer(queries), pointer(residual), 5)
        faiss.memcpy(pointer(copied), index.get_xb(), 12)
        stored = faiss.rev_swig_ptr(index.get_xb(), 30 * DIM), faiss.vector_to_array(index.codes)
        return scores, residual, copied, *stored

    assert_same(BOTH, use)


def test_an_id_map_put_together_by_hand(rng):
    vectors = whole_numbers(rng, 4)

    def build(faiss):
        flat = faiss.IndexFlatL2(DIM)
        index = faiss.IndexIDMap2(flat)
        flat.this.disown()
        index.own_fields = True
        flat.add(vectors)
        faiss.copy_array_to_vector(np.array([9, 7, 5]), index.id_map)
        index.id_map.push_back(3)
        index.ntotal = 4
        index.construct_rev_map()
        index.check_consistency()
        return *index.search(vectors, 2), index.reconstruct(3), flat.this.own()

    assert_same(BOTH, build)


def test_the_metric_can_be_set(rng):
    pair, queries = twins("Flat", ours.METRIC_L2, rng), whole_numbers(rng, 2)
    for index in pair:
        index.metric_type = ours.METRIC_INNER_PRODUCT
    assert_same(pair, lambda index: index.search(queries, 5))


def test_single_numbers(rng):
    values = rng.random((20, 1), np.float32)
    pair = [faiss.IndexFlat1D() for faiss in BOTH]
    for index in pair:
        index.add(values[5:])
    assert_same(pair, lambda index: index.search(values[:5], 4))


@pytest.mark.parametrize("metric_type", METRICS)
@pytest.mark.parametrize("kind", ["successive", "mapped", "replicas"])
def test_shards_and_replicas(rng, kind, metric_type):
    vectors, queries = whole_numbers(rng, 20), whole_numbers(rng, 4)

    def use(faiss):
        if kind == "replicas":
            whole = faiss.IndexReplicas(DIM)
        else:
            whole = faiss.IndexShards(DIM, False, kind == "successive")
        description = "IDMap,Flat" if kind == "mapped" else "Flat"
        members = [faiss.index_factory(DIM, description, metric_type) for _ in range(3)]
        for member in members:
            whole.addIndex(member)
        if faiss is ours:
            with pytest.raises(tn.InputError):
                whole.add(np.vstack([vectors, np.full(DIM, np.nan)]))
        whole.add(vectors)
        sizes = [whole.at(place).ntotal for place in range(whole.count())]
        return *whole.search(queries, 9), whole.assign(queries, 25), whole.ntotal, sizes

    assert_same(BOTH, use)


@pytest.mark.parametrize("keep_max", [False, True])
def test_ranking(rng, keep_max):
    scores = rng.permutation(60).astype(np.float32).reshape(3, 4, 5)
    scores = -np.sort(-scores) if keep_max else np.sort(scores)
    ids = rng.permutation(60).reshape(scores.shape)

    def rank(faiss):
        heap = faiss.ResultHeap(4, 12, keep_max)
        heap.add_result(scores[0], ids[0])
        heap.add_result(scores[1], ids[1])
        heap.add_result_subset(np.array([3, 1]), scores[2, :2], ids[2, 0])
        heap.finalize()
        extremes = (faiss.kmax if keep_max else faiss.kmin)(scores.reshape(3, 20), 6)
        merged = faiss.merge_knn_results(scores, ids, keep_max)
        return heap.D, heap.I, *extremes, *merged, faiss.eval_intersection(ids[0], merged[1])

    assert_same(BOTH, rank)


@pytest.mark.parametrize("metric_type", METRICS)
def test_searches_without_an_index(rng, metric_type):
    queries, rows = whole_numbers(rng, 3), whole_numbers(rng, 20)

    def search(faiss):
        tools = importlib.import_module(f"{faiss.__name__}.contrib.exhaustive_search")
        blocks = list(tools.exponential_query_iterator(rows, 2, 7))
        radius = 2e6 if metric_type == ours.METRIC_L2 else 0
        limits, *hits = tools.range_ground_truth(queries, iter(blocks), radius, metric_type, ngpu=0)
        nearest = tools.knn_ground_truth(queries, iter(blocks), 5, metric_type)
        return *nearest, limits.astype(int), *hits, [len(block) for block in blocks]

    assert_same(BOTH, search)
    matrices = (faiss.pairwise_distances(queries, rows, metric_type) for faiss in BOTH)
    np.testing.assert_allclose(*matrices, rtol=1e-5)


@pytest.mark.parametrize("metric_type", METRICS)
@pytest.mark.parametrize("limit", [{"max_results": 50}, {"min_results": 40, "clip_to_min": True}])
def test_a_range_search_with_a_limit(rng, metric_type, limit):
    index_of = dict(zip(BOTH, twins("Flat", metric_type, rng), strict=True))
    queries = whole_numbers(rng, 12)

    def search(faiss):
        tools = importlib.import_module(f"{faiss.__name__}.contrib.exhaustive_search")
        radius = 1e9 if metric_type == ours.METRIC_L2 else -1e9
        batches = iter(np.split(queries, 4))
        return tools.range_search_max_results(index_of[faiss], batches, radius, **limit)

    assert_same(BOTH, search)


def test_inspection(rng):
    def look(faiss, index):
        tools = importlib.import_module(f"{faiss.__name__}.contrib.inspect_tools")
        return tools.get_flat_data(index), tools.get_flat_codes(index)

    np.testing.assert_equal(*map(look, BOTH, twins("Flat", ours.METRIC_L2, rng)))


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_the_description_of_an_index(kind):
    assert reverse_index_factory(ours.index_factory(DIM, *kind)) == kind[0]


def test_the_gpu_calls_return_the_index(rng):
    mine, theirs = twins("Flat", ours.METRIC_INNER_PRODUCT, rng)
    resources, options = ours.StandardGpuResources(), ours.GpuMultipleClonerOptions()
    resources.setTempMemory(1 << 20)
    options.shard = options.useFloat16 = True
    assert mine is ours.index_cpu_to_all_gpus(mine, co=options)
    assert mine is ours.index_cpu_to_gpu(resources, 0, mine, options)
    assert mine is ours.index_cpu_to_gpus_list(mine, gpus=[0, 1])
    assert mine is ours.index_cpu_to_gpu_multiple_py([resources], mine)
    assert mine is ours.index_cpu_to_gpu_multiple(ours.GpuResourcesVector(), [0], mine)
    assert mine is ours.index_gpu_to_cpu(mine)

    vectors, index = theirs.reconstruct_n(), ours.GpuIndexFlatIP(resources, DIM)
    index.add(vectors)
    assert_same_bytes(index, theirs)
    found = ours.knn_gpu(resources, vectors, vectors, 3, metric=ours.METRIC_INNER_PRODUCT)
    np.testing.assert_equal(found, theirs.search(vectors, 3))


def test_small_helpers():
    assert ours.__version__.startswith(f"{ours.FAISS_VERSION_MAJOR}.{ours.FAISS_VERSION_MINOR}.")
    assert ours.get_mem_usage_kb() == pytest.approx(real.get_mem_usage_kb(), rel=0.2)
    assert ours.getmillisecs() == pytest.approx(real.getmillisecs(), abs=5000)
    numbers = [getattr(ours, name) for name in ours.__all__ if name.startswith("METRIC_")]
    assert_same(BOTH, lambda faiss: list(map(faiss.is_similarity_metric, numbers)))
    for name in ("rand", "randn", "randint"):
        mine, again, theirs = (getattr(faiss, name)((4, 3), 7) for faiss in (ours, *BOTH))
        assert (mine.dtype, mine.shape) == (theirs.dtype, theirs.shape)
        assert np.array_equal(mine, again)

    def through_pointers(faiss):
        vectors, bounds = np.array([[0, 4], [8, 0], [2, 0]], "f"), np.zeros(2, np.uint64)
        faiss.fvec_renorm_L2(2, 2, faiss.swig_ptr(vectors))
        ids = np.array([1, 3, 3, 6, 9])
        pointers = map(faiss.swig_ptr, (ids, bounds[:1], bounds[1:]))
        faiss.IDSelectorRange(3, 9, True).find_sorted_ids_bounds(5, *pointers)
        return vectors, bounds

    assert_same(BOTH, through_pointers)
