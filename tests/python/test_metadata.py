"""Metadata: what goes in comes out, in every shape, or is refused by name."""

import copy
import datetime as dt
import decimal
import pickle
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import truenear as tn

UTC = dt.timezone.utc
EVERY_TYPE = {
    "integer": -(2**63),
    "real": 0.1,
    "flag": False,
    "text": "naïve\0 😀",
    "empty": "",
    "long": "é" * 500,
    "when": dt.datetime(1901, 5, 6, 7, 8, 9, 10, UTC),
    "local": dt.datetime(2024, 2, 29),
    "tags": ["b", "a", "b"],
    "none": [],
    "nested": {"box": [1, 2.5, None, True], "": {"deep": "x" * 300}},
}


def points(count):
    return np.arange(count, dtype=np.float32)[:, None]


@pytest.fixture(params=["memory", "file"])
def gallery(request, tmp_path):
    is_file = request.param == "file"
    with tn.create(tmp_path / "g.tn", 1, "l2") if is_file else tn.Gallery(1, "l2") as made:
        yield made


def test_every_type_comes_back_from_every_kind_of_copy(gallery, tmp_path):
    rows = [EVERY_TYPE, {}, {"real": 2**62 + 1}]
    gallery.add(points(3), metadata=rows)
    gallery.save(tmp_path / "saved.tn")
    copies = [copy.copy(gallery), pickle.loads(pickle.dumps(gallery))]
    for each in (gallery, *copies, tn.open(tmp_path / "saved.tn")):
        assert repr(each.get_metadata([0, 1, 2])) == repr(rows)
        assert each.search([0], 3).metadata.tolist() == rows
        assert list(each.columns) == list(EVERY_TYPE)
        assert " ".join(each.columns.values()) == (
            "int64 float64 bool string string string timestamp local_timestamp strings strings json"
        )


COLUMNS = {"n": [1, None, 2**60 + 1], "s": ["a", "b", None], "tags": [["x"], [], None]}


@pytest.mark.parametrize(
    "metadata",
    [
        COLUMNS,
        pa.table(COLUMNS),
        pa.table(COLUMNS).to_batches()[0],
        pd.DataFrame(COLUMNS | {"n": pd.array(COLUMNS["n"], "Int64")}, index=[7, 3, 5]),
        pa.table(COLUMNS).to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get),
        pa.table(COLUMNS).to_pylist(),
    ],
    ids=lambda given: type(given).__name__,
)
def test_rows_and_columns_give_the_same(metadata):
    gallery = tn.Gallery(1, "l2")
    gallery.add(points(3), metadata=metadata)
    wanted = [{"n": 1, "s": "a", "tags": ["x"]}, {"s": "b", "tags": []}, {"n": 2**60 + 1}]
    assert gallery.get_metadata([0, 1, 2]) == wanted


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        (np.int32(7), 7),
        (np.float32(0.5), 0.5),
        (np.bool_(True), True),
        (np.array(["a", "b"]), ["a", "b"]),
        (("a",), ["a"]),
        (decimal.Decimal("1.5"), 1.5),
        (uuid.UUID(int=1), str(uuid.UUID(int=1))),
        (dt.date(2020, 1, 2), dt.datetime(2020, 1, 2)),
        (np.datetime64("2020-01-02T03:04:05", "ns"), dt.datetime(2020, 1, 2, 3, 4, 5)),
        (pd.Timestamp("2020-01-02 03:00+02:00"), dt.datetime(2020, 1, 2, 1, tzinfo=UTC)),
        *((missing, None) for missing in (None, np.nan, pd.NA, pd.NaT, np.datetime64("NaT", "s"))),
    ],
)
def test_other_libraries_values(given, stored):
    gallery = tn.Gallery(1, "l2")
    gallery.add([0], metadata={"x": given})
    assert repr(gallery.get_metadata(0).get("x")) == repr(stored)


