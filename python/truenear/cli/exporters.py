"""Writes a gallery or a vector file in another format, one batch of vectors at a time."""

import enum
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, TextIO, TypeAlias

import numpy as np
import typer
from numpy.typing import NDArray

from truenear import Gallery, InputError
from truenear._dtypes import FLOAT32, numpy_dtype
from truenear._keys import KeyArray
from truenear._metadata import as_text
from truenear._readers.fields import VECTOR_NAMES, is_key_name
from truenear._readers.gallery_file import gallery_source
from truenear._readers.source import METRIC_NOTE, MODEL_NOTE, Source, rows_per_batch, spans
from truenear._tabular import METADATA_PREFIX, metadata_column
from truenear.cli import options
from truenear.cli.binary_formats import has_value, npz_member, parquet, write_npy
from truenear.cli.destination import open_destination
from truenear.cli.formats import CsvWriter, JsonLinesWriter, plain_values
from truenear.cli.inputs import names_of, span_of
from truenear.cli.progress import ProgressBar, reporting
from truenear.cli.text import as_argument, tell

# Ids, labels, vectors and dicts of metadata.
_Batch: TypeAlias = list[NDArray[Any]]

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

    def check(self, sources: list[Path]) -> None:
        if self.main is None and not self.format.is_text:
            raise typer.BadParameter(f"{self.format.value} needs --output", param_hint="--format")
        if (self.ids or self.labels) and self.format is not ExportFormat.NPY:
            raise typer.BadParameter("--ids and --labels go with npy; other formats hold both")
        paths = [path for path in (self.main, self.ids, self.labels) if path is not None]
        if len({path.resolve() for path in paths}) < len(paths):
            raise typer.BadParameter("--output, --ids and --labels must be different files")
        for path in paths:
            options.refuse_overwriting(path, *sources)


def write_gallery(path: Path, gallery: Gallery, outputs: Outputs) -> None:
    if outputs.format is ExportFormat.TN and outputs.main is not None:
        with reporting("Exporting") as progress:
            gallery.save(outputs.main, progress=progress)
    else:
        # No format but our own has bfloat16, and text has the digits of a float32.
        is_kept = gallery.dtype != "bfloat16" and not (
            outputs.format.is_text and gallery.dtype == "float16"
        )
        dtype = numpy_dtype(gallery.dtype if is_kept else FLOAT32)
        write_source(replace(gallery_source(path, gallery, gallery.columns), dtype=dtype), outputs)


def write_source(source: Source, outputs: Outputs) -> None:
    # No file gets its name until all are written.
    with ExitStack() as stack:
        stream = stack.enter_context(open_destination(outputs.main, source.files))
        bar = stack.enter_context(ProgressBar("Exporting", source.count, not stream.isatty()))
        batches = _batches(source, bar)
        if outputs.format.is_text:
            _write_text(stream, outputs.format, source, batches)
        elif outputs.format is ExportFormat.PARQUET:
            _write_parquet(stream.buffer, source, batches)
        elif outputs.format is ExportFormat.NPZ:
            _write_npz(stream.buffer, source, batches)
        else:
            ids, labels = _write_vectors(stream.buffer, source, batches)
            for path, keys in ((outputs.ids, ids), (outputs.labels, labels)):
                if path is not None:
                    _require_values(keys)
                    file = stack.enter_context(open_destination(path, source.files))
                    _write_keys(file.buffer, keys)
    if source.columns and outputs.format in (ExportFormat.NPY, ExportFormat.NPZ):
        tell(f"The metadata is left out of {outputs.format.value}; parquet, jsonl and csv hold it.")
    flags = [f"--metric {source.metric}"] if source.metric not in (None, "cosine") else []
    flags += [f"--model {as_argument(source.model)}"] if source.model else []
    if flags and outputs.format is ExportFormat.CSV:
        tell(f"CSV has no room for {' '.join(flags)}; give that when you read it back.")


def _batches(source: Source, bar: ProgressBar) -> Iterator[_Batch]:
    for rows in source.batches(min(_ROWS_PER_BATCH, rows_per_batch(source.dim))):
        labels = np.full(len(rows), None) if rows.labels is None else rows.labels
        yield [names_of(rows), labels, rows.vectors, np.array(rows.metadata or [{}] * len(rows))]
        bar.show(span_of(rows), 1.0)


