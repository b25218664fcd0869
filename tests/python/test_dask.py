"""`truenear.dask` on one shared cluster of two worker processes."""

import os
import pickle
import signal
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import dask
import dask.array as da
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import truenear as tn
from bench.data import gaussian
from bench.report import Table
from bench.suites import cluster as cluster_suite
from truenear.cli import app
from truenear.dask import ShardedGallery, _agreement, _identifying, _searching
from truenear.dask._shelf import Shelf

# Workers cannot import this file.
cloudpickle.register_pickle_by_value(sys.modules[__name__])

DIM = 4
CHUNKS = (25, 1, 0, 34)
ROWS = sum(CHUNKS)
THRESHOLDS = {"cosine": 0.8, "dot": 4.0, "l2": 1.5, "l2sq": 2.0}
# UTF-16 and case-blind orders both differ from that of the UTF-8 bytes.
PREFIXES = ["a", "B", "\uff5e", "\U0001f600", "é"]


def tied_vectors(count, seed):
    """Few different values, so that most scores are tied across shards."""
    return np.random.default_rng(seed).choice(np.array([-1, 1, 2], np.float32), (count, DIM))


VECTORS, QUERIES = tied_vectors(ROWS, 0), tied_vectors(7, 1)
NUMBERS = np.random.default_rng(2).permutation(ROWS) - 9


def keys_of(kind):
    """Ids, and labels that the first shard lacks and the last has only in part."""
    labels = [None if row < CHUNKS[0] or row % 7 == 0 else row % 6 for row in range(ROWS)]
    if kind is int:
        return NUMBERS.tolist(), labels
    ids = [f"{PREFIXES[number % 5]}{number}" for number in NUMBERS]
    return ids, [label if label is None else f"label {label}" for label in labels]


def in_chunks(vectors=VECTORS, chunks=CHUNKS):
    return da.from_array(vectors, chunks=(chunks, 3))


def one_gallery(metric="cosine", ids=None, labels=None):
    gallery = tn.Gallery(DIM, metric)
    gallery.add(VECTORS, ids, labels)
    return gallery


@pytest.fixture(
    scope="module",
    params=[("cosine", str), ("dot", int), ("l2", int), ("l2sq", str)],
    ids=lambda case: f"{case[0]}-{case[1].__name__}",
)
def twins(request, shared_client):
    metric, kind = request.param
    ids, labels = keys_of(kind)
    with ShardedGallery.from_array(
        in_chunks(), metric, ids=ids, labels=labels, client=shared_client
    ) as sharded:
        yield sharded, one_gallery(metric, ids, labels)


def assert_same(found, expected):
    """Every public array of two results has the same type, shape and bits."""
    assert type(found) is type(expected)
    fields = {name: getattr(expected, name) for name in dir(expected) if name[0] != "_"}
    arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
    assert "scores" in arrays
    for name, theirs in arrays.items():
        ours = getattr(found, name)
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), name
        if ours.dtype == object:
            assert repr(ours.tolist()) == repr(theirs.tolist()), name
        else:
            assert ours.tobytes() == theirs.tobytes(), name


def test_optimising_every_shard_changes_no_answer_and_reads_less(client):
    spectrum = 1 / np.arange(1, 129, dtype=np.float32)
    rows = np.random.default_rng(3).standard_normal((10_000, 128), np.float32) * spectrum[::-1]
    with ShardedGallery.from_array(
        da.from_array(rows, chunks=(5000, 128)), client=client
    ) as sharded:
        before = sharded.search(rows[:5], 3)
        sharded.optimize()
        after = sharded.search(rows[:5], 3)
    assert_same(after, before)
    assert 0 < after.stats.codes_read < before.stats.codes_read / 2


def assert_same_call(twins, method, *arguments, **keywords):
    assert_same(*(getattr(gallery, method)(*arguments, **keywords) for gallery in twins))


