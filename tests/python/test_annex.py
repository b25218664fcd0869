"""Provisional rows."""

import copy
import pickle

import numpy as np
import pytest

import oracle
import truenear as tn
from gallery_files import contents
from identity_oracle import gallery_of, subjects, verdicts


@pytest.fixture
def gallery(backend):
    return gallery_of([[0], [10]], ["a", "b"], "l2", backend)


def provisional(gallery):
    annex = gallery.annex
    return list(zip(annex.ids.tolist(), annex.labels.tolist(), annex.vectors.tolist(), strict=True))


def test_promoted_rows_are_scored_like_any_others(backend, metric, rng):
    rows, labels = subjects(rng, 40, 4)
    queries = rows[::8] + 0.3 * rng.standard_normal((20, 24))
    whole = gallery_of(rows, labels, metric, backend)
    split = gallery_of(rows[:60], labels[:60], metric, backend)
    assert set(labels[60:]) - set(labels[:60])
    for start in range(60, 160, 25):
        split.annex.promote(rows[start : start + 25], labels[start : start + 25])
        assert split.search(rows[0], 999).ids.max() == start + 24

    threshold = np.median(whole.search(queries, 8).scores)
    for distinct in (False, True):
        for method, limit in (("search", 8), ("search_range", threshold)):
            found, expected = (
                getattr(g, method)(queries, limit, exclude_ids=[8, 64], distinct=distinct)
                for g in (split, whole)
            )
            oracle.assert_same_result(found, expected)
            assert found.labels.tolist() == expected.labels.tolist()
            assert found.provisional.tolist() == (found.ids >= 60).tolist()
    found, expected = (g.identify(queries, threshold, one_to_one=True) for g in (split, whole))
    assert verdicts(found) == verdicts(expected) | {"provisional": (found.ids >= 60).tolist()}


def test_only_searches_see_it(gallery):
    gallery.annex.promote([1], "c")
    assert (len(gallery), len(gallery.annex), 2 in gallery) == (2, 1, False)
    assert gallery.scores([0]).shape == (2,)
    assert gallery.neighbors(5).query_ids.tolist() == gallery.cluster(1).ids.tolist() == [0, 1]
    assert gallery.calibrate(strangers=[[3], [4], [5], [6]]).ids.tolist() == [0, 1]
    assert len(gallery.pairs(100)) == 1
    assert gallery.search([0], only_labels="c").ids.tolist() == [2]
    assert gallery.search_range([0], 1)[0].provisional.tolist() == [False, True]


def test_commit_keeps_ids_and_clear_reuses_none(gallery):
    assert gallery.annex.promote([[1], [2]], "a").ids.tolist() == [2, 3]
    assert gallery.add([3]).tolist() == [4]
    gallery.annex.commit()
    assert contents(gallery)[3:] == [(2, "a", [1]), (3, "a", [2])]
    assert not gallery.search([1]).provisional.any()
    gallery.annex.promote([7], "b")
    gallery.annex.clear()
    assert (provisional(gallery), gallery.annex.vectors.shape) == ([], (0, 1))
    assert gallery.identify([7], 9).ids.tolist() == [1]
    assert gallery.annex.promote([7], "b").ids.tolist() == [6]


def test_string_ids(backend):
    gallery = gallery_of([[0], [9]], [1, 2], "l2", backend, ["annex-1", "z"])
    assert gallery.annex.promote([[1], [2]], 1).ids.tolist() == ["annex-0", "annex-2"]
    gallery.annex.promote([9], 3, "mine")
    assert gallery.search([9], 2).ids.tolist() == ["mine", "z"]
    gallery.annex.commit()
    assert gallery.ids.tolist() == ["annex-1", "z", "annex-0", "annex-2", "mine"]


def test_the_annex_of_an_empty_gallery(backend):
    gallery = tn.Gallery(1, "l2", backend)
    gallery.annex.promote([[1], [5]], ["a", "b"], ["x", "y"])
    assert gallery.identify([4], 2).ids.tolist() == ["y"]
    with pytest.raises(tn.InputError):
        gallery.add([1], 5)
    gallery.annex.commit()
    assert contents(gallery) == [("x", "a", [1]), ("y", "b", [5])]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"labels": ["a", None]}, "row 1 has no label"),
        ({"labels": ["a"]}, "labels"),
        ({"labels": [1, 2]}, "labels"),
        ({"labels": ["a", 1]}, "all integers or all strings"),
        ({"labels": [True, False]}, "integer or a string"),
        ({"labels": [2**63, 1]}, "int64"),
        ({"labels": ["a", "b\0"]}, "NUL"),
        ({"labels": ["a", "\ud800"]}, "surrogate"),
        ({"labels": np.array([["a"], ["b"]])}, "one-dimensional"),
        ({"ids": [7, 0]}, "id 0 is already in the gallery"),
        ({"ids": [7, 2]}, "id 2 is already in the annex"),
        ({"ids": [7, 7]}, "7"),
        ({"ids": ["x", "y"]}, "ids"),
        ({"vectors": [[1], [np.inf]]}, "row 1"),
        ({"model": "other"}, "other"),
        ({"policy": 0.5}, "PromotionPolicy"),
    ],
)
def test_a_bad_promotion_changes_nothing(arguments, words):
    gallery = tn.Gallery(1, "l2", model="net")
    gallery.add([[0], [10]], labels=["a", "b"])
    gallery.annex.promote([1], "a")
    with pytest.raises(tn.InputError, match=words):
        gallery.annex.promote(**{"vectors": [[2], [3]], "labels": "a"} | arguments)
    assert provisional(gallery) == [(2, "a", [1])]
    assert gallery.add([4]).tolist() == [3]


