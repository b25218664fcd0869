"""Checks that shards make up one gallery."""

import itertools
import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from truenear._errors import InputError
from truenear._keys import KeyArray
from truenear._readers.keys import KeyType
from truenear.dask._fleet import Fleet
from truenear.dask._shelf import Resident

# Bounds the client's memory while it looks for an id that two shards have.
_IDS_PER_PASS = 1 << 23
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Whole:
    """What the shards are together."""

    rows: int
    dim: int
    metric: str
    dtype: str
    model: str | None
    id_type: KeyType | None
    label_type: KeyType | None
    columns: dict[str, str]


def agreed(what: str, values: Iterable[tuple[str, Any]]) -> Any:
    """The one value of all those that have one. Each comes with the name of its source."""
    sources: dict[Any, str] = {}
    for name, value in values:
        if value is not None:
            sources.setdefault(value, name)
    if len(sources) > 1:
        one, other, *_ = (
            f"{getattr(value, '__name__', value)} ({name})" for value, name in sources.items()
        )
        raise InputError(f"shards must agree in {what}, but there are {one} and {other}")
    return next(iter(sources), None)


def join(fleet: Fleet) -> Whole:
    def common(field: str, what: str) -> Any:
        values = (getattr(each, field) for each in fleet.contents)
        return agreed(what, zip(fleet.names, values, strict=True))

    whole = Whole(
        sum(each.rows for each in fleet.contents),
        common("dim", "the dim"),
        common("metric", "the metric"),
        common("dtype", "the dtype"),
        common("model", "the model"),
        common("id_type", "the type of their ids"),
        common("label_type", "the type of their labels"),
        _columns(fleet),
    )
    _refuse_shared_ids(fleet, whole.rows)
    return whole


def _columns(fleet: Fleet) -> dict[str, str]:
    found = {}
    for name in dict.fromkeys(name for each in fleet.contents for name in each.columns):
        types = [each.columns.get(name) for each in fleet.contents]
        if "float64" in types:
            types = ["float64" if each == "int64" else each for each in types]
        found[name] = agreed(
            f"the type of the column {name!r}", zip(fleet.names, types, strict=True)
        )
    return found


def _refuse_shared_ids(fleet: Fleet, rows: int) -> None:
    ranges = sorted(each.id_range for each in fleet.contents if each.id_range)
    if all(lower[1] < higher[0] for lower, higher in itertools.pairwise(ranges)):
        return
    passes = math.ceil(rows / _IDS_PER_PASS)
    filled = [number for number, each in enumerate(fleet.contents) if each.rows]
    for bucket in range(passes):
        parts = fleet.run(dict.fromkeys(filled, partial(_ids_in_bucket, bucket, passes)))
        ids = np.sort(np.concatenate(list(parts.values())))
        if (repeats := ids[1:][ids[1:] == ids[:-1]]).size:
            shared = repeats.item(0)
            one, other, *_ = (fleet.names[n] for n, part in parts.items() if shared in list(part))
            raise InputError(f"the id {shared!r} is in two shards: {one} and {other}")


def _ids_in_bucket(bucket: int, buckets: int, resident: Resident) -> KeyArray:
    ids = resident.ids
    if ids.dtype == object:
        hashes = np.fromiter((zlib.crc32(text.encode()) for text in ids), np.uint64, len(ids))
    else:
        hashes = (ids.view(np.uint64) * _GOLDEN_RATIO) >> np.uint64(32)
    chosen: KeyArray = ids[hashes % np.uint64(buckets) == bucket]
    return chosen
