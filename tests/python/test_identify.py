"""Naming queries, one by one and as tracks."""

import gc
import pickle

import numpy as np
import pytest

import oracle
import truenear as tn
from identity_oracle import gallery_of, label_ranking, score_matrix, subjects, verdicts


@pytest.fixture
def line(backend):
    return gallery_of([[0], [1], [10], [20]], ["a", "a", "b", None], "l2", backend)


@pytest.mark.parametrize("one_to_one", [False, True])
def test_not_explaining_hides_only_what_cannot_matter(backend, metric, rng, one_to_one):
    rows, labels = subjects(rng, 30, 5)
    gallery = gallery_of(rows, labels, metric, backend)
    queries = rows[:60] + rng.standard_normal((60, 24)) * rng.uniform(0, 2, (60, 1))
    plain = gallery.identify(queries, 0)
    by_score = np.argsort(oracle.goodness(plain.scores, metric))
    margin = np.sort(np.abs(plain.scores - plain.runner_up_scores)[by_score[40:]])[1]
    threshold = plain.scores[by_score[40]]
    whole = gallery.identify(queries, threshold, margin, one_to_one)
    brief = gallery.identify(queries, threshold, margin, one_to_one, explain=False)
    assert {"match", "threshold"} <= set(whole.reasons)
    assert brief.reasons.tolist() == whole.reasons.tolist()
    assert brief.labels.tolist() == whole.labels.tolist()
    lowest = oracle.goodness(threshold, metric) - margin
    for field in ("scores", "runner_up_scores"):
        scores = getattr(whole, field)
        wanted = np.where(oracle.goodness(scores, metric) >= lowest, scores, np.nan)
        np.testing.assert_array_equal(getattr(brief, field), wanted)
    assert np.isnan(brief.runner_up_scores).any()


def test_not_explaining_tells_a_stranger_from_an_empty_gallery(line):
    assert line.identify([99], 1, explain=False).reasons.tolist() == ["threshold"]
    assert line.identify([99], 1, explain=False, only_ids=[]).reasons.tolist() == ["no_references"]


def test_verdicts_are_those_of_float64(backend, metric, rng):
    rows, labels = subjects(rng, 30, 5)
    queries = rows[:60] + rng.standard_normal((60, 24)) * rng.uniform(0, 2, (60, 1))
    rankings = [label_ranking(rows, labels, query, metric) for query in queries]
    ids, scores = (np.array([part[:2] for part in parts]) for parts in zip(*rankings, strict=True))
    goodness = oracle.goodness(scores, metric)
    leads = goodness[:, 0] - goodness[:, 1]
    # Both limits are values that occur, so both are met exactly.
    by_score = np.argsort(goodness[:, 0])
    edge, margin = by_score[20], np.sort(leads[by_score[20:]])[10]
    passes = goodness[:, 0] >= goodness[edge, 0]
    reasons = np.where(passes, np.where(leads >= margin, "match", "margin"), "threshold")
    assert set(reasons) == {"match", "margin", "threshold"}

    matches = gallery_of(rows, labels, metric, backend).identify(queries, scores[edge, 0], margin)
    assert verdicts(matches) == {
        "labels": np.where(reasons == "match", labels[ids[:, 0]], None).tolist(),
        "known": (reasons == "match").tolist(),
        "reasons": reasons.tolist(),
        "candidate_labels": labels[ids[:, 0]].tolist(),
        "scores": scores[:, 0].tolist(),
        "ids": ids[:, 0].tolist(),
        "provisional": [False] * 60,
        "runner_up_labels": labels[ids[:, 1]].tolist(),
        "runner_up_scores": scores[:, 1].tolist(),
    }


@pytest.mark.parametrize("one_to_one", [False, True])
def test_insertion_order_changes_nothing_even_with_ties(backend, rng, one_to_one):
    rows, labels = subjects(rng, 12, 5, dim=5)
    rows, queries = np.sign(rows), np.sign(rng.standard_normal((20, 5)))
    found = [
        gallery_of(rows[order], labels[order], "dot", backend, order).identify(
            queries, 1, one_to_one=one_to_one
        )
        for order in (np.arange(60), rng.permutation(60), np.arange(60)[::-1])
    ]
    assert verdicts(found[0]) == verdicts(found[1]) == verdicts(found[2])


def test_unlabelled_rows_are_left_out(line):
    matches = line.identify([20], 100)
    assert (len(matches), matches.labels.tolist(), matches.ids.tolist()) == (1, ["b"], [2])
    assert matches.stats.rows_scanned == 3


def test_filters(line):
    assert line.identify([0], 100, exclude_ids=0).ids.tolist() == [1]
    assert line.identify([0], 100, only_labels="b").labels.tolist() == ["b"]
    assert line.identify([0], 100, only_ids=[3]).reasons.tolist() == ["no_references"]


@pytest.mark.parametrize("one_to_one", [False, True])
def test_an_empty_gallery_knows_nobody(backend, one_to_one):
    matches = tn.Gallery(1, backend=backend).identify([[1], [2]], 0.5, one_to_one=one_to_one)
    assert matches.reasons.tolist() == ["no_references"] * 2
    assert matches.labels.tolist() == matches.ids.tolist() == [None, None]
    assert np.isnan(matches.scores).all()


