"""The benchmark's answer checks and its suites at toy sizes. Only tests of peers need them."""

import dataclasses
import itertools
import json
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import truenear as tn
from bench import (
    calibration,
    chart,
    entrant,
    face_like,
    oracle,
    release_build,
    suites,
    synthetic,
    timing,
)
from bench.checker import Checker
from bench.data import DATASETS, Dataset, Ids, Metric, Vectors, face_like_people, gaussian
from bench.engines.base import Answer, Hits, Names, merge_hits
from bench.engines.truenear_gallery import TruenearGallery
from bench.errors import SetupError
from bench.identity import pairs
from bench.oracle import Oracle
from bench.report import Table
from bench.suites import (
    approximate,
    batches,
    bits,
    callers,
    dimensions,
    files,
    filters,
    large,
    large_k,
    reading,
    scaling,
    search,
    surveys,
    thresholds,
)
from bench.threshold_checker import ThresholdChecker

K = 5


@pytest.fixture(params=["cosine", "l2"])
def metric(request):
    return request.param


@pytest.fixture
def toy_sizes(monkeypatch):
    """Shrinks every data set and every wait."""
    toy = gaussian(1500, 32, query_count=1000)
    for datasets in (DATASETS, batches.DATA, filters.DATA, large_k.DATA, thresholds.SOURCES):
        for name in datasets:
            monkeypatch.setitem(datasets, name, lambda: toy)
    monkeypatch.setattr(synthetic, "VALUES", 1200 * synthetic.DIM)
    monkeypatch.setattr(dimensions, "DIMS", (100,))
    monkeypatch.setattr(scaling, "PIECE_ROWS", 30)
    monkeypatch.setattr(pairs, "FAISS_QUERIES", 100)
    monkeypatch.setattr(reading, "ROWS", 50)
    monkeypatch.setattr(bits, "ROWS", 2000)
    monkeypatch.setattr(files, "OPEN_ROUNDS", 1)
    monkeypatch.setattr(entrant, "TURN_SECONDS", 0)
    # The present build stands in for the release, which takes minutes to compile.
    monkeypatch.setattr(release_build, "folder", lambda: None)
    monkeypatch.setattr(timing, "wait_until_idle", lambda: None)
    monkeypatch.setattr(timing, "burst", lambda timed_call, seconds: timed_call())


def run_suite(name, only="", *, alone=True, release=False, threads=1):
    return suites.run(name, suites.Options(threads, re.compile(only), alone, release))


def brute_force(rows: Vectors, queries: Vectors, metric: Metric, k: int) -> tuple[Ids, Vectors]:
    wide_rows, wide_queries = rows.astype(np.float64), queries.astype(np.float64)
    if metric == "l2":
        scores = np.linalg.norm(wide_queries[:, None] - wide_rows, axis=2)
    else:
        norms = np.outer(np.linalg.norm(wide_queries, axis=1), np.linalg.norm(wide_rows, axis=1))
        scores = wide_queries @ wide_rows.T / norms
    rounded = scores.astype(np.float32)
    ids = np.argsort(rounded if metric == "l2" else -rounded, axis=1, kind="stable")[:, :k]
    return ids, np.take_along_axis(rounded, ids, axis=1)


def test_accepts_the_true_answer_across_blocks(metric: Metric) -> None:
    data = gaussian(2 * oracle.BLOCK_ROWS + 3, 16, query_count=7)
    rows = data.rows * np.linspace(0.5, 2, len(data.rows), dtype=np.float32)[:, None]
    truth = Oracle(rows, data.queries, metric, K)
    ids, scores = brute_force(rows, data.queries, metric, K)
    assert truth.check_exact(ids, scores) is None
    assert truth.check_up_to_near_ties(ids) is None


@pytest.mark.parametrize(
    "ranks",
    [[0, 1, 2, 3, 5], [1, 0, 2, 3, 4], [0, 0, 2, 3, 4]],
    ids=["missed", "misordered", "repeated"],
)
def test_rejects_wrong_ids_in_the_last_query(metric: Metric, ranks: list[int]) -> None:
    data = gaussian(300, 16, query_count=3)
    truth = Oracle(data.rows, data.queries, metric, K)
    ids, scores = brute_force(data.rows, data.queries, metric, K + 1)
    ids[2, :K] = ids[2, ranks]
    assert "query 2" in str(truth.check_exact(ids[:, :K], scores[:, :K]))
    assert "query 2" in str(truth.check_up_to_near_ties(ids[:, :K]))


