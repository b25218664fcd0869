"""Vectors of two models never meet."""

import copy

import numpy as np
import pytest

import truenear as tn
from commands import run, stored
from identity_oracle import gallery_of

ROWS = np.eye(4)
CALLS = {
    "add": lambda g, model: g.add(ROWS, model=model),
    "upsert": lambda g, model: g.upsert(ROWS[0], 0, model=model),
    "promote": lambda g, model: g.annex.promote(ROWS, 1, model=model),
    "search": lambda g, model: g.search(ROWS, model=model),
    "search_range": lambda g, model: g.search_range(ROWS, 0, model=model),
    "iter_search_range": lambda g, model: list(g.iter_search_range(ROWS, 0, model=model)),
    "identify": lambda g, model: g.identify(ROWS, 0, model=model),
    "scores": lambda g, model: g.scores(ROWS, model=model),
    "calibrate": lambda g, model: g.calibrate(strangers=ROWS - 1, model=model),
}


@pytest.mark.parametrize("first", ["add", "upsert", "promote"])
@pytest.mark.parametrize("call", CALLS)
def test_the_first_name_is_kept_and_a_second_refused(first, call):
    gallery = gallery_of(ROWS, 1)
    CALLS[first](gallery, "foo")
    for each in (gallery, copy.copy(gallery)):
        with pytest.raises(tn.InputError, match="'foo', not 'bar'"):
            CALLS[call](each, "bar")
        CALLS[call](each, "foo")
        assert each.model == "foo"


def test_a_name_comes_only_with_rows_that_stay(tmp_path):
    with tn.create(tmp_path / "g.tn", 4) as writer, tn.open(writer.path) as reader:
        with pytest.raises(tn.InputError, match="row 0"):
            writer.add(0 * ROWS, model="failed")
        writer.search(ROWS, model="searched")
        writer.add(ROWS, model="foo")
        reader.refresh()
    assert writer.model == reader.model == "foo"


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("rows.npy", ROWS)
    run("add g.tn rows.npy --metric l2")
    run("add g.tn rows.npy --model foo")
    run("add other.tn rows.npy --metric dot --model bar")


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("suffix", ["tn", "npz", "parquet"])
def test_the_name_travels_with_the_rows(suffix):
    name = f"rows.{suffix}"
    run(f"export other.tn -o {name}")
    assert (tn.read(name).model, tn.read(name).metric) == ("bar", "dot")
    before = stored()
    for command in (
        "search g.tn rows.npy --model bar",
        f"add g.tn {name} --upsert",
        f"add new.tn {name} --model foo",
        f"search g.tn {name}",
        f"search {name} g.tn",
        f"search rows.npy {name} --model foo",
        f"identify g.tn {name} --threshold 1",
        f"calibrate g.tn --strangers {name}",
    ):
        assert {"'foo'", "'bar'"} <= set(
            run(command, 1).stderr.replace(",", " ").replace(";", " ").split()
        )
    assert stored() == before
    run(f"add new.tn {name}")
    assert "model: bar" in run("info new.tn").stdout
