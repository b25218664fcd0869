"""The same index in truenear.faiss and in FAISS."""

import faiss as real
import numpy as np

import truenear.faiss as ours

DIM = 8
KINDS = [
    (description, metric)
    for description in ("Flat", "IDMap,Flat", "IDMap2,Flat")
    for metric in (ours.METRIC_INNER_PRODUCT, ours.METRIC_L2)
]


def whole_numbers(rng, count):
    """Small enough that FAISS's float32 sums are exact too, and large enough not to tie."""
    return rng.integers(-700, 700, (count, DIM)).astype(np.float32)


def twins(description, metric, rng, count=30):
    vectors, ids = whole_numbers(rng, count), rng.integers(0, 20, count)  # with repeats
    pair = [faiss.index_factory(DIM, description, metric) for faiss in (ours, real)]
    for index in pair:
        index.add(vectors) if description == "Flat" else index.add_with_ids(vectors, ids)
    return pair


def assert_same(pair, call):
    mine, theirs = (found if isinstance(found, tuple) else (found,) for found in map(call, pair))
    for one, other in zip(mine, theirs, strict=True):
        # FAISS gives an empty range search float32 ids.
        np.testing.assert_array_equal(one, other, strict=np.size(other) > 0)
