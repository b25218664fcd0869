"""Brings a vector file, and the files that hold its ids and labels, into a gallery."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from truenear import FileError, Gallery, InputError
from truenear._keys import KeyArray
from truenear._readers.formats import format_of, open_source, read_keys
from truenear._readers.gallery_file import key_types
from truenear._readers.keys import key_array, type_of_keys
from truenear._readers.settings import NONE, Role, Settings
from truenear._readers.source import KeyType, Part, Source
from truenear.cli.failures import blaming
from truenear.cli.progress import ProgressBar, reporting


@dataclass(frozen=True)
class VectorFile:
    path: Path
    settings: Settings
    ids_file: Path | None = None
    labels_file: Path | None = None

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.path, self.ids_file, self.labels_file) if path is not None]

    @contextmanager
    def open(self) -> Iterator[Source]:
        # With --ids FILE, --ids-from names a column of that file; likewise for labels.
        own = self.settings
        if self.ids_file and own.ids_from != NONE:
            own = replace(own, ids_from=None)
        if self.labels_file and own.labels_from != NONE:
            own = replace(own, labels_from=None)
        with ExitStack() as stack:
            with reporting("Reading") as progress:
                own = replace(own, survey_progress=progress)
                source = stack.enter_context(open_source(self.path, own))
            ids = self._keys(self.ids_file, "ids", source.count)
            yield _with_keys(source, ids, self._keys(self.labels_file, "labels", source.count))

    def _keys(self, path: Path | None, role: Role, count: int) -> KeyArray | None:
        if path is None:
            return None
        settings = replace(self.settings, format=None, delimiter=None)
        if not path.exists() and not path.suffix:
            column = settings.spell(f"{role}_from", str(path))
            raise FileError(f"{path}: there is no such file; for a column, give {column}")
        keys = read_keys(path, role, settings)
        if len(keys) != count:
            problem = f"{path}: has {len(keys)} {role}, but {self.path} has {count} rows"
            if len(keys) == count + 1 and format_of(path, settings) in ("csv", "tsv"):
                problem += f"; if its first line is a header, give {settings.spell('header', True)}"
            raise InputError(problem)
        if role == "ids":
            refuse_repeats(path, keys)
        return keys


def fill_gallery(
    gallery: Gallery, source: Source, settings: Settings, upsert: bool = False
) -> None:
    id_type, label_type = key_types(gallery)
    seen = []
    with ProgressBar("Loading", source.count) as bar:
        try:
            for rows in source.batches():
                ids, labels = as_type(rows.ids, id_type), as_type(rows.labels, label_type)
                if ids is not None:
                    seen.append(ids)
                with blaming(source.path, rows.first_row):
                    if upsert and ids is not None:
                        gallery.upsert(rows.vectors, ids, labels, model=rows.model)
                    else:
                        gallery.add(rows.vectors, ids, labels, model=rows.model)
                bar.show(slice(rows.first_row, rows.first_row + len(rows)), 1.0)
        except InputError:
            # The gallery cannot tell an id that the file repeats from one that it had before.
            _refuse_own_repeats(source, seen, settings)
            raise
    if upsert:
        _refuse_own_repeats(source, seen, settings)


def as_type(keys: KeyArray | None, wanted: KeyType | None) -> KeyArray | None:
    """Text files cannot tell 7 from "7", so integers become strings where a gallery has those."""
    if keys is None or wanted is not str or type_of_keys(keys) is str:
        return keys
    return key_array(keys.tolist(), str)


def refuse_repeats(path: Path, ids: KeyArray, advice: str = "") -> None:
    order = np.argsort(ids, kind="stable")
    repeats = np.flatnonzero(ids[order[1:]] == ids[order[:-1]])
    if repeats.size:
        first, second = order[repeats[0] : repeats[0] + 2]
        raise InputError(
            f"{path}: rows {first} and {second} have the same id, {ids.item(first)!r}{advice}"
        )


def _refuse_own_repeats(source: Source, seen: list[KeyArray], settings: Settings) -> None:
    if seen:
        advice = (
            f"; give {settings.spell('ids_from', NONE)} to number the rows instead, "
            f"and {settings.spell('labels_from', 'NAME')} if that column holds labels"
        )
        refuse_repeats(source.path, np.concatenate(seen), advice)


def _with_keys(source: Source, ids: KeyArray | None, labels: KeyArray | None) -> Source:
    def parts(step: int) -> Iterator[Part]:
        span = slice(0, 0)
        for part in source.parts(step):
            span = slice(span.stop, span.stop + len(part.vectors))
            some_ids = part.ids if ids is None else ids[span]
            yield Part(part.vectors, some_ids, part.labels if labels is None else labels[span])

    id_type = source.id_type if ids is None else type_of_keys(ids)
    label_type = source.label_type if labels is None else type_of_keys(labels)
    return replace(source, parts=parts, id_type=id_type, label_type=label_type)
