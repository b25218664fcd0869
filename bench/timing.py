"""Timing that is fair to engines which share a process."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

WARM_UP_SECONDS = 0.03
# Waking threads and filling caches is lost in a call this long, so it needs no warm-up.
# Nor does a call that is twice as long as its whole turn.
LONG_CALL_SECONDS = 0.25


def wait_until_idle(limit_seconds: float = 1.0) -> None:
    """Waits for the workers of BLAS, OpenMP or truenear, which spin after a call, to sleep."""
    window = 0.02
    deadline = time.perf_counter() + limit_seconds
    while time.perf_counter() < deadline:
        before = time.process_time()
        time.sleep(window)
        if time.process_time() - before < window / 10:
            return


def seconds_for(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def burst(timed_call: Callable[[], float], seconds: float) -> float:
    """The median of warm, back-to-back calls; `timed_call` returns the time that it took."""
    wait_until_idle()
    warm_up = _repeat(timed_call, WARM_UP_SECONDS)
    if warm_up[0] >= min(LONG_CALL_SECONDS, 2 * seconds):
        return warm_up[0]
    return statistics.median(_repeat(timed_call, seconds))


def take_turns(players: Sequence[T], rounds: int) -> Iterator[T]:
    """Each player once per round, with a rotating start so that none is always first."""
    for first in range(rounds):
        for offset in range(len(players)):
            yield players[(first + offset) % len(players)]


def _repeat(timed_call: Callable[[], float], seconds: float) -> list[float]:
    deadline = time.perf_counter() + seconds
    times = [timed_call()]
    while time.perf_counter() < deadline:
        times.append(timed_call())
    return times
