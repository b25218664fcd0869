"""Small inputs that float32 shortcuts and careless edges get wrong."""

import numpy as np
import pytest

import oracle
import truenear as tn


def test_l2sq_does_not_cancel(backend):
    assert tn.search([[10003]], [10002], metric="l2sq", backend=backend).scores.tolist() == [1]


@pytest.mark.parametrize("repeats", [1, 1000])
def test_l2sq_orders_large_neighbours(backend, repeats):
    rows = [[10003], [10002], [10001], [10000]]
    result = tn.search(rows, [[10000]] * repeats, metric="l2sq", backend=backend)
    assert result.ids.tolist() == [[3, 2, 1, 0]] * repeats
    assert result.scores.tolist() == [[0, 1, 4, 9]] * repeats


def test_l2_survives_a_large_offset(backend, rng):
    rows, queries = np.split(rng.standard_normal((20_020, 128), np.float32) + 1000, [20_000])
    result = tn.search(rows, queries, metric="l2", backend=backend)
    for query, ids, scores in zip(queries, result.ids, result.scores, strict=True):
        all_ids, all_scores = oracle.ranking(rows, query, "l2")
        oracle.assert_same_bits(ids, scores, all_ids[:10], all_scores[:10])


def test_dot_keeps_a_small_term_between_large_ones(backend):
    result = tn.search([[1e8, 1, -1e8], [0.5, 0, 0]], [1, 1, 1], metric="dot", backend=backend)
    assert (result.ids.tolist(), result.scores.tolist()) == ([0, 1], [1, 0.5])


@pytest.mark.parametrize(("metric_name", "perfect"), [("l2", 0), ("cosine", 1)])
def test_a_row_matches_itself_perfectly(backend, rng, metric_name, perfect):
    rows = rng.standard_normal((300, 77)) * 10.0 ** rng.uniform(-6, 6, (300, 1))
    result = tn.search(rows, rows, 1, metric_name, backend=backend)
    assert result.ids[:, 0].tolist() == list(range(300))
    assert (result.scores == perfect).all()


def test_ties_go_to_the_lower_id(backend):
    result = tn.search([[3], [2], [3], [2], [1]], [1], 3, "dot", backend=backend)
    assert result.ids.tolist() == [0, 2, 1]


@pytest.mark.heavy
@pytest.mark.parametrize("batch", [19, 20, 1024])
def test_batch_size_changes_no_bit(backend, metric, rng, batch):
    gallery = tn.Gallery(48, metric, backend)
    gallery.add(rng.standard_normal((500, 48)))
    queries = rng.standard_normal((batch, 48))
    together = gallery.search(queries)
    for index in (0, batch // 2, batch - 1):
        alone = gallery.search(queries[index])
        oracle.assert_same_bits(
            alone.ids, alone.scores, together.ids[index], together.scores[index]
        )


@pytest.mark.parametrize(
    ("rows", "queries", "shape"), [(3, 2, (2, 3)), (0, 2, (2, 0)), (3, 0, (0, 3)), (0, 0, (0, 0))]
)
def test_results_are_never_padded(backend, rows, queries, shape):
    result = tn.search(np.ones((rows, 4)), np.ones((queries, 4)), 6, backend=backend)
    assert result.ids.shape == result.scores.shape == result.labels.shape == shape
    assert (result.ids >= 0).all()


@pytest.mark.parametrize("k", [2049, 5000])
def test_large_k(backend, rng, k):
    rows, query = rng.standard_normal((5000, 24)), rng.standard_normal(24)
    result = tn.search(rows, query, k, backend=backend)
    ids, scores = oracle.ranking(rows, query, "cosine")
    oracle.assert_same_bits(result.ids, result.scores, ids[:k], scores[:k])


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 0, 1e16, 1e300])
def test_a_bad_row_is_named_and_nothing_is_added(backend, value):
    gallery = tn.Gallery(4, "cosine", backend)
    rows = np.ones((12, 4))
    rows[7] = value
    with pytest.raises(tn.InputError, match=r"\brow 7\b"):
        gallery.add(rows)
    assert len(gallery) == 0
    assert gallery.add(rows[0]).tolist() == [0]
    with pytest.raises(tn.InputError, match=r"\b(row|query) 7\b"):
        gallery.search(rows)


@pytest.mark.parametrize("ids", [[41, 977], [977, 977], ["x", "ada"], ["ada", "ada"]])
def test_an_id_added_twice_points_to_upsert(backend, ids):
    gallery = tn.Gallery(2, backend=backend)
    if ids[0] != ids[1]:
        gallery.add([1, 0], ids[1])
    size = len(gallery)
    with pytest.raises(tn.InputError, match=rf"{ids[1]}.*upsert"):
        gallery.add([[1, 1], [0, 1]], ids)
    assert len(gallery) == size


@pytest.mark.parametrize(
    "only_farthest", [{"only_ids": 2}, {"only_labels": "far"}, {"exclude_ids": {0, 1}}]
)
def test_a_filter_reaches_the_farthest_row(backend, only_farthest):
    gallery = tn.Gallery(1, "l2", backend)
    gallery.add([[0], [1], [100]], labels=["near", None, "far"])
    assert gallery.search([0], 1, **only_farthest).ids.tolist() == [2]
    assert gallery.search_range([0], 100, **only_farthest).ids.tolist() == [2]


def test_a_wrong_dimension_names_both_sizes(backend):
    gallery = tn.Gallery(512, backend=backend)
    for call in (gallery.add, gallery.search):
        with pytest.raises(tn.InputError, match=r"384.*512|512.*384"):
            call(np.ones(384))


@pytest.mark.heavy
@pytest.mark.slow
def test_more_than_2_to_the_31_values(backend, rng):
    """Takes about 11 GB."""
    dim = 4096
    block = rng.standard_normal((1024, dim), np.float32)
    gallery = tn.Gallery(dim, "l2", backend)
    while len(gallery) * dim <= 2**31:
        gallery.add(block)
    last = rng.standard_normal(dim, np.float32)
    (last_id,) = gallery.add(last)
    result = gallery.search(last, 1)
    assert (result.ids.tolist(), result.scores.tolist()) == ([last_id], [0])
    assert np.array_equal(gallery.get(last_id), last)
