"""FAISS's flat index."""

from collections.abc import Iterator
from contextlib import contextmanager

from bench.data import Metric, Vectors
from bench.engines.base import Answer, Search, Setting, merge, split_evenly
from bench.engines.faiss_shards import faiss, spreading

NEVER = 2**31 - 1


def flat_settings(batch: int, threads: int) -> list[Setting]:
    blocks = (256, 1024, 4096, 16384) if batch > 1 else (4096,)
    paths: list[Setting] = [{"blas": False}, *({"blas": True, "block": n} for n in blocks)]
    splits = (False, True) if threads > 1 else (False,)
    return [path | {"split": split} for split in splits for path in paths]


def choose_path(setting: Setting) -> None:
    faiss.cvar.distance_compute_blas_threshold = 0 if setting["blas"] else NEVER
    if setting["blas"]:
        faiss.cvar.distance_compute_blas_database_bs = setting["block"]


class FaissFlat:
    """Tries the direct loop and BLAS at several block sizes.

    `split` gives each thread its own share of the rows, as `IndexShards` would, for the cases where
    FAISS alone leaves cores idle.
    """

    name = "FAISS"
    queries_at_once = None

    def __init__(self, rows: Vectors, metric: Metric, threads: int) -> None:
        faiss.omp_set_num_threads(threads)
        self._rows = rows
        self._threads = threads
        self._cosine = metric == "cosine"
        self._index = (faiss.IndexFlatIP if self._cosine else faiss.IndexFlatL2)(rows.shape[1])
        self._index.add(rows)

    def settings(self, batch: int) -> list[Setting]:
        return flat_settings(batch, self._threads)

    @contextmanager
    def searching(self, batch: int, k: int, setting: Setting) -> Iterator[Search]:
        def search_share(share: range, queries: Vectors) -> Answer:
            rows = self._rows[share.start : share.stop]
            scores, ids = faiss.knn(queries, rows, k, self._index.metric_type)
            return Answer(ids + share.start, scores)

        choose_path(setting)
        # Cached here, so that the build time is that of `add` alone.
        if setting["blas"] and not self._cosine and self._index.cached_l2norms.size() == 0:
            self._index.sync_l2norms()
        if setting["split"]:
            shares = split_evenly(len(self._rows), self._threads)
            with spreading(shares, self._threads, search_share) as search_all:
                yield lambda queries: merge(search_all(queries), k, highest_first=self._cosine)
        else:
            yield lambda queries: Answer(*self._index.search(queries, k)[::-1])
