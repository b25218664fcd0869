"""Calls in which every row is a query, on ten times the rows. Cases are named as in
`minilm-tokens/pairs`.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from bench.data import DATASETS, Vectors
from bench.errors import require
from bench.identity import pairs, people
from bench.report import Table, duration, progress
from bench.standings import K
from bench.suites import Options
from bench.threshold_checker import SCORE_STEP

truenear = require("truenear")

# Each with a threshold for near-duplicates.
DATA = {"minilm-tokens": 0.95, "resnet-local": 0.99}
CALLS: dict[str, Callable[[Any, float], Any]] = {
    "pairs": lambda gallery, threshold: gallery.pairs(threshold),
    "cluster": lambda gallery, threshold: gallery.cluster(threshold, min_size=1),
    "neighbors": lambda gallery, _: gallery.neighbors(K),
    "calibrate": lambda gallery, _: gallery.calibrate(),
}
# Rows that follow one another share a label, as a sentence's tokens or an image's places might.
ROWS_PER_LABEL = 16
CHECKED_ROWS = 32


def run(options: Options) -> Table:
    table = Table("Every row as a query: the time of one call")
    table.notes.append("Comparing every pair would make ten times the rows take 100 times as long.")
    for name, threshold in DATA.items():
        calls = [call for call in CALLS if options.selects(f"{name}/{call}")]
        if not calls:
            continue
        rows = DATASETS[name]().rows
        few, many = (
            _time(table, name, some, threshold, calls, options.threads)
            for some in (rows[: len(rows) // 10], rows)
        )
        for call in calls:
            case = f"{name}/{call}"
            table.rows.append(
                {
                    "case": case,
                    "rows": f"{len(rows):,}",
                    "a tenth of them": duration(few[call]),
                    "all": duration(many[call]),
                    "growth": f"{many[call] / few[call]:.0f}x",
                }
            )
            table.records.append({"case": case, "few": few[call], "many": many[call]})
    return table


def _time(
    table: Table, name: str, rows: Vectors, threshold: float, calls: list[str], threads: int
) -> dict[str, float]:
    seconds = {}
    with truenear.Gallery(rows.shape[1], "cosine", "cpu", threads) as gallery:
        gallery.add(rows, labels=np.arange(len(rows)) // ROWS_PER_LABEL)
        gallery.optimize()
        for call in calls:
            case = f"{name}/{call}, {len(rows):,} rows"
            progress(case)
            start = time.perf_counter()
            found = CALLS[call](gallery, threshold)
            seconds[call] = time.perf_counter() - start
            table.check(case, _check(call, found, rows, threshold))
    return seconds


def _check(call: str, found: Any, rows: Vectors, threshold: float) -> str | None:
    if call == "pairs":
        columns = found.left_ids, found.right_ids, found.scores
        return pairs.check(rows, threshold, len(rows), *columns)
    sample = np.linspace(0, len(rows) - 1, CHECKED_ROWS, dtype=np.int64)
    for row, true in zip(sample, people.cosines(rows[sample], rows), strict=True):
        if call == "cluster":
            is_right = np.all(found.clusters[true >= np.float32(threshold)] == found.clusters[row])
        elif call == "neighbors":
            best = -np.sort(-np.delete(true, row))[:K]
            is_right = np.allclose(found.scores[row], best, rtol=SCORE_STEP, atol=0)
        else:
            others = true[np.arange(len(rows)) // ROWS_PER_LABEL != row // ROWS_PER_LABEL]
            is_right = np.isclose(found.other_scores[row], others.max(), rtol=SCORE_STEP, atol=0)
        if not is_right:
            return f"row {row} has a wrong answer"
    return None
