"""The identity and accuracy suites at toy sizes, and that their checks catch wrong answers."""

import itertools
import re

import numpy as np
import pytest

from bench import faces, suites, timing
from bench.engines.base import Answer
from bench.identity import distinct, film, open_set, pairs, people, screening
from bench.suites import accuracy

TOY_SIZES = {
    film: {"FRAMES": 30, "REFERENCES": 200, "CHECKED_FRAMES": 30},
    screening: {"REELS": 4, "TRIAL_FRAMES": 1, "TRIAL_ROUNDS": 1},
    distinct: {"SMALL": 100, "LARGE": 300, "OWNED": 300, "NOT_OWNED": 100},
    pairs: {"ROWS": 500, "FAISS_QUERIES": 100},
    timing: {"wait_until_idle": lambda: None, "burst": lambda call, seconds: call()},
    accuracy: {"SPLITS": 2},
    # So few dimensions that strangers pass the threshold and margins decide.
    people: {"DIM": 32},
}


@pytest.fixture(autouse=True)
def toy_sizes(monkeypatch):
    for module, values in TOY_SIZES.items():
        for name, value in values.items():
            monkeypatch.setattr(module, name, value)


def run_suite(name, only="", *, alone=True):
    return suites.run(name, suites.Options(2, re.compile(only), alone))


def outcomes_of(loop, movie):
    with loop.playing() as play:
        return [play(frame) for frame in movie.frames]


@pytest.mark.parametrize("alone", [True, False])
def test_identity_suite(alone):
    table = run_suite("identity", alone=alone)
    assert table.failures == []
    assert "WRONG" not in table.markdown()
    assert [bool(row["target"]) for row in table.rows] == [
        *(not alone, False, False),
        *[True] * 6,
        not alone,
    ]
    assert [row["case"] for row in run_suite("identity", "small/1$").rows] == ["distinct-small/1"]


def test_every_numpy_loop_does_the_films_job():
    from bench.identity.numpy_loop import NumpyLoop
    from bench.matmul import settings

    movie = film.make()
    for setting in settings(2):
        outcomes = outcomes_of(NumpyLoop(movie, 2, setting), movie)
        assert film.check(movie, outcomes) is None
        assert sum(outcome.promoted.sum() for outcome in outcomes) > 10


@pytest.mark.parametrize(
    "rule", ["THRESHOLD", "MARGIN", "PROMOTION_THRESHOLD", "PROMOTION_MARGIN", "MOST_PER_LABEL"]
)
def test_film_check_catches_a_broken_rule(monkeypatch, rule):
    movie = film.make()
    with monkeypatch.context() as patch:
        patch.setattr(film, rule, 3 if rule == "MOST_PER_LABEL" else getattr(film, rule) + 0.1)
        outcomes = outcomes_of(screening.TruenearLoop(movie, 1), movie)
    assert re.match(r"frame \d+ has (labels|promoted)", film.check(movie, outcomes))


def test_distinct_check_catches_a_plain_search():
    owners = people.evenly(100)
    scores = people.cosines(people.sightings(owners[:1]), people.references(owners))
    ids = np.argsort(-scores)[:, : distinct.K]
    answer = Answer(ids, scores[0][ids])
    assert distinct.check(answer, scores, np.arange(100)) is None
    assert "gave ids" in distinct.check(answer, scores, owners)
    assert "gave scores" in distinct.check(answer, scores * 0.999, np.arange(100))


def test_pairs_check_catches_lost_repeated_and_misscored_pairs():
    rows = people.references(people.evenly(100))
    scores = people.cosines(rows, rows)
    left, right = np.nonzero(np.triu(scores >= pairs.THRESHOLD, 1))

    def problem(chosen, factor=1):
        kept = left[chosen], right[chosen]
        return pairs.check(rows, pairs.THRESHOLD, len(rows), *kept, scores[kept] * factor)

    assert problem(slice(None)) is None
    assert "not paired" in problem(slice(1, None))
    assert "repeated" in problem([0, *range(len(left))])
    assert "scores" in problem(slice(None), 0.999)


@pytest.fixture
def embeddings():
    """8 people far apart, with 10 photos each, of which one shows no face."""
    vectors = np.eye(8)[:, None] + np.random.default_rng(0).normal(0, 0.05, (8, 10, 8))
    vectors[:, 3] = np.nan
    return vectors.astype(np.float32)


def test_a_split_keeps_strangers_and_queries_out_of_the_gallery(embeddings):
    trial = open_set.split(embeddings, embeddings, 2, seed=0)
    assert np.unique(trial.enrolled, return_counts=True)[1].tolist() == [2] * 6
    used = np.vstack([trial.references, trial.queries])
    assert len(np.unique(used, axis=0)) == len(used) == 8 * 9
    assert used.argmax(axis=1).tolist() == [*trial.enrolled, *trial.people]


def test_errors_are_counted_against_the_right_photos(embeddings):
    trial = open_set.split(embeddings, embeddings, 2, seed=0)
    assert open_set.errors(trial, 0.0625, "none") == (0, 1, 0, 0)
    assert open_set.errors(trial, 0.7, "every match") == (0, 0, 6 * 7, 0)
    assert open_set.errors(trial, 9, "every match") == (1, 0, 6 * 7 + 2 * 9, 2 * 9)


def test_accuracy_suite(monkeypatch, rng):
    embeddings = (np.eye(40)[:, None] + rng.normal(0, 0.02, (40, 10, 40))).astype(np.float32)
    monkeypatch.setattr(faces, "embeddings", lambda shrink=1: embeddings)
    table = run_suite("accuracy")
    assert [record["case"] for record in table.records] == list(
        dict.fromkeys(case.name for case in accuracy.CASES)
    )
    assert [row["wanted rate"] for row in table.rows[3:6]] == ["10%", "2%", "not calibrated"]
    assert table.rows[4]["known missed"] == "0.0% ± 0.0"


def test_converted_line_ends_are_undone():
    pixels = bytes(itertools.islice(itertools.cycle(range(256)), faces.HEIGHT * faces.WIDTH))
    pgm = faces.HEADER + pixels
    assert faces.decode(pgm).tobytes() == pixels
    assert faces.decode(pgm.replace(b"\n", b"\r\n")).tobytes() == pixels
