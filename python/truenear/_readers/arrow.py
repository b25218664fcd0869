"""Parquet and Arrow tables: a column of lists, or a column for each value."""

import mmap
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truenear._errors import FileError, InputError
from truenear._extras import require
from truenear._keys import KeyArray
from truenear._readers.fields import Field, FieldFinder, Kind
from truenear._readers.keys import stored_keys
from truenear._readers.roles import Chooser
from truenear._readers.settings import Role, Settings
from truenear._readers.source import KeyType, Part, Source, decoding, release_pages, spans

# Without this, pyarrow reads a column's whole row group at once.
_PARQUET_BUFFER_BYTES = 1 << 20
_KEYS_PER_BATCH = 1 << 16


@dataclass(frozen=True)
class _Table:
    path: Path
    arrow: Any
    schema: Any
    count: int
    # Yields the named columns in record batches of at most so many rows.
    read: Callable[[list[str], int], Iterator[Any]]
    guard: Callable[[], AbstractContextManager[None]]

    def batches(self, names: list[str], step: int) -> Iterator[tuple[int, Any]]:
        first_row = 0
        with self.guard():
            for batch in self.read(list(dict.fromkeys(names)), step):
                if len(batch):
                    yield first_row, batch
                first_row += len(batch)

    def fields(self) -> list[Field]:
        with self.guard():
            fields = [Field(each.name, _kind(self.arrow.types, each.type)) for each in self.schema]
        if len({field.name for field in fields}) < len(fields):
            raise InputError(f"{self.path}: two of its columns have the same name")
        return fields

    def keys(self, batch: Any, name: str | None, role: Role, first_row: int) -> KeyArray | None:
        if name is None:
            return None
        column = batch[name]
        is_plain = self.arrow.types.is_integer(column.type) and not column.null_count
        values = column.to_numpy() if is_plain else column.to_pylist()
        return stored_keys(values, self.path, role, first_row)


def open_source(path: Path, settings: Settings, stack: ExitStack) -> Source:
    table = _open(path, settings, stack)
    fields = table.fields()
    roles = Chooser(path, fields, settings, "column").roles()
    chosen = [fields[at] for at in roles.vectors]
    in_one_column = len(chosen) == 1 and chosen[0].kind is Kind.VECTOR
    for field in () if in_one_column else chosen:
        if not field.is_numeric:
            found = table.schema.field(field.name).type
            raise InputError(f"{path}: column {field.name!r} holds {found}, not numbers")
    names = [field.name for field in chosen]
    dim = _list_length(table, names[0]) if in_one_column else len(names)
    id_name, label_name = (
        None if at is None else fields[at].name for at in (roles.ids, roles.labels)
    )
    if id_name is not None and roles.ids_are_index and _holds_row_numbers(table, id_name):
        id_name = None

    def parts(step: int) -> Iterator[Part]:
        wanted = [name for name in (*names, id_name, label_name) if name is not None]
        for first_row, batch in table.batches(wanted, step):
            if in_one_column:
                vectors = _from_lists(table, batch[names[0]], dim, first_row)
            else:
                vectors = np.column_stack([_values(path, batch[n], 1, first_row) for n in names])
            ids = table.keys(batch, id_name, "ids", first_row)
            yield Part(vectors, ids, table.keys(batch, label_name, "labels", first_row))

    def key_type(name: str | None) -> KeyType | None:
        kinds = (field.kind for field in fields if field.name == name)
        return next((int if kind in (Kind.WHOLE, Kind.REAL) else str for kind in kinds), None)

    # As `truenear export` notes them.
    notes = table.schema.metadata or {}
    with table.guard():
        metric, model = (
            notes.get(key, b"").decode() or None for key in (b"truenear_metric", b"truenear_model")
        )
    key_types = key_type(id_name), key_type(label_name)
    return Source(path, table.count, dim, parts, *key_types, metric, model=model)


def read_keys(path: Path, role: Role, settings: Settings, stack: ExitStack) -> KeyArray:
    table = _open(path, settings, stack)
    name = table.schema.names[FieldFinder(path, table.fields(), settings, "column").only_key(role)]
    batches = table.batches([name], _KEYS_PER_BATCH)
    return stored_keys([key for _, batch in batches for key in batch[name].to_pylist()], path, role)