def _write_text(
    stream: TextIO, text_format: ExportFormat, source: Source, batches: Iterable[_Batch]
) -> None:
    rows = (
        row
        for ids, labels, vectors, metadata in batches
        for row in zip(
            ids.tolist(), labels.tolist(), map(plain_values, vectors), metadata, strict=True
        )
    )
    if text_format is ExportFormat.JSONL:
        notes = _notes(source)
        names = ("id", "label", "vector", "metadata")[: 4 if source.columns else 3]
        writer = JsonLinesWriter(stream, (*names, *notes))
        writer.write((*row[: len(names)], *notes.values()) for row in rows)
        return
    # Numbers beside the vector's own may be part of it. So may text, if it looks like numbers.
    headings = (METADATA_PREFIX + name for name in source.columns)
    values = (f"v{index}" for index in range(source.dim))
    CsvWriter(stream, ("id", "label", *headings, *values)).write(
        (key, label, *(_text_cell(own.get(name)) for name in source.columns), *vector)
        for key, label, vector, own in rows
    )


def _heading(name: str) -> str:
    """Marks a column that the readers would not take for metadata. They take the mark away."""
    is_taken = is_key_name(name) or VECTOR_NAMES.fullmatch(name.casefold())
    is_odd = re.fullmatch(r"(?i)v\d+|", name.strip()) or name.startswith(METADATA_PREFIX)
    return METADATA_PREFIX + name if is_taken or is_odd else name


def _text_cell(value: Any) -> Any:
    return value if value is None or type(value) in (int, float) else as_text(value)


def _notes(source: Source) -> dict[str, str]:
    """What travels with the rows, in the formats that have room for it."""
    facts = {METRIC_NOTE: source.metric, MODEL_NOTE: source.model}
    return {name: fact for name, fact in facts.items() if fact}


def _write_parquet(stream: IO[bytes], source: Source, batches: Iterable[_Batch]) -> None:
    import pyarrow as pa

    # Any other JSON is written as text.
    types = {
        "bool": bool,
        "int64": int,
        "float64": float,
        "timestamp": pa.timestamp("us", "UTC"),
        "local_timestamp": pa.timestamp("us"),
        "strings": pa.list_(pa.string()),
    }

    vector_type = np.dtype((source.dtype, (source.dim,)))
    columns = {
        "id": source.id_type or int,
        "label": source.label_type or str,
        "vector": vector_type,
        **{_heading(name): types.get(held or "", str) for name, held in source.columns.items()},
    }
    with parquet(stream, columns, _notes(source)) as write:
        for *batch, metadata in batches:
            documents = metadata.tolist()
            extras = (
                metadata_column(documents, name, is_text=held not in types)
                for name, held in source.columns.items()
            )
            write([*batch, *extras])


def _write_npz(stream: IO[bytes], source: Source, batches: Iterable[_Batch]) -> None:
    with zipfile.ZipFile(stream, "w") as archive:
        with npz_member(archive, "vectors") as file:
            ids, labels = _write_vectors(file, source, batches)
        with npz_member(archive, "ids") as file:
            _write_keys(file, ids)
        for name, note in _notes(source).items():
            with npz_member(archive, name) as file:
                np.save(file, note)
        labelled = has_value(labels)
        if not labelled.any():
            return
        if not labelled.all():
            # None could be stored only by pickling.
            labels[~labelled] = "" if source.label_type is str else 0
            with npz_member(archive, "labelled") as file:
                write_npy(file, labelled.dtype, labelled.shape, [labelled])
        with npz_member(archive, "labels") as file:
            _write_keys(file, labels)


def _write_vectors(
    stream: IO[bytes], source: Source, batches: Iterable[_Batch]
) -> tuple[KeyArray, KeyArray]:
    """Returns the ids and the labels, which are written afterwards."""
    ids, labels = [np.empty(0, np.int64)], [np.empty(0, np.int64)]

    def vectors() -> Iterator[NDArray[Any]]:
        for some_ids, some_labels, some_vectors, _ in batches:
            ids.append(some_ids)
            labels.append(some_labels)
            yield some_vectors

    write_npy(stream, np.dtype(source.dtype), (source.count, source.dim), vectors())
    return np.concatenate(ids), np.concatenate(labels)


def _require_values(keys: KeyArray) -> None:
    if not has_value(keys).all():
        raise InputError("some rows have no label, which .npy cannot hold; use .npz or .jsonl")


def _write_keys(stream: IO[bytes], keys: KeyArray) -> None:
    is_text = len(keys) > 0 and isinstance(keys[0], str)
    dtype = np.dtype(f"U{max(1, max(map(len, keys)))}" if is_text else "int64")
    parts = (keys[batch] for batch in spans(len(keys), rows_per_batch(dtype.itemsize)))
    write_npy(stream, dtype, keys.shape, parts)