def filters_for(whole):
    ids, labels = whole.ids, whole.labels
    return [
        {"only_ids": ids[::3], "exclude_ids": set(ids[:9].tolist())},
        {"only_labels": [labels[26], labels[29]]},
        {"only_labels": [None]},
        {"only_ids": []},
    ]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


# ---- The bits of one gallery ----


def test_search(twins):
    for queries, k in [(QUERIES, 5), (QUERIES, 1000), (QUERIES[0], 3), (QUERIES[:0], 3)]:
        assert_same_call(twins, "search", queries, k)
    for filters in filters_for(twins[1]):
        assert_same_call(twins, "search", QUERIES, 8, **filters)
    found = pickle.loads(pickle.dumps(twins[0].search(QUERIES)))
    assert_same(found, twins[1].search(QUERIES))
    assert found.stats.rows_scanned == ROWS * len(QUERIES)


def test_search_range(twins):
    threshold = THRESHOLDS[twins[0].metric]
    assert len(twins[1].search_range(QUERIES, threshold).ids) > len(QUERIES)
    for queries in (QUERIES, QUERIES[0], QUERIES[:0]):
        assert_same_call(twins, "search_range", queries, threshold)
    for filters in filters_for(twins[1])[::3]:
        assert_same_call(twins, "search_range", QUERIES, threshold, **filters)


def test_distinct(twins):
    for filters in [{}, *filters_for(twins[1])]:
        assert_same_call(twins, "search", QUERIES, 4, distinct=True, **filters)
    assert_same_call(twins, "search", QUERIES, 99, distinct=True)
    assert_same_call(twins, "search_range", QUERIES, THRESHOLDS[twins[0].metric], distinct=True)


def test_identify(twins, monkeypatch):
    monkeypatch.setattr(_identifying, "_QUERIES_PER_BLOCK", 4)
    threshold = THRESHOLDS[twins[0].metric]
    loose = -1 if twins[0].metric in ("cosine", "dot") else 99
    for queries, keywords in [
        (QUERIES, {"threshold": threshold, "margin": 0.05}),
        (QUERIES, {"threshold": threshold, "one_to_one": True}),
        (QUERIES[[0, 0, 0, 0]], {"threshold": loose, "one_to_one": True}),
        (QUERIES[0], {"threshold": threshold, "one_to_one": True}),
        (QUERIES, {"threshold": threshold, "tracks": list("abcabca"), **filters_for(twins[1])[0]}),
        (QUERIES[:2], {"threshold": threshold, "only_ids": []}),
        (QUERIES[:0], {"threshold": threshold}),
    ]:
        assert_same_call(twins, "identify", queries, **keywords)


def test_neighbors_and_pairs_in_several_blocks(twins, monkeypatch):
    monkeypatch.setattr(_searching, "_VALUES_PER_BLOCK", 20 * DIM)
    sharded, whole = twins
    threshold = THRESHOLDS[whole.metric]
    assert_same_call(twins, "neighbors", 1 if whole.metric in ("dot", "l2sq") else 99)
    shares, expected = [], whole.pairs(threshold)
    assert_same(sharded.pairs(threshold, progress=shares.append), expected)
    assert (shares, shares[-1]) == (sorted(shares), 1)

    def listed(pages):
        columns = ("left_ids", "right_ids", "scores", "left_labels", "right_labels")
        lists = ([getattr(page, name).tolist() for name in columns] for page in pages)
        return sorted(pair for each in lists for pair in zip(*each, strict=True))

    assert listed(sharded.iter_pairs(threshold)) == listed([expected]) != []


@pytest.mark.parametrize("rows", [0, 1])
def test_a_gallery_with_next_to_nothing(client, rows):
    whole = tn.Gallery(DIM)
    whole.add(VECTORS[:rows])
    with ShardedGallery.from_array(in_chunks(VECTORS[:rows], (rows,)), client=client) as sharded:
        for call in [("search", QUERIES), ("neighbors", 3), ("pairs", 0.5)]:
            assert_same_call((sharded, whole), *call)


