"""The dense score matrix."""

import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import oracle
import truenear as tn
from truenear._scores import new_scores

EPSILON = np.finfo(np.float32).eps


def assert_accurate(found, rows, queries, metric):
    """Allows the worst-case error of a float32 product, which grows with the operands' lengths."""
    expected = np.array([oracle.scores(rows, query, metric) for query in queries], np.float64)
    assert (found.dtype, found.shape) == (np.float32, expected.shape)
    query_norms = np.linalg.norm(queries, axis=1)[:, None]
    row_norms = np.linalg.norm(rows, axis=1)
    if metric == "l2":
        found, expected = found.astype(np.float64) ** 2, expected**2
    scales = {"cosine": 1, "dot": query_norms * row_norms}
    scale = scales.get(metric, (query_norms + row_norms) ** 2)
    assert (abs(found - expected) <= (rows.shape[1] + 8) * EPSILON * scale).all()


@pytest.fixture
def small():
    gallery = tn.Gallery(2, "dot")
    gallery.add([[1, 0], [0, 1], [1, 1]])
    return gallery


@pytest.mark.parametrize(
    ("query_count", "row_count", "dim"), [(1, 1, 1), (3, 17, 5), (8, 300, 64), (37, 131, 515)]
)
def test_scores_agree_with_float64(backend, metric, rng, query_count, row_count, dim):
    rows = rng.standard_normal((row_count, dim)) * rng.uniform(0.1, 10, (row_count, 1))
    queries = rng.standard_normal((query_count, dim))
    gallery = tn.Gallery(dim, metric, backend)
    gallery.add(rows)
    assert_accurate(gallery.scores(queries), rows, queries, metric)


@pytest.mark.parametrize("row_count", [200, pytest.param(20_000, marks=pytest.mark.heavy)])
def test_columns_follow_the_ids_through_changes(backend, metric, rng, row_count):
    queries = rng.standard_normal((5, 24))
    gallery = tn.Gallery(24, metric, backend)
    ids = gallery.add(rng.standard_normal((row_count, 24)))
    for change in (
        lambda: gallery.remove(rng.choice(ids[:-1], row_count // 3, replace=False)),
        lambda: gallery.add(rng.standard_normal((70, 24))),
        lambda: gallery.upsert(rng.standard_normal(24), ids[-1]),
    ):
        change()
        assert_accurate(gallery.scores(queries), gallery.get(gallery.ids), queries, metric)


@pytest.mark.parametrize("distance", ["l2", "l2sq"])
def test_distances_do_not_cancel(backend, rng, distance):
    rows = (10_000 + rng.standard_normal((40, 33))).astype(np.float32)
    gallery = tn.Gallery(33, distance, backend)
    gallery.add(rows)
    found = gallery.scores(rows)
    assert not found.diagonal().any()
    np.testing.assert_allclose(found, [oracle.scores(rows, row, distance) for row in rows], 1e-4)


def test_cosine_stays_within_its_range(backend, rng):
    rows = rng.standard_normal((100, 33))
    gallery = tn.Gallery(33, "cosine", backend)
    gallery.add(rows)
    found = gallery.scores(np.vstack([3 * rows, -3 * rows]))
    assert (found.min(), found.max()) == (-1, 1)


@pytest.mark.parametrize(("rows", "queries"), [(3, (4,)), (0, (4,)), (0, (2, 4)), (3, (0, 4))])
def test_the_shape_follows_the_queries(backend, rows, queries):
    gallery = tn.Gallery(4, "dot", backend)
    gallery.add(np.ones((rows, 4)))
    expected = np.full((*queries[:-1], rows), 4, np.float32)
    for out in (None, np.zeros_like(expected)):
        np.testing.assert_array_equal(gallery.scores(np.ones(queries), out), expected, strict=True)


def test_strided_queries_fill_a_column_slice_and_nothing_else(backend, metric, rng):
    rows, queries = rng.standard_normal((45, 9)), rng.standard_normal((9, 7), np.float32).T[::-1]
    gallery = tn.Gallery(9, metric, backend)
    gallery.add(rows)
    buffer = np.full((9, 64), np.nan, np.float32)
    out = buffer[1:8, 3:48]
    assert gallery.scores(queries, out=out) is out
    assert_accurate(out, rows, queries, metric)
    assert np.isnan(buffer).sum() == buffer.size - out.size


def test_out_spares_every_array(rng):
    gallery = tn.Gallery(512, backend="cpu")
    gallery.add(rng.standard_normal((500, 512)))
    queries, out = rng.standard_normal((32, 512), np.float32), np.empty((32, 500), np.float32)
    gallery.scores(queries, out)
    tracemalloc.start()
    try:
        gallery.scores(queries, out)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < out[0].nbytes


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ([[0] * 3] * 2, "NumPy array, not a list"),
        (np.ma.zeros((2, 3), np.float32), "masked"),
        (np.zeros((2, 3)), "float32, not float64"),
        (np.zeros((2, 3), np.dtype(np.float32).newbyteorder()), "float32, not [<>]f4"),
        (np.zeros((2, 4), np.float32), r"\(2, 3\).*\(2, 4\)"),
        (np.zeros(6, np.float32), r"\(2, 3\).*\(6,\)"),
        (np.broadcast_to(np.float32(0), (2, 3)), "read-only"),
        (np.zeros(25, np.uint8)[1:].view(np.float32).reshape(2, 3), "aligned"),
        (np.zeros((3, 2), np.float32).T, "last axis"),
        (np.zeros((2, 3), np.float32)[::-1], "after the one before"),
        (np.ndarray((2, 3), np.float32, bytearray(16), strides=(4, 4)), "after the one before"),
    ],
)
def test_an_unfit_out_is_refused_untouched(small, out, message):
    with pytest.raises(tn.InputError, match=message):
        small.scores(np.ones((2, 2)), out)
    assert not np.any(out)


