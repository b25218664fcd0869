"""What `identify` returns, and tracks of several queries."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truenear import _core
from truenear._errors import InputError
from truenear._keys import Ids, KeyArray, as_ids, is_single
from truenear._lazy import Lazy, LazyResult
from truenear._results import SearchStats
from truenear._tabular import Columns, Lines, cut
from truenear._text import counted

# Indexed by the library's codes.
REASONS = np.array(_core.REASONS, object)
MATCH = _core.REASONS.index("match")


class Matches(LazyResult, Lines):
    """Who each query is. Entry i of every array is about query i or track i, also for a 1-D query.

    The candidate is the label that was weighed, also where it was refused. Where there is no
    candidate or no runner-up, its keys are None and its score is NaN. The table has the columns
    `query` or `track`, `label`, `reason`, `candidate`, `score`, `id`, `runner_up` and
    `runner_up_score`.

    Attributes:
        tracks: The key of each track, in order of first appearance; None without tracks.
    """

    _native: _core.Matches
    tracks: KeyArray | None = None

    def __init__(
        self,
        *,
        reasons: ArrayLike,
        candidate_labels: KeyArray,
        scores: NDArray[np.float32],
        ids: KeyArray,
        provisional: NDArray[np.bool_],
        runner_up_labels: KeyArray,
        runner_up_scores: NDArray[np.float32],
        stats: SearchStats,
        tracks: KeyArray | None = None,
    ) -> None:
        self.reasons = np.asarray(reasons, object)
        self.known = self.reasons == REASONS[MATCH]
        self.candidate_labels = np.asarray(candidate_labels, object)
        self.labels = self.candidate_labels.copy()
        self.labels[~self.known] = None
        self.scores, self.ids, self.provisional = scores, ids, provisional
        self.runner_up_labels = np.asarray(runner_up_labels, object)
        self.runner_up_scores, self.stats, self.tracks = runner_up_scores, stats, tracks

    @Lazy
    def labels(self) -> KeyArray:
        """An object array of labels, with None where the query is unknown."""
        return self._native.labels()

    @Lazy
    def known(self) -> NDArray[np.bool_]:
        """Whether the query was given a label."""
        return np.equal(self._native.reasons(), MATCH)

    @Lazy
    def reasons(self) -> NDArray[np.object_]:
        """One of "match", "no_references", "threshold", "margin" and "taken"."""
        return REASONS[self._native.reasons()]

    @Lazy
    def candidate_labels(self) -> KeyArray:
        """An object array of the labels that were weighed."""
        return self._native.candidate_labels()

    @Lazy
    def scores(self) -> NDArray[np.float32]:
        """The score of the candidate's best row."""
        return self._native.scores()

    @Lazy
    def ids(self) -> KeyArray:
        """The id of the candidate's best row."""
        return self._native.ids()

    @Lazy
    def provisional(self) -> NDArray[np.bool_]:
        """Whether that row is in the annex."""
        return self._native.provisional()

    @Lazy
    def runner_up_labels(self) -> KeyArray:
        """The next best label; under `one_to_one`, for a match, the best that no query got."""
        return self._native.runner_up_labels()

    @Lazy
    def runner_up_scores(self) -> NDArray[np.float32]:
        """The score of the runner-up's best row."""
        return self._native.runner_up_scores()

    @Lazy
    def stats(self) -> SearchStats:
        """The work that the call did."""
        return SearchStats(*self._native.stats())

    def __len__(self) -> int:
        return len(self.scores)

    def _title(self) -> str:
        subjects = counted(len(self), "query" if self.tracks is None else "track")
        return f"Matches: {subjects}, {int(self.known.sum()):,} known"

    def _columns(self, lines: slice) -> Columns:
        names = cut(lines, track=self.tracks) or {"query": np.arange(*lines.indices(len(self)))}
        return names | cut(
            lines,
            label=self.labels,
            reason=self.reasons,
            candidate=self.candidate_labels,
            score=self.scores,
            id=self.ids,
            runner_up=self.runner_up_labels,
            runner_up_score=self.runner_up_scores,
            provisional=self.provisional if self.provisional.any() else None,
        )


def number_tracks(tracks: Ids, count: int) -> tuple[NDArray[np.uintp], KeyArray]:
    """The number of each query's track, and the tracks' keys, in order of first appearance."""
    keys = as_ids(tracks, "tracks")
    if is_single(tracks):
        keys = np.repeat(keys, count)
    if len(keys) != count:
        raise InputError(f"tracks must have a key for each of the {count} queries, not {len(keys)}")
    numbers: dict[int | str, int] = {}
    places = np.array([numbers.setdefault(key, len(numbers)) for key in keys.tolist()], np.uintp)
    return places, np.array(list(numbers), keys.dtype)
