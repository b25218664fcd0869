"""Metadata in a file: erased with its row, read late, and checked."""

import numpy as np
import pytest

import format_reader
import truenear as tn
from gallery_files import overwrites_an_open_file


def row(number):
    return {"name": f"name {number};", "text": f"text {number};" * 60}


@pytest.fixture
def path(tmp_path):
    with tn.create(tmp_path / "g.tn", 1, "l2") as gallery:
        gallery.add(np.arange(50)[:, None], metadata=map(row, range(50)))
    return tmp_path / "g.tn"


def holds(path, number):
    return [value.encode() in path.read_bytes() for value in row(number).values()]


@pytest.mark.parametrize(
    "change",
    [
        lambda gallery: gallery.remove(where={"name": "name 7;"}),
        lambda gallery: gallery.update_metadata(7, row(99)),
        lambda gallery: gallery.update_metadata(7, {"name": None, "text": None}),
        lambda gallery: gallery.upsert([7], 7, metadata={}),
    ],
)
def test_what_is_replaced_is_erased_once_no_reader_holds_it(path, change):
    with tn.open(path) as reader, tn.open(path, "r+") as writer:
        earlier = reader.search([7], 2)
        change(writer)
        assert earlier.metadata[0] == reader.get_metadata(7) == row(7)
        reader.refresh()
        assert reader.count({"name": "name 7;"}) == 0
    assert holds(path, 7) == [False, False]
    assert earlier.metadata == [None, row(6)]
    assert tn.verify(path).damage == ()
    with tn.open(path) as gallery:
        stored = [
            each.get("metadata", {}) for each in format_reader.read(path.read_bytes())["rows"]
        ]
        assert stored == gallery.get_metadata(gallery.ids)


def test_a_result_neither_locks_the_file_nor_shows_a_later_row(path):
    with tn.open(path, "r+") as gallery:
        with pytest.raises(KeyError), gallery.transaction():  # noqa: PT012
            gallery.add([70], metadata=row(70))
            undone = gallery.search([70], 1)
            raise KeyError
        assert holds(path, 70) == [False, False]
        gallery.add([71], metadata=row(71))
        kept = gallery.search([71], 1)
        assert undone.metadata == [None]
        gallery.compact()
        later = gallery.search([71], 1)
    tn.open(path, "r+").close()
    assert kept.metadata == later.metadata == [row(71)]


def test_a_damaged_text_harms_only_the_calls_that_read_it(path, tmp_path):
    path.write_bytes(path.read_bytes().replace(b"text 7;text 7;", b"text 7;test 7;", 1))
    with tn.open(path) as gallery:
        found = gallery.search([7], 2, where={"text": {"$exists": True}, "name": {"$gt": ""}})
        assert found.metadata[1] == row(6)
        for read in (lambda: found.metadata[0], lambda: gallery.save(tmp_path / "copy.tn")):
            with pytest.raises(tn.FileError, match="metadata there fails its checksum"):
                read()
    with pytest.raises(tn.FileError, match="that of id 7"):
        tn.verify(path)
    assert tn.salvage(path, tmp_path / "rest.tn").rows == 50
    assert tn.open(tmp_path / "rest.tn").get_metadata([6, 7]) == [row(6), {}]


@overwrites_an_open_file
def test_a_backup_that_is_put_back_under_an_update_is_noticed(path):
    backup = path.read_bytes()
    with (  # noqa: PT012
        tn.open(path, "r+") as gallery,
        pytest.raises(tn.FileError, match="overwritten"),
        gallery.transaction(),
    ):
        gallery.update_metadata(0, row(99))
        path.write_bytes(backup)
    assert path.read_bytes() == backup


def test_endless_updates_keep_the_file_small(path):
    with tn.open(path, "r+") as gallery:
        for number in range(100):
            gallery.update_metadata(range(50), [row(number)] * 50)
            assert path.stat().st_size < 250_000


def test_rows_that_lack_a_column_take_no_room_for_it(tmp_path):
    sizes = []
    for metadata in (None, [{"rare": 1}] + [{}] * 9999):
        with tn.create(tmp_path / f"{len(sizes)}.tn", 1, "l2") as gallery:
            gallery.add(np.zeros((10_000, 1)), metadata=metadata)
        sizes.append(gallery.path.stat().st_size)
    assert 0 < sizes[1] - sizes[0] < 200


def test_more_than_a_record_holds_comes_back(tmp_path):
    rows = [{"n": number, "text": str(number) * 2**20} for number in range(20)]
    with tn.create(tmp_path / "g.tn", 1, "l2") as gallery:
        gallery.add(np.zeros((20, 1)), metadata=rows)
        assert tn.open(gallery.path).get_metadata(range(20)) == rows
        gallery.compact()
        assert gallery.get_metadata(range(20)) == rows


def test_sharers_see_and_respect_each_others_columns(path):
    with tn.open(path, "a") as one, tn.open(path, "a") as other:
        assert other.count({"name": "name 3;"}) == 1
        one.update_metadata(4, {"name": "name 3;", "year": 2020})
        assert other.count({"name": "name 3;"}) == 2
        with pytest.raises(tn.InputError, match="holds numbers"):
            other.add([0], metadata={"year": "2020"})
