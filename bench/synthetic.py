"""Generated data sets of one size in bytes: ordinary ones, and those that codes cannot prune."""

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
