"""`truenear.dask` gives the bits of one gallery, on a cluster of two worker processes."""

import pickle

import dask.array as da
import numpy as np
import pytest

import truenear as tn
from bench.data import gaussian
from bench.report import Table
from bench.suites import cluster as cluster_suite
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
)
from truenear.dask import ShardedGallery, _identifying, _searching

THRESHOLDS = {"cosine": 0.8, "dot": 4.0, "l2": 1.5, "l2sq": 2.0}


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


def filters_for(whole):
    ids, labels = whole.ids, whole.labels
    return [
        {"only_ids": ids[::3], "exclude_ids": set(ids[:9].tolist())},
        {"only_labels": [labels[26], labels[29]]},
        {"only_labels": [None]},
        {"only_ids": []},
    ]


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
