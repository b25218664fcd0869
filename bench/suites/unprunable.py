"""Data that codes cannot prune, against the fastest peer. Cases are named as in `clusters/250`."""

from bench import synthetic
from bench.report import Table
from bench.standings import K, compare, one_and_many
from bench.suites import Options

DATA = {
    "clusters": synthetic.clusters,
    "wild-norms": synthetic.wild_norms,
    "worst-first": synthetic.worst_first,
}
TARGET = 0.7


def run(options: Options) -> Table:
    table = Table(f"Data that codes cannot prune, k = {K}: median time per call")
    for name, load in DATA.items():
        compare(table, options, load, one_and_many(name, TARGET))
    return table
