"""The policy that keeps promotions from drifting."""

import dataclasses
import pickle

import numpy as np
import pytest

import truenear as tn
from identity_oracle import gallery_of


def test_each_refusal_has_its_reason(backend):
    gallery = gallery_of([[0], [10], [100]], ["a", "b", "c"], "l2", backend)
    policy = tn.PromotionPolicy(5, margin=2, duplicate_threshold=0.5, most_per_label=2)
    cases = [
        (1, None, "unlabelled"),
        (-6, "a", "threshold"),
        (4.5, "a", "margin"),
        (9, "a", "other_label"),
        (99, "nobody", "other_label"),
        (0.5, "a", "duplicate"),
        (-5, "a", "match"),
        (-4.5, "a", "duplicate"),
        (4, "a", "match"),
        (2, "a", "full"),
        (12, "b", "match"),
    ]
    places, labels, reasons = map(list, zip(*cases, strict=True))
    promotions = gallery.annex.promote(np.c_[places], labels, policy=policy)
    promotions = pickle.loads(pickle.dumps(promotions))
    assert (len(promotions), promotions.reasons.tolist()) == (11, reasons)
    assert promotions.ids[promotions.promoted].tolist() == gallery.annex.ids.tolist() == [3, 4, 5]
    assert set(promotions.ids[~promotions.promoted]) == {None}
    assert gallery.annex.vectors.tolist() == [[-5], [4], [12]]
    again = gallery.annex.promote([[2], [12.25]], ["a", "b"], policy=policy)
    assert again.reasons.tolist() == ["full", "duplicate"]


@pytest.mark.parametrize("guarded", [False, True])
def test_a_chain_of_small_steps_cannot_lead_a_label_away(backend, guarded):
    gallery = gallery_of([[1, 0, 0], [0, 0, 1]], ["a", "b"], backend=backend)
    policy = tn.PromotionPolicy(0.9, most_per_label=100) if guarded else None
    for angle in np.radians(np.arange(10, 91, 10)):
        frame = np.array([[np.cos(angle), np.sin(angle), 0]])
        gallery.annex.promote(frame, gallery.identify(frame, 0.8).labels, policy=policy)
    assert len(gallery.annex) == (2 if guarded else 9)
    assert gallery.identify([0, 1, 0], 0.8).labels.tolist() == [None if guarded else "a"]


@pytest.mark.parametrize("labels", [[7, None], [None, None], ["x", None]])
def test_the_labels_of_matches_go_straight_in(labels):
    known = labels[0] or "y"
    gallery = gallery_of([[0]], known, "l2")
    frame = [[1 if labels[0] else 8], [9]]
    matches = gallery.identify(frame, 2)
    promotions = gallery.annex.promote(frame, matches.labels, policy=tn.PromotionPolicy(2))
    assert promotions.promoted.tolist() == [label is not None for label in labels]
    assert len(gallery.annex.promote([], gallery.identify([], 2).labels)) == 0


def test_a_duplicate_threshold_of_zero_is_not_the_default():
    def reasons(**settings):
        gallery = gallery_of([[0]], "a", "l2")
        policy = tn.PromotionPolicy(10, **settings)
        return gallery.annex.promote([[0], [1], [2.5]], "a", policy=policy).reasons.tolist()

    assert reasons() == ["duplicate", "duplicate", "match"]
    assert reasons(duplicate_threshold=0) == ["duplicate", "match", "match"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("threshold", np.inf),
        ("threshold", None),
        ("margin", -1),
        ("duplicate_threshold", np.nan),
        ("most_per_label", 0),
        ("most_per_label", 1.5),
    ],
)
def test_bad_settings_are_named(name, value):
    with pytest.raises(tn.InputError, match=name):
        tn.PromotionPolicy(**{"threshold": 0.5, name: value})


@pytest.mark.parametrize(
    ("metric_name", "policy", "words"),
    [
        ("cosine", tn.PromotionPolicy(2), "between -1 and 1"),
        ("cosine", tn.PromotionPolicy(0.5, duplicate_threshold=0), "better score"),
        ("dot", tn.PromotionPolicy(2), "needs a duplicate_threshold"),
    ],
)
def test_a_policy_must_suit_the_metric(metric_name, policy, words):
    with pytest.raises(tn.InputError, match=words):
        gallery_of([[1]], "a", metric_name).annex.promote([1], "a", policy=policy)


def test_a_policy_is_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        tn.PromotionPolicy(0.5).threshold = 0


def test_provisional_rows_that_name_nobody_are_ruled_out_without_their_scores():
    people, promoted, dim = 8000, 5000, 64
    random = np.random.default_rng(0)
    references = random.standard_normal((people, dim))
    gallery = tn.Gallery(dim, backend="cpu", threads=1)
    gallery.add(references, labels=np.arange(people))
    seen = references[:promoted] + 0.5 * random.standard_normal((promoted, dim))
    promotions = gallery.annex.promote(seen, np.arange(promoted), policy=tn.PromotionPolicy(0.8))
    assert promotions.promoted.sum() > 0.95 * promoted

    strangers = random.standard_normal((20, dim))
    assert gallery.identify(strangers, 0.6).stats.rows_rescored < 100 * len(strangers)
