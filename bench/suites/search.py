"""Top-10 search against the fastest peer. Cases are named DATA/QUERIES, as in `minilm/1000`."""

import statistics

from bench.data import DATASETS
from bench.entrant import ROUNDS
from bench.report import Table, verdict
from bench.standings import Case, K, compare
from bench.suites import Options

# For each data set, the speed-up to reach at each number of queries per call.
TARGETS = {
    "gaussian-5k": {1: 3, 8: 3, 32: 3},
    "gaussian-1m": {1: 5, 32: 3, 1000: 3},
    "fashion-mnist": {1: 3, 1000: 3},
    "minilm": {1: 3, 1000: 3},
    "resnet": {1: 3, 1000: 3},
    "resnet-local": {1: 7, 1000: 3},
}
MEAN_TARGET = 6


def run(options: Options) -> Table:
    table = Table(f"Search, k = {K}: median time per call")
    for name, targets in TARGETS.items():
        cases = [Case(f"{name}/{batch}", batch, target) for batch, target in targets.items()]
        compare(table, options, DATASETS[name], cases, ROUNDS)
    kernels = ", ".join(sorted({record["kernel"] for record in table.records}))
    table.notes[:0] = [
        f"Kernel: {kernels}.",
        "A share is what a scan of all the 8-bit codes in that time would use of the nearer limit. "
        "Over 100%, work was skipped or the codes were in the cache.",
    ]
    if speedups := [record["speedup"] for record in table.records if "speedup" in record]:
        mean = statistics.geometric_mean(speedups)
        whole = len(speedups) == sum(map(len, TARGETS.values()))
        target = verdict(f"{MEAN_TARGET}x", mean >= MEAN_TARGET) if whole else "of these rows only"
        table.notes.insert(0, f"Geometric mean of the speed-ups: {mean:.2f}x ({target}).")
    return table
