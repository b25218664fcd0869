"""Ids and labels."""

import numpy as np
import pytest

import truenear as tn

ROWS = [[0], [1], [2]]


@pytest.fixture
def gallery():
    return tn.Gallery(1, "l2")


def assert_same_values(array, expected):
    assert [(type(item), item) for item in array.tolist()] == [(type(x), x) for x in expected]


@pytest.mark.parametrize("ids", [[-(2**63), -1, 2**63 - 1], ["", "007", "名前 😀"]])
@pytest.mark.parametrize("container", [list, tuple, iter, np.array, lambda x: np.array(x, object)])
def test_ids_come_back_as_they_went_in(gallery, ids, container):
    assert_same_values(gallery.add(ROWS, container(ids)), ids)
    assert_same_values(gallery.ids, ids)
    assert_same_values(gallery.search([0]).ids, ids)
    assert all(some_id in gallery for some_id in ids)


@pytest.mark.parametrize(
    ("labels", "dtype"),
    [
        ([5, 0, 5], np.int64),
        ([None, 0, 2**63 - 1], object),
        (["a", "", None], object),
        ([None, None, None], object),
    ],
)
def test_labels_come_back_as_they_went_in(gallery, labels, dtype):
    gallery.add(ROWS, labels=labels)
    for found in (gallery.labels, gallery.search([[0]]).labels[0]):
        assert found.dtype == dtype
        assert_same_values(found, labels)


@pytest.mark.parametrize("some_id", ["ada", 7, np.uint8(7), np.str_("ada"), np.array(7)])
def test_a_single_id_needs_no_list(gallery, some_id):
    gallery.add([1], some_id, "old")
    gallery.upsert([2], some_id)
    assert gallery.get(some_id).tolist() == [2]
    assert gallery.labels.tolist() == ["old"]
    gallery.relabel(some_id, None)
    assert gallery.labels.tolist() == [None]
    gallery.remove(some_id)
    assert len(gallery) == 0


def test_a_single_label_goes_to_every_row(gallery):
    gallery.add(ROWS, labels="abc")
    gallery.relabel([0, 2], "de")
    assert gallery.labels.tolist() == ["de", "abc", "de"]


def test_what_cannot_be_an_id_is_in_no_gallery(gallery):
    gallery.add(ROWS)
    assert 1 in gallery
    assert not any(x in gallery for x in map(np.array, (3, 1.0, True, [1])))
    assert np.array(1) in gallery
    assert not any(x in gallery for x in (3, "1", True, 1.0, None, [1], 2**64, "\0"))


@pytest.mark.parametrize("argument", ["ids", "labels"])
@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ([0, True, 2], r"\[1\].*bool"),
        (np.ones(3, bool), "bool"),
        ([0, 1, 2.0], r"\[2\].*float"),
        (np.arange(3.0), "float64"),
        (b"abc", "bytes"),
        ([0, "1", 2], "all integers or all strings"),
        ([0, 1, 2**63], r"\[2\].*int64"),
        (np.array([0, 1, 2**63], np.uint64), r"\[2\].*int64"),
        (["a", "b\0", "c"], r"\[1\].*NUL"),
        (["a", "\ud800", "c"], r"\[1\].*surrogate"),
        ({1, 2, 3}, "in order"),
        (np.ones((3, 1), int), "one-dimensional"),
        (np.ma.arange(3), "masked"),
        ([1, 2], "2.*3|3.*2"),
    ],
)
def test_bad_keys_are_refused(gallery, argument, keys, message):
    with pytest.raises(tn.InputError, match=message):
        gallery.add(ROWS, **{argument: keys})
    assert len(gallery) == 0


def test_an_id_cannot_be_none(gallery):
    with pytest.raises(tn.InputError, match=r"ids\[1\].*None"):
        gallery.add(ROWS, [0, None, 2])


def test_a_gallery_keeps_to_one_kind(gallery):
    gallery.add([0], "a", "x")
    for some_id, label in ((1, "x"), (None, "x"), ("b", 1)):
        with pytest.raises(tn.InputError):
            gallery.add([1], some_id, label)
    assert gallery.ids.tolist() == ["a"]


def test_a_missing_id_is_named_and_nothing_changes(gallery):
    gallery.add(ROWS)
    for call in (gallery.remove, gallery.get, lambda ids: gallery.relabel(ids, "x")):
        with pytest.raises(tn.InputError, match="977"):
            call([0, 977])
    assert gallery.labels.tolist() == [None] * 3
