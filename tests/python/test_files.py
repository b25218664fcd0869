"""Galleries in files, within one process."""

import os
import re
import sys
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import oracle
import truenear as tn
from gallery_files import contents, damage_vector, names_in


@pytest.fixture
def rows(rng):
    return rng.standard_normal((40, 16), np.float32)


@pytest.fixture
def path(tmp_path, rows):
    with tn.create(tmp_path / "g.tn", 16, "l2", model="net-1") as gallery:
        gallery.add(rows, labels=np.arange(40) % 3)
    return tmp_path / "g.tn"


def test_a_file_gives_the_defined_answers(backend, metric, tmp_path, rng):
    rows, query = rng.standard_normal((300, 24)), rng.standard_normal(24)
    ids, scores = oracle.ranking(rows[5:], query, metric, range(5, 300))

    def check(gallery):
        result = gallery.search(query, 7)
        oracle.assert_same_bits(result.ids, result.scores, ids[:7], scores[:7])
        assert gallery.backend.startswith(backend)

    path = tmp_path / "g.tn"
    with tn.create(path, 24, metric, backend) as writer, tn.open(path, backend=backend) as reader:
        for part in np.split(rows, [1, 200, 201]):
            writer.add(part)
            reader.refresh()
        writer.remove(range(5))
        for _ in range(2):
            reader.refresh()
            check(writer)
            check(reader)
            writer.compact()
    with tn.open(path, backend=backend) as reopened:
        check(reopened)


def test_settings_and_closing(path):
    with tn.open(path, threads=1) as gallery:
        assert (gallery.dim, gallery.metric, gallery.model) == (16, "l2", "net-1")
        assert (gallery.path, gallery.threads, gallery.writable) == (path.resolve(), 1, False)
        result = gallery.search(gallery.get(3), 1)
    gallery.close()
    assert gallery.closed
    assert "closed" in repr(gallery)
    assert result.ids.tolist() == [3]
    with pytest.raises(tn.InputError, match="closed"):
        len(gallery)
    assert tn.Gallery(1).path is None


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a file's name is Unicode")
@pytest.mark.parametrize("form", [os.fsencode, str, lambda path: path])
def test_a_path_need_not_be_utf8(tmp_path, form):
    path = tmp_path / os.fsdecode(b"caf\xe9.tn")
    with pytest.raises(tn.FileError, match="no such file"):
        tn.open(form(path))
    with tn.create(form(path), 1) as gallery:
        assert gallery.path == path.resolve()
    assert tn.verify(form(path)) == tn.FileReport(0, (), ())


def test_mistakes_leave_the_file_alone(path, rows):
    before = path.read_bytes()
    with pytest.raises(tn.FileError, match="exists"):
        tn.create(path, 16)
    with pytest.raises(tn.InputError, match="mode"):
        tn.open(path, "w")
    for bad_path in (3, "", "a\0b"):
        with pytest.raises(tn.InputError, match="path"):
            tn.open(bad_path)
    with tn.open(path) as reader:
        for change in (lambda: reader.add(rows), lambda: reader.remove(0), reader.compact):
            with pytest.raises(tn.FileError, match="reading only"):
                change()
    assert path.read_bytes() == before
    assert names_in(path.parent) == ["g.tn"]


def test_another_model_is_refused(path, rows):
    mismatch = pytest.raises(tn.InputError, match="'net-1', not 'net-2'")
    with mismatch:
        tn.open(path, model="net-2")
    with tn.open(path, "r+", model="net-1") as gallery:
        with mismatch:
            gallery.add(rows, model="net-2")
        with mismatch:
            gallery.upsert(rows[0], 99, model="net-2")
        assert gallery.add(rows[0], model="net-1").tolist() == [40]


def test_a_second_writer_is_refused_until_the_first_is_gone(path):
    writer = tn.open(path, "r+")
    for _ in range(2):
        with pytest.raises(tn.FileError, match="another writer"):
            tn.open(path, "r+")
        with pytest.raises(tn.FileError, match="another writer"):
            tn.Gallery(16).save(path)
        writer.compact()
    del writer
    with tn.open(path, "r+") as second:
        assert len(second) == 40


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt, SystemExit])
def test_any_exception_undoes_a_transaction(path, rows, error):
    with tn.open(path, "r+") as gallery:
        before = contents(gallery)

        def change():
            with gallery.transaction():
                gallery.add(rows)
                gallery.remove(1)
                gallery.relabel(2, 7)
                raise error

        with pytest.raises(error):
            change()
        assert contents(gallery) == before
    with tn.open(path) as reopened:
        assert contents(reopened) == before


def test_only_its_own_thread_sees_into_a_transaction(path, rows):
    seen = []
    with tn.open(path, "r+") as gallery:
        other = threading.Thread(target=lambda: seen.append(len(gallery)))
        with gallery.transaction():
            gallery.add(rows)
            other.start()
            with pytest.raises(tn.InputError, match="nest"), gallery.transaction():
                pass
            with tn.open(path) as reader:
                assert (len(gallery), len(reader)) == (80, 40)
            gallery.add(rows)
        other.join()
    assert seen == [120]


def test_closing_inside_a_transaction_is_not_taken_for_a_commit(path):
    gallery = tn.open(path, "r+")

    def change():
        with gallery.transaction():
            gallery.remove(0)
            gallery.close()

    with pytest.raises(tn.InputError, match="no transaction"):
        change()
    assert tn.verify(path).rows == 40


def test_a_cut_file_is_an_error_and_never_an_older_state(path):
    with tn.open(path, "r+") as gallery:
        gallery.remove(0)
    size = path.stat().st_size
    for length in (size - 1, size // 2, 12288, 5000, 9, 0):
        os.truncate(path, length)
        for use in (tn.open, lambda path: tn.open(path, "r+"), tn.verify):
            with pytest.raises(tn.FileError, match="at byte"):
                use(path)
        assert path.stat().st_size == length


def test_a_damaged_vector_is_never_used_and_the_rest_is_salvaged(path, rows):
    saved, salvaged = path.with_name("saved.tn"), path.with_name("salvaged.tn")
    with tn.open(path, "r+") as gallery:
        gallery.add(np.full((260, 16), 99))  # so many that their codes are kept
        before = contents(gallery)
        gallery.save(saved)
    where = f"byte {damage_vector(saved, rows[7])}"
    with tn.open(saved, backend="cpu") as gallery:
        for use in (gallery.get, lambda row: gallery.search(rows[row], 1)):
            with pytest.raises(tn.FileError, match=where):
                use(7)
    with pytest.raises(tn.FileError, match=f"{where}.*id 7"):
        tn.verify(saved)
    report = tn.salvage(saved, salvaged)
    assert (report.rows, [where in place for place in report.damage]) == (299, [True])
    with tn.open(salvaged) as gallery:
        assert contents(gallery) == before[:7] + before[8:]


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's list of a descriptor's locks")
def test_exclusive_locks_are_on_descriptors_that_can_write_as_nfs_demands(tmp_path):
    modes = set()
    with tn.create(tmp_path / "g.tn", 2):
        for info in Path("/proc/self/fdinfo").iterdir():
            with suppress(FileNotFoundError):  # That of the listing itself has gone.
                text, file = info.read_text(), Path("/proc/self/fd", info.name).readlink()
                if " WRITE " in text and file.parent == tmp_path.resolve():
                    modes.add(int(re.search(r"flags:\s*(\d+)", text)[1], 8) & os.O_ACCMODE)
    assert modes == {os.O_RDWR}
