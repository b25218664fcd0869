"""`truenear remove`."""

from pathlib import Path
from typing import Annotated

import typer

from truenear._readers.gallery_file import key_types
from truenear._readers.key_files import read_keys
from truenear._text import counted
from truenear.cli import inputs, options
from truenear.cli.filters import WhereOption, parse_where, require_where
from truenear.cli.groups import with_groups
from truenear.cli.keys import parse_keys
from truenear.cli.reader_flags import VectorFlags
from truenear.cli.text import tell


@with_groups
def remove(
    gallery_file: options.GalleryArgument,
    flags: VectorFlags,
    typed_ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="ID", help="Put -- before ids that start with a minus."),
    ] = None,
    ids_file: Annotated[
        Path | None, typer.Option("--ids", help="Instead: a file of ids, such as .npy or .txt.")
    ] = None,
    typed_labels: Annotated[
        list[str] | None,
        typer.Option("--label", help="Instead: every row with this label. It may be repeated."),
    ] = None,
    typed_where: WhereOption = None,
    missing_ok: Annotated[
        bool, typer.Option("--missing-ok", help="Pass over ids and labels that no row has.")
    ] = False,
) -> None:
    """Remove rows from GALLERY, all or none, and erase them from the file."""
    if sum(map(bool, (typed_ids, ids_file, typed_labels, typed_where))) != 1:
        raise typer.BadParameter("give one of ids, --ids and --label, or --where")
    where = parse_where(typed_where)
    with inputs.open_gallery(gallery_file, "r+") as gallery:
        if ids_file is not None:
            typed_ids = list(map(str, read_keys(ids_file, "ids", flags.settings).values.tolist()))
        id_type, label_type = key_types(gallery)
        if where is not None:
            require_where(gallery, where)
        count = gallery.remove(
            None if typed_ids is None else parse_keys(typed_ids, "ids", id_type),
            labels=parse_keys(typed_labels, "labels", label_type) if typed_labels else None,
            where=where,
            missing_ok=missing_ok,
        )
        tell(f"Removed {counted(count, 'row')}; {gallery_file} has {len(gallery):,}.")
