"""What the formats with columns have in common. Each gives its rows as batches of Arrow arrays."""

import re
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from truenear._errors import FileError, InputError
from truenear._keys import KeyArray
from truenear._readers import columns, values
from truenear._readers.fields import Field, Kind
from truenear._readers.keys import KeyFile, as_type, stored_keys, type_of_keys, typed_keys
from truenear._readers.roles import Chooser, Roles
from truenear._readers.settings import Role, Settings
from truenear._readers.source import (
    METRIC_NOTE,
    MODEL_NOTE,
    KeyType,
    Part,
    RowError,
    Source,
    rows_per_batch,
)
from truenear._text import from_spreadsheet
from truenear._values import arrow_values

SAMPLE_ROWS = 100
_SURVEY_ROWS = 1 << 14
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum|mean|median|average|std|all", re.I)
# Among fewer rows, one is the sum of the others by chance too often.
_LEAST_SUMMED_ROWS = 4


class Batch(NamedTuple):
    # The line or the row number of each row.
    places: Sequence[int]
    keys: list[Any]
    # Columns like the keys, or a matrix if they are all plain numbers.
    values: Any
    # Columns like the keys, or lists.
    extras: Sequence[Any] = ()

    def cut(self, span: slice) -> "Batch":
        is_matrix = isinstance(self.values, np.ndarray)
        values = self.values[span] if is_matrix else [each[span] for each in self.values]
        keys, extras = ([each[span] for each in side] for side in (self.keys, self.extras))
        return Batch(self.places[span], keys, values, extras)


@dataclass(frozen=True)
class Table:
    path: Path
    settings: Settings
    fields: list[Field]
    # Yields the columns at these positions, as keys, values and extras, in at most so many rows.
    read: Callable[[list[int], list[int], list[int], int], Iterator[Batch]]
    # What a message calls a row: "line" or "row".
    unit: str = "row"
    # Every cell is text, so 7 may be an integer.
    is_untyped: bool = False
    decimal: str = "."
    notes: Mapping[str, str] = field(default_factory=dict)
    left_out: tuple[str, ...] = ()

    def chooser(self) -> Chooser:
        return Chooser(self.path, self.fields, self.settings, "column")

    def key_file(self) -> KeyFile:
        def keys(at: int, role: Role) -> KeyArray:
            batches = list(self.read([at], [], [], _SURVEY_ROWS))
            parts = [self.keys(batch, 0, at, role) for batch in batches]
            if str in map(type_of_keys, parts):
                parts = [self.keys(batch, 0, at, role, as_text=True) for batch in batches]
            return np.concatenate([np.empty(0, np.int64), *parts])

        return KeyFile(self.fields, "column", keys)

    def keys(self, batch: Batch, index: int, at: int, role: Role, as_text: bool = False) -> Any:
        """The ids or labels in `batch.keys[index]`, which is the column at this position."""
        column = batch.keys[index]
        with self.placing(batch, InputError):
            if self.is_untyped:
                texts = [from_spreadsheet(x) if "'" in x else x for x in column.to_pylist()]
                return typed_keys(texts, role, as_text or self.settings.text_keys)
            is_integer = pa.types.is_integer(column.type) and not column.null_count
            is_plain = is_integer or pa.types.is_floating(column.type)
            items = column.to_numpy(zero_copy_only=False) if is_plain else column.to_pylist()
            if values.is_uuid(self.fields[at].name, column.type):
                items = [uuid.UUID(bytes=each) if type(each) is bytes else each for each in items]
            keys = stored_keys(items, role, self.settings, METRIC_NOTE in self.notes)
            return as_type(keys, str if as_text else None)

    def cells(self, column: Any) -> list[Any]:
        """Those of an extra column, with None for an empty one."""
        items = column if isinstance(column, list) else arrow_values(column)
        if not self.is_untyped:
            return items
        return [(from_spreadsheet(x) if "'" in x else x) or None for x in items]

    def type_of(self, column: Any) -> str | None:
        if not self.is_untyped:
            try:
                return columns.common_type(map(columns.type_of_value, self.cells(column)))
            except (OverflowError, ValueError):  # Python has no such date, or no such time zone.
                return columns.UNSTORABLE
        return columns.common_type(
            columns.type_of_cell(x, self.decimal) for x in column.unique().to_pylist()
        )

    @contextmanager
    def placing(self, batch: Batch, kind: type[Exception] = FileError) -> Iterator[None]:
        try:
            yield
        except RowError as error:
            kind = FileError if self.unit == "line" else kind
            raise kind(f"{self.path}, {self.unit} {batch.places[error.row]}: {error}") from None


