"""Rows to cut into shards, and the one gallery that they are compared with."""

import dask.array as da
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import truenear as tn

DIM = 4
CHUNKS = (25, 1, 0, 34)
ROWS = sum(CHUNKS)
# UTF-16 and case-blind orders both differ from that of the UTF-8 bytes.
PREFIXES = ["a", "B", "\uff5e", "\U0001f600", "é"]


def tied_vectors(count, seed):
    """Few different values, so that most scores are tied across shards."""
    return np.random.default_rng(seed).choice(np.array([-1, 1, 2], np.float32), (count, DIM))


VECTORS, QUERIES = tied_vectors(ROWS, 0), tied_vectors(7, 1)
NUMBERS = np.random.default_rng(2).permutation(ROWS) - 9


def keys_of(kind):
    """Ids, and labels that the first shard lacks and the last has only in part."""
    labels = [None if row < CHUNKS[0] or row % 7 == 0 else row % 6 for row in range(ROWS)]
    if kind is int:
        return NUMBERS.tolist(), labels
    ids = [f"{PREFIXES[number % 5]}{number}" for number in NUMBERS]
    return ids, [label if label is None else f"label {label}" for label in labels]


def in_chunks(vectors=VECTORS, chunks=CHUNKS):
    return da.from_array(vectors, chunks=(chunks, 3))


def one_gallery(metric="cosine", ids=None, labels=None):
    gallery = tn.Gallery(DIM, metric)
    gallery.add(VECTORS, ids, labels)
    return gallery


def assert_same(found, expected):
    """Every public array of two results has the same type, shape and bits."""
    assert type(found) is type(expected)
    fields = {name: getattr(expected, name) for name in dir(expected) if name[0] != "_"}
    arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
    assert "scores" in arrays
    for name, theirs in arrays.items():
        ours = getattr(found, name)
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), name
        if ours.dtype == object:
            assert repr(ours.tolist()) == repr(theirs.tolist()), name
        else:
            assert ours.tobytes() == theirs.tobytes(), name


def assert_same_call(twins, method, *arguments, **keywords):
    assert_same(*(getattr(gallery, method)(*arguments, **keywords) for gallery in twins))


def write_parquet(path, rows, **columns):
    vectors = pa.FixedSizeListArray.from_arrays(VECTORS[rows].ravel(), DIM)
    pq.write_table(pa.table({"vector": vectors, **columns}), path)


def write_gallery(path, rows, metric="cosine", model=None, ids=None):
    with tn.create(path, DIM, metric, model=model) as gallery:
        gallery.add(VECTORS[rows], np.arange(ROWS)[rows] if ids is None else ids)
