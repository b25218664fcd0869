"""`truenear remove`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from truenear import Gallery, InputError
from truenear._keys import Key
from truenear._readers.formats import read_keys
from truenear.cli import inputs, options
from truenear.cli.groups import with_groups
from truenear.cli.reader_flags import VectorFlags
from truenear.cli.text import counted, tell

_INTEGER = re.compile(r"[+-]?[0-9]{1,30}")


@with_groups
def remove(
    gallery_file: options.GalleryArgument,
    flags: VectorFlags,
    typed_ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ID]...", help="Put -- before ids that start with a minus."),
    ] = None,
    ids_file: Annotated[
        Path | None, typer.Option("--ids", help="Instead: a file of ids, such as .npy or .txt.")
    ] = None,
) -> None:
    """Remove rows from GALLERY, all or none. `compact` then erases them from the file."""
    if bool(typed_ids) == (ids_file is not None):
        raise typer.BadParameter("give either ids or --ids")
    with inputs.open_gallery(gallery_file, "r+") as gallery:
        before = len(gallery)
        if ids_file is not None:
            typed_ids = list(map(str, read_keys(ids_file, "ids", flags.settings).tolist()))
        gallery.remove(_parse(typed_ids or [], gallery))
        removed = counted(before - len(gallery), "row")
        tell(f"Removed {removed}; {gallery_file} has {len(gallery):,}.")


def _parse(typed_ids: list[str], gallery: Gallery) -> list[Key]:
    id_kind, _ = gallery._native.key_kinds()
    if id_kind != "integer":
        return list(dict.fromkeys(typed_ids))
    for text in typed_ids:
        if not _INTEGER.fullmatch(text):
            raise InputError(f"the gallery's ids are integers, and {text!r} is not one")
    return list(dict.fromkeys(map(int, typed_ids)))
