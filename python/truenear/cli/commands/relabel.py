"""`truenear relabel`."""

from typing import Annotated

import typer

from truenear import InputError
from truenear._readers.gallery_file import key_types
from truenear._text import counted
from truenear.cli import inputs, options
from truenear.cli.keys import parse_keys
from truenear.cli.text import tell


def relabel(
    gallery_file: options.GalleryArgument,
    old: Annotated[str, typer.Argument(metavar="OLD", help="The label that the rows have.")],
    new: Annotated[
        str, typer.Argument(metavar="NEW", help="The one that they get. '' takes it away.")
    ],
) -> None:
    """Give the label NEW to every row of GALLERY that has OLD. If NEW is in use, the two merge."""
    with inputs.open_gallery(gallery_file, "r+") as gallery:
        label, *replacement = parse_keys(
            [old, *filter(None, [new])], "labels", key_types(gallery)[1]
        )
        labels = gallery.labels
        ids = gallery.ids[labels == label]
        if not len(ids):
            raise InputError(f"no row has the label {label!r}")
        others = sum(int((labels == other).sum()) for other in replacement if other != label)
        gallery.relabel(ids, replacement[0] if replacement else None)
    merged = f"; {counted(others, 'other row')} had that label already" if others else ""
    tell(f"Relabelled {counted(len(ids), 'row')}{merged}.")
