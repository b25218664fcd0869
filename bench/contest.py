"""Top-k search on one data set: calibrate the peers, time everyone, check the answers."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from bench import calibration
from bench.checker import Checker
from bench.data import Dataset
from bench.engines.base import Engine, Setting
from bench.engines.truenear_gallery import TruenearGallery
from bench.entrant import ROUNDS, TURN_SECONDS, Entrant, race
from bench.release import ReleaseEntrant, ReleaseGallery

ROUNDS_OF_LONG_CALLS = 3
LONG_SECONDS = 0.5
OUTCLASSED_FACTOR = 2.5  # A peer this much slower than the best one cannot decide the ratio.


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
    release: Timing | None
    peers: list[Timing]
    kernel: str
    codes_read: float
    rows_rescored_per_query: float
    first_call_seconds: float  # On a gallery that has never been searched or optimised.

    @property
    def fastest_peer(self) -> Timing:
        return min(self.peers, key=lambda peer: peer.seconds)

    @property
    def speedup(self) -> float:
        return self.fastest_peer.seconds / self.truenear.seconds


def peer_types(*, panorama: bool = False) -> list[type[Engine]]:
    """Imported late, so that truenear can be timed alone where they are not installed."""
    from bench.engines.faiss_flat import FaissFlat
    from bench.engines.faiss_panorama import FaissPanorama
    from bench.engines.numpy_blocked import NumpyBlocked
    from bench.engines.usearch_exact import UsearchExact

    return [FaissFlat, *[FaissPanorama] * panorama, NumpyBlocked, UsearchExact]


class Contest:
    """Holds every engine's copy of a data set, to compare them at any batch size."""

    def __init__(
        self,
        data: Dataset,
        threads: int,
        peers: Sequence[type[Engine]],
        release: ReleaseGallery | None = None,
    ) -> None:
        self._data = data
        self._threads = threads
        self._peers = [kind(data.rows, data.metric, threads) for kind in peers]
        self._release = release
        self._optimised: TruenearGallery | None = None

    def run(self, batch: int, k: int, rounds: int = ROUNDS) -> Result:
        pool = self._data.queries
        first_call, gallery = self._first_call(batch, k)
        ours = Entrant(gallery, {}, pool, batch, k)
        earlier = self._release and ReleaseEntrant(self._release, {}, pool, batch, k)

        trials = [
            calibration.tune(peer, self._data, batch, k, self._threads) for peer in self._peers
        ]
        best = min((seconds for _, seconds in trials), default=first_call)
        peers, contenders = [], [ours, earlier] if earlier else [ours]
        for peer, (setting, seconds) in zip(self._peers, trials, strict=True):
            if seconds > OUTCLASSED_FACTOR * best:
                entrant = Entrant(peer, setting, pool, calibration.telling_batch(peer, batch), k)
                entrant.take_turn(TURN_SECONDS)
            else:
                entrant = Entrant(peer, setting, pool, batch, k)
                contenders.append(entrant)
            peers.append(entrant)
        race(contenders, min(rounds, ROUNDS_OF_LONG_CALLS) if best > LONG_SECONDS else rounds)

        answered = max(len(entrant.first_answers().ids) for entrant in (*contenders, *peers))
        checker = Checker(self._data, k, answered, self._threads)
        stats = [
            gallery.stats(pool[start : start + batch], k, {})
            for start in range(0, answered - batch + 1, batch)
        ]

        def summarise_exact(entrant: Entrant) -> Timing:
            problem = checker.check_truenear(entrant.first_answers())
            return _summarise(entrant, batch, checker, problem)

        return Result(
            truenear=summarise_exact(ours),
            release=earlier and summarise_exact(earlier),
            peers=[
                _summarise(peer, batch, checker, checker.check_peer(peer.first_answers().ids))
                for peer in peers
            ],
            kernel=stats[0].kernel,
            codes_read=statistics.mean(call.codes_read for call in stats),
            rows_rescored_per_query=statistics.mean(call.rows_rescored for call in stats) / batch,
            first_call_seconds=first_call,
        )

    def _first_call(self, batch: int, k: int) -> tuple[float, TruenearGallery]:
        """Times a call on a new gallery, and gives the optimised one, which all cases share."""
        new = TruenearGallery.of(self._data, self._threads)
        seconds = Entrant(new, {}, self._data.queries, batch, k).time_once()
        if self._optimised:
            new.close()  # It may be building in the background.
        else:
            new.optimize()
            self._optimised = new
        return seconds, self._optimised


def _summarise(entrant: Entrant, batch: int, checker: Checker, problem: str | None) -> Timing:
    scale = batch / entrant.batch
    return Timing(
        engine=entrant.engine.name,
        setting=entrant.setting,
        seconds=entrant.seconds() * scale,
        seconds_by_round=[seconds * scale for seconds in entrant.turns],
        queries_timed=entrant.batch,
        queries_checked=len(checker.checked(entrant.first_answers().ids)),
        problem=problem,
    )
