"""Bits against an independent float64 computation, on data made to hurt."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oracle
import truenear as tn


def one_ulp_apart(values, rng):
    base = np.broadcast_to(values[0], values.shape)
    return np.where(rng.random(values.shape) < 0.1, np.nextafter(base, np.float32(np.inf)), base)


DISTORTIONS = {
    "gaussian": lambda values, rng: values,
    "large offset": lambda values, rng: values + 1e4,
    "twelve decades": lambda values, rng: values * 10 ** rng.uniform(-6, 6, (len(values), 1)),
    "one huge dimension": lambda values, rng: values * ([1e7] + [1] * (values.shape[1] - 1)),
    "sparse": lambda values, rng: values * (rng.random(values.shape) < 0.05),
    "one ulp apart": one_ulp_apart,
    "all equal": lambda values, rng: np.broadcast_to(values[0], values.shape),
    "denormal": lambda values, rng: values * 1e-42,
    "near the limit": lambda values, rng: np.clip(values, -1, 1) * 1e15,
    "many ties": lambda values, rng: values.round(),
}


@pytest.mark.heavy
@pytest.mark.parametrize("distortion", DISTORTIONS)
@settings(max_examples=10)
@given(
    seed=st.integers(0, 2**32),
    count=st.integers(1, 1500),
    dim=st.integers(1, 150),
    k=st.integers(1, 40),
)
def test_searches_equal_the_definition(backend, metric, distortion, seed, count, dim, k):
    rng = np.random.default_rng(seed)
    values = DISTORTIONS[distortion](rng.standard_normal((count + 3, dim), np.float32), rng)
    values = values.astype(np.float32)
    values[~values.any(axis=1), 0] = 1  # cosine refuses a zero row
    rows, queries = values[:count], values[count:]
    row_ids = rng.permutation(count) - count // 2
    gallery = tn.Gallery(dim, metric, backend)
    gallery.add(rows, row_ids)

    top = gallery.search(queries, k)
    threshold = top.scores[0, -1]
    in_range = gallery.search_range(queries, threshold)
    for index, query in enumerate(queries):
        ids, scores = oracle.ranking(rows, query, metric, row_ids)
        oracle.assert_same_bits(top.ids[index], top.scores[index], ids[:k], scores[:k])
        passes = oracle.goodness(scores, metric) >= oracle.goodness(threshold, metric)
        hits = in_range[index]
        oracle.assert_same_bits(hits.ids, hits.scores, ids[passes], scores[passes])


def test_the_order_of_summation_is_the_defined_one(backend, rng):
    # Huge terms that cancel swallow different small ones in each order of summation.
    rows = rng.standard_normal((200, 70), np.float32)
    rows[:, :20] = np.tile([2.0**49, -(2.0**49)], 10)
    rows = rng.permuted(rows, axis=1)
    query = np.ones(70)
    ids, scores = oracle.ranking(rows, query, "dot")
    assert (scores != rows.astype(np.float64).cumsum(axis=1)[ids, -1].astype(np.float32)).any()
    result = tn.search(rows, query, 200, "dot", backend=backend)
    oracle.assert_same_bits(result.ids, result.scores, ids, scores)


def test_a_score_finds_its_own_row_however_it_was_carried(backend, metric, rng):
    gallery = tn.Gallery(9, metric, backend)
    gallery.add(rng.standard_normal((60, 9)))
    query = rng.standard_normal(9)
    ranked = gallery.search(query, 60)
    for rank, score in enumerate(ranked.scores, 1):
        for threshold in (score, float(score), float(str(score)), np.array(score)):
            assert gallery.search_range(query, threshold).ids.tolist() == ranked.ids[:rank].tolist()


@pytest.mark.parametrize("beyond_float32", [np.inf, 1e300, 10**400], ids=["inf", "float", "int"])
def test_thresholds_beyond_float32_pass_all_or_nothing(backend, beyond_float32):
    gallery = tn.Gallery(1, "dot", backend)
    gallery.add([[1], [-1]])
    assert len(gallery.search_range([1], beyond_float32)[0]) == 0
    assert len(gallery.search_range([1], -beyond_float32)[0]) == 2
