"""Pickles and copies of galleries."""

import copy
import pickle

import pytest

import truenear as tn
from gallery_files import contents


def through_pickle(gallery):
    return pickle.loads(pickle.dumps(gallery))


@pytest.mark.parametrize("duplicate", [through_pickle, copy.copy, copy.deepcopy])
def test_a_copy_is_whole_apart_and_in_memory(duplicate, tmp_path):
    with tn.create(tmp_path / "g.tn", 2, "l2", model="net") as original:
        original.add([[1, 2], [3, 4], [5, 6]], [5, -1, 90], ["a", None, "b"])
        original.remove(90)
        twin = duplicate(original)
        assert contents(twin) == contents(original)
        assert (twin.metric, twin.model, twin.path) == ("l2", "net", None)
        assert twin.add([7, 8]).tolist() == [91]
        assert len(original) == 2


def test_an_empty_copy_takes_ids_of_either_kind():
    assert through_pickle(tn.Gallery(3)).add([1, 0, 0], "a").tolist() == ["a"]


def test_only_a_pickle_chooses_its_back_end_anew():
    gallery, fresh = tn.Gallery(1, backend="reference", threads=77), tn.Gallery(1)
    copied, loaded = copy.deepcopy(gallery), through_pickle(gallery)
    assert (copied.backend, copied.threads) == ("reference", gallery.threads)
    assert (loaded.backend, loaded.threads) == (fresh.backend, fresh.threads)
