"""`truenear calibrate`."""

import json
import math
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from numpy.typing import NDArray

from truenear import Calibration, FileError, Gallery, InputError, Suspects
from truenear._calibration_plot import plot_format
from truenear._text import printable
from truenear.cli import options
from truenear.cli.destination import open_destination
from truenear.cli.failures import blaming
from truenear.cli.formats import TableWriter, plain_score, plain_values
from truenear.cli.groups import with_groups
from truenear.cli.inputs import GalleryInput, Queries
from truenear.cli.loading import VectorFile
from truenear.cli.progress import reporting
from truenear.cli.reader_flags import StrangerFlags
from truenear.cli.scheduler import require_labels
from truenear.cli.text import tell

_SUSPECT_COLUMNS = ("id", "label", "likely_label", "own_score", "likely_score")


@with_groups
def calibrate(
    gallery_input: GalleryInput,
    stranger_flags: StrangerFlags,
    rate: Annotated[
        float | None,
        typer.Option(
            "--false-accept-rate",
            help="The share of strangers that may get a label. "
            "By default, the strictest that the data supports, down to 0.001.",
        ),
    ] = None,
    strangers_file: Annotated[
        Path | None,
        typer.Option("--strangers", help="A file of vectors of people who are not in GALLERY."),
    ] = None,
    save: Annotated[
        bool, typer.Option("--save", help="Keep the threshold in GALLERY, for `identify`.")
    ] = False,
    plot: Annotated[
        Path | None,
        typer.Option("--plot", help="Draw the scores and errors in a .png, .svg or .pdf file."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Find the threshold for `identify` from GALLERY's own labels, and the rows that look wrong."""
    if rate is not None and not 0 < rate < 1:
        raise typer.BadParameter("must lie between 0 and 1", param_hint="--false-accept-rate")
    if save and not gallery_input.file.is_gallery_file:
        raise typer.BadParameter(
            "this needs a .tn GALLERY; `truenear add` makes one", param_hint="--save"
        )
    if plot is not None:
        _check_plot(plot, *gallery_input.paths, strangers_file)
    with ExitStack() as stack:
        held_out = None
        if strangers_file is not None:
            file = VectorFile(strangers_file, stranger_flags.settings)
            held_out = Queries(stack.enter_context(file.open()))
        gallery = stack.enter_context(gallery_input.open(held_out, "r+" if save else "r"))
        require_labels(gallery, gallery_input.path)
        strangers = None if held_out is None else _all_vectors(held_out, gallery)
        with reporting("Calibrating") as progress:
            calibration = gallery.calibrate(rate, strangers=strangers, progress=progress)
        # First, so that a reader who closes the pipe early still gets the picture.
        if plot is not None:
            calibration.plot(plot)
        if save:
            gallery.threshold = calibration.threshold
            tell(f"Kept the threshold in {gallery_input.path}.")

    facts, suspects = _facts(calibration), _records(calibration.suspects)
    with open_destination(None) as stream:
        if as_json:
            listed = [dict(zip(_SUSPECT_COLUMNS, record, strict=True)) for record in suspects]
            facts |= {"suspects": listed, "same_person": calibration.same_person}
            print(json.dumps(facts), file=stream)
            return
        for name, fact in (facts | {"suspects": len(suspects)}).items():
            print(f"{name}: {'none' if fact is None else fact}", file=stream)
        for one, other in calibration.same_person:
            print(printable(f"same_person: {one!r} and {other!r}"), file=stream)
        TableWriter(stream, _SUSPECT_COLUMNS).write(suspects)


def _all_vectors(strangers: Queries, gallery: Gallery) -> NDArray[np.float32]:
    batches = (batch.vectors for batch in strangers.source.batches())
    vectors = np.concatenate([np.empty((0, strangers.source.dim), np.float32), *batches])
    # With no row to scan, this only checks the vectors, while their file can get the blame.
    with blaming(strangers.path):
        gallery.search(vectors, 1, only_ids=[])
    return vectors


def _check_plot(plot: Path, *inputs: Path | None) -> None:
    options.refuse_overwriting(plot, *inputs)
    try:
        plot_format(plot)
    except InputError as error:
        raise typer.BadParameter(printable(str(error)), param_hint="--plot") from None
    if not plot.parent.is_dir():
        raise FileError(f"cannot write {plot}: there is no such folder")


def _facts(calibration: Calibration) -> dict[str, Any]:
    return {
        "threshold": plain_score(calibration.threshold),
        "target_rate": calibration.target_rate,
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
