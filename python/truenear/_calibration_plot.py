"""The picture of a calibration, made without pyplot, whose state belongs to the caller."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from truenear._errors import InputError, explained
from truenear._extras import require
from truenear._whole_file import whole_file

if TYPE_CHECKING:
    from truenear._calibration import Calibration

_KNOWN_COLOUR, _STRANGER_COLOUR = "#0072b2", "#d55e00"
_BINS = 60


def plot_format(path: Path) -> str:
    """The format that the suffix names. It fails if the picture could not be made."""
    canvas = require("matplotlib.backend_bases", "plot", "plotting").FigureCanvasBase
    formats = sorted(canvas.get_supported_filetypes())
    name = path.suffix[1:].lower()
    if name not in formats:
        raise InputError(f"the name of the plot, {path}, must end in one of .{', .'.join(formats)}")
    return name


def save_plot(calibration: "Calibration", path: Path) -> None:
    name = plot_format(path)
    figure = require("matplotlib.figure", "plot", "plotting").Figure(
        figsize=(11, 4.2), dpi=120, layout="constrained"
    )
    scores, errors = figure.subplots(1, 2, sharex=True)
    _draw_scores(scores, calibration)
    _draw_errors(errors, calibration)
    for axes in (scores, errors):
        axes.axvline(calibration.threshold, color="black", linestyle="--", label="threshold")
        axes.set_xlabel(f"score ({calibration.metric})")
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=3, frameon=False)
    figure.suptitle(_title(calibration))
    try:
        with whole_file(path, [calibration._gallery_path]) as stream:
            figure.savefig(stream, format=name)
    except OSError as error:
        raise explained(f"cannot write {path}", error) from error


def _title(calibration: "Calibration") -> str:
    title = (
        f"Threshold {calibration.threshold:.4g}: "
        f"{calibration.false_accept_rate:.2%} of strangers accepted"
    )
    if not np.isnan(calibration.miss_rate):
        title += f", {calibration.miss_rate:.2%} of the known missed"
    return title


def _draw_scores(axes: Any, calibration: "Calibration") -> None:
    # In float64, where scores a few float32 steps apart still make distinct bins.
    own = calibration.own_scores[~np.isnan(calibration.own_scores)].astype(np.float64)
    other = calibration.stranger_scores.astype(np.float64)
    scores = np.concatenate([own, other])
    pad = max(np.abs(scores).max() * 1e-3, 1e-9)
    edges = np.linspace(scores.min() - pad, scores.max() + pad, _BINS + 1)
    axes.hist(own, edges, color=_KNOWN_COLOUR, alpha=0.65, label="own label")
    axes.hist(other, edges, color=_STRANGER_COLOUR, alpha=0.65, label="strangers")
    axes.set(title="Best score of each row, left out", ylabel="rows")


def _draw_errors(axes: Any, calibration: "Calibration") -> None:
    thresholds, false_accept_rates, miss_rates = calibration.curve()
    axes.step(thresholds, miss_rates, color=_KNOWN_COLOUR, label="known missed")
    axes.step(thresholds, false_accept_rates, color=_STRANGER_COLOUR, label="strangers accepted")
    # The limits come first, since a curve may have no value above zero to scale by.
    axes.set(
        title="Errors at each threshold",
        ylabel="rate",
        ylim=(0.5 / len(calibration.stranger_scores), 1.5),
    )
    axes.set_yscale("log")
    axes.grid(alpha=0.3)
