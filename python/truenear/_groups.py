"""What `pairs`, `duplicates` and `cluster` return."""

from dataclasses import dataclass
from typing import SupportsIndex

import numpy as np
from numpy.typing import NDArray

from truenear import _core
from truenear._arguments import as_integer
from truenear._errors import InputError
from truenear._keys import KeyArray
from truenear._lazy import Lazy, LazyResult
from truenear._tabular import Columns, Lines, cut
from truenear._text import counted


class Pairs(LazyResult, Lines):
    """Pairs of rows, best first and then by ids. Entry i of every array is about pair i.

    The table has the columns `left_id`, `right_id`, `score`, `left_label` and `right_label`.
    """

    _native: _core.Pairs

    def __init__(
        self,
        *,
        left_ids: KeyArray,
        right_ids: KeyArray,
        scores: NDArray[np.float32],
        left_labels: KeyArray,
        right_labels: KeyArray,
    ) -> None:
        self.left_ids, self.right_ids, self.scores = left_ids, right_ids, scores
        self.left_labels, self.right_labels = left_labels, right_labels

    @Lazy
    def left_ids(self) -> KeyArray:
        """The lower id of each pair."""
        return self._native.left_ids()

    @Lazy
    def right_ids(self) -> KeyArray:
        """The higher id of each pair."""
        return self._native.right_ids()

    @Lazy
    def scores(self) -> NDArray[np.float32]:
        """The exact scores."""
        return self._native.scores()

    @Lazy
    def left_labels(self) -> KeyArray:
        """The labels of `left_ids`, with None for no label."""
        return self._native.left_labels()

    @Lazy
    def right_labels(self) -> KeyArray:
        """The labels of `right_ids`, with None for no label."""
        return self._native.right_labels()

    def __len__(self) -> int:
        return len(self.scores)

    def _title(self) -> str:
        return f"Pairs: {len(self):,}"

    def _columns(self, lines: slice) -> Columns:
        ids = cut(lines, left_id=self.left_ids, right_id=self.right_ids, score=self.scores)
        return ids | cut(lines, left_label=self.left_labels, right_label=self.right_labels)


@dataclass(frozen=True, eq=False, repr=False)
class Duplicates(Lines):
    """The rows to drop, in the gallery's order. `gallery.remove(found.ids)` drops them.

    The table has the columns `id`, `kept_id`, `score`, `label` and `kept_label`.

    Attributes:
        ids: The rows.
        kept_ids: For each, the best of the earlier rows of its label that are kept.
        scores: The exact scores of the two.
        labels: The rows' labels, with None for no label.
        kept_labels: Those of `kept_ids`.
        clashes: In the same form, the rows that are kept though they are as near a kept row of
            another label. One of the two labels may be wrong.
    """

    ids: KeyArray
    kept_ids: KeyArray
    scores: NDArray[np.float32]
    labels: KeyArray
    kept_labels: KeyArray
    clashes: "Duplicates | None" = None

    @classmethod
    def _of(cls, pairs: _core.Pairs, clashes: _core.Pairs | None = None) -> "Duplicates":
        keys = pairs.left_ids(), pairs.right_ids()
        labels = pairs.left_labels(), pairs.right_labels()
        return cls(*keys, pairs.scores(), *labels, None if clashes is None else cls._of(clashes))

    def __len__(self) -> int:
        return len(self.ids)

    def _title(self) -> str:
        return f"Duplicates: {counted(len(self), 'row')}"

    def _columns(self, lines: slice) -> Columns:
        ids = cut(lines, id=self.ids, kept_id=self.kept_ids, score=self.scores)
        return ids | cut(lines, label=self.labels, kept_label=self.kept_labels)


@dataclass(frozen=True, eq=False, repr=False)
class Clusters(Lines):
    """The cluster of each row, in the gallery's order.

    The table has the columns `id`, `cluster`, `core` and `label`.

    Attributes:
        ids: The rows.
        labels: Their labels, which play no part in clustering.
        clusters: Numbered from 0 in the order of their lowest core id; -1 for noise.
        core: Whether the row has at least `min_size` rows near it, itself included.
    """

    ids: KeyArray
    labels: KeyArray
    clusters: NDArray[np.int64]
    core: NDArray[np.bool_]

    @property
    def count(self) -> int:
        """The number of clusters."""
        return int(self.clusters.max(initial=-1)) + 1

    def members(self, cluster: SupportsIndex) -> KeyArray:
        """The ids of one cluster's rows, or of the noise for -1."""
        number = as_integer(cluster, "cluster")
        if not -1 <= number < self.count:
            raise InputError(f"there is no cluster {number} among {self.count}")
        return self.ids[np.flatnonzero(self.clusters == number)]

    def __len__(self) -> int:
        """The number of rows."""
        return len(self.ids)

    def _title(self) -> str:
        return f"Clusters: {self.count:,} among {counted(len(self), 'row')}"

    def _columns(self, lines: slice) -> Columns:
        return cut(lines, id=self.ids, cluster=self.clusters, core=self.core, label=self.labels)
