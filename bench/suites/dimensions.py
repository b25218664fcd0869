"""Short and long rows against the fastest peer. Cases are named as in `dim64/250`."""

from functools import partial

from bench import synthetic
from bench.report import Table
from bench.standings import K, compare, one_and_many
from bench.suites import Options

DIMS = (64, 100, 128, 1536, 3072)
TARGET = 2


def run(options: Options) -> Table:
    table = Table(f"Dimensions, on Gaussian rows, k = {K}: median time per call")
    for dim in DIMS:
        compare(table, options, partial(synthetic.ordinary, dim), one_and_many(f"dim{dim}", TARGET))
    return table
