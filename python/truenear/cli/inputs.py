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
from truenear._dtypes import BIT, RowType, ask_about_bytes, metric_and_dtype
from truenear._keys import KeyArray
from truenear._readers.keys import KeyType
from truenear._readers.source import Source, rows_per_batch
from truenear.cli import options
from truenear.cli.groups import with_groups
from truenear.cli.loading import VectorFile, fill_gallery
from truenear.cli.options import DType, Metric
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
    dtype: DType | None

    @staticmethod
    @with_groups
    def from_options(
        path: options.AnyGalleryArgument,
        flags: VectorFlags,
        metric: options.MetricOption = None,
        dtype: options.DTypeOption = None,
        model: options.ModelOption = None,
        ids_file: options.IdsOption = None,
        labels_file: options.LabelsOption = None,
        backend: options.BackendOption = "auto",
        threads: options.ThreadsOption = None,
    ) -> "GalleryInput":
        file = VectorFile(path, flags.settings, ids_file, labels_file)
        return GalleryInput(file, metric, model, backend, threads, dtype)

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
            setup = (self.metric, self.model, self.backend, self.threads, self.dtype)
            with open_gallery(self.path, mode, *setup) as gallery:
                self._require_fit(queries, gallery._type, gallery.model)
                yield gallery
            return
        with self.file.open() as source:
            model = choose_model(self.model, source)
            metric, rows = choose_format(self.metric, self.dtype, source)
            self._require_fit(queries, rows, model)
            gallery = Gallery(rows.dim, metric, self.backend, self.threads, model, dtype=rows.dtype)
            fill_gallery(gallery, source, self.file.settings)
        with gallery:
            yield gallery

    def _refuse_other_keys(self) -> None:
        settings = self.file.settings
        if self.file.key_files or settings.ids_from or settings.labels_from:
            raise typer.BadParameter("a .tn file has its own ids and labels; leave those flags out")

    def _require_fit(self, queries: "Queries | None", rows: RowType, model: str | None) -> None:
        if queries is not None:
            require_fit(queries.source, self.path, rows, model)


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


def choose_format(
    metric: Metric | None, dtype: DType | None, source: Source
) -> tuple[str, RowType]:
    """The metric and the rows of a new gallery for this source."""
    if metric is None and source.metric not in (None, *(known.value for known in Metric)):
        raise InputError(f"{source.path} is meant for the metric {source.metric}; give --metric")
    name = metric.value if metric else source.metric
    if name is None and source.stored == "uint8" and dtype is not DType.BIT:
        raise ask_about_bytes(source.path, "--metric hamming", "--metric l2")
    name, stored = metric_and_dtype(name, dtype.value if dtype else None)
    return name, source.row_type(stored)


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
    dtype: DType | None = None,
) -> Gallery:
    """On `cpu` by default, since only a search gains from copying the rows to a device."""
    gallery = truenear.open(path, mode, model=model, backend=backend, threads=threads)
    for noun, given, own in (("metric", metric, gallery.metric), ("dtype", dtype, gallery.dtype)):
        if given is not None and given.value != own:
            gallery.close()
            raise InputError(f"{path} has the {noun} {own}, not {given.value}")
    return gallery


def require_fit(source: Source, gallery_path: Path, rows: RowType, model: str | None) -> None:
    if source.bits is not None and rows.dtype != BIT:
        raise InputError(f"{source.path} holds bits, but {gallery_path} holds {rows.dtype} values")
    if source.dim not in (rows.dim, rows.width):
        packed = f", in {rows.width} bytes" if rows.dtype == BIT else ""
        raise InputError(
            f"{source.path} has vectors of dimension {source.dim}, "
            f"but {gallery_path} has dimension {rows.dim}{packed}"
        )
    if model is not None and source.model not in (None, model):
        raise InputError(
            f"{source.path} holds embeddings of the model {source.model!r}, but {gallery_path} "
            f"those of {model!r}; scores between the embeddings of two models mean nothing"
        )