def test_rejects_short_empty_and_padded_answers(metric: Metric) -> None:
    data = gaussian(300, 16, query_count=3)
    truth = Oracle(data.rows, data.queries, metric, K)
    ids, scores = brute_force(data.rows, data.queries, metric, K)
    assert "shape" in str(truth.check_exact(ids[:0], scores[:0]))
    assert "shape" in str(truth.check_up_to_near_ties(ids[:, :-1]))
    ids[0, -1] = -1
    assert "unknown" in str(truth.check_up_to_near_ties(ids))


@pytest.mark.parametrize("factor", [1 + 1e-6, np.nan])
def test_rejects_a_wrong_score(metric: Metric, factor: float) -> None:
    data = gaussian(300, 16, query_count=3)
    ids, scores = brute_force(data.rows, data.queries, metric, K)
    scores[1, 3] *= factor
    assert "scores" in str(Oracle(data.rows, data.queries, metric, K).check_exact(ids, scores))


def test_only_a_peer_may_swap_a_near_tie(metric: Metric) -> None:
    angles = np.array([1, 1 + 2e-7, 1 + 1e-4])
    rows = np.zeros((3, 64), np.float32)
    rows[:, 0], rows[:, 1] = np.cos(angles), np.sin(angles)
    query = np.eye(1, 64, dtype=np.float32)
    truth = Oracle(rows, query, metric, 1)
    ids, scores = brute_force(rows, query, metric, 3)
    assert scores[0, 0] != scores[0, 1]
    assert truth.check_up_to_near_ties(ids[:, 1:2]) is None
    assert truth.check_exact(ids[:, 1:2], scores[:, 1:2]) is not None
    assert truth.check_up_to_near_ties(ids[:, 2:3]) is not None


def test_equal_rows_come_in_the_order_of_their_ids(metric: Metric) -> None:
    data = gaussian(1, 16, query_count=2)
    truth = Oracle(np.repeat(data.rows, oracle.BLOCK_ROWS + 9, axis=0), data.queries, metric, K)
    assert truth.ids.tolist() == [list(range(K))] * 2


@pytest.mark.parametrize("make", [synthetic.clusters, synthetic.wild_norms, synthetic.worst_first])
def test_the_oracle_holds_on_hard_data(toy_sizes, monkeypatch, make):
    monkeypatch.setattr(oracle, "BLOCK_ROWS", 100)
    data = make()
    queries = data.queries[:3]
    truth = Oracle(data.rows, queries, data.metric, K)
    assert truth.check_exact(*brute_force(data.rows, queries, data.metric, K)) is None


def test_the_checker_reaches_the_last_query_and_maps_ids():
    data = gaussian(50, 8, query_count=1000)
    row_ids = 3 * np.arange(50)
    checker = Checker(data, K, 1000, 1, row_ids)
    positions, scores = TruenearGallery(data.rows, data.metric, 1).search(data.queries, K)
    ids = row_ids[positions]
    assert checker.check_truenear(Answer(ids, scores)) is None
    assert "cannot be right" in checker.check_truenear(Answer(ids - 1, scores))
    ids[-1] = ids[-1, ::-1]
    assert "gave ids" in checker.check_truenear(Answer(ids, scores))


# For each suite, the cases to run and the rows that they give.
SUITES = [
    ("search", "resnet-local", 2),
    ("batches", "minilm", 10),
    ("large_k", "gaussian/k100/1$", 1),
    ("dimensions", "/1$", 1),
    ("filters", "gaussian", 4),
    ("unprunable", "(clusters|wild-norms|worst-first)/1$", 3),
    ("equal", "/1$", 1),
    ("scaling", "", 4),
    ("kernels", "portable/gaussian", 2),
    ("dtypes", "minilm", 4),
    ("bits", "bits128", 2),
]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")


@linux_only
@pytest.mark.parametrize(("suite", "only", "rows"), SUITES)
def test_a_suite_passes_true_answers(toy_sizes, suite, only, rows):
    table = run_suite(suite, only)
    assert (len(table.rows), table.failures) == (rows, [])


