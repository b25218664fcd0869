"""truenear.faiss beside FAISS itself."""

import copy
import itertools
import pickle
import re
import sys

import faiss as real
import numpy as np
import pytest

import truenear as tn
import truenear.faiss as ours
from faiss_twins import DIM, KINDS, assert_same, twins, whole_numbers
from processes import REPOSITORY, output_of, run_script

SELECTORS = {
    "all": lambda faiss: faiss.IDSelectorAll(),
    "nothing": lambda faiss: faiss.IDSelectorRange(0, 0),
    "range": lambda faiss: faiss.IDSelectorRange(3, 11),
    "batch": lambda faiss: faiss.IDSelectorBatch(SOME_IDS),
    "pointer": lambda faiss: faiss.IDSelectorBatch(3, faiss.swig_ptr(SOME_IDS)),
    "array": lambda faiss: faiss.IDSelectorArray(DISTINCT_IDS),
    "bitmap": lambda faiss: faiss.IDSelectorBitmap(BITMAP),
    "callback": lambda faiss: faiss.PyCallbackIDSelector(lambda some_id: some_id % 3 == 0),
    "not": lambda faiss: faiss.IDSelectorNot(faiss.IDSelectorRange(3, 11)),
    **{
        name: lambda faiss, name=name: getattr(faiss, f"IDSelector{name}")(
            faiss.IDSelectorRange(3, 11), faiss.IDSelectorBatch(SOME_IDS)
        )
        for name in ("And", "Or", "XOr")
    },
}
SOME_IDS = np.array([9, 2, 9, 4, 17, 9999])
DISTINCT_IDS = np.array([2, 4, 9, 17])  # FAISS would find a repeated one twice
BITMAP = np.array([0b10010110, 0b00000101], np.uint8)


@pytest.fixture(params=KINDS, ids=str)
def pair(request, rng):
    return twins(*request.param, rng)


@pytest.mark.parametrize("k", [1, 7, 50])
def test_search(pair, rng, k):
    queries = whole_numbers(rng, 5)
    assert_same(pair, lambda index: index.search(queries, k))
    assert_same(pair, lambda index: index.assign(queries, k))
    assert_same(pair, lambda index: index.search(queries[:0], k))
    assert_same(pair, lambda index: (index.d, index.ntotal, index.metric_type, index.is_trained))


def test_range_search_is_strict(pair, rng):
    queries = whole_numbers(rng, 5)
    attained = pair[1].search(queries, 9)[0][0, -1]
    for threshold in (attained, attained + 1, attained - 1, 0, np.inf, -np.inf):
        assert_same(pair, lambda index, limit=threshold: index.range_search(queries, limit))


@pytest.mark.parametrize("name", ["IndexFlatIP", "IndexFlatL2"])
def test_a_score_of_zero_does_not_pass_a_threshold_of_zero(name):
    index = getattr(ours, name)(2)
    index.add(np.zeros((1, 2)))
    assert index.range_search(np.zeros((1, 2)), 0)[0].tolist() == [0, 0]


@pytest.mark.parametrize("name", SELECTORS)
def test_selectors(pair, rng, name):
    queries = whole_numbers(rng, 3)
    selector = {
        index: SELECTORS[name](faiss) for index, faiss in zip(pair, (ours, real), strict=True)
    }
    params = {
        index: faiss.SearchParameters(sel=selector[index])
        for index, faiss in zip(pair, (ours, real), strict=True)
    }
    assert_same(pair, lambda index: [selector[index].is_member(n) for n in range(20)])
    assert_same(pair, lambda index: index.search(queries, 12, params=params[index]))
    assert_same(pair, lambda index: index.range_search(queries, 4e6, params=params[index]))
    assert_same(pair, lambda index: index.remove_ids(selector[index]))
    assert_same(pair, lambda index: index.search(queries, 40))


def test_a_history_of_changes(pair, rng):
    mapped, reversible = (isinstance(pair[0], cls) for cls in (ours.IndexIDMap, ours.IndexIDMap2))
    for step in range(40):
        vectors, ids = whole_numbers(rng, 6), rng.integers(0, 25, 6)
        for index in pair:
            if step == 20:
                index.reset()
            index.train(vectors)
            index.add_with_ids(vectors, ids) if mapped else index.add(vectors)
        if reversible or not mapped:
            keys = ids if mapped else ids % pair[0].ntotal
            assert_same(pair, lambda index, keys=keys: index.reconstruct_batch(keys))
            assert_same(pair, lambda index, keys=keys: index.reconstruct(int(keys[0])))
        doomed = rng.integers(0, 25, step % 12)
        assert_same(pair, lambda index, doomed=doomed: index.remove_ids(doomed))
        assert_same(pair, lambda index, queries=vectors: index.search(queries, 8))
        assert np.array_equal(ours.serialize_index(pair[0]), real.serialize_index(pair[1]))


