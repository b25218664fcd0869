"""The range search of FAISS's flat index, on unit vectors."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from bench.data import Metric, Vectors
from bench.engines.base import Hits, Setting, merge_hits
from bench.engines.faiss_flat import choose_path, flat_settings
from bench.engines.faiss_shards import Shard, build_shards, faiss, spreading


class FaissRange:
    """Tries what `FaissFlat` does. A setting must also hold the `threshold`."""

    name = "FAISS"
    queries_at_once = None

    def __init__(self, rows: Vectors, metric: Metric, threads: int) -> None:
        self._threads = threads
        new_index = partial(faiss.IndexFlatIP, rows.shape[1])
        self._shards = {count: build_shards(rows, count, new_index) for count in {1, threads}}

    def settings(self, batch: int) -> list[Setting]:
        return flat_settings(batch, self._threads)

    @contextmanager
    def searching(
        self, batch: int, k: int, setting: Setting
    ) -> Iterator[Callable[[Vectors], Hits]]:
        choose_path(setting)
        shards = self._shards[self._threads if setting["split"] else 1]
        search = partial(Shard.search_range, threshold=setting["threshold"])
        with spreading(shards, self._threads, search) as search_all:
            yield lambda queries: merge_hits(search_all(queries))