def table_source(table: Table, roles: Roles | None = None) -> Source:
    return _Reading(table, roles or table.chooser().roles()).source()


class _Reading:
    def __init__(self, table: Table, roles: Roles) -> None:
        self._table, self._roles = table, roles
        chosen: dict[Role, int | None] = {"ids": roles.ids, "labels": roles.labels}
        self._keys = {role: at for role, at in chosen.items() if at is not None}
        self._names = [table.fields[at].name for at in roles.vectors]
        first = table.fields[roles.vectors[0]]
        self._is_spread = len(roles.vectors) > 1 or first.is_numeric
        # Where a total would be called so, if not among the keys.
        texts = (at for at, each in enumerate(table.fields) if each.kind is Kind.TEXT)
        self._captions = [at for at in texts if at not in roles.vectors][: self._is_spread]
        self._types: dict[Role, KeyType] = {}
        self._extras = {at: table.fields[at].column_type for at in roles.metadata}
        self._count: int | None = None
        self._kept: deque[tuple[Batch, NDArray[Any]]] = deque()

    def source(self) -> Source:
        table, footer = self._table, self._table.settings.footer
        if footer:
            rows = sum(len(batch.places) for batch in table.read([], [], [], _SURVEY_ROWS))
            self._count = max(0, rows - footer)
        # First, so that a column which holds no vectors is found before a long survey.
        firsts = (self._vectors(batch, None) for batch in self._batches(self._roles.vectors, [], 1))
        dim = next((vectors.shape[1] for vectors in firsts), len(self._names))
        self._count = self._survey(dim)
        if not self._count and not self._is_spread:
            dim = int(table.notes.get("dim", 0))
            if not dim and not table.settings.is_one_of_several:
                raise FileError(f"{table.path}: found no vectors in the file")
        origins = self._roles.origins.items()
        stored = {table.fields[at].stored for at in self._roles.vectors}
        left_out = [f"the last {footer} of its rows"] if footer else []
        for at in [at for at, found in self._extras.items() if found == columns.UNSTORABLE]:
            left_out.append(f"column {table.fields[at].name!r}")
            del self._extras[at]
        return Source(
            table.path,
            self._count,
            dim,
            lambda step: self._parts(step, dim),
            self._types.get("ids"),
            self._types.get("labels"),
            table.notes.get(METRIC_NOTE),
            model=table.notes.get(MODEL_NOTE),
            stored=stored.pop() if len(stored) == 1 else None,
            origins={role: each for role, each in origins if role in ("vectors", *self._types)},
            value_names=tuple(self._names) if self._is_spread else (),
            left_out=(*table.left_out, *self._roles.left_out, *left_out),
            columns={self._roles.metadata[at]: found for at, found in self._extras.items()},
        )

    def _batches(self, vectors: list[int], extras: list[int], step: int) -> Iterator[Batch]:
        """Without the footer."""
        left = self._count if self._table.settings.footer else None
        for batch in self._table.read(
            [*self._keys.values(), *self._captions], vectors, extras, step
        ):
            if left is not None:
                if left == 0:
                    return
                batch = batch.cut(slice(left))
                left -= len(batch.places)
            yield batch

    def _survey(self, dim: int) -> int:
        """Counts the rows, and finds the types of the ids, the labels and the metadata."""
        table, count, last_keys = self._table, 0, []
        offsets, place = {0, table.settings.rows_before}, 0
        keeps = table.settings.is_read_whole and table.unit == "line"
        extras = [at for at, found in self._extras.items() if found is None]
        for batch in self._batches(
            self._roles.vectors if keeps else [], extras, rows_per_batch(dim)
        ):
            for at, column in zip(extras, batch.extras, strict=True):
                self._extras[at] = columns.common_type([self._extras[at], table.type_of(column)])
            if keeps:
                self._kept.append((batch._replace(values=[]), self._vectors(batch, dim)))
            last_keys = [str(column[-1]) for column in batch.keys if self._is_spread]
            for index, (role, at) in enumerate(self._keys.items()):
                keys = table.keys(batch, index, at, role)
                if role == "ids":
                    numbers = count + np.arange(len(keys))
                    offsets = {each for each in offsets if np.array_equal(keys, numbers + each)}
                if self._types.get(role) is not str and np.not_equal(keys, np.array(None)).any():
                    self._types[role] = type_of_keys(keys)
            count, place = count + len(batch.places), batch.places[-1]
        if count > 1 and table.settings.footer != 0 and any(map(_SUMMARY.fullmatch, last_keys)):
            raise self._ask_about_total(place)
        for role, at in self._keys.items() if count == 0 else ():
            self._types[role] = str if table.fields[at].kind is Kind.TEXT else int
        ids, is_chosen = self._roles.ids, table.settings.ids_from is not None
        if ids is not None and offsets and table.fields[ids].is_unnamed_index and not is_chosen:
            del self._types["ids"]
        return count

    def _parts(self, step: int, dim: int) -> Iterator[Part]:
        table, done, sums = self._table, 0, np.zeros(dim)
        kept = (self._kept.popleft() for _ in range(len(self._kept)))
        # The batches that were kept have every column that the survey read.
        extras = list(self._roles.metadata if self._kept else self._extras)
        names = [self._roles.metadata[at] for at in extras]
        batches = self._batches(self._roles.vectors, extras, step)
        fresh = ((batch, self._vectors(batch, dim)) for batch in batches)
        for batch, vectors in kept if self._kept else fresh:
            done += len(vectors)
            if self._is_spread and table.settings.footer != 0:
                sums += vectors.sum(axis=0, dtype=np.float64)
                last, is_last = vectors[-1], done == self._count and done > _LEAST_SUMMED_ROWS
                if is_last and last.any() and dim > 1 and np.allclose(sums - last, last, 1e-4):
                    raise self._ask_about_total(batch.places[-1])
            keys = {
                role: table.keys(batch, index, at, role, self._types[role] is str)
                for index, (role, at) in enumerate(self._keys.items())
                if role in self._types
            }
            cells = list(map(table.cells, batch.extras))
            metadata = columns.documents(names, cells, len(vectors)) if self._extras else None
            yield Part(vectors, keys.get("ids"), keys.get("labels"), metadata)

    def _vectors(self, batch: Batch, dim: int | None) -> NDArray[Any]:
        with self._table.placing(batch), np.errstate(all="ignore"):
            if isinstance(batch.values, np.ndarray):
                vectors = batch.values
            elif self._is_spread:
                vectors = values.spread_vectors(batch.values, self._names, self._table.decimal)
            else:
                vectors = values.whole_vectors(batch.values[0], self._names[0], dim)
            vectors = np.ascontiguousarray(vectors, np.float32)
            if not np.isfinite(vectors).all():
                row, at = np.argwhere(~np.isfinite(vectors))[0]
                raise RowError(row, f"value {at} is NaN, infinite or beyond float32")
        return vectors

    def _ask_about_total(self, place: int) -> InputError:
        table = self._table
        spell, footer = table.settings.spell, (table.settings.footer or 0) + 1
        return InputError(
            f"{table.path}, {table.unit} {place}: this last row looks like a total of the others; "
            f"give {spell('footer', footer)} to leave it out, or {spell('footer', 0)} to keep it"
        )
