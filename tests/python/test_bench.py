"""The benchmark's answer checks and its suites at toy sizes. Only tests of peers need them."""

import dataclasses
import json
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from bench import calibration, entrant, oracle, peaks, suites, synthetic, timing
from bench.checker import Checker
from bench.data import DATASETS, Dataset, Ids, Metric, Vectors, gaussian
from bench.engines.base import Answer
from bench.engines.truenear_gallery import TruenearGallery
from bench.oracle import Oracle
from bench.report import Table
from bench.suites import batches, dimensions, filters, hnsw, scaling

K = 5


@pytest.fixture(params=["cosine", "l2"])
def metric(request):
    return request.param


@pytest.fixture
def toy_sizes(monkeypatch):
    """Shrinks every data set and every wait."""
    toy = gaussian(1500, 32, query_count=1000)
    for datasets in (DATASETS, batches.DATA, filters.DATA):
        for name in datasets:
            monkeypatch.setitem(datasets, name, lambda: toy)
    monkeypatch.setattr(synthetic, "VALUES", 1200 * synthetic.DIM)
    monkeypatch.setattr(dimensions, "DIMS", (100,))
    monkeypatch.setattr(scaling, "PIECE_ROWS", 30)
    monkeypatch.setattr(peaks, "READ_BYTES", 2**20)
    monkeypatch.setattr(peaks, "MULTIPLY_ROUNDS", 1000)
    monkeypatch.setattr(entrant, "WARM_UP_QUERIES", 2)
    monkeypatch.setattr(timing, "wait_until_idle", lambda: None)
    monkeypatch.setattr(timing, "burst", lambda timed_call, seconds: timed_call())


def run_suite(name, only="", *, alone=True):
    return suites.run(name, suites.Options(1, re.compile(only), alone))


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
    ("large_k", "k100/1$", 1),
    ("dimensions", "/1$", 1),
    ("filters", "gaussian", 4),
    ("unprunable", "/1$", 3),
    ("equal", "/1$", 1),
    ("scaling", "", 4),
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


@linux_only
@pytest.mark.parametrize(
    ("suite", "only", "column"),
    [
        ("search", "minilm/1$", "target"),
        ("equal", "/1$", "time limit"),
        ("hnsw", "minilm", "recall"),
    ],
)
def test_a_suite_with_peers_gives_a_verdict(toy_sizes, suite, only, column):
    for peer in ("faiss", "threadpoolctl", "usearch"):
        pytest.importorskip(peer, reason="the peers are in the bench extra")
    table = run_suite(suite, only, alone=False)
    assert table.failures == []
    assert "wrong" not in table.markdown()
    assert re.search("(met|MISSED)$", table.rows[0][column])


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


def test_shares_count_the_codes_once_for_a_whole_batch():
    shares = peaks.Peaks(1e9, 1e10, "any").shares(rows=1000, dim=84, batch=50, seconds=1e-3)
    assert shares == pytest.approx({"bandwidth": 0.1, "int8 peak": 0.42})


@pytest.mark.parametrize(("extra", "saved", "queries"), [(10, 0.3, 34), (10, 0, None), (-1, 1, 0)])
def test_an_index_repays_its_build_only_if_it_is_faster(extra, saved, queries):
    assert hnsw.queries_to_repay(extra, saved) == queries


@pytest.mark.slow
def test_saved_figures_always_draw_the_same_chart(tmp_path):
    pytest.importorskip("matplotlib", reason="it is in the bench extra")
    records = [{"case": f"toy/{n}", "queries": n, "speedup": 2.0 * n} for n in (1, 4)]
    table = Table("Search", rows=[{"case": "toy"}], records=records, suite="search")
    saved = tmp_path / "figures.json"
    saved.write_text(json.dumps([dataclasses.asdict(table)]))
    charts = [tmp_path / "first.svg", tmp_path / "second.svg"]
    for chart in charts:
        command = [sys.executable, "-m", "bench", "--from-json", saved, "--chart", chart]
        subprocess.run(command, check=True, cwd=Path(__file__).parents[2])
    assert charts[0].read_bytes() == charts[1].read_bytes()
    assert "geometric mean 4.0x" in charts[0].read_text()
