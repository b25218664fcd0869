"""Blocked matmul and argpartition, written as an expert in NumPy would."""

import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from bench.data import Metric, Vectors
from bench.engines.base import Answer, Search, Setting, merge, split_evenly
from bench.errors import require

threadpoolctl = require("threadpoolctl")

SCORES_PER_BLOCK = (2**14, 2**17, 2**20, 2**22)
MIN_BLOCK_ROWS = 256
# With more queries, BLAS repacks the rows anyway and their layout stops mattering.
MAX_BATCH_BY_COLUMN = 32


class NumpyBlocked:
    """Tries block sizes, both operand orders, both storage orders, and two uses of the threads.

    Either BLAS threads the product and one thread selects, or (`split`) each thread multiplies and
    selects over its own share of the rows.
    """

    name = "NumPy"
    queries_at_once = None

    def __init__(self, rows: Vectors, metric: Metric, threads: int) -> None:
        self._rows = rows
        self._threads = threads
        # The nearest row has the highest q.x - |x|^2 / 2.
        self._penalties = np.einsum("ij,ij->i", rows, rows) / 2 if metric == "l2" else None
        self._blas = threadpoolctl.ThreadpoolController().select(user_api="blas")

    def settings(self, batch: int) -> list[Setting]:
        wanted = {max(scores // batch, MIN_BLOCK_ROWS) for scores in SCORES_PER_BLOCK}
        blocks = sorted(block for block in wanted if block < len(self._rows))
        if max(wanted) >= len(self._rows):
            blocks.append(max(wanted))  # All the larger ones are the same here: a single block.
        splits = (False, True) if self._threads > 1 else (False,)
        layouts = ["queries_first"]
        if batch > 1:
            layouts.append("rows_first")
        if batch <= MAX_BATCH_BY_COLUMN:
            layouts.append("by_column")
        return [
            {"block": block, "layout": layout, "split": split}
            for split, layout, block in itertools.product(splits, layouts, blocks)
        ]

    @cached_property
    def _rows_by_column(self) -> Vectors:
        """A column-major copy, made in blocks because a whole transpose thrashes the cache."""
        copy = np.empty_like(self._rows, order="F")
        for start in range(0, len(copy), MIN_BLOCK_ROWS):
            copy[start : start + MIN_BLOCK_ROWS] = self._rows[start : start + MIN_BLOCK_ROWS]
        return copy

    @contextmanager
    def searching(self, batch: int, k: int, setting: Setting) -> Iterator[Search]:
        rows = self._rows_by_column if setting["layout"] == "by_column" else self._rows
        shares = split_evenly(len(self._rows), self._threads if setting["split"] else 1)
        own, *others = [_Scan(rows, self._penalties, share, batch, k, setting) for share in shares]

        def search(queries: Vectors) -> Answer:
            pending = [pool.submit(scan, queries) for scan in others]
            answers = [own(queries), *(future.result() for future in pending)]
            return merge(answers, k, highest_first=True)

        with (
            self._blas.limit(limits=1 if setting["split"] else self._threads),
            ThreadPoolExecutor(self._threads) as pool,
        ):
            yield search


class _Scan:
    """The best `k`, in no order, of a share of the rows. Reuses one buffer for the scores."""

    def __init__(
        self,
        rows: Vectors,
        penalties: Vectors | None,
        share: range,
        batch: int,
        k: int,
        setting: Setting,
    ) -> None:
        self._rows = rows
        self._penalties = penalties
        self._k = k
        self._rows_first = setting["layout"] == "rows_first"
        self._queries = np.arange(batch)[:, None]
        count = -(-len(share) // max(setting["block"], 2 * k))
        self._blocks = [share[part.start : part.stop] for part in split_evenly(len(share), count)]
        self._buffer = np.empty(batch * max(map(len, self._blocks)), np.float32)

    def __call__(self, queries: Vectors) -> Answer:
        k = self._k
        scores = self._score(queries, self._blocks[0])
        top = np.argpartition(scores, -k, axis=1)[:, -k:]
        best = Answer(top + self._blocks[0].start, scores[self._queries, top])
        for block in self._blocks[1:]:
            scores = self._score(queries, block)
            # A maximum costs far less than a partition, and few late blocks improve a query.
            improved = np.flatnonzero(scores.max(axis=1) > best.scores.min(axis=1))
            if len(improved) == 0:
                continue
            top = np.argpartition(scores[improved], -k, axis=1)[:, -k:]
            found = Answer(top + block.start, scores[improved[:, None], top])
            kept = Answer(best.ids[improved], best.scores[improved])
            best.ids[improved], best.scores[improved] = merge([kept, found], k, highest_first=True)
        return best

    def _score(self, queries: Vectors, block: range) -> Vectors:
        rows = self._rows[block.start : block.stop]
        buffer = self._buffer[: len(queries) * len(rows)]
        scores: Vectors
        if self._rows_first:
            scores = np.matmul(rows, queries.T, out=buffer.reshape(len(rows), -1)).T
        else:
            scores = np.matmul(queries, rows.T, out=buffer.reshape(-1, len(rows)))
        if self._penalties is not None:
            scores -= self._penalties[block.start : block.stop]
        return scores
