"""The one form that every format is turned into: named fields, read in batches of rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from truenear._keys import KeyArray
from truenear._readers.fields import Field
from truenear._readers.file import File, RowError
from truenear._readers.keys import as_type, stored_keys, type_of_keys, typed_keys
from truenear._readers.roles import Roles
from truenear._readers.settings import Role

SAMPLE_ROWS = 100
# For a pass that reads no vectors.
KEYS_PER_BATCH = 1 << 14


class Batch(NamedTuple):
    # The line or the row number of each row.
    places: Sequence[int]
    # For each field, a list with None for an empty cell, or a NumPy array.
    cells: dict[Field, Any]
    # Arrow columns, or a matrix if they are all plain numbers.
    values: Any = ()

    def cut(self, span: slice) -> "Batch":
        is_matrix = isinstance(self.values, np.ndarray)
        values = self.values[span] if is_matrix else [each[span] for each in self.values]
        return Batch(self.places[span], {x: y[span] for x, y in self.cells.items()}, values)


# Yields some fields as cells and others as values, in batches of at most so many rows.
Read = Callable[[list[Field], list[Field], int], Iterator[Batch]]


@dataclass
class Table:
    file: File
    fields: list[Field]
    read: Read
    # What messages call a row and a field.
    unit: str = "row"
    noun: str = "column"
    # Set by a format that must know them before it reads.
    roles: Roles | None = None
    # Set by a format that states all its types too. Its rows then need no survey.
    count: int | None = None
    # The length of the vectors, if that is known without a row.
    dim: int = 0
    # Every cell is text, so 7 may be an integer.
    is_untyped: bool = False
    decimal: str = "."
    # Written by `truenear export`.
    is_export: bool = False
    # Prepares cells that are to be ids or labels.
    key_cells: Callable[[Any], Any] = lambda cells: cells
    left_out: tuple[str, ...] = ()
    # Attributes of its `Source` that the file states, such as the metric.
    facts: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for at, each in enumerate(self.fields):
            each.at = at
        # This lets go of a mapped file, which Windows could otherwise neither replace nor delete.
        self.file.stack.callback(delattr, self, "read")

    def keys(self, batch: Batch, field: Field, role: Role, as_text: bool = False) -> Any:
        settings, cells = self.file.settings, self.key_cells(batch.cells[field])
        with self.placing(batch, is_damage=self.unit == "line"):
            if self.is_untyped:
                return typed_keys(cells, role, as_text or settings.text_keys)
            keys = stored_keys(cells, role, settings, self.is_export)
            return as_type(keys, str if as_text else None)

    def all_keys(self, field: Field, role: Role) -> KeyArray:
        batches = list(self.read([field], [], KEYS_PER_BATCH))
        parts = [self.keys(batch, field, role) for batch in batches]
        if str in map(type_of_keys, parts):
            parts = [self.keys(batch, field, role, as_text=True) for batch in batches]
        return np.concatenate([np.empty(0, np.int64), *parts])

    @contextmanager
    def placing(self, batch: Batch, is_damage: bool = True) -> Iterator[None]:
        try:
            yield
        except RowError as error:
            failure = self.file.fault if is_damage else self.file.refusal
            raise failure(str(error), f"{self.unit} {batch.places[error.row]}") from None
