"""A GPU back end against PyTorch's matmul + topk. Cases are named as in `gaussian-1m/1000`.

Both keep the rows on the device, and take and return host arrays. `python -m bench.suites.gpu` runs
this suite alone, and needs none of the other peers.
"""

import argparse
import importlib.util
import itertools
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from bench import timing
from bench.data import Dataset, Ids, Vectors, gaussian
from bench.errors import require
from bench.oracle import Oracle
from bench.report import Table, duration, progress, verdict
from bench.suites import Options

truenear = require("truenear")

TITLE = "Search on a GPU, host arrays in and out: median time per call"
ROWS, DIM, K = 1_000_000, 512, 10
# The seconds to stay under on an H100, at each number of queries per call. truenear must also be
# ahead of PyTorch's float16.
TARGETS = {1: 0.3e-3, 1000: 4e-3}
ROUNDS, TURN_SECONDS = 5, 0.3
CHECKED_QUERIES = 32
# PyTorch tries each pair of these, as the most queries and rows in one product.
QUERY_BLOCKS = (256, 1024, 4096, 16_384)
ROW_BLOCKS = (2**16, 2**18, 2**20)
MOST_SCORES = 2**32

Search = Callable[[Vectors], tuple[Ids, Vectors]]


@dataclass
class Runner:
    """One way to search, timed on batches that go round the pool of queries."""

    search: Search
    batches: Vectors
    setting: str = ""
    turns: list[float] = field(default_factory=list)

    def time(self, seconds: float) -> float:
        batches = itertools.cycle(self.batches)
        return timing.burst(
            lambda: timing.seconds_for(partial(self.search, next(batches))), seconds
        )

    def seconds(self) -> float:
        return statistics.median(self.turns)

    def answers(self) -> tuple[Ids, Vectors]:
        ids, scores = zip(*map(self.search, self.batches), strict=True)
        return np.vstack(ids), np.vstack(scores)


def run(options: Options) -> Table:
    batches = [batch for batch in TARGETS if options.selects(f"gaussian-1m/{batch}")]
    if not batches:
        return Table(TITLE)
    if reason := obstacle("cuda"):
        return Table(TITLE, rows=[{"skipped": reason}])
    return measure("cuda", ROWS, batches, options.threads)


def obstacle(backend: str) -> str | None:
    found = {each.name: each for each in truenear.backends()}.get(backend)
    if found is None or not found.available:
        return f"{backend} is unavailable: {found.reason if found else 'no such plug-in'}"
    if importlib.util.find_spec("torch") is None:
        return "PyTorch is not installed"
    if backend == "cuda" and not require("torch").cuda.is_available():
        return "PyTorch finds no GPU"
    return None


