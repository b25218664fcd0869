"""`ShardedGallery`: the searches of a gallery, over shards that live on Dask workers."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, SupportsIndex

from truenear._arguments import FilePath, Progress
from truenear._dtypes import DType, as_dtype
from truenear._gallery import Gallery
from truenear._keys import Ids, Labels, as_ids, is_single
from truenear._metadata import MetadataInput, Where
from truenear._readers.settings import STORED, Settings
from truenear._setup import Setup, as_model
from truenear.dask._agreement import Whole, join
from truenear.dask._arrays import array_recipes
from truenear.dask._files import file_recipes
from truenear.dask._fleet import Fleet, Recipe
from truenear.dask._identifying import labels_in_use
from truenear.dask._queries import Queries
from truenear.dask._searching import Searcher
from truenear.dask._shelf import Resident
from truenear.dask._watch import Watch

_TIMEOUT_SECONDS = 60.0


@dataclass(frozen=True)
class ShardInfo:
    """One shard of a `ShardedGallery`.

    Attributes:
        name: Its file, or its chunk of the array.
        rows: How many rows it has.
        worker: The address of the worker that last held it.
        backend: The back end that it runs on there.
    """

    name: str
    rows: int
    worker: str
    backend: str


def _optimize(shard: Resident) -> None:
    shard.gallery.optimize()


def _count(where: Where | None, shard: Resident) -> int:
    return shard.gallery.count(where)


class ShardedGallery(Queries):
    """A read-only gallery whose rows are spread over the workers of a Dask cluster.

    Make one with `from_array` or `from_files`. Each method takes the arguments of the `Gallery`
    method of its name, and returns the same bits as one gallery of all the rows would. If a worker
    dies its shards are rebuilt; a call gives the whole answer or raises.
    """

    _fleet: Fleet
    _whole: Whole

    def __init__(self) -> None:
        raise TypeError("use ShardedGallery.from_array or ShardedGallery.from_files")

    @classmethod
    def from_array(
        cls,
        vectors: Any,
        metric: str | None = None,
        *,
        dtype: DType | None = None,
        ids: Ids | None = None,
        labels: Labels | None = None,
        metadata: MetadataInput | None = None,
        model: str | None = None,
        backend: str = "auto",
        threads: SupportsIndex | None = None,
        client: Any = None,
        timeout: float = _TIMEOUT_SECONDS,
    ) -> "ShardedGallery":
        """Makes a shard of each chunk of rows of a 2-D Dask array.

        Args:
            metric: By default "cosine", but uint8 rows need one named, as they may be packed bits.
            dtype: How the shards store their rows, as in `Gallery`.
            ids: A Dask array, or whatever `Gallery.add` takes. By default, the row numbers.
            labels: Likewise.
            metadata: Whatever `Gallery.add` takes.
            backend: Resolved on each worker.
            threads: For one search on a worker. By default, as many as that worker has.
            client: A `distributed.Client`. By default, the current one.
            timeout: The most seconds to wait while no worker can take the work.
        """
        watch, setup = Watch.checked(client, timeout), Setup.checked(backend, threads, None)
        recipes = array_recipes(vectors, ids, labels, metadata, metric, dtype, model, backend)
        return cls._open(watch, recipes, setup)

    @classmethod
    def from_files(
        cls,
        paths: FilePath | Iterable[FilePath],
        metric: str | None = None,
        *,
        dtype: DType | None = None,
        model: str | None = None,
        backend: str = "auto",
        threads: SupportsIndex | None = None,
        client: Any = None,
        timeout: float = _TIMEOUT_SECONDS,
        **reading: Any,
    ) -> "ShardedGallery":
        """Makes a shard of each file, which the workers read themselves.

        Args:
            paths: A file, a folder or a glob pattern, or a list of them.
            metric: By default, the one that the files name, or else "cosine".
            reading: The keywords of `truenear.read`, such as `vectors_from`.

        The other arguments are those of `from_array`.
        """
        watch, setup = Watch.checked(client, timeout), Setup.checked(backend, threads, None)
        name = None if dtype is None else as_dtype(dtype)
        settings = Settings(**reading, dtype=STORED)
        recipes = file_recipes(watch, paths, metric, name, as_model(model), backend, settings)
        return cls._open(watch, recipes, setup)

    @classmethod
    def _open(cls, watch: Watch, recipes: list[Recipe], setup: Setup) -> "ShardedGallery":
        fleet = Fleet(watch, recipes, setup.threads)
        try:
            whole = join(fleet)
        except BaseException:
            fleet.close()
            raise
        gallery = cls.__new__(cls)
        gallery._fleet, gallery._whole, gallery._searcher = fleet, whole, Searcher(fleet, whole)
        gallery._empty = Gallery(whole.dim, whole.metric, "cpu", 1, whole.model, dtype=whole.dtype)
        return gallery

    @property
    def dim(self) -> int:
        """The length of each vector."""
        return self._whole.dim

    @property
    def metric(self) -> str:
        """The name of the metric."""
        return self._whole.metric

    @property
    def dtype(self) -> str:
        """The name of the type that the rows are stored in."""
        return self._whole.dtype

    @property
    def model(self) -> str | None:
        """The name of the embedding model, if it was given or a shard names one."""
        return self._whole.model

    @property
    def columns(self) -> dict[str, str]:
        """The type of each column of the metadata, by its name."""
        return dict(self._whole.columns)

    @property
    def shards(self) -> tuple[ShardInfo, ...]:
        """The shards, in the order of their rows."""
        return tuple(
            ShardInfo(name, ticket.contents.rows, ticket.worker, ticket.backend)
            for name, ticket in zip(self._fleet.names, self._fleet.tickets(), strict=True)
        )

    def __len__(self) -> int:
        return self._whole.rows

    def __repr__(self) -> str:
        return (
            f"<truenear.dask.ShardedGallery of {len(self)} rows in {len(self._fleet)} shards, "
            f"dim={self.dim}, metric={self.metric!r}>"
        )

    def __enter__(self) -> "ShardedGallery":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def optimize(self, progress: Progress | None = None) -> None:
        """Builds every shard's layouts now, in its worker's memory. No answer changes."""
        self._fleet.run(dict.fromkeys(range(len(self._fleet)), _optimize), progress)

    def count(self, where: Where | None = None) -> int:
        """How many rows pass `where`."""
        self._empty.count(where)
        counting = dict.fromkeys(range(len(self._fleet)), partial(_count, where))
        return sum(self._fleet.run(counting).values())

    def get_metadata(self, ids: Ids) -> Any:
        """A list with a dict for each id, or the dict alone for a single id."""
        documents = self._searcher.metadata(as_ids(ids))
        return documents[0] if is_single(ids) else documents

    def _labels(self) -> set[Any]:
        return labels_in_use(self._fleet)

    def close(self) -> None:
        """Frees the shards on the workers. The client stays open."""
        self._fleet.close()
        self._empty.close()
