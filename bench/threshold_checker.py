"""Checks the answers of calls that take a threshold against cosines in float64."""

import itertools
from collections.abc import Sequence

import numpy as np

from bench.data import Dataset, Vectors
from bench.engines.base import Hits, Names
from bench.identity.people import cosines

CHECKED_QUERIES = 256
SCORE_STEP = 2e-7  # Relative; float64 sums in another order may round to the next float32.
PEER_TOLERANCE = 1e-5  # How far float32 sums may put a score from the true one.


class ThresholdChecker:
    """Checks a spread of the first `answered` queries, given each call's answer in order."""

    def __init__(self, data: Dataset, threshold: float, answered: int) -> None:
        self._threshold = np.float32(threshold)
        sample = np.unique(np.linspace(0, answered - 1, CHECKED_QUERIES, dtype=np.int64))
        self._scores: dict[int, Vectors] = dict(
            zip(sample.tolist(), cosines(data.queries[sample], data.rows), strict=True)
        )

    def hits_per_query(self) -> float:
        return float(np.mean([np.sum(true >= self._threshold) for true in self._scores.values()]))

    def check_hits(self, answers: Sequence[Hits], tolerance: float = 0) -> str | None:
        by_query = [
            (hits.ids[start:stop], hits.scores[start:stop])
            for hits in answers
            for start, stop in itertools.pairwise(hits.offsets)
        ]
        for query, true in self._answered(len(by_query)):
            ids, scores = by_query[query]
            if len(np.unique(ids)) < len(ids) or np.any((ids < 0) | (ids >= len(true))):
                return f"query {query} gave repeated or unknown ids {ids.tolist()}"
            wrong = np.setxor1d(ids, np.flatnonzero(true >= self._threshold))
            if np.any(np.abs(true[wrong] - self._threshold) >= tolerance):
                return f"query {query} wrongly found, or did not find, {wrong.tolist()}"
            if not np.allclose(scores, true[ids], rtol=SCORE_STEP, atol=tolerance):
                return f"query {query} gave scores {scores}, not {true[ids]}"
        return None

    def check_names(self, answers: Sequence[Names], labels: Sequence[str]) -> str | None:
        """A query bears the label and the score of its best row if that passes, or else none."""
        names, scores = map(np.concatenate, zip(*answers, strict=True))
        for query, true in self._answered(len(names)):
            best = int(true.argmax())
            expected = labels[best] if true[best] >= self._threshold else None
            if names[query] != expected:
                return f"query {query} was named {names[query]!r}, not {expected!r}"
            if expected and not np.isclose(scores[query], true[best], rtol=SCORE_STEP, atol=0):
                return f"query {query} gave the score {scores[query]}, not {true[best]}"
        return None

    def _answered(self, count: int) -> list[tuple[int, Vectors]]:
        return [(query, true) for query, true in self._scores.items() if query < count]