def measure(backend: str, row_count: int, batches: list[int], threads: int | None) -> Table:
    torch = require("torch")
    torch.set_float32_matmul_precision("highest")  # or float32 could mean TF32
    device = "cuda" if torch.cuda.is_available() else "cpu"
    data = gaussian(row_count, DIM, max(*batches, CHECKED_QUERIES))
    gallery, on_cpu = (truenear.Gallery(DIM, "cosine", name, threads) for name in (backend, "cpu"))
    gallery.add(data.rows)
    on_cpu.add(data.rows)
    rows = torch.from_numpy(data.rows).to(device)
    oracle = Oracle(data.rows, data.queries[:CHECKED_QUERIES], "cosine", K)

    table = Table(TITLE)
    peer_device = torch.cuda.get_device_name() if device == "cuda" else "the CPU"
    table.notes.append(
        f"{backend}, {gallery.threads} threads; PyTorch {torch.__version__} on {peer_device}."
    )
    for batch in batches:
        progress(f"gpu {data.describe()}, {batch} queries")
        queries = data.queries[: max(1, CHECKED_QUERIES // batch) * batch]
        pool = queries.reshape(-1, batch, DIM)
        stats = gallery.search(pool[0], K).stats
        setting = f"{stats.kernel}, round trips: {stats.round_trips}"
        runners = {
            "truenear": Runner(partial(_search, gallery), pool, setting),
            "PyTorch float32": _fastest_pytorch(rows, pool),
            "PyTorch float16": _fastest_pytorch(rows.half(), pool),
        }
        for runner in timing.take_turns(list(runners.values()), ROUNDS):
            runner.turns.append(runner.time(TURN_SECONDS))
        _check(table, batch, runners, oracle, _search(on_cpu, queries))
        _add_result(table, data, batch, runners)
    return table


def _search(gallery: Any, queries: Vectors) -> tuple[Ids, Vectors]:
    result = gallery.search(queries, K)
    return result.ids, result.scores


def _search_pytorch(
    torch: Any, rows: Any, query_block: int, row_block: int, queries: Vectors
) -> tuple[Ids, Vectors]:
    def join(parts: Any, axis: int) -> Any:
        return parts[0] if len(parts) == 1 else torch.cat(parts, axis)

    def best_of(block: Any) -> tuple[Any, Any]:
        if row_block >= len(rows):
            return tuple((block @ rows.T).topk(K))
        tops = [
            (block @ part.T).topk(min(K, len(part)), sorted=False) for part in rows.split(row_block)
        ]
        scores, places = join([top.values for top in tops], 1).topk(K)
        ids = join([top.indices + index * row_block for index, top in enumerate(tops)], 1)
        return scores, ids.gather(1, places)

    with torch.inference_mode():
        blocks = torch.from_numpy(queries).to(rows.device).to(rows.dtype).split(query_block)
        scores, ids = zip(*map(best_of, blocks), strict=True)
        return join(ids, 0).cpu().numpy(), join(scores, 0).cpu().numpy()


def _fastest_pytorch(rows: Any, pool: Vectors) -> Runner:
    torch = require("torch")
    shapes = {
        (min(query_block, pool.shape[1]), min(row_block, len(rows)))
        for query_block, row_block in itertools.product(QUERY_BLOCKS, ROW_BLOCKS)
    }
    timed = []
    for shape in sorted(shape for shape in shapes if shape[0] * shape[1] <= MOST_SCORES):
        setting = f"products of {shape[0]:,} queries by {shape[1]:,} rows"
        runner = Runner(partial(_search_pytorch, torch, rows, *shape), pool, setting)
        try:
            runner.search(pool[0])  # allocates, and loads the kernels
            timed.append((runner.time(0.05), runner))
        except torch.cuda.OutOfMemoryError:
            progress(f"PyTorch has no room for {setting}")
        torch.cuda.empty_cache()
    fastest = min(timed, key=lambda pair: pair[0])[1]
    fastest.search(pool[0])
    return fastest


def _check(
    table: Table,
    batch: int,
    runners: dict[str, Runner],
    oracle: Oracle,
    on_cpu: tuple[Ids, Vectors],
) -> None:
    case = f"{batch:,} per call"
    ids, scores = runners["truenear"].answers()
    if problem := oracle.check_exact(ids[:CHECKED_QUERIES], scores[:CHECKED_QUERIES]):
        table.failures.append(f"{case}: {problem}")
    if not np.array_equal(ids, on_cpu[0]) or scores.tobytes() != on_cpu[1].tobytes():
        table.failures.append(f"{case}: the bits differ from those of cpu")
    for name, runner in runners.items():
        found = runner.answers()[0]
        exact = (found == on_cpu[0]).all(axis=1).sum()
        table.notes.append(
            f"{case}: {name} ({runner.setting}) gave the true ids, in order, "
            f"for {exact:,} of {len(found):,} queries."
        )
        if name == "PyTorch float32" and (
            problem := oracle.check_up_to_near_ties(found[:CHECKED_QUERIES])
        ):
            table.notes.append(f"{case}: {name} is WRONG: {problem}")


def _add_result(table: Table, data: Dataset, batch: int, runners: dict[str, Runner]) -> None:
    seconds = runners["truenear"].seconds()
    speedup = runners["PyTorch float16"].seconds() / seconds
    target = TARGETS.get(batch) if len(data.rows) == ROWS else None
    is_met = target is not None and seconds < target and speedup > 1
    table.rows.append(
        {"data": data.describe(), "queries": f"{batch:,}"}
        | {name: duration(runner.seconds()) for name, runner in runners.items()}
        | {"speed-up over float16": f"{speedup:.2f}x"}
        | {"H100 target": verdict(duration(target), is_met) if target else "none"}
    )
    table.records.append(
        {"queries": batch, "speedup": speedup, "target": target}
        | {
            name: {"seconds_by_round": runner.turns, "setting": runner.setting}
            for name, runner in runners.items()
        }
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.suites.gpu", description=TITLE)
    parser.add_argument("--backend", default="cuda")
    parser.add_argument("--rows", type=int, default=ROWS)
    parser.add_argument("--queries", type=int, nargs="+", default=list(TARGETS), help="per call")
    arguments = parser.parse_args()
    if arguments.rows < K or min(arguments.queries) < 1:
        parser.error(f"--rows must be at least {K}, and --queries at least 1")
    if reason := obstacle(arguments.backend):
        print(f"error: {reason}", file=sys.stderr)
        return 2
    table = measure(arguments.backend, arguments.rows, arguments.queries, None)
    print(table.markdown())
    for failure in table.failures:
        print(f"wrong answer: {failure}", file=sys.stderr)
    return 1 if table.failures else 0


if __name__ == "__main__":
    sys.exit(main())
