"""Long answers against the fastest peer. Cases are named K/QUERIES, as in `k100/250`."""

from bench import synthetic
from bench.report import Table
from bench.standings import compare, one_and_many
from bench.suites import Options

KS = (100, 1000)
TARGET = 2


def run(options: Options) -> Table:
    table = Table("Large k, on Gaussian rows: median time per call")
    cases = [case for k in KS for case in one_and_many(f"k{k}", TARGET, k)]
    compare(table, options, synthetic.ordinary, cases)
    return table
