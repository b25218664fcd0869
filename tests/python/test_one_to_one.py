"""Giving the faces of a frame different labels, against SciPy's assignment solver."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import oracle
from identity_oracle import gallery_of, label_ranking, score_matrix, subjects


def goodness_by_label(rows, labels, queries, metric):
    table = oracle.goodness(score_matrix(rows, queries, metric), metric).astype(np.float64)
    return np.array([table[:, labels == label].max(axis=1) for label in np.unique(labels)]).T


def check_frame(rows, labels, queries, metric, backend, share_passing):
    """Checks the total and every field, and returns the matches with SciPy's labels."""
    table = goodness_by_label(rows, labels, queries, metric)
    lowest = np.quantile(table, 1 - share_passing, method="lower")
    gallery = gallery_of(rows, labels, metric, backend)
    matches = gallery.identify(queries, oracle.goodness(lowest, metric), one_to_one=True)

    gains = np.maximum(table - lowest, 0)
    faces, picks = linear_sum_assignment(gains, maximize=True)
    given = matches.labels[matches.known].astype(int)
    assert len(set(given)) == len(given)
    assert (table[matches.known, given] >= lowest).all()
    assert gains[matches.known, given].sum() == pytest.approx(gains[faces, picks].sum(), rel=1e-12)

    for face, query in enumerate(queries):
        ids, scores = label_ranking(rows, labels, query, metric)
        free = np.flatnonzero(~np.isin(labels[ids], given))
        if matches.known[face]:
            place = labels[ids].tolist().index(matches.labels[face])
            assert matches.runner_up_labels[face] == (labels[ids[free[0]]] if free.size else None)
        else:
            place = 0
            assert matches.reasons[face] == (
                "taken" if table[face].max() >= lowest else "threshold"
            )
            assert (table[face, labels[ids[free]]] < lowest).all()
        assert (matches.ids[face], matches.scores[face]) == (ids[place], scores[place])
    return matches, {f: p for f, p in zip(faces, picks, strict=True) if gains[f, p] > 0}


@pytest.mark.parametrize(("faces", "label_count"), [(2, 2), (12, 60), (40, 45), (30, 7), (5, 1)])
@pytest.mark.parametrize("share_passing", [0.1, 0.9])
def test_crowded_frames(backend, metric, rng, faces, label_count, share_passing):
    rows, labels = subjects(rng, label_count, 3)
    # Near three rows only, so that many faces want the same few labels.
    queries = rows[rng.integers(3, size=faces)] + 0.7 * rng.standard_normal((faces, 24))
    matches, expected = check_frame(rows, labels, queries, metric, backend, share_passing)
    assert {face: matches.labels[face] for face in expected} == expected


@pytest.mark.parametrize("seed", range(12))
def test_ties_and_scores_exactly_at_the_threshold(backend, seed):
    rng = np.random.default_rng(seed)
    rows, labels = subjects(rng, rng.integers(2, 20), 2, dim=4)
    queries = rng.integers(-1, 2, (rng.integers(2, 25), 4))
    metric = ("dot", "l2sq")[seed % 2]
    check_frame(np.sign(rows), labels, queries, metric, backend, rng.uniform(0.05, 1))


@pytest.mark.parametrize(("faces", "label_count"), [(15, 25), (25, 15)])
@pytest.mark.parametrize("threshold", [-1e6, -3e38])
def test_a_very_low_threshold_drowns_no_score(backend, rng, faces, label_count, threshold):
    rows, labels = subjects(rng, label_count, 2)
    queries = rows[0] + 0.5 * rng.standard_normal((faces, 24))
    table = goodness_by_label(rows, labels, queries, "dot")
    expected = np.full(faces, None)
    assigned, picks = linear_sum_assignment(table, maximize=True)
    expected[assigned] = picks
    matches = gallery_of(rows, labels, "dot", backend).identify(queries, threshold, one_to_one=True)
    assert matches.labels.tolist() == expected.tolist()


def test_a_very_low_threshold_with_one_label_and_equal_faces(backend):
    gallery = gallery_of([[1]], "a", "dot", backend)
    assert gallery.identify([[1], [3], [2]], -3e38, one_to_one=True).labels.tolist()[1] == "a"
    assert gallery.identify([[1], [1]], -3e38, one_to_one=True).known.tolist() == [True, False]


def test_the_margin_is_against_labels_that_nobody_got(backend):
    gallery = gallery_of([[0], [1], [5]], ["a", "b", "c"], "l2", backend)
    frame = [[0.25], [0.5]]
    assert gallery.identify(frame, 2, 1).reasons.tolist() == ["margin", "margin"]
    assert gallery.identify(frame, 2, 1, True).labels.tolist() == ["a", "b"]
    assert gallery.identify(frame, 2, 4.25, True).reasons.tolist() == ["match", "margin"]


def test_a_frame_of_over_a_thousand_faces(rng):
    rows = rng.standard_normal((3000, 32)).astype(np.float32)
    order = rng.permutation(3000)[:1100]
    gallery = gallery_of(rows, np.arange(3000))
    assert gallery.identify(rows[order], 0.3, one_to_one=True).labels.tolist() == order.tolist()
