"""Build time beside FAISS's `add`, and memory. Cases are named as their data sets."""

import ctypes
import gc
import mmap
import statistics
import time
from pathlib import Path
from typing import NamedTuple

from bench import timing
from bench.data import DATASETS, Dataset
from bench.engines.base import Engine
from bench.engines.faiss_flat import FaissFlat
from bench.engines.truenear_gallery import TruenearGallery
from bench.errors import SetupError
from bench.report import Table, duration, progress, verdict
from bench.suites import Options

ROUNDS = 3
MAX_MEMORY = 1.35
# For each data set, the most that building may take as a multiple of FAISS's time, if stated.
MAX_TIME = {"gaussian-1m": 3.0, "fashion-mnist": None, "minilm": None}


class Build(NamedTuple):
    seconds: float
    first_search_seconds: float
    memory: float  # As a multiple of the float32 rows.


def run(options: Options) -> Table:
    table = Table("Building a gallery")
    table.notes.append(
        f"Medians of {ROUNDS} builds. Memory is the growth of the resident set over a build and "
        "one search, as a multiple of the float32 rows. Work put off shows in the first search."
    )
    for name, max_time in MAX_TIME.items():
        if not options.selects(name):
            continue
        progress(f"ingest {name}")
        data = DATASETS[name]()
        ours, theirs = _median_builds(data, options.threads)
        ratio = ours.seconds / theirs.seconds
        table.rows.append(
            {
                "data": f"{name}, {data.describe()}",
                "truenear": duration(ours.seconds),
                "FAISS": duration(theirs.seconds),
                "ratio": f"{ratio:.2f}x",
                "time limit": verdict(f"{max_time:g}x", ratio <= max_time) if max_time else "",
                "first search": duration(ours.first_search_seconds),
                "memory": f"{ours.memory:.3f}x",
                "FAISS memory": f"{theirs.memory:.3f}x",
                "memory limit": verdict(f"{MAX_MEMORY}x", ours.memory <= MAX_MEMORY),
            }
        )
        table.records.append({"case": name, "truenear": ours._asdict(), "FAISS": theirs._asdict()})
    return table


def _median_builds(data: Dataset, threads: int) -> list[Build]:
    builds: dict[type[Engine], list[Build]] = {TruenearGallery: [], FaissFlat: []}
    for engine_type in timing.take_turns(list(builds), ROUNDS):
        builds[engine_type].append(_build(engine_type, data, threads))
    return [Build(*map(statistics.median, zip(*each, strict=True))) for each in builds.values()]


def _build(engine_type: type[Engine], data: Dataset, threads: int) -> Build:
    _release_free_memory()
    timing.wait_until_idle()
    before = _resident_bytes()
    start = time.perf_counter()
    engine = engine_type(data.rows, data.metric, threads)
    seconds = time.perf_counter() - start
    with engine.searching(1, 10, engine.settings(1)[0]) as search:
        first_search = timing.seconds_for(lambda: search(data.queries[:1]))
    return Build(seconds, first_search, (_resident_bytes() - before) / data.rows.nbytes)


def _release_free_memory() -> None:
    """Otherwise a build could reuse pages that are already resident, and look smaller."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _resident_bytes() -> int:
    statm = Path("/proc/self/statm")
    if not statm.exists():
        raise SetupError(f"the ingest suite reads {statm}, so it needs Linux")
    return int(statm.read_text().split()[1]) * mmap.PAGESIZE
