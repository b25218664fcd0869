"""All pairs past a threshold, against FAISS's range search of the rows among themselves."""

import time

import numpy as np

from bench import calibration, timing
from bench.data import Dataset, Ids, Vectors
from bench.entrant import TURN_SECONDS, Entrant
from bench.errors import require
from bench.identity import people
from bench.identity.rows import add_row
from bench.report import Table, progress
from bench.standings import K
from bench.suites import Options
from bench.threshold_checker import PEER_TOLERANCE, SCORE_STEP

truenear = require("truenear")

ROWS, THRESHOLD, SPEEDUP = 100_000, 0.6, 4
# FAISS takes this many queries at a time, so more of them cost the same each.
FAISS_QUERIES = 4096
CHECKED_ROWS = 128


class FaissPairs:
    """FAISS's range search with the first rows as queries, and its time scaled to all of them."""

    def __init__(self, rows: Vectors, threshold: float, threads: int) -> None:
        from bench.engines.faiss_range import FaissRange

        self._rows, self._threshold = rows, threshold
        data = Dataset(rows, rows[:FAISS_QUERIES], "cosine")
        peer, batch = FaissRange(rows, data.metric, threads), len(data.queries)
        setting, _ = calibration.tune(peer, data, batch, K, threads, threshold=threshold)
        self._entrant = Entrant(peer, setting, data.queries, batch, K)

    def take_turn(self, seconds: float) -> None:
        self._entrant.take_turn(seconds)

    def seconds(self) -> float:
        return min(self._entrant.turns) * len(self._rows) / self._entrant.batch

    def check(self) -> str | None:
        offsets, right, scores = self._entrant.answers[0]
        left = np.repeat(np.arange(self._entrant.batch), np.diff(offsets))
        found = (column[left < right] for column in (left, right, scores))
        return check(self._rows, self._threshold, self._entrant.batch, *found, PEER_TOLERANCE)

    def describe(self, our_seconds: float) -> str:
        setting = ", ".join(f"{key}={value}" for key, value in self._entrant.setting.items())
        return (
            f"FAISS is timed on {self._entrant.batch:,} of the queries, and scaled. It is fastest "
            f"with {setting}. It scores each pair twice; a loop that gave it only half would "
            f"leave a speed-up of {self.seconds() / 2 / our_seconds:.2f}x."
        )


def measure(table: Table, options: Options) -> None:
    if not options.selects("pairs"):
        return
    progress("identity pairs")
    rows = people.references(people.evenly(ROWS))
    gallery = truenear.Gallery(people.DIM, "cosine", "cpu", options.threads)
    gallery.add(rows)
    gallery.optimize()
    peer = None if options.alone else FaissPairs(rows, THRESHOLD, options.threads)
    if peer:
        peer.take_turn(TURN_SECONDS)
    timing.wait_until_idle()
    start = time.perf_counter()
    found = gallery.pairs(THRESHOLD)
    seconds = time.perf_counter() - start
    if peer:
        peer.take_turn(TURN_SECONDS)  # The better of a run before ours and one after counts.

    columns = found.left_ids, found.right_ids, found.scores
    table.check("pairs", check(rows, THRESHOLD, len(rows), *columns))
    scaled = peer and peer.seconds()
    add_row(table, "pairs", rows, seconds, "FAISS, scaled", scaled, speedup=SPEEDUP)
    table.notes.append(f"pairs: one call, which finds {len(found.scores):,} at {THRESHOLD}.")
    if peer:
        table.notes.append(f"pairs: {peer.describe(seconds)}")
        if problem := peer.check():
            table.notes.append(f"pairs: FAISS is WRONG: {problem}")


def check(
    rows: Vectors,
    threshold: float,
    searched: int,
    left: Ids,
    right: Ids,
    scores: Vectors,
    tolerance: float = 0,
) -> str | None:
    """Compares the partners of some of the first `searched` rows with the true ones.

    They are a spread of all those rows and, since pairs may be rare, of the rows that have one.
    """
    if np.any(left >= right) or len(np.unique(left * len(rows) + right)) < len(left):
        return "a pair is repeated, or has its higher id on the left"
    spread = np.linspace(0, searched - 1, CHECKED_ROWS, dtype=np.int64)
    sample = np.union1d(spread, left[:: len(left) // CHECKED_ROWS + 1])
    for row, true in zip(sample, people.cosines(rows[sample], rows), strict=True):
        true[row] = -1
        its = (left == row) | (right == row)
        partners = (left + right - row)[its]
        wrong = np.setxor1d(partners, np.flatnonzero(true >= np.float32(threshold)))
        if np.any(np.abs(true[wrong] - threshold) >= tolerance):
            return f"row {row} is wrongly paired, or not paired, with {wrong.tolist()}"
        if not np.allclose(scores[its], true[partners], rtol=SCORE_STEP, atol=tolerance):
            return f"row {row} has scores {scores[its]}, not {true[partners]}"
    return None
