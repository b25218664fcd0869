"""`truenear verify`."""

import typer

import truenear
from truenear._text import counted
from truenear.cli import options
from truenear.cli.progress import reporting
from truenear.cli.text import tell


def verify(gallery_file: options.GalleryArgument) -> None:
    """Check all of GALLERY. After damage, `export --salvage` saves what is sound."""
    try:
        with reporting("Verifying") as progress:
            report = truenear.verify(gallery_file, progress=progress)
    except truenear.FileError as error:
        # Unlike other failures, this has a line for each place.
        for line in str(error).split("\n"):
            tell(f"truenear: {line}")
        raise typer.Exit(1) from None
    for note in report.notes:
        tell(f"Note: {note}")
    tell(f"{gallery_file} is sound, with {counted(report.rows, 'row')}.")
