"""Makes a source of a table: a first pass counts the rows and finds the types, a second reads."""

import re
import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truenear._errors import InputError
from truenear._readers.columns import UNSTORABLE, common_type, type_of_value, value_of_cell
from truenear._readers.fields import Field, Kind
from truenear._readers.file import RowError
from truenear._readers.keys import KeyType, type_of_keys
from truenear._readers.roles import Roles
from truenear._readers.settings import Role
from truenear._readers.source import Part, Source, rows_per_batch
from truenear._readers.table import KEYS_PER_BATCH, Batch, Table

_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum|mean|median|average|std|all", re.I)
# Among fewer rows, one is the sum of the others by chance too often.
_LEAST_SUMMED_ROWS = 4


class Survey:
    def __init__(self, table: Table) -> None:
        self._table, self._settings = table, table.file.settings
        self._roles = roles = table.roles or Roles(table.file, table.fields, table.noun).choose()
        self._is_spread = len(roles.vectors) > 1 or roles.vectors[0].is_numeric
        self._may_have_total = self._is_spread and self._settings.footer != 0
        self._key_types: dict[Role, KeyType] = {}
        self._kept: deque[Batch] = deque()
        self._rows_wanted, self._dim = sys.maxsize, 0
        if footer := self._settings.footer:
            rows = sum(len(batch.places) for batch in table.read([], [], KEYS_PER_BATCH))
            self._rows_wanted = max(0, rows - footer)
        if table.count is None:
            # First, so that a column which holds no vectors is found before a long survey.
            first = next(self._batches([], roles.vectors, 1), None)
            self._dim = first.values.shape[1] if first else 0
        self._dim = self._dim or (len(roles.vectors) if self._is_spread else table.dim)
        if not self._dim and not self._settings.is_one_of_several:
            raise table.file.no_vectors()
        self._count = self._walk() if table.count is None else min(table.count, self._rows_wanted)
        self._metadata = {x: y for x, y in roles.metadata.items() if x.column_type != UNSTORABLE}

    def source(self) -> Source:
        table, roles, footer = self._table, self._roles, self._settings.footer
        stored = {each.stored for each in roles.vectors}
        left_out = [f"{table.noun} {x.name!r}" for x in roles.rest if x not in self._metadata]
        left_out += [f"the last {footer} of its rows"] if footer else []
        source = Source(
            table.file.path,
            self._count,
            self._dim,
            self._parts,
            self._key_type("ids"),
            self._key_type("labels"),
            stored=stored.pop() if len(stored) == 1 else None,
            origins=roles.origins(),
            value_names=tuple(each.name for each in roles.vectors if self._is_spread),
            left_out=(*table.left_out, *left_out),
            columns={name: each.column_type for each, name in self._metadata.items()},
        )
        return replace(source, **table.facts)

    def _key_type(self, role: Role) -> KeyType | None:
        field, is_surveyed = self._roles.keys.get(role), self._table.count is None and self._count
        if field is None or is_surveyed:
            return self._key_types.get(role)
        return str if field.kind is Kind.TEXT else int

    def _batches(self, fields: list[Field], vectors: list[Field], step: int) -> Iterator[Batch]:
        """Without the footer, and with the values as a matrix."""
        left = self._rows_wanted
        for batch in self._table.read(list(dict.fromkeys(fields)), vectors, step):
            if left == 0:
                return
            batch = batch.cut(slice(left)) if left < len(batch.places) else batch
            left -= len(batch.places)
            is_as_stored = not vectors or self._table.count is not None
            yield batch if is_as_stored else batch._replace(values=self._vectors(batch))

    def _vectors(self, batch: Batch) -> NDArray[Any]:
        # Here, so that files of plain arrays do not wait for pyarrow.
        from truenear._readers.values import spread_vectors, whole_vectors

        fields, vectors = self._roles.vectors, batch.values
        with self._table.placing(batch), np.errstate(all="ignore"):
            if not isinstance(vectors, np.ndarray) and self._is_spread:
                vectors = spread_vectors(vectors, fields, self._table.decimal)
            elif not isinstance(vectors, np.ndarray):
                vectors = whole_vectors(vectors[0], fields[0].name, self._dim)
            vectors = np.ascontiguousarray(vectors, np.float32)
            if not np.isfinite(vectors).all():
                row, at = np.argwhere(~np.isfinite(vectors))[0]
                raise RowError(row, f"value {at} is NaN, infinite or beyond float32")
        return vectors

    def _walk(self) -> int:
        """Counts the rows, and finds the types of the ids, the labels and the metadata."""
        table, roles, settings = self._table, self._roles, self._settings
        count, offsets, batch = 0, {0, settings.rows_before}, None
        keeps = settings.is_read_whole and table.unit == "line"
        untyped = [each for each in roles.metadata if each.column_type is None]
        # Where a total would be called so.
        texts = [x for x in table.fields if x.kind is Kind.TEXT and x not in roles.vectors]
        captions = [*roles.keys.values(), *texts[: self._may_have_total]]
        vectors = roles.vectors if keeps else []
        for batch in self._batches([*captions, *untyped], vectors, rows_per_batch(self._dim)):
            if keeps:
                self._kept.append(batch)
            for each in untyped:
                each.column_type = common_type([each.column_type, *self._types(batch.cells[each])])
            for role, each in roles.keys.items():
                keys = table.keys(batch, each, role)
                if role == "ids":
                    numbers = count + np.arange(len(keys))
                    offsets = {x for x in offsets if np.array_equal(keys, numbers + x)}
                if self._key_types.get(role) is not str and any(x is not None for x in keys):
                    self._key_types[role] = type_of_keys(keys)
            count += len(batch.places)
        last_cells = (str(batch.cells[each][-1]) for each in captions if batch and count > 1)
        if batch and self._may_have_total and any(map(_SUMMARY.fullmatch, last_cells)):
            raise self._ask_about_total(batch)
        ids = roles.keys.get("ids")
        if ids and offsets and ids.is_unnamed_index and settings.ids_from is None:
            del roles.keys["ids"]
            self._key_types.pop("ids", None)
        return count

    def _types(self, cells: Any) -> set[str | None]:
        if self._table.is_untyped:
            cells = [value_of_cell(each, self._table.decimal) for each in set(cells) if each]
        return set(map(type_of_value, _as_list(cells)))

    def _parts(self, step: int) -> Iterator[Part]:
        keys, names = self._roles.keys, list(self._metadata.values())
        done, sums = 0, np.zeros(self._dim)
        kept = (self._kept.popleft() for _ in range(len(self._kept)))
        fresh = self._batches([*keys.values(), *self._metadata], self._roles.vectors, step)
        for batch in kept if self._kept else fresh:
            done += len(batch.places)
            if self._may_have_total:
                sums += batch.values.sum(axis=0, dtype=np.float64)
                last, is_last = batch.values[-1], done == self._count and done > _LEAST_SUMMED_ROWS
                if (
                    is_last
                    and self._dim > 1
                    and last.any()
                    and np.allclose(sums - last, last, 1e-4)
                ):
                    raise self._ask_about_total(batch)
            found = {
                role: self._table.keys(batch, each, role, self._key_type(role) is str)
                for role, each in keys.items()
            }
            rows = zip(*(_as_list(batch.cells[each]) for each in self._metadata), strict=True)
            documents = np.fromiter((dict(zip(names, row, strict=True)) for row in rows), object)
            yield Part(batch.values, **found, metadata=documents if names else None)

    def _ask_about_total(self, batch: Batch) -> InputError:
        file, footer = self._table.file, (self._settings.footer or 0) + 1
        return file.refusal(
            f"this last row looks like a total of the others; give {file.spell('footer', footer)} "
            f"to leave it out, or {file.spell('footer', 0)} to keep it",
            f"{self._table.unit} {batch.places[-1]}",
        )


def _as_list(cells: Any) -> Any:
    return cells.tolist() if isinstance(cells, np.ndarray) else cells
