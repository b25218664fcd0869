"""Generated data sets: ordinary ones, and those that are hard on 8-bit codes."""

import numpy as np

from bench.data import Dataset, Vectors, gaussian, normalise, unit_vectors

VALUES = 51_200_000  # 100,000 x 512, or 205 MB.
DIM = 512
QUERIES = 2000
CLUSTERS = 20


def ordinary(dim: int = DIM) -> Dataset:
    return gaussian(VALUES // dim, dim, QUERIES)


def clusters() -> Dataset:
    """Shuffled near-duplicates, 0.001 from their centre, where an 8-bit code errs by about 0.007.

    Each query is near one centre, so a twentieth of the rows look equally good.
    """
    noise, centres = ordinary(), unit_vectors(CLUSTERS, DIM, seed=3)
    random = np.random.default_rng(4)

    def around_centres(offsets: Vectors) -> Vectors:
        return normalise(centres[random.integers(CLUSTERS, size=len(offsets))] + offsets)

    return Dataset(around_centres(noise.rows / 1000), around_centres(noise.queries / 3), "cosine")


def near_duplicates() -> Dataset:
    """The same with queries that are near-duplicates too, so that even float32 scores tie."""
    count, dim = 80_000, 384
    centres = unit_vectors(15, dim, seed=9)[
        np.random.default_rng(10).integers(15, size=count + QUERIES)
    ]
    vectors = normalise(centres + unit_vectors(count + QUERIES, dim, seed=11) / 1000)
    return Dataset(vectors[:count], vectors[count:], "cosine")


def two_clouds() -> Dataset:
    """Gaussian clouds at +3 and -3 in every value, so that no one centre suits both."""
    count, random = 80_000, np.random.default_rng(12)
    vectors = random.standard_normal((count + QUERIES, 256), np.float32)
    vectors += random.choice(np.array([-3, 3], np.float32), (len(vectors), 1))
    return Dataset(vectors[:count], vectors[count:], "l2")


def drifting() -> Dataset:
    """Added in 40 batches. The last 30, and the queries, are shifted by three deviations."""
    count = 40_000
    vectors = np.random.default_rng(13).standard_normal((count + QUERIES, 256), np.float32)
    vectors[count // 4 :] += 3
    return Dataset(vectors[:count], vectors[count:], "l2", batches=40)


def low_rank(zero_rows: int = 0) -> Dataset:
    """Rows near a space of 32 dimensions, added in batches, of which the first may be zeros."""
    count, dim, random = 80_000, 384, np.random.default_rng(14)
    vectors = random.standard_normal((count + QUERIES, 32), np.float32) @ unit_vectors(32, dim, 15)
    vectors += unit_vectors(len(vectors), dim, seed=16) / 2
    vectors[:zero_rows] = 0
    return Dataset(vectors[:count], vectors[count:], "l2", batches=800)


def wild_norms() -> Dataset:
    """Lengths from 0.0001 to 10,000, and unit queries, under `l2`.

    The nearest rows are short ones, which vanish beside any scale or centre that long ones set.
    """
    data = ordinary()
    lengths = 10 ** np.random.default_rng(5).uniform(-4, 4, (len(data.rows), 1))
    return Dataset(data.rows * lengths.astype(np.float32), data.queries, "l2")


def worst_first() -> Dataset:
    """Rows whose score rises from -0.9 to 0.9 for every query, so a running cutoff always lags."""
    noise, direction = ordinary(), unit_vectors(1, DIM, seed=6)
    across = normalise(noise.rows - (noise.rows @ direction.T) * direction)
    along = np.linspace(-0.9, 0.9, len(across), dtype=np.float32)[:, None]
    rows = along * direction + np.sqrt(1 - along**2) * across
    return Dataset(rows, normalise(direction + noise.queries / 100), "cosine")


def all_equal() -> Dataset:
    data = gaussian(1, DIM, QUERIES)
    return Dataset(np.repeat(data.rows, VALUES // DIM, axis=0), data.queries, "cosine")
