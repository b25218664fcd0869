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

from bench import face_like, glosses, resnet
from bench.errors import SetupError

Vectors = NDArray[np.float32]
Ids = NDArray[np.int64]
Metric = Literal["cosine", "l2"]

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
RESNET_POOLED, RESNET_LOCAL = "resnet18-fashion-pooled-v1.npy", "resnet18-fashion-local-v1.npy"
TEST_IMAGES = 2000
MINILM_SENTENCES, MINILM_TOKENS = "minilm-wordnet-v1.npy", "minilm-wordnet-tokens-v1.npy"
MINILM_ROWS, TOKEN_ROWS, TEXT_QUERIES = 100_000, 1_000_000, 1000


@dataclass(frozen=True)
class Dataset:
    """Rows and a pool of queries. Under `cosine` both have unit length."""

    rows: Vectors
    queries: Vectors
    metric: Metric
    batches: int = 1  # The calls in which truenear is given the rows.

    def describe(self) -> str:
        return f"{len(self.rows):,} x {self.rows.shape[1]}, {self.metric}"


def gaussian(row_count: int, dim: int, query_count: int = 4000) -> Dataset:
    """Unit vectors spread evenly over the sphere."""
    return Dataset(
        unit_vectors(row_count, dim, seed=1), unit_vectors(query_count, dim, seed=2), "cosine"
    )


def unit_vectors(count: int, dim: int, seed: int) -> Vectors:
    return normalise(np.random.default_rng(seed).standard_normal((count, dim), np.float32))


def normalise(vectors: Vectors) -> Vectors:
    """Scales to unit length, in place."""
    vectors /= np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return vectors


def face_like_people(
    row_count: int = 100_000, query_count: int = 4000, *, flat: bool = False
) -> Dataset:
    """Generated faces, and new photos of the same people as queries."""
    vectors = normalise(face_like.photos(row_count, query_count, flat=flat))
    return Dataset(vectors[:row_count], vectors[row_count:], "cosine")


def fashion_mnist(folder: Path = FASHION_MNIST) -> Dataset:
    """The 60,000 training images as rows and the 10,000 test images as queries."""
    return Dataset(_read_images("train", folder), _read_images("t10k", folder), "l2")


def minilm() -> Dataset:
    """Embeddings of 100,000 WordNet glosses as rows and of 1,000 others as queries."""
    return _split_text(load_or_make(MINILM_SENTENCES, _embed_glosses))


def minilm_tokens() -> Dataset:
    """The model's outputs for the first million tokens, and for one token of each query's gloss."""
    return _split_text(load_or_make(MINILM_TOKENS, _embed_glosses))


def mpnet(row_count: int = MINILM_ROWS // 2) -> Dataset:
    """Embeddings of glosses in 768 dimensions; by default, as many bytes as `minilm` has."""
    name = f"mpnet-wordnet-{row_count}-v1.npy"

    def make() -> dict[str, Vectors]:
        sentences = glosses.read_glosses(row_count + TEXT_QUERIES)
        return {name: normalise(glosses.mpnet_sentences(sentences))}

    return _split_text(load_or_make(name, make))


def resnet_pooled() -> Dataset:
    """ResNet-18 embeddings of Fashion-MNIST's training images, and of test images as queries."""
    vectors = load_or_make(RESNET_POOLED, _embed_images)
    return Dataset(vectors[:-TEST_IMAGES], vectors[-TEST_IMAGES:], "cosine")


def resnet_local() -> Dataset:
    """Its descriptors of 16 places in each training image, and of one in each test image."""
    vectors = load_or_make(RESNET_LOCAL, _embed_images)
    places = np.random.default_rng(0).integers(resnet.POSITIONS, size=TEST_IMAGES)
    queries = vectors[-TEST_IMAGES:][np.arange(TEST_IMAGES), places]
    return Dataset(vectors[:-TEST_IMAGES].reshape(-1, resnet.LOCAL_DIM), queries, "cosine")


# Each is made at its first use, and then shared by the suites.
DATASETS: dict[str, Callable[[], Dataset]] = {
    "gaussian-5k": cache(lambda: gaussian(5000, 512)),
    "gaussian-1m": cache(lambda: gaussian(1_000_000, 512)),
    "fashion-mnist": cache(fashion_mnist),
    "minilm": cache(minilm),
    "mpnet": cache(mpnet),
    "minilm-tokens": cache(minilm_tokens),
    "resnet": cache(resnet_pooled),
    "resnet-local": cache(resnet_local),
    "face-like": cache(face_like_people),
    "face-like-flat": cache(lambda: face_like_people(flat=True)),
}


def cache_directory() -> Path:
    """Where data that is slow to make is kept."""
    if chosen := os.environ.get("TRUENEAR_BENCH_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "truenear-bench"


def load_or_make(name: str, make: Callable[[], dict[str, Vectors]]) -> Vectors:
    """`make` gives the arrays by file name, since one pass may yield several."""
    folder = cache_directory()
    if not (folder / name).exists():
        folder.mkdir(parents=True, exist_ok=True)
        for made, array in make().items():
            # Renamed when whole, so that an interrupted run leaves nothing that looks finished.
            partial = folder / f"{made}.{os.getpid()}.npy"
            try:
                np.save(partial, array)
                partial.replace(folder / made)
            finally:
                partial.unlink(missing_ok=True)
    vectors: Vectors = np.load(folder / name)
    return vectors


def _split_text(vectors: Vectors) -> Dataset:
    return Dataset(vectors[:-TEXT_QUERIES], vectors[-TEXT_QUERIES:], "cosine")


def _embed_glosses() -> dict[str, Vectors]:
    outputs = glosses.minilm_tokens(glosses.read_glosses(MINILM_ROWS + TEXT_QUERIES))
    random = np.random.default_rng(0)
    queries = [random.choice(tokens) for tokens in outputs[MINILM_ROWS:]]
    return {
        MINILM_SENTENCES: normalise(np.array([tokens.mean(axis=0) for tokens in outputs])),
        MINILM_TOKENS: normalise(np.vstack([np.vstack(outputs)[:TOKEN_ROWS], queries])),
    }


def _embed_images() -> dict[str, Vectors]:
    images = np.vstack([_read_images("train"), _read_images("t10k")[:TEST_IMAGES]])
    pooled, local = resnet.embed(images)
    return {RESNET_POOLED: normalise(pooled), RESNET_LOCAL: normalise(local)}


def _read_images(split: str, folder: Path = FASHION_MNIST) -> Vectors:
    path = folder / f"{split}-images-idx3-ubyte.gz"
    if not path.exists():
        raise SetupError(f"{path} is missing: sudo apt-get install dataset-fashion-mnist")
    content = gzip.decompress(path.read_bytes())
    header = struct.Struct(">4I")
    _, count, height, width = header.unpack_from(content)
    pixels = np.frombuffer(content, np.uint8, offset=header.size)
    return pixels.reshape(count, height * width).astype(np.float32)
