"""Which column is which: a name or an only candidate settles it, and all else is a question."""

import csv
import json
import uuid
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from pyarrow import feather

import truenear as tn

X = np.float32([[0.5, -1.25, 0.75], [2.5, 0.125, 1.5], [-3.5, 4.25, 0.25]])
NAMES = ["Ada", "Bob", "Cy"]
FEATURES = pd.DataFrame(X, columns=["height", "width", "depth"])
SAVERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "json": lambda frame, path: frame.to_json(path, orient="records", indent=1),
}


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=SAVERS)
def read(request):
    def save_and_read(frame, **keywords):
        SAVERS[request.param](frame, f"rows.{request.param}")
        return tn.read(f"rows.{request.param}", **keywords)

    return save_and_read


def read_table(columns, **keywords):
    pq.write_table(pa.table(columns), "rows.parquet")
    return tn.read("rows.parquet", **keywords)


def assert_rows(rows, ids=None, labels=None, left_out=(), vectors=X, metadata=()):
    assert rows.vectors.tolist() == np.float32(vectors).tolist()
    assert [None if each is None else each.tolist() for each in (rows.ids, rows.labels)] == [
        ids,
        labels,
    ]
    assert rows.left_out == tuple(left_out)
    assert list(rows.metadata[0] if rows.metadata else ()) == list(metadata)


@pytest.mark.parametrize("save", ["to_parquet", "to_feather", "to_csv"])
@pytest.mark.parametrize("ids", [[1, 2, 3], [10, 20, 30], [0, 1, 2], [7, 3, 9], NAMES])
def test_a_named_index_is_the_ids(save, ids):
    frame = pd.DataFrame({"id": ids, "embedding": X.tolist()}).set_index("id")
    getattr(frame, save)(name := f"rows.{save[3:]}")
    assert_rows(tn.read(name), ids)


def test_an_index_outranks_a_name_but_not_an_id():
    frame = pd.DataFrame({"sku": [4, 5, 6], "name": NAMES, "embedding": list(X)}).set_index("sku")
    frame.to_parquet("rows.parquet")
    assert_rows(tn.read("rows.parquet"), [4, 5, 6], metadata=["name"])
    frame.rename(columns={"name": "id"}).to_parquet("rows.parquet")
    assert_rows(tn.read("rows.parquet"), NAMES, metadata=["sku"])


@pytest.mark.parametrize(("index", "ids"), [(range(3), None), (range(5, 8), [5, 6, 7])])
def test_an_unnamed_index_is_the_ids_unless_it_is_row_numbers(index, ids):
    pd.DataFrame({"embedding": list(X)}, index).to_parquet("rows.parquet")
    assert_rows(tn.read("rows.parquet"), ids)


def test_an_index_that_is_row_numbers_at_first():
    index = [*range(150), 200]
    pd.DataFrame(np.full((151, 2), 0.5), index).to_csv("rows.csv")
    assert tn.read("rows.csv").ids.tolist() == index


def test_two_indexes_are_a_question():
    frame = pd.DataFrame({"a": NAMES, "b": [1, 2, 3], "embedding": list(X)}).set_index(["a", "b"])
    frame.to_parquet("rows.parquet")
    with pytest.raises(tn.InputError, match="ids_from='a'"):
        tn.read("rows.parquet")


def test_numbered_columns_beside_a_named_one(read):
    frame = pd.DataFrame(X).rename(columns=str).assign(person=NAMES)
    assert_rows(read(frame), metadata=["person"])


@pytest.mark.parametrize("header", ["1,2,3,person", "id,400,410,420"])
def test_other_numbers_in_a_header_are_a_question(header):
    rows = (f"{a},{b},{c},{name}" for (a, b, c), name in zip(X, NAMES, strict=True))
    if header.startswith("id"):
        rows = (f"{name},{a},{b},{c}" for (a, b, c), name in zip(X, NAMES, strict=True))
    Path("rows.csv").write_text("\n".join([header, *rows]))
    with pytest.raises(tn.InputError, match="header=True"):
        tn.read("rows.csv")
    assert np.array_equal(tn.read("rows.csv", header=True).vectors, X)


@pytest.mark.parametrize(
    ("name", "values"), [("y", [0, 1, 2]), ("target", [0.0, 1.0, 0.0]), ("target", [0.0] * 3)]
)
@pytest.mark.parametrize("place", [0, 1, 3])
def test_whole_numbers_beside_named_features_are_a_question(read, name, values, place):
    frame = FEATURES.copy()
    frame.insert(place, name, values)
    with pytest.raises(tn.InputError, match=f"labels_from='{name}'"):
        read(frame)
    assert_rows(read(frame, labels_from=name), labels=list(map(int, values)))
    assert_rows(read(frame, vectors_from="height,width,depth"), metadata=[name])


