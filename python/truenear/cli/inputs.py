"""What commands read: a gallery, vectors to add, and queries. Each is a group; see `groups`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import typer

import truenear
from truenear import Gallery, InputError, Rows
from truenear._keys import KeyArray
from truenear._readers.source import KeyType, Source, rows_per_batch
from truenear.cli import options
from truenear.cli.groups import with_groups
from truenear.cli.loading import VectorFile, fill_gallery
from truenear.cli.options import Metric
from truenear.cli.progress import ProgressBar
from truenear.cli.reader_flags import QueryFlags, VectorFlags


@dataclass(frozen=True)
class GalleryInput:
    """GALLERY as a .tn file or any vector file, with the options for reading and searching it."""

    file: VectorFile
    metric: Metric | None
    model: str | None
    backend: str
    threads: int | None

    @staticmethod
    @with_groups
    def from_options(
        path: options.AnyGalleryArgument,
        flags: VectorFlags,
        metric: options.MetricOption = None,
        model: options.ModelOption = None,
        ids_file: options.IdsOption = None,
        labels_file: options.LabelsOption = None,
        backend: options.BackendOption = "auto",
        threads: options.ThreadsOption = None,
    ) -> "GalleryInput":
        file = VectorFile(path, flags.settings, ids_file, labels_file)
        return GalleryInput(file, metric, model, backend, threads)

    @property
    def path(self) -> Path:
        return self.file.path

    @property
    def paths(self) -> list[Path]:
        return self.file.paths

    @contextmanager
    def open(
        self, queries: "Queries | None" = None, mode: Literal["r", "r+"] = "r"
    ) -> Iterator[Gallery]:
        """Opens a .tn file in place, or loads another. Queries are checked before the load."""
        if self.file.is_gallery_file:
            self._refuse_other_keys()
            setup = (self.metric, self.model, self.backend, self.threads)
            with open_gallery(self.path, mode, *setup) as gallery:
                self._require_fit(queries, gallery.dim, gallery.model)
                yield gallery
            return
        with self.file.open() as source:
            model = choose_model(self.model, source)
            self._require_fit(queries, source.dim, model)
            metric = choose_metric(self.metric, source)
            gallery = Gallery(source.dim, metric, self.backend, self.threads, model)
            fill_gallery(gallery, source, self.file.settings)
        with gallery:
            yield gallery

    def _refuse_other_keys(self) -> None:
        settings = self.file.settings
        if self.file.key_files or settings.ids_from or settings.labels_from:
            raise typer.BadParameter("a .tn file has its own ids and labels; leave those flags out")

    def _require_fit(self, queries: "Queries | None", dim: int, model: str | None) -> None:
        if queries is not None:
            require_fit(queries.source, self.path, dim, model)


@dataclass(frozen=True)
class Queries:
    source: Source

    @property
    def path(self) -> Path:
        return self.source.path

    @property
    def name_type(self) -> KeyType:
        return self.source.id_type or int

    def __len__(self) -> int:
        return self.source.count

    def batches(self, most_rows: int) -> Iterator[Rows]:
        return self.source.batches(max(1, min(most_rows, rows_per_batch(self.source.dim))))

    def progress_bar(self, activity: str) -> ProgressBar:
        return ProgressBar(activity, len(self))


@dataclass(frozen=True)
class QueryInput:
    """QUERIES, with the options for reading it."""

    file: VectorFile

    @staticmethod
    @with_groups
    def from_options(
        path: Annotated[
            Path, typer.Argument(metavar="QUERIES", help="A file, folder or glob of vectors, or -.")
        ],
        flags: QueryFlags,
    ) -> "QueryInput":
        return QueryInput(VectorFile(path, flags.settings))

    @property
    def paths(self) -> list[Path]:
        return self.file.paths

    @contextmanager
    def open(self) -> Iterator[Queries]:
        with self.file.open() as source:
            yield Queries(source)


def names_of(batch: Rows) -> KeyArray:
    """What results call these queries: their ids, or else their numbers in the file."""
    return batch.first_row + np.arange(len(batch)) if batch.ids is None else batch.ids


def span_of(batch: Rows) -> slice:
    return slice(batch.first_row, batch.first_row + len(batch))


def choose_metric(given: Metric | None, source: Source) -> str:
    if given is None and source.metric not in (None, *(known.value for known in Metric)):
        raise InputError(f"{source.path} is meant for the metric {source.metric}; give --metric")
    return given.value if given else source.metric or Metric.COSINE.value


def choose_model(given: str | None, source: Source) -> str | None:
    if given is not None and source.model not in (None, given):
        raise InputError(
            f"{source.path} holds embeddings of the model {source.model!r}, not {given!r}"
        )
    return source.model if given is None else given


def open_gallery(
    path: Path,
    mode: Literal["r", "r+"] = "r",
    metric: Metric | None = None,
    model: str | None = None,
    backend: str = "cpu",
    threads: int | None = None,
) -> Gallery:
    """On `cpu` by default, since only a search gains from copying the rows to a device."""
    gallery = truenear.open(path, mode, model=model, backend=backend, threads=threads)
    if metric is not None and metric.value != gallery.metric:
        gallery.close()
        raise InputError(f"{path} has the metric {gallery.metric}, not {metric.value}")
    return gallery


def require_fit(source: Source, gallery_path: Path, dim: int, model: str | None) -> None:
    if source.dim != dim:
        raise InputError(
            f"{source.path} has vectors of dimension {source.dim}, "
            f"but {gallery_path} has dimension {dim}"
        )
    if model is not None and source.model not in (None, model):
        raise InputError(
            f"{source.path} holds embeddings of the model {source.model!r}, but {gallery_path} "
            f"those of {model!r}; scores between the embeddings of two models mean nothing"
        )
