"""What runs on a worker: it opens shards, keeps them, and lends them to tasks.

A gallery is never a task's result, since Dask may pickle, spill or copy any result. The result is
a small `Ticket`, and the gallery stays on the worker's `Shelf` for as long as Dask keeps that.
"""

import hashlib
import json
import threading
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

from distributed import WorkerPlugin, get_worker

from truenear._core import MAX_THREADS
from truenear._gallery import Gallery
from truenear._keys import KeyArray
from truenear._readers.gallery_file import key_types
from truenear._readers.keys import KeyType
from truenear._readers.source import rows_per_batch, spans

_Result = TypeVar("_Result")


class Opener(Protocol):
    def __call__(self, *inputs: Any, threads: int) -> Gallery: ...


class NotResidentError(Exception):
    """This worker does not have the shard that the ticket stands for."""


@dataclass(frozen=True)
class Contents:
    """What a shard holds. A rebuilt shard must have equal contents."""

    rows: int
    dim: int
    metric: str
    dtype: str
    model: str | None
    id_type: KeyType | None
    label_type: KeyType | None
    has_labels: bool
    id_range: tuple[Any, Any] | None
    columns: dict[str, str]
    digest: str


@dataclass(frozen=True)
class Ticket:
    key: str
    serial: str
    worker: str
    backend: str
    contents: Contents


class Resident(NamedTuple):
    gallery: Gallery
    ids: KeyArray
    labels: KeyArray
    serial: str


class Shelf(WorkerPlugin):
    name = "truenear-shelf"
    idempotent = True

    def setup(self, worker: Any) -> None:
        self.residents: dict[object, Resident] = {}
        # One search already uses all of the worker's threads.
        self.turn = threading.Lock()

    def transition(self, key: object, start: str, finish: str, **details: Any) -> None:
        if finish in ("released", "forgotten"):
            self.residents.pop(key, None)


@dataclass(frozen=True)
class Opening:
    """The task that makes a shard. Its arguments are the results of the tasks that it needs."""

    key: str
    opener: Opener
    threads: int | None

    def __call__(self, *inputs: Any) -> Ticket:
        worker = get_worker()
        threads = self.threads or min(worker.state.nthreads, MAX_THREADS)
        gallery = self.opener(*inputs, threads=threads)
        resident = Resident(gallery, gallery.ids, gallery.labels, uuid.uuid4().hex)
        contents = _contents(resident)
        _shelf().residents[self.key] = resident
        return Ticket(self.key, resident.serial, worker.address, gallery.backend, contents)


def visit(ticket: Ticket, serial: str, work: Callable[[Resident], _Result]) -> _Result:
    """Does work on the very shard whose contents the client has checked."""
    shelf = _shelf()
    resident = shelf.residents.get(ticket.key)
    if resident is None or resident.serial != serial:
        raise NotResidentError(ticket.key)
    with shelf.turn:
        return work(resident)


def _shelf() -> Shelf:
    shelf = get_worker().plugins[Shelf.name]
    assert isinstance(shelf, Shelf)
    return shelf


def _contents(resident: Resident) -> Contents:
    gallery, ids, labels, _ = resident
    digest = hashlib.sha256()
    for piece in _pieces(resident):
        digest.update(piece)
    return Contents(
        len(ids),
        gallery.dim,
        gallery.metric,
        gallery.dtype,
        gallery.model,
        *key_types(gallery),
        any(label is not None for label in labels),
        (ids.min(), ids.max()) if len(ids) else None,
        gallery.columns,
        digest.hexdigest(),
    )


def _pieces(resident: Resident) -> Iterator[bytes | memoryview]:
    gallery, ids, labels, _ = resident
    for span in spans(len(ids), rows_per_batch(gallery.dim)):
        yield gallery.get(ids[span]).view("uint8").data
        yield json.dumps([ids[span].tolist(), labels[span].tolist()]).encode()
        if gallery.columns:
            yield ascii(gallery.get_metadata(ids[span])).encode()
