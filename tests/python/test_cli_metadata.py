"""Metadata through the readers and the commands."""

import datetime as dt
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import truenear as tn
from commands import run

ROWS = [
    {"tenant": "acme", "year": 2019, "price": 1.5, "open": True, "zip": "01234", "text": "=1,\n"},
    {"tenant": "acme", "year": 2**60 + 1, "price": 2.0, "open": False, "zip": "98765"},
    {"tenant": "NA", "year": 2021, "price": -0.25, "open": True, "zip": "55555", "text": "é" * 300},
]
FRAME = pd.DataFrame({"id": ["a", "b", "c"], "embedding": np.eye(3).tolist()}).join(
    pd.DataFrame(ROWS)
)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_parquet("rows.parquet")
    np.save("query.npy", np.array([[1.0, 0.5, 0.1]]))


def test_every_table_gives_the_same_metadata():
    FRAME.to_csv("rows.csv", index=False)
    FRAME.to_csv("german.csv", index=False, sep=";", decimal=",")
    FRAME.to_json("rows.jsonl", orient="records", lines=True)
    nested = [{"id": at, "values": [1.0, at], "metadata": row} for at, row in enumerate(ROWS)]
    Path("nested.json").write_text(json.dumps(nested))
    for name in ("rows.parquet", "rows.csv", "german.csv", "rows.jsonl", "nested.json"):
        rows = tn.read(name)
        assert (repr(rows.metadata), rows.left_out) == (repr(ROWS), ()), name
        assert [row for some in tn.read_batches(name, 2) for row in some.metadata] == ROWS


def test_a_column_has_one_type_over_all_rows_and_files():
    Path("shards").mkdir()
    Path("shards/1.csv").write_text('vector,code,n\n"[1,2]",1.50,1\n"[1,2]",7,NA\n')
    Path("shards/2.csv").write_text('vector,code,n,more\n"[1,2]",x,0.5,\n')
    wanted = [{"code": "1.50", "n": 1}, {"code": "7"}, {"code": "x", "n": 0.5}]
    assert tn.read("shards").metadata == wanted
    run("add g.tn shards/2.csv")
    run("add g.tn shards/1.csv")
    assert tn.open("g.tn").get_metadata([1, 2, 0]) == wanted
    assert "'code' (string)" in run("add g.tn shards/1.csv shards/1.csv").output
    assert tn.open("g.tn").get_metadata(3) == wanted[0]
    Path("words.csv").write_text('vector,n\n"[1,2]",many\n')
    assert "give --metadata-from" in run("add g.tn words.csv", 1).output
    Path("mixed.jsonl").write_text('{"vector":[1],"page":1}\n{"vector":[2],"page":"ii"}\n')
    assert tn.read("mixed.jsonl").metadata == [{"page": "1"}, {"page": "ii"}]


def test_a_typeset_minus_and_infinity_are_numbers():
    Path("a.csv").write_text('vector,n\n"[1,2]",\N{MINUS SIGN}1.5\n"[1,2]",inf\n', "utf-8")
    assert tn.read("a.csv").metadata == [{"n": -1.5}, {"n": np.inf}]


@pytest.mark.parametrize(
    ("name", "text", "wanted"),
    [
        ("a.csv", 'vector,year,x\n"[1,2]",NA,1\n', {"x": 1}),
        ("a.csv", 'vector,note,note\n"[1,2]",a,b\n', {"note": "a"}),
        ("a.tsv", "vector\tgenres\n[1.5,2]\t1,20\n", {"genres": "1,20"}),
        ("a.jsonl", '{"vector": [1], "text": "a\\ud83d", "\\ud83d": 1}', {"text": "a\\ud83d"}),
        (
            "a.jsonl",
            json.dumps({"vector": [1], "x": 1, "counts": dict.fromkeys(range(300), 1)}),
            {"x": 1},
        ),
    ],
    ids=range(5),
)
def test_an_odd_column_does_not_stop_a_file(name, text, wanted):
    Path(name).write_text(text)
    run(f"add g.tn {name}")
    assert tn.open("g.tn").get_metadata(0) == wanted


