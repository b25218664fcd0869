"""Vectors, ids and labels from pandas and Arrow."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import truenear as tn
from truenear._vectors import as_vectors

ROWS = np.arange(1, 19, dtype=np.float32).reshape(6, 3)
FIXED, VARIABLE = pa.list_(pa.float32(), 3), pa.list_(pa.float64())
BIG = 2**62 + 1  # which float64 would round


def column(kind, rows=ROWS):
    return pa.array(rows.tolist(), kind)


def sliced(kind):
    return pa.array([None, [9, None, 9], *ROWS.tolist(), None], kind)[2:-1]


VECTORS = {
    "frame": lambda: pd.DataFrame(ROWS),
    "mixed frame": lambda: pd.DataFrame(ROWS).astype({0: "int8", 1: "float64"}),
    "nullable frame": lambda: pd.DataFrame(ROWS).astype({0: "Int64", 1: "Float32"}),
    "frame in Arrow": lambda: pd.DataFrame(ROWS).astype("float[pyarrow]"),
    "series of arrays": lambda: pd.Series(list(ROWS), index=range(6, 0, -1)),
    "series of lists": lambda: pd.Series(ROWS.tolist()),
    "its values": lambda: pd.Series(list(ROWS)).to_numpy(),
    "frame of that series": lambda: pd.DataFrame({"embedding": list(ROWS)}),
    "series in Arrow": lambda: pd.Series(column(FIXED), dtype=pd.ArrowDtype(FIXED)),
    "fixed-size list": lambda: column(FIXED),
    "list": lambda: column(VARIABLE),
    "large list": lambda: column(pa.large_list(pa.int8()), ROWS.astype(int)),
    "list view": lambda: column(pa.list_view(pa.float32())),
    "half floats": lambda: pa.FixedSizeListArray.from_arrays(ROWS.astype("f2").ravel(), 3),
    "tensor column": lambda: pa.FixedShapeTensorArray.from_numpy_ndarray(ROWS),
    "sliced fixed-size list": lambda: sliced(FIXED),
    "sliced list": lambda: sliced(VARIABLE),
    "chunked": lambda: pa.chunked_array([sliced(FIXED)[n:m] for n, m in [(0, 2), (2, 2), (2, 6)]]),
    "table of numbers": lambda: pa.table(list(ROWS.T), names=list("abc")),
    "batch of vectors": lambda: pa.record_batch({"embedding": column(VARIABLE)}),
}


@pytest.mark.parametrize("form", VECTORS)
def test_vectors(form):
    gallery, given = tn.Gallery(3, "l2"), VECTORS[form]()
    assert np.array_equal(gallery.get(gallery.add(given)), ROWS)
    assert gallery.search(given, 1).ids.ravel().tolist() == list(range(6))
    assert gallery.add(given[:0]).size == 0


@pytest.mark.parametrize(
    "query",
    [pd.Series(ROWS[2]), pd.Series(ROWS[2], dtype="Int32"), pa.array(ROWS[2]), column(FIXED)[2]],
)
def test_one_vector(query):
    assert tn.search(ROWS, query, 1, "l2").ids.tolist() == [2]


def test_float32_columns_are_not_copied():
    lists = pa.chunked_array([pa.FixedSizeListArray.from_arrays(ROWS.ravel(), 3)])
    for given in (pd.DataFrame(ROWS, copy=False), lists, lists[2:], pa.table({"v": lists})):
        assert np.shares_memory(as_vectors(given, "vectors", 3), ROWS)


@pytest.mark.parametrize(
    ("vectors", "message"),
    [
        (pa.array([[1, 2, 3], None], FIXED), "row 1 of vectors is null"),
        (pa.chunked_array([[[1, 2, 3]], [[1, 2, 3], [1, 2, None]]]), "row 2 .* null at position 2"),
        (pa.array([[1, 2, 3], [1, 2], [1, 2, 3, 4]]), "row 0 has 3 values and row 1 has 2"),
        (pa.chunked_array([[["a", "b", "c"]]] * 2), "real numbers"),
        (pa.array([[[1], [2], [3]]]), "real numbers"),
        (pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())), "real numbers"),
        (pd.MultiIndex.from_tuples([("a", 1)]), "real numbers"),
        (pa.array([1, None, 3]), "row 1 of vectors is null"),
        (pa.scalar(None, FIXED), "vectors is null"),
        (pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((2, 3, 1))), r"shape \[3, 1\]"),
        (pa.table({"id": [1], "v": [[1, 2, 3]]}), "column 'v' of vectors"),
        (pd.DataFrame({"x": [1], "y": [1], "name": ["3"]}), "column 'name' of vectors"),
        (pd.DataFrame({"x": [1, None]}, dtype="Float32"), "row 1 of column 'x' of vectors is null"),
        (pd.DataFrame({"x": [1j]}), "column 'x'"),
        (pd.Series([ROWS[0], None]), "row 1 of vectors is null"),
        (pd.Series([ROWS[0], None]).to_numpy(), "row 1 of vectors must be a vector"),
        (pd.Series([ROWS[0], ROWS[1, :2]]), "row 1 has 2"),
        (pd.Series(["[1, 2, 3]"]), "real numbers"),
    ],
)
def test_faults_are_named(vectors, message):
    with pytest.raises(tn.InputError, match=message):
        tn.Gallery(3).add(vectors)


KEYS = {
    "series": lambda keys: pd.Series(keys, dtype=object, index=[5, 3, 4]),
    "nullable series": lambda keys: pd.Series(pd.array(keys)),
    "extension array": pd.array,
    "index": lambda keys: pd.Index(pd.array(keys)),
    "categories": lambda keys: pd.Series(pd.Categorical(keys, [key for key in keys if key])),
    "series in Arrow": lambda keys: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(keys))),
    "array": pa.array,
    "sliced": lambda keys: pa.array([None, *keys])[1:],
    "chunked": lambda keys: pa.chunked_array([keys[:1], keys[1:]]),
    "dictionary": lambda keys: pa.chunked_array([pa.array(keys).dictionary_encode()]),
    "scalars": lambda keys: list(pa.array(keys)),
}


@pytest.mark.parametrize("keys", [[BIG, -1, 7], ["007", "=1+1", "nan"]], ids=["int", "str"])
@pytest.mark.parametrize("form", KEYS)
def test_ids_and_labels(form, keys):
    wrap, gappy, gallery = KEYS[form], [keys[0], None, keys[2]], tn.Gallery(3)
    with pytest.raises(tn.InputError, match=r"ids\[1\] .* not None"):
        gallery.add(ROWS[:3], wrap(gappy))
    gallery.add(ROWS[:3], wrap(keys), wrap(gappy))
    assert (gallery.ids.tolist(), gallery.labels.tolist()) == (keys, gappy)
    assert np.array_equal(gallery.get(wrap(keys)), ROWS[:3])
    assert gallery.search(ROWS[0], only_labels=wrap(gappy)).ids.size == 3


def test_an_arrow_scalar_is_a_single_key():
    gallery = tn.Gallery(3)
    gallery.add(ROWS, labels=pa.scalar("Ada"))
    assert gallery.labels.tolist() == ["Ada"] * 6
    assert np.array_equal(gallery.get(pa.scalar(4)), ROWS[4])


@pytest.mark.parametrize("labels", [pd.Series([1, None]), pa.array([1.0, 2.0])])
def test_floats_are_no_labels(labels):
    with pytest.raises(tn.InputError, match="float"):
        tn.Gallery(3).add(ROWS[:2], labels=labels)