# ---- Opening ----


def write_parquet(path, rows, **columns):
    vectors = pa.FixedSizeListArray.from_arrays(VECTORS[rows].ravel(), DIM)
    pq.write_table(pa.table({"vector": vectors, **columns}), path)


def write_gallery(path, rows, metric="cosine", model=None, ids=None):
    with tn.create(path, DIM, metric, model=model) as gallery:
        gallery.add(VECTORS[rows], np.arange(ROWS)[rows] if ids is None else ids)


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


def test_bad_arguments_get_the_errors_of_one_gallery(client, monkeypatch):
    monkeypatch.setattr(_searching, "_VALUES_PER_BLOCK", 2 * DIM)
    broken = QUERIES.copy()
    broken[5] = np.inf
    with ShardedGallery.from_array(in_chunks(), client=client) as sharded:
        for call in [
            lambda gallery: gallery.search(broken),
            lambda gallery: gallery.search(QUERIES[:, :3]),
            lambda gallery: gallery.search(QUERIES, 0),
            lambda gallery: gallery.search(QUERIES, only_ids=["a"]),
            lambda gallery: gallery.search_range(QUERIES, np.nan),
            lambda gallery: gallery.search(QUERIES, distinct=True),
            lambda gallery: gallery.identify(QUERIES, 0.5),
            lambda gallery: gallery.identify(QUERIES, 0.5, margin=-1),
            lambda gallery: gallery.pairs(2),
            lambda gallery: gallery.neighbors(0),
        ]:
            with pytest.raises(tn.InputError) as expected:
                call(one_gallery())
            with pytest.raises(tn.InputError) as found:
                call(sharded)
            assert str(found.value) == str(expected.value)
    with pytest.raises(tn.InputError, match="closed"):
        sharded.search(QUERIES)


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
        os.kill(os.getpid(), signal.SIGKILL)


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
        (gone, "gone.npy", tn.FileError, "gone.npy: No such file"),
        (changed_array, "chunk.npy", tn.InputError, "chunk 0 of the array has changed"),
    ]:
        for _ in range(2):
            with pytest.raises(error, match=message):
                gallery.search(QUERIES, ROWS)
        np.save(paths[name], VECTORS)
        assert_same(gallery.search(QUERIES, ROWS), expected)


# ---- The command line and the benchmark ----


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def _command_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shards").mkdir()
    ids, labels = keys_of(str)
    for name, rows in [
        ("all", slice(None)),
        ("shards/0", slice(30)),
        ("shards/1", slice(30, None)),
    ]:
        write_parquet(f"{name}.parquet", rows, key=ids[rows], label=labels[rows])
    np.save("queries.npy", QUERIES)


@pytest.mark.usefixtures("_command_files")
@pytest.mark.parametrize(
    ("name", "shards", "flags"),
    [
        ("search", "shards", "queries.npy -k 4 --metric l2"),
        ("search", "shards/*.parquet", "queries.npy --threshold 0.8 --distinct"),
        ("identify", "shards", "queries.npy --threshold 0.8 --one-to-one"),
        ("dedup", "shards", "--threshold 0.99"),
    ],
)
def test_commands_print_what_they_do_for_one_file(client, name, shards, flags):
    flags = [*flags.split(), "--ids-from", "key"]
    expected = command(name, "all.parquet", *flags)
    found = command(name, shards, *flags, "--scheduler", client.scheduler.address)
    assert (found.exit_code, found.stderr) == (0, "")
    assert expected.stdout.count("\n") > len(QUERIES)
    order = sorted if name == "dedup" else list  # Its pages differ.
    assert order(found.stdout.splitlines()) == order(expected.stdout.splitlines())