def test_a_gallery_without_labels_is_an_error(backend):
    with pytest.raises(tn.InputError, match="label"):
        gallery_of([[1.0]], backend=backend).identify([1], 0.5)


def test_a_single_label_has_no_runner_up_and_passes_any_margin(backend):
    matches = gallery_of([[0], [1]], 7, "l2", backend).identify([0], 1, margin=1e9)
    assert (matches.labels.dtype, matches.labels.tolist()) == (object, [7])
    assert matches.runner_up_labels.tolist() == [None]
    assert np.isnan(matches.runner_up_scores).all()


@pytest.mark.parametrize("frame", [[], np.empty((0, 1))])
@pytest.mark.parametrize("options", [{}, {"one_to_one": True}, {"tracks": []}])
def test_an_empty_frame_gives_empty_arrays(line, frame, options):
    matches = line.identify(frame, 1, **options)
    assert len(matches) == 0
    assert not any(verdicts(matches).values())


@pytest.mark.parametrize(
    ("metric_name", "threshold"),
    [
        ("cosine", 1.01),
        ("cosine", -1.01),
        ("l2", -0.1),
        ("l2sq", -1),
        ("dot", np.inf),
        ("dot", np.nan),
        ("dot", "1"),
    ],
)
def test_a_threshold_outside_the_range_is_an_error(metric_name, threshold):
    gallery = gallery_of([[1], [2]], ["a", "b"], metric_name)
    for call in (lambda t: gallery.identify([1], t), gallery.pairs, gallery.cluster):
        with pytest.raises(tn.InputError, match="threshold"):
            call(threshold)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("margin", -0.1),
        ("margin", np.nan),
        ("margin", True),
        ("one_to_one", "yes"),
        ("tracks", [1]),
        ("tracks", [1, None]),
        ("tracks", [1, "a"]),
        ("progress", 3),
    ],
)
def test_bad_arguments_are_named(name, value):
    with pytest.raises(tn.InputError, match=name):
        gallery_of([[1.0]], "a").identify([[1], [2]], 0.5, **{name: value})


@pytest.mark.parametrize("tracks", [None, [5, 5]])
def test_bad_queries_are_named(tracks):
    gallery = gallery_of([[1.0]], "a")
    with pytest.raises(tn.InputError, match="query 1"):
        gallery.identify([[1], [np.nan]], 0.5, tracks=tracks)
    with pytest.raises(tn.InputError, match="dimension"):
        gallery.identify([[1, 2], [3, 4]], 0.5, tracks=tracks)


@pytest.mark.parametrize("keys", [[9, -2, 4], ["z", "a", "m"]])
def test_a_track_has_the_mean_of_its_members_scores(backend, metric, rng, keys):
    rows, labels = subjects(rng, 10, 3)
    places = np.array([0, 1, 0, 2, 1, 0])
    queries = rng.standard_normal((6, 24)).astype(np.float32)
    power = 2 if metric == "l2" else 1
    table = score_matrix(rows, queries, metric).astype(np.float64) ** power
    means = np.array([table[places == place].mean(axis=0) ** (1 / power) for place in range(3)])
    best = oracle.goodness(means, metric).argmax(axis=1)
    gallery = gallery_of(rows, labels, metric, backend)
    matches = gallery.identify(queries, 0.3, tracks=[keys[place] for place in places])
    assert (matches.tracks.tolist(), matches.ids.tolist()) == (keys, best.tolist())
    np.testing.assert_allclose(matches.scores, means[range(3), best], rtol=1e-5)
    assert matches.scores[2] == gallery.identify(queries[3], 0.3).scores[0]


def test_a_single_key_makes_one_track(line):
    matches = line.identify([[2], [18]], 8, tracks="clip")
    assert (matches.tracks.tolist(), matches.labels.tolist()) == (["clip"], ["b"])
    assert line.identify([2], 0).tracks is None


def test_a_track_that_cancels_out_is_an_error():
    with pytest.raises(tn.InputError, match="cancel out"):
        gallery_of([[1.0]], "a").identify([[1], [-2]], 0.5, tracks=0)


def test_matches_pickle_and_can_be_built_from_arrays(line):
    matches = line.identify([[0], [4]], 1, tracks=["x", "y"])
    loaded = pickle.loads(pickle.dumps(matches))
    derived = {"labels", "known"}
    built = tn.Matches(**{k: v for k, v in vars(loaded).items() if k not in derived})
    assert verdicts(built) == verdicts(loaded) == verdicts(matches)
    assert (built.tracks.tolist(), built.stats) == (["x", "y"], matches.stats)


def test_arrays_outlive_matches_and_gallery():
    scores = gallery_of([[3]], "a", "l2").identify([1], 5).scores
    gc.collect()
    gallery_of([[9]], "a", "l2").identify([1], 5)  # would reuse the memory had it been freed
    assert scores.tolist() == [2]
