"""`truenear identify`, `calibrate`, `dedup`, `cluster` and `search --distinct`."""

import json
from pathlib import Path

import numpy as np
import pytest

from commands import run
from identity_oracle import gallery_of, score_matrix, subjects

FIELDS = "label,reason,candidate,score,id,runner_up,runner_up_score"
IDENTIFY = "identify g.tn queries.npy --threshold 8"
NO_LABELS = "queries.npy: none of its rows has a label; give --labels FILE"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gallery_of([[0], [1], [10], [50]], ["a", "a", "=b", None], "l2").save("g.tn")
    np.save("queries.npy", [[2], [30], [3], [5]])
    Path("frames.txt").write_text("7\n3\n7\n3\n")
    Path("tracks.txt").write_text("x\ny\nx\nz\n")


def lines(command):
    return run(command).stdout.splitlines()


def records(command):
    return list(map(json.loads, lines(f"{command} --format jsonl")))


def test_identify(backend):
    assert lines(f"{IDENTIFY} --margin 2 --backend {backend}") == [
        f"query,{FIELDS}",
        "0,a,match,a,1.0,1,'=b,8.0",
        "1,,threshold,'=b,20.0,2,a,29.0",
        "2,a,match,a,2.0,1,'=b,7.0",
        "3,,margin,a,4.0,1,'=b,5.0",
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--frames frames.txt", [(0, 7, "a"), (1, 3, None), (2, 7, "a"), (3, 3, "a")]),
        ("--one-to-one", [(0, "a"), (1, None), (2, None), (3, "=b")]),
        (
            "--one-to-one --frames frames.txt",
            [(0, 7, "a"), (1, 3, None), (2, 7, "=b"), (3, 3, "a")],
        ),
        ("--tracks tracks.txt", [("x", "a"), ("y", None), ("z", "a")]),
        ("--tracks tracks.txt --one-to-one", [("x", "a"), ("y", None), ("z", "=b")]),
        (
            "--tracks tracks.txt --one-to-one --frames frames.txt",
            [("x", 7, "a"), ("y", 3, None), ("z", 3, "a")],
        ),
    ],
)
def test_frames_and_tracks(options, expected):
    found = records(f"{IDENTIFY} {options}")
    assert [tuple(record.values())[: len(expected[0])] for record in found] == expected


def test_one_table_can_hold_both_frames_and_tracks():
    Path("faces.csv").write_text("label,track,frame\nq,x,7\nq,y,3\nq,x,7\nq,z,3\n")
    apart = lines(f"{IDENTIFY} --tracks tracks.txt --frames frames.txt")
    assert lines(f"{IDENTIFY} --tracks faces.csv --frames faces.csv") == apart


@pytest.mark.parametrize("options", ["", "--one-to-one"])
def test_identify_without_queries_or_references(options):
    gallery_of(np.empty((0, 1)), metric="l2").save("g.tn")
    assert lines(f"{IDENTIFY} {options}")[1] == "0,,no_references,,,,,"
    np.save("queries.npy", np.empty((0, 1)))
    assert lines(f"{IDENTIFY} {options}") == [f"query,{FIELDS}"]


def test_identify_writes_binary_tables():
    lines(f"{IDENTIFY} --one-to-one --frames frames.txt -o out.npz")
    with np.load("out.npz") as table:
        assert table["frame"].tolist() == [7, 3, 7, 3]
        assert table["label"][table["has_label"]].tolist() == ["a", "=b", "a"]


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("identify g.tn queries.npy", 2, "--threshold"),
        ("identify g.tn queries.npy --threshold -1", 1, "truenear: the threshold"),
        ("identify queries.npy queries.npy --threshold 1", 1, NO_LABELS),
        (f"{IDENTIFY} --frames short.txt", 1, "short.txt: has 1 entries"),
        (f"{IDENTIFY} --tracks gap.jsonl", 1, "row 1 has no track"),
        (f"{IDENTIFY} --tracks frames.txt --frames tracks.txt", 1, "track 3 is in the frames"),
        (f"{IDENTIFY} --frames frames.txt -o frames.txt", 2, "one of the inputs"),
        ("identify g.tn nan.npy --threshold 1 --one-to-one --frames frames.txt", 1, "query 2"),
        ("search queries.npy queries.npy --distinct", 1, NO_LABELS),
        ("calibrate queries.npy", 1, NO_LABELS),
        ("calibrate bare.tn", 1, "--labels-from COLUMN to `truenear add`"),
        ("calibrate g.tn --false-accept-rate 1", 2, "between 0 and 1"),
        ("calibrate queries.npy --save", 2, ".tn GALLERY"),
        ("calibrate g.tn --strangers nan.npy", 1, "nan.npy"),
        ("calibrate g.tn --plot plot.doc", 2, "--plot"),
        ("calibrate g.tn --plot missing/plot.png", 1, "no such folder"),
        ("dedup g.tn --threshold -1", 1, "threshold"),
        ("dedup g.tn --threshold -1 --drops", 1, "threshold"),
        ("cluster g.tn --threshold nan", 1, "threshold"),
        ("cluster g.tn --threshold 1 --min-size 0", 2, "--min-size"),
    ],
)
def test_bad_input(command, status, words):
    Path("short.txt").write_text("1\n")
    gallery_of([[0]], None, "l2").save("bare.tn")
    Path("gap.jsonl").write_text("".join(f'{{"label": {key}}}\n' for key in (1, "null", 1, 2)))
    np.save("nan.npy", [[1], [1], [np.nan], [1]])
    result = run(command, status)
    assert result.stdout == ""
    assert words in result.stderr


