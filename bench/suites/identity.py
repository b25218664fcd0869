"""The matcher's speed. Cases: `film`, `distinct-GALLERY/QUERIES` and `pairs`."""

from bench.identity import distinct, pairs, screening
from bench.report import Table
from bench.suites import Options


def run(options: Options) -> Table:
    table = Table("Identities, on generated embeddings of people")
    for part in (screening, distinct, pairs):
        part.measure(table, options)
    return table
