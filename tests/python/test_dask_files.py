"""Opening shards from files and arrays, keeping them on the workers, and opening them again."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import dask
import dask.array as da
import numpy as np
import psutil
import pytest

import truenear as tn
from shards import (
    DIM,
    QUERIES,
    ROWS,
    VECTORS,
    assert_same,
    assert_same_call,
    in_chunks,
    keys_of,
    one_gallery,
    write_gallery,
    write_parquet,
)
from truenear.dask import ShardedGallery, _agreement
from truenear.dask._shelf import Shelf

# Workers cannot import this file.
cloudpickle.register_pickle_by_value(sys.modules[__name__])


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_default_ids_count_through_the_files_in_natural_order(client, tmp_path, monkeypatch):
    for number, rows in [(1, slice(20)), (2, slice(20, 45)), (3, slice(0)), (10, slice(45, None))]:
        write_parquet(tmp_path / f"part.{number}.parquet", rows)
    (tmp_path / "_SUCCESS").touch()
    monkeypatch.chdir(tmp_path)  # The workers are in another folder.
    for paths in (tmp_path, "part.*", ["part.1.parquet", "part.[23].parquet", b"part.10.parquet"]):
        with ShardedGallery.from_files(paths, "l2", client=client) as sharded:
            assert [shard.rows for shard in sharded.shards] == [20, 25, 0, 15]
            assert_same_call((sharded, one_gallery("l2")), "search", QUERIES, 30)


def test_shards_are_dealt_to_the_workers_in_turn(client):
    workers = sorted(client.nthreads())
    with ShardedGallery.from_array(in_chunks(), client=client) as sharded:
        keys = [ticket.key for ticket in sharded._fleet.tickets()]
        # Where they are is not asked, since an idle worker may steal one that waits to be opened.
        preferred = client.run_on_scheduler(
            lambda dask_scheduler: [dask_scheduler.tasks[key].worker_restrictions for key in keys]
        )
    assert preferred == [{workers[0]}, {workers[1]}] * 2


def test_parquet_and_gallery_files_together(client, tmp_path):
    ids, labels = keys_of(str)
    write_gallery(tmp_path / "a.tn", slice(25), "dot", "faces-v2", ids[:25])
    write_parquet(tmp_path / "b.parquet", slice(25, None), id=ids[25:], label=labels[25:])
    with ShardedGallery.from_files(tmp_path, client=client, backend="reference") as sharded:
        assert (len(sharded), sharded.dim, sharded.metric) == (ROWS, DIM, "dot")
        assert sharded.model == "faces-v2"
        assert {shard.backend for shard in sharded.shards} == {"reference"}
        assert_same_call((sharded, one_gallery("dot", ids, labels)), "search", QUERIES, 30)


def test_gallery_files_that_share_ids_can_be_renumbered(client, tmp_path):
    write_gallery(tmp_path / "a.tn", slice(30))
    write_gallery(tmp_path / "b.tn", slice(30, None), ids=range(29, 59))
    with pytest.raises(tn.InputError, match=r"id 29 is in two shards: .*a\.tn and .*b\.tn"):
        ShardedGallery.from_files(tmp_path, client=client)
    with ShardedGallery.from_files(tmp_path, client=client, ids_from="none") as sharded:
        assert_same_call((sharded, one_gallery()), "search", QUERIES)


@pytest.mark.parametrize("kind", [int, str])
def test_a_shared_id_is_found_in_any_pass(client, monkeypatch, kind):
    monkeypatch.setattr(_agreement, "_IDS_PER_PASS", ROWS // 3)
    ids, _ = keys_of(kind)
    ids[-1] = ids[3]
    with pytest.raises(tn.InputError, match=f"id {ids[3]!r} is in two shards: chunk 0 .* chunk 3"):
        ShardedGallery.from_array(in_chunks(), ids=ids, client=client)


@pytest.mark.parametrize(
    ("write_other", "keywords", "message"),
    [
        (lambda path: write_gallery(path, slice(9, 12), "l2"), {}, "metric.* cosine .*a.tn.* l2 "),
        (lambda path: write_gallery(path, slice(9, 12)), {"metric": "dot"}, "dot .*asked for"),
        (lambda path: write_gallery(path, slice(9, 12), model="y"), {}, "model.* x .* y "),
        (lambda path: tn.create(path, 9, "cosine").close(), {}, "dim.* 4 .* 9 "),
        (lambda path: write_gallery(path, slice(1), ids=["s"]), {}, "ids.* int .* str "),
        (lambda path: write_parquet(path, slice(3)), {}, "a.tn has ids, but .*other has none"),
    ],
)
def test_shards_must_agree(client, tmp_path, write_other, keywords, message):
    write_gallery(tmp_path / "a.tn", slice(9), model="x")
    write_other(tmp_path / "other")
    with pytest.raises(tn.InputError, match=message):
        ShardedGallery.from_files(tmp_path, client=client, **keywords)


def test_bad_sources_are_named(client, tmp_path):
    for paths in (tmp_path, tmp_path / "*.tn", tmp_path / "none.tn"):
        with pytest.raises(tn.FileError, match="find no shard"):
            ShardedGallery.from_files(paths, client=client)
    broken = VECTORS.copy()
    broken[30, 1] = np.nan
    array = in_chunks()
    for vectors, keywords, message in [
        (VECTORS, {}, "must be a Dask array"),
        (array[0], {}, "two dimensions"),
        (array[array[:, 0] > 0], {}, "compute_chunk_sizes"),
        (array, {"ids": [1, 2]}, "there are 60 vectors"),
        (array, {"metric": "manhattan"}, "manhattan"),
        (array, {"timeout": 0}, "timeout"),
        (in_chunks(broken), {}, "chunk 3 of the array: .*row 4"),
    ]:
        with pytest.raises(tn.InputError, match=message):
            ShardedGallery.from_array(vectors, client=client, **keywords)
    with pytest.raises(tn.InputError, match="no Dask client is open"):
        ShardedGallery.from_array(array)


# ---- Residency and failure ----


def test_nothing_listens_beyond_the_loopback_address(client):
    worker_ids = client.run(os.getpid).values()
    assert len({os.getpid(), *worker_ids}) == 3
    for process in map(psutil.Process, [os.getpid(), *worker_ids]):
        listeners = [each for each in process.net_connections() if each.status == "LISTEN"]
        assert {listener.laddr.ip for listener in listeners} == {"127.0.0.1"}


def test_shards_stay_put_under_load_and_spilling_until_closed(client):
    def serials(dask_worker):
        return {each.serial for each in dask_worker.plugins[Shelf.name].residents.values()}

    def spill_all(dask_worker):
        while dask_worker.data.fast:
            assert dask_worker.data.evict() != -1

    whole, numbers = one_gallery(), da.arange(ROWS, chunks=7)
    with ShardedGallery.from_array(in_chunks(chunks=10), ids=numbers, client=client) as sharded:
        assert len({shard.worker for shard in sharded.shards}) == 2
        assert sharded.search(QUERIES).stats.threads == 1
        edges = {"only_ids": [0, 9, 10, 19, 20, 59, 60], "exclude_ids": [10, 59]}
        assert_same_call((sharded, whole), "search", QUERIES, **edges)
        own = {ticket.serial for ticket in sharded._fleet.tickets()}
        before = {worker: held & own for worker, held in client.run(serials).items()}
        client.run(spill_all)
        with ThreadPoolExecutor(3) as callers:
            for found in callers.map(sharded.search, [QUERIES] * 6):
                assert_same(found, whole.search(QUERIES))
        assert {worker: held & own for worker, held in client.run(serials).items()} == before
        assert set.union(*before.values()) == own
    wait_for(lambda: not own & set.union(*client.run(serials).values()))


class DiesWhileSearching:
    """Takes a shard's place on its worker, and ends that process with the answer unsent."""

    def __init__(self, gallery):
        self.gallery = gallery

    def search(self, *arguments, **keywords):
        self.gallery.search(*arguments, **keywords)
        psutil.Process().kill()


