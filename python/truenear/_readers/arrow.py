"""Parquet and Arrow tables."""

import mmap
from collections.abc import Callable, Iterator
from typing import IO, Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import feather, parquet

from truenear._readers.arrays import release_pages
from truenear._readers.columns import STRING
from truenear._readers.fields import Field, Kind
from truenear._readers.file import File
from truenear._readers.source import METRIC_NOTE, MODEL_NOTE, spans
from truenear._readers.table import SAMPLE_ROWS, Batch, Table
from truenear._readers.values import cells_of, field_of, is_one_column, is_text

# The schema, the number of rows, and what yields named columns in batches of at most so many rows.
_Stored: TypeAlias = tuple[Any, int, Callable[[list[str], int], Iterator[Any]]]
# The names that lead to a column, or the values of one that the file only describes.
_Route: TypeAlias = list[str] | range

# Without this, pyarrow reads a column's whole row group at once.
_PARQUET_BUFFER_BYTES = 1 << 20
_FAULTS = (pa.ArrowException, OSError, ValueError, KeyError, TypeError)


def open_table(file: File) -> Table:
    def read(fields: list[Field], values: list[Field], step: int) -> Iterator[Batch]:
        route_of = {each: routes[each.at][1] for each in (*fields, *values)}
        names = list(dict.fromkeys(x[0] for x in route_of.values() if isinstance(x, list)))
        first = 0
        # Counting the rows needs none of them read.
        blanks = (range(count)[span] for span in spans(count, step))
        with file.decoding(title, *_FAULTS):
            for batch in filter(len, batches(names, step) if names else blanks):
                places = range(first, first := first + len(batch))
                columns = {each: _column(batch, route, places) for each, route in route_of.items()}
                cells = {each: cells_of(each.name, columns[each]) for each in fields}
                yield Batch(places, cells, [columns[each] for each in values])

    if file.path.stat().st_size == 0:
        raise file.fault("the file is empty")
    # Given a name, pyarrow might take it for an address.
    stream, title, left_out = file.open(), str(file.settings.format).title(), list[str]()
    with file.decoding(title, *_FAULTS):
        schema, count, batches = (_open_parquet if title == "Parquet" else _open_arrow)(stream)
        if len(set(schema.names)) < len(schema):
            raise file.refusal("two of its columns have the same name")
        routes: list[tuple[str, _Route]] = [(".".join(x), x) for x in _routes(schema)]
        indexes = (schema.pandas_metadata or {}).get("index_columns", [])
        # pandas stores an index that counts in even steps as its ends alone.
        for ends in [each for each in indexes if isinstance(each, dict)]:
            if len(numbers := range(ends["start"], ends["stop"], ends["step"])) == count:
                indexes = ["index" if ends["name"] in (None, *dict(routes)) else str(ends["name"])]
                routes.append((indexes[0], numbers))
            elif ends["name"] is not None:
                left_out.append(f"the index {ends['name']!r}, which is of another length")
        sample = next(filter(len, batches(schema.names, SAMPLE_ROWS)), None)
        sample = sample or pa.Table.from_batches([], schema)
        sample = sample[: max(1, count - (file.settings.footer or 0))]
        fields = [_field(name, _column(sample, at, range(len(sample)))) for name, at in routes]
        notes = [(schema.metadata or {}).get(name.encode()) for name in (METRIC_NOTE, MODEL_NOTE)]
        metric, model = (None if note is None else note.decode() for note in notes)
    for each in fields:
        each.is_index = each.name in indexes and not each.is_unnamed_index
        # In truenear's own export, text is text.
        each.kind = Kind.TEXT if metric and each.column_type == STRING else each.kind
    lengths = [each.list_size for each in schema.types if hasattr(each, "list_size")]
    table = Table(file, fields, read, dim=lengths[0] if len(lengths) == 1 else 0)
    table.facts, table.is_export = {"metric": metric, "model": model}, bool(metric)
    table.left_out = tuple(left_out)
    return table


def _field(name: str, sample: Any) -> Field:
    """The commonest columns get their type as metadata here, and then need no survey."""
    field = field_of(name, sample)
    if is_text(sample.type):
        field.column_type = STRING
    elif pa.types.is_floating(sample.type) or pa.types.is_decimal(sample.type):
        field.column_type = "float64"
    elif pa.types.is_signed_integer(sample.type):
        field.column_type = "int64"
    return field


def _routes(columns: Any) -> Iterator[list[str]]:
    """A struct's members count as columns, with names such as metadata.label."""
    for each in columns:
        is_group = pa.types.is_struct(each.type) and not is_one_column({x.name for x in each.type})
        yield from ([each.name, *rest] for rest in (_routes(each.type) if is_group else [[]]))


def _column(batch: Any, route: _Route, places: range) -> Any:
    """As one array, without a dictionary and with text of one type."""
    if isinstance(route, range):
        numbers = np.arange(places.start, places.stop, dtype=np.int64)
        return pa.array(route.start + route.step * numbers)
    column = pc.struct_field(batch[route[0]], route[1:]) if route[1:] else batch[route[0]]
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    column = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
    return column.cast(pa.large_string()) if pa.types.is_string_view(column.type) else column


def _open_parquet(stream: IO[bytes]) -> _Stored:
    reader = parquet.ParquetFile(stream, buffer_size=_PARQUET_BUFFER_BYTES, pre_buffer=False)
    count = reader.metadata.num_rows

    def batches(names: list[str], step: int) -> Iterator[Any]:
        yield from reader.iter_batches(min(step, max(1, count)), columns=names, use_threads=False)

    return reader.schema_arrow, count, batches


def _open_arrow(stream: IO[bytes]) -> _Stored:
    # Mapped, since a file may be one huge batch. It is unmapped when the last batch lets go.
    mapping = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)

    def opened() -> tuple[Any, Iterator[Any]]:
        data = pa.BufferReader(pa.py_buffer(mapping))
        if mapping[:4] == b"FEA1":
            return (whole := feather.read_table(data)).schema, iter(whole.to_batches())
        if mapping[:6] != b"ARROW1":
            return (reader := pa.ipc.open_stream(data)).schema, iter(reader)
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
    return schema, sum(map(len, all_batches)), batches
