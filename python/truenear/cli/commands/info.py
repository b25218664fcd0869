"""`truenear info`."""

import json
from typing import Annotated

import typer

from truenear._text import printable
from truenear.cli import inputs, options
from truenear.cli.destination import open_destination


def info(
    gallery_file: options.GalleryArgument,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show what GALLERY holds."""
    with inputs.open_gallery(gallery_file) as gallery:
        id_kind, label_kind = gallery._native.key_kinds()
        facts = {
            "rows": len(gallery),
            "dim": gallery.dim,
            "metric": gallery.metric,
            "model": gallery.model,
            "ids": id_kind,
            "labels": label_kind,
            "next_id": gallery._native.next_id(),
            "removed": gallery._native.removed(),
            "bytes": gallery_file.stat().st_size,
        }
    lines = (f"{name}: {'none' if fact is None else fact}" for name, fact in facts.items())
    with open_destination(None) as stream:
        print(json.dumps(facts) if as_json else "\n".join(map(printable, lines)), file=stream)
