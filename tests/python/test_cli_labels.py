"""Label filters, `relabel`, and the help."""

import io
import os
import subprocess
import sys

import numpy as np
import pytest

import truenear as tn
from commands import run, stored
from processes import TIMEOUT_SECONDS
from truenear.cli import app
from truenear.cli.formats import CsvWriter


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("q.npy", [0.0])
    with tn.create("g.tn", 1, "l2") as gallery:
        gallery.add([[0], [0.1], [0.2], [0.3], [5]], labels=["a", "b", "b", None, "a"])


def column(arguments, name):
    header, *lines = (line.split(",") for line in run(arguments).stdout.splitlines())
    return [line[header.index(name)] for line in lines]


@pytest.mark.parametrize(
    ("flags", "ids"),
    [
        ("--only-label a", "04"),
        ("--only-label a --only-label b -k 2", "01"),
        ("--exclude-label b", "034"),
        ("--only-label b --threshold 0.1", "1"),
        ("-k 2 --threshold 1", "01"),
        ("-k 4 --threshold 0.1", "01"),
    ],
)
def test_search_filters(flags, ids):
    assert column(f"search g.tn q.npy {flags}", "id") == list(ids)


def test_the_other_commands_filter_too():
    assert column("identify g.tn q.npy --threshold 1 --exclude-label a", "label") == ["b"]
    assert column("dedup g.tn --threshold 1 --only-label b", "right_id") == ["2"]
    assert column("dedup g.tn --threshold 9 --drops --only-label a", "id") == ["4"]
    assert "no row has the label 'A'" in run("search g.tn q.npy --only-label A", 1).stderr


def test_relabel():
    assert run("relabel g.tn a c").stderr == "Relabelled 2 rows.\n"
    assert "2 other rows had that label" in run("relabel g.tn c b").stderr
    assert [row[1] for row in stored()] == ["b", "b", "b", None, "b"]
    assert "no row has the label 'a'" in run("relabel g.tn a b", 1).stderr
    run("relabel g.tn b ''")
    assert [row[1] for row in stored()] == [None] * 5


def test_csv_on_a_terminal_spells_out_control_characters():
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    CsvWriter(screen := Terminal(), ["label"]).write([["\x1b[2J"]])
    assert screen.getvalue() == "label\n\\x1b[2J\n"


@pytest.mark.parametrize(
    "command", ["", *(each.callback.__name__ for each in app.registered_commands)]
)
def test_the_help_shows_no_python(command):
    text = run(f"{command} --help").stdout
    assert "Usage: " in text
    assert not [mark for mark in ("<", "[[", "{", "list[") if mark in text.replace("<=", "")]


def test_a_bad_value_is_explained_in_plain_words():
    assert "'--metric': 'x' is not one of" in run("search g.tn q.npy --metric x", 2).stderr


@pytest.mark.parametrize("arguments", ["--help", "search --help", "--version"])
def test_help_into_a_closed_pipe_is_no_failure(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        command = [sys.executable, "-m", "truenear", *arguments.split()]
        done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, timeout=TIMEOUT_SECONDS)
    assert (done.returncode, done.stderr) == (0, b"")
