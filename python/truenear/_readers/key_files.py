"""Ids, labels, frames or tracks from a file of their own, matched to the rows that they are for."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from truenear._errors import Error, InputError
from truenear._keys import KeyArray
from truenear._readers.fields import KEY_NAMES, Field, FieldFinder, Kind, quoted
from truenear._readers.formats import format_of, open_key_file
from truenear._readers.keys import as_type, type_of_keys
from truenear._readers.paths import regular_file
from truenear._readers.settings import NONE, Role, Settings
from truenear._readers.source import Part, Source
from truenear._readers.table import Table

_Texts = list[str]


class Keys(NamedTuple):
    values: KeyArray
    origin: str
    left_out: tuple[str, ...]


def read_keys(
    path: Path, role: Role, settings: Settings, rows: Source | None = None, name: str = ""
) -> Keys:
    """With `rows`, one for each of them: by id if both sides have ids, and else in order.

    A column that is called `name` comes before those that are named for the role.
    """
    choice = settings.source_of(role)
    wanted = name if choice in (None, NONE) else str(choice)
    settings = replace(settings, key_role=role, key_column=wanted)
    with regular_file(path, settings) as copy, open_key_file(*copy) as table:
        finder = FieldFinder(table.file, table.fields, table.noun)
        field, rows_have_ids = finder.chosen_key(role), bool(rows and rows.id_type)
        finder.take(list(filter(_holds_nothing, finder.free))[: len(finder.free) - 1])
        if not field and name and (named := finder.named(re.compile(rf"{name}s?([_ ]?id)?"))):
            (field,) = finder.take(named[:1])
        if not field and (role == "ids" or len(finder.free) > 1):
            field = finder.named_key(role)
        # A file's only column is never the one to join by.
        may_join = rows_have_ids and len(finder.free) > (field is None)
        join = _find_join(table, finder, rows) if rows and may_join else None
        field = field or _only_candidate(finder, role, rows_have_ids)
        values = as_type(table.all_keys(field, role), str if settings.text_keys else None)
        assert values is not None
    left_out = [f"{table.noun} {each.name!r} of {path}" for each in finder.free]
    origin = f"{table.noun} {field.name!r} of {path}" if table.fields[1:] else str(path)
    if rows is not None and join is not None:
        places = _places(path, *join, values)
        if spare := len(set(join[0])) - len(set(join[1])):
            left_out.append(f"{spare:,} of the ids in {path}")
        return Keys(values[places], f"{origin}, joined by id", tuple(left_out))
    if rows is not None and len(values) != rows.count:
        entries = "entries" if name else role
        problem = f"{path}: has {len(values)} {entries}, but {rows.path} has {rows.count} rows"
        if len(values) == rows.count + 1 and format_of(path, settings) in ("csv", "tsv"):
            problem += f"; if its first line is a header, give {settings.spell('header', True)}"
        raise InputError(problem)
    return Keys(values, origin + (", in order" if rows else ""), tuple(left_out))


def with_keys(source: Source, role: Role, keys: Keys) -> Source:
    """The source with these ids or labels in place of its own."""

    def parts(step: int) -> Iterator[Part]:
        done = 0
        for part in source.parts(step):
            some, done = keys.values[done : done + len(part.vectors)], done + len(part.vectors)
            yield part._replace(ids=some) if role == "ids" else part._replace(labels=some)

    key_type = type_of_keys(keys.values)
    own = [source.origins[role]] if role in source.origins else []
    return replace(
        source,
        parts=parts,
        id_type=key_type if role == "ids" else source.id_type,
        label_type=key_type if role == "labels" else source.label_type,
        origins={**source.origins, role: keys.origin},
        left_out=(*source.left_out, *own, *keys.left_out),
    )


def _holds_nothing(field: Field) -> bool:
    return field.holds_row_numbers() or (field.kind is Kind.EMPTY and not field.name.isalpha())


def _only_candidate(finder: FieldFinder, role: Role, rows_have_ids: bool) -> Field:
    ids = finder.named(KEY_NAMES["ids"])
    found = [each for each in finder.free if each not in ids] or finder.free
    if len(found) != 1 or (rows_have_ids and found == ids):
        raise finder.ask(f"no {finder.noun} is named for the {role}", f"{role}_from", found)
    return finder.take(found)[0]


def _find_join(table: Table, finder: FieldFinder, rows: Source) -> tuple[_Texts, _Texts] | None:
    """The file's ids and the rows'."""
    own = [str(key) for part in rows.batches() if part.ids is not None for key in part.ids.tolist()]
    same = [x for x in finder.free if rows.origins.get("ids") == f"{table.noun} {x.name!r}"]
    wanted, certain, columns = set(own), (finder.named(KEY_NAMES["ids"]) or same)[:1], {}
    for each in certain or [each for each in finder.free if each.is_plain_key]:
        # A column of no known role may hold anything.
        with suppress(*(() if certain else (Error,))):
            columns[each] = list(map(str, table.all_keys(each, "labels").tolist()))
    found = certain or [each for each, keys in columns.items() if wanted and wanted.issubset(keys)]
    if len({tuple(columns[each]) for each in found}) > 1:
        raise table.file.refusal(f"{quoted(found)} all hold the ids; name one of them 'id'")
    # These were meant to hold the ids, so some are missing.
    found = found or [
        each
        for each, keys in columns.items()
        if len(set(keys)) == len(keys) and 2 * len(wanted.intersection(keys)) > len(keys)
    ]
    return (columns[finder.take(found[:1])[0]], own) if found else None


def _places(path: Path, listed: _Texts, own: _Texts, values: KeyArray) -> KeyArray:
    place_of: dict[str, int] = {}
    for place, key in enumerate(listed):
        if values[place_of.setdefault(key, place)] != values[place]:
            raise InputError(f"{path}: rows {place_of[key]} and {place} differ for the id {key!r}")
    if missing := [key for key in own if key not in place_of]:
        more = f" and {len(missing) - 1:,} more" if missing[1:] else ""
        raise InputError(f"{path}: has no row for the id {missing[0]!r}{more}")
    return np.array([place_of[key] for key in own], np.intp)
