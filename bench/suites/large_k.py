"""Long answers against the fastest peer. Cases are named as in `minilm/k100/250`."""

from itertools import chain

from bench import synthetic
from bench.data import DATASETS
from bench.report import Table
from bench.standings import compare, one_and_many
from bench.suites import Options

DATA = {"gaussian": synthetic.ordinary, "minilm": DATASETS["minilm"]}
TARGETS = {100: 3, 1000: 2.5}  # For each k.


def run(options: Options) -> Table:
    table = Table("Large k, median time per call")
    for name, load in DATA.items():
        cases = [one_and_many(f"{name}/k{k}", target, k) for k, target in TARGETS.items()]
        compare(table, options, load, chain.from_iterable(cases))
    return table
