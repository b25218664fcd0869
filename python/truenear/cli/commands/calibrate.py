"""`truenear calibrate`."""

import json
import math
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from truenear import Calibration, FileError, InputError, Suspects
from truenear._calibration_plot import plot_format
from truenear._text import printable
from truenear.cli import options
from truenear.cli.destination import open_destination
from truenear.cli.formats import TableWriter, plain_values
from truenear.cli.groups import with_groups
from truenear.cli.inputs import GalleryInput
from truenear.cli.progress import reporting
from truenear.cli.scheduler import require_labels

_SUSPECT_COLUMNS = ("id", "label", "likely_label", "own_score", "likely_score")


@with_groups
def calibrate(
    gallery_input: GalleryInput,
    rate: Annotated[
        float,
        typer.Option("--false-accept-rate", help="The share of strangers that may get a label."),
    ] = 1e-3,
    plot: Annotated[
        Path | None,
        typer.Option("--plot", help="Draw the scores and errors in a .png, .svg or .pdf file."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Find the threshold for `identify` from GALLERY's own labels, and the rows that look wrong."""
    if not 0 < rate < 1:
        raise typer.BadParameter("must lie between 0 and 1", param_hint="--false-accept-rate")
    if plot is not None:
        _check_plot(plot, gallery_input)
    with gallery_input.open() as gallery, reporting("Calibrating") as progress:
        require_labels(gallery, gallery_input.path)
        calibration = gallery.calibrate(rate, progress=progress)
    # First, so that a reader who closes the pipe early still gets the picture.
    if plot is not None:
        calibration.plot(plot)

    facts, suspects = _facts(calibration), _records(calibration.suspects)
    with open_destination(None) as stream:
        if as_json:
            listed = [dict(zip(_SUSPECT_COLUMNS, record, strict=True)) for record in suspects]
            print(json.dumps(facts | {"suspects": listed}), file=stream)
            return
        for name, fact in (facts | {"suspects": len(suspects)}).items():
            print(f"{name}: {'none' if fact is None else fact}", file=stream)
        TableWriter(stream, _SUSPECT_COLUMNS).write(suspects)


def _check_plot(plot: Path, gallery_input: GalleryInput) -> None:
    options.refuse_overwriting(plot, *gallery_input.paths)
    try:
        plot_format(plot)
    except InputError as error:
        raise typer.BadParameter(printable(str(error)), param_hint="--plot") from None
    if not plot.parent.is_dir():
        raise FileError(f"cannot write {plot}: there is no such folder")


def _facts(calibration: Calibration) -> dict[str, Any]:
    return {
        "threshold": plain_values(np.array([calibration.threshold], np.float32))[0],
        "false_accept_rate": calibration.false_accept_rate,
        "miss_rate": None if math.isnan(calibration.miss_rate) else calibration.miss_rate,
        "labelled_rows": len(calibration.ids),
        "rows_needed": calibration.rows_needed,
        "enough_data": calibration.enough_data,
    }


def _records(suspects: Suspects) -> list[tuple[Any, ...]]:
    keys = suspects.ids, suspects.labels, suspects.likely_labels
    columns = map(plain_values, (*keys, suspects.own_scores, suspects.likely_scores))
    return list(zip(*columns, strict=True))
