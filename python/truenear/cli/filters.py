"""The options that choose rows, and the columns of metadata to show for them."""

import datetime
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import typer
from numpy.typing import NDArray

from truenear import InputError
from truenear._metadata import Where
from truenear._tabular import METADATA_PREFIX, metadata_column
from truenear._text import listed, printable
from truenear.cli.binary_formats import Columns
from truenear.cli.keys import parse_keys
from truenear.cli.scheduler import Searchable, key_types, labels_in_use

_EXAMPLE = """'{"year": {"$gte": 2020}}'"""
_CELL_TYPES = {"int64": int, "float64": float, "bool": bool}

WhereOption = Annotated[
    str | None,
    typer.Option(
        "--where", metavar="JSON", help="Only rows whose metadata passes these conditions."
    ),
]


def parse_where(text: str | None) -> Where | None:
    """JSON has no timestamps, so one is written {"$date": "2024-05-01T12:00:00"}."""

    def as_object(members: list[tuple[str, Any]]) -> Any:
        found = dict(members)
        if len(found) < len(members):
            raise ValueError("an object has a key twice; join its conditions with $and")
        if found.keys() != {"$date"}:
            return found
        return datetime.datetime.fromisoformat(str(found["$date"]).replace("Z", "+00:00"))

    try:
        where = None if text is None else json.loads(text, object_pairs_hook=as_object)
        if text is not None and not isinstance(where, dict):
            raise ValueError("it is no object")
    except (ValueError, RecursionError) as error:
        problem = f"must be JSON such as {_EXAMPLE} ({printable(str(error))})"
        raise typer.BadParameter(problem, param_hint="--where") from None
    return where


@dataclass(frozen=True)
class RowFilter:
    """--only-label, --exclude-label and --where, as a group; see `groups`."""

    only: Sequence[str]
    excluded: Sequence[str]
    where: Where | None

    @staticmethod
    def from_options(
        only: Annotated[
            list[str] | None,
            typer.Option("--only-label", help="Only rows with this label. It may be repeated."),
        ] = None,
        excluded: Annotated[
            list[str] | None,
            typer.Option("--exclude-label", help="No rows with this label. It may be repeated."),
        ] = None,
        where: WhereOption = None,
    ) -> "RowFilter":
        return RowFilter(only or (), excluded or (), parse_where(where))

    def keywords(self, gallery: Searchable) -> dict[str, Any]:
        """The filters of a call. A label or a column that no row has is taken for a slip."""
        if self.where is not None:
            require_where(gallery, self.where)
        if not self.only and not self.excluded:
            return {"where": self.where}
        label_type, present = key_types(gallery)[1], labels_in_use(gallery)
        only, excluded = (parse_keys(x, "labels", label_type) for x in (self.only, self.excluded))
        for label in (*only, *excluded):
            if label not in present:
                raise InputError(f"no row has the label {label!r}")
        return {
            "only_labels": only or None,
            "exclude_labels": excluded or None,
            "where": self.where,
        }


def require_where(gallery: Searchable, where: Where) -> None:
    """Fails before QUERIES can get the blame."""
    # Among no rows, the conditions are checked but not evaluated.
    gallery.search([], only_ids=[], where=where)
    conditions = [where]
    for condition in conditions:
        for name, asked in condition.items():
            if name in ("$and", "$or", "$not"):
                conditions += [asked] if name == "$not" else asked
            elif name not in ("$id", "$label"):
                _require_column(gallery, name)


def _require_column(gallery: Searchable, name: str) -> None:
    if name not in (columns := gallery.columns):
        has = f"its columns are {listed(map(repr, columns))}" if columns else "it has no metadata"
        raise InputError(f"the gallery has no column {name!r}; {has}")


@dataclass(frozen=True)
class Shown:
    """--show, as a group."""

    names: Sequence[str]

    @staticmethod
    def from_options(
        show: Annotated[
            str | None,
            typer.Option(
                "--show", metavar="COLUMN,...", help="Also show these columns of metadata."
            ),
        ] = None,
    ) -> "Shown":
        return Shown(() if show is None else list(dict.fromkeys(map(str.strip, show.split(",")))))

    def columns(self, gallery: Searchable, beside: Columns, prefix: str = "") -> Columns:
        """`beside` and then the shown ones, for `TableOutput.open`."""
        found = dict(beside)
        for name in self.names:
            _require_column(gallery, name)
            heading = prefix + (METADATA_PREFIX + name if prefix + name in beside else name)
            found[heading] = _CELL_TYPES.get(gallery.columns[name], str)
        return found

    def cells(self, gallery: Searchable, ids: NDArray[Any]) -> list[NDArray[Any]]:
        """An array for each shown column. An id may be None."""
        if not self.names:
            return []
        keys = ids.ravel().tolist()
        known = list(set(keys) - {None})
        by_id = dict(zip(known, gallery.get_metadata(known), strict=True))
        documents, types = list(map(by_id.get, keys)), gallery.columns
        return [
            metadata_column(documents, name, is_text=types[name] not in _CELL_TYPES)
            for name in self.names
        ]
