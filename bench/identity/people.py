"""Generated embeddings of people: a direction for each person, and noise for each photo."""

import numpy as np
from numpy.typing import NDArray

from bench.data import Ids, Vectors, normalise, unit_vectors

DIM = 512
ROWS_PER_PERSON = 5
# The length of the noise. Two references of one person score about 0.6, and of two people about 0.
REFERENCE_NOISE = 0.8
CLEAREST, BLURRIEST = 0.6, 2.0


def evenly(row_count: int) -> Ids:
    """The person in each row. A person's rows are scattered, as when photos arrive over time."""
    return np.random.default_rng(8).permutation(row_count) // ROWS_PER_PERSON


def references(people: Ids) -> Vectors:
    return _photos(people, np.float32(REFERENCE_NOISE), seed=9)


def sightings(people: Ids) -> Vectors:
    """New photos, which score from 0.35 to 0.67 against their person's references."""
    noise = np.random.default_rng(10).uniform(CLEAREST, BLURRIEST, (len(people), 1))
    return _photos(people, noise.astype(np.float32), seed=11)


def names(people: Ids) -> list[str]:
    return [f"person {person}" for person in people.tolist()]


def cosines(queries: Vectors, rows: Vectors) -> Vectors:
    """Computed in float64 and rounded once, with no code from any engine."""
    wide = normalise(queries.astype(np.float64))
    blocks = np.array_split(rows, len(rows) // 4096 + 1)
    scores = [wide @ normalise(block.astype(np.float64)).T for block in blocks]
    return np.hstack(scores).astype(np.float32)


def best_of_each(scores: Vectors, people: Ids) -> Ids:
    """Each person's best row for one query, best first."""
    order = np.argsort(-scores, kind="stable")
    return order[np.sort(np.unique(people[order], return_index=True)[1])]


def _photos(people: Ids, noise: np.float32 | NDArray[np.float32], seed: int) -> Vectors:
    vectors = unit_vectors(len(people), DIM, seed)
    vectors *= noise
    vectors += unit_vectors(int(people.max()) + 1, DIM, seed=12)[people]
    return normalise(vectors)
