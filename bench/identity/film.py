"""A generated film, the job to do on each frame, and the check of how it was done."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.data import Ids, Vectors
from bench.identity import people

FRAMES, MOST_FACES, REFERENCES = 10_000, 40, 5000
STRANGER_SHARE, REPEAT_SHARE = 0.2, 0.05

THRESHOLD, MARGIN = 0.4, 0.05
PROMOTION_THRESHOLD, PROMOTION_MARGIN = 0.6, 0.2
DUPLICATE_THRESHOLD, MOST_PER_LABEL = 0.95, 2

CHECKED_FRAMES = 30
TOLERANCE = 1e-5  # Float32 products of unit vectors err by about 1e-7.


@dataclass(frozen=True)
class Film:
    references: Vectors
    people: Ids  # of the references
    frames: list[Vectors]


class Outcome(NamedTuple):
    """Of one frame, with an entry for each face."""

    labels: NDArray[np.object_]  # None where unknown
    scores: Vectors
    runner_up_labels: NDArray[np.object_]
    runner_up_scores: Vectors
    promoted: NDArray[np.bool_]


def make() -> Film:
    """The n-th person appears 1/n as often as the first, so promotions go on to the last reel."""
    random = np.random.default_rng(13)
    sizes = random.integers(1, MOST_FACES, FRAMES, endpoint=True)
    known = people.evenly(REFERENCES)
    cast = int(known.max()) + 1
    fame = 1 / np.arange(1, cast + 1)
    seen = random.choice(cast, sizes.sum(), p=fame / fame.sum())
    seen[random.random(len(seen)) < STRANGER_SHARE] += cast
    faces = people.sightings(seen)
    repeats = np.flatnonzero(random.random(len(faces)) < REPEAT_SHARE)
    faces[repeats] = faces[np.maximum(repeats - MOST_FACES // 2, 0)]
    return Film(people.references(known), known, np.split(faces, np.cumsum(sizes)[:-1]))


def check(film: Film, outcomes: list[Outcome]) -> str | None:
    """Redoes frames in float64, each from the promotions that the engine made before it."""
    promoting = [frame for frame, outcome in enumerate(outcomes) if outcome.promoted.any()]
    checked = {*_spread(promoting), *_spread(list(range(len(outcomes))))}
    rows, labels = [film.references], people.names(film.people)
    for frame, (faces, outcome) in enumerate(zip(film.frames, outcomes, strict=True)):
        if frame in checked:
            expected = _redo(faces, np.vstack(rows), np.array(labels), len(film.references))
            for field, found, true in zip(Outcome._fields, outcome, expected, strict=True):
                is_score = true.dtype == np.float32
                if not np.all(np.abs(found - true) <= TOLERANCE if is_score else found == true):
                    return f"frame {frame} has {field} {found.tolist()}, not {true.tolist()}"
        rows.append(faces[outcome.promoted])
        labels += outcome.labels[outcome.promoted].tolist()
    return None


def _spread(frames: list[int]) -> list[int]:
    return frames[:: max(1, len(frames) // CHECKED_FRAMES)]


def _redo(faces: Vectors, rows: Vectors, labels: NDArray[np.str_], permanent: int) -> Outcome:
    entries = []
    newcomers: list[tuple[str, int]] = []
    among_faces = people.cosines(faces, faces)
    for face, scores in enumerate(people.cosines(faces, rows)):
        counts = (np.arange(len(rows)) < permanent) | (scores >= PROMOTION_THRESHOLD)
        best, second = _top_two(np.where(counts, scores, -np.inf), labels)
        label = str(labels[best])
        is_known = scores[best] >= THRESHOLD and scores[best] - scores[second] >= MARGIN
        anchor, rival = _top_two(scores[:permanent], labels[:permanent])
        provisional = scores[permanent:][labels[permanent:] == label].tolist()
        provisional += [among_faces[face, other] for name, other in newcomers if name == label]
        is_promoted = (
            is_known
            and labels[anchor] == label
            and scores[anchor] >= PROMOTION_THRESHOLD
            and scores[anchor] - scores[rival] >= PROMOTION_MARGIN
            and len(provisional) < MOST_PER_LABEL
            and max([scores[anchor], *provisional]) < DUPLICATE_THRESHOLD
        )
        if is_promoted:
            newcomers.append((label, face))
        name = label if is_known else None
        entries.append((name, scores[best], str(labels[second]), scores[second], is_promoted))
    types = (object, np.float32, object, np.float32, bool)
    return Outcome(*map(np.array, zip(*entries, strict=True), types))


def _top_two(scores: Vectors, labels: NDArray[np.str_]) -> tuple[int, int]:
    order = np.argsort(-scores, kind="stable")
    return order[0], next(row for row in order if labels[row] != labels[order[0]])