def test_changes_to_a_provisional_id_point_to_the_annex(gallery):
    gallery.annex.promote([1], "a")
    for change in (gallery.add, gallery.upsert, lambda _, some_id: gallery.remove(some_id)):
        with pytest.raises(tn.InputError, match="annex"):
            change([5], 2)


def test_no_file_holds_it_until_it_is_committed(backend, tmp_path):
    path = tmp_path / "g.tn"
    with tn.create(path, 1, "l2", backend) as writer:
        writer.add([[0], [10]], labels=["a", "b"])
        writer.annex.promote([1], "secret")
        writer.save(tmp_path / "snapshot.tn")
        writer.remove(1)
        writer.compact()
        assert not any(b"secret" in file.read_bytes() for file in tmp_path.iterdir())
        assert writer.identify([1], 0).labels.tolist() == ["secret"]
        writer.annex.commit()
    with tn.open(path) as reader:
        assert contents(reader) == [(0, "a", [0]), (2, "secret", [1])]


def test_compacting_in_memory_keeps_it(gallery):
    gallery.annex.promote([1], "a")
    gallery.remove(1)
    gallery.compact()
    assert gallery.search([1]).ids.tolist() == [2, 0]


@pytest.mark.parametrize("compacted", [False, True])
def test_a_reader_has_its_own_through_refresh(backend, tmp_path, compacted):
    with tn.create(tmp_path / "g.tn", 1, "l2") as writer:
        writer.add([0], labels="a")
        with tn.open(writer.path, backend=backend) as reader:
            reader.annex.promote([5], "b", 100)
            with pytest.raises(tn.Error, match="read"):
                reader.annex.commit()
            writer.add([4], labels="c")
            if compacted:
                writer.compact()
            reader.refresh()
            assert provisional(reader) == [(100, "b", [5])]
            assert reader.search([5], distinct=True).labels.tolist() == ["b", "c", "a"]


def test_a_readers_provisional_row_gives_its_id_up_to_the_writers(tmp_path):
    with tn.create(tmp_path / "g.tn", 1, "l2") as writer, tn.open(writer.path) as reader:
        reader.annex.promote([5], "b")
        writer.add([4], labels="c")
        reader.refresh()
        result = reader.search([5])
        assert result.ids.tolist() == [1, 0]
        assert (result.labels.tolist(), result.provisional.tolist()) == (["b", "c"], [True, False])
        assert copy.copy(reader).search([5]).labels.tolist() == ["b", "c"]


def test_a_rollback_takes_only_the_rows_that_lean_on_what_it_undoes(gallery):
    def fail_inside():
        with gallery.transaction():
            gallery.add([20], labels="c")
            gallery.annex.promote([[21], [1]], ["c", "a"])
            gallery.annex.commit()

    with pytest.raises(tn.InputError, match="inside a transaction"):
        fail_inside()
    assert (len(gallery), provisional(gallery)) == (2, [(4, "a", [1])])
    assert gallery.add([30]).tolist() == [5]
    gallery.annex.commit()
    assert gallery.ids.tolist() == [0, 1, 5, 4]


@pytest.mark.parametrize("duplicate", [lambda g: pickle.loads(pickle.dumps(g)), copy.deepcopy])
@pytest.mark.parametrize("ids", [None, ["x", "y"]])
def test_a_copy_keeps_it_as_an_annex(duplicate, ids):
    original = gallery_of([[0], [10]], ["a", "b"], "l2", ids=ids)
    original.annex.promote([[1], [2]], ["a", "c"])
    twin = duplicate(original)
    assert (contents(twin), provisional(twin)) == (contents(original), provisional(original))
    assert twin.annex.promote([3], "a").ids == original.annex.promote([3], "a").ids
    twin.annex.clear()
    assert len(original.annex) == 3


def test_it_closes_with_its_gallery():
    with tn.Gallery(1) as gallery:
        annex = gallery.annex
        assert "0 rows" in repr(annex)
    assert "closed" in repr(annex)
    with pytest.raises(tn.InputError, match="closed"):
        annex.promote([1], "a")