@linux_only
@pytest.mark.parametrize(("suite", "only", "rows"), SUITES)
def test_a_suite_fails_on_answers_in_the_wrong_order(toy_sizes, monkeypatch, suite, only, rows):
    true_answers = entrant.Entrant.first_answers
    monkeypatch.setattr(
        entrant.Entrant,
        "first_answers",
        lambda self: Answer(*(part[:, ::-1] for part in true_answers(self))),
    )
    assert len(run_suite(suite, only).failures) >= rows


@pytest.mark.parametrize(("suite", "rows"), [("surveys", 4), ("callers", 1)])
def test_a_suite_of_whole_jobs_checks_its_answers(toy_sizes, monkeypatch, suite, rows):
    monkeypatch.setattr(callers, "QUERIES", 40)
    monkeypatch.setitem(surveys.DATA, "minilm-tokens", 0.4)
    table = run_suite(suite, "minilm")
    assert (len(table.rows), table.failures) == (rows, [])

    class Reversed(tn.Gallery):
        def add(self, vectors, **keys):
            super().add(vectors[::-1], **keys)

    monkeypatch.setattr(tn, "Gallery", Reversed)
    assert len(run_suite(suite, "minilm").failures) >= rows


@linux_only
def test_the_metadata_suite_checks_its_answers(toy_sizes, monkeypatch):
    table = run_suite("metadata", "filters|open")
    assert (len(table.rows), table.failures) == (11, [])
    true_search = tn.Gallery.search
    monkeypatch.setattr(
        tn.Gallery, "search", lambda self, q, k, where=None: true_search(self, q, k)
    )
    assert "fails the filter" in run_suite("metadata", "filters").failures[0]


@linux_only
def test_the_large_suite_checks_for_room_and_then_its_answers(toy_sizes, monkeypatch):
    monkeypatch.setattr("bench.data.mpnet", lambda count: gaussian(100, 32))
    monkeypatch.setattr(large, "SHARD_ROWS", 10**13)
    with pytest.raises(SetupError, match="GB in TMPDIR"):
        run_suite("large")
    monkeypatch.setattr(large, "SHARD_ROWS", 50)
    table = run_suite("large")
    assert (len(table.rows), table.failures) == (10, [])


def test_reading_is_checked_and_compared(toy_sizes):
    table = run_suite("reading")
    assert (table.failures, [row["case"] for row in table.rows]) == (
        [],
        ["reading/keys", "reading/bare"],
    )


def need(*peers):
    for peer in peers:
        pytest.importorskip(peer, reason="the peers are in the bench extra")


@linux_only
@pytest.mark.parametrize(
    ("suite", "only", "column"),
    [
        ("search", "minilm/1$", "target"),
        ("equal", "/1$", "time limit"),
        ("ingest", "gaussian", "time limit"),
        ("files", "open", "limit"),
        ("dtypes", "minilm-tokens/int8/1$", "target"),
        ("bits", "bits64/1$", "target"),
        ("bits", "pairs", "target"),
    ],
)
def test_a_suite_with_peers_gives_a_verdict(toy_sizes, suite, only, column):
    need("faiss", "threadpoolctl", "usearch")
    table = run_suite(suite, only, alone=False)
    assert table.failures == []
    assert "wrong" not in table.markdown()
    assert re.search("(met|MISSED)$", table.rows[0][column])


@linux_only
@pytest.mark.parametrize(
    ("suite", "only", "target"),
    [
        ("search", "minilm/1$", "2.5x"),
        ("filters", "gaussian-100k/1$", "0.95x"),
        ("ingest", "mpnet", "1x"),
        ("thresholds", "minilm/(identify/1$|pairs)", "4x"),
    ],
)
def test_a_suite_with_the_release_gives_a_verdict(toy_sizes, suite, only, target):
    table = run_suite(suite, only, release=True)
    assert table.failures == []
    assert "wrong" not in table.markdown().lower()
    assert {row["gain target"].split()[0] for row in table.rows} == {target}
    assert "speed-up" not in table.rows[0] or suite == "filters"  # The release is not a peer.


