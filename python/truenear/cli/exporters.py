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
from truenear.cli import inputs, options
from truenear.cli.destination import open_destination
from truenear.cli.formats import CsvWriter, JsonLinesWriter
from truenear.cli.progress import ProgressBar, reporting

_ROWS_PER_BATCH = 4096


class ExportFormat(str, enum.Enum):
    CSV = "csv"
    JSONL = "jsonl"
    NPY = "npy"
    NPZ = "npz"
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
        elif outputs.format is ExportFormat.NPZ:
            _write_npz(stream.buffer, gallery, vectors)
        else:
            for path, keys in ((outputs.ids, gallery.ids), (outputs.labels, gallery.labels)):
                if path is not None:
                    _require_values(keys)
                    _write_keys(stack.enter_context(open_destination(path)).buffer, keys)
            _write_npy(stream.buffer, np.dtype(np.float32), (len(gallery), gallery.dim), vectors)


def _vectors(gallery: Gallery, bar: ProgressBar) -> Iterator[NDArray[np.float32]]:
    ids = gallery.ids
    for batch in inputs.batches((len(ids), gallery.dim), _ROWS_PER_BATCH):
        yield gallery.get(ids[batch])
        bar.show(batch, 1.0)


def _write_text(
    stream: TextIO, text_format: ExportFormat, gallery: Gallery, batches: Iterable[NDArray[Any]]
) -> None:
    # By way of text, for the fewest digits that identify each float32.
    vectors = ([float(str(value)) for value in row] for batch in batches for row in batch)
    rows = zip(gallery.ids.tolist(), gallery.labels.tolist(), vectors, strict=True)
    if text_format is ExportFormat.JSONL:
        JsonLinesWriter(stream, ("id", "label", "vector")).write(rows)
    else:
        columns = ("id", "label", *(f"v{index}" for index in range(gallery.dim)))
        CsvWriter(stream, columns).write((key, label, *vector) for key, label, vector in rows)


def _write_npz(stream: IO[bytes], gallery: Gallery, vectors: Iterable[NDArray[Any]]) -> None:
    labels = gallery.labels
    labelled = _has_value(labels)
    with zipfile.ZipFile(stream, "w") as archive:

        def member(name: str) -> IO[bytes]:
            return archive.open(f"{name}.npy", "w", force_zip64=True)

        with member("vectors") as file:
            _write_npy(file, np.dtype(np.float32), (len(gallery), gallery.dim), vectors)
        with member("ids") as file:
            _write_keys(file, gallery.ids)
        if not labelled.any():
            return
        if not labelled.all():
            # None could be stored only by pickling.
            labels[~labelled] = "" if isinstance(labels[labelled.argmax()], str) else 0
            with member("labelled") as file:
                _write_npy(file, labelled.dtype, labelled.shape, [labelled])
        with member("labels") as file:
            _write_keys(file, labels)


def _has_value(keys: KeyArray) -> NDArray[np.bool_]:
    return np.fromiter((key is not None for key in keys), np.bool_, len(keys))


def _require_values(keys: KeyArray) -> None:
    if not _has_value(keys).all():
        raise InputError("some rows have no label, which .npy cannot hold; use .npz or .jsonl")


def _write_keys(stream: IO[bytes], keys: KeyArray) -> None:
    is_text = len(keys) > 0 and isinstance(keys[0], str)
    dtype = np.dtype(f"U{max(1, max(map(len, keys)))}" if is_text else "int64")
    parts = (keys[batch] for batch in inputs.batches((len(keys), dtype.itemsize), len(keys)))
    _write_npy(stream, dtype, keys.shape, parts)


def _write_npy(
    stream: IO[bytes], dtype: np.dtype[Any], shape: tuple[int, ...], parts: Iterable[NDArray[Any]]
) -> None:
    header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, header)
    for part in parts:
        stream.write(part.astype(dtype, copy=False).tobytes())
    stream.flush()