def test_reconstruction_by_position(rng):
    pair, queries = twins("Flat", ours.METRIC_L2, rng), whole_numbers(rng, 2)
    for arguments in [(), (28,), (3, 4), (30, 0)]:
        assert_same(pair, lambda index, arguments=arguments: index.reconstruct_n(*arguments))
    assert_same(pair, lambda index: index.search_and_reconstruct(queries, 33))


def test_the_id_map_and_the_wrapped_index_can_be_read(rng):
    mine, theirs = pair = twins("IDMap,Flat", ours.METRIC_L2, rng)
    assert np.array_equal(ours.vector_to_array(mine.id_map), real.vector_to_array(theirs.id_map))
    assert_same(pair, lambda index: (index.id_map.size(), index.id_map.at(4)))
    assert_same(pair, lambda index: index.index.reconstruct_n(0, 30))


def test_results_go_into_given_arrays(pair, rng):
    queries, scores, ids = whole_numbers(rng, 2), np.zeros((2, 3), "f"), np.zeros((2, 3), np.int64)
    pair[0].search(queries, 3, D=scores, I=ids)
    np.testing.assert_equal((scores, ids), pair[1].search(queries, 3))


def test_ties_go_to_the_earlier_position():
    index = ours.IndexIDMap(ours.IndexFlatIP(2))
    index.add_with_ids(np.ones((3, 2)), [9, -1, 5])
    assert index.search(np.ones((1, 2)), 3)[1].tolist() == [[9, -1, 5]]


def test_normalize_and_knn(rng):
    mine = rng.standard_normal((50, DIM), np.float32)
    mine[7] = 0
    theirs = mine.copy()
    ours.normalize_L2(mine)
    real.normalize_L2(theirs)
    np.testing.assert_allclose(mine, theirs, rtol=1e-6)
    queries, rows = whole_numbers(rng, 3), whole_numbers(rng, 20)
    for metric in (ours.METRIC_L2, ours.METRIC_INNER_PRODUCT):
        assert_same((ours, real), lambda faiss, m=metric: faiss.knn(queries, rows, 25, m))


def test_constants_and_names_are_those_of_faiss():
    # Only FAISS's GPU build has the GPU names, and the version is that of one release.
    others = re.compile("install|FAISS_VERSION_.*|.*gpu.*", re.IGNORECASE)
    for name in itertools.filterfalse(others.fullmatch, ours.__all__):
        theirs = getattr(real, name)
        assert not isinstance(theirs, int) or getattr(ours, name) == theirs


@pytest.mark.parametrize(
    "duplicate", [ours.clone_index, copy.copy, lambda index: pickle.loads(pickle.dumps(index))]
)
def test_copies_are_independent(pair, rng, duplicate):
    assert_same(pair, lambda index: index.remove_ids(SOME_IDS))
    twin, queries = duplicate(pair[0]), whole_numbers(rng, 2)
    pair[0].reset()
    assert_same((twin, pair[1]), lambda index: index.search(queries, 40))


def test_the_thread_count_reaches_an_existing_index(pair, rng, monkeypatch):
    monkeypatch.setattr(ours._rows, "_threads", None)
    assert ours.omp_get_max_threads() == tn.Gallery(1).threads
    assert_same(pair, lambda index: index.remove_ids(SOME_IDS))
    queries = whole_numbers(rng, 2)
    for threads in (3, 1):
        ours.omp_set_num_threads(threads)
        assert_same(pair, lambda index: index.search(queries, 40))
        assert pair[0]._rows._gallery.threads == ours.omp_get_max_threads() == threads


def test_the_example_prints_the_same_with_either_import():
    path = REPOSITORY / "examples/python/from_faiss.py"
    output = output_of(sys.executable, path)
    assert output.splitlines() == [
        "nearest: [7003, 7500]",
        "removed: 1",
        "hits above 0.9: [0, 1]",
        "read back: 999 vectors; True",
    ]
    original = path.read_text().replace("import truenear.faiss as faiss", "import faiss")
    assert "truenear" not in original
    assert output_of(sys.executable, "-c", original) == output


def test_faiss_need_not_be_installed():
    script = f"""
        import runpy, sys
        sys.modules["faiss"] = None
        runpy.run_path({str(REPOSITORY / "examples/python/from_faiss.py")!r})
    """
    assert "999 vectors" in run_script(script)
