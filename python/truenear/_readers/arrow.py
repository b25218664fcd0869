"""Parquet and Arrow tables."""

import mmap
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import feather, parquet

from truenear._errors import FileError, InputError
from truenear._readers.columns import STRING
from truenear._readers.fields import Kind
from truenear._readers.keys import KeyFile
from truenear._readers.settings import Settings
from truenear._readers.source import METRIC_NOTE, MODEL_NOTE, Source, decoding, release_pages, spans
from truenear._readers.table import SAMPLE_ROWS, Batch, Table, table_source
from truenear._readers.values import field_of, is_one_column, is_text, plain

# Without this, pyarrow reads a column's whole row group at once.
_PARQUET_BUFFER_BYTES = 1 << 20


class _Stored(NamedTuple):
    schema: Any
    rows: int
    # Yields the named columns in record batches of at most so many rows.
    batches: Callable[[list[str], int], Iterator[Any]]


def open_source(path: Path, settings: Settings, stack: ExitStack) -> Source:
    return table_source(_table(path, settings, stack))


def open_keys(path: Path, name: str, settings: Settings, stack: ExitStack) -> KeyFile:
    return _table(path, settings, stack).key_file()


def _table(path: Path, settings: Settings, stack: ExitStack) -> Table:
    def guard() -> AbstractContextManager[None]:
        faults = pa.ArrowException, OSError, ValueError, KeyError, TypeError
        return decoding(path, str(settings.format).title(), *faults)

    def read(keys: list[int], values: list[int], extras: list[int], step: int) -> Iterator[Batch]:
        names = list(dict.fromkeys(routes[at][0] for at in (*keys, *values, *extras) if routes[at]))
        first = 0
        # Counting the rows needs none of them read.
        blanks = (range(stored.rows)[span] for span in spans(stored.rows, step))
        with guard():
            for batch in stored.batches(names, step) if names else blanks:
                if places := range(first, first := first + len(batch)):
                    sides = (
                        [column(batch, at, places) for at in side]
                        for side in (keys, values, extras)
                    )
                    yield Batch(places, *sides)

    def column(batch: Any, at: int, places: range) -> Any:
        if not routes[at]:
            return pa.array(counted["start"] + counted["step"] * np.array(places, np.int64))
        found = plain(batch[routes[at][0]])
        for member in routes[at][1:]:
            found = plain(found.flatten()[found.type.get_field_index(member)])
        return found

    if path.stat().st_size == 0:
        raise FileError(f"{path}: the file is empty")
    # Given a name, pyarrow might take it for an address.
    file = stack.enter_context(path.open("rb"))
    with guard():
        stored = _open_parquet(file) if settings.format == "parquet" else _open_arrow(file)
        schema = stored.schema
        if len(set(schema.names)) < len(schema):
            raise InputError(f"{path}: two of its columns have the same name")
        routes = [route for each in schema for route in _routes(each)]
        names = [".".join(route) for route in routes]
        left_out: tuple[str, ...] = ()
        indexes = (schema.pandas_metadata or {}).get("index_columns", [])
        # pandas stores an index that counts in even steps as its ends alone.
        for counted in [each for each in indexes if isinstance(each, dict)]:
            if len(range(counted["start"], counted["stop"], counted["step"])) == stored.rows:
                name = "index" if counted["name"] in (None, *names) else str(counted["name"])
                routes, names, indexes = [*routes, ()], [*names, name], [name]
            elif counted["name"] is not None:
                left_out = (f"the index {counted['name']!r}, which is of another length",)
        batches = (each for each in stored.batches(schema.names, SAMPLE_ROWS) if len(each))
        sample = next(batches, None) or pa.Table.from_batches([], schema)
        sample = sample[: max(1, stored.rows - (settings.footer or 0))]
        firsts = [column(sample, at, range(len(sample))) for at in range(len(names))]
        fields = [
            replace(field_of(name, first), column_type=_column_type(first.type))
            for name, first in zip(names, firsts, strict=True)
        ]
        stored_notes = {key.decode(): note for key, note in (schema.metadata or {}).items()}
        notes = {k: v.decode() for k, v in stored_notes.items() if k in (METRIC_NOTE, MODEL_NOTE)}
    fields = [replace(f, is_index=f.name in indexes and not f.is_unnamed_index) for f in fields]
    if METRIC_NOTE in notes:
        # In truenear's own export, text is text.
        fields = [replace(f, kind=Kind.TEXT) if f.column_type == STRING else f for f in fields]
    lengths = [each.list_size for each in schema.types if hasattr(each, "list_size")]
    notes |= {"dim": str(lengths[0])} if len(lengths) == 1 else {}
    return Table(path, settings, fields, read, notes=notes, left_out=left_out)


def _column_type(data_type: Any) -> str | None:
    """Of the commonest columns, which then need no survey."""
    if is_text(data_type):
        return STRING
    is_real = pa.types.is_floating(data_type) or pa.types.is_decimal(data_type)
    return "float64" if is_real else "int64" if pa.types.is_signed_integer(data_type) else None


def _routes(column: Any) -> list[tuple[str, ...]]:
    """A struct's members count as columns, with names such as metadata.label."""
    if not pa.types.is_struct(column.type) or is_one_column({each.name for each in column.type}):
        return [(column.name,)]
    return [(column.name, *route) for each in column.type for route in _routes(each)]


def _open_parquet(file: Any) -> _Stored:
    reader = parquet.ParquetFile(file, buffer_size=_PARQUET_BUFFER_BYTES, pre_buffer=False)
    rows = reader.metadata.num_rows

    def batches(names: list[str], step: int) -> Iterator[Any]:
        yield from reader.iter_batches(min(step, max(1, rows)), columns=names, use_threads=False)

    return _Stored(reader.schema_arrow, rows, batches)


def _open_arrow(file: Any) -> _Stored:
    # Mapped, since a file may be one huge batch. It is unmapped when the last batch lets go.
    mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def opened() -> tuple[Any, Iterator[Any]]:
        data = pa.BufferReader(pa.py_buffer(mapping))
        if mapping[:4] == b"FEA1":
            whole = feather.read_table(data)
            return whole.schema, iter(whole.to_batches())
        if mapping[:6] != b"ARROW1":
            stream = pa.ipc.open_stream(data)
            return stream.schema, iter(stream)
        reader = pa.ipc.open_file(data)
        return reader.schema, map(reader.get_batch, range(reader.num_record_batches))

    def batches(names: list[str], step: int) -> Iterator[Any]:
        for batch in opened()[1]:
            for span in spans(len(batch), step):
                part = batch.select(names)[span]
                # The format has no checksum, and a damaged offset would be followed.
                part.validate(full=True)
                yield part
                release_pages(mapping)

    schema, all_batches = opened()
    return _Stored(schema, sum(map(len, all_batches)), batches)
