"""The time of `add` and of `optimize`, and memory. Cases are named as their data sets."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from bench import memory, release, timing
from bench.data import DATASETS, Dataset, Metric, Vectors
from bench.engines.base import Engine
from bench.engines.truenear_gallery import TruenearGallery
from bench.report import Table, duration, progress, verdict
from bench.standings import ONE_AND_MANY, K
from bench.suites import Options

ROUNDS = 3
GAIN_TARGET = 1
# For each data set, the most that adding may take as a multiple of FAISS's time, if stated.
MAX_TIME = {
    "gaussian-1m": 3.0,
    "fashion-mnist": None,
    "minilm": None,
    "mpnet": None,
    "minilm-tokens": None,
    "resnet": None,
    "resnet-local": None,
    "face-like": None,
}


class Added(NamedTuple):
    seconds: float
    first_search_seconds: float
    memory: float  # As a multiple of the float32 rows.


class Optimised(NamedTuple):
    seconds: float
    memory: float


def run(options: Options) -> Table:
    table = Table("Building a gallery")
    table.notes.append(
        f"Adds and first searches are medians of {ROUNDS} builds. Memory is the growth of the "
        "resident set over one more build, its `optimize`, a query and a batch, as a multiple of "
        "the float32 rows."
    )
    for name, max_time in MAX_TIME.items():
        if not options.selects(name):
            continue
        progress(f"ingest {name}")
        data = DATASETS[name]()
        adds, optimised = _median_adds(data, options), _optimise(data, options.threads)
        ours = adds["truenear"]
        row = {"data": f"{name}, {data.describe()}", "add": duration(ours.seconds)}
        if theirs := adds.get("FAISS"):
            ratio = ours.seconds / theirs.seconds
            row["FAISS"] = duration(theirs.seconds)
            row["ratio"] = f"{ratio:.2f}x"
            row["time limit"] = verdict(f"{max_time:g}x", ratio <= max_time) if max_time else ""
            row["FAISS memory"] = f"{theirs.memory:.3f}x"
        if earlier := adds.get(release.NAME):
            row |= release.columns(ours.seconds, earlier.seconds, GAIN_TARGET, None)
        row["first search"] = duration(ours.first_search_seconds)
        row["optimize"] = duration(optimised.seconds)
        row["memory"] = f"{optimised.memory:.3f}x"
        row["memory limit"] = memory.judge(optimised.memory)
        table.rows.append(row)
        table.records.append(
            {"case": name, "optimize": optimised._asdict()}
            | {engine: each._asdict() for engine, each in adds.items()}
        )
    return table


def _median_adds(data: Dataset, options: Options) -> dict[str, Added]:
    rest = (data.queries[:1], data.metric, options.threads)
    adders: dict[str, Callable[[], Added]] = {
        "truenear": partial(_add, TruenearGallery, data.rows, *rest)
    }
    if not options.alone:
        from bench.engines.faiss_flat import FaissFlat

        adders["FAISS"] = partial(_add, FaissFlat, data.rows, *rest)
    with release.start_worker(options) as worker:
        if worker:
            # Copied into memory of NumPy's own, which has huge pages where ours has.
            rows = worker.keep(np.copy, data.rows)
            adders[release.NAME] = partial(worker.call, _add, TruenearGallery, rows, *rest)
        adds: dict[str, list[Added]] = {name: [] for name in adders}
        for name in timing.take_turns(list(adders), ROUNDS):
            adds[name].append(adders[name]())
    return {
        name: Added(*map(statistics.median, zip(*each, strict=True))) for name, each in adds.items()
    }


def _add(kind: type[Engine], rows: Vectors, query: Vectors, metric: Metric, threads: int) -> Added:
    before = memory.baseline()
    timing.wait_until_idle()
    start = time.perf_counter()
    engine = kind(rows, metric, threads)
    seconds = time.perf_counter() - start
    with engine.searching(1, K, engine.settings(1)[0]) as search:
        first_search = timing.seconds_for(partial(search, query))
    return Added(seconds, first_search, (memory.resident() - before) / rows.nbytes)


def _optimise(data: Dataset, threads: int) -> Optimised:
    before = memory.baseline()
    gallery = TruenearGallery(data.rows, data.metric, threads)
    timing.wait_until_idle()
    seconds = timing.seconds_for(gallery.optimize)
    for batch in ONE_AND_MANY:
        gallery.search(data.queries[:batch], K)
    return Optimised(seconds, (memory.resident() - before) / data.rows.nbytes)
