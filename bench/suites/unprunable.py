"""Data that is hard on codes, against the fastest peer. Cases are named as in `clusters/250`."""

from functools import partial

from bench import synthetic
from bench.report import Table
from bench.standings import K, compare, one_and_many
from bench.suites import Options

# Each with its target.
DATA = {
    "two-clouds": (synthetic.two_clouds, 2),
    "clusters": (synthetic.clusters, 1.5),
    "near-duplicates": (synthetic.near_duplicates, 1.5),
    "drifting": (synthetic.drifting, 2),
    "low-rank": (synthetic.low_rank, 2),
    "zeros-first": (partial(synthetic.low_rank, 130), 2),
    "wild-norms": (synthetic.wild_norms, 1.5),
    "worst-first": (synthetic.worst_first, 1.5),
}


def run(options: Options) -> Table:
    table = Table(f"Data that is hard on codes, k = {K}: median time per call")
    for name, (load, target) in DATA.items():
        compare(table, options, load, one_and_many(name, target))
    return table
