"""The film's job as a careful user of NumPy would do it: one SGEMM a frame, and no copies."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import numpy as np
from numpy.typing import NDArray

from bench.data import Ids, Vectors
from bench.engines.base import Setting, split_evenly
from bench.errors import require
from bench.identity import film, people
from bench.identity.film import Film, Outcome

threadpoolctl = require("threadpoolctl")


class NumpyLoop:
    """Takes a setting of `bench.matmul`. Faces come with unit length, so it normalises nothing."""

    def __init__(self, movie: Film, threads: int, setting: Setting) -> None:
        self._threads, self._setting = threads, setting
        self._permanent = self._count = len(movie.references)
        cast = int(movie.people.max()) + 1
        capacity = self._count + cast * film.MOST_PER_LABEL
        self._rows = np.zeros((capacity, people.DIM), np.float32, order=setting["order"])
        self._rows[: self._count] = movie.references
        self._people = np.resize(movie.people, capacity)
        self._names = np.array(people.names(np.arange(cast)), object)
        self._own = np.argsort(movie.people).reshape(cast, -1)
        # Each person's rows. Until a promotion fills a place, it repeats the first.
        self._columns = np.hstack([self._own, self._own[:, [0] * film.MOST_PER_LABEL]])
        self._promotions = np.zeros(cast, np.int64)
        self._by_face, self._by_row = np.zeros((2, film.MOST_FACES * capacity), np.float32)

    @contextmanager
    def playing(self) -> Iterator[Callable[[Vectors], Outcome]]:
        with (
            threadpoolctl.threadpool_limits(1 if self._setting["split"] else self._threads, "blas"),
            ThreadPoolExecutor(self._threads) as pool,
        ):
            yield partial(self._play, pool)

    def _play(self, pool: ThreadPoolExecutor, faces: Vectors) -> Outcome:
        scores = self._by_face[: len(faces) * self._count].reshape(len(faces), -1)
        own, *others = split_evenly(self._count, self._threads if self._setting["split"] else 1)
        pending = [pool.submit(self._multiply, faces, share, scores) for share in others]
        self._multiply(faces, own, scores)
        for future in pending:
            future.result()

        provisional = scores[:, self._permanent :]
        provisional[provisional < film.PROMOTION_THRESHOLD] = -np.inf
        best, best_scores, second, second_scores = self._top_two(scores, self._columns)
        known = (best_scores >= film.THRESHOLD) & (best_scores - second_scores >= film.MARGIN)
        hopeful = known & (best_scores >= film.PROMOTION_THRESHOLD)
        hopeful &= self._promotions[best] < film.MOST_PER_LABEL
        if hopeful.any():
            self._promote(faces, scores, best, hopeful)
        labels = np.where(known, self._names[best], None)
        return Outcome(labels, best_scores, self._names[second], second_scores, hopeful)

    def _multiply(self, faces: Vectors, share: range, scores: Vectors) -> None:
        rows, out = self._rows[share.start : share.stop], scores[:, share.start : share.stop]
        if self._setting["first"] == "queries":
            np.matmul(faces, rows.T, out=out)
        else:
            by_row = self._by_row[share.start * len(faces) : share.stop * len(faces)]
            np.copyto(out, np.matmul(rows, faces.T, out=by_row.reshape(len(rows), -1)).T)

    def _top_two(self, scores: Vectors, columns: Ids) -> tuple[Ids, Vectors, Ids, Vectors]:
        """Two passes of argmax, the second with the winner hidden, need no maximum per label."""
        faces = np.arange(len(scores))
        best = scores.argmax(axis=1)
        hidden = faces[:, None], columns[self._people[best]]
        kept = scores[hidden]
        scores[hidden] = -np.inf
        second = scores.argmax(axis=1)
        scores[hidden] = kept
        return self._people[best], scores[faces, best], self._people[second], scores[faces, second]

    def _promote(
        self, faces: Vectors, scores: Vectors, named: Ids, hopeful: NDArray[np.bool_]
    ) -> None:
        """Judges by the scores that the frame already has, and unsets those that it refuses."""
        chosen = np.flatnonzero(hopeful)
        best, anchor, _, rival = self._top_two(scores[chosen, : self._permanent], self._own)
        passes = (best == named[chosen]) & (anchor >= film.PROMOTION_THRESHOLD)
        passes &= anchor - rival >= film.PROMOTION_MARGIN
        hopeful[:] = False
        for face in chosen[passes]:
            person = named[face]
            if self._promotions[person] == film.MOST_PER_LABEL:
                continue
            if (self._rows[self._columns[person]] @ faces[face]).max() >= film.DUPLICATE_THRESHOLD:
                continue
            self._rows[self._count], self._people[self._count] = faces[face], person
            self._promotions[person] += 1
            self._columns[person, -self._promotions[person]] = self._count
            self._count += 1
            hopeful[face] = True
