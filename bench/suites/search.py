"""Top-10 search against the fastest peer. Cases are named DATA/QUERIES, as in `minilm/1000`."""

import dataclasses
import statistics

from bench.contest import Contest, Result
from bench.data import DATASETS
from bench.report import Table, duration, progress, verdict
from bench.suites import Options

K = 10
# For each data set, the speed-up to reach at each number of queries per call.
TARGETS = {
    "gaussian-5k": {1: 2.0, 8: 2.0, 32: 2.0},
    "gaussian-1m": {1: 3.5, 32: 2.0, 1000: 2.0},
    "fashion-mnist": {1: 2.0, 1000: 2.0},
    "minilm": {1: 2.0, 1000: 2.0},
}


def run(options: Options) -> Table:
    table = Table(f"Search, k = {K}: median time per call")
    for name, targets in TARGETS.items():
        batches = [batch for batch in targets if options.selects(f"{name}/{batch}")]
        if not batches:
            continue
        data = DATASETS[name]()
        contest = Contest(data, options.threads)
        for batch in batches:
            progress(f"search {name}/{batch}")
            add_result(table, name, data.describe(), batch, targets[batch], contest.run(batch, K))
        del contest  # Its copies of the rows go before the next are made.
    if table.records:
        mean = statistics.geometric_mean(record["speedup"] for record in table.records)
        kernels = ", ".join(sorted({record["kernel"] for record in table.records}))
        table.notes.insert(0, f"Geometric mean of the speed-ups: {mean:.2f}x. Kernel: {kernels}.")
    return table


def add_result(
    table: Table, name: str, shape: str, batch: int, target: float, result: Result
) -> None:
    case = f"{name}/{batch}"
    row = {"data": f"{name}, {shape}", "queries": f"{batch:,}"}
    for timing in (result.truenear, *result.peers):
        row[timing.engine] = duration(timing.seconds)
        if len(timing.seconds_by_round) == 1:
            row[timing.engine] += f" (once, {timing.queries_timed} queries)"
        if timing.problem:
            row[timing.engine] += " WRONG"
            table.notes.append(f"{case}: {timing.engine} is wrong: {timing.problem}.")
    if result.truenear.problem:
        table.failures.append(f"{case}: {result.truenear.problem}")

    peer = result.fastest_peer
    rounds = zip(peer.seconds_by_round, result.truenear.seconds_by_round, strict=False)
    speedups = [theirs / ours for theirs, ours in rounds]
    row["speed-up"] = f"{result.speedup:.2f}x"
    row["by round"] = f"{min(speedups):.1f}-{max(speedups):.1f}"
    row["target"] = verdict(f"{target:g}x", result.speedup >= target)
    row["rescored per query"] = f"{result.rows_rescored_per_query:,.0f}"
    table.rows.append(row)

    setting = ", ".join(f"{key}={value}" for key, value in peer.setting.items())
    table.notes.append(f"{case}: the fastest peer is {peer.engine} ({setting}).")
    table.records.append(
        {"case": case, "speedup": result.speedup, "target": target} | dataclasses.asdict(result)
    )
