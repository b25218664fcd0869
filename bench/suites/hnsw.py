"""When an HNSW index at 99% recall repays its build. Cases are named as their data sets."""

import bisect
import math
import time

import numpy as np

from bench import timing
from bench.checker import Checker
from bench.data import DATASETS, Dataset
from bench.engines.base import Engine, Setting
from bench.engines.truenear_gallery import TruenearGallery
from bench.entrant import FEW_ROUNDS, Entrant, race
from bench.oracle import Oracle
from bench.report import Table, duration, progress, verdict
from bench.standings import K
from bench.suites import Options

DATA = ("minilm", "resnet")
BATCHES = (1, 1000)
RECALL = 0.99


def run(options: Options) -> Table:
    table = Table(f"An HNSW index at {RECALL:.0%} recall, k = {K}: median time per query")
    names = [name for name in DATA if options.selects(name)]
    if names and options.alone:
        table.rows.append({"skipped": "there is nothing to compare under --alone"})
    elif names:
        from bench.engines.faiss_hnsw import FaissHnsw

        table.notes.append(
            f"{FaissHnsw.description}, built once. It answers a single query on one thread. Its "
            "efSearch is the least that reaches the recall on the very queries that are timed. "
            "truenear's build includes what its warm-up took beyond as many warm calls."
        )
        for name in names:
            progress(f"hnsw {name}")
            whole = DATASETS[name]()
            data = Dataset(whole.rows, whole.queries[: max(BATCHES)], whole.metric)
            _compare(table, name, data, FaissHnsw, options.threads)
    return table


def queries_to_repay(extra_build_seconds: float, seconds_saved_per_query: float) -> int | None:
    """None if the index never repays its build."""
    if seconds_saved_per_query <= 0:
        return None
    return max(0, math.ceil(extra_build_seconds / seconds_saved_per_query))


def _compare(table: Table, name: str, data: Dataset, kind: type[Engine], threads: int) -> None:
    index, index_build = _build(kind, data, threads)
    setting, recall = _cheapest_setting(index, data)
    checker = Checker(data, K, len(data.queries), threads)
    for batch in BATCHES:
        case = f"{name}/{batch}"
        gallery, build = _build(TruenearGallery, data, threads)
        ours = Entrant(gallery, {}, data.queries, batch, K)
        theirs = Entrant(index, setting, data.queries, batch, K)
        warm_up = ours.warm_up()
        race([ours, theirs], FEW_ROUNDS)
        table.check(case, checker.check_truenear(ours.first_answers()))

        build += max(0, sum(warm_up) - len(warm_up) * ours.seconds())
        our_time, their_time = ours.seconds() / batch, theirs.seconds() / batch
        repaid = queries_to_repay(index_build - build, our_time - their_time)
        table.rows.append(
            {
                "case": case,
                "data": data.describe(),
                "truenear": duration(our_time),
                "HNSW": duration(their_time),
                "efSearch": str(setting["efSearch"]),
                "recall": f"{recall:.2%}, {verdict(f'{RECALL:.0%}', recall >= RECALL)}",
                "truenear's build": duration(build),
                "HNSW's build": duration(index_build),
                "repaid after": "never" if repaid is None else f"{repaid:,} queries",
            }
        )
        table.records.append(
            {"case": case, "recall": recall, "repaid_after": repaid}
            | {"truenear": {"build": build, "per_query": our_time}}
            | {"HNSW": {"build": index_build, "per_query": their_time} | setting}
        )


def _build(kind: type[Engine], data: Dataset, threads: int) -> tuple[Engine, float]:
    timing.wait_until_idle()
    start = time.perf_counter()
    return kind(data.rows, data.metric, threads), time.perf_counter() - start


def _cheapest_setting(index: Engine, data: Dataset) -> tuple[Setting, float]:
    """The first setting that reaches the recall, or else the last, and its recall."""
    true_ids = Oracle(data.rows, data.queries, data.metric, K).ids

    def recall(setting: Setting) -> float:
        with index.searching(len(data.queries), K, setting) as search:
            found = search(data.queries).ids
        return float(np.mean((true_ids[:, :, None] == found[:, None]).any(axis=2)))

    settings = index.settings(len(data.queries))
    chosen = settings[bisect.bisect_left(settings, RECALL, hi=len(settings) - 1, key=recall)]
    return chosen, recall(chosen)
