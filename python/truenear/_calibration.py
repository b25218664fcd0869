"""What `calibrate` returns."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from truenear import _core
from truenear._arguments import FilePath, as_path
from truenear._calibration_plot import Picture, save_plot
from truenear._keys import KeyArray
from truenear._tabular import Columns, Lines, Tabular, cut
from truenear._text import counted


@dataclass(frozen=True, eq=False, repr=False)
class Suspects(Lines):
    """The rows that look mislabelled, the most suspect first.

    Attributes:
        ids: The rows.
        labels: The labels that they have.
        likely_labels: The labels that they are nearest to.
        own_scores: The best score among the other rows of their own label.
        likely_scores: The best score among the rows of the likely label.
    """

    ids: KeyArray
    labels: KeyArray
    likely_labels: KeyArray
    own_scores: NDArray[np.float32]
    likely_scores: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.ids)

    def _title(self) -> str:
        return f"Suspects: {counted(len(self), 'row')}"

    def _columns(self, lines: slice) -> Columns:
        keys = cut(lines, id=self.ids, label=self.labels, likely_label=self.likely_labels)
        return keys | cut(lines, own_score=self.own_scores, likely_score=self.likely_scores)


class ErrorCurve(NamedTuple):
    """`false_accept_rates` and `miss_rates` at `thresholds`, from the loosest to the strictest."""

    thresholds: NDArray[np.float32]
    false_accept_rates: NDArray[np.float64]
    miss_rates: NDArray[np.float64]


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Tabular):
    """A threshold for a gallery, from leaving each labelled row out in turn.

    Against the other labels a row stands for a stranger, and against the rest of its own label for
    someone who is known. The arrays have an entry for each labelled row, in the gallery's order.
    The table has the columns `id`, `label`, `own_score`, `other_score`, `other_id` and
    `other_label`.

    Attributes:
        threshold: The loosest that accepts strangers at no more than `target_rate`.
        false_accept_rate: The share of the strangers that it accepts.
        miss_rate: The share of the known that are not named rightly; NaN if there are none.
        rows_needed: The fewest strangers that support `target_rate`.
        target_rate: The rate that was asked for, or else the strictest that the data supports.
        metric: The gallery's.
        ids: The labelled rows.
        labels: Their labels.
        own_scores: The best score among the label's other rows; NaN if it has none.
        other_scores: The best score among the rows of other labels.
        other_ids: That row.
        other_labels: Its label.
        suspects: The rows that look mislabelled.
        same_person: Pairs of labels that look like one person, and were counted as one.
        stranger_scores: The best score of each held-out stranger, or else `other_scores`.
    """

    threshold: float
    false_accept_rate: float
    miss_rate: float
    rows_needed: int
    target_rate: float
    metric: str
    ids: KeyArray
    labels: KeyArray
    own_scores: NDArray[np.float32]
    other_scores: NDArray[np.float32]
    other_ids: KeyArray
    other_labels: KeyArray
    suspects: Suspects
    same_person: list[tuple[int | str, int | str]]
    stranger_scores: NDArray[np.float32]
    _gallery_path: Path | None = None

    @classmethod
    def _of(cls, native: _core.Calibration, metric: str, path: Path | None) -> "Calibration":
        ids, labels, other_labels = native.ids(), native.labels(), native.other_labels()
        own, other, places = native.own_scores(), native.other_scores(), native.suspects()
        suspects = Suspects(
            ids[places], labels[places], other_labels[places], own[places], other[places]
        )
        arrays = ids, labels, own, other, native.other_ids(), other_labels
        same_person = list(zip(native.same_person_left(), native.same_person_right(), strict=True))
        strangers = native.stranger_scores()
        return cls(*native.summary(), metric, *arrays, suspects, same_person, strangers, path)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The first release's pickles lack these.
        earlier = {"target_rate": 3 / state["rows_needed"], "same_person": []}
        vars(self).update(earlier | {"stranger_scores": state["other_scores"]} | state)

    def _title(self) -> str:
        return (
            f"Calibration: threshold={np.float32(self.threshold)}, "
            f"target_rate={self.target_rate:.3g}, false_accept_rate={self.false_accept_rate:.3g}, "
            f"miss_rate={self.miss_rate:.3g}, {counted(len(self.suspects), 'suspect')}, "
            f"{counted(len(self.same_person), 'pair')} in same_person"
        )

    def _columns(self, lines: slice) -> Columns:
        own = cut(lines, id=self.ids, label=self.labels, own_score=self.own_scores)
        other = cut(lines, other_score=self.other_scores, other_id=self.other_ids)
        return own | other | cut(lines, other_label=self.other_labels)

    @property
    def enough_data(self) -> bool:
        """Whether there are `rows_needed` strangers. `calibrate` refuses fewer."""
        return len(self.stranger_scores) >= self.rows_needed

    def curve(self) -> ErrorCurve:
        """The rates at every score that occurs. A tie with another label counts as a miss."""
        sign = np.float32(1 if self.metric in ("cosine", "dot") else -1)
        own, strangers = sign * self.own_scores, sign * self.stranger_scores
        known = own[~np.isnan(own)]
        levels = np.unique(np.concatenate([known, strangers]))
        false_accept_rates = _count_reaching(levels, strangers) / len(strangers)
        other = np.nan_to_num(sign * self.other_scores, nan=-np.inf)
        misses = len(known) - _count_reaching(levels, own[own > other])
        miss_rates = misses / len(known) if len(known) else np.full(len(levels), np.nan)
        return ErrorCurve(sign * levels, false_accept_rates, miss_rates)

    def plot(self, path: FilePath) -> None:
        """Draws both score distributions and the error curve. It needs the `plot` extra.

        The suffix chooses the format, such as .png, .svg or .pdf. The file appears whole or not
        at all.
        """
        picture = Picture(
            metric=self.metric,
            threshold=self.threshold,
            false_accept_rate=self.false_accept_rate,
            miss_rate=self.miss_rate,
            own_scores=self.own_scores,
            stranger_scores=self.stranger_scores,
            curve=self.curve(),
        )
        save_plot(picture, Path(os.fsdecode(as_path(path))), self._gallery_path)


def _count_reaching(levels: NDArray[np.float32], values: NDArray[np.float32]) -> NDArray[np.intp]:
    return len(values) - np.searchsorted(np.sort(values), levels)
