"""Writes a whole gallery in another format, holding one batch of its vectors at a time."""

import enum
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TextIO

import numpy as np
import typer
from numpy.typing import NDArray

from truenear import Gallery, InputError
from truenear._keys import KeyArray
from truenear._readers.source import rows_per_batch, spans
from truenear.cli import options
from truenear.cli.binary_formats import has_value, npz_member, parquet, write_npy
from truenear.cli.destination import open_destination
from truenear.cli.formats import CsvWriter, JsonLinesWriter, plain_values
from truenear.cli.progress import ProgressBar, reporting
from truenear.cli.tables import key_types

_ROWS_PER_BATCH = 4096


class ExportFormat(str, enum.Enum):
    CSV = "csv"
    JSONL = "jsonl"
    NPY = "npy"
    NPZ = "npz"
    PARQUET = "parquet"
    TN = "tn"

    @classmethod
    def of(cls, output: Path | None) -> "ExportFormat":
        try:
            return cls(output.suffix[1:].lower()) if output else cls.CSV
        except ValueError:
            suffixes = ", ".join(f".{known.value}" for known in cls)
            raise typer.BadParameter(
                f"use a name that ends in {suffixes}, or give --format", param_hint="--output"
            ) from None

    @property
    def is_text(self) -> bool:
        return self in (ExportFormat.CSV, ExportFormat.JSONL)


@dataclass(frozen=True)
class Outputs:
    format: ExportFormat
    main: Path | None
    ids: Path | None
    labels: Path | None

    def check(self, source: Path) -> None:
        if self.main is None and not self.format.is_text:
            raise typer.BadParameter(f"{self.format.value} needs --output", param_hint="--format")
        if (self.ids or self.labels) and self.format is not ExportFormat.NPY:
            raise typer.BadParameter("--ids and --labels go with npy; other formats hold both")
        paths = [path for path in (self.main, self.ids, self.labels) if path is not None]
        if len({path.resolve() for path in paths}) < len(paths):
            raise typer.BadParameter("--output, --ids and --labels must be different files")
        for path in paths:
            options.refuse_overwriting(path, source)


def write_gallery(gallery: Gallery, outputs: Outputs) -> None:
    if outputs.format is ExportFormat.TN and outputs.main is not None:
        with reporting("Exporting") as progress:
            gallery.save(outputs.main, progress=progress)
        return
    # No file gets its name until all are written.
    with ExitStack() as stack:
        stream = stack.enter_context(open_destination(outputs.main))
        bar = stack.enter_context(
            ProgressBar("Exporting", len(gallery), wanted=not stream.isatty())
        )
        vectors = _vectors(gallery, bar)
        if outputs.format.is_text:
            _write_text(stream, outputs.format, gallery, vectors)
        elif outputs.format is ExportFormat.PARQUET:
            _write_parquet(stream.buffer, gallery, vectors)
        elif outputs.format is ExportFormat.NPZ:
            _write_npz(stream.buffer, gallery, vectors)
        else:
            for path, keys in ((outputs.ids, gallery.ids), (outputs.labels, gallery.labels)):
                if path is not None:
                    _require_values(keys)
                    _write_keys(stack.enter_context(open_destination(path)).buffer, keys)
            write_npy(stream.buffer, np.dtype(np.float32), (len(gallery), gallery.dim), vectors)


def _vectors(gallery: Gallery, bar: ProgressBar) -> Iterator[NDArray[np.float32]]:
    ids = gallery.ids
    for batch in spans(len(ids), min(_ROWS_PER_BATCH, rows_per_batch(gallery.dim))):
        yield gallery.get(ids[batch])
        bar.show(batch, 1.0)


def _write_text(
    stream: TextIO, text_format: ExportFormat, gallery: Gallery, batches: Iterable[NDArray[Any]]
) -> None:
    vectors = (plain_values(row) for batch in batches for row in batch)
    rows = zip(gallery.ids.tolist(), gallery.labels.tolist(), vectors, strict=True)
    if text_format is ExportFormat.JSONL:
        JsonLinesWriter(stream, ("id", "label", "vector")).write(rows)
    else:
        columns = ("id", "label", *(f"v{index}" for index in range(gallery.dim)))
        CsvWriter(stream, columns).write((key, label, *vector) for key, label, vector in rows)


def _write_parquet(stream: IO[bytes], gallery: Gallery, batches: Iterable[NDArray[Any]]) -> None:
    id_type, label_type = key_types(gallery)
    columns = {"id": id_type, "label": label_type, "vector": np.dtype((np.float32, (gallery.dim,)))}
    ids, labels, span = gallery.ids, gallery.labels, slice(0, 0)
    with parquet(stream, columns) as write:
        for vectors in batches:
            span = slice(span.stop, span.stop + len(vectors))
            write([ids[span], labels[span], vectors])


def _write_npz(stream: IO[bytes], gallery: Gallery, vectors: Iterable[NDArray[Any]]) -> None:
    labels = gallery.labels
    labelled = has_value(labels)
    with zipfile.ZipFile(stream, "w") as archive:
        with npz_member(archive, "vectors") as file:
            write_npy(file, np.dtype(np.float32), (len(gallery), gallery.dim), vectors)
        with npz_member(archive, "ids") as file:
            _write_keys(file, gallery.ids)
        if not labelled.any():
            return
        if not labelled.all():
            # None could be stored only by pickling.
            labels[~labelled] = "" if isinstance(labels[labelled.argmax()], str) else 0
            with npz_member(archive, "labelled") as file:
                write_npy(file, labelled.dtype, labelled.shape, [labelled])
        with npz_member(archive, "labels") as file:
            _write_keys(file, labels)


def _require_values(keys: KeyArray) -> None:
    if not has_value(keys).all():
        raise InputError("some rows have no label, which .npy cannot hold; use .npz or .jsonl")


def _write_keys(stream: IO[bytes], keys: KeyArray) -> None:
    is_text = len(keys) > 0 and isinstance(keys[0], str)
    dtype = np.dtype(f"U{max(1, max(map(len, keys)))}" if is_text else "int64")
    parts = (keys[batch] for batch in spans(len(keys), rows_per_batch(dtype.itemsize)))
    write_npy(stream, dtype, keys.shape, parts)
