"""Threads that each send single queries, against one such thread. Cases bear the data's name."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from bench import timing
from bench.checker import Checker
from bench.data import DATASETS, Vectors
from bench.engines.base import Answer
from bench.engines.truenear_gallery import TruenearGallery
from bench.entrant import FEW_ROUNDS
from bench.report import Table, progress, verdict
from bench.standings import K
from bench.suites import Options

DATA = ("gaussian-5k", "minilm")
CALLERS, QUERIES = (1, 8), 1000


def run(options: Options) -> Table:
    table = Table(f"Single queries from several threads, k = {K}: median queries a second")
    for name in filter(options.selects, DATA):
        progress(f"callers {name}")
        data = DATASETS[name]()
        gallery = TruenearGallery.of(data, options.threads)
        gallery.optimize()
        queries = data.queries[:QUERIES]
        checker = Checker(data, K, len(queries), options.threads)
        rates: dict[int, list[float]] = {callers: [] for callers in CALLERS}
        for callers in timing.take_turns(CALLERS, FEW_ROUNDS):
            seconds, answer = _send(gallery, queries, callers)
            rates[callers].append(len(queries) / seconds)
            if len(rates[callers]) == 1:
                table.check(f"{name}, {callers} threads", checker.check_truenear(answer))
        one, many = (statistics.median(rates[callers]) for callers in CALLERS)
        table.rows.append(
            {
                "case": name,
                "data": data.describe(),
                "1 thread": f"{one:,.0f}",
                f"{CALLERS[-1]} threads": f"{many:,.0f}",
                "ratio": f"{many / one:.2f}x",
                "target": verdict("1x", many >= one),
            }
        )
        table.records.append({"case": name, "one": one, "many": many})
    return table


def _send(gallery: TruenearGallery, queries: Vectors, callers: int) -> tuple[float, Answer]:
    with gallery.searching(1, K, {}) as search, ThreadPoolExecutor(callers) as pool:
        timing.wait_until_idle()
        start = time.perf_counter()
        shares = np.array_split(queries[:, None], callers)
        answers = list(pool.map(lambda share: [search(query) for query in share], shares))
        seconds = time.perf_counter() - start
    columns = zip(*(answer for share in answers for answer in share), strict=True)
    return seconds, Answer(*map(np.concatenate, columns))
