"""The commands that work on .tn files."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import truenear as tn
from commands import run, stored
from gallery_files import damage_vector, names_in
from truenear._readers import source

ROWS = np.float32([[0.1, 1.5], [2.25, 3], [4, 5]])
IDS, LABELS = ["007", "7", "é"], ["a", "=b", "a"]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(source, "VALUES_PER_BATCH", 4)
    for name, values in (("rows", ROWS), ("ids", IDS), ("labels", LABELS)):
        np.save(name, values)
    run("add g.tn rows.npy --ids ids.npy --labels labels.npy --metric l2 --model net")


def test_add_info_and_verify():
    assert stored() == list(zip(IDS, LABELS, ROWS.tolist(), strict=True))
    assert json.loads(run("info g.tn --json").stdout) == {
        **{
            "rows": 3,
            "dim": 2,
            "dtype": "float32",
            "metric": "l2",
            "model": "net",
            "ids": "string",
        },
        "threshold": None,
        **{"labels": "string", "next_id": 0, "removed": 0, "bytes": Path("g.tn").stat().st_size},
    }
    assert "model: net\n" in run("info g.tn").stdout
    assert "sound, with 3 rows" in run("verify g.tn").stderr


def test_upsert():
    np.save("ids.npy", ["x", "7", "y"])
    assert "2 rows and replaced 1" in run("add g.tn rows.npy --ids ids.npy --upsert").stderr
    assert [row[0] for row in stored()] == ["007", "é", "x", "7", "y"]


def test_a_late_fault_adds_nothing_and_creates_nothing():
    np.save("bad.npy", [[1, 1], [2, 2], [3, np.nan]])
    assert "row 2" in run("add new.tn bad.npy", 1).stderr
    assert not Path("new.tn").exists()
    run("add new.tn rows.npy")
    run("add new.tn bad.npy", 1)
    assert len(stored("new.tn")) == 3


def test_remove_reads_ids_as_the_gallery_has_them_and_erases():
    run("remove g.tn 007")
    assert [row[0] for row in stored()] == ["7", "é"]
    assert ROWS[0].tobytes() not in Path("g.tn").read_bytes()

    np.save("numbers.npy", [7, -1, 3])
    run("add n.tn rows.npy --ids numbers.npy")
    assert "integers" in run("remove n.tn seven", 1).stderr
    run("remove n.tn -- 007 -1")
    np.save("numbers.npy", [3])
    run("remove n.tn --ids numbers.npy")
    assert stored("n.tn") == []


def test_search_takes_everything_from_the_file():
    expected = run("search rows.npy rows.npy --ids ids.npy --labels labels.npy --metric l2").stdout
    assert run("search g.tn rows.npy").stdout == expected
    Path("g.tn").rename("faces")
    assert run("search faces rows.npy --metric l2 --model net").stdout == expected


def test_export_as_text():
    assert (
        run("export g.tn").stdout == "id,label,v0,v1\n007,a,0.1,1.5\n7,'=b,2.25,3.0\né,a,4.0,5.0\n"
    )
    run("export g.tn -o out.jsonl")
    records = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert [(r["id"], r["label"], np.float32(r["vector"]).tolist()) for r in records] == stored()


def test_npy_and_tn_exports_load_back():
    run("export g.tn -o v.npy --ids i.npy --labels l.npy")
    run("add back.tn v.npy --ids i.npy --labels l.npy")
    run("export g.tn -o copy.tn")
    assert stored("back.tn") == stored("copy.tn") == stored()


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (None, {}),
        ([4, 5, 6], {"labels": [4, 5, 6]}),
        ([None, 0, 6], {"labels": [0, 0, 6], "labelled": [False, True, True]}),
        ([None, "a", ""], {"labels": ["", "a", ""], "labelled": [False, True, True]}),
    ],
)
def test_npz_needs_no_pickle(labels, expected):
    with tn.create("n.tn", 2) as gallery:
        gallery.add(ROWS, labels=labels)
    run("export n.tn -o out.npz")
    with np.load("out.npz") as archive:
        found = {name: array.tolist() for name, array in archive.items()}
    assert found == {
        "vectors": ROWS.tolist(),
        "ids": [0, 1, 2],
        "truenear_metric": "cosine",
        **expected,
    }


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "npy", "npz", "tn"])
def test_damage_spares_an_old_export(suffix):
    run("compact g.tn")
    run(f"export g.tn -o out.{suffix}")
    before = Path(f"out.{suffix}").read_bytes(), names_in(".")
    damage_vector("g.tn", ROWS[2])
    assert "damaged at byte" in run(f"export g.tn -o out.{suffix}", 1).stderr
    assert (Path(f"out.{suffix}").read_bytes(), names_in(".")) == before


def test_salvage_says_what_was_lost():
    sound = stored()[::2]
    damage_vector("g.tn", ROWS[1])
    lost = run("verify g.tn", 1).stderr.splitlines()[0].removeprefix("truenear: ")
    assert "7" in lost.partition("the vector of id")[2]
    for output in ("out.tn", "out.npy"):
        assert run(f"export g.tn --salvage -o {output}").stderr == f"{lost}\nSalvaged 2 rows.\n"
    assert stored("out.tn") == sound
    assert np.array_equal(np.load("out.npy"), ROWS[::2])
    assert not [name for name in names_in(".") if name.startswith(".")]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("add g.tn rows.npy --ids ids.npy", "upsert"),
        ("add g.tn rows.npy", "string"),
        ("add g.tn rows.npy --metric dot", "l2, not dot"),
        ("add g.tn rows.npy --model other", "'net', not 'other'"),
        ("add g.tn wide.npy", "dimension 5"),
        ("add rows.npy rows.npy", "not a truenear gallery"),
        ("add missing/g.tn rows.npy", str(Path("missing/g.tn"))),
        ("search g.tn rows.npy --metric cosine", "l2, not cosine"),
        ("search g.tn rows.npy --model other", "'net', not 'other'"),
        ("search g.tn wide.npy", "dimension 5"),
        ("remove g.tn 7 nobody", "nobody"),
        ("remove g.tn --ids rows.npy", "one-dimensional"),
        ("export g.tn -o missing/out.npz", str(Path("missing/out.npz"))),
        ("export g.tn -o missing/out.npz --salvage", "missing"),
        *[(f"{name} none.tn", "no such file") for name in ("info", "verify", "compact", "export")],
        ("info .", "ids.npy: its name says that it holds no vectors"),
        ("info caf\udce9.tn", "not UTF-8" if os.name == "nt" else "no such file"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(arguments, words):
    np.save("wide.npy", np.ones(5))
    before = stored(), names_in(".")
    result = run(arguments, 1)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert words in result.stderr
    assert (stored(), names_in(".")) == before


@pytest.mark.parametrize(
    "arguments",
    [
        "add g.tn rows.npy --upsert",
        "remove g.tn",
        "remove g.tn 7 --ids ids.npy",
        "search g.tn rows.npy --ids ids.npy",
        "export g.tn -o g.tn",
        "export g.tn -o out.xml",
        "export g.tn --format npz",
        "export g.tn -o out.csv --ids i.npy",
        "export g.tn -o v.npy --ids v.npy",
        "export g.tn -o v.npy --ids g.tn",
    ],
)
def test_wrong_usage_exits_with_2(arguments):
    assert run(arguments, 2).stdout == ""
