"""FAISS's HNSW graph, whose answers are approximate."""

from collections.abc import Iterator
from contextlib import contextmanager

from bench.data import Metric, Vectors
from bench.engines.base import Answer, Search, Setting
from bench.errors import require

faiss = require("faiss")

LINKS, EF_CONSTRUCTION = 32, 80
EF_SEARCH = sorted({round(10 * 1.1**step) for step in range(60)})


class FaissHnsw:
    """Its settings rise in cost and in recall."""

    name = "HNSW"
    queries_at_once = None
    description = (
        f"HNSW is FAISS's `IndexHNSWFlat` with M = {LINKS} and efConstruction = {EF_CONSTRUCTION}. "
        "It answers a single query on one thread."
    )

    def __init__(self, rows: Vectors, metric: Metric, threads: int) -> None:
        faiss.omp_set_num_threads(threads)
        kind = faiss.METRIC_INNER_PRODUCT if metric == "cosine" else faiss.METRIC_L2
        self._index = faiss.IndexHNSWFlat(rows.shape[1], LINKS, kind)
        self._index.hnsw.efConstruction = EF_CONSTRUCTION
        self._index.add(rows)

    def settings(self, batch: int) -> list[Setting]:
        return [{"efSearch": width} for width in EF_SEARCH]

    @contextmanager
    def searching(self, batch: int, k: int, setting: Setting) -> Iterator[Search]:
        self._index.hnsw.efSearch = setting["efSearch"]
        yield lambda queries: Answer(*self._index.search(queries, k)[::-1])
