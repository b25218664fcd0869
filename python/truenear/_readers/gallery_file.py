"""truenear's own .tn files, as a source of vectors like any other."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from truenear import _files
from truenear._dtypes import BIT
from truenear._gallery import Gallery
from truenear._readers.fields import Field, FieldFinder, Kind
from truenear._readers.file import File
from truenear._readers.keys import KeyType
from truenear._readers.source import Part, Source, spans

_KEY_TYPES: dict[str | None, KeyType] = {"integer": int, "string": str}


def open_gallery(file: File) -> Source:
    file.with_settings(metadata_from=None).refuse_choices()
    gallery = file.stack.enter_context(_files.open(file.path, backend="cpu"))
    types = gallery.columns
    chosen = FieldFinder(file, [Field(x, Kind.OTHER) for x in types], "column").chosen_metadata()
    columns = types if chosen is None else {each.name: types[each.name] for each in chosen}
    left_out = tuple(f"column {name!r}" for name in types if name not in columns)
    return replace(gallery_source(file.path, gallery, columns), left_out=left_out)


def gallery_source(path: Path, gallery: Gallery, columns: dict[str, str]) -> Source:
    id_type, label_type = key_types(gallery)

    def parts(step: int) -> Iterator[Part]:
        ids, labels = gallery.ids, gallery.labels
        for span in spans(len(ids), step):
            metadata = np.array(gallery.get_metadata(ids[span]), object) if columns else None
            yield Part(gallery.get(ids[span]), ids[span], labels[span], metadata)

    width, bits = gallery._type.width, gallery.dim if gallery.dtype == BIT else None
    source = Source(path, len(gallery), width, parts, id_type, label_type, gallery.metric)
    return replace(
        source, model=gallery.model, stored=gallery.dtype, bits=bits, files=(path,), columns=columns
    )


def key_types(gallery: Gallery) -> tuple[KeyType | None, KeyType | None]:
    """The types of the ids and of the labels; None for what the gallery has yet to see."""
    id_kind, label_kind = gallery._native.key_kinds()
    return _KEY_TYPES.get(id_kind), _KEY_TYPES.get(label_kind)
