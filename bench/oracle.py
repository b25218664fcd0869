"""The right answers, computed in float64 with no code from any engine."""

import numpy as np
from numpy.typing import NDArray

from bench.data import Ids, Metric, Vectors

Doubles = NDArray[np.float64]
BLOCK_ROWS = 4096


class Oracle:
    """The true `k` nearest rows of each query, and checks of an engine's answer against them.

    A check takes the answers to the first few queries, or all, and returns what is wrong with the
    first wrong one, or None.
    """

    def __init__(self, rows: Vectors, queries: Vectors, metric: Metric, k: int) -> None:
        self._rows = rows
        self._queries = queries.astype(np.float64)
        self._metric = metric
        self.ids = np.empty((len(queries), k), np.int64)
        for query, candidates in enumerate(self._shortlists(k)):
            # truenear orders by the score rounded to float32, then by id.
            scores = self._scores(query, candidates).astype(np.float32)
            order = np.lexsort((candidates, -scores if metric == "cosine" else scores))
            self.ids[query] = candidates[order[:k]]

    def check_exact(self, ids: Ids, scores: Vectors) -> str | None:
        """Demands the true ids in order, and scores within one float32 step of the true ones."""
        if problem := self._check_shape(ids):
            return problem
        for query, (found, true) in enumerate(zip(ids, self.ids, strict=False)):
            if not np.array_equal(found, true):
                return f"query {query} gave ids {found.tolist()}, not {true.tolist()}"
            expected = self._scores(query, true).astype(np.float32)
            if not np.all(np.abs(scores[query] - expected) <= np.abs(np.spacing(expected))):
                return f"query {query} gave scores {scores[query]}, not {expected}"
        return None

    def check_up_to_near_ties(self, ids: Ids) -> str | None:
        """Allows, at each rank, any row that float32 sums could not tell from the true one."""
        if problem := self._check_shape(ids):
            return problem
        rounding = np.sqrt(self._rows.shape[1]) * np.finfo(np.float32).eps
        for query, (found, true) in enumerate(zip(ids, self.ids, strict=False)):
            if len(set(found)) < len(found) or found.min() < 0 or found.max() >= len(self._rows):
                return f"query {query} gave repeated or unknown ids {found.tolist()}"
            got, expected = self._scores(query, found), self._scores(query, true)
            gap = np.abs(got - expected)
            if self._metric == "l2":
                # Peers expand the squared distance, so their error scales with the squared norms.
                norms = _squares(self._rows[true].astype(np.float64))
                gap *= (got + expected) / (norms + _squares(self._queries[query]))
            if np.any(gap > rounding):
                return f"query {query} gave ids {found.tolist()}, not {true.tolist()}"
        return None

    def _check_shape(self, ids: Ids) -> str | None:
        if ids.shape[1:] != self.ids.shape[1:] or not 0 < len(ids) <= len(self.ids):
            return f"the answer has shape {ids.shape}, not {self.ids.shape}"
        return None

    def _scores(self, query: int, ids: Ids) -> Doubles:
        rows, vector = self._rows[ids].astype(np.float64), self._queries[query]
        scores: Doubles
        if self._metric == "l2":
            scores = np.sqrt(_squares(rows - vector))
        else:
            scores = (rows * vector).sum(axis=1) / np.sqrt(_squares(rows) * _squares(vector))
        return scores

    def _shortlists(self, k: int) -> list[Ids]:
        """For each query, a superset of the rows that reach or tie with the k-th best."""
        query_squares = _squares(self._queries)[:, None]
        best = np.full((len(self._queries), k), np.inf)
        hits = []
        for start in range(0, len(self._rows), BLOCK_ROWS):
            block = self._rows[start : start + BLOCK_ROWS].astype(np.float64)
            squares = _squares(block)
            if self._metric == "l2":
                costs = (-2 * self._queries) @ block.T
                costs += squares
            else:
                costs = self._queries @ (block / -np.sqrt(squares)[:, None]).T
            improved = costs.min(axis=1) < best[:, -1]
            merged = np.hstack((best[improved], costs[improved]))
            best[improved] = np.partition(merged, k - 1, axis=1)[:, :k]
            # The slack keeps the rows whose scores round to the same float32 as the k-th, and
            # under l2 covers the cancellation in the expanded square.
            kth = best[:, -1:]
            if self._metric == "l2":
                slack = 1e-6 * np.abs(kth + query_squares) + 1e-12 * (query_squares + squares.max())
            else:
                slack = 1e-6 * np.sqrt(query_squares)
            queries, rows = np.nonzero(costs <= kth + slack)
            hits.append((queries, rows + start, costs[queries, rows] - slack[queries, 0]))
        queries, rows, least_costs = map(np.concatenate, zip(*hits, strict=True))
        kept = least_costs <= best[queries, -1]
        queries, rows = queries[kept], rows[kept]
        return [rows[queries == query] for query in range(len(self._queries))]


def _squares(vectors: Doubles) -> Doubles:
    squares: Doubles = np.einsum("...i,...i->...", vectors, vectors)
    return squares
