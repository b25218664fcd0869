"""Searches for the best labels."""

import numpy as np
import pytest

import oracle
import truenear as tn
from identity_oracle import gallery_of, label_ranking, subjects


def test_a_label_with_the_five_nearest_rows_counts_once(backend):
    gallery = gallery_of(np.arange(7)[:, None], list("AAAAABC"), "l2", backend)
    result = gallery.search([0], 2, distinct=True)
    assert (result.labels.tolist(), result.ids.tolist()) == (["A", "B"], [0, 5])
    assert result.provisional.tolist() == [False, False]


@pytest.mark.parametrize("k", [1, 3, 70, 500])
@pytest.mark.parametrize("tied", [False, True])
def test_top_labels_are_those_of_float64(backend, metric, rng, k, tied):
    rows, labels = subjects(rng, 150, 4)
    queries = rows[:5] + rng.standard_normal((5, 24))
    if tied:
        rows, queries = np.sign(rows), np.sign(queries)
    result = gallery_of(rows, labels, metric, backend).search(queries, k, distinct=True)
    assert result.ids.shape == (5, min(k, 150))
    for query, found_ids, found_scores in zip(queries, result.ids, result.scores, strict=True):
        ids, scores = label_ranking(rows, labels, query, metric)
        oracle.assert_same_bits(found_ids, found_scores, ids[:k], scores[:k])


def test_range_search_gives_each_label_once(backend, metric, rng):
    rows, labels = subjects(rng, 40, 6)
    ids, scores = label_ranking(rows, labels, rows[0], metric)
    gallery = gallery_of(rows, labels, metric, backend)
    (hits,) = gallery.search_range(rows[0], scores[9], distinct=True)
    oracle.assert_same_bits(hits.ids, hits.scores, ids[:10], scores[:10])


@pytest.mark.heavy
def test_one_label_owns_100_000_rows(backend, rng):
    labels = rng.permutation(np.r_[np.zeros(100_000, int), np.arange(1, 21).repeat(3)])
    rows = rng.standard_normal((len(labels), 8)).astype(np.float32)
    rows[labels == 0] *= 0.01
    query = np.zeros(8)
    gallery = gallery_of(rows, labels, "l2", backend)
    assert set(gallery.search(query, 1000).labels) == {0}
    ids, scores = label_ranking(rows, labels, query, "l2")
    result = gallery.search(query, 10, distinct=True)
    oracle.assert_same_bits(result.ids, result.scores, ids[:10], scores[:10])
    assert gallery.identify(query, 1).runner_up_labels.tolist() == [labels[ids[1]]]


def test_filters_removal_and_unlabelled_rows(backend):
    gallery = gallery_of(np.arange(6)[:, None], [None, "a", "a", "b", "c", "d"], "l2", backend)
    gallery.remove(5)

    def found(**filters):
        return gallery.search([0], 9, distinct=True, **filters).ids.tolist()

    assert found() == [1, 3, 4]
    assert found(exclude_ids=[1, 3]) == [2, 4]
    assert found(only_labels=["c", "a", None]) == [1, 4]
    assert found(only_ids=[0]) == []


def test_it_needs_labels_and_a_flag():
    gallery = gallery_of([[1.0]])
    with pytest.raises(tn.InputError, match="label"):
        gallery.search([1], distinct=True)
    with pytest.raises(tn.InputError, match="label"):
        gallery.search_range([1], 0, distinct=True)
    with pytest.raises(tn.InputError, match="distinct must be True or False"):
        gallery.search([1], distinct="no")
    assert tn.Gallery(1).search([1], distinct=True).ids.tolist() == []
