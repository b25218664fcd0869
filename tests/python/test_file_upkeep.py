"""A file erases what is removed, keeps its size, and notices what is done behind its back."""

import errno
import os
import pickle
import shutil
import struct

import numpy as np
import pytest

import truenear as tn
from commands import run
from gallery_files import contents, names_in, overwrites_an_open_file


@pytest.fixture
def rows(rng):
    return rng.standard_normal((400, 16), np.float32)


@pytest.fixture
def path(tmp_path, rows):
    with tn.create(tmp_path / "g.tn", 16, "l2") as gallery:
        gallery.add(
            rows, [f"id-{row}." for row in range(400)], [f"name-{row // 2}." for row in range(400)]
        )
    return tmp_path / "g.tn"


def traces(path, *secrets):
    stored = b"".join(file.read_bytes() for file in path.parent.iterdir())
    return [secret in stored for secret in secrets]


def test_remove_upsert_and_relabel_erase(path, rows):
    secrets = (rows[0].tobytes(), rows[5].tobytes(), b"id-0.", b"id-1.", b"name-0.", b"name-3.")
    with tn.open(path, "r+") as gallery:
        assert all(traces(path, *secrets))
        assert gallery.remove(labels="name-0.") == 2
        gallery.upsert(-rows[5], "id-5.")
        gallery.relabel(["id-6.", "id-7."], "new")
        assert not any(traces(path, *secrets))
        kept = contents(gallery)
    assert names_in(path.parent) == ["g.tn"]
    assert tn.verify(path) == tn.FileReport(398, (), ())
    with tn.open(path) as reopened:
        assert contents(reopened) == kept


@pytest.mark.parametrize("reopens", [False, True])
def test_labels_between_unlabelled_batches_are_erased_with_their_own_rows(tmp_path, rng, reopens):
    path = tmp_path / "mixed.tn"
    gallery = tn.create(path, 4)
    for labels in (None, ["ann", "bob", "cyd"], None, ["dot", "eve", "fay"], None):
        gallery.add(rng.standard_normal((3, 4)), labels=labels and [f"Dr {x}" for x in labels])
    if reopens:
        gallery.close()
        gallery = tn.open(path, "a")
    gallery.remove([1, 4, 13])
    gallery.relabel([9], [None])
    gallery.close()

    names = ("ann", "bob", "cyd", "dot", "eve", "fay")
    stored = [name for name in names if f"Dr {name}".encode() in path.read_bytes()]
    assert stored == ["ann", "cyd", "eve", "fay"]
    assert tn.verify(path).rows == 12


@pytest.mark.parametrize("finisher", ["this writer", "the next"])
def test_a_reader_keeps_its_state_until_it_lets_go(path, rows, caplog, finisher):
    with tn.open(path) as reader:
        writer = tn.open(path, "r+")
        writer.remove("id-0.")
        if finisher == "the next":
            writer.close()
            assert "a reader or a forked child has an older state" in caplog.text
        assert reader.search(rows[0], 1).ids.tolist() == ["id-0."]
        assert reader.get("id-0.").tolist() == rows[0].tolist()
        reader.refresh()
        (tn.open(path, "r+") if writer.closed else writer).close()
        assert not any(traces(path, rows[0].tobytes(), b"id-0."))
        assert reader.search(rows[1], 1).ids.tolist() == ["id-1."]


def test_erased_rows_reach_no_layout_and_no_score(tmp_path, rng, backend):
    rows = rng.standard_normal((5000, 16)) * 0.7 ** np.arange(16)
    twin = tn.Gallery(16, backend=backend)
    with tn.create(tmp_path / "g.tn", 16) as writer:
        for each in (writer, twin):
            each.add(rows)
            each.remove(range(0, 5000, 9))
        writer.optimize()
    assert tn.verify(tmp_path / "g.tn").rows == len(twin)
    with tn.open(tmp_path / "g.tn", backend=backend) as reader:
        assert reader.search(rows[:20]).ids.tolist() == twin.search(rows[:20]).ids.tolist()
        np.testing.assert_allclose(reader.scores(rows[:3]), twin.scores(rows[:3]), atol=1e-5)


