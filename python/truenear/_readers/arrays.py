"""What the formats that hold whole arrays have in common."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truenear._errors import InputError
from truenear._keys import KeyArray
from truenear._readers.columns import STRING, documents
from truenear._readers.fields import Field, Kind, is_key_name
from truenear._readers.keys import KeyFile, stored_keys
from truenear._readers.roles import Chooser
from truenear._readers.settings import NONE, Role, Settings
from truenear._readers.source import KeyType, Part, RowError, Source, release_pages, spans
from truenear._vectors import is_real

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
        if _is_matrix(self.shape) and is_real(self.dtype):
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


def array_source(path: Path, vectors: StoredArray) -> Source:
    vectors = _as_matrix(path, vectors)
    count, dim = vectors.shape
    source = Source(path, count, dim, lambda n: map(Part, map(vectors.rows, spans(count, n))))
    return replace(source, stored=vectors.dtype.name)


def named_source(
    path: Path, arrays: Mapping[str, StoredArray], settings: Settings, is_export: bool = False
) -> Source:
    """For a file of several named arrays."""
    stored = list(arrays.values())
    if len(stored) == 1 and settings.vectors_from is None and not _chooses_keys(settings):
        origins = {"vectors": f"array {next(iter(arrays))!r}"}
        return replace(array_source(path, stored[0]), origins=origins)
    roles = Chooser(path, _fields(arrays), settings, "array").roles()
    if len(roles.vectors) > 1:
        raise InputError(f"{path}: {settings.vectors_from!r} names several arrays; name one")
    source = array_source(path, stored[roles.vectors[0]])
    chosen: dict[Role, int | None] = {"ids": roles.ids, "labels": roles.labels}
    columns = {role: stored[at] for role, at in chosen.items() if at is not None}
    for role, column in columns.items():
        if column.shape not in ((source.count,), (source.count, 1)):
            raise InputError(
                f"{path}: {roles.origins[role]} has the shape {column.shape}, so cannot be the "
                f"{role} of {source.count} rows; name others, or give "
                f"{settings.spell(f'{role}_from', NONE)}"
            )
    # As `truenear export` marks the rows that have a label.
    labelled = arrays.get("labelled") if columns.get("labels") is arrays.get("labels") else None
    labelled = labelled if labelled and labelled.shape == (source.count,) else None
    extras, unused = {}, list(roles.left_out)
    for at, name in roles.metadata.items():
        if (
            stored[at].shape == (source.count,)
            and _column_type(stored[at])
            and stored[at] is not labelled
        ):
            extras[name] = stored[at]
        else:
            unused.append(f"array {list(arrays)[at]!r}")

    def parts(step: int) -> Iterator[Part]:
        for span, part in zip(spans(source.count, step), source.parts(step), strict=True):
            keys = {
                role: _keys(path, column, span, role, settings, is_export or labelled is not None)
                for role, column in columns.items()
            }
            if "labels" in keys and labelled is not None:
                keys["labels"] = np.where(labelled.rows(span), keys["labels"], np.array(None))
            cells = [list(map(_decoded, each.rows(span).tolist())) for each in extras.values()]
            metadata = documents(list(extras), cells, len(part.vectors)) if extras else None
            yield Part(part.vectors, keys.get("ids"), keys.get("labels"), metadata)

    id_type, label_type = (_key_type(columns.get(role)) for role in chosen)
    left_out = tuple(each for each in unused if not labelled or "'labelled'" not in each)
    types = {name: _column_type(each) for name, each in extras.items()}
    source = replace(source, id_type=id_type, label_type=label_type, columns=types)
    return replace(source, parts=parts, origins=roles.origins, left_out=left_out)


def _column_type(array: StoredArray) -> str | None:
    # How h5py marks its strings.
    is_text = array.dtype.metadata in ({"vlen": str}, {"vlen": bytes})
    if is_text or array.dtype.kind in "SUT" or array.dtype == np.uint64:
        return STRING
    return {"b": "bool", "i": "int64", "u": "int64", "f": "float64"}.get(array.dtype.kind)


def _decoded(value: Any) -> Any:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else value


def key_file(path: Path, arrays: Mapping[str, StoredArray], settings: Settings) -> KeyFile:
    def keys(at: int, role: Role) -> KeyArray:
        column = list(arrays.values())[at]
        if not column.shape or column.shape[1:] not in ((), (1,)):
            raise InputError(f"{path}: {role} must be one-dimensional, not of shape {column.shape}")
        return _keys(path, column, slice(0, column.shape[0]), role, settings, is_export=False)

    return KeyFile(_fields(arrays), "array", keys)


def _keys(
    path: Path, column: StoredArray, span: slice, role: Role, settings: Settings, is_export: bool
) -> KeyArray:
    try:
        return stored_keys(column.rows(span).ravel(), role, settings, is_export)
    except RowError as error:
        raise InputError(f"{path}, row {span.start + error.row}: {error}") from None


def refuse_choices(path: Path, settings: Settings) -> None:
    """For a format that has no columns or arrays to choose among."""
    if settings.vectors_from is not None or _chooses_keys(settings):
        raise InputError(f"{path}: this format has no columns or arrays to choose from")


def _chooses_keys(settings: Settings) -> bool:
    choices = (settings.ids_from, settings.labels_from, settings.metadata_from)
    return any(choice not in (None, NONE) for choice in choices)


def _fields(arrays: Mapping[str, StoredArray]) -> list[Field]:
    return [
        Field(name, Kind.WHOLE if array.shape[1:] == (1,) and is_key_name(name) else array.kind)
        for name, array in arrays.items()
    ]


def _key_type(column: StoredArray | None) -> KeyType | None:
    if column is None:
        return None
    return str if column.dtype.kind in _TEXT_DTYPES else int


def _as_matrix(path: Path, array: StoredArray) -> StoredArray:
    """A 1-D array is one vector."""
    if not is_real(array.dtype):
        raise InputError(f"{path}: vectors must be real numbers, not {array.dtype.name} values")
    if (
        not (len(array.shape) == 1 or _is_matrix(array.shape))
        or 0 in array.shape[-1:] + array.shape[1:]
    ):
        raise InputError(f"{path}: expected one vector to a row, but the shape is {array.shape}")
    count, dim = array.shape[0], max(array.shape[1:], default=0)
    if len(array.shape) == 1:
        return StoredArray((1, count), array.dtype, lambda _: array.rows(slice(0, count))[None])
    return StoredArray((count, dim), array.dtype, lambda span: array.rows(span).reshape(-1, dim))


def _is_matrix(shape: tuple[int, ...]) -> bool:
    """Models give shapes such as (n, 1, d) and (n, d, 1, 1)."""
    return len(shape) >= 2 and sum(length != 1 for length in shape[1:]) <= 1