def doom(key, dask_worker):
    residents = dask_worker.plugins[Shelf.name].residents
    residents[key] = residents[key]._replace(gallery=DiesWhileSearching(residents[key].gallery))


def test_a_worker_dies_in_mid_search(client, tmp_path):
    """One death for every kind of source, since a new worker is slow to start."""

    paths = {name: tmp_path / name for name in ("kept.tn", "changed.npy", "gone.npy", "chunk.npy")}
    write_gallery(paths["kept.tn"], slice(None))
    for path in list(paths.values())[1:]:
        np.save(path, VECTORS)
    chunk = da.from_delayed(dask.delayed(np.load)(paths["chunk.npy"]), VECTORS.shape, np.float32)
    for number, half in enumerate(np.split(VECTORS, 2)):
        np.save(tmp_path / f"half-{number}.npy", half)
    searched = ShardedGallery.from_files(tmp_path / "half-*", client=client)
    changed_array = ShardedGallery.from_array(chunk, client=client)
    kept, changed, gone = (
        ShardedGallery.from_files(path, client=client) for path in list(paths.values())[:3]
    )
    victim = searched.shards[0].worker
    assert {each.shards[0].worker for each in (changed_array, kept, changed, gone)} == {victim}
    assert searched.shards[1].worker != victim

    other = VECTORS.copy()
    other[-1, -1] = np.nextafter(other[-1, -1], np.float32(9))
    np.save(paths["changed.npy"], other)
    np.save(paths["chunk.npy"], other)
    paths["gone.npy"].unlink()
    client.run(doom, searched._fleet.tickets()[0].key, workers=[victim])

    expected = one_gallery().search(QUERIES, ROWS)
    for gallery in (searched, kept):
        assert_same(gallery.search(QUERIES, ROWS), expected)
        assert victim not in {shard.worker for shard in gallery.shards}
    assert victim not in client.nthreads()
    for gallery, name, error, message in [
        (changed, "changed.npy", tn.FileError, "changed.npy has changed"),
        (gone, "gone.npy", tn.MissingFileError, "gone.npy: (No such file|.* cannot find)"),
        (changed_array, "chunk.npy", tn.InputError, "chunk 0 of the array has changed"),
    ]:
        for _ in range(2):
            with pytest.raises(error, match=message):
                gallery.search(QUERIES, ROWS)
        np.save(paths[name], VECTORS)
        assert_same(gallery.search(QUERIES, ROWS), expected)
