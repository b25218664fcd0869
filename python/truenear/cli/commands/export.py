"""`truenear export`."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import truenear
from truenear._dtypes import FLOAT32
from truenear._text import counted
from truenear.cli import inputs, options
from truenear.cli.destination import scratch_folder
from truenear.cli.exporters import ExportFormat, Outputs, write_gallery, write_source
from truenear.cli.groups import with_groups
from truenear.cli.loading import VectorFile
from truenear.cli.progress import reporting
from truenear.cli.reader_flags import VectorFlags
from truenear.cli.text import tell


@with_groups
def export(
    gallery_file: options.AnyGalleryArgument,
    flags: VectorFlags,
    output: options.OutputOption = None,
    output_format: Annotated[
        ExportFormat | None,
        typer.Option("--format", help="By default, the suffix of --output, or else csv."),
    ] = None,
    ids_file: Annotated[
        Path | None, typer.Option("--ids", help="With npy: write the ids to this .npy file.")
    ] = None,
    labels_file: Annotated[
        Path | None, typer.Option("--labels", help="With npy: write the labels to this .npy file.")
    ] = None,
    salvage: Annotated[
        bool, typer.Option("--salvage", help="Leave out what is damaged, and say what was lost.")
    ] = False,
) -> None:
    """Write out the vectors, ids, labels and metadata of GALLERY."""
    outputs = Outputs(output_format or ExportFormat.of(output), output, ids_file, labels_file)
    file = VectorFile(gallery_file, replace(flags.settings, dtype=FLOAT32))
    outputs.check(file.paths)
    if not file.is_gallery_file:
        if salvage or outputs.format is ExportFormat.TN:
            raise typer.BadParameter("this needs a .tn GALLERY; `truenear add` makes one")
        with file.open() as source:
            write_source(source, outputs)
    elif not salvage:
        _export(gallery_file, outputs)
    elif outputs.format is ExportFormat.TN and output is not None:
        _tell_losses(_salvage(gallery_file, output))
    else:
        with tempfile.TemporaryDirectory(prefix=".truenear-", dir=scratch_folder(output)) as folder:
            sound_rows = Path(folder, "salvaged.tn")
            report = _salvage(gallery_file, sound_rows)
            _export(sound_rows, outputs)
        _tell_losses(report)


def _export(path: Path, outputs: Outputs) -> None:
    with inputs.open_gallery(path) as gallery:
        write_gallery(path, gallery, outputs)


def _salvage(path: Path, destination: Path) -> truenear.FileReport:
    with reporting("Salvaging") as progress:
        return truenear.salvage(path, destination, progress=progress)


def _tell_losses(report: truenear.FileReport) -> None:
    for line in (*report.damage, *(f"Note: {note}" for note in report.notes)):
        tell(line)
    tell(f"Salvaged {counted(report.rows, 'row')}{'' if report.damage else '; nothing was lost'}.")
