"""JSON Lines: on each line an object with a list of numbers in it, or the bare list."""

import json
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from truenear._keys import KeyArray
from truenear._readers.fields import Field, FieldFinder, Kind, is_key_name
from truenear._readers.keys import as_key, key_array, stored_keys
from truenear._readers.numerals import TextRow, gather, kind_of, parse_numbers, vector_items
from truenear._readers.roles import Chooser
from truenear._readers.settings import Role, Settings
from truenear._readers.source import KeyType, Part, Source
from truenear._readers.text_file import TextFile

_NUMBER_TYPES = {int, float}
_OUTER_ARRAY = re.compile(r"\s*\[\s*([\[{]|$)")
_KIND_OF_TYPE = {int: Kind.WHOLE, float: Kind.REAL}
# The first pass has no use for the values, and parsing them is most of the work.
_LONG_LIST_OR_STRING = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")|\[[-+.eE0-9, ]{64,}\]')


def open_source(path: Path, settings: Settings, stack: ExitStack) -> Source:
    file = TextFile(path, settings)
    count, fields, text_names = _survey(file)
    if not count:
        raise file.no_vectors()
    roles = Chooser(path, fields, settings, "column").roles()
    vector_names = [fields[at].name for at in roles.vectors]
    in_one_member = len(vector_names) == 1 and not fields[roles.vectors[0]].is_numeric
    id_name, label_name = (
        None if at is None else fields[at].name for at in (roles.ids, roles.labels)
    )
    if roles.labels is not None and fields[roles.labels].kind is Kind.OTHER:
        label_name = label_name if label_name in text_names else None

    def key_type(name: str | None) -> KeyType | None:
        return None if name is None else str if name in text_names else int

    def rows() -> Iterator[TextRow]:
        for number, line in file.filled_lines():
            record = _parse(file, number, line)
            try:
                values = _values(record, vector_names, in_one_member)
            except ValueError as error:
                raise file.fault(number, str(error)) from None
            some_id = _key(file, number, record, id_name, "ids")
            yield TextRow(number, values, some_id, _key(file, number, record, label_name, "labels"))

    dim = len(next(rows()).values)
    key_types = key_type(id_name), key_type(label_name)

    def parts(step: int) -> Iterator[Part]:
        return gather(file, rows(), (min(step, count), dim), *key_types)

    return Source(path, count, dim, parts, *key_types)


def read_keys(path: Path, role: Role, settings: Settings, stack: ExitStack) -> KeyArray:
    file = TextFile(path, settings)
    if (listed := _as_one_list(file)) is not None:
        return stored_keys(listed, path, role)
    _, fields, text_names = _survey(file)
    name = fields[FieldFinder(path, fields, settings, "column").only_key(role)].name
    keys = [_key(file, at, _parse(file, at, line), name, role) for at, line in file.filled_lines()]
    return key_array(keys, str if name in text_names else int)


def _as_one_list(file: TextFile) -> list[Any] | None:
    """The items, if the whole file is one list of plain values, as `json.dump` writes it."""
    lines = (line for _, line in file.filled_lines())
    first = next(lines, "")
    if not first.lstrip().startswith("["):
        return None
    text = "\n".join((first, *lines))
    try:
        items: list[Any] = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return None if any(isinstance(item, list | dict) for item in items) else items


def _survey(file: TextFile) -> tuple[int, list[Field], set[str]]:
    """The number of records, all their members, and the members that are not always numbers."""
    count, kinds, text_names = 0, dict[str, Kind](), set()
    for number, line in file.filled_lines(survey=True):
        if count == 0 and _OUTER_ARRAY.match(line):
            advice = "jq -c '.[]' turns it into that"
            raise file.fault(number, f"this is one JSON array, not a record to a line; {advice}")
        count += 1
        try:
            record = _members(json.loads(_LONG_LIST_OR_STRING.sub(lambda m: m[1] or "[0]", line)))
        except (ValueError, RecursionError):
            record = _parse(file, number, line)
        for name, value in record.items():
            if kinds.get(name, Kind.OTHER) is Kind.OTHER:
                kinds[name] = (
                    Kind.TEXT if isinstance(value, str) and is_key_name(name) else _kind(value)
                )
            if value is not None and type(value) not in _NUMBER_TYPES:
                text_names.add(name)
    return count, list(map(Field, kinds, kinds.values())), text_names


def _parse(file: TextFile, number: int, line: str) -> dict[str, Any]:
    try:
        return _members(json.loads(line))
    except (ValueError, RecursionError) as error:
        detail = (
            f"{error.msg}: character {error.pos + 1}"
            if isinstance(error, json.JSONDecodeError)
            else error
        )
        raise file.fault(
            number, f"cut short, or not one whole JSON value on a line ({detail})"
        ) from error


def _members(value: Any, prefix: str = "") -> dict[str, Any]:
    """An inner object's members are named as in metadata.label."""
    if not isinstance(value, dict):
        return {"vector" if isinstance(value, list) else "value": value}
    members = {}
    for name, member in value.items():
        if isinstance(member, dict):
            members.update(_members(member, f"{prefix}{name}."))
        else:
            members[prefix + name] = member
    return members


def _kind(value: Any) -> Kind:
    if isinstance(value, str):
        return Kind.VECTOR if value[:1] == "[" and kind_of(value) is Kind.VECTOR else Kind.TEXT
    if isinstance(value, list) and value:
        first = value[0]
        is_numeral = isinstance(first, str) and kind_of(first) in (Kind.WHOLE, Kind.REAL)
        return Kind.VECTOR if is_numeral or type(first) in _NUMBER_TYPES else Kind.OTHER
    return _KIND_OF_TYPE.get(type(value), Kind.OTHER)


def _values(record: dict[str, Any], names: list[str], in_one_member: bool) -> list[float]:
    values: Any = [record.get(name) for name in names]
    if in_one_member:
        values = vector_items(values[0]) if isinstance(values[0], str) else values[0]
        if not isinstance(values, list) or not values:
            raise ValueError(f"{names[0]!r} is missing, empty or not a list of numbers")
    if set(map(type, values)) == {float}:
        return list(values)
    texts = ["" if value is None else str(value) for value in values]
    return parse_numbers(texts, names=None if in_one_member else names)


def _key(
    file: TextFile, number: int, record: dict[str, Any], name: str | None, role: Role
) -> int | str | None:
    try:
        return None if name is None else as_key(record.get(name), role)
    except ValueError as error:
        raise file.fault(number, str(error)) from None
