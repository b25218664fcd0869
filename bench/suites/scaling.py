"""Ten times the rows: time and memory. The one case is `scaling`."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from bench import memory, timing
from bench.checker import Checker
from bench.data import Dataset, Vectors, gaussian
from bench.engines.base import Answer
from bench.engines.truenear_gallery import TruenearGallery
from bench.entrant import FEW_ROUNDS, Entrant, race
from bench.oracle import Oracle
from bench.report import Table, duration, mebibytes, progress, verdict
from bench.standings import K
from bench.suites import Options

PIECE_ROWS, DIM = 100_000, 512
PIECES = (5, 50)
BATCHES = (1, 100)
CHECKED_QUERIES = 16
MOST_GROWTH = 11


class Grown(NamedTuple):
    build_seconds: float
    first_call_seconds: float
    resident_bytes: int
    entrants: list[Entrant]


def run(options: Options) -> Table:
    table = Table(f"Ten times the rows: Gaussian, {DIM} dimensions, k = {K}")
    if not options.selects("scaling"):
        return table
    needed = int(sum(PIECES) * PIECE_ROWS * DIM * 4 * 1.5)
    if memory.available() < needed:
        table.rows.append({"skipped": f"needs {mebibytes(needed)} of free memory"})
        return table

    # A piece is the same rows with the signs of some columns flipped. That is far quicker than
    # drawing new ones, and two such copies of a row are as unlike as any two rows.
    base = gaussian(PIECE_ROWS, DIM)
    signs = np.random.default_rng(8).choice(np.array([-1, 1], np.float32), (PIECES[-1], DIM))
    small, large = (_grow(base, signs[:count], options.threads) for count in PIECES)
    race([*small.entrants, *large.entrants], FEW_ROUNDS)

    for count, grown in zip(PIECES, (small, large), strict=True):
        checker = _checker(base, signs[:count], options.threads)
        for entrant in grown.entrants:
            answer = Answer(*(part[:CHECKED_QUERIES] for part in entrant.first_answers()))
            case = f"scaling, {count * PIECE_ROWS:,} rows, batch of {entrant.batch}"
            table.check(case, checker.check_truenear(answer))
        ratio = grown.resident_bytes / (count * base.rows.nbytes)
        table.notes.append(
            f"{count * PIECE_ROWS:,} rows take {ratio:.3f}x their float32 bytes after `optimize` "
            f"({memory.judge(ratio)}). The first call took {duration(grown.first_call_seconds)}."
        )

    _add_row(table, "build", small.build_seconds, large.build_seconds, duration)
    for few, many in zip(small.entrants, large.entrants, strict=True):
        _add_row(table, f"search {few.batch}", few.seconds(), many.seconds(), duration)
    _add_row(table, "memory", small.resident_bytes, large.resident_bytes, mebibytes)
    return table


def _grow(base: Dataset, signs: Vectors, threads: int) -> Grown:
    progress(f"scaling {len(signs) * PIECE_ROWS:,} rows")
    piece = base.rows.copy()
    before = memory.baseline()
    gallery = TruenearGallery(piece[:0], base.metric, threads)
    seconds = 0.0
    for flips in signs:
        np.multiply(base.rows, flips, out=piece)
        seconds += timing.seconds_for(partial(gallery.add, piece))
    entrants = [Entrant(gallery, {}, base.queries, batch, K) for batch in BATCHES]
    first_call = entrants[0].time_once()
    gallery.optimize()
    entrants[-1].time_once()  # So that the memory of a batch counts.
    return Grown(seconds, first_call, memory.resident() - before, entrants)


def _checker(base: Dataset, signs: Vectors, threads: int) -> Checker:
    """Checks against the best rows of every piece, among which are the best of all."""
    queries = base.queries[:CHECKED_QUERIES]
    # Flipping a query's signs gives exactly the scores that flipping the rows' would.
    flipped = (signs[:, None] * queries).reshape(-1, DIM)
    best = Oracle(base.rows, flipped, base.metric, K).ids.reshape(len(signs), -1)
    ids = np.unique(best + PIECE_ROWS * np.arange(len(signs))[:, None])
    rows = base.rows[ids % PIECE_ROWS] * signs[ids // PIECE_ROWS]
    return Checker(Dataset(rows, queries, base.metric), K, len(queries), threads, ids)


def _add_row(
    table: Table, measure: str, small: float, large: float, show: Callable[[float], str]
) -> None:
    few, many = (f"{count * PIECE_ROWS:,} rows" for count in PIECES)
    table.rows.append(
        {
            "measure": measure,
            few: show(small),
            many: show(large),
            "growth": f"{large / small:.2f}x",
            "limit": verdict(f"{MOST_GROWTH}x", large <= MOST_GROWTH * small),
        }
    )
    table.records.append({"case": measure, few: small, many: large})
