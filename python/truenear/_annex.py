"""Provisional rows, and the policy that admits them."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truenear import _core
from truenear._arguments import Progress, as_count, as_number, as_progress, describe
from truenear._dtypes import RowType
from truenear._errors import InputError
from truenear._identity import MATCH, REASONS
from truenear._keys import Ids, KeyArray, Labels, as_ids, as_labels, to_native
from truenear._lazy import Lazy, LazyResult
from truenear._setup import as_model
from truenear._tabular import Columns, Lines, cut
from truenear._text import counted
from truenear._vectors import count_vectors


@dataclass(frozen=True)
class PromotionPolicy:
    """Admits a vector only if the permanent rows alone identify it as its label.

    The new row then names a query only where it meets `threshold` too, so that it gives strangers
    no more chances at a looser one.

    Attributes:
        threshold: As in `identify`, and usually stricter than the one used there.
        margin: As in `identify`.
        duplicate_threshold: A vector that scores this well against any row of its label adds
            nothing. By default nine tenths of the way from `threshold` to a perfect score; "dot"
            has no perfect score, and so no default.
        most_per_label: How many provisional rows a label may have.
    """

    threshold: float
    margin: float = 0.0
    duplicate_threshold: float | None = None
    most_per_label: int = 16

    def __post_init__(self) -> None:
        scores = ["threshold", "margin"]
        if self.duplicate_threshold is not None:
            scores.append("duplicate_threshold")
        for name in scores:
            score = as_number(getattr(self, name), name)
            if not math.isfinite(score):
                raise InputError(f"{name} must be finite, not {score}")
            object.__setattr__(self, name, score)
        if self.margin < 0:
            raise InputError(f"margin must be at least 0, not {self.margin}")
        object.__setattr__(self, "most_per_label", as_count(self.most_per_label, "most_per_label"))


class Promotions(LazyResult, Lines):
    """What became of each vector given to `promote`, in the columns `promoted`, `reason`, `id`."""

    _native: _core.Promotions

    def __init__(self, *, reasons: ArrayLike, ids: KeyArray) -> None:
        self.reasons, self.ids = np.asarray(reasons, object), ids
        self.promoted = self.reasons == REASONS[MATCH]

    @Lazy
    def promoted(self) -> NDArray[np.bool_]:
        """Whether the vector went into the annex."""
        return np.equal(self._native.reasons(), MATCH)

    @Lazy
    def reasons(self) -> NDArray[np.object_]:
        """Each is "match" where the vector was promoted, or else why the policy refused it."""
        return REASONS[self._native.reasons()]

    @Lazy
    def ids(self) -> KeyArray:
        """The id of the new row; None where there is none."""
        return self._native.ids()

    def __len__(self) -> int:
        return len(self.promoted)

    def _title(self) -> str:
        return f"Promotions: {int(self.promoted.sum()):,} of {counted(len(self), 'vector')}"

    def _columns(self, lines: slice) -> Columns:
        return cut(lines, promoted=self.promoted, reason=self.reasons, id=self.ids)


class Annex:
    """A gallery's provisional rows, as `Gallery.annex` gives them.

    `search`, `search_range` and `identify` see them. No other call does, and no file, until they
    are committed. A gallery that is open for reading only has an annex too.

    A provisional row depends on the nearest permanent row of its label. It is relabelled with that
    row, and removed with it unless the label has another row that would have admitted it.
    `len(annex)` counts the rows.
    """

    def __init__(self, native: _core.Gallery, row_type: RowType) -> None:
        self._native, self._type = native, row_type

    @property
    def ids(self) -> KeyArray:
        """A copy of the ids, in order of promotion."""
        return self._native.annex_ids()

    @property
    def labels(self) -> KeyArray:
        """A copy of the labels, in the order of `ids`."""
        return self._native.annex_labels()

    @property
    def vectors(self) -> NDArray[Any]:
        """A copy of the vectors, in the order of `ids`."""
        return self._type.typed(self._native.annex_vectors())

    def __len__(self) -> int:
        return self._native.annex_size()

    def __repr__(self) -> str:
        try:
            return f"<truenear.Annex of {len(self)} rows>"
        except InputError:
            return "<truenear.Annex, closed>"

    def promote(
        self,
        vectors: ArrayLike,
        labels: Labels,
        ids: Ids | None = None,
        *,
        policy: PromotionPolicy | None = None,
        model: str | None = None,
        progress: Progress | None = None,
    ) -> Promotions:
        """Adds provisional rows, which the very next search sees.

        Without a policy every vector is promoted and needs a label. With one, those whose label is
        None are passed over, so `Matches.labels` can be given as it is. Without `ids` the rows get
        the next default ids, or "annex-0", "annex-1"... where ids are strings.
        """
        rows = self._type.rows(vectors)
        promotions = self._native.promote(
            rows,
            None if ids is None else to_native(as_ids(ids)),
            _native_labels(labels, rows),
            None if policy is None else _native_policy(policy),
            None if model is None else as_model(model),
            None if progress is None else as_progress(progress),
        )
        return Promotions._around(promotions)

    def commit(self, *, progress: Progress | None = None) -> None:
        """Makes all the rows permanent, with their ids. It is an error inside a transaction."""
        self._native.commit_annex(as_progress(progress))

    def clear(self, *, progress: Progress | None = None) -> None:
        """Drops all the rows."""
        self._native.clear_annex(as_progress(progress))

    def _restore(
        self,
        vectors: NDArray[Any],
        ids: KeyArray | None,
        labels: KeyArray,
        thresholds: NDArray[np.float32],
    ) -> None:
        """Puts back a copy's rows, each held to its policy's threshold. NaN stands for none."""
        limits = (None if math.isnan(each) else each for each in thresholds.tolist())
        span = slice(0, 0)
        for limit, run in itertools.groupby(limits):
            span = slice(span.stop, span.stop + len(list(run)))
            policy = None if limit is None else (limit, 0.0, None, 0, True)
            some_ids = None if ids is None else to_native(ids[span])
            self._native.promote(
                self._type.rows(vectors[span]),
                some_ids,
                to_native(labels[span]),
                policy,
                None,
                None,
            )


def _native_labels(labels: Labels, rows: NDArray[Any]) -> _core.Keys:
    # This runs once for each frame of a film, where checking each label in Python would show.
    items = labels.tolist() if type(labels) is np.ndarray and labels.dtype.kind in "iOU" else labels
    keys = _core.Keys.plain(items) if type(items) is list else None
    return to_native(as_labels(labels, count_vectors(rows))) if keys is None else keys


def _native_policy(policy: PromotionPolicy) -> tuple[float, float, float | None, int, bool]:
    if not isinstance(policy, PromotionPolicy):
        raise InputError(f"policy must be a PromotionPolicy, not {describe(policy)}")
    return policy.threshold, policy.margin, policy.duplicate_threshold, policy.most_per_label, False