def test_a_date_that_python_lacks_is_left_out():
    never, large = pa.array([2**62], pa.timestamp("us")), pa.array([10**20], pa.decimal128(30, 0))
    pq.write_table(pa.table({"vector": [[1.0]], "expires": never, "n": large}), "a.parquet")
    assert "left out column 'expires'" in run("add g.tn a.parquet").output
    assert tn.open("g.tn").get_metadata(0) == {"n": 1e20}


def test_arrays_of_the_rows_length_are_metadata():
    np.savez("a.npz", vectors=np.eye(2), texts=["a", "b"], year=[1, 2], other=[1, 2, 3])
    rows = tn.read("a.npz")
    assert rows.metadata == [{"texts": "a", "year": 1}, {"texts": "b", "year": 2}]
    assert rows.left_out == ("array 'other'",)


def test_add_says_what_it_stored_and_what_it_left_out():
    FRAME.assign(image=[b"1", b"22", b"333"]).to_parquet("rows.parquet")
    assert "metadata from 'tenant' (string), 'year' (int64)" in (
        said := run("add all.tn rows.parquet").output
    )
    assert "left out column 'image'" in said
    assert (
        "left out column 'price'" in run("add g.tn rows.parquet --metadata-from year,tenant").output
    )
    assert json.loads(run("info g.tn --json").stdout)["columns"] == {
        "year": "int64",
        "tenant": "string",
    }
    run("add none.tn rows.parquet --metadata-from none")
    assert tn.open("none.tn").columns == {}
    assert "no column 'yaer'" in run("add g.tn rows.parquet --metadata-from yaer", 1).output


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "tn"])
def test_an_export_reads_back(suffix):
    rows = [row | {"id": "own", "v0": 1, "vector": "no", "place": "51.5, -0.12"} for row in ROWS]
    if suffix in ("jsonl", "tn"):
        rows[2] |= {"pages": [1, 2], "object": {"a": 1}}
    if suffix != "csv":
        rows[0]["tags"] = ["x", "y"]
    if suffix in ("parquet", "tn"):
        rows[1]["when"] = dt.datetime(2024, 1, 2, tzinfo=dt.timezone.utc)
    with tn.create("g.tn", 3) as gallery:
        gallery.add(np.eye(3), metadata=rows)
    run(f"export g.tn -o out.{suffix}")
    assert tn.read(f"out.{suffix}").metadata == rows
    assert "metadata is left out" in run("export g.tn -o out.npz").output


@pytest.mark.parametrize("gallery", ["g.tn", "rows.parquet"])
def test_the_searching_commands_filter_and_show(gallery):
    run("add g.tn rows.parquet")

    def lines(command):
        arguments = f"""{command} --where '{{"year": {{"$gt": 2020}}}}' --show zip --format jsonl"""
        return list(map(json.loads, run(arguments).stdout.splitlines()))

    assert [hit["zip"] for hit in lines(f"search {gallery} query.npy")] == ["98765", "55555"]
    assert [hit["zip"] for hit in lines(f"neighbors {gallery}")] == ["55555", "98765"]
    assert [row["zip"] for row in lines(f"cluster {gallery} --threshold 0")] == ["98765", "55555"]
    (pair,) = lines(f"dedup {gallery} --threshold 0")
    assert (pair["left_zip"], pair["right_zip"]) == ("98765", "55555")
    (match,) = lines("identify rows.parquet query.npy --labels-from tenant --threshold 0")
    assert (match["label"], match["zip"]) == ("acme", "98765")
    assert "'=1," in run(f"search {gallery} query.npy --show text").stdout


def test_remove_takes_conditions_and_refuses_slips():
    days = pd.date_range("2024-01-01", periods=3, tz="UTC")
    FRAME.assign(when=days).to_parquet("rows.parquet")
    run("add g.tn rows.parquet")
    assert (
        "no column 'tennant'"
        in run("""remove g.tn --where '{"tennant": {"$ne": "x"}}'""", 1).output
    )
    for slip in ("year>3", "null", '{"year": 1, "year": 2}'):
        assert "must be JSON" in run(f"remove g.tn --where '{slip}'", 2).output
    run("""remove g.tn --where '{"when": {"$lte": {"$date": "2024-01-02T00:00:00Z"}}}'""")
    assert tn.open("g.tn").ids.tolist() == ["c"]