@pytest.mark.usefixtures("_command_files")
def test_commands_refuse_what_a_cluster_cannot_do(client):
    np.save("short.npy", QUERIES[:, :3])
    for line, status, message in [
        ("search shards short.npy --ids-from key", 1, "shards has dimension 4"),
        ("search shards queries.npy --ids-from name", 1, "--ids-from"),
        ("search none* queries.npy", 1, "find no shard"),
        ("search shards queries.npy -o shards/1.parquet", 2, "one of the inputs"),
        ("search shards/* queries.npy -o shards/1.parquet", 2, "one of the inputs"),
        ("search shards queries.npy --ids ids.txt", 2, "leave out"),
        ("dedup shards --threshold 0.9 --drops", 2, "--drops"),
    ]:
        result = command(*line.split(), "--scheduler", client.scheduler.address)
        assert (result.exit_code, result.stdout) == (status, ""), line
        assert message in result.stderr


@pytest.mark.usefixtures("_command_files")
def test_a_scheduler_that_does_not_answer():
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.1s"}):
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        result = command("search", "shards", "queries.npy", "--scheduler", address)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert f"cannot reach a Dask scheduler at {address}" in result.stderr


def test_the_benchmark_at_a_toy_size(client, monkeypatch):
    monkeypatch.setattr(cluster_suite, "ROUNDS", 1)
    table = Table("")
    cluster_suite.compare(gaussian(300, 8, 1000), client, table)
    assert (table.failures, [row["queries"] for row in table.rows]) == ([], ["1,000", "1"])


def test_one_to_one_fetches_few_rows_where_queries_do_not_contend(client, monkeypatch):
    rows, gather, counts = gaussian(300, 32).rows, _identifying._gather, []

    def counting(searcher, hits):
        counts.append(len(hits.ids))
        return gather(searcher, hits)

    monkeypatch.setattr(_identifying, "_gather", counting)
    whole = tn.Gallery(32, model="net")
    whole.add(rows, labels=range(300))
    chunks = da.from_array(rows, chunks=(100, 32))
    with ShardedGallery.from_array(
        chunks, labels=range(300), model="net", client=client
    ) as sharded:
        assert_same_call((sharded, whole), "identify", rows[:280], threshold=0.9, one_to_one=True)
        assert max(counts) <= 3 * 280
        with pytest.raises(tn.InputError, match="'net', not 'other'"):
            sharded.search(rows, model="other")


@pytest.mark.parametrize(("metric", "dtype"), [("l2", "int8"), ("hamming", None)])
def test_shards_keep_their_type(client, metric, dtype):
    rows = (VECTORS + 1).astype(np.int8 if dtype else np.uint8)
    whole = tn.Gallery(DIM if dtype else 8 * DIM, metric, dtype=dtype)
    whole.add(rows)
    with ShardedGallery.from_array(in_chunks(rows), metric, dtype=dtype, client=client) as sharded:
        assert (sharded.dtype, sharded.dim) == (whole.dtype, whole.dim)
        for call in (lambda g: g.search(rows, 5), lambda g: g.neighbors(3), lambda g: g.pairs(1)):
            assert call(sharded).to_pandas().equals(call(whole).to_pandas())
    with pytest.raises(tn.InputError, match="hamming"):
        ShardedGallery.from_array(in_chunks(rows.astype(np.uint8)), client=client)


def test_surveys_of_shards_take_filters(client):
    ids, labels = keys_of(int)
    whole = one_gallery("l2", ids, labels)
    filters = {"exclude_labels": [3], "exclude_ids": ids[:4]}
    with ShardedGallery.from_array(
        in_chunks(), "l2", ids=ids, labels=labels, client=client
    ) as sharded:
        for call in (
            lambda g: g.search(QUERIES, 5, **filters),
            lambda g: g.neighbors(3, other_labels=True, **filters),
            lambda g: g.pairs(2, **filters),
        ):
            assert call(sharded).to_pandas().equals(call(whole).to_pandas())
        pages = [page.ids for page in sharded.iter_neighbors(3, **filters)]
        assert np.array_equal(np.vstack(pages), whole.neighbors(3, **filters).ids)
