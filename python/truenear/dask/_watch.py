"""Waits for tasks, without waiting for ever on workers that are gone."""

import asyncio
import concurrent.futures
import numbers
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from distributed import CancelledError, Client, KilledWorker
from distributed.comm import CommClosedError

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
        if isinstance(timeout, bool) or not isinstance(timeout, numbers.Real) or not timeout > 0:
            raise InputError(f"timeout must be a number above 0, not {describe(timeout)}")
        if client is None:
            try:
                client = _current_client()
            except ValueError:
                raise InputError(
                    "there is no Dask client; make a distributed.Client first"
                ) from None
        if not isinstance(client, Client) or client.asynchronous:
            raise InputError(
                f"client must be a blocking distributed.Client, not {describe(client)}"
            )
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
        """The results by number, less those of tasks that lost the worker named in `homes`."""
        homes = homes or {}
        results: dict[int, Any] = {}
        with self.translating():
            fetches = {self._fetch(future): number for number, future in futures.items()}
            last_sign_of_life = time.monotonic()
            try:
                while fetches:
                    done, _ = concurrent.futures.wait(fetches, _POLL_SECONDS, "FIRST_EXCEPTION")
                    for fetch in done:
                        number = fetches.pop(fetch)
                        if not isinstance(fetch.exception(), NotResidentError):
                            results[number] = fetch.result()
                    if progress is not None:
                        progress(len(results) / len(futures))
                    if fetches and self._can_go_on(fetches, homes, last_sign_of_life):
                        last_sign_of_life = time.monotonic()
            finally:
                for fetch in fetches:
                    fetch.cancel()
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
        async def fetch() -> Any:
            return await self.client.gather(future, asynchronous=True)

        return asyncio.run_coroutine_threadsafe(fetch(), self.client.loop.asyncio_loop)

    def _can_go_on(
        self,
        fetches: dict[concurrent.futures.Future[Any], int],
        homes: Mapping[int, str],
        since: float,
    ) -> bool:
        """Drops the fetches whose worker is gone, and tells whether the rest have one that runs."""
        states = self._states()
        for fetch, number in list(fetches.items()):
            if number in homes and homes[number] not in states:
                del fetches[fetch]
                fetch.cancel()
        needed = {homes[number] for number in fetches.values() if number in homes}
        paused = sorted(worker for worker in needed if not states[worker])
        if not fetches or (any(states.values()) and not paused):
            return True
        self._check_patience(since, paused)
        return False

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