def test_remove_takes_labels_and_can_pass_over_missing_keys(path):
    with tn.open(path, "r+") as gallery:
        for keys, words in (
            ({"ids": ["id-0.", "x"]}, "'x'"),
            ({"labels": ["name-0.", "y"]}, "'y'"),
            ({}, "ids or labels"),
        ):
            with pytest.raises(tn.InputError, match=words):
                gallery.remove(**keys)
        assert len(gallery) == 400
        assert (
            gallery.remove(["id-0.", "id-9.", "x"], labels=["name-0.", "y"], missing_ok=True) == 3
        )
    remove = f"remove {path.as_posix()} --label name-1."
    assert "Removed 2 rows" in run(f"{remove} --label y --missing-ok").stderr
    assert "no row has the label" in run(remove, 1).stderr


@pytest.mark.parametrize(("changed", "rounds"), [(1000, 40), (10, 1000)])
def test_endless_upserts_keep_the_file_small(tmp_path, rng, changed, rounds):
    path, rows = tmp_path / "g.tn", rng.standard_normal((1000, 128), np.float32)
    with tn.create(path, 128) as gallery:
        gallery.add(rows)
        for _ in range(rounds):
            ids = rng.permutation(1000)[:changed]
            rows[ids] *= -1
            gallery.upsert(rows[ids], ids)
            assert path.stat().st_size < 4 * rows.nbytes
            assert gallery._native.removed() <= 1000
    with tn.open(path) as reopened:
        assert reopened.get(np.arange(1000)).tobytes() == rows.tobytes()


def test_endless_relabelling_keeps_the_file_small(path):
    with tn.open(path, "r+") as gallery:
        for number in range(200):
            gallery.relabel(gallery.ids, f"name {number}")
    assert path.stat().st_size < 200_000


def test_a_stale_reader_cannot_save_over_its_file(path, rows):
    with tn.open(path) as reader:
        with tn.open(path, "r+") as writer:
            writer.add(rows[0], "late")
        with pytest.raises(tn.FileError, match="has changed since"):
            reader.save(path)
        reader.refresh()
        reader.save(path)
    assert tn.verify(path).rows == 401


@overwrites_an_open_file
def test_a_backup_that_is_copied_over_a_writer_stays_whole(path, rows):
    backup = shutil.copy(path, path.with_name("backup"))
    with tn.open(path, "r+") as writer:
        writer.add(rows[0], "late")
        shutil.copyfile(backup, path)
        for call in (
            lambda: writer.add(rows[0], "later"),
            lambda: writer.remove("id-0."),
            writer.compact,
        ):
            with pytest.raises(tn.FileError, match="overwritten"):
                call()
    assert path.read_bytes() == backup.read_bytes()


@pytest.mark.parametrize("count", [0, 400, 900])
@overwrites_an_open_file
def test_a_reader_notices_another_gallery_in_its_file(path, rows, count):
    with tn.create(path.with_name("other"), 16, "l2") as other:
        other.add(np.resize(rows[::-1], (count, 16)), [f"xx-{row}." for row in range(count)])
    with tn.open(path) as reader:
        reader.search(rows[0])
        shutil.copyfile(path.with_name("other"), path)
        calls = (
            reader.search,
            reader.scores,
            lambda _: reader.get("id-0."),
            lambda _: reader.pairs(1),
        )
        for call in (*calls, lambda _: reader.save(path.with_name("copy"))):
            with pytest.raises(tn.FileError, match="overwritten"):
                call(rows[0])
        reader.refresh()
        assert len(reader) == count