def test_out_may_not_overlap_the_queries(small):
    out = np.ones((2, 3), np.float32)
    with pytest.raises(tn.InputError, match="overlap"):
        small.scores(out[:, 1:], out)


@pytest.mark.parametrize(("queries", "message"), [([1, 2, 3], "3"), ([[1, 1], [np.nan, 1]], "1")])
def test_bad_queries_are_refused(small, queries, message):
    with pytest.raises(tn.InputError, match=message):
        small.scores(queries)


def test_a_matrix_beyond_all_memory_is_an_error(small):
    with pytest.raises(tn.OutOfMemoryError):
        small.scores(np.broadcast_to(np.float32(1), (2**59, 2)))


@pytest.mark.parametrize("stale_size", [0, 2, 9])
def test_the_size_may_change_just_before_the_call(small, stale_size):
    class Overtaken:
        size = staticmethod(lambda: stale_size)
        scores = small._native.scores

    found = new_scores(Overtaken, np.array([[1, 2], [3, 4]], np.float32), None, None)
    assert found.tolist() == [[1, 2, 3], [3, 4, 7]]
    assert found.flags.c_contiguous


@pytest.mark.heavy
def test_scores_see_whole_writes(backend):
    gallery = tn.Gallery(1, "dot", backend)
    gallery.add(np.ones((50, 1)))
    states = [[[query] * 50 + [2 * query] * extra for query in (1, 3)] for extra in (0, 30)]

    def write():
        for _ in range(300):
            gallery.remove(gallery.add(np.full((30, 1), 2)))

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        while True:
            assert gallery.scores([[1], [3]]).tolist() in states
            if writer.done():
                break
        writer.result()


def test_progress_can_cancel(rng):
    gallery = tn.Gallery(65_536, "dot", "reference", threads=1)
    gallery.add(rng.standard_normal((16, 65_536), np.float32))
    with pytest.raises(SystemExit):
        gallery.scores(np.broadcast_to(gallery.get(0), (20_000, 65_536)), progress=sys.exit)
