"""Build time beside FAISS's `add`, and memory. Cases are named as their data sets."""

import statistics
import time
from typing import NamedTuple

from bench import memory, timing
from bench.data import DATASETS, Dataset
from bench.engines.base import Engine
from bench.engines.truenear_gallery import TruenearGallery
from bench.entrant import Entrant
from bench.report import Table, duration, progress, verdict
from bench.standings import ONE_AND_MANY, K
from bench.suites import Options

ROUNDS = 3
# For each data set, the most that building may take as a multiple of FAISS's time, if stated.
MAX_TIME = {
    "gaussian-1m": 3.0,
    "fashion-mnist": None,
    "minilm": None,
    "resnet": None,
    "resnet-local": None,
}


class Build(NamedTuple):
    seconds: float
    first_search_seconds: float
    memory: float  # As a multiple of the float32 rows.


def run(options: Options) -> Table:
    table = Table("Building a gallery")
    table.notes.append(
        f"Times are medians of {ROUNDS} builds. Memory is the growth of the resident set over the "
        "last build and a warm-up with single queries and batches, as a multiple of the float32 "
        "rows."
    )
    kinds: list[type[Engine]] = [TruenearGallery]
    if not options.alone:
        from bench.engines.faiss_flat import FaissFlat

        kinds.append(FaissFlat)
    for name, max_time in MAX_TIME.items():
        if not options.selects(name):
            continue
        progress(f"ingest {name}")
        data = DATASETS[name]()
        builds = _median_builds(kinds, data, options.threads)
        ours = builds["truenear"]
        row = {"data": f"{name}, {data.describe()}", "truenear": duration(ours.seconds)}
        if theirs := builds.get("FAISS"):
            ratio = ours.seconds / theirs.seconds
            row["FAISS"] = duration(theirs.seconds)
            row["ratio"] = f"{ratio:.2f}x"
            row["time limit"] = verdict(f"{max_time:g}x", ratio <= max_time) if max_time else ""
            row["FAISS memory"] = f"{theirs.memory:.3f}x"
        row["first search"] = duration(ours.first_search_seconds)
        row["memory"] = f"{ours.memory:.3f}x"
        row["memory limit"] = memory.judge(ours.memory)
        table.rows.append(row)
        table.records.append({"case": name} | {key: each._asdict() for key, each in builds.items()})
    return table


def _median_builds(kinds: list[type[Engine]], data: Dataset, threads: int) -> dict[str, Build]:
    builds: dict[str, list[Build]] = {kind.name: [] for kind in kinds}
    for kind in timing.take_turns(kinds, ROUNDS):
        last = len(builds[kind.name]) == ROUNDS - 1
        builds[kind.name].append(_build(kind, data, threads, warm=last and kind is TruenearGallery))
    return {
        name: Build(
            statistics.median(build.seconds for build in each),
            statistics.median(build.first_search_seconds for build in each),
            each[-1].memory,
        )
        for name, each in builds.items()
    }


def _build(kind: type[Engine], data: Dataset, threads: int, *, warm: bool) -> Build:
    before = memory.baseline()
    timing.wait_until_idle()
    start = time.perf_counter()
    engine = kind(data.rows, data.metric, threads)
    seconds = time.perf_counter() - start
    with engine.searching(1, K, engine.settings(1)[0]) as search:
        first_search = timing.seconds_for(lambda: search(data.queries[:1]))
    for batch in ONE_AND_MANY if warm else ():
        Entrant(engine, {}, data.queries, batch, K).warm_up()
    return Build(seconds, first_search, (memory.resident() - before) / data.rows.nbytes)