@pytest.mark.parametrize("mode", [0o600, 0o640])
@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_nothing_made_from_a_gallery_is_more_open_than_it(path, monkeypatch, mode):
    monkeypatch.chdir(path.parent)
    path.chmod(mode)
    path.with_name("old.csv").touch(0o644)
    pytest.importorskip("matplotlib")
    with tn.open(path) as gallery:
        gallery.save("saved.tn")
        gallery.calibrate().plot("plot.svg")
    tn.salvage(path, "salvaged.tn")
    run("export g.tn -o old.csv")
    run("export g.tn -o vectors.npy --ids ids.npy")
    run("search g.tn g.tn -o hits.parquet")
    run("add added.tn g.tn")
    run("compact g.tn")
    assert len(names_in(".")) == 9
    assert {file.stat().st_mode & 0o777 & ~mode for file in path.parent.iterdir()} == {0}


def test_errors_have_the_systems_classes(path):
    with tn.open(path, "r+"):
        cases = [
            (lambda: tn.open(path.with_name("missing")), FileNotFoundError, errno.ENOENT),
            (lambda: tn.read(path.with_name("missing.npy")), FileNotFoundError, errno.ENOENT),
            (lambda: tn.create(path, 1), FileExistsError, errno.EEXIST),
            (lambda: tn.open(path, "r+"), tn.LockedError, errno.EAGAIN),
        ]
        for call, kind, number in cases:
            with pytest.raises(kind) as raised:
                call()
            copy = pickle.loads(pickle.dumps(raised.value))
            assert (isinstance(copy, tn.FileError), copy.errno) == (True, number)
            assert os.fspath(path.parent) in str(copy)


def test_what_a_removed_persons_rows_had_in_common_goes_too(tmp_path, rng):
    ada = rng.standard_normal(128).astype(np.float32)
    with tn.create(tmp_path / "g.tn", 128, "l2", "cpu") as gallery:
        gallery.add(np.tile(ada, (300, 1)), labels="ada")
        gallery.add(rng.standard_normal((5000, 128)))
        gallery.remove(labels="ada")
    assert traces(tmp_path / "g.tn", ada.tobytes(), np.float64(ada).tobytes()) == [False, False]


@overwrites_an_open_file
def test_a_reader_notices_a_later_copy_of_a_file_whose_writer_is_open(path, rows):
    with tn.open(path, "r+") as writer:
        replica = shutil.copy(path, path.with_name("replica.tn"))
        with tn.open(replica) as reader:
            writer.remove("id-7.")
            shutil.copy(path, replica)
            with pytest.raises(tn.FileError, match="overwritten"):
                reader.search(rows[7])
            reader.refresh()
            assert "id-7." not in reader


def test_one_long_label_counts_towards_compaction(tmp_path, rng):
    with tn.create(tmp_path / "g.tn", 8) as gallery:
        gallery.add(rng.standard_normal((5000, 8)))
        for _ in range(100):
            gallery.upsert(np.ones(8), 0, "x" * 50_000)
        assert gallery.path.stat().st_size < 1_500_000


def test_pages_of_pairs_outlast_a_compaction(tmp_path, rng):
    with tn.create(tmp_path / "g.tn", 2) as gallery:
        gallery.add(rng.standard_normal((3000, 2)))
        gallery.remove(range(0, 3000, 9))
        sizes = []
        for page in gallery.iter_pairs(0.9):
            sizes.append(len(page))
            gallery.compact()
        assert (len(sizes) > 1, sum(sizes)) == (True, len(gallery.pairs(0.9)))


@pytest.mark.skipif(not hasattr(os, "setxattr"), reason="this is Linux's form of access list")
def test_an_access_list_is_kept_and_its_mask_is_given_to_no_group(path):
    # Version 2; then the owner, user 1234, the group, the mask and others.
    entries = [(1, 6, -1), (2, 4, 1234), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    access_list = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *each) for each in entries)
    try:
        os.setxattr(path, "system.posix_acl_access", access_list)
    except OSError:
        pytest.skip("this file system has no access lists")
    with tn.open(path, "r+") as gallery:
        gallery.compact()
        gallery.save(path.with_name("copy.tn"))
    run(f"export {path} -o {path.with_name('out.csv')}")
    assert os.getxattr(path, "system.posix_acl_access") == access_list
    assert [path.with_name(name).stat().st_mode & 0o77 for name in ("copy.tn", "out.csv")] == [0, 0]
