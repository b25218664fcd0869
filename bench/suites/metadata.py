"""Single filtered queries on a file with five columns and a text for each row.

Its cases are `metadata/filters`, `metadata/open`, `metadata/peers` and `metadata/chroma`.
"""

import itertools
import multiprocessing
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import truenear as tn
from bench import stores, timing
from bench.data import DATASETS, Vectors
from bench.oracle import Oracle
from bench.report import Table, duration, progress, verdict
from bench.standings import K
from bench.suites import Options

SHARES = (0.0001, 0.001, 0.01, 0.03, 0.1, 0.3, 0.5, 0.9, 0.99)
TENANT, YEAR, TEXT_BYTES = "tenant 3", 2015, 500
QUERIES, CHECKED, ROUNDS = 32, 8, 5
CHROMA_ROWS = 20_000


def run(options: Options) -> Table:
    table = Table(f"Metadata and filters, one query at k = {K}: median time per call")
    cases = [
        each
        for each in ("filters", "open", "peers", "chroma")
        if options.selects(f"metadata/{each}")
    ]
    if cases:
        with tempfile.TemporaryDirectory() as folder:
            bench = MetadataBench(Path(folder), options, table)
            for case in cases:
                progress(f"metadata/{case}")
                getattr(bench, case)()
    return table


def _where(tenant: str, year: int) -> dict[str, Any]:
    return {"tenant": tenant, "year": {"$gte": year}, "public": True}


def _search(
    gallery: tn.Gallery, query: Vectors, k: int, tenant: str, year: int
) -> tuple[list[int], list[str]]:
    found = gallery.search(query, k, where=_where(tenant, year))
    return found.ids.tolist(), [each["text"] for each in found.metadata]


def _open_and_search(path: Path, query: Vectors, threads: int) -> float:
    start = time.perf_counter()
    _search(tn.open(path, backend="cpu", threads=threads), query, K, TENANT, YEAR)
    return time.perf_counter() - start


