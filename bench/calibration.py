"""Finds the setting at which a peer is fastest."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol, TypeVar

from bench import timing
from bench.data import Dataset, Vectors
from bench.engines.base import Engine, Setting
from bench.entrant import Entrant

# A trial does at most this many multiply-adds, reads at most this many values and yields at most
# this many scores. Small batches then still stream from memory, and large ones are still bound by
# arithmetic, as on all the rows.
TRIAL_MULTIPLY_ADDS = 12_000_000_000
TRIAL_VALUES = 2**27
TRIAL_SCORES = 2**25

FINALISTS = 3
FINAL_ROUNDS = 2
TURN_SECONDS = 0.05

# A setting this much slower than its peer's best is not tried again on a problem of that kind.
HOPELESS_FACTOR = 1.5
CACHED_BYTES = 2**26
LONG_ROW = 256
_hopeless: defaultdict[tuple[object, ...], list[Setting]] = defaultdict(list)


class Timed(Protocol):
    def take_turn(self, seconds: float) -> None: ...
    def seconds(self) -> float: ...


T = TypeVar("T", bound=Timed)


def tune(
    peer: Engine, data: Dataset, batch: int, k: int, threads: int, **fixed: float
) -> tuple[Setting, float]:
    """The peer's best setting, with `fixed` in it, and the time to expect on all the rows."""
    rows = _trial_rows(data, batch)
    if len(rows) < len(data.rows):
        peer = type(peer)(rows, data.metric, threads)
    shape = (data.rows.nbytes > CACHED_BYTES, rows.shape[1] >= LONG_ROW)
    hopeless = _hopeless[peer.name, data.metric, batch, k, threads, shape]
    offered = [setting | fixed for setting in peer.settings(batch)]
    entrants = [
        Entrant(peer, setting, data.queries, telling_batch(peer, batch), k)
        for setting in [setting for setting in offered if setting not in hopeless] or offered
    ]
    winner = fastest(entrants)
    limit = HOPELESS_FACTOR * winner.seconds()
    hopeless.extend(entrant.setting for entrant in entrants if min(entrant.turns) > limit)
    return winner.setting, winner.seconds() * len(data.rows) / len(rows) * batch / winner.batch


def telling_batch(peer: Engine, batch: int) -> int:
    """The fewest queries whose time, scaled, is that of the whole batch."""
    return min(batch, peer.queries_at_once or batch)


def fastest(entrants: Sequence[T]) -> T:
    """Times each once, then the leaders again, so that one noisy turn does not decide."""
    for entrant in entrants:
        entrant.take_turn(TURN_SECONDS)
    finalists = sorted(entrants, key=lambda entrant: entrant.seconds())[:FINALISTS]
    if len(finalists) > 1:
        for entrant in timing.take_turns(finalists, FINAL_ROUNDS):
            entrant.take_turn(TURN_SECONDS)
    return min(finalists, key=lambda entrant: entrant.seconds())


def _trial_rows(data: Dataset, batch: int) -> Vectors:
    """The rows to calibrate on: all of them, unless one call would take too long."""
    values = min(TRIAL_VALUES, TRIAL_MULTIPLY_ADDS // batch)
    return data.rows[: min(values // data.rows.shape[1], TRIAL_SCORES // batch)]
