"""Generated rows with the statistics of face embeddings: many people, a few photos of each."""

import numpy as np
from numpy.typing import NDArray

DIM, PHOTOS_PER_PERSON = 512, 20
# The share of a photo's variance that is its person's, and so the score of two photos of one.
LIKENESS = 0.65
# Direction i has a variance of 1 / (i + KNEE), which gives the leading fifth 55% of the whole.
KNEE = 20


def owners(row_count: int) -> NDArray[np.int64]:
    """The person in each row. A person's rows are scattered, as when photos arrive over time."""
    return np.random.default_rng(20).permutation(row_count) // PHOTOS_PER_PERSON


def photos(row_count: int, query_count: int, *, flat: bool) -> NDArray[np.float32]:
    """The rows, then new photos of enrolled people, before they are scaled to unit length.

    Identity and noise have one spectrum, which falls unless `flat`, under a random rotation.
    """
    random = np.random.default_rng(21)
    enrolled = owners(row_count)
    people = np.concatenate([enrolled, random.choice(enrolled, query_count)])
    identities = random.standard_normal((enrolled.max() + 1, DIM), np.float32)
    vectors = random.standard_normal((len(people), DIM), np.float32)
    vectors *= (1 / LIKENESS - 1) ** 0.5
    vectors += identities[people]
    if flat:
        return vectors
    rotation = np.linalg.qr(random.standard_normal((DIM, DIM)))[0]
    deviations = (np.arange(DIM) + KNEE) ** -0.5
    return vectors @ (deviations[:, None] * rotation).astype(np.float32)
