"""The data sets. Nothing is stored in the checkout."""

import gzip
import os
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bench import glosses
from bench.errors import SetupError

Vectors = NDArray[np.float32]
Ids = NDArray[np.int64]
Metric = Literal["cosine", "l2"]

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


@dataclass(frozen=True)
class Dataset:
    """Rows and a pool of queries. Under `cosine` both have unit length."""

    rows: Vectors
    queries: Vectors
    metric: Metric

    def describe(self) -> str:
        return f"{len(self.rows):,} x {self.rows.shape[1]}, {self.metric}"


def gaussian(row_count: int, dim: int, query_count: int = 4000) -> Dataset:
    """Unit vectors spread evenly over the sphere."""
    return Dataset(
        _unit_vectors(row_count, dim, seed=1), _unit_vectors(query_count, dim, seed=2), "cosine"
    )


def fashion_mnist() -> Dataset:
    """The 60,000 training images as rows and the 10,000 test images as queries."""
    return Dataset(_read_images("train"), _read_images("t10k"), "l2")


def minilm() -> Dataset:
    """Embeddings of 100,000 WordNet glosses as rows and of 1,000 others as queries."""
    rows, queries = 100_000, 1000
    vectors = _load_or_make(
        "minilm-wordnet-v1.npy", lambda: glosses.embed(glosses.read_glosses(rows + queries))
    )
    return Dataset(vectors[:rows], vectors[rows:], "cosine")


# Each is made at its first use, and then shared by the suites.
DATASETS: dict[str, Callable[[], Dataset]] = {
    "gaussian-5k": cache(lambda: gaussian(5000, 512)),
    "gaussian-1m": cache(lambda: gaussian(1_000_000, 512)),
    "fashion-mnist": cache(fashion_mnist),
    "minilm": cache(minilm),
}


def cache_directory() -> Path:
    """Where data that is slow to make is kept."""
    if chosen := os.environ.get("TRUENEAR_BENCH_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "truenear-bench"


def _load_or_make(name: str, make: Callable[[], Vectors]) -> Vectors:
    path = cache_directory() / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        # Renamed when whole, so that an interrupted run leaves nothing that looks finished.
        partial = path.with_suffix(f".{os.getpid()}.npy")
        try:
            np.save(partial, make())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    vectors: Vectors = np.load(path)
    return vectors


def _unit_vectors(count: int, dim: int, seed: int) -> Vectors:
    vectors = np.random.default_rng(seed).standard_normal((count, dim), np.float32)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return vectors


def _read_images(split: str) -> Vectors:
    path = FASHION_MNIST / f"{split}-images-idx3-ubyte.gz"
    if not path.exists():
        raise SetupError(f"{path} is missing: sudo apt-get install dataset-fashion-mnist")
    content = gzip.decompress(path.read_bytes())
    header = struct.Struct(">4I")
    _, count, height, width = header.unpack_from(content)
    pixels = np.frombuffer(content, np.uint8, offset=header.size)
    return pixels.reshape(count, height * width).astype(np.float32)
