"""What the formats that hold whole arrays have in common."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truenear._errors import InputError
from truenear._keys import KeyArray
from truenear._readers.fields import Field, Kind, is_key_name
from truenear._readers.keys import stored_keys
from truenear._readers.roles import Chooser
from truenear._readers.settings import NONE, Role, Settings
from truenear._readers.source import KeyType, Part, Source, release_pages, spans

_KIND_OF_DTYPE = {"i": Kind.WHOLE, "u": Kind.WHOLE, "f": Kind.REAL}
_TEXT_DTYPES = "OSUT"


@dataclass(frozen=True)
class StoredArray:
    """An array that stays in its file until some of its rows are wanted."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    rows: Callable[[slice], NDArray[Any]]

    @property
    def kind(self) -> Kind:
        if len(self.shape) == 2 and self.dtype.kind in "biuf":
            return Kind.VECTOR
        if len(self.shape) != 1:
            return Kind.OTHER
        is_text = self.dtype.kind in _TEXT_DTYPES
        return Kind.TEXT if is_text else _KIND_OF_DTYPE.get(self.dtype.kind, Kind.OTHER)


def mapped_array(mapped: NDArray[Any]) -> StoredArray:
    def rows(span: slice) -> NDArray[Any]:
        copy = np.array(mapped[span])
        release_pages(mapped)
        return copy

    return StoredArray(mapped.shape, mapped.dtype, rows)


def array_source(
    path: Path,
    vectors: StoredArray,
    ids: StoredArray | None = None,
    labels: StoredArray | None = None,
    labelled: StoredArray | None = None,
) -> Source:
    vectors = _as_matrix(path, vectors)
    count, dim = vectors.shape

    def keys(column: StoredArray | None, role: Role, span: slice) -> KeyArray | None:
        if column is None:
            return None
        return stored_keys(column.rows(span).ravel(), path, role, span.start)

    def parts(step: int) -> Iterator[Part]:
        for span in spans(count, step):
            some_labels = keys(labels, "labels", span)
            if some_labels is not None and labelled is not None:
                some_labels = some_labels.astype(object)
                some_labels[labelled.rows(span).ravel() == 0] = None
            yield Part(vectors.rows(span), keys(ids, "ids", span), some_labels)

    return Source(path, count, dim, parts, _key_type(ids), _key_type(labels))


def named_source(path: Path, arrays: Mapping[str, StoredArray], settings: Settings) -> Source:
    """For a file of several named arrays."""
    stored = list(arrays.values())
    if len(stored) == 1 and settings.vectors_from is None and not _chooses_keys(settings):
        return array_source(path, stored[0])
    roles = _chooser(path, arrays, settings).roles()
    if len(roles.vectors) > 1:
        raise InputError(f"{path}: {settings.vectors_from!r} names several arrays; name one")
    ids, labels = (None if at is None else stored[at] for at in (roles.ids, roles.labels))
    count = stored[roles.vectors[0]].shape[:-1] or (1,)
    for role, at in (("ids", roles.ids), ("labels", roles.labels)):
        if at is not None and stored[at].shape not in (count, (*count, 1)):
            raise InputError(
                f"{path}: {list(arrays)[at]!r} has the shape {stored[at].shape}, so cannot be the "
                f"{role} of {count[0]} rows; name others, or give "
                f"{settings.spell(f'{role}_from', NONE)}"
            )
    # As `truenear export` marks the rows that have a label.
    labelled = arrays.get("labelled") if labels is arrays.get("labels") else None
    labelled = labelled if labelled is not None and labelled.shape == count else None
    return array_source(path, stored[roles.vectors[0]], ids, labels, labelled)


def named_keys(
    path: Path, arrays: Mapping[str, StoredArray], role: Role, settings: Settings
) -> KeyArray:
    column = list(arrays.values())[_chooser(path, arrays, settings).only_key(role)]
    return array_keys(path, column, role)


def array_keys(path: Path, column: StoredArray, role: Role) -> KeyArray:
    if not column.shape or column.shape[1:] not in ((), (1,)):
        raise InputError(f"{path}: {role} must be one-dimensional, not of shape {column.shape}")
    return stored_keys(column.rows(slice(0, column.shape[0])).ravel(), path, role)


def refuse_choices(path: Path, settings: Settings) -> None:
    """For a format that has no columns or arrays to choose among."""
    if settings.vectors_from is not None or _chooses_keys(settings):
        raise InputError(f"{path}: this format has no columns or arrays to choose from")


def _chooses_keys(settings: Settings) -> bool:
    return not {settings.ids_from, settings.labels_from} <= {None, NONE}


def _chooser(path: Path, arrays: Mapping[str, StoredArray], settings: Settings) -> Chooser:
    fields = [Field(name, _kind(name, array)) for name, array in arrays.items()]
    return Chooser(path, fields, settings, "array")


def _kind(name: str, array: StoredArray) -> Kind:
    return Kind.WHOLE if array.shape[1:] == (1,) and is_key_name(name) else array.kind


def _key_type(column: StoredArray | None) -> KeyType | None:
    if column is None:
        return None
    return str if column.dtype.kind in _TEXT_DTYPES else int


def _as_matrix(path: Path, array: StoredArray) -> StoredArray:
    """A 1-D array is one vector."""
    if array.dtype.kind not in "biuf":
        raise InputError(f"{path}: vectors must be real numbers, not {array.dtype.name} values")
    if len(array.shape) not in (1, 2) or array.shape[-1] == 0:
        raise InputError(f"{path}: expected one vector to a row, but the shape is {array.shape}")
    if len(array.shape) == 2:
        return array
    (dim,) = array.shape
    return StoredArray((1, dim), array.dtype, lambda _: array.rows(slice(0, dim))[np.newaxis])