def test_the_headline_mean_needs_all_of_its_rows_and_no_others():
    def notes(headline_rows):
        records = [{"speedup": 9.0, "headline": True}] * headline_rows
        return search.means(Table("", records=[*records, {"speedup": 1.0, "headline": False}]))

    assert "9.00x (8x met)" in notes(14)[0]
    assert "all 15 speed-ups: 7.77x" in notes(14)[1]
    assert len(notes(13)) == 1


@pytest.mark.parametrize("batch", [1, 5])
def test_panorama_is_exact_at_every_setting(metric, batch):
    need("faiss", "threadpoolctl")
    from bench.engines.faiss_panorama import FaissPanorama

    data = gaussian(3000, 112, query_count=batch)  # Not every number of levels divides 112.
    truth = Oracle(data.rows, data.queries, metric, K)
    peer = FaissPanorama(data.rows, metric, 2)
    for setting in peer.settings(batch):
        with peer.searching(batch, K, setting) as find:
            assert truth.check_up_to_near_ties(find(data.queries).ids) is None


@pytest.mark.parametrize(("index", "library"), [("hnsw", "faiss"), ("turbovec", "turbovec")])
def test_an_approximate_index_shows_its_recall(toy_sizes, index, library):
    need(library)
    table = run_suite("approximate", f"minilm/{index}", alone=False)
    assert table.failures == []
    assert [row["case"] for row in table.rows] == [f"minilm/{index}/{n}" for n in (1, 1000)]
    low, high = (0.99, 1) if index == "hnsw" else (0.5, 0.99)
    assert low <= table.records[0]["recall"] <= high


@pytest.mark.parametrize("alone", [True, False])
def test_the_thresholds_suite_passes_true_answers_with_hits(toy_sizes, alone):
    need(*() if alone else ("faiss", "threadpoolctl"))
    table = run_suite("thresholds", "minilm/", alone=alone, threads=2)
    assert (len(table.rows), table.failures) == (7, [])
    assert "WRONG" not in table.markdown()
    assert all(record["hits"] > 0 for record in table.records[:6])
    assert ("Panorama" in table.rows[0]) != alone


def test_the_thresholds_suite_fails_on_a_wrong_threshold(toy_sizes, monkeypatch):
    bind = TruenearGallery._bind
    monkeypatch.setattr(
        TruenearGallery,
        "_bind",
        lambda self, k, setting: bind(self, k, setting | {"threshold": 0.5}),
    )
    assert len(run_suite("thresholds", "minilm/").failures) == 7


def test_the_threshold_checker_catches_lost_repeated_and_misscored_rows():
    data = face_like_people(100, 3)
    gallery = TruenearGallery(data.rows, data.metric, 1)
    with gallery.searching(3, K, {"call": "search_range", "threshold": 0.5}) as find:
        offsets, ids, scores = find(data.queries)
    checker = ThresholdChecker(data, 0.5, 3)
    assert checker.check_hits([Hits(offsets, ids, scores)]) is None
    assert "query 2 wrongly" in checker.check_hits([Hits(offsets - [0, 0, 0, 1], ids, scores)])
    assert "repeated" in checker.check_hits([Hits(offsets, ids * 0, scores)])
    assert "scores" in checker.check_hits([Hits(offsets, ids, scores * 0.999)])

    labels = [f"row {row}" for row in range(100)]
    names, best = np.array(labels, object)[ids[offsets[:-1]]], scores[offsets[:-1]]
    assert checker.check_names([Names(names, best)], labels) is None
    assert "score" in checker.check_names([Names(names, best * 0.999)], labels)
    names[2] = None
    assert "query 2 was named None" in checker.check_names([Names(names, best)], labels)


def test_hits_from_shares_of_the_rows_are_merged_by_query():
    first = Hits(np.array([0, 1, 1, 3]), np.array([1, 2, 3]), np.array([1.0, 2, 3]))
    second = Hits(np.array([0, 1, 2, 2]), np.array([8, 9]), np.array([8.0, 9]))
    merged = [column.tolist() for column in merge_hits([first, second])]
    assert merged == [[0, 2, 3, 5], [1, 8, 9, 2, 3], [1, 8, 9, 2, 3]]


