"""turbovec, which scans codes of a few bits and keeps no rows, so its answers are approximate."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from bench.data import Metric, Vectors
from bench.engines.base import Answer, Search, Setting
from bench.errors import require

turbovec = require("turbovec")

BITS = 4  # The most that it offers.
CALIBRATION_ROWS = 4096


class Turbovec:
    """Scores inner products. Its threads are set by RAYON_NUM_THREADS, once for the process."""

    name = "turbovec"
    queries_at_once = None
    description = (
        f"turbovec at its most accurate: {BITS} bits, calibrated on {CALIBRATION_ROWS:,} random "
        "rows before any is added. It has no setting that trades time for recall."
    )

    def __init__(self, rows: Vectors, metric: Metric, threads: int) -> None:
        self._index = turbovec.TurboQuantIndex(dim=rows.shape[1], bit_width=BITS)
        sample = np.random.default_rng(0).permutation(len(rows))[:CALIBRATION_ROWS]
        self._index.calibrate(rows[sample])
        self._index.add(rows, chunk_size=0)  # By default it adds in slow, interruptible slices.
        self._index.prepare()

    def settings(self, batch: int) -> list[Setting]:
        return [{"bits": BITS}]

    @contextmanager
    def searching(self, batch: int, k: int, setting: Setting) -> Iterator[Search]:
        yield lambda queries: Answer(*self._index.search(queries, k)[::-1])
