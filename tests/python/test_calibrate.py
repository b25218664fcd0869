"""Finding a threshold from a gallery's own labels."""

import pickle
import sys

import numpy as np
import pytest

import oracle
import truenear as tn
from gallery_files import names_in
from identity_oracle import gallery_of, score_matrix, subjects


@pytest.mark.parametrize("people", [12, 2])
def test_scores_and_rates_are_those_of_float64(backend, metric, rng, people):
    rows, labels = subjects(rng, people, 144 // people, spread=1.0)
    labels[:3] = [100, 101, 102]
    gallery = gallery_of(rows, labels, metric, backend)
    gallery.add(rows[:5])
    calibration = gallery.calibrate(0.1)

    table = oracle.goodness(score_matrix(rows, rows, metric), metric)
    np.fill_diagonal(table, -np.inf)
    same = labels[:, None] == labels
    own, others = np.where(same, table, -np.inf).max(axis=1), np.where(same, -np.inf, table)
    other = others.max(axis=1)
    assert calibration.ids.tolist() == list(range(144))
    assert calibration.labels.tolist() == labels.tolist()
    assert np.isnan(calibration.own_scores[:3]).all()
    assert oracle.goodness(calibration.own_scores, metric)[3:].tolist() == own[3:].tolist()
    assert oracle.goodness(calibration.other_scores, metric).tolist() == other.tolist()
    assert calibration.other_ids.tolist() == others.argmax(axis=1).tolist()
    assert calibration.other_labels.tolist() == labels[others.argmax(axis=1)].tolist()

    def rates(threshold):
        lowest = oracle.goodness(threshold, metric)
        return np.mean(other >= lowest), np.mean(((own < lowest) | (own < other))[3:])

    assert (calibration.false_accept_rate, calibration.miss_rate) == rates(calibration.threshold)
    assert 0.07 < calibration.false_accept_rate <= 0.1
    thresholds, *curves = calibration.curve()
    assert (np.diff(oracle.goodness(thresholds, metric)) > 0).all()
    assert list(zip(*curves, strict=True)) == list(map(rates, thresholds))


@pytest.mark.parametrize("rate", [0.1, 0.02])
def test_the_rate_holds_for_subjects_left_out(rng, rate):
    rows, labels = subjects(rng, 1500, 3)
    enrolled = labels < 500
    gallery = gallery_of(rows[enrolled], labels[enrolled])
    calibration = gallery.calibrate(rate)
    assert calibration.enough_data
    accepted = gallery.identify(rows[~enrolled], calibration.threshold).known.mean()
    assert 0.5 * rate < accepted < 1.5 * rate


def test_planted_mislabels_are_listed(backend, metric, rng):
    rows, labels = subjects(rng, 30, 6, dim=96, spread=0.4)
    assert len(gallery_of(rows, labels, metric, backend).calibrate(0.1).suspects) == 0
    planted = [np.flatnonzero(labels == label)[0] for label in (1, 5, 9)]
    wrong = labels.copy()
    wrong[planted] += 1
    calibration = gallery_of(rows, wrong, metric, backend).calibrate(0.1)
    suspects = pickle.loads(pickle.dumps(calibration)).suspects
    assert sorted(suspects.ids) == sorted(planted)
    assert suspects.labels.tolist() == wrong[suspects.ids].tolist()
    assert suspects.likely_labels.tolist() == labels[suspects.ids].tolist()
    leads = oracle.goodness(suspects.likely_scores - suspects.own_scores, metric).tolist()
    assert leads == sorted(leads, reverse=True)
    assert leads[-1] > 0


@pytest.mark.parametrize("labels", [None, "a", ["a", None]])
def test_it_takes_two_labels(labels):
    with pytest.raises(tn.InputError, match="label"):
        gallery_of([[1], [2]], labels).calibrate()


@pytest.mark.parametrize("rate", [0, 1, -0.1, np.nan, "0.1", True])
def test_bad_rates(rate):
    with pytest.raises(tn.InputError, match="false_accept_rate"):
        gallery_of([[1], [2]], ["a", "b"]).calibrate(rate)


@pytest.fixture
def barest():
    """One row for each label, so that nobody is known, and only one score."""
    return gallery_of([[1], [2], [3], [4]], list("abcd"), "l2").calibrate()


def test_labels_of_one_row_give_no_miss_rate(barest, tmp_path):
    assert np.isnan([barest.miss_rate, *barest.curve().miss_rates]).all()
    barest.plot(tmp_path / "plot.PNG")
    assert (tmp_path / "plot.PNG").read_bytes().startswith(b"\x89PNG")


def test_the_plot_has_both_distributions_and_needs_no_pyplot(rng, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    gallery_of(*subjects(rng, 5, 4)).calibrate(0.2).plot(tmp_path / "plot.svg")
    picture = (tmp_path / "plot.svg").read_text()
    for words in ("own label", "strangers accepted", "known missed"):
        assert words in picture


def test_a_failed_plot_leaves_the_old_file(barest, tmp_path, monkeypatch):
    def fill_disk(figure, stream, **options):
        stream.write(b"half")
        raise OSError(28, "No space left on device")

    (tmp_path / "plot.png").write_text("old")
    with pytest.raises(tn.InputError, match=r"\.png"):
        barest.plot(tmp_path / "plot.doc")
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", fill_disk)
    with pytest.raises(tn.FileError, match="No space"):
        barest.plot(tmp_path / "plot.png")
    assert (names_in(tmp_path), (tmp_path / "plot.png").read_text()) == (["plot.png"], "old")


def test_plotting_names_its_extra(barest, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.backend_bases", None)
    with pytest.raises(tn.MissingExtraError, match=r"truenear\[plot\]"):
        barest.plot(tmp_path / "plot.png")
