"""Pairs, neighbours and clusters."""

import pickle

import numpy as np
import pytest
from sklearn.cluster import DBSCAN

import oracle
import truenear as tn
from identity_oracle import gallery_of, plain, score_matrix, subjects

PAIR_FIELDS = ("left_ids", "right_ids", "scores", "left_labels", "right_labels")


class StopError(Exception):
    pass


def shuffled(rng, rows, labels, metric, backend):
    """A gallery whose ids are row numbers, added in no order, with removed rows among them."""
    order = rng.permutation(len(rows) + 10)
    places = order % len(rows)
    gallery = gallery_of(rows[places], labels[places], metric, backend, order)
    gallery.remove(range(len(rows), len(order)))
    return gallery


@pytest.mark.parametrize("tied", [False, True])
def test_pairs_are_those_of_float64(backend, metric, rng, tied):
    rows, labels = subjects(rng, 50, 4)
    rows = np.sign(rows) if tied else rows
    left, right = np.triu_indices(200, 1)
    scores = score_matrix(rows, rows, metric)[left, right]
    goodness = oracle.goodness(scores, metric)
    order = np.lexsort((right, left, -goodness))
    order = order[goodness[order] >= goodness[order[400]]]
    expected = left[order], right[order], scores[order], labels[left[order]], labels[right[order]]
    pairs = shuffled(rng, rows, labels, metric, backend).pairs(scores[order[-1]])
    built = tn.Pairs(**dict(zip(PAIR_FIELDS, expected, strict=True)))
    assert plain(pickle.loads(pickle.dumps(pairs)), *PAIR_FIELDS) == plain(built, *PAIR_FIELDS)


def test_pairs_with_string_ids_and_unlabelled_rows(backend):
    gallery = gallery_of([[0], [1], [9]], ["x", None, "x"], "l2", backend, ["b", "a", "c"])
    (page,) = gallery.iter_pairs(1)
    assert list(plain(page, *PAIR_FIELDS).values()) == [["a"], ["b"], [1], [None], ["x"]]
    assert list(gallery.iter_pairs(0.5)) == []


@pytest.mark.heavy
def test_pages_of_equal_rows_hold_every_pair_once(backend):
    gallery = gallery_of(np.ones((1600, 4)), backend=backend)
    seen, sizes, shares = np.zeros((1600, 1600), bool), [], []
    for page in gallery.iter_pairs(1, progress=shares.append):
        seen[page.left_ids, page.right_ids] = True
        sizes.append(len(page))
    assert sum(sizes) == 1600 * 1599 // 2
    assert np.array_equal(seen, np.triu(np.ones_like(seen), 1))
    assert 0 < min(sizes) <= max(sizes) < 1_200_000
    assert shares[-1] == 1


@pytest.mark.parametrize("change", [lambda g: g.add([1, 2]), lambda g: g.remove(0)])
def test_a_change_between_pages_is_an_error(change):
    gallery = gallery_of(np.ones((1600, 2)))
    pages = gallery.iter_pairs(1)
    next(pages)
    change(gallery)
    with pytest.raises(tn.InputError, match="added, removed"):
        next(pages)


@pytest.mark.parametrize("k", [1, 7, 500])
def test_neighbors_are_those_of_float64(backend, metric, rng, k):
    rows, labels = subjects(rng, 30, 4)
    # Equal rows, so that a row need not be among its own best.
    rows[10:20] = rows[10]
    gallery = shuffled(rng, rows, labels, metric, backend)
    result = pickle.loads(pickle.dumps(gallery.neighbors(k)))
    assert result.query_ids.tolist() == gallery.ids.tolist()
    assert result.labels.tolist() == labels[result.ids].tolist()
    for own, found_ids, found in zip(result.query_ids, result.ids, result.scores, strict=True):
        ids, scores = oracle.ranking(rows, rows[own], metric)
        oracle.assert_same_bits(found_ids, found, ids[ids != own][:k], scores[ids != own][:k])


@pytest.mark.parametrize("min_size", [1, 2, 4, 7])
def test_clusters_are_those_of_scikit_learn(backend, metric, rng, min_size):
    rows = rng.standard_normal((250, 3)).astype(np.float32)
    table = oracle.goodness(score_matrix(rows, rows, metric), metric)
    lowest = np.sort(table[np.triu_indices(250, 1)])[-550]
    distances = np.where(table >= lowest, 0.5, 2) * (1 - np.eye(250))
    expected = DBSCAN(1, min_samples=min_size, metric="precomputed").fit(distances)

    gallery = shuffled(rng, rows, np.arange(250) % 3, metric, backend)
    found = pickle.loads(pickle.dumps(gallery.cluster(oracle.goodness(lowest, metric), min_size)))
    assert found.ids.tolist() == gallery.ids.tolist()
    assert found.labels.tolist() == gallery.labels.tolist()
    assert found.clusters.tolist() == expected.labels_[found.ids].tolist()
    assert sorted(found.ids[found.core]) == expected.core_sample_indices_.tolist()
    assert found.count == expected.labels_.max() + 1
    for number in (-1, found.count - 1):
        assert sorted(found.members(number)) == np.flatnonzero(expected.labels_ == number).tolist()


@pytest.mark.parametrize("size", [0, 1])
def test_galleries_too_small_for_a_pair(backend, size):
    gallery = gallery_of(np.ones((size, 2)), backend=backend)
    assert (len(gallery.pairs(0)), list(gallery.iter_pairs(0))) == (0, [])
    assert gallery.neighbors(3).ids.shape == (size, 0)
    assert (gallery.cluster(0).clusters.tolist(), gallery.cluster(0).count) == ([-1] * size, 0)


def test_bad_counts():
    gallery = gallery_of([[1], [2]])
    with pytest.raises(tn.InputError, match="k must be"):
        gallery.neighbors(0)
    with pytest.raises(tn.InputError, match="min_size must be"):
        gallery.cluster(0.5, 0)
    with pytest.raises(tn.InputError, match="no cluster 1 among 1"):
        gallery.cluster(0.5, 2).members(1)


@pytest.mark.parametrize(
    "call",
    [
        lambda g, rows, **more: g.identify(rows, 0.9, **more),
        lambda g, rows, **more: g.identify(rows, 0.9, one_to_one=True, **more),
        lambda g, rows, **more: g.annex.promote(rows, 0, policy=tn.PromotionPolicy(0.1), **more),
        lambda g, rows, **more: g.calibrate(**more),
        lambda g, rows, **more: g.pairs(0.9, **more),
        lambda g, rows, **more: list(g.iter_pairs(0.9, **more)),
        lambda g, rows, **more: g.neighbors(2, **more),
        lambda g, rows, **more: g.cluster(0.9, **more),
    ],
    ids=[
        "identify",
        "one_to_one",
        "promote",
        "calibrate",
        "pairs",
        "iter_pairs",
        "neighbors",
        "cluster",
    ],
)
def test_progress_can_cancel(rng, call):
    def stop(share_done):
        raise StopError

    # The scalar back end makes sure that the call lasts long enough to report.
    rows = rng.standard_normal((10_000, 64), np.float32)
    gallery = gallery_of(rows, np.arange(10_000) // 2, backend="reference")
    with pytest.raises(StopError):
        call(gallery, rows, progress=stop)
    assert len(gallery.annex) == 0