class MetadataBench:
    def __init__(self, folder: Path, options: Options, table: Table) -> None:
        data = DATASETS["minilm-tokens"]()
        self.folder, self.options, self.table = folder, options, table
        self.rows, self.queries = data.rows, data.queries[:QUERIES]
        count, rng = len(self.rows), np.random.default_rng(0)
        letters = rng.integers(ord("a"), ord("z") + 1, (count, TEXT_BYTES), np.uint8)
        self.columns = {
            "tenant": [f"tenant {number}" for number in rng.integers(10, size=count)],
            "year": rng.integers(2000, 2030, count).tolist(),
            "public": (rng.random(count) < 0.9).tolist(),
            "price": rng.random(count).tolist(),
            "serial": list(range(count)),
            "text": [bytes(row).decode() for row in letters],
        }
        tenants, years, public = (np.array(self.columns[name]) for name in _where(TENANT, YEAR))
        self.passes = (tenants == TENANT) & (years >= YEAR) & public
        self.gallery = self._build(count)
        table.notes.append(
            f"{data.describe()}, in an optimised file. The columns are drawn without regard to the "
            f"vectors, and each text has {TEXT_BYTES} bytes. Three conditions "
            f"pass {self.passes.mean():.1%} of the rows."
        )

    def filters(self) -> None:
        where = _where(TENANT, YEAR)
        seconds = self._race({"count": lambda _: self.gallery.count(where)})["count"]
        self._row("three conditions alone", seconds, "", "0.3 ms", seconds < 3e-4)
        prices = np.array(self.columns["price"])
        for share in SHARES:
            search = partial(self.gallery.search, k=K, where={"price": {"$lt": share}})
            ours, plain = self._race(
                {"some": search, "all": partial(self.gallery.search, k=K)}
            ).values()
            if np.count_nonzero(prices < share) >= K:
                found = search(self.queries[:CHECKED])
                self._check(f"{share:.2%}", prices < share, found.ids, found.scores)
            most = 0.2 if share == 0.01 else 1.2
            beside = f"{ours / plain:.2f} of unfiltered, {duration(plain)}"
            self._row(
                f"{share:.2%} of the rows pass", ours, beside, f"{most:g}", ours <= most * plain
            )

    def open(self) -> None:
        times = []
        for query in self.queries[:3]:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                arguments = (self.gallery.path, query, self.options.threads)
                times.append(fresh.submit(_open_and_search, *arguments).result())
        seconds = statistics.median(times)
        self._row(
            "opening, and a filtered query with its texts", seconds, "", "0.3 s", seconds < 0.3
        )

    def peers(self) -> None:
        for name, build in (("sqlite-vec", stores.sqlite_vec), ("LanceDB", stores.lancedb)):
            self._against(name, build, self.gallery, target=5)

    def chroma(self) -> None:
        self._against("Chroma", stores.chroma, self._build(min(CHROMA_ROWS, len(self.rows) - 1)))

    def _against(
        self, name: str, build: Callable[..., stores.Search], gallery: tn.Gallery, target: int = 0
    ) -> None:
        if self.options.alone:
            return
        count = len(gallery)
        theirs = build(self.folder, self.rows[:count], self._first(count))
        both = {"truenear": partial(_search, gallery), name: theirs}
        calls = {
            who: lambda query, call=call: call(query, K, TENANT, YEAR) for who, call in both.items()
        }
        answers = {who: list(map(call, self.queries[:CHECKED])) for who, call in calls.items()}
        for ids, texts in itertools.chain(*answers.values()):
            if texts != [self.columns["text"][key] for key in ids] or not self.passes[ids].all():
                self.table.failures.append(f"metadata, beside {name}: a wrong row or text")
        found = gallery.search(self.queries[:CHECKED], K, where=_where(TENANT, YEAR))
        self._check(f"beside {name}", self.passes[:count], found.ids, found.scores)
        shared = sum(
            len({*one[0]} & {*other[0]}) for one, other in zip(*answers.values(), strict=True)
        )
        ours, other = self._race(calls).values()
        beside = (
            f"{other / ours:.1f}x {name}, {duration(other)}, recall {shared / found.ids.size:.2f}"
        )
        case = f"three conditions and {K} texts, {count:,} rows"
        self._row(case, ours, beside, f"{target}x" if target else "", other >= target * ours)

    def _first(self, count: int) -> stores.Columns:
        return {name: values[:count] for name, values in self.columns.items()}

    def _build(self, count: int) -> tn.Gallery:
        path, threads = self.folder / f"{count}.tn", self.options.threads
        with tn.create(path, self.rows.shape[1], "cosine", "cpu", threads) as gallery:
            gallery.add(self.rows[:count], metadata=self._first(count))
            gallery.optimize()
        return tn.open(path, backend="cpu", threads=threads)

    def _race(self, calls: dict[str, Callable[[Vectors], object]]) -> dict[str, float]:
        """Each takes the same queries in a turn, after a turn that is not counted."""
        times: dict[str, list[float]] = {name: [] for name in calls}
        for name in timing.take_turns(list(calls), ROUNDS + 1):
            timing.wait_until_idle()
            turn = [timing.seconds_for(partial(calls[name], query)) for query in self.queries]
            times[name].append(statistics.median(turn))
        return {name: statistics.median(each[1:]) for name, each in times.items()}

    def _check(self, case: str, passes: Any, ids: Any, scores: Vectors) -> None:
        eligible = np.flatnonzero(passes)
        oracle = Oracle(self.rows[eligible], self.queries[:CHECKED], "cosine", ids.shape[1])
        problem = (
            "a hit fails the filter"
            if not passes[ids].all()
            else oracle.check_exact(np.searchsorted(eligible, ids), scores)
        )
        self.table.check(f"metadata, {case}", problem)

    def _row(self, case: str, seconds: float, beside: str, target: str, is_met: bool) -> None:
        self.table.records.append({"case": case, "truenear": seconds})
        shown = verdict(target, is_met) if target else ""
        self.table.rows.append(
            {"case": case, "truenear": duration(seconds), "beside": beside, "target": shown}
        )
