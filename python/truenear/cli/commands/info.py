"""`truenear info`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from truenear._dtypes import DTYPES
from truenear._text import printable
from truenear.cli import inputs, options
from truenear.cli.destination import open_destination
from truenear.cli.formats import plain_score
from truenear.cli.groups import with_groups
from truenear.cli.loading import VectorFile
from truenear.cli.reader_flags import VectorFlags

_KINDS = {int: "integer", str: "string", None: None}


@with_groups
def info(
    gallery_file: options.AnyGalleryArgument,
    flags: VectorFlags,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show what GALLERY holds."""
    file = VectorFile(gallery_file, flags.settings)
    facts = _gallery_facts(gallery_file) if file.is_gallery_file else _vector_file_facts(file)
    facts["bytes"] = sum(path.stat().st_size for path in file.paths if path.is_file())
    lines = (f"{name}: {'none' if fact is None else fact}" for name, fact in facts.items())
    with open_destination(None) as stream:
        print(json.dumps(facts) if as_json else "\n".join(map(printable, lines)), file=stream)


def _gallery_facts(path: Path) -> dict[str, object]:
    with inputs.open_gallery(path) as gallery:
        id_kind, label_kind = gallery._native.key_kinds()
        return {
            "rows": len(gallery),
            "dim": gallery.dim,
            "dtype": gallery.dtype,
            "metric": gallery.metric,
            "model": gallery.model,
            "threshold": None if gallery.threshold is None else plain_score(gallery.threshold),
            "ids": id_kind,
            "labels": label_kind,
            **({"columns": gallery.columns} if gallery.columns else {}),
            "next_id": gallery._native.next_id(),
            "removed": gallery._native.removed(),
        }


def _vector_file_facts(file: VectorFile) -> dict[str, object]:
    with file.open(tells_left_out=False) as source:
        return {
            "rows": source.count,
            "dim": source.bits or source.dim,
            "dtype": source.stored if source.stored in DTYPES else None,
            "metric": source.metric,
            "model": source.model,
            "ids": _KINDS[source.id_type],
            "labels": _KINDS[source.label_type],
            **{f"{role}_from": source.origins.get(role) for role in ("vectors", "ids", "labels")},
            **({"columns": dict(source.columns)} if source.columns else {}),
            "left_out": ", ".join(source.left_out) or None,
        }
