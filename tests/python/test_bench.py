"""The benchmark's answer checks, which must hold without any peer installed."""

import numpy as np
import pytest

from bench import oracle
from bench.data import Ids, Metric, Vectors, gaussian
from bench.oracle import Oracle

K = 5

pytestmark = pytest.mark.parametrize("metric", ["cosine", "l2"])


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
