"""One engine with one setting, timed on a stream of queries."""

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


class Entrant:
    """Takes `batch` queries per call, going round the pool, and keeps its first answers."""

    def __init__(self, engine: Engine, setting: Setting, pool: Vectors, batch: int, k: int) -> None:
        self.engine = engine
        self.setting = setting
        self.batch = batch
        self.turns: list[float] = []
        self.answers: list[tuple] = []  # Those of the first calls, as the engine gave them.
        self._pool = pool
        self._k = k
        self._position = 0

    def time_once(self) -> float:
        """The time of one call, with no warm-up, which does not count as a turn."""
        queries = self._pool[np.arange(self.batch) % len(self._pool)]
        with self.engine.searching(self.batch, self._k, self.setting) as search:
            timing.wait_until_idle()
            return timing.seconds_for(partial(search, queries))

    def take_turn(self, seconds: float) -> None:
        with self.engine.searching(self.batch, self._k, self.setting) as search:

            def timed_call() -> float:
                queries = self.next_queries()
                start = time.perf_counter()
                answer = search(queries)
                elapsed = time.perf_counter() - start
                if len(self.answers) * self.batch < MIN_CHECKED_QUERIES:
                    self.answers.append(answer)
                return elapsed

            self.turns.append(timing.burst(timed_call, seconds))

    def seconds(self) -> float:
        return statistics.median(self.turns)

    def first_answers(self) -> Answer:
        """The top-k answers to the first queries of the pool, in its order."""
        columns = zip(*self.answers, strict=True)
        return Answer(*(np.concatenate(column)[: len(self._pool)] for column in columns))

    def next_queries(self) -> Vectors:
        indices = np.arange(self._position, self._position + self.batch)
        # A pool of just one batch would repeat the same call, so it shifts by a query instead.
        self._position += 1 if self.batch == len(self._pool) else self.batch
        return self._pool[indices % len(self._pool)]


def race(entrants: Sequence[Entrant], rounds: int) -> None:
    for entrant in timing.take_turns(entrants, rounds):
        entrant.take_turn(TURN_SECONDS)
