"""The picture of a calibration, made without pyplot, whose state belongs to the caller."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from truenear._errors import InputError, explained
from truenear._extras import require
from truenear._whole_file import whole_file

_KNOWN_COLOUR, _STRANGER_COLOUR = "#0072b2", "#d55e00"
_BINS = 60


class Picture(NamedTuple):
    """What is drawn. Each field is the `Calibration` member of its name."""

    metric: str
    threshold: float
    false_accept_rate: float
    miss_rate: float
    own_scores: NDArray[np.float32]
    stranger_scores: NDArray[np.float32]
    curve: tuple[NDArray[np.float32], NDArray[np.float64], NDArray[np.float64]]


def plot_format(path: Path) -> str:
    """The format that the suffix names. It fails if the picture could not be made."""
    canvas = require("matplotlib.backend_bases", "plot", "plotting").FigureCanvasBase
    formats = sorted(canvas.get_supported_filetypes())
    name = path.suffix[1:].lower()
    if name not in formats:
        raise InputError(f"the name of the plot, {path}, must end in one of .{', .'.join(formats)}")
    return name


def save_plot(picture: Picture, path: Path, gallery_path: Path | None) -> None:
    """The new file is open to nobody who cannot read the gallery's."""
    name = plot_format(path)
    figure = require("matplotlib.figure", "plot", "plotting").Figure(
        figsize=(11, 4.2), dpi=120, layout="constrained"
    )
    scores, errors = figure.subplots(1, 2, sharex=True)
    _draw_scores(scores, picture)
    _draw_errors(errors, picture)
    for axes in (scores, errors):
        axes.axvline(picture.threshold, color="black", linestyle="--", label="threshold")
        axes.set_xlabel(f"score ({picture.metric})")
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=3, frameon=False)
    figure.suptitle(_title(picture))
    try:
        with whole_file(path, [gallery_path]) as stream:
            figure.savefig(stream, format=name)
    except OSError as error:
        raise explained(f"cannot write {path}", error) from error


def _title(picture: Picture) -> str:
    title = (
        f"Threshold {picture.threshold:.4g}: {picture.false_accept_rate:.2%} of strangers accepted"
    )
    if not np.isnan(picture.miss_rate):
        title += f", {picture.miss_rate:.2%} of the known missed"
    return title


def _draw_scores(axes: Any, picture: Picture) -> None:
    # In float64, where scores a few float32 steps apart still make distinct bins.
    own = picture.own_scores[~np.isnan(picture.own_scores)].astype(np.float64)
    other = picture.stranger_scores.astype(np.float64)
    scores = np.concatenate([own, other])
    pad = max(np.abs(scores).max() * 1e-3, 1e-9)
    edges = np.linspace(scores.min() - pad, scores.max() + pad, _BINS + 1)
    axes.hist(own, edges, color=_KNOWN_COLOUR, alpha=0.65, label="own label")
    axes.hist(other, edges, color=_STRANGER_COLOUR, alpha=0.65, label="strangers")
    axes.set(title="Best score of each row, left out", ylabel="rows")


def _draw_errors(axes: Any, picture: Picture) -> None:
    thresholds, false_accept_rates, miss_rates = picture.curve
    axes.step(thresholds, miss_rates, color=_KNOWN_COLOUR, label="known missed")
    axes.step(thresholds, false_accept_rates, color=_STRANGER_COLOUR, label="strangers accepted")
    # The limits come first, since a curve may have no value above zero to scale by.
    axes.set(
        title="Errors at each threshold",
        ylabel="rate",
        ylim=(0.5 / len(picture.stranger_scores), 1.5),
    )
    axes.set_yscale("log")
    axes.grid(alpha=0.3)
