"""optimize() and stats.codes_read. The C++ conformance suite takes layouts through every call."""

import pickle

import numpy as np
import pytest

import oracle
import truenear as tn
from commands import run

DIM = 160


def falling_spectrum(count, seed):
    """The variance falls along directions that are not the dimensions."""
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((DIM, DIM)))[0]
    values = np.random.default_rng(seed).standard_normal((count, DIM)) / np.arange(1, DIM + 1)
    return np.float32(values @ turn)


ROWS, QUERIES = falling_spectrum(9000, 1), falling_spectrum(6, 2)


def share_read(gallery):
    result = gallery.search(QUERIES, 5)
    for query, ids, scores in zip(QUERIES, result.ids, result.scores, strict=True):
        wanted = oracle.ranking(ROWS, query, "cosine")
        oracle.assert_same_bits(ids, scores, wanted[0][:5], wanted[1][:5])
    return result.stats.codes_read


@pytest.fixture
def gallery():
    made = tn.Gallery(DIM, backend="cpu")
    made.add(ROWS, labels=np.arange(len(ROWS)) // 3)
    return made


def test_a_search_reads_less_and_answers_the_same(gallery):
    before, named = share_read(gallery), gallery.identify(QUERIES, 0.5)
    assert gallery.optimize() is None
    assert 0 < share_read(gallery) < before / 2 <= 0.5
    again = gallery.identify(QUERIES, 0.5)
    assert 0 < again.stats.codes_read < named.stats.codes_read / 2
    assert again.runner_up_scores.tobytes() == named.runner_up_scores.tobytes()


def test_a_high_threshold_reads_less_than_a_low_one(gallery):
    gallery.optimize()
    high, low = (gallery.search_range(QUERIES, each).stats.codes_read for each in (0.99, -1))
    assert high < 0.2
    assert low == 1


def test_rows_whose_variance_falls_slowly_wait_for_a_larger_gallery():
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((DIM, DIM)))[0]
    deviations = np.arange(25, DIM + 25) ** -0.5
    rows = np.random.default_rng(3).standard_normal((14_000, DIM)) * deviations @ turn
    gallery = tn.Gallery(DIM, backend="cpu", threads=1)
    for batch, is_laid_out in ((rows[:5000], False), (rows[5000:], True)):
        gallery.add(batch)
        plain = gallery.search_range(rows[:3], 0.99).stats.codes_read
        gallery.optimize()
        assert (gallery.search_range(rows[:3], 0.99).stats.codes_read < plain) == is_laid_out


def test_other_back_ends_and_empty_galleries_have_nothing_to_build():
    reference = tn.Gallery(DIM, backend="reference")
    reference.optimize()
    assert reference.search(QUERIES).stats.codes_read == 0
    reference.add(ROWS)
    reference.optimize()
    assert share_read(reference) == 1


def test_a_closed_gallery_is_an_error(gallery):
    gallery.close()
    with pytest.raises(tn.InputError, match="closed"):
        gallery.optimize()


def test_results_keep_their_stats_in_a_pickle(gallery):
    gallery.optimize()
    result = gallery.search(QUERIES)
    assert pickle.loads(pickle.dumps(result)).stats == result.stats


def test_the_command_stores_layouts_once_for_every_reader(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("rows.npy", ROWS)
    run("add g.tn rows.npy")
    with tn.open("g.tn", backend="cpu") as reader:
        before = share_read(reader)
        assert "Stored" in run("optimize g.tn").stderr
        reader.refresh()
        assert share_read(reader) < before / 2
    stored = (tmp_path / "g.tn").read_bytes()
    assert "no new layouts" in run("optimize g.tn").stderr
    assert (tmp_path / "g.tn").read_bytes() == stored
    with tn.open("g.tn", backend="cpu") as reader:
        assert share_read(reader) < before / 2


def test_a_reader_optimises_without_writing(tmp_path):
    with tn.create(tmp_path / "g.tn", DIM, backend="cpu") as writer:
        writer.add(ROWS)
    stored = (tmp_path / "g.tn").read_bytes()
    with tn.open(tmp_path / "g.tn", backend="cpu") as reader:
        before = share_read(reader)
        reader.optimize()
        assert share_read(reader) < before / 2
    assert (tmp_path / "g.tn").read_bytes() == stored
