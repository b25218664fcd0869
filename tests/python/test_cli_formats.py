"""The formats that commands read and write."""

import sys
from pathlib import Path

import h5py
import numpy as np
import pyarrow.parquet as pq
import pytest

import truenear as tn
from commands import run, stored
from gallery_files import names_in
from truenear._readers import source
from truenear.cli.tables import TableFormat, TableOutput

ROWS = "id,label,v0,v1\n10,,0.5,0.5\n11,,1.5,0.5\n12,=1+1,4.5,0.5\n"
QUERIES = '{"id": "007", "vector": [0.5, 0.5]}\n{"id": "b", "vector": [4.5, 0.5]}\n'
SEARCH = "search rows.csv queries.jsonl --metric l2 -k 2"
HITS = {
    "query": ["007", "007", "b", "b"],
    "rank": [1, 2, 1, 2],
    "id": [10, 11, 12, 11],
    "score": [0, 1, 0, 3],
    "label": [None, None, "=1+1", None],
}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(source, "VALUES_PER_BATCH", 2)
    Path("rows.csv").write_text(ROWS)
    Path("queries.jsonl").write_text(QUERIES)


def test_files_bring_their_own_ids_and_labels():
    lines = run(SEARCH).stdout.splitlines()
    assert lines[1:] == ["007,1,10,0.0,", "007,2,11,1.0,", "b,1,12,0.0,'=1+1", "b,2,11,3.0,"]


def test_binary_results():
    for suffix in ("parquet", "npz", "ivecs"):
        run(f"{SEARCH} -o out.{suffix}")
    assert pq.read_table("out.parquet").to_pydict() == HITS
    with np.load("out.npz") as archive:
        assert {name: array.tolist() for name, array in archive.items()} == HITS | {
            "label": ["", "", "=1+1", ""],
            "has_label": [False, False, True, False],
        }
    assert np.fromfile("out.ivecs", "<i4").tolist() == [2, 10, 11, 2, 12, 11]


def test_no_hits_still_make_a_typed_table():
    for suffix in ("parquet", "npz"):
        run(f"search rows.csv queries.jsonl --threshold 2 -o out.{suffix}")
    types = list(map(str, pq.read_schema("out.parquet").types))
    assert types == ["string", "int64", "int64", "float", "string"]
    with np.load("out.npz") as archive:
        assert (archive["score"].shape, archive["score"].dtype) == ((0,), np.float32)


def test_a_table_takes_lists_and_gaps():
    with TableOutput(Path("out.jsonl"), TableFormat.JSONL).open({"a": float, "b": float}) as table:
        table.write(np.float32([0.1, np.nan]), [None, np.float32(0.1)])
    assert Path("out.jsonl").read_text() == '{"a": 0.1, "b": null}\n{"a": null, "b": 0.1}\n'


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "npz", "ivecs"])
def test_a_late_fault_spares_the_old_output(suffix):
    Path("queries.jsonl").write_text(QUERIES + '{"id": "c", "vector": [1]}')
    Path(f"out.{suffix}").write_text("old")
    before = names_in(".")
    assert "queries.jsonl, line 3" in run(f"{SEARCH} -o out.{suffix}", 1).stderr
    assert (Path(f"out.{suffix}").read_text(), names_in(".")) == ("old", before)


@pytest.mark.parametrize(("last_id", "words"), [("x", "strings"), (2**31, "2147483648")])
def test_ivecs_refuses_ids_that_it_cannot_hold(last_id, words):
    Path("rows.csv").write_text(ROWS.replace("12", str(last_id)))
    assert words in run(f"{SEARCH} -o out.ivecs", 1).stderr
    assert not Path("out.ivecs").exists()


def test_a_missing_extra_gets_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    Path("rows.h5").touch()
    (line,) = run("info rows.h5", 1).stderr.splitlines()
    assert line.endswith("pip install 'truenear[hdf5]'")


def test_an_ann_benchmarks_file_is_gallery_queries_and_metric(rng):
    train, test = rng.random((30, 2)), rng.random((4, 2))
    distances = np.linalg.norm(test[:, None] - train, axis=2)
    with h5py.File("set.hdf5", "w") as file:
        file.update(train=train, test=test, neighbors=distances.argsort(), distances=distances)
        file.attrs["distance"] = "euclidean"
    run("search set.hdf5 set.hdf5 -k 30 -o truth.ivecs")
    expected = tn.read("set.hdf5", vectors_from="neighbors").vectors
    assert np.array_equal(tn.read("truth.ivecs").vectors, expected)
    with h5py.File("set.hdf5", "a") as file:
        file.attrs["distance"] = "manhattan"
    assert "manhattan; give --metric" in run("search set.hdf5 set.hdf5", 1).stderr
    with h5py.File("set.hdf5", "w") as file:
        file.update(train=np.tri(5, dtype=bool), test=np.ones((1, 5), bool))
        file.attrs["distance"] = "hamming"
    assert run("search set.hdf5 set.hdf5 -k 2").stdout.endswith("0,1,4,0.0,\n0,2,3,1.0,\n")


