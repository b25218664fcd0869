"""Finds the rows in a JSON value, which may be a saved response of an embeddings API."""

import base64
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from truenear._readers.fields import OTHER_VECTOR_NAMES, VECTOR_NAMES, is_telling_name
from truenear._readers.source import METRIC_NOTE, MODEL_NOTE
from truenear._readers.values import is_one_column
from truenear._tabular import METADATA_PREFIX

# What the user called a request of a batch.
REQUEST_ID = "custom_id"


class Row(NamedTuple):
    members: dict[str, Any]
    # The members that it has in common with the other rows of its record.
    shared: tuple[str, ...] = ()


def rows_of(value: Any, holds_keys: bool) -> Iterator[Row]:
    """A `ValueError` says what is wrong."""
    is_records = isinstance(value, list) and (holds_keys or not _is_vector(value))
    for record in value if is_records else [value]:
        if isinstance(record, dict):
            yield from _unpacked(_without_envelope(_flattened(record)))
        else:
            yield Row({"vector" if isinstance(record, list) else "value": record})


def as_records(document: Any, holds_keys: bool) -> Any:
    """A file's only value, as a list of records if it is a table in another of the usual shapes."""
    if isinstance(document, list):
        places = {each["index"] for each in document if _is_embedding(each) and _has_place(each)}
        return {"data": document} if document and len(places) == len(document) else document
    if not isinstance(document, dict) or len(document) < 2:
        return document
    values = list(document.values())
    if {"columns", "data"} <= document.keys() <= {"columns", "index", "data"}:  # pandas' "split"
        index = document.get("index") or range(len(document["data"]))
        names = [*map(str, document["columns"]), "index"]
        rows = zip(document["data"], index, strict=True)
        return [dict(zip(names, [*row, at], strict=True)) for row, at in rows]
    if all(isinstance(each, dict) and each.keys() == values[0].keys() for each in values):
        if any(map(is_telling_name, values[0])):
            return [{"index": _integer(key)} | record for key, record in document.items()]
        columns = document.items()
        return [{"index": _integer(at)} | {n: c[at] for n, c in columns} for at in values[0]]
    if any(map(is_telling_name, document)):
        return document
    if holds_keys and not any(isinstance(each, list | dict) for each in values):
        return [{"id": key, "value": value} for key, value in document.items()]
    # Two lists may as well be two vectors of one thing.
    if len(values) > 2 and all(map(_is_vector, values)):
        return [{"id": key, "vector": each} for key, each in document.items()]
    return document


def _integer(key: str) -> int | str:
    """JSON's keys are always text."""
    return int(key) if key.isascii() and key.isdigit() and str(int(key)) == key else key


def _is_embedding(value: Any) -> bool:
    return isinstance(value, dict) and value.get("object") == "embedding"


def _has_place(item: Any) -> bool:
    return isinstance(item, dict) and type(item.get("index")) is int


def _flattened(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """An inner object's members are named as in metadata.label."""
    if _is_embedding(record) and isinstance(record.get("embedding"), str):
        # OpenAI's compact form.
        values = np.frombuffer(base64.b64decode(record["embedding"], validate=True), "<f4")
        record = record | {"embedding": values.tolist()}
    members: dict[str, Any] = {}
    for name, member in record.items():
        if name == "metadata" and isinstance(member, dict) and METRIC_NOTE in record:
            # In truenear's own export, each of these is one column, whatever it holds.
            members |= {METADATA_PREFIX + key: value for key, value in member.items()}
        elif isinstance(member, dict) and not is_one_column(set(member)):
            members.update(_flattened(member, f"{prefix}{name}."))
        else:
            members[prefix + name] = member
    return members


def _without_envelope(members: dict[str, Any]) -> dict[str, Any]:
    """A line of a batch's output has an id of the service's own, and may report a failure."""
    if REQUEST_ID not in members or not any(name.startswith("response") for name in members):
        return members
    failures = [value for name, value in members.items() if name.endswith("error.message")]
    if failures or members.get("response.status_code", 200) != 200:
        why = failures[0] if failures else f"status {members['response.status_code']}"
        raise ValueError(f"the request {members[REQUEST_ID]!r} failed ({why})")
    return {"response.id" if name == "id" else name: value for name, value in members.items()}


def _unpacked(members: dict[str, Any]) -> Iterator[Row]:
    """A record that has a list of embeddings gives a row for each."""
    name = _list_of_embeddings(members)
    if name is None:
        yield Row(members)
        return
    items, prefix = members.pop(name), name[: name.rfind(".") + 1]
    for model in {f"{prefix}model", "model"} & members.keys():
        members[MODEL_NOTE] = members.pop(model)
    # As "ids" and "texts" may stand beside "embeddings".
    lists = {n: v for n, v in members.items() if isinstance(v, list) and len(v) == len(items)}
    # Another list of embeddings is not about the same rows.
    rivals = [n for n, v in lists.items() if isinstance(v[0], dict) and _list_of_embeddings({n: v})]
    lists = {n: v for n, v in lists.items() if n not in rivals}
    shared = tuple(members.keys() - lists.keys() - {REQUEST_ID}) if len(items) > 1 else ()
    if all(map(_has_place, items)):
        items = sorted(items, key=lambda item: item.pop("index"))
    for at, item in enumerate(items):
        own = _flattened(item) if isinstance(item, dict) else {name: item}
        row = members | _flattened({key: values[at] for key, values in lists.items()}) | own
        if len(items) > 1 and REQUEST_ID in members:
            row[REQUEST_ID] = f"{members[REQUEST_ID]}:{at}"
        yield Row(row, tuple(key for key in shared if key not in own))


def _list_of_embeddings(members: dict[str, Any]) -> str | None:
    lists = {name: value for name, value in members.items() if isinstance(value, list) and value}
    direct = [name for name, value in lists.items() if _is_vector(value)]
    if len(direct) == len(lists) or any(map(_is_vector_name, direct)):
        return None
    found = []
    for name, (first, *_) in lists.items():
        inner = _flattened(first, f"{name}.") if isinstance(first, dict) else {name: first}
        names = [key for key, value in inner.items() if _is_vector(value)]
        if any(map(_is_vector_name, names)):
            return name
        found += [name] * bool(names)
    return found[0] if len(found) == 1 and not direct else None


def _is_vector(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and not isinstance(value[0], list | dict)


def _is_vector_name(name: str) -> bool:
    parts = name.casefold().split(".")
    return any(VECTOR_NAMES.fullmatch(x) or OTHER_VECTOR_NAMES.fullmatch(x) for x in parts)
