"""Ten million float16 rows, from a folder of shards to a file that is searched from disk.

It runs only when it is named, and needs about 45 GB in `TMPDIR`. Its one case is `large`.
"""

import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from bench import calls, data, memory, timing
from bench.data import Vectors
from bench.errors import SetupError, require
from bench.oracle import Oracle
from bench.report import Table, duration, mebibytes, progress, verdict
from bench.standings import ONE_AND_MANY, K
from bench.suites import Options

truenear = require("truenear")

SHARDS, SHARD_ROWS = 100, 100_000
REAL_ROWS, QUERIES, CHECKED = 5000, 1000, 8


def run(options: Options) -> Table:
    table = Table("From a folder of float16 shards to a file that is searched from disk")
    if not options.selects("large"):
        return table
    real = data.mpnet(REAL_ROWS).rows
    count, dim = SHARDS * SHARD_ROWS, real.shape[1]
    row_bytes = 2 * count * dim
    table.notes.append(
        f"{count:,} x {dim} rows. Each is one of {len(real):,} MPNet embeddings plus half the "
        "difference of two others, so that the rows have clusters and the model's spectrum."
    )

    def report(what: str, value: float, shown: str, most: float | None = None) -> None:
        target = {"target": verdict(f"{most:g}", value <= most)} if most else {}
        table.rows.append({"figure": what, "value": shown} | target)
        table.records.append({"figure": what, "value": value})

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if (free := shutil.disk_usage(folder).free) < 2.9 * row_bytes:
            raise SetupError(
                f"the large suite needs {2.9 * row_bytes / 1e9:.0f} GB in TMPDIR, and "
                f"{folder.parent} has {free / 1e9:.0f} GB"
            )
        queries = _mix(real, QUERIES, SHARDS)
        shards, best_ids, best_rows = _write_shards(folder, real, queries[:CHECKED])
        tenth, whole = folder / "tenth.tn", folder / "whole.tn"
        few_seconds, _ = _build(tenth, shards[: SHARDS // 10], options.threads)
        seconds, private = _build(whole, shards, options.threads)
        report("add and optimize, minutes", seconds / 60, duration(seconds), 15)
        report("peak private memory, GB", private / 1e9, mebibytes(private), 2)
        growth = seconds / few_seconds
        report("against a tenth of the rows", growth, f"{growth:.1f}x", 11)
        size = calls.room_without_ids(whole, count) / row_bytes
        report("file without ids, against the rows", size, f"{size:.2f}x", 1.65)

        in_memory = truenear.Gallery(dim, "cosine", "cpu", options.threads, dtype="float16")
        for shard in shards[: SHARDS // 10]:
            in_memory.add(np.load(shard))
        in_memory.optimize()
        for path in (*shards, tenth):
            path.unlink()

        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            opening, first, median, mapped = fresh.submit(
                _from_cold, whole, queries, options.threads
            ).result()
        report("opening, cold", opening, duration(opening))
        report("the first query, cold", first, duration(first))
        report(f"the median of {QUERIES:,} new queries", median, duration(median))
        share = mapped / (2 * row_bytes)
        report("pages that they touch, against float32", share, f"{share:.1%}", 0.3)

        with truenear.open(whole, backend="cpu", threads=options.threads) as gallery:
            found = gallery.search(queries[:CHECKED], K)
            oracle = Oracle(best_rows, queries[:CHECKED], "cosine", K)
            is_known = np.isin(found.ids, best_ids).all()
            problem = oracle.check_exact(np.searchsorted(best_ids, found.ids), found.scores)
            table.check("large", problem if is_known else "a hit is far from its query")
            both = [calls.of_gallery("file", gallery), calls.of_gallery("memory", in_memory)]
            # Opening lets go of the pages, so the queries that are timed first bring theirs back.
            pool = queries[: max(ONE_AND_MANY)]
            for query in pool:
                gallery.search(query, K)
            for batch in ONE_AND_MANY:
                times = calls.time_all(both, pool, batch, K)
                ratio = times["file"].seconds / times["memory"].seconds / 10
                shown = f"{ratio:.2f}x ({duration(times['file'].seconds)})"
                report(
                    f"{batch} at once, warm: time per row against a tenth in memory",
                    ratio,
                    shown,
                    1,
                )
    return table


def _mix(real: Vectors, count: int, seed: int) -> Vectors:
    centres, plus, minus = np.random.default_rng(seed).integers(len(real), size=(3, count))
    rows = np.empty((count, real.shape[1]), np.float32)
    for part in np.array_split(np.arange(count), count // 128 + 1):  # Each stays in the cache.
        rows[part] = data.normalise(
            real[centres[part]] + (real[plus[part]] - real[minus[part]]) / 2
        )
    return rows


def _write_shards(
    folder: Path, real: Vectors, queries: Vectors
) -> tuple[list[Path], data.Ids, Vectors]:
    """Also gives the rows that can be among the queries' best, with their ids."""
    paths, ids, best = [], [], []
    for shard in range(SHARDS):
        if shard % 10 == 0:
            progress(f"large: writing shard {shard} of {SHARDS}")
        rows = _mix(real, SHARD_ROWS, shard)
        stored = rows.astype(np.float16)
        paths.append(folder / f"shard-{shard}.npy")
        np.save(paths[-1], stored)
        near = np.unique(np.argpartition(queries @ rows.T, -4 * K)[:, -4 * K :])
        ids.append(near + shard * SHARD_ROWS)
        best.append(stored[near].astype(np.float32))
    return paths, np.concatenate(ids), np.vstack(best)


def _evict(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _build(path: Path, shards: list[Path], threads: int) -> tuple[float, int]:
    """The seconds and the most private memory that the two commands take, from cold shards."""
    progress(f"large: adding {len(shards)} shards")
    for shard in shards:
        _evict(shard)
    start, most = time.perf_counter(), 0
    for arguments in (["add", path, *shards, "--dtype", "float16"], ["optimize", path]):
        command = [sys.executable, "-m", "truenear", *arguments, "--threads", str(threads)]
        with subprocess.Popen(command) as child:
            while child.poll() is None:
                most = max(most, memory.private_of_child(child.pid))
                time.sleep(0.02)
        if child.returncode:
            raise SetupError(f"truenear {arguments[0]} failed")
    return time.perf_counter() - start, most


def _from_cold(path: Path, queries: Vectors, threads: int) -> tuple[float, float, float, int]:
    progress("large: searching from a cold cache")
    _evict(path)
    before, start = memory.mapped(), time.perf_counter()
    with truenear.open(path, backend="cpu", threads=threads) as gallery:
        opening = time.perf_counter() - start
        times = [timing.seconds_for(partial(gallery.search, query, K)) for query in queries]
        return opening, times[0], statistics.median(times), memory.mapped() - before
