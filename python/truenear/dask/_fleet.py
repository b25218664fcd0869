"""The shards as the client sees them: where each one is, and running work on them.

Dask places a shard, and makes it again if its worker dies. Work on a shard is pinned to that
worker, or else an idle one would steal it; so it is this module that asks again after a death.
"""

import threading
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias, TypeVar

from dask.base import annotate
from dask.delayed import delayed

from truenear._arguments import Progress
from truenear._errors import BackendError, Error, InputError
from truenear.dask._shelf import Contents, Opener, Opening, Resident, Shelf, Ticket, visit
from truenear.dask._watch import Watch

_Result = TypeVar("_Result")
Work: TypeAlias = Callable[[Resident], _Result]

# Stops a search that kills every worker that it is given to.
_MOST_ATTEMPTS = 5
_delayed: Any = delayed


class Recipe(NamedTuple):
    """How to make a shard, on any worker and as often as needed."""

    name: str
    opener: Opener
    # Delayed values, which the opener receives computed.
    inputs: tuple[Any, ...] = ()
    # What a source that has changed raises.
    error: type[Error] = InputError


@dataclass
class _Shard:
    recipe: Recipe
    future: Any = None
    ticket: Ticket | None = None
    is_lost: bool = True


class Fleet:
    def __init__(self, watch: Watch, recipes: Sequence[Recipe], threads: int | None) -> None:
        self._watch, self._threads = watch, threads
        self._shards = [_Shard(recipe) for recipe in recipes]
        self._lock = threading.Lock()
        self._closed = False
        with watch.translating():
            watch.client.register_plugin(Shelf())
        self.names = [recipe.name for recipe in recipes]
        try:
            self.contents: list[Contents] = [ticket.contents for ticket in self.tickets()]
        except BaseException:
            self.close()
            raise

    def __len__(self) -> int:
        return len(self._shards)

    def tickets(self) -> list[Ticket]:
        return list(self._locate(range(len(self))).values())

    def run(
        self, jobs: Mapping[int, Work[_Result]], progress: Progress | None = None
    ) -> dict[int, _Result]:
        """The result of every job, each done on the shard of its number; or else an error."""
        results: dict[int, _Result] = {}
        for attempt in range(_MOST_ATTEMPTS + 1):
            left = [number for number in jobs if number not in results]
            if not left:
                return {number: results[number] for number in jobs}
            if attempt < _MOST_ATTEMPTS:
                results |= self._try({number: jobs[number] for number in left}, progress)
                progress = None  # Its share would start again from 0.
        raise BackendError(f"{self.names[left[0]]} lost its worker {_MOST_ATTEMPTS} times running")

    def close(self) -> None:
        self._closed = True
        for shard in self._shards:
            self._drop(shard)

    def _try(self, jobs: dict[int, Work[Any]], progress: Progress | None) -> dict[int, Any]:
        futures = {}
        try:
            with self._lock, self._watch.translating():
                tickets = self._locate(jobs)
                for number, ticket in tickets.items():
                    futures[number] = self._watch.client.submit(
                        partial(visit, serial=ticket.serial, work=jobs[number]),
                        self._shards[number].future,
                        key=f"truenear-search-{uuid.uuid4().hex}",
                        workers=[ticket.worker],
                    )
            homes = {number: ticket.worker for number, ticket in tickets.items()}
            results = self._watch.results(futures, homes, progress)
        finally:
            for future in futures.values():
                future.release()
        with self._lock:
            for number in jobs.keys() - results.keys():
                # Another thread may have found the shard's new home already.
                self._shards[number].is_lost |= self._shards[number].ticket is tickets[number]
        return results

    def _locate(self, numbers: Collection[int]) -> dict[int, Ticket]:
        """Waits until each of these shards is on a worker, with the contents that it first had."""
        if self._closed:
            raise InputError("the gallery is closed")
        shards = {number: self._shards[number] for number in numbers}
        for shard in shards.values():
            if shard.future is not None and shard.future.status in ("error", "cancelled"):
                self._drop(shard)  # Its source may be back by now.
        while lost := {number: shard for number, shard in shards.items() if shard.is_lost}:
            self._open([number for number, shard in lost.items() if shard.future is None])
            futures = {number: shard.future for number, shard in lost.items()}
            tickets = self._watch.results(futures)
            for number, shard in lost.items():
                self._accept(shard, tickets.get(number))
        return {number: shard.ticket for number, shard in shards.items() if shard.ticket}

    def _open(self, numbers: list[int]) -> None:
        workers, tasks = self._watch.workers(), []
        for number in numbers:
            recipe, key = self._shards[number].recipe, f"truenear-shard-{uuid.uuid4().hex}"
            opening = _delayed(Opening(key, recipe.opener, self._threads), name="truenear-opening")
            # Only a preference. Left to itself, Dask gives neighbouring tasks to one worker.
            with annotate(workers=[workers[number % len(workers)]], allow_other_workers=True):
                tasks.append(opening(*recipe.inputs, dask_key_name=key))
        # Together, since each call sends the whole graph of an array, with any data in it.
        futures = self._watch.client.compute(tasks) if tasks else []
        for number, future in zip(numbers, futures, strict=True):
            self._shards[number].future = future

    def _accept(self, shard: _Shard, ticket: Ticket | None) -> None:
        if ticket is None or ticket == shard.ticket:
            # Dask will not rebuild it, as when it has saved the ticket from a retiring worker.
            self._drop(shard)
        elif shard.ticket is None or ticket.contents == shard.ticket.contents:
            shard.ticket, shard.is_lost = ticket, False
        else:
            self._drop(shard)
            raise shard.recipe.error(
                f"{shard.recipe.name} has changed since the gallery was opened, so the shard that "
                "a worker lost cannot be rebuilt; put it back, or open the gallery again"
            )

    @staticmethod
    def _drop(shard: _Shard) -> None:
        if shard.future is not None:
            shard.future.release()
        shard.future, shard.is_lost = None, True
