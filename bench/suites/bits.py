"""Rows of random bits under Hamming distance. Cases: as in `bits256/250`, and `bits64/pairs`."""

import time
from functools import partial

import numpy as np

from bench import calls
from bench.errors import require
from bench.report import Table, duration, progress, verdict
from bench.standings import ONE_AND_MANY, K
from bench.suites import Options

truenear = require("truenear")

ROWS, QUERIES, CHECKED = 1_000_000, 1000, 8
DIMS = (64, 128, 256, 512, 1024)
PAIR_DISTANCE = 4


def run(options: Options) -> Table:
    table = Table(f"{ROWS:,} rows of bits, k = {K}: median time per call")
    table.notes.append("FAISS/n is `IndexBinaryFlat`, split into n indexes.")
    for dim in DIMS:
        if batches := [batch for batch in ONE_AND_MANY if options.selects(f"bits{dim}/{batch}")]:
            _search(table, options, dim, batches)
    if options.selects("bits64/pairs"):
        _pairs(table, options)
    return table


def _random(count: int, dim: int, seed: int) -> calls.Rows:
    return np.random.default_rng(seed).integers(256, size=(count, dim // 8), dtype=np.uint8)


def _distances(rows: calls.Rows, query: calls.Rows) -> calls.Rows:
    return np.bitwise_count(rows.view(np.uint64) ^ query.view(np.uint64)).sum(axis=1)


def _search(table: Table, options: Options, dim: int, batches: list[int]) -> None:
    rows, queries = _random(ROWS, dim, 1), _random(QUERIES, dim, 2)
    gallery = truenear.Gallery(dim, "hamming", "cpu", options.threads)
    gallery.add(rows)
    peers = []
    if not options.alone:
        peers = calls.of_faiss(
            partial(require("faiss").IndexBinaryFlat, dim), rows, options.threads
        )
    distances = np.array([_distances(rows, query) for query in queries[:CHECKED]])
    ids = np.argsort(distances, axis=1, kind="stable")[:, :K]
    best = np.take_along_axis(distances, ids, axis=1)
    size = calls.room_when_saved(gallery) / rows.nbytes
    for batch in batches:
        case = f"bits{dim}/{batch}"
        progress(case)
        outcomes = calls.time_all(
            [calls.of_gallery("truenear", gallery), *peers], queries, batch, K
        )
        seconds = {name: outcome.seconds for name, outcome in outcomes.items()}
        for name, outcome in outcomes.items():
            found_ids, found = (part[:CHECKED] for part in outcome.answer)
            problem = None if np.array_equal(found, best[: len(found)]) else "other distances"
            table.note_wrong(case, name, problem)
            if name == "truenear":
                is_right = np.array_equal(found_ids, ids[: len(found)])
                table.check(case, problem if is_right else "other ids")
        row = {"case": case} | {name: duration(time) for name, time in seconds.items()}
        if peers:
            speedup = min(seconds[peer.name] for peer in peers) / seconds["truenear"]
            target = 1 if batch == 1 else 2
            row |= {
                "speed-up": f"{speedup:.2f}x",
                "target": verdict(f"{target}x", speedup >= target),
            }
        table.rows.append(row | {"file": f"{size:.2f}x, {verdict('1.1x', size <= 1.1)}"})
        table.records.append({"case": case, "seconds": seconds})


def _pairs(table: Table, options: Options) -> None:
    """One row in ten is an earlier one with up to five bits changed."""
    case, rows, random = "bits64/pairs", _random(ROWS, 64, 1), np.random.default_rng(3)
    progress(case)
    words, copies = rows.view(np.uint64).ravel(), ROWS // 10
    words[-copies:] = words[random.integers(ROWS - copies, size=copies)]
    for _ in range(PAIR_DISTANCE + 1):
        words[-copies:] ^= random.integers(2, size=copies, dtype=np.uint64) << random.integers(
            64, size=copies, dtype=np.uint64
        )
    gallery = truenear.Gallery(64, "hamming", "cpu", options.threads)
    gallery.add(rows)
    start = time.perf_counter()
    pairs = gallery.pairs(PAIR_DISTANCE)
    middle = time.perf_counter()
    hits = gallery.search_range(rows[-copies:], PAIR_DISTANCE)
    # All pairs are half of a search for every row.
    seconds, all_pairs = middle - start, (time.perf_counter() - middle) * ROWS / copies / 2
    right = np.repeat(np.arange(ROWS - copies, ROWS), np.diff(hits.offsets))
    wanted = (right * ROWS + hits.ids)[hits.ids < right]
    found = (pairs.right_ids * ROWS + pairs.left_ids)[pairs.right_ids >= ROWS - copies]
    table.check(case, None if np.array_equal(np.sort(found), np.sort(wanted)) else "other pairs")
    speedup = all_pairs / seconds
    table.rows.append(
        {"case": case, "truenear": duration(seconds), "speed-up": f"{speedup:.1f}x"}
        | {"target": verdict("10x", speedup >= 10)}
    )
    table.notes.append(
        f"{case}: {len(pairs):,} pairs within {PAIR_DISTANCE}. Comparing all pairs would take "
        f"{duration(all_pairs)} at the rate of truenear's range search for a tenth of the rows."
    )
    table.records.append({"case": case, "seconds": seconds, "all_pairs": all_pairs})
