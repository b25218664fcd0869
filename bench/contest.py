"""Top-k search on one data set: calibrate the peers, time everyone, check the answers."""

import statistics
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bench import calibration, timing
from bench.data import Dataset
from bench.engines.base import Answer, Engine, Setting
from bench.engines.faiss_flat import FaissFlat
from bench.engines.numpy_blocked import NumpyBlocked
from bench.engines.truenear_gallery import TruenearGallery
from bench.engines.usearch_exact import UsearchExact
from bench.entrant import Entrant
from bench.oracle import Oracle

PEERS: tuple[type[Engine], ...] = (FaissFlat, NumpyBlocked, UsearchExact)

ROUNDS = 9
ROUNDS_OF_LONG_CALLS = 3
TURN_SECONDS = 0.12
LONG_SECONDS = 1.5
OUTCLASSED_FACTOR = 3  # A peer this much slower than the best one cannot decide the ratio.
OUTCLASSED_QUERIES = 32
REFERENCE_QUERIES = 4


@dataclass(frozen=True)
class Timing:
    """One engine's part in a result. Times are for a call with the whole batch."""

    engine: str
    setting: Setting
    seconds: float
    seconds_by_round: list[float]
    queries_timed: int
    queries_checked: int
    problem: str | None


@dataclass(frozen=True)
class Result:
    truenear: Timing
    peers: list[Timing]
    kernel: str
    rows_rescored_per_query: float

    @property
    def fastest_peer(self) -> Timing:
        return min(self.peers, key=lambda peer: peer.seconds)

    @property
    def speedup(self) -> float:
        return self.fastest_peer.seconds / self.truenear.seconds


class Contest:
    """Holds every engine's copy of a data set, to compare them at any batch size."""

    def __init__(self, data: Dataset, threads: int) -> None:
        self._data = data
        self._threads = threads
        self._truenear = TruenearGallery(data.rows, data.metric, threads)
        self._peers = [peer(data.rows, data.metric, threads) for peer in PEERS]

    def run(self, batch: int, k: int) -> Result:
        pool = self._data.queries
        ours = Entrant(self._truenear, {}, pool, batch, k)
        trials = [self._calibrate(peer, batch, k) for peer in self._peers]
        best = min(seconds for _, seconds in trials)

        peers, contenders = [], [ours]
        for peer, (setting, seconds) in zip(self._peers, trials, strict=True):
            if seconds > max(OUTCLASSED_FACTOR * best, LONG_SECONDS):
                entrant = Entrant(peer, setting, pool, min(batch, OUTCLASSED_QUERIES), k)
                entrant.take_turn(TURN_SECONDS)
            else:
                entrant = Entrant(peer, setting, pool, batch, k)
                contenders.append(entrant)
            peers.append(entrant)
        rounds = ROUNDS_OF_LONG_CALLS if best > LONG_SECONDS / 3 else ROUNDS
        for entrant in timing.take_turns(contenders, rounds):
            entrant.take_turn(TURN_SECONDS)

        checked = max(len(entrant.first_answers().ids) for entrant in (ours, *peers))
        oracle = Oracle(self._data.rows, pool[:checked], self._data.metric, k)
        answer = ours.first_answers()
        problem = oracle.check_exact(*answer) or self._differs_from_reference(answer, k)
        stats = [
            self._truenear.stats(pool[start : start + batch], k)
            for start in range(0, checked - batch + 1, batch)
        ]
        return Result(
            truenear=_summarise(ours, batch, problem),
            peers=[
                _summarise(peer, batch, oracle.check_up_to_near_ties(peer.first_answers().ids))
                for peer in peers
            ],
            kernel=stats[0].kernel,
            rows_rescored_per_query=statistics.mean(call.rows_rescored for call in stats) / batch,
        )

    def _calibrate(self, peer: Engine, batch: int, k: int) -> tuple[Setting, float]:
        """The peer's best setting, and the time to expect from it on all the rows."""
        rows = calibration.trial_rows(self._data, batch)
        if len(rows) < len(self._data.rows):
            peer = type(peer)(rows, self._data.metric, self._threads)
        winner = calibration.fastest_setting(peer, self._data.queries, batch, k)
        return winner.setting, winner.seconds() * len(self._data.rows) / len(rows)

    @cached_property
    def _reference(self) -> TruenearGallery:
        return TruenearGallery(self._data.rows, self._data.metric, self._threads, "reference")

    def _differs_from_reference(self, answer: Answer, k: int) -> str | None:
        sample = np.linspace(0, len(answer.ids) - 1, REFERENCE_QUERIES, dtype=np.int64)
        expected = self._reference.search(self._data.queries[sample], k)
        for ours, theirs in ((answer.ids, expected.ids), (answer.scores, expected.scores)):
            if ours[sample].tobytes() != theirs.tobytes():
                return f"queries {sample.tolist()} differ in bits from the reference back end"
        return None


def _summarise(entrant: Entrant, batch: int, problem: str | None) -> Timing:
    scale = batch / entrant.batch
    return Timing(
        engine=entrant.engine.name,
        setting=entrant.setting,
        seconds=entrant.seconds() * scale,
        seconds_by_round=[seconds * scale for seconds in entrant.turns],
        queries_timed=entrant.batch,
        queries_checked=len(entrant.first_answers().ids),
        problem=problem,
    )
