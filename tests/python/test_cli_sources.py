"""Where commands take rows from: several files, pipes, and files of ids or labels."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import truenear as tn
from commands import run, stored
from processes import TIMEOUT_SECONDS

X = np.float32([[0.5, -1.25], [2.5, 0.125], [-3.5, 4.25]])
ROWS = "id,v0,v1\na,0.5,-1.25\nb,2.5,0.125\nc,-3.5,4.25\n"
NAMES = ["Ada", "Bob", "Cy"]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rows.csv").write_text(ROWS)
    Path("shards").mkdir()
    for number, row in zip((1, 2, 10), X, strict=True):
        np.save(f"shards/part{number}.npy", [row])


def piped(data, *arguments):
    command = [sys.executable, "-m", "truenear", *arguments]
    return subprocess.run(command, input=data, capture_output=True, timeout=TIMEOUT_SECONDS)


@pytest.mark.parametrize(
    "path", ["shards", "shards/*.npy", "**/part*", [f"shards/part{n}.npy" for n in (1, 2, 10)]]
)
def test_several_files_come_in_natural_order(path):
    assert np.array_equal(tn.read(path).vectors, X)
    assert [batch.first_row for batch in tn.read_batches(path)] == [0, 1, 2]


def test_a_folders_other_files_are_reported():
    for name in ("README.md", "_SUCCESS", ".part1.crc"):
        Path("shards", name).write_text("x")
    assert run("add g.tn shards").stderr.endswith("; left out file 'shards/README.md'.\n")
    assert [row[2] for row in stored()] == X.tolist()
    assert "one of the inputs" in run("export shards -o shards/part2.npy", 2).stderr


def test_shards_share_one_type_of_key():
    Path("more.csv").write_text("id,label,v0,v1\n7,3,1.5,1.5\n")
    run("add g.tn more.csv rows.csv")
    assert [row[:2] for row in stored()] == [("7", 3), ("a", None), ("b", None), ("c", None)]


def test_row_numbers_that_run_on_through_the_shards_are_no_ids():
    frame = pd.DataFrame({"embedding": list(X)})
    frame[:2].to_parquet("0.parquet")
    frame[2:].to_parquet("1.parquet")
    assert tn.read("*.parquet").ids is None


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("id,v0,v1,v2\nd,0.5,0.5,0.5\n", "rows.csv has the dimension 2, but more.csv 3"),
        ("v0,v1\n0.5,0.5\n", "rows.csv has ids, but more.csv has none"),
        ("id,y,x\nd,0.5,0.5\n", "in the columns ('v0', 'v1'), but more.csv ('y', 'x')"),
        ("id,v0,v1\nd,0.5,x\n", "more.csv"),
    ],
)
def test_shards_that_disagree_add_nothing(text, words):
    Path("more.csv").write_text(text)
    assert words in run("add g.tn rows.csv more.csv", 1).stderr
    assert not Path("g.tn").exists()


def test_a_glob_that_matches_nothing():
    with pytest.raises(FileNotFoundError, match="no file matches"):
        tn.read("shards/*.csv")


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "npz", "parquet"])
def test_standard_input(suffix):
    run(f"export rows.csv -o out.{suffix}")
    assert piped(Path(f"out.{suffix}").read_bytes(), "add", "g.tn", "-").returncode == 0
    assert stored() == list(zip("abc", [None] * 3, X.tolist(), strict=True))


def test_a_fault_in_standard_input_says_so():
    process = piped(f"{ROWS}d,1\n".encode(), "search", "rows.csv", "-")
    assert process.stderr.startswith(b"truenear: standard input, line 5: expected 3 cells")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes among the files")
def test_a_named_pipe():
    os.mkfifo("pipe")
    writer = threading.Thread(target=Path("pipe").write_text, args=[ROWS])
    writer.start()
    assert np.array_equal(tn.read("pipe").vectors, X)
    writer.join()


@pytest.mark.parametrize(
    ("name", "text", "flags"),
    [
        ("l.csv", "id,label\nc,Cy\na,Ada\nb,Bob\n", ""),
        ("l.csv", "person,ID\nCy,c\nAda,a\nBob,b\nDi,d\n", ""),
        ("l.csv", "Who is who\nid,label\nc,Cy\na,Ada\nb,Bob\n", ""),
        ("l.csv", ",label,image\n0,Cy,c\n1,Ada,a\n2,Bob,b\n", ""),
        ("l.csv", "group_id,file_id,label\na,c,Cy\na,a,Ada\nb,b,Bob\n", ""),
        ("l.csv", "id|label\nc|Cy\na|Ada\nb|Bob\n", ""),
        ("l.json", '{"c": "Cy", "a": "Ada", "b": "Bob"}', ""),
        ("l.csv", "file,label\nc,Cy\na,Ada\nb,Bob\n", ""),
        ("l.csv", ",0\nc,Cy\na,Ada\nb,Bob\n", ""),
        ("l.csv", "c,Cy\na,Ada\nb,Bob\n", ""),
        ("l.csv", "name,label\nx,Ada\ny,Bob\nz,Cy\n", ""),
        ("l.csv", "id,age,who\nc,3,Cy\na,1,Ada\nb,2,Bob\n", "--labels-from who"),
        ("l.json", json.dumps([{"id": n[0].lower(), "name": n} for n in NAMES[::-1]]), ""),
    ],
)
def test_labels_are_joined_by_id(name, text, flags):
    Path(name).write_text(text)
    run(f"add g.tn rows.csv --labels {name} {flags}")
    assert [row[1] for row in stored()] == NAMES


def test_labels_are_joined_to_the_ids_of_another_file():
    np.save("ids.npy", [7, 8, 9])
    np.savez("labels.npz", ids=[9, 8, 7], labels=NAMES[::-1])
    run("add g.tn shards --ids ids.npy --labels labels.npz")
    assert [row[:2] for row in stored()] == list(zip([7, 8, 9], NAMES, strict=True))


def test_an_exported_npz_as_a_file_of_labels_keeps_its_gaps():
    with tn.create("old.tn", 2) as gallery:
        gallery.add(X, list("cba"), [7, None, 0])
    run("export old.tn -o labels.npz")
    run("add g.tn rows.csv --labels labels.npz")
    assert [row[1] for row in stored()] == [0, None, 7]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("id,label\nc,Cy\na,Ada\nx,Bob\n", "l.csv: has no row for the id 'b'"),
        ("id\nc\na\nb\n", "no column is named for the labels"),
        ("id,label\nc,Cy\na,Ada\nb,Bob\na,Di\n", "rows 1 and 3 differ for the id 'a'"),
    ],
)
def test_a_join_that_fails(text, words):
    Path("l.csv").write_text(text)
    assert words in run("add g.tn rows.csv --labels l.csv", 1).stderr


def test_frames_and_tracks_are_joined_by_id():
    Path("l.txt").write_text("\n".join(NAMES))
    Path("video.csv").write_text("id,frame,track\nc,30,t3\na,10,t1\nb,20,t2\n")
    identify = "identify rows.csv rows.csv --labels l.txt --threshold 0.9"
    lines = run(f"{identify} --frames video.csv --tracks video.csv").stdout.splitlines()
    assert [line.split(",")[:3] for line in lines[1:]] == [
        [f"t{number}", f"{number}0", name] for number, name in enumerate(NAMES, 1)
    ]


def test_add_says_what_it_read_and_search_what_it_left_out():
    pd.DataFrame({"tenant_id": [4, 5, 6], "text": NAMES, "emb": list(X)}).to_parquet("t.parquet")
    assert run("add g.tn t.parquet").stderr.splitlines()[-1] == (
        "Read vectors from column 'emb' (2 values), ids from column 'tenant_id', no labels, "
        "metadata from 'text' (string)."
    )
    assert run("search g.tn t.parquet").stderr == "t.parquet: left out column 'text'.\n"


@pytest.mark.parametrize("suffix", ["tn", "jsonl", "npz", "parquet"])
def test_model_and_metric_travel(suffix):
    run("add a.tn rows.csv --model one --metric l2")
    run(f"export a.tn -o out.{suffix}")
    run(f"add copy.tn out.{suffix}")
    assert "metric: l2\nmodel: one\n" in run("info copy.tn").stdout
    run("add b.tn rows.csv --model two --metric l2")
    assert "'one'" in run(f"add b.tn out.{suffix} --upsert", 1).stderr
    run("add c.tn rows.csv --model one")
    assert "give --metric cosine" in run(f"add c.tn out.{suffix} --upsert", 1).stderr
    run(f"add c.tn out.{suffix} --upsert --metric cosine")


def test_an_export_says_what_it_has_no_room_for():
    run("add a.tn rows.csv --model one --metric l2")
    assert "--metric l2 --model one" in run("export a.tn").stderr


def test_a_folder_as_spark_leaves_it():
    frame = pd.DataFrame({"id": [1, 2, 3], "site": ["x", "x", "y"], "embedding": list(X)})
    frame.to_parquet("parts", partition_cols=["site"])
    frame.drop(columns="site")[:0].to_parquet("parts/none.parquet")
    Path("parts/empty.parquet").touch()
    Path("parts/config.json").write_text('{"a": 1, "b": 2}')
    with pytest.raises(tn.InputError, match="format='json' or format='parquet'"):
        tn.read("parts")
    rows = tn.read("parts", format="parquet")
    assert (rows.ids.tolist(), rows.vectors.tolist()) == ([1, 2, 3], X.tolist())
    assert [each.split(",")[0] for each in rows.left_out] == [
        "column 'site'",
        "file 'parts/config.json'",
    ]


def test_a_file_of_labels_among_the_shards_is_refused():
    np.save("shards/labels.npy", [4, 5])
    assert "labels.npy: its name says" in run("add g.tn shards", 1).stderr
