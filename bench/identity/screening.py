"""The film, played by truenear and by the NumPy loop, which take turns reel by reel."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from bench import timing
from bench.data import Vectors
from bench.engines.base import Setting
from bench.errors import require
from bench.identity import film, people
from bench.identity.film import Film, Outcome
from bench.identity.rows import add_row
from bench.report import Table, progress
from bench.suites import Options

truenear = require("truenear")

SPEEDUP = 3
REELS = 20
TRIAL_FRAMES, TRIAL_ROUNDS = 60, 3
SUMMARIES = {
    "film/total": np.sum,
    "film/median": np.median,
    "film/p99": partial(np.percentile, q=99),
}


class TruenearLoop:
    def __init__(self, movie: Film, threads: int) -> None:
        self._gallery = truenear.Gallery(people.DIM, "cosine", "cpu", threads)
        self._gallery.add(movie.references, labels=people.names(movie.people))
        self._gallery.optimize()
        self._policy = truenear.PromotionPolicy(
            film.PROMOTION_THRESHOLD,
            film.PROMOTION_MARGIN,
            film.DUPLICATE_THRESHOLD,
            film.MOST_PER_LABEL,
        )

    @contextmanager
    def playing(self) -> Iterator[Callable[[Vectors], Outcome]]:
        yield self._play

    def _play(self, faces: Vectors) -> Outcome:
        found = self._gallery.identify(faces, film.THRESHOLD, film.MARGIN)
        promoted = self._gallery.annex.promote(faces, found.labels, policy=self._policy).promoted
        return Outcome(
            found.labels, found.scores, found.runner_up_labels, found.runner_up_scores, promoted
        )


class Screening:
    """One loop's way through the film, with the time and the outcome of each frame."""

    def __init__(self, loop: TruenearLoop) -> None:
        self.times: list[float] = []
        self.outcomes: list[Outcome] = []
        self._loop = loop

    def play(self, frames: list[Vectors]) -> None:
        timing.wait_until_idle()
        with self._loop.playing() as play:
            for faces in frames:
                start = time.perf_counter()
                outcome = play(faces)
                self.times.append(time.perf_counter() - start)
                self.outcomes.append(outcome)

    def column(self, field: str) -> np.ndarray:
        return np.concatenate([getattr(outcome, field) for outcome in self.outcomes])


def measure(table: Table, options: Options) -> None:
    if not any(map(options.selects, SUMMARIES)):
        return
    progress("identity film")
    movie = film.make()
    ours = Screening(TruenearLoop(movie, options.threads))
    setting, theirs = ({}, None) if options.alone else _fastest_numpy(movie, options.threads)
    screenings = [ours, theirs] if theirs else [ours]
    reel = -(-len(movie.frames) // REELS)
    for screening in timing.take_turns(screenings, REELS):
        screening.play(movie.frames[len(screening.times) :][:reel])

    table.check("film", film.check(movie, ours.outcomes))
    for case, summary in SUMMARIES.items():
        times = float(summary(ours.times)), "NumPy", theirs and float(summary(theirs.times))
        add_row(table, case, movie.references, *times, speedup=SPEEDUP * (summary is np.sum))
    labels = ours.column("labels")
    table.notes.append(
        f"film: {len(movie.frames):,} frames of 1 to {film.MOST_FACES} faces, each identified and "
        f"offered to a promotion policy. Of {len(labels):,} faces, {np.count_nonzero(labels):,} "
        f"were named and {ours.column('promoted').sum():,} promoted."
    )
    if theirs:
        differ = labels != theirs.column("labels")
        differ |= ours.column("promoted") != theirs.column("promoted")
        table.notes.append(
            f"film: NumPy names or promotes {differ.sum():,} faces differently. It is fastest with "
            f"{', '.join(f'{key}={value}' for key, value in setting.items())}."
        )
        if problem := film.check(movie, theirs.outcomes):
            table.notes.append(f"film: NumPy is WRONG: {problem}")


def _fastest_numpy(movie: Film, threads: int) -> tuple[Setting, Screening]:
    from bench import matmul
    from bench.identity.numpy_loop import NumpyLoop

    settings = matmul.settings(threads)
    best = [np.inf] * len(settings)
    for index in timing.take_turns(range(len(settings)), TRIAL_ROUNDS):
        trial = Screening(NumpyLoop(movie, threads, settings[index]))
        trial.play(movie.frames[:TRIAL_FRAMES])
        best[index] = min(best[index], sum(trial.times))
    setting = settings[int(np.argmin(best))]
    return setting, Screening(NumpyLoop(movie, threads, setting))
