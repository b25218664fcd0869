"""The dense score matrix against NumPy's matmul. Cases are named as in `gaussian-5k/32`."""

import itertools
import statistics
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial

import numpy as np

from bench import calibration, matmul, timing
from bench.data import DATASETS, Dataset, Vectors
from bench.entrant import ROUNDS, TURN_SECONDS
from bench.errors import require
from bench.report import Table, duration, progress, verdict
from bench.suites import Options

truenear = require("truenear")

DATA = "gaussian-5k"
# The speed-up of `cpu` to reach at each number of queries per call.
TARGETS = {8: 2.0, 32: 2.0, 1000: 0.9}
# Float32 products of unit vectors err by about 1e-7, and a misplaced score by about 0.05.
TOLERANCE = 1e-5


class Filler:
    """One way to fill the matrix, timed on batches that go round the pool of queries."""

    def __init__(
        self, ready: Callable[[], AbstractContextManager[matmul.Fill]], data: Dataset, batch: int
    ) -> None:
        self.turns: list[float] = []
        self._ready = ready
        self._rows = data.rows
        self._batches = itertools.cycle(data.queries.reshape(-1, batch, data.rows.shape[1]))
        self._queries: Vectors = next(self._batches)
        self._out = np.full((batch, len(data.rows)), np.nan, np.float32)

    def take_turn(self, seconds: float) -> None:
        with self._ready() as fill:

            def timed_call() -> float:
                self._queries = next(self._batches)
                return timing.seconds_for(partial(fill, self._queries, self._out))

            self.turns.append(timing.burst(timed_call, seconds))

    def seconds(self) -> float:
        return statistics.median(self.turns)

    def error(self) -> float:
        """The largest error in the last matrix that was timed."""
        expected = self._queries.astype(np.float64) @ self._rows.astype(np.float64).T
        return float(np.abs(self._out - expected).max())


def run(options: Options) -> Table:
    table = Table("Dense scores into a given array: median time per call")
    batches = [batch for batch in TARGETS if options.selects(f"{DATA}/{batch}")]
    if not batches:
        return table
    data = DATASETS[DATA]()
    galleries = {}
    for backend in truenear.backends():
        if backend.name in ("cpu", "blas") and not backend.available:
            table.notes.append(f"{backend.name} is unavailable: {backend.reason}")
        elif backend.name in ("cpu", "blas"):
            gallery = truenear.Gallery(data.rows.shape[1], "dot", backend.name, options.threads)
            gallery.add(data.rows)
            galleries[backend.name] = gallery

    for batch in batches:
        progress(f"scores {DATA}/{batch}")
        fillers = {
            name: Filler(partial(nullcontext, gallery.scores), data, batch)
            for name, gallery in galleries.items()
        }
        setting, fillers["NumPy"] = _fastest_numpy(data, batch, options.threads)
        for filler in timing.take_turns(list(fillers.values()), ROUNDS):
            filler.take_turn(TURN_SECONDS)
        _add_result(table, data, batch, fillers, setting)
    return table


def _fastest_numpy(data: Dataset, batch: int, threads: int) -> tuple[str, Filler]:
    """The setting in words, and a filler with it that has no turns yet."""
    settings = {
        Filler(partial(matmul.filling, data.rows, batch, threads, setting), data, batch): setting
        for setting in matmul.settings(threads)
    }
    winner = calibration.fastest(list(settings))
    winner.turns.clear()
    return ", ".join(f"{key}={value}" for key, value in settings[winner].items()), winner


def _add_result(
    table: Table, data: Dataset, batch: int, fillers: dict[str, Filler], setting: str
) -> None:
    case, target = f"{DATA}/{batch}", TARGETS[batch]
    row = {"data": f"{DATA}, {len(data.rows):,} x {data.rows.shape[1]}, dot"}
    row["queries"] = f"{batch:,}"
    engines = {}
    for name, filler in fillers.items():
        error = filler.error()
        engines[name] = {"seconds_by_round": filler.turns, "largest_error": error}
        row[name] = duration(filler.seconds())
        if not error <= TOLERANCE:  # so that NaN fails
            row[name] += " WRONG"
            problems = table.notes if name == "NumPy" else table.failures
            problems.append(f"{case}: {name} is {error:.3g} away from float64")

    ours, theirs = fillers["cpu"], fillers["NumPy"]
    speedup = theirs.seconds() / ours.seconds()
    by_round = np.divide(theirs.turns, ours.turns)
    row["speed-up of cpu"] = f"{speedup:.2f}x"
    row["by round"] = f"{by_round.min():.1f}-{by_round.max():.1f}"
    row["target"] = verdict(f"{target:g}x", speedup >= target)
    table.rows.append(row)
    table.notes.append(f"{case}: NumPy is fastest with {setting}.")
    table.records.append(
        {"case": case, "speedup": speedup, "target": target, "setting": setting} | engines
    )