def test_a_class_that_savetxt_wrote_as_floats_is_a_question():
    np.savetxt("rows.txt", np.column_stack([X, [0, 1, 1]]))
    with pytest.raises(tn.InputError, match="labels_from=3"):
        tn.read("rows.txt")
    np.savetxt("rows.txt", sparse := np.column_stack([X, [0, 0, 0]]))
    assert_rows(tn.read("rows.txt"), vectors=sparse)


@pytest.mark.parametrize("sizes", [[640, 480, 320], [1.5, 2.5, 0.5]])
def test_numbers_that_are_left_over_are_not_the_vectors(sizes):
    others = {"id": [1, 2, 3], "width": sizes, "height": sizes}
    with pytest.raises(tn.Error, match="'clip' holds binary"):
        read_table(others | {"clip": [row.tobytes() for row in X]})
    with pytest.raises(tn.InputError, match="'box', 'clip'"):
        read_table({"box": [[1, 2]] * 3, "clip": [row.tobytes() for row in X]})
    assert_rows(
        read_table(others | {"clip": list(map(str, X.tolist()))}),
        [1, 2, 3],
        metadata=["width", "height"],
    )


def test_counts_beside_text_are_a_question(read):
    frame = pd.DataFrame({"id": [1, 2, 3], "width": [6, 4, 3], "height": [4, 3, 2], "alt": NAMES})
    with pytest.raises(tn.InputError, match="vectors_from='width:height'"):
        read(frame)


@pytest.mark.parametrize("name", ["Total", "TOTAL", "Average"])
def test_a_total_is_a_question(read, name):
    frame = pd.DataFrame(np.vstack([X, X.sum(axis=0)])).add_prefix("v").assign(id=[*NAMES, name])
    with pytest.raises(tn.InputError, match=r"footer=1.*footer=0"):
        read(frame)
    assert_rows(read(frame, footer=1), NAMES, left_out=["the last 1 of its rows"])
    assert len(read(frame, footer=0)) == 4


def test_a_total_under_any_name_is_known_by_its_values(rng):
    rows = rng.random((20, 4)).round(3)
    frame = pd.DataFrame(np.vstack([rows, rows.sum(axis=0)]), [*map(str, range(20)), "Gesamt"])
    frame.to_csv("rows.csv")
    with pytest.raises(tn.InputError, match=r"line 22.*footer=1"):
        tn.read("rows.csv")
    assert np.array_equal(tn.read("rows.csv", footer=1).vectors, np.float32(rows))


@pytest.mark.parametrize("kind", ["dia", "csr", "csc", "coo", "bsr"])
def test_a_sparse_matrix_is_refused(kind):
    scipy.sparse.save_npz("rows.npz", scipy.sparse.csr_matrix(X).asformat(kind))
    with pytest.raises(tn.InputError, match="sparse"):
        tn.read("rows.npz")


def test_what_is_not_used_is_reported():
    np.savez("rows.npz", vectors=X, weights=[1.5, 2])
    assert_rows(tn.read("rows.npz"), left_out=["array 'weights'"])
    Path("rows.csv").write_text("Faces\n" + FEATURES.to_csv(index=False), newline="")
    assert_rows(tn.read("rows.csv"), left_out=["line 1"])


def test_ids_beyond_int64():
    columns = {"id": pa.array([1, 2, 2**63 + 7], pa.uint64()), "vector": list(X)}
    with pytest.raises(tn.InputError, match=r"row 2.*text_keys=True"):
        read_table(columns)
    expected = ["1", "2", "9223372036854775815"]
    assert_rows(read_table(columns, text_keys=True), expected)
    np.savez("rows.npz", ids=columns["id"].to_numpy(), vectors=X)
    assert_rows(tn.read("rows.npz", text_keys=True), expected)


def test_an_empty_label_is_none_and_ids_beside_a_gap_are_integers(read):
    frame = pd.DataFrame({"id": [101.0, 2.0**40, 3.0], "label": ["a", "", None], "v": X.tolist()})
    assert_rows(read(frame), [101, 2**40, 3], ["a", None, None])


@pytest.mark.parametrize("stored_as", [pa.uuid(), pa.binary(16)])
def test_uuids_and_paths_are_ids(stored_as):
    ids = [uuid.UUID(int=2**127 + number) for number in range(3)]
    column = pa.array([each.bytes for each in ids], stored_as)
    assert_rows(read_table({"id": column, "vector": list(X)}), list(map(str, ids)))
    gallery = tn.Gallery(3)
    gallery.add(X, ids, [Path("a/b.jpg")] * 3)
    assert (gallery.ids.tolist(), gallery.labels[0]) == (list(map(str, ids)), "a/b.jpg")
    assert ids[1] in gallery
    assert np.array_equal(gallery.get(ids[1]), X[1])


