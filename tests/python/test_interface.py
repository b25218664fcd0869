"""Settings, arguments, results and errors."""

import gc
import pickle

import numpy as np
import pytest

import truenear as tn


@pytest.fixture
def gallery():
    gallery = tn.Gallery(1, "l2")
    gallery.add([[0], [1], [2]], labels=["a", None, "c"])
    return gallery


def test_settings_read_back(backend):
    gallery = tn.Gallery(np.int32(7), "dot", backend, 1, "minilm")
    assert (gallery.dim, gallery.metric, gallery.backend) == (7, "dot", backend)
    assert (gallery.threads, gallery.model) == (1, "minilm")
    assert "0 rows, dim=7" in repr(gallery)
    assert tn.Gallery(7).model is None
    assert tn.Gallery(7).backend != "auto"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("dim", 0),
        ("dim", 65_537),
        ("dim", 2.0),
        ("metric", "manhattan"),
        ("metric", 3),
        ("threads", 0),
        ("threads", 2**70),
        ("model", "a\0b"),
    ],
)
def test_bad_settings_are_named(name, value):
    with pytest.raises(tn.InputError, match=name):
        tn.Gallery(**{"dim": 2, name: value})


def test_an_unknown_backend_is_named():
    with pytest.raises(tn.Error, match="abacus"):
        tn.Gallery(2, backend="abacus")


@pytest.mark.parametrize("k", [0, -1, 1.0, True, "3", None])
def test_bad_k(gallery, k):
    with pytest.raises(tn.InputError, match="k must be"):
        gallery.search([0], k)


@pytest.mark.parametrize("k", [np.uint8(3), 2**62, 10**30])
def test_any_large_k(gallery, k):
    assert gallery.search([0], k).ids.tolist() == [0, 1, 2]


@pytest.mark.parametrize("threshold", [np.nan, np.float32("nan"), "1", None, True, 1j, [1]])
def test_bad_threshold(gallery, threshold):
    with pytest.raises(tn.InputError, match="threshold must be a number"):
        gallery.search_range([0], threshold)


def test_progress_must_be_callable(gallery):
    with pytest.raises(tn.InputError, match="callable"):
        gallery.search([0], progress=True)


def test_range_results_by_query_and_flat(gallery):
    result = gallery.search_range([[0], [9], [2]], 1)
    assert result.offsets.dtype == np.int64
    assert result.offsets.tolist() == [0, 2, 2, 4]
    assert result.ids.tolist() == [0, 1, 2, 1]
    assert [hits.scores.tolist() for hits in result] == [[0, 1], [], [0, 1]]
    assert result[-1].labels.tolist() == ["c", None]
    with pytest.raises(IndexError):
        result[3]


def test_stats_count_eligible_rows(gallery):
    stats = gallery.search([[0]] * 5, 1, exclude_ids=0).stats
    assert (stats.rows_scanned, stats.threads) == (10, 1)
    assert 5 <= stats.rows_rescored <= 10
    assert stats.kernel


def test_arrays_are_views_that_outlive_result_and_gallery():
    result = tn.search([[0], [3]], [1], metric="l2")
    ids, scores = result.ids, result.scores
    assert result.ids is ids
    assert not ids.flags.owndata
    assert not scores.flags.owndata
    del result
    gc.collect()
    tn.search([[7], [5]], [1], metric="l2")  # would reuse the memory had it been freed
    assert (ids.tolist(), scores.tolist()) == ([0, 1], [1, 2])


def test_results_pickle(gallery):
    top = pickle.loads(pickle.dumps(gallery.search([2], 2)))
    assert (top.labels.tolist(), top.stats.rows_scanned) == (["c", None], 3)
    assert pickle.loads(pickle.dumps(gallery.search_range([2], 1)))[0].ids.tolist() == [2, 1]


@pytest.mark.parametrize(
    ("error", "builtin"),
    [
        (tn.InputError, ValueError),
        (tn.BackendError, RuntimeError),
        (tn.FileError, OSError),
        (tn.OutOfMemoryError, MemoryError),
    ],
)
def test_errors_are_also_builtin_ones(error, builtin):
    copy = pickle.loads(pickle.dumps(error("why")))
    assert isinstance(copy, tn.Error)
    assert isinstance(copy, builtin)
    assert str(copy) == "why"