def test_a_message_names_the_flag_for_that_file():
    Path("bare.csv").write_text("7,0.5,0.5\n")
    assert "give --ids-from 0" in run("search bare.csv bare.csv --query-ids-from 0", 1).stderr
    assert "give --query-ids-from 0" in run("search bare.csv bare.csv --ids-from 0", 1).stderr
    assert "7,1,7," in run("search bare.csv bare.csv --ids-from 0 --query-ids-from 0").stdout
    Path("rows.csv").rename("rows")
    assert "--input-format csv" in run("add g.tn rows", 1).stderr
    run("add g.tn rows --input-format csv --text-keys --labels-from none")
    assert [row[:2] for row in stored()] == [("10", None), ("11", None), ("12", None)]


@pytest.mark.parametrize(
    ("name", "text", "flags"),
    [
        ("ids.txt", "\ufeff007\r\nb, c\r\n9\r\n\r\n", ""),
        ("ids.csv", '007\n"b, c"\n9\n', ""),
        ("ids.csv", "n;ID\n1;007\n2;b, c\n3;9\n", ""),
        ("ids.tsv", "n\tphoto\n1\t007\n2\tb, c\n3\t9\n", "--ids-from photo"),
        ("ids.jsonl", '{"id": "007"}\n{"id": "b, c"}\n{"id": 9}\n', ""),
    ],
)
def test_ids_from_a_file_of_their_own(name, text, flags):
    Path(name).write_text(text, encoding="utf-8", newline="")
    run(f"add g.tn rows.csv --ids {name} {flags}")
    assert [row[0] for row in stored()] == ["007", "b, c", "9"]
    run(f"remove g.tn --ids {name} {flags}")
    assert stored() == []


def test_info_and_export_take_a_vector_file():
    assert (
        "rows: 2\ndim: 2\ndtype: none\nmetric: none\nmodel: none\nids: string\n"
        in run("info queries.jsonl").stdout
    )
    run("export rows.csv -o rows.parquet")
    assert run("export rows.parquet").stdout == ROWS.replace("=", "'=")
    assert "truenear add" in run("export rows.csv -o rows.tn", 2).output


def test_integers_join_a_gallery_of_strings():
    run("add g.tn queries.jsonl")
    run("add g.tn rows.csv")
    assert [row[0] for row in stored()] == ["007", "b", "10", "11", "12"]


@pytest.mark.parametrize("flags", ["", "--upsert"])
def test_an_id_that_a_file_repeats(flags):
    Path("rows.csv").write_text(ROWS.replace("12", "10"))
    message = run(f"add g.tn rows.csv {flags}", 1).stderr
    assert "rows 0 and 2 have the same id, 10; give --ids-from none" in message
    assert not Path("g.tn").exists()


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "npz", "parquet", "tn"])
@pytest.mark.parametrize(
    ("ids", "labels"),
    [
        (["007", " a ", "-x", "'=y", "id", "[1, 2]"], ["=1+1", None, 'a,"b', "c\rd\n", "'", "é"]),
        ([5, -1, 2**63 - 1, 0, 3, 4], [None, 0, -7, 1, 1, None]),
        (None, None),
    ],
)
def test_an_export_reads_back(rng, suffix, ids, labels):
    vectors = np.float32(rng.standard_normal((6, 3)) * [1e-30, 1, 1e12])
    with tn.create("g.tn", 3) as gallery:
        gallery.add(vectors, ids, labels)
    run(f"export g.tn -o out.{suffix}")
    assert tn.read(f"out.{suffix}").vectors.tobytes() == vectors.tobytes()
    run(f"add back.tn out.{suffix}")
    assert stored("back.tn") == stored()


@pytest.mark.parametrize(
    "flags", ["--format parquet", "--threshold 1 -o out.ivecs", "--decimal x", "--encoding x"]
)
def test_wrong_usage_exits_with_2(flags):
    assert run(f"search rows.csv queries.jsonl {flags}", 2).stdout == ""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("series.csv", ",0\n0,a\n1,b\n2,a\n"),
        ("frame.csv", ",person\n0,a\n1,b\n2,a\n"),
        ("list.json", '["a", "b", "a"]'),
        ("indented.json", '[\n "a",\n "b",\n "a"\n]\n'),
    ],
)
def test_labels_as_pandas_and_json_save_them(name, text):
    Path(name).write_text(text)
    run(f"add g.tn rows.csv --labels {name}")
    assert [label for _, label, _ in stored()] == ["a", "b", "a"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("g.tn rows.csv --labels person", "for a column, give --labels-from person"),
        ("g.tn rows.csv --labels headed.csv", "is a header, give --header"),
        ("g.tn rows.csv --ids indexed.csv", "as with --ids-from"),
        ("rows.csv g.tn", "name a .tn file first"),
        ("new.npy rows.csv", "name a .tn file first"),
    ],
)
def test_a_slip_in_add_gets_its_remedy(arguments, words):
    Path("headed.csv").write_text("person\na\nb\na\n")
    # An index that does not count from 0 may be what is wanted.
    Path("indexed.csv").write_text(",0\n5,a\n6,b\n7,c\n")
    before = names_in(Path())
    assert words in run(f"add {arguments}", 1).stderr
    assert names_in(Path()) == before
