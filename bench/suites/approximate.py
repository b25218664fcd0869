"""Approximate indexes, with their recall. Cases are named DATA/INDEX, as in `minilm/hnsw`.

HNSW takes minutes to build on a million rows. `--only '^(?!minilm-tokens/hnsw)'` leaves that out.
"""

import bisect
import importlib
import math
import time
from functools import partial

import numpy as np

from bench import timing
from bench.checker import Checker
from bench.data import DATASETS, Dataset, Ids
from bench.engines.base import Engine, Setting
from bench.engines.truenear_gallery import TruenearGallery
from bench.entrant import FEW_ROUNDS, Entrant, race
from bench.oracle import Oracle
from bench.report import Table, duration, progress, verdict
from bench.standings import K
from bench.suites import Options

DATA = ("minilm", "mpnet", "resnet", "minilm-tokens")
# By module and class, so that each index needs only its own library.
INDEXES = {"hnsw": ("faiss_hnsw", "FaissHnsw"), "turbovec": ("turbovec_quantised", "Turbovec")}
BATCHES = (1, 1000)
RECALL = 0.99
SPEED_TARGETS = {"minilm/hnsw": 1}
MOST_OF_HNSW_BUILD = 0.1


def run(options: Options) -> Table:
    table = Table(f"Approximate indexes, k = {K}: median time per query")
    chosen = {
        name: indexes
        for name in DATA
        if (indexes := [index for index in INDEXES if options.selects(f"{name}/{index}")])
    }
    if chosen and options.alone:
        table.rows.append({"skipped": "there is nothing to compare under --alone"})
    elif chosen:
        kinds = {index: _engine(index) for indexes in chosen.values() for index in indexes}
        table.notes += [
            f"An index has its cheapest setting that finds {RECALL:.0%} of the true rows for the "
            "very queries that are timed, or else its most accurate. truenear finds them all.",
            "Everything is built once. truenear's build is `add` and `optimize`.",
            *(kind.description for kind in kinds.values()),
        ]
        for name, indexes in chosen.items():
            whole = DATASETS[name]()
            data = Dataset(whole.rows, whole.queries[: max(BATCHES)], whole.metric)
            comparison = Comparison(table, data, options.threads)
            for index in indexes:
                progress(f"approximate {name}/{index}")
                comparison.add_rows(f"{name}/{index}", kinds[index])
    return table


def queries_to_repay(extra_build_seconds: float, seconds_saved_per_query: float) -> int | None:
    """None if the index never repays its build."""
    if seconds_saved_per_query <= 0:
        return None
    return max(0, math.ceil(extra_build_seconds / seconds_saved_per_query))


class Comparison:
    """An optimised gallery and the true answers of one data set, to set beside each index."""

    def __init__(self, table: Table, data: Dataset, threads: int) -> None:
        self._table, self._data, self._threads = table, data, threads
        self._gallery, add_seconds = _build(TruenearGallery, data, threads)
        self._build_seconds = add_seconds + timing.seconds_for(self._gallery.optimize)
        self._checker = Checker(data, K, len(data.queries), threads)
        self._true_ids = Oracle(data.rows, data.queries, data.metric, K).ids

    def add_rows(self, case: str, kind: type[Engine]) -> None:
        index, index_build = _build(kind, self._data, self._threads)
        setting, recall = self._cheapest_setting(index)
        share = self._build_seconds / index_build
        builds = {
            "truenear's build": duration(self._build_seconds),
            "its build": duration(index_build),
            "share of it": f"{share:.1%}",
        }
        if index.name == "HNSW":
            builds["build target"] = verdict(
                f"{MOST_OF_HNSW_BUILD:.0%}", share < MOST_OF_HNSW_BUILD
            )
        for batch in BATCHES:
            ours = Entrant(self._gallery, {}, self._data.queries, batch, K)
            theirs = Entrant(index, setting, self._data.queries, batch, K)
            race([ours, theirs], FEW_ROUNDS)
            self._table.check(f"{case}/{batch}", self._checker.check_truenear(ours.first_answers()))

            our_time, their_time = ours.seconds() / batch, theirs.seconds() / batch
            speedup, target = their_time / our_time, SPEED_TARGETS.get(case)
            repaid = queries_to_repay(index_build - self._build_seconds, our_time - their_time)
            self._table.rows.append(
                {
                    "case": f"{case}/{batch}",
                    "data": self._data.describe(),
                    "truenear": duration(our_time),
                    "index": duration(their_time),
                    "setting": ", ".join(f"{key}={value}" for key, value in setting.items()),
                    "recall": f"{recall:.2%}",
                    "speed-up": f"{speedup:.2f}x",
                    "target": verdict(f"{target:g}x", speedup > target) if target else "",
                    **builds,
                    "repaid after": "never" if repaid is None else f"{repaid:,} queries",
                }
            )
            self._table.records.append(
                {"case": f"{case}/{batch}", "recall": recall, "repaid_after": repaid}
                | {"truenear": {"build": self._build_seconds, "per_query": our_time}}
                | {index.name: {"build": index_build, "per_query": their_time} | setting}
            )

    def _cheapest_setting(self, index: Engine) -> tuple[Setting, float]:
        """The first setting that reaches the recall, or else the last, and its recall."""
        recall = partial(self._recall, index)
        settings = index.settings(len(self._data.queries))
        chosen = settings[bisect.bisect_left(settings, RECALL, hi=len(settings) - 1, key=recall)]
        return chosen, recall(chosen)

    def _recall(self, index: Engine, setting: Setting) -> float:
        with index.searching(len(self._data.queries), K, setting) as search:
            found: Ids = search(self._data.queries).ids
        return float(np.mean((self._true_ids[:, :, None] == found[:, None]).any(axis=2)))


def _engine(index: str) -> type[Engine]:
    module, name = INDEXES[index]
    return getattr(importlib.import_module(f"bench.engines.{module}"), name)


def _build(kind: type[Engine], data: Dataset, threads: int) -> tuple[Engine, float]:
    timing.wait_until_idle()
    start = time.perf_counter()
    return kind(data.rows, data.metric, threads), time.perf_counter() - start
