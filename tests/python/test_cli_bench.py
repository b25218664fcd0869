import csv
import io

import numpy as np
import pytest

import truenear as tn
from commands import run
from truenear import _core
from truenear.cli import speed


@pytest.fixture(autouse=True)
def quick(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(speed, "_TIMING_SECONDS", 1e-9)
    monkeypatch.setattr(speed, "_PAUSE_SECONDS", 0)
    np.save("rows.npy", speed.generated_vectors(500, 24))


def lines(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_times_every_kernel_on_the_users_rows():
    result = run("bench rows.npy --metric l2 --backend cpu")
    found = lines(result)
    assert "400 of the 500 rows of rows.npy, with 24 dimensions, l2" in result.stderr
    assert len({line["kernel"] for line in found}) == len(_core.instruction_sets())
    assert [line["queries"] for line in found] == ["1", "100"] * len(_core.instruction_sets())
    for line in found:
        assert line["answers"] == "exact"
        ratio = float(line["numpy_ms"]) / float(line["ms"])
        assert float(line["ratio"]) == pytest.approx(ratio, rel=0.02)


def test_generates_rows_without_a_gallery(monkeypatch):
    monkeypatch.setattr(speed, "generated_vectors", lambda: np.load("rows.npy"))
    assert "400 generated rows" in run("bench --backend cpu").stderr


def test_takes_every_usable_device_by_default():
    usable = {backend.name for backend in tn.backends() if backend.available} - {"reference"}
    assert {engine.backend.split(":")[0] for engine in speed.engines([])} == usable


def test_leaves_a_gallery_file_as_it_was(tmp_path):
    run("add g.tn rows.npy --metric dot")
    before = (tmp_path / "g.tn").read_bytes()
    assert ", dot," in run("bench g.tn --backend cpu").stderr
    assert (tmp_path / "g.tn").read_bytes() == before


def test_a_wrong_answer_is_shown_and_fails(monkeypatch):
    class Forgetful(tn.Gallery):
        def optimize(self):
            self.remove(self.ids[::2])

    monkeypatch.setattr(speed, "Gallery", Forgetful)
    found = lines(run("bench rows.npy --backend cpu", status=1))
    assert {line["answers"] for line in found} == {"WRONG"}


def test_a_back_end_that_fails_does_not_stop_the_others():
    first, *others = lines(run("bench rows.npy --backend nowhere --backend cpu", status=1))
    assert first["answers"].startswith("failed: ")
    assert "nowhere" in first["answers"]
    assert {line["answers"] for line in others} == {"exact"}


def test_names_what_is_wrong_with_the_rows():
    rows = np.load("rows.npy")
    np.save("few.npy", rows[:5])
    assert "few.npy has 5 rows; timing needs 20" in run("bench few.npy", status=1).stderr
    rows[321, 4] = np.nan
    np.save("bad.npy", rows)
    assert "bad.npy: row 321" in run("bench bad.npy", status=1).stderr
