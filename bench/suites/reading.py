"""Reading a CSV file of vectors, with a warm cache. Cases: `reading/keys` and `reading/bare`."""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from bench.data import gaussian
from bench.errors import require
from bench.report import Table, duration, progress
from bench.suites import Options

truenear, pandas = require("truenear"), require("pandas")

ROWS, DIM = 100_000, 384
ROUNDS = 7


def run(options: Options) -> Table:
    table = Table(f"Reading a CSV file of {ROWS:,} x {DIM} values")
    table.notes.append(f"Medians of {ROUNDS} rounds, against pandas {pandas.__version__}.")
    for case in filter(options.selects, ("reading/keys", "reading/bare")):
        progress(case)
        rows, has_keys = gaussian(ROWS, DIM, 1).rows, case.endswith("keys")
        frame = pandas.DataFrame(rows).add_prefix("v")
        keys = {"id": [f"doc-{row}" for row in range(ROWS)], "label": np.arange(ROWS) % 100}
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "rows.csv")
            frame = pandas.concat([pandas.DataFrame(keys), frame], axis=1) if has_keys else frame
            frame.to_csv(path, index=False, header=has_keys)
            is_right = np.array_equal(truenear.read(path).vectors, rows)
            table.check(case, None if is_right else "the vectors differ")
            ours, theirs = _time(path, has_keys)
        row = {"case": case, "truenear": duration(ours), "pandas": duration(theirs)}
        table.rows.append(row | {"ratio": f"{theirs / ours:.2f}x"})
        table.records.append({"case": case, "truenear": ours, "pandas": theirs})
    return table


def _time(path: Path, has_header: bool) -> tuple[float, float]:
    ours, theirs = [], []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        truenear.read(path)
        middle = time.perf_counter()
        pandas.read_csv(path, header=0 if has_header else None)
        ours.append(middle - start)
        theirs.append(time.perf_counter() - middle)
    return statistics.median(ours), statistics.median(theirs)
