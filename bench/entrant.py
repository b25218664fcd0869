"""One engine with one setting, timed on a stream of queries."""

import math
import statistics
import time
from collections.abc import Sequence
from functools import partial

import numpy as np

from bench import timing
from bench.data import Vectors
from bench.engines.base import Answer, Engine, Setting

ROUNDS, FEW_ROUNDS = 7, 5
TURN_SECONDS = 0.12
MIN_CHECKED_QUERIES = 64
# truenear summarises its rows once searches have cost about as much as that does: some 100 single
# queries, or 1,000 in batches. A warm-up ends at whichever of these comes first.
WARM_UP_CALLS, WARM_UP_QUERIES = 150, 1500


class Entrant:
    """Takes `batch` queries per call, going round the pool, and keeps its first answers."""

    def __init__(self, engine: Engine, setting: Setting, pool: Vectors, batch: int, k: int) -> None:
        self.engine = engine
        self.setting = setting
        self.batch = batch
        self.turns: list[float] = []
        self._pool = pool
        self._k = k
        self._position = 0
        self._answers: list[Answer] = []

    def warm_up(self) -> list[float]:
        """Searches until work that the engine puts off is done, and gives each call's time."""
        times = []
        timing.wait_until_idle()
        with self.engine.searching(self.batch, self._k, self.setting) as search:
            for _ in range(min(WARM_UP_CALLS, math.ceil(WARM_UP_QUERIES / self.batch))):
                times.append(timing.seconds_for(partial(search, self._next_queries())))
        self._position = 0  # The answers that are kept are those of the warm engine.
        return times

    def take_turn(self, seconds: float) -> None:
        with self.engine.searching(self.batch, self._k, self.setting) as search:

            def timed_call() -> float:
                queries = self._next_queries()
                start = time.perf_counter()
                answer = search(queries)
                elapsed = time.perf_counter() - start
                if len(self._answers) * self.batch < MIN_CHECKED_QUERIES:
                    self._answers.append(answer)
                return elapsed

            self.turns.append(timing.burst(timed_call, seconds))

    def seconds(self) -> float:
        return statistics.median(self.turns)

    def first_answers(self) -> Answer:
        """The answers to the first queries of the pool, in its order."""
        columns = zip(*self._answers, strict=True)
        return Answer(*(np.concatenate(column)[: len(self._pool)] for column in columns))

    def _next_queries(self) -> Vectors:
        indices = np.arange(self._position, self._position + self.batch)
        # A pool of just one batch would repeat the same call, so it shifts by a query instead.
        self._position += 1 if self.batch == len(self._pool) else self.batch
        return self._pool[indices % len(self._pool)]


def race(entrants: Sequence[Entrant], rounds: int) -> None:
    for entrant in timing.take_turns(entrants, rounds):
        entrant.take_turn(TURN_SECONDS)
