"""Top-10 search against the fastest peer. Cases are named DATA/QUERIES, as in `minilm/1000`."""

import statistics

from bench.data import DATASETS
from bench.entrant import ROUNDS
from bench.release import NO_SLOWER
from bench.report import Table, verdict
from bench.standings import Case, K, compare
from bench.suites import Options

# For each data set, the speed-up to reach at each number of queries per call. The headline rows
# stay the same from release to release, so that their mean can be compared.
HEADLINE = {
    "gaussian-5k": {1: 3, 8: 3, 32: 3},
    "gaussian-1m": {1: 5, 32: 3, 1000: 3},
    "fashion-mnist": {1: 3, 1000: 3},
    "minilm": {1: 3, 1000: 3},
    "resnet": {1: 3, 1000: 3},
    "resnet-local": {1: 7, 1000: 3},
}
TARGETS = HEADLINE | {
    name: {1: 3, 1000: 3} for name in ("mpnet", "minilm-tokens", "face-like", "face-like-flat")
}
MEAN_TARGET = 8
# The same over the release, where more is asked than to be no slower.
GAIN_TARGETS = {
    "minilm": {1: 2.5, 1000: 2},
    "mpnet": {1: 2.5, 1000: 2},
    "face-like": {1: 2, 1000: 1.5},
}
# A PCA finds no leading directions in these, so Panorama is not tried.
EVEN_SPECTRUM = {"gaussian-5k", "gaussian-1m", "face-like-flat"}


def run(options: Options) -> Table:
    table = Table(f"Search, k = {K}: median time per call")
    for name, targets in TARGETS.items():
        gains = GAIN_TARGETS.get(name, {})
        cases = [
            Case(f"{name}/{batch}", batch, target, K, gains.get(batch, NO_SLOWER))
            for batch, target in targets.items()
        ]
        compare(table, options, DATASETS[name], cases, ROUNDS, panorama=name not in EVEN_SPECTRUM)
    for record in table.records:
        record["headline"] = record["case"].partition("/")[0] in HEADLINE
    kernels = ", ".join(sorted({record["kernel"] for record in table.records}))
    table.notes[:0] = [*means(table), f"Kernel: {kernels}."]
    return table


def means(table: Table) -> list[str]:
    speedups = [each["speedup"] for each in table.records if "speedup" in each]
    headline = [each["speedup"] for each in table.records if "speedup" in each and each["headline"]]
    notes = []
    if len(headline) == sum(map(len, HEADLINE.values())):
        mean = statistics.geometric_mean(headline)
        notes.append(
            f"Geometric mean of the speed-ups in the {len(headline)} headline rows, which come "
            f"first: {mean:.2f}x ({verdict(f'{MEAN_TARGET}x', mean >= MEAN_TARGET)})."
        )
    gains = [each["gain"] for each in table.records if "gain" in each]
    for what, ratios in (("speed-ups", speedups), ("gains over the release", gains)):
        if ratios:
            mean = statistics.geometric_mean(ratios)
            notes.append(f"Geometric mean of all {len(ratios)} {what}: {mean:.2f}x.")
    return notes
