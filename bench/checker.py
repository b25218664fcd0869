"""Checks the answers to the first queries of a pool, at a cost that stays bounded."""

from functools import cached_property

import numpy as np

from bench.data import Dataset, Ids
from bench.engines.base import Answer
from bench.engines.truenear_gallery import TruenearGallery
from bench.entrant import MIN_CHECKED_QUERIES
from bench.oracle import Oracle

SPREAD_QUERIES = 192
REFERENCE_QUERIES = 4


class Checker:
    """Checks the first queries, and a spread of the others among the `answered`.

    Where `data` holds only the rows that can be in an answer, `row_ids` gives their rising ids.
    """

    def __init__(
        self, data: Dataset, k: int, answered: int, threads: int, row_ids: Ids | None = None
    ) -> None:
        self._data, self._k, self._threads, self._row_ids = data, k, threads, row_ids
        spread = np.linspace(0, answered - 1, SPREAD_QUERIES, dtype=np.int64)
        self._sample = np.union1d(np.arange(min(answered, MIN_CHECKED_QUERIES)), spread)
        self._oracle = Oracle(data.rows, data.queries[self._sample], data.metric, k)

    def checked(self, ids: Ids) -> Ids:
        """Which queries of an answer get checked."""
        return self._sample[self._sample < len(ids)]

    def check_truenear(self, answer: Answer) -> str | None:
        """The true ids and scores, and for a few queries the bits of the `reference` back end."""
        ids = answer.ids
        if self._row_ids is not None:
            if not np.isin(ids, self._row_ids).all():
                return f"ids {np.setdiff1d(ids, self._row_ids)[:5].tolist()} cannot be right"
            ids = np.searchsorted(self._row_ids, ids)
        sample = self.checked(ids)
        if problem := self._oracle.check_exact(ids[sample], answer.scores[sample]):
            return f"sampled {problem}"
        few = np.linspace(0, len(ids) - 1, REFERENCE_QUERIES, dtype=np.int64)
        expected = self._reference.search(self._data.queries[few], self._k)
        for ours, theirs in ((ids, expected.ids), (answer.scores, expected.scores)):
            if ours[few].tobytes() != theirs.tobytes():
                return f"queries {few.tolist()} differ in bits from the reference back end"
        return None

    def check_peer(self, ids: Ids) -> str | None:
        problem = self._oracle.check_up_to_near_ties(ids[self.checked(ids)])
        return problem and f"sampled {problem}"

    @cached_property
    def _reference(self) -> TruenearGallery:
        return TruenearGallery(self._data.rows, self._data.metric, self._threads, "reference")