@pytest.mark.parametrize(("flat", "least", "most"), [(False, 0.4, 0.55), (True, 0.18, 0.22)])
def test_face_like_rows_have_their_spectrum_and_likeness(flat, least, most):
    data, owners = face_like_people(4000, 50, flat=flat), face_like.owners(4000)
    # Directions from some people and variances from the others, which errs low with so few.
    fitted, others = data.rows[owners < 150], data.rows[owners >= 150]
    leading = np.linalg.eigh(fitted.T @ fitted)[1][:, -face_like.DIM // 5 :]
    share = np.square(others @ leading).sum() / len(others)
    assert least < share < most

    scores = data.queries @ data.rows.T
    own = owners == owners[scores.argmax(axis=1), None]
    assert own.sum(axis=1).tolist() == [20] * 50
    assert 0.6 < scores[own].mean() < 0.7
    assert scores[~own].max() < 0.5


def test_a_column_that_some_rows_lack_keeps_its_place():
    table = Table("", rows=[{"a": "1", "c": "3"}, {"a": "1", "b": "2", "c": "3"}])
    assert table.markdown().splitlines()[2::2] == ["| a | b | c |", "| 1 |   | 3 |"]


def test_a_hopeless_setting_is_skipped_on_like_problems_only(monkeypatch):
    tried = []

    class Peer:
        name, queries_at_once = "made up", None

        def settings(self, batch):
            return [{"cost": cost} for cost in (9, 1.2, 1)]

        @contextmanager
        def searching(self, batch, k, setting):
            tried.append(setting["cost"])
            yield None

    monkeypatch.setattr(timing, "burst", lambda timed_call, seconds: tried[-1])
    data = Dataset(np.ones((9, 4), np.float32), np.ones((2, 4), np.float32), "cosine")
    for batch, costs in ((1, {9, 1.2, 1}), (1, {1.2, 1}), (2, {9, 1.2, 1})):
        tried.clear()
        assert calibration.tune(Peer(), data, batch, K, 1) == ({"cost": 1}, 1)
        assert set(tried) == costs


@pytest.mark.parametrize(("extra", "saved", "queries"), [(10, 0.3, 34), (10, 0, None), (-1, 1, 0)])
def test_an_index_repays_its_build_only_if_it_is_faster(extra, saved, queries):
    assert approximate.queries_to_repay(extra, saved) == queries


def chart_tables():
    exact = Table("Search", suite="search")
    inexact = Table("Indexes", rows=[{"case": "toy"}], suite="approximate")
    for data, batch in itertools.product(chart.DATA, chart.BATCHES):
        case = {"case": f"{data}/{batch}"}
        peers = [{"seconds": 9e-3 * batch}, {"seconds": 7e-3 * batch}]
        exact.rows.append(case | {"data": "5,000 x 64, cosine"})
        exact.records.append(case | {"truenear": {"seconds": 1e-3 * batch}, "peers": peers})
        for (index, name), ours in zip(chart.INDEXES.items(), (2e-3, 1.5e-3), strict=True):
            times = {"truenear": {"per_query": ours}, name: {"per_query": 3e-3}}
            inexact.records.append({"case": f"{data}/{index}/{batch}", "recall": 0.95} | times)
    return [exact, inexact]


def test_the_chart_has_our_worst_time_and_the_best_peer():
    texts = [bar.text() for bar in chart.bars(chart_tables(), "minilm", 1000)]
    assert texts == ["2 ms", "7 ms", "3 ms, 95%", "3 ms, 95%"]
    with pytest.raises(SetupError, match="minilm/hnsw/1 of the approximate suite"):
        chart.bars(chart_tables()[:1], "minilm", 1)


@pytest.mark.slow
def test_saved_figures_always_draw_the_same_chart(tmp_path):
    saved = tmp_path / "figures.json"
    saved.write_text(json.dumps(list(map(dataclasses.asdict, chart_tables()))))
    charts = [tmp_path / "first.svg", tmp_path / "second.svg"]
    for path in charts:
        command = [sys.executable, "-m", "bench", "--from-json", saved, "--chart", path]
        subprocess.run(command, check=True, cwd=Path(__file__).parents[2])
    assert charts[0].read_bytes() == charts[1].read_bytes()
    assert "5,000 x 64" in charts[0].read_text()
