"""Two one-thread Dask workers against one two-thread process. The one case is `cluster`."""

import statistics
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import truenear as tn
from bench import timing
from bench.data import DATASETS, Dataset
from bench.engines.base import split_evenly
from bench.errors import require
from bench.oracle import Oracle
from bench.report import Table, duration, progress, verdict
from bench.suites import Options

K = 10
WORKERS = 2
BATCHES = (1000, 1)
CHECKED_QUERIES = 8
ROUNDS = 5
LEAST_SHARE = 0.8


def run(options: Options) -> Table:
    table = Table(f"{WORKERS} one-thread workers against one process of {WORKERS} threads")
    if not options.selects("cluster"):
        return table
    data = DATASETS["gaussian-1m"]()
    with local_client(WORKERS) as client:
        compare(data, client, table)
    return table


@contextmanager
def local_client(workers: int) -> Iterator[Any]:
    """A client of one-thread worker processes, all listening on the loopback address alone."""
    distributed = require("distributed")
    cluster = distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # Even without a dashboard the scheduler serves HTTP, by default on a fixed port.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


def compare(data: Dataset, client: Any, table: Table) -> None:
    whole = tn.Gallery(data.rows.shape[1], data.metric, "cpu", WORKERS)
    whole.add(data.rows)
    with _sharded(data, client) as (sharded, opening_seconds), whole:
        oracle = Oracle(data.rows, data.queries[:CHECKED_QUERIES], data.metric, K)
        for batch in BATCHES:
            progress(f"cluster, batch of {batch}")
            queries = data.queries[:batch]
            found, expected = sharded.search(queries, K), whole.search(queries, K)
            case = f"cluster, batch of {batch}"
            table.check(case, _difference(found, expected))
            if batch >= CHECKED_QUERIES:
                first = slice(CHECKED_QUERIES)
                table.check(case, oracle.check_exact(found.ids[first], found.scores[first]))
            times: dict[Any, list[float]] = {sharded: [], whole: []}
            for gallery in timing.take_turns(list(times), ROUNDS):
                search = partial(gallery.search, queries, K)
                times[gallery].append(timing.burst(partial(timing.seconds_for, search), 0.15))
            _add_row(table, batch, *map(statistics.median, times.values()))
    table.notes.append(
        f"{data.describe()}, k = {K}, on `cpu`; medians of {ROUNDS} turns. The scheduler and the "
        f"client share the workers' cores. Opening the {WORKERS} shards, which are .npy files, "
        f"took {duration(opening_seconds)}."
    )


@contextmanager
def _sharded(data: Dataset, client: Any) -> Iterator[tuple[Any, float]]:
    open_files = require("truenear.dask").ShardedGallery.from_files
    opened = []
    with tempfile.TemporaryDirectory(prefix="truenear-bench-") as folder:
        for number, rows in enumerate(split_evenly(len(data.rows), WORKERS)):
            np.save(Path(folder, f"{number}.npy"), data.rows[rows.start : rows.stop])
        seconds = timing.seconds_for(
            lambda: opened.append(open_files(folder, data.metric, backend="cpu", client=client))
        )
        with opened[0] as gallery:
            yield gallery, seconds


def _difference(found: tn.SearchResult, expected: tn.SearchResult) -> str | None:
    for ours, theirs in ((found.ids, expected.ids), (found.scores, expected.scores)):
        if ours.tobytes() != theirs.tobytes():
            return "the answer differs in bits from that of one gallery"
    return None


def _add_row(table: Table, batch: int, sharded: float, whole: float) -> None:
    share = whole / sharded
    has_target = batch == BATCHES[0]
    table.records.append({"case": f"cluster/{batch}", "workers": sharded, "process": whole})
    table.rows.append(
        {
            "queries": f"{batch:,}",
            "workers": duration(sharded),
            "one process": duration(whole),
            "share of its speed": f"{share:.0%}",
            "target": verdict(f"{LEAST_SHARE:.0%}", share >= LEAST_SHARE) if has_target else "",
        }
    )