def test_search_distinct():
    for limit in ("-k 3", "--threshold 99"):
        found = records(f"search g.tn queries.npy --distinct {limit}")
        assert [(hit["rank"], hit["id"]) for hit in found if hit["query"] == 0] == [(1, 1), (2, 2)]


def test_calibrate(rng):
    rows, labels = subjects(rng, 20, 5, dim=64)
    true_label, labels[7] = int(labels[7]), (labels[7] + 1) % 20
    np.savez("people.npz", vectors=rows, labels=labels)
    expected = gallery_of(rows, labels).calibrate(0.1)
    command = "calibrate people.npz --false-accept-rate 0.1"
    facts = json.loads(lines(f"{command} --json --plot plot.svg")[0])
    assert np.float32(facts["threshold"]) == expected.threshold
    assert (facts["miss_rate"], facts["enough_data"]) == (expected.miss_rate, True)
    assert [(row["id"], row["likely_label"]) for row in facts["suspects"]] == [(7, true_label)]
    assert "<svg" in Path("plot.svg").read_text()
    text = lines(command)
    assert {f"threshold: {facts['threshold']}", "suspects: 1"} <= set(text)
    assert text[-1].split()[:3] == ["7", str(labels[7]), str(true_label)]


def test_calibrate_keeps_the_threshold_for_identify(rng):
    rows, labels = subjects(rng, 120, 5, dim=64)
    np.save("strangers.npy", rows[labels >= 20])
    rows, labels = rows[labels < 20], labels[labels < 20]
    labels[np.flatnonzero(labels == 3)[:2]] = 99
    gallery_of(rows, labels).save("g.tn")
    facts = json.loads(lines("calibrate g.tn --strangers strangers.npy --save --json")[0])
    assert (facts["target_rate"], list(map(sorted, facts["same_person"]))) == (0.006, [[3, 99]])
    assert f"threshold: {facts['threshold']}" in lines("info g.tn")
    reasons = [match["reason"] for match in records("identify g.tn strangers.npy")]
    assert reasons.count("match") / 500 == facts["false_accept_rate"] > 0


def test_drops_never_cross_labels():
    labels = ["ada", "bob", "bob", None, "ada"]
    gallery_of([[0], [0.1], [0.2], [0.3], [0.4]], labels, "l2").save("g.tn")
    result = run("dedup g.tn --threshold 1 --drops --format jsonl")
    drops = map(json.loads, result.stdout.splitlines())
    assert [(drop["id"], drop["kept_id"]) for drop in drops] == [(2, 1), (4, 0)]
    assert "Kept 2 near-duplicates" in result.stderr
    assert "1 ('bob') is near 0 ('ada')" in result.stderr


def test_dedup_lists_pairs(backend):
    header = "left_id,right_id,score,left_label,right_label"
    command = f"dedup g.tn --backend {backend} --threshold"
    assert lines(f"{command} 9") == [header, "0,1,1.0,a,a", "1,2,9.0,a,'=b"]
    assert lines(f"{command} 0.5") == [header]


def test_drops_follow_no_chain_and_suit_remove():
    # Row 2 is near row 1 only, which is itself dropped.
    lines("dedup g.tn --threshold 9 --drops -o drops.csv")
    assert Path("drops.csv").read_text() == "id,kept_id,score,label,kept_label\n1,0,1.0,a,a\n"
    lines("remove g.tn --ids drops.csv")
    assert records("dedup g.tn --threshold 9") == records("dedup g.tn --threshold 9 --drops") == []


@pytest.mark.parametrize("label_count", [1, 3])
def test_each_drop_duplicates_a_kept_row(rng, label_count):
    count = 2500  # Several batches.
    rows = rng.standard_normal((count, 3)).astype(np.float32)
    labels = rng.integers(label_count, size=count)
    gallery_of(rows, labels, ids=[f"row {place}" for place in range(count)]).save("g.tn")
    scores, kept = score_matrix(rows, rows, "cosine"), []
    scores[labels[:, None] != labels] = -1
    for place in range(count):
        if not (scores[place, kept] >= np.float32(0.95)).any():
            kept.append(place)
    found = records("dedup g.tn --threshold 0.95 --drops")
    places = [(int(drop["id"][4:]), int(drop["kept_id"][4:])) for drop in found]
    assert [copy for copy, _ in places] == sorted(set(range(count)) - set(kept))
    for (copy, original), drop in zip(places, found, strict=True):
        assert original in kept
        assert scores[copy, original] == np.float32(drop["score"]) >= np.float32(0.95)


def test_cluster(backend):
    result = run(f"cluster g.tn --threshold 9 --backend {backend}")
    assert result.stdout.splitlines() == [
        "id,cluster,core,label",
        "0,0,False,a",
        "1,0,True,a",
        "2,0,False,'=b",
        "3,-1,False,",
    ]
    assert result.stderr == "Found 1 cluster, and 1 row in none.\n"
    assert records("cluster g.tn --threshold 9 --min-size 1")[3]["cluster"] == 1


@pytest.mark.parametrize("columns", ["80", "40"])
def test_a_table_never_folds_a_number(monkeypatch, rng, columns):
    monkeypatch.setenv("COLUMNS", columns)
    gallery_of(rng.random((2, 1)), ["Ada Lovelace", "Alan Turing"], "l2").save("g.tn")
    words = run(f"{IDENTIFY} --format table").stdout.split()
    for match in records(IDENTIFY):
        assert {str(match["score"]), str(match["runner_up_score"])} <= set(words)
