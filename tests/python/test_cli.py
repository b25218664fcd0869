"""`truenear search`."""

import contextlib
import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import truenear as tn
from processes import TIMEOUT_SECONDS, environment, output_of
from truenear._readers import source
from truenear.cli import app

COMMAND = [sys.executable, "-m", "truenear"]
SEARCH = ["search", "rows.npy", "queries.npy", "--metric", "l2"]
HEADER = "query,rank,id,score,label\n"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("rows.npy", [[0.0], [0.1], [5.0]])
    np.save("queries.npy", [[0], [5]])


def search(*arguments):
    return CliRunner().invoke(app, [*SEARCH, *arguments], catch_exceptions=False)


def assert_fails(result, *words):
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert all(word in result.stderr for word in words), result.stderr


def test_version():
    assert output_of(*COMMAND, "--version") == f"truenear {tn.__version__}"


def test_csv_in_a_pipe(backend):
    result = search("-k", "2", "--backend", backend)
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout == HEADER + "0,1,0,0.0,\n0,2,1,0.1,\n1,1,2,0.0,\n1,2,1,4.9,\n"


def test_a_printed_score_works_as_a_threshold():
    assert search("--threshold", "0.1").stdout == HEADER + "0,1,0,0.0,\n0,2,1,0.1,\n1,1,2,0.0,\n"


def test_no_queries_and_no_rows_give_the_header():
    for name in ("rows.npy", "queries.npy"):
        np.save(name, np.empty((0, 1)))
        assert search().stdout == HEADER


def test_batches_give_the_bits_of_one_call(rng, monkeypatch):
    monkeypatch.setattr(source, "VALUES_PER_BATCH", 100)
    rows, queries = rng.standard_normal((90, 7)), rng.standard_normal((50, 7))
    np.save("rows.npy", np.asfortranarray(rows))
    np.save("queries.npy", queries.astype(">f4"))
    np.save("labels.npy", np.arange(90) % 7)
    assert search("--labels", "labels.npy", "-o", "out.jsonl").output == ""
    records = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    expected = tn.search(rows, queries, metric="l2")
    assert [record["query"] for record in records] == np.arange(50).repeat(10).tolist()
    assert [record["id"] for record in records] == expected.ids.ravel().tolist()
    assert [record["label"] for record in records] == (expected.ids.ravel() % 7).tolist()
    assert np.array_equal(np.float32([r["score"] for r in records]), expected.scores.ravel())


def test_text_stays_text():
    ids, labels = ["007", 'a,"b', "c\rd"], ["=1+1", "[red]x", "\x1b[2J"]
    np.save("ids.npy", ids)
    np.save("labels.npy", labels)
    np.save("queries.npy", [0])
    keys = ("--ids", "ids.npy", "--labels", "labels.npy", "--format")

    records = list(csv.DictReader(io.StringIO(search(*keys, "csv").stdout, newline="")))
    assert [record["id"] for record in records] == ids
    assert [record["label"] for record in records] == ["'=1+1", *labels[1:]]
    lines = search(*keys, "jsonl").stdout.splitlines()
    assert [json.loads(line)["label"] for line in lines] == labels
    table = search(*keys, "table").stdout
    assert all(text in table for text in ("=1+1", "[red]x", r"\x1b[2J"))


@pytest.mark.parametrize("name", ["rows.npy", "queries.npy"])
def test_a_late_fault_names_its_row_and_spares_the_old_output(name, monkeypatch):
    monkeypatch.setattr(source, "VALUES_PER_BATCH", 100)
    values = np.ones((300, 1))
    values[257] = np.nan
    np.save(name, values)
    Path("out.csv").write_text("old")
    assert_fails(search("-o", "out.csv"), name, " 257")
    assert Path("out.csv").read_text() == "old"
    assert {path.name for path in Path().iterdir()} == {"out.csv", "queries.npy", "rows.npy"}


def words_for_a_missing_file():
    with pytest.raises(FileNotFoundError) as raised:
        Path("no file has this name").stat()
    return raised.value.strerror


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (Path.unlink, words_for_a_missing_file()),
        (lambda path: path.write_bytes(b""), "not a .npy"),
        (lambda path: path.write_text("1,2,3,4,5,6"), "not a .npy"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4]), "cut short"),
        (lambda path: path.write_bytes(path.read_bytes()[:30]), "cut short"),
        (lambda path: np.save(path, np.array([{}], object)), "pickled"),
        (lambda path: np.save(path, ["a"]), "real numbers"),
        (lambda path: np.save(path, np.ones((2, 2, 2))), "(2, 2, 2)"),
        (lambda path: np.save(path, np.ones((2, 9))), "dimension 9"),
    ],
)
def test_a_bad_file_gets_one_line(spoil, words):
    spoil(Path("rows.npy"))
    assert_fails(search(), "rows.npy", words)


@pytest.mark.parametrize(
    ("ids", "words"), [([4, 5, 4], "rows 0 and 2"), ([1, 2], "3 rows"), ([0.5, 1, 2], "0.5")]
)
def test_bad_ids(ids, words):
    np.save("ids.npy", ids)
    assert_fails(search("--ids", "ids.npy"), "ids.npy", words)


def test_an_unwritable_output_is_named():
    assert_fails(search("-o", "missing/out.csv"), str(Path("missing/out.csv")))


@pytest.mark.parametrize(
    "arguments",
    [
        "-k 0",
        "--threshold nan",
        "--metric manhattan",
        "--format xml",
        "-o out.npy",
        "-o rows.npy --format csv",
    ],
)
def test_wrong_usage_exits_with_2(arguments):
    result = search(*arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")


@pytest.mark.parametrize("output_format", ["csv", "table"])
def test_a_closed_pipe_is_no_failure(output_format):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        process = subprocess.run(
            [*COMMAND, *SEARCH, "--format", output_format],
            stdout=pipe,
            stderr=subprocess.PIPE,
            timeout=TIMEOUT_SECONDS,
        )
    assert (process.returncode, process.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("redirection", "status", "words"),
    [(">&-", 1, "truenear: cannot write standard output"), ("2>&-", 0, "query,rank")],
)
@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
def test_a_stream_that_the_shell_closed(redirection, status, words):
    process = subprocess.run(
        ["/bin/sh", "-c", f'"$@" {redirection}', "sh", *COMMAND, *SEARCH],
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert process.returncode == status
    assert (process.stdout + process.stderr).startswith(words)


def test_a_terminal_gets_a_table_and_a_progress_bar(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pytest.importorskip("pty").openpty()
    shown = b""
    with subprocess.Popen([*COMMAND, *SEARCH], stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        with contextlib.suppress(OSError):  # how Linux reports the end
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert process.returncode == 0
    assert all(text in shown for text in (b"Searching", b"rank", b"4.9"))
    assert b"query,rank" not in shown


def test_the_command_works_on_files_with_any_names(tmp_path):
    rows, gallery = tmp_path / "Größe 画廊.npy", tmp_path / "галерея 😀.tn"
    np.save(rows, np.eye(2))
    output_of(*COMMAND, "add", gallery, rows, env=environment(PYTHONIOENCODING="utf-8"))
    assert gallery.is_file()
    hits = output_of(*COMMAND, "search", gallery, rows, "-k1")
    assert hits.splitlines() == ["query,rank,id,score,label", "0,1,0,1.0,", "1,1,1,1.0,"]
