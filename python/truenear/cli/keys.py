"""Ids and labels as they are typed in a command."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from truenear import InputError
from truenear._readers.source import KeyType
from truenear.cli.scheduler import Searchable, key_types, labels_in_use

_INTEGER = re.compile(r"[+-]?[0-9]{1,30}")


def parse_keys(typed: Sequence[str], role: str, key_type: KeyType | None) -> list[Any]:
    if key_type is not int:
        return list(typed)
    for text in typed:
        if not _INTEGER.fullmatch(text):
            raise InputError(f"the gallery's {role} are integers, and {text!r} is not one")
    return list(map(int, typed))


@dataclass(frozen=True)
class LabelFilter:
    """--only-label and --exclude-label, as a group; see `groups`."""

    only: Sequence[str]
    excluded: Sequence[str]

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
    ) -> "LabelFilter":
        return LabelFilter(only or (), excluded or ())

    def keywords(self, gallery: Searchable) -> dict[str, Any]:
        """The filters of a call. A label that no row has is taken for a slip."""
        if not self.only and not self.excluded:
            return {}
        label_type, present = key_types(gallery)[1], labels_in_use(gallery)
        only, excluded = (parse_keys(x, "labels", label_type) for x in (self.only, self.excluded))
        for label in (*only, *excluded):
            if label not in present:
                raise InputError(f"no row has the label {label!r}")
        return {"only_labels": only or None, "exclude_labels": excluded or None}
