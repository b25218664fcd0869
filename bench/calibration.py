"""Finds the setting at which a peer is fastest."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from bench import timing
from bench.data import Dataset, Vectors
from bench.engines.base import Engine
from bench.entrant import Entrant

# A trial does at most this many multiply-adds and reads at most this many values. Small batches
# then still stream from memory, and large ones are still bound by arithmetic, as on all the rows.
TRIAL_MULTIPLY_ADDS = 12_000_000_000
TRIAL_VALUES = 2**27

FINALISTS = 3
FINAL_ROUNDS = 2
TURN_SECONDS = 0.06


class Timed(Protocol):
    def take_turn(self, seconds: float) -> None: ...
    def seconds(self) -> float: ...


T = TypeVar("T", bound=Timed)


def trial_rows(data: Dataset, batch: int) -> Vectors:
    """The rows to calibrate on: all of them, unless one call would take too long."""
    return data.rows[: min(TRIAL_VALUES, TRIAL_MULTIPLY_ADDS // batch) // data.rows.shape[1]]


def fastest_setting(engine: Engine, pool: Vectors, batch: int, k: int) -> Entrant:
    return fastest([Entrant(engine, setting, pool, batch, k) for setting in engine.settings(batch)])


def fastest(entrants: Sequence[T]) -> T:
    """Times each once, then the leaders again, so that one noisy turn does not decide."""
    for entrant in entrants:
        entrant.take_turn(TURN_SECONDS)
    finalists = sorted(entrants, key=lambda entrant: entrant.seconds())[:FINALISTS]
    if len(finalists) > 1:
        for entrant in timing.take_turns(finalists, FINAL_ROUNDS):
            entrant.take_turn(TURN_SECONDS)
    return min(finalists, key=lambda entrant: entrant.seconds())
