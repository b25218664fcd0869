"""The ways in which NumPy can fill a (queries, rows) array with inner products."""

import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from bench.data import Vectors
from bench.engines.base import Setting, split_evenly
from bench.errors import require

threadpoolctl = require("threadpoolctl")

# Takes the queries and the array to fill.
Fill = Callable[[Vectors, Vectors], object]


def settings(threads: int) -> list[Setting]:
    """Both operand orders, both storage orders of the rows, and two uses of the threads.

    Either BLAS threads the product, or (`split`) each thread multiplies its own share of the rows.
    """
    splits = (False, True) if threads > 1 else (False,)
    return [
        {"first": first, "order": order, "split": split}
        for first, order, split in itertools.product(("queries", "rows"), "CF", splits)
    ]


@contextmanager
def filling(rows: Vectors, batch: int, threads: int, setting: Setting) -> Iterator[Fill]:
    """Applies a setting, outside the timed region, and gives the call to time."""
    shares = split_evenly(len(rows), threads if setting["split"] else 1)
    own, *others = [_share_filler(rows, share, batch, setting) for share in shares]

    def fill(queries: Vectors, out: Vectors) -> None:
        pending = [pool.submit(other, queries, out) for other in others]
        own(queries, out)
        for future in pending:
            future.result()

    with (
        threadpoolctl.threadpool_limits(1 if setting["split"] else threads, "blas"),
        ThreadPoolExecutor(threads) as pool,
    ):
        yield fill if others else own


def _share_filler(rows: Vectors, share: range, batch: int, setting: Setting) -> Fill:
    columns = slice(share.start, share.stop)
    stored = np.asarray(rows[columns], order=setting["order"])
    if setting["first"] == "queries":
        return lambda queries, out: np.matmul(queries, stored.T, out=out[:, columns])
    # BLAS is often faster with the long side first, even counting the transposition after it.
    by_row = np.empty((len(stored), batch), np.float32)
    return lambda queries, out: np.copyto(out[:, columns], np.matmul(stored, queries.T, by_row).T)