def test_sparks_vectors():
    dense = {"type": 1, "size": None, "indices": None, "values": [0.5, 0.0, 1.5]}
    sparse = {"type": 0, "size": 3, "indices": [2], "values": [2.5]}
    expected = [[0.5, 0, 1.5], [0, 0, 2.5]]
    assert_rows(read_table({"features": [dense, sparse]}), vectors=expected)
    assert_rows(read_table({"features": [dense]}), vectors=expected[:1])
    Path("rows.jsonl").write_text("\n".join(json.dumps({"f": each}) for each in (dense, sparse)))
    assert_rows(tn.read("rows.jsonl"), vectors=expected)
    with pytest.raises(tn.FileError, match="row 1: not a sparse vector"):
        read_table({"features": [dense, sparse | {"indices": [3]}]})


def test_a_batch_of_one_in_each_row(read):
    assert_rows(read(pd.DataFrame({"id": NAMES, "embedding": X[:, None].tolist()})), NAMES)


@pytest.mark.parametrize("shape", [(3, 1, 3), (3, 3, 1, 1)])
def test_arrays_with_axes_of_length_one(shape):
    np.save("rows.npy", X.reshape(shape))
    np.savez("rows.npz", ids=NAMES, vectors=X.reshape(shape))
    assert_rows(tn.read("rows.npy"))
    assert_rows(tn.read("rows.npz"), NAMES)


def test_several_vectors_in_a_row_are_refused():
    with pytest.raises(tn.FileError, match="expected 1 vector in column 'embedding' but found 3"):
        read_table({"embedding": [X.tolist()]})


def test_list_views_and_inner_columns():
    view = pa.array(X.tolist(), pa.list_view(pa.float32()))
    feather.write_feather(pa.table({"v": view, "meta": [{"who": n} for n in NAMES]}), "rows.arrow")
    assert_rows(tn.read("rows.arrow", labels_from="meta.who"), labels=NAMES)


@pytest.mark.filterwarnings("ignore:.*Feather V1")
def test_the_first_version_of_feather():
    feather.write_feather(FEATURES.assign(id=NAMES), "rows.feather", version=1)
    assert_rows(tn.read("rows.feather"), NAMES)


def test_links_in_hdf5():
    with h5py.File("inner.h5", "w") as file:
        file["x"] = X
    with h5py.File("rows.h5", "w") as file:
        file.update(vectors=h5py.ExternalLink("inner.h5", "x"), ids=[4, 5, 6])
        file["loop"] = h5py.SoftLink("/")
    assert_rows(tn.read("rows.h5"), [4, 5, 6])
    Path("inner.h5").unlink()
    with pytest.raises(tn.FileError, match="'vectors' links to a file or item that is missing"):
        tn.read("rows.h5")


def test_the_csv_modules_limit_is_left_alone(read):
    before = csv.field_size_limit(100)
    try:
        vector = np.linspace(0, 1, 20_000, dtype=np.float32).round(4)
        assert_rows(read(pd.DataFrame({"embedding": [vector.tolist()]})), vectors=[vector])
        assert csv.field_size_limit() == 100
    finally:
        csv.field_size_limit(before)


@pytest.mark.parametrize("orient", ["split", "columns", "index"])
def test_pandas_other_shapes_of_json(orient):
    pd.DataFrame({"id": NAMES, "embedding": X.tolist()}).to_json("rows.json", orient=orient)
    assert_rows(tn.read("rows.json"), NAMES)


def test_vectors_by_name():
    Path("rows.json").write_text(json.dumps(dict(zip(NAMES, X.tolist(), strict=True))))
    assert_rows(tn.read("rows.json"), NAMES)


@pytest.mark.parametrize("embedding", [[None] * 3, [b"a", b"bc", b"def"]])
def test_a_column_that_is_named_for_the_vectors_is_not_passed_over(embedding):
    for others in ({"box": [[1, 2]] * 3}, {"x1": X[:, 0], "x2": X[:, 1]}):
        with pytest.raises(tn.InputError, match="'embedding'"):
            read_table(others | {"embedding": embedding})


def test_a_total_that_is_named_in_a_column_with_no_role(read):
    frame = pd.DataFrame(X).add_prefix("v").assign(id=[1, 2, 3], person=["a", "b", "Total"])
    with pytest.raises(tn.InputError, match="footer=1"):
        read(frame)
    words = ["a", "b", "all"]
    assert_rows(read(pd.DataFrame({"id": words, "embedding": X.tolist()})), words)


def test_numbers_as_names_that_do_not_count_or_that_repeat():
    pd.DataFrame(X, columns=[400, 410, 430]).to_csv("rows.csv", index=False)
    with pytest.raises(tn.InputError, match="header=True"):
        tn.read("rows.csv")
    pd.DataFrame(X, columns=["v0", "v1", "v0"]).to_csv("rows.csv", index=False)
    assert_rows(tn.read("rows.csv"))