def holding_itself():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("metadata", "words"),
    [
        ([{}], "metadata for 1 rows, but 2 vectors"),
        ({"a": [1]}, "'a'.* has 1 values, but there are 2 rows"),
        ("text", "must be a list of dicts"),
        ([{}, 5], "row 1 must be an object"),
        ([{}, {1: 2}], "key that is not a string"),
        ([{}, {"a": b"x"}], r"metadata\[1\]\['a'\] has the type bytes"),
        ([{}, {"a": dt.datetime.max.replace(tzinfo=dt.timezone.min)}], "outside the years"),
        ([{}, {"a": 2**63}], "does not fit in int64"),
        ([{}, {"a": "\ud800"}], "not valid Unicode"),
        ([{}, {"a": holding_itself()}], "limit of 64"),
        ([{"a": 1}, {"a": "1"}], "strings in the column 'a', where earlier rows have numbers"),
        ([{"a": 1}, {"a": True}], "booleans in the column 'a'"),
        ([{"new": 1}, {"year": "2020"}], "column 'year' holds numbers, and cannot take strings"),
        ([{}, {str(key): 1 for key in range(65536)}], "limit is 65536"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_bad_metadata_changes_nothing(gallery, metadata, words):
    gallery.add([0], metadata={"year": 2020})
    for change in (gallery.add, gallery.upsert):
        with pytest.raises(tn.InputError, match=words):
            change(points(2), [5, 6], metadata=metadata)
    assert (gallery.ids.tolist(), gallery.columns) == ([0], {"year": "int64"})


def test_a_row_has_a_limit_of_size(gallery):
    with pytest.raises(tn.InputError, match="limit of 64 MiB"):
        gallery.add([0], metadata={"a": "x" * 2**25, "b": "x" * (2**25 + 1)})


def test_updates_merge_and_upserts_replace_or_keep(gallery):
    gallery.add(points(2), metadata={"a": [1, 2], "b": "same"})
    gallery.update_metadata(0, {"a": None, "c": ["x"]})
    assert gallery.get_metadata(0) == {"b": "same", "c": ["x"]}
    gallery.upsert(points(2), [0, 9])
    assert gallery.get_metadata([0, 9]) == [{"b": "same", "c": ["x"]}, {}]
    gallery.upsert(points(1), [1], metadata=[{"d": 1}])
    assert gallery.get_metadata(1) == {"d": 1}
    for ids, words in (([0, 0], "given twice"), ([0, 7], "id 7 is not")):
        with pytest.raises(tn.InputError, match=words):
            gallery.update_metadata(ids, {"b": "other"})
    assert gallery.find({"b": "same"}).tolist() == [0]


def test_a_column_changes_its_type_once_no_other_row_has_it(gallery):
    gallery.add(points(2), metadata={"year": ["2020", "2021"]})
    with pytest.raises(tn.InputError, match="holds strings"):
        gallery.update_metadata(0, {"year": 2020})
    gallery.update_metadata([0, 1], {"year": [2020, 2021]})
    for each in (gallery, tn.open(gallery.path) if gallery.path else gallery):
        assert each.columns == {"year": "int64"}
        assert each.find({"year": {"$gt": 2020}}).tolist() == [1]


def test_a_rollback_undoes_values_and_columns(gallery):
    gallery.add(points(3), metadata={"a": [0, 1, 2]})
    with pytest.raises(KeyError), gallery.transaction():  # noqa: PT012
        gallery.update_metadata(0, {"a": 5, "b": 1})
        gallery.remove([1])
        gallery.add([9], metadata={"a": 1})
        assert gallery.find({"a": {"$gte": 1}}).tolist() == [0, 2, 3]
        raise KeyError
    assert gallery.find({"a": {"$gte": 1}}).tolist() == [1, 2]
    assert gallery.columns == {"a": "int64"}


def test_results_have_it_in_their_own_shape(gallery):
    gallery.add(points(3), metadata={"n": [0, 1, 2], "id": "own", "json": [{"a": 1}, None, [1]]})
    found = gallery.search([[0], [2]], 2)
    within = gallery.search_range([[0], [2]], 1)
    nearest = gallery.neighbors(1)
    gallery.close()
    for each in (found, pickle.loads(pickle.dumps(found))):
        assert [[hit["n"] for hit in hits] for hits in each.metadata] == [[0, 1], [2, 1]]
        assert each.metadata[-1][0] == each.metadata[1, 0] == each[1].metadata[0]
    assert [hit["n"] for hit in within.metadata] == within.ids.tolist()
    assert within[1].metadata[0]["n"] == 2
    assert nearest.metadata[0][0]["n"] == 1
    assert found.to_pandas()["n"].tolist() == [0, 1, 2, 1]
    table = found.to_arrow().to_pydict()
    assert (table["id"], table["metadata.id"]) == ([0, 1, 2, 1], ["own"] * 4)
    assert table["json"] == ['{"a": 1}', None, "[1]", None]
    assert "own" in repr(found)
    with pytest.raises(IndexError):
        found.metadata[0][2]


def test_results_without_any_have_empty_dicts():
    assert tn.search(points(2), points(1), 2, metric="l2").metadata == [[{}, {}]]