def _open(path: Path, settings: Settings, stack: ExitStack) -> _Table:
    format_name = str(settings.format).title()
    arrow = require("pyarrow", "arrow", f"reading {format_name}")

    def guard() -> AbstractContextManager[None]:
        return decoding(path, format_name, arrow.ArrowException, OSError, UnicodeError)

    if path.stat().st_size == 0:
        raise FileError(f"{path}: the file is empty")
    # Given a name, pyarrow might take it for an address.
    file = stack.enter_context(path.open("rb"))
    if settings.format == "parquet":
        parquet = require("pyarrow.parquet", "arrow", "reading Parquet")
        with guard():
            reader = parquet.ParquetFile(file, buffer_size=_PARQUET_BUFFER_BYTES, pre_buffer=False)
            schema, count = reader.schema_arrow, reader.metadata.num_rows

        def read_parquet(names: list[str], step: int) -> Iterator[Any]:
            yield from reader.iter_batches(
                min(step, max(1, count)), columns=names, use_threads=False
            )

        return _Table(path, arrow, schema, count, read_parquet, guard)

    is_stream = file.read(6) != b"ARROW1"

    # Mapped, since a file may be one huge batch. It is unmapped when the last batch lets go.
    mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    open_reader = arrow.ipc.open_stream if is_stream else arrow.ipc.open_file

    def record_batches() -> Iterator[Any]:
        reader = open_reader(arrow.py_buffer(mapping))
        numbers = () if is_stream else range(reader.num_record_batches)
        for batch in reader if is_stream else map(reader.get_batch, numbers):
            yield batch
            release_pages(mapping)

    def read_arrow(names: list[str], step: int) -> Iterator[Any]:
        for batch in record_batches():
            for span in spans(len(batch), step):
                part = batch.select(names)[span]
                # The format has no checksum, and a damaged offset would be followed.
                part.validate(full=True)
                yield part
                release_pages(mapping)

    with guard():
        schema = open_reader(arrow.py_buffer(mapping)).schema
        return _Table(path, arrow, schema, sum(map(len, record_batches())), read_arrow, guard)


def _kind(types: Any, data_type: Any) -> Kind:
    data_type = getattr(data_type, "storage_type", data_type)
    if types.is_dictionary(data_type):
        data_type = data_type.value_type
    if any(
        test(data_type) for test in (types.is_list, types.is_large_list, types.is_fixed_size_list)
    ):
        is_numeric = _kind(types, data_type.value_type) in (Kind.WHOLE, Kind.REAL)
        return Kind.VECTOR if is_numeric else Kind.OTHER
    if types.is_integer(data_type) or types.is_floating(data_type):
        return Kind.WHOLE if types.is_integer(data_type) else Kind.REAL
    return Kind.TEXT if "string" in str(data_type) and not data_type.num_fields else Kind.OTHER


def _list_length(table: _Table, name: str) -> int:
    for _, batch in table.batches([name], 1):
        if first := batch[name].to_pylist()[0]:
            return len(first)
        raise FileError(f"{table.path}, row 0: the vector is missing or empty")
    if length := getattr(table.schema.field(name).type, "list_size", 0):
        return int(length)
    raise FileError(f"{table.path}: found no vectors in the file")


def _holds_row_numbers(table: _Table, name: str) -> bool:
    return all(
        batch[name].to_pylist() == list(range(first_row, first_row + len(batch)))
        for first_row, batch in table.batches([name], _KEYS_PER_BATCH)
    )


def _from_lists(table: _Table, column: Any, dim: int, first_row: int) -> NDArray[Any]:
    column = getattr(column, "storage", column)
    compute = require("pyarrow.compute", "arrow", "reading Arrow")
    lengths = compute.list_value_length(column).fill_null(0).to_numpy()
    if (wrong := np.flatnonzero(lengths != dim)).size:
        problem = f"expected {dim} values but found {lengths[wrong[0]]}"
        raise FileError(f"{table.path}, row {first_row + wrong[0]}: {problem}")
    return _values(table.path, column.flatten(), dim, first_row).reshape(-1, dim)


def _values(path: Path, column: Any, per_row: int, first_row: int) -> NDArray[Any]:
    if column.null_count:
        row = first_row + column.is_null().to_numpy(zero_copy_only=False).argmax() // per_row
        raise FileError(f"{path}, row {row}: a value of the vector is missing")
    return np.asarray(column.to_numpy(zero_copy_only=False))
