"""All pairs past a threshold, against FAISS's range search of the rows among themselves."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from bench import timing
from bench.data import Ids, Vectors
from bench.errors import require
from bench.identity import people
from bench.identity.rows import add_row
from bench.report import Table, progress
from bench.suites import Options

truenear = require("truenear")

ROWS, THRESHOLD, SPEEDUP = 100_000, 0.6, 4
# FAISS takes this many queries at a time, so more of them cost the same each.
FAISS_QUERIES = 4096
TRIAL_ROWS, BLOCKS = 16384, (256, 1024, 4096)
CHECKED_ROWS = 128


class FaissRange:
    """`split` gives each thread its own queries, since FAISS alone can leave cores idle."""

    def __init__(self, rows: Vectors, threads: int, block: int, split: bool) -> None:
        self._faiss = require("faiss")
        self._index = self._faiss.IndexFlatIP(rows.shape[1])
        self._index.add(rows)
        self._threads, self._block, self._split = threads, block, split
        self.setting = f"block={block}, split={split}"
        self.found: list[tuple[Ids, Vectors, Ids]] = []

    def seconds_for(self, queries: Vectors) -> float:
        self._faiss.cvar.distance_compute_blas_threshold = 0
        self._faiss.cvar.distance_compute_blas_database_bs = self._block
        workers, each = (self._threads, 1) if self._split else (1, self._threads)
        # OpenMP keeps a thread count for each calling thread.
        set_threads = partial(self._faiss.omp_set_num_threads, each)
        timing.wait_until_idle()
        with ThreadPoolExecutor(workers, initializer=set_threads) as pool:
            start = time.perf_counter()
            shares = np.array_split(queries, workers)
            self.found = list(pool.map(self._index.range_search, shares, [THRESHOLD] * workers))
            return time.perf_counter() - start

    def pairs(self) -> tuple[Ids, Ids, Vectors]:
        """From the last search, with the lower id on the left."""
        offsets, scores, rights = zip(*self.found, strict=True)
        counts = np.concatenate([np.diff(each.astype(np.int64)) for each in offsets])
        left, right = np.repeat(np.arange(len(counts)), counts), np.concatenate(rights)
        return left[left < right], right[left < right], np.concatenate(scores)[left < right]


def measure(table: Table, options: Options) -> None:
    if not options.selects("pairs"):
        return
    progress("identity pairs")
    rows = people.references(people.evenly(ROWS))
    queries = rows[:FAISS_QUERIES]
    gallery = truenear.Gallery(people.DIM, "cosine", "cpu", options.threads)
    gallery.add(rows)
    peer = None if options.alone else _fastest_faiss(rows, options.threads)
    before = peer and peer.seconds_for(queries)
    timing.wait_until_idle()
    start = time.perf_counter()
    found = gallery.pairs(THRESHOLD)
    seconds = time.perf_counter() - start
    scaled = peer and min(before, peer.seconds_for(queries)) * len(rows) / len(queries)

    table.check("pairs", check(rows, len(rows), found.left_ids, found.right_ids, found.scores))
    add_row(table, "pairs", rows, seconds, "FAISS, scaled", scaled, speedup=SPEEDUP)
    table.notes.append(f"pairs: one call, which finds {len(found.scores):,} at {THRESHOLD}.")
    if peer:
        table.notes.append(
            f"pairs: FAISS is timed on {len(queries):,} of the queries, at the better of two runs, "
            f"and scaled. It is fastest with {peer.setting}. It scores each pair twice; a loop "
            f"that gave it only half would leave a speed-up of {scaled / 2 / seconds:.2f}x."
        )
        if problem := check(rows, len(queries), *peer.pairs(), tolerance=1e-5):
            table.notes.append(f"pairs: FAISS is WRONG: {problem}")


def check(
    rows: Vectors, searched: int, left: Ids, right: Ids, scores: Vectors, tolerance: float = 0
) -> str | None:
    """Compares the partners of a spread of the first `searched` rows with the true ones."""
    if np.any(left >= right) or len(np.unique(left * len(rows) + right)) < len(left):
        return "a pair is repeated, or has its higher id on the left"
    sample = np.linspace(0, searched - 1, CHECKED_ROWS, dtype=np.int64)
    for row, true in zip(sample, people.cosines(rows[sample], rows), strict=True):
        true[row] = -1
        its = (left == row) | (right == row)
        partners = (left + right - row)[its]
        wrong = np.setxor1d(partners, np.flatnonzero(true >= np.float32(THRESHOLD)))
        if np.any(np.abs(true[wrong] - THRESHOLD) >= tolerance):
            return f"row {row} is wrongly paired, or not paired, with {wrong.tolist()}"
        if not np.allclose(scores[its], true[partners], rtol=2e-7, atol=tolerance):
            return f"row {row} has scores {scores[its]}, not {true[partners]}"
    return None


def _fastest_faiss(rows: Vectors, threads: int) -> FaissRange:
    def trial(setting: tuple[int, bool]) -> float:
        return FaissRange(rows[:TRIAL_ROWS], threads, *setting).seconds_for(rows[:FAISS_QUERIES])

    settings = itertools.product(BLOCKS, (False, True) if threads > 1 else (False,))
    return FaissRange(rows, threads, *min(settings, key=trial))
