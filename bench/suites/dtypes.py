"""Rows of float16 and int8. Cases are named as in `minilm-tokens/float16/250`."""

import numpy as np

from bench import calls
from bench.data import DATASETS, Dataset
from bench.errors import require
from bench.oracle import Oracle
from bench.report import Table, duration, progress, verdict
from bench.standings import ONE_AND_MANY, K
from bench.suites import Options

truenear = require("truenear")

DATA = ("minilm-tokens", "gaussian-1m")
MOST_FILE_SIZE = {"float16": 1.65, "int8": 2.2}
TARGET = 4
PEER_QUERIES = 16  # Both peers read all rows again for each query.


def run(options: Options) -> Table:
    table = Table(f"Narrow rows, k = {K}: median time per call")
    table.notes.append("Queries are rounded to the type too. int8 rows are searched under l2.")
    table.notes.append("FAISS/n is its scalar quantiser, split into n indexes.")
    for name in DATA:
        for dtype in MOST_FILE_SIZE:
            cases = {f"{name}/{dtype}/{batch}": batch for batch in ONE_AND_MANY}
            if cases := {case: batch for case, batch in cases.items() if options.selects(case)}:
                _compare(table, options, _rounded(DATASETS[name](), dtype), dtype, cases)
    return table


def _rounded(data: Dataset, dtype: str) -> Dataset:
    scale = 127 / max(np.abs(data.queries).max(), data.rows.max(), -data.rows.min())
    rows, queries = (
        np.rint(vectors * scale) if dtype == "int8" else vectors.astype(dtype).astype(np.float32)
        for vectors in (data.rows, data.queries)
    )
    return Dataset(rows, queries, "l2" if dtype == "int8" else "cosine")


def _peers(data: Dataset, dtype: str, threads: int) -> list[calls.Call]:
    faiss, usearch = require("faiss"), require("usearch.index")
    kinds, rows = faiss.ScalarQuantizer, data.rows.astype(dtype)
    kind, metric, usearch_metric = (
        (kinds.QT_8bit_direct_signed, faiss.METRIC_L2, usearch.MetricKind.L2sq)
        if dtype == "int8"
        else (kinds.QT_fp16, faiss.METRIC_INNER_PRODUCT, usearch.MetricKind.IP)
    )

    def search(queries: calls.Rows, k: int) -> calls.Answer:
        few = queries.astype(dtype)
        found = usearch.search(rows, few, k, usearch_metric, exact=True, threads=threads)
        return calls.Answer(
            found.keys.view(np.int64).reshape(-1, k), found.distances.reshape(-1, k)
        )

    def new_index() -> object:
        return faiss.IndexScalarQuantizer(rows.shape[1], kind, metric)

    return [
        *calls.of_faiss(new_index, data.rows, threads, PEER_QUERIES),
        calls.plain("USearch", search, PEER_QUERIES),
    ]


def _compare(
    table: Table, options: Options, data: Dataset, dtype: str, cases: dict[str, int]
) -> None:
    galleries = {}
    for name, stored in (("truenear", dtype), ("as float32", "float32")):
        gallery = truenear.Gallery(
            data.rows.shape[1], data.metric, "cpu", options.threads, dtype=stored
        )
        gallery.add(data.rows)
        gallery.optimize()
        galleries[name] = gallery
    ours = [calls.of_gallery(*named) for named in galleries.items()]
    peers = [] if options.alone else _peers(data, dtype, options.threads)
    oracle = Oracle(data.rows, data.queries[:PEER_QUERIES], data.metric, K)
    row_bytes = data.rows.size * np.dtype(dtype).itemsize
    size = calls.room_when_saved(galleries["truenear"]) / row_bytes
    for case, batch in cases.items():
        progress(case)
        outcomes = calls.time_all(ours + peers, data.queries, batch, K)
        seconds = {name: outcome.seconds for name, outcome in outcomes.items()}
        for name in galleries:
            ids, scores = outcomes[name].answer
            table.check(case, oracle.check_exact(ids[:PEER_QUERIES], scores[:PEER_QUERIES]))
        for peer in peers:
            # They take the rounded rows for unit vectors, and so may swap rows that are close.
            ids = outcomes[peer.name].answer.ids[:PEER_QUERIES]
            right = np.mean([np.isin(*both) for both in zip(ids, oracle.ids, strict=False)])
            table.note_wrong(case, peer.name, f"{right:.0%} right" if right < 0.95 else None)
        row = {"case": case} | {name: duration(time) for name, time in seconds.items()}
        row["against float32"] = f"{seconds['as float32'] / seconds['truenear']:.2f}x"
        if peers:
            speedup = min(seconds[peer.name] for peer in peers) / seconds["truenear"]
            row["speed-up"] = f"{speedup:.1f}x"
            row["target"] = verdict(f"{TARGET}x", speedup >= TARGET)
        most = MOST_FILE_SIZE[dtype]
        table.rows.append(row | {"file": f"{size:.2f}x, {verdict(f'{most}x', size <= most)}"})
        table.records.append({"case": case, "seconds": seconds, "file": size})
