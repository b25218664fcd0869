"""Waits for tasks, without waiting for ever on workers that are gone."""

import asyncio
import concurrent.futures
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from distributed import CancelledError, Client, KilledWorker
from distributed.comm.core import CommClosedError

from truenear._arguments import Progress, describe
from truenear._errors import BackendError, InputError
from truenear.dask._shelf import NotResidentError

_POLL_SECONDS = 0.25
_current_client: Any = Client.current


@dataclass(frozen=True)
class Watch:
    client: Any
    # The most seconds to wait while no worker can take a task. A running task has no limit.
    timeout: float

    @staticmethod
    def checked(client: Any, timeout: object) -> "Watch":
        if isinstance(timeout, bool) or not isinstance(timeout, (int, float)) or not timeout > 0:
            raise InputError(f"timeout must be a number above 0, not {describe(timeout)}")
        if client is None:
            try:
                client = _current_client()
            except ValueError:
                raise InputError("no Dask client is open; make a distributed.Client") from None
        if not isinstance(client, Client) or client.asynchronous:
            raise InputError(f"client must be a blocking Dask Client, not {describe(client)}")
        return Watch(client, float(timeout))

    def workers(self) -> list[str]:
        """The workers that take tasks, once there is one."""
        start = time.monotonic()
        while not (running := sorted(name for name, runs in self._states().items() if runs)):
            self._check_patience(start, [])
            time.sleep(_POLL_SECONDS)
        return running

    def results(
        self,
        futures: Mapping[int, Any],
        homes: Mapping[int, str] | None = None,
        progress: Progress | None = None,
    ) -> dict[int, Any]:
        """The results by number, less those of tasks that will never run and must be sent again.

        `homes` names the worker that each task is pinned to, if they are pinned.
        """
        results: dict[int, Any] = {}
        with self.translating():
            fetches = {number: self._fetch(future) for number, future in futures.items()}
            last_sign_of_life = time.monotonic()
            while fetches:
                concurrent.futures.wait(fetches.values(), _POLL_SECONDS, "FIRST_EXCEPTION")
                for number in [number for number, fetch in fetches.items() if fetch.done()]:
                    with suppress(NotResidentError):
                        results[number] = fetches.pop(number).result()
                if progress is not None:
                    progress(len(results) / len(futures))
                if not fetches:
                    break
                states = self._states()
                for number in self._hopeless({n: futures[n] for n in fetches}, homes, states):
                    del fetches[number]
                needed = {homes[number] for number in fetches} if homes else set()
                paused = sorted(worker for worker in needed if not states[worker])
                if fetches and (paused or not any(states.values())):
                    self._check_patience(last_sign_of_life, paused)
                else:
                    last_sign_of_life = time.monotonic()
        return results

    @contextmanager
    def translating(self) -> Iterator[None]:
        """Turns the failures of the cluster, as opposed to those of a task, into ours."""
        if self.client.status != "running":
            raise BackendError("the Dask client is closed, or has lost its scheduler")
        try:
            yield
        except (CancelledError, CommClosedError, KilledWorker) as error:
            raise BackendError(f"the Dask cluster failed: {error}") from error

    def _fetch(self, future: Any) -> concurrent.futures.Future[Any]:
        # In the background: `gather` blocks for ever if the worker dies while it holds the result.
        # An abandoned fetch ends when its future is released; to cancel it would make Dask log.
        async def fetch() -> Any:
            return await self.client.gather(future, asynchronous=True)

        return asyncio.run_coroutine_threadsafe(fetch(), self.client.loop.asyncio_loop)

    def _hopeless(
        self, futures: Mapping[int, Any], homes: Mapping[int, str] | None, states: dict[str, bool]
    ) -> list[int]:
        if homes:
            return [number for number in futures if homes[number] not in states]
        if not any(states.values()):
            return []
        # A task that prefers a dead worker, and once found no other, is not offered to new ones.
        keys = [future.key for future in futures.values()]
        status = self.client.sync(self.client.scheduler.get_task_status, keys=keys)
        return [number for number, future in futures.items() if status[future.key] == "no-worker"]

    def _states(self) -> dict[str, bool]:
        with self.translating():
            workers = self.client.scheduler_info(n_workers=-1).get("workers", {})
        return {address: worker["status"] == "running" for address, worker in workers.items()}

    def _check_patience(self, since: float, paused: list[str]) -> None:
        if time.monotonic() - since < self.timeout:
            return
        if paused:
            raise BackendError(
                f"the Dask worker {paused[0]} has been paused for {self.timeout:g} s; "
                "its shards may need more than its --memory-limit"
            )
        raise BackendError(f"the Dask cluster has had no running worker for {self.timeout:g} s")
