"""Brings a vector file, and the files that hold its ids and labels, into a gallery."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from truenear import Gallery, InputError, MissingFileError
from truenear._keys import KeyArray
from truenear._readers.columns import STRING
from truenear._readers.formats import format_of
from truenear._readers.gallery_file import key_types
from truenear._readers.key_files import read_keys, with_keys
from truenear._readers.keys import as_type
from truenear._readers.opening import open_source
from truenear._readers.paths import STANDARD_INPUT, expand
from truenear._readers.settings import NONE, Role, Settings
from truenear._readers.source import Source
from truenear._text import listed
from truenear.cli.failures import blaming
from truenear.cli.progress import ProgressBar, reporting
from truenear.cli.text import tell


@dataclass(frozen=True)
class VectorFile:
    """A file, a folder, a glob or `-`, and perhaps more of them."""

    path: Path
    settings: Settings
    ids_file: Path | None = None
    labels_file: Path | None = None
    more: tuple[Path, ...] = ()

    @property
    def key_files(self) -> dict[Role, Path]:
        given: dict[Role, Path | None] = {"ids": self.ids_file, "labels": self.labels_file}
        return {role: path for role, path in given.items() if path is not None}

    @property
    def paths(self) -> list[Path]:
        """Every file that it reads, as far as this machine can see them."""
        files = [self.path, *self.more]
        with suppress(MissingFileError):
            files, _ = expand(files, self.settings)
        return [*files, *self.key_files.values()]

    @property
    def is_gallery_file(self) -> bool:
        """Whether this is one .tn file, there or not, which can be opened in place."""
        if self.path.is_file():
            return format_of(self.path, self.settings) == "tn"
        is_missing = not self.path.exists() and self.paths[:1] == [self.path]
        return is_missing and format_of(self.path, self.settings) == "tn"

    @contextmanager
    def open(self, tells_left_out: bool = True) -> Iterator[Source]:
        # With --ids FILE, --ids-from names a column of that file; likewise for labels.
        own = self.settings
        if self.ids_file and own.ids_from != NONE:
            own = replace(own, ids_from=None)
        if self.labels_file and own.labels_from != NONE:
            own = replace(own, labels_from=None)
        with ExitStack() as stack:
            with reporting("Reading") as progress:
                own = replace(own, survey_progress=progress)
                source = stack.enter_context(open_source([self.path, *self.more], own))
            for role, path in self.key_files.items():
                source = self._with_keys(source, role, path)
            yield source
            if tells_left_out and source.left_out:
                tell(f"{source.path}: {left_out_of(source)}.")

    def _with_keys(self, source: Source, role: Role, path: Path) -> Source:
        settings = replace(self.settings, format=None, delimiter=None, footer=None)
        if not path.exists() and not path.suffix and path != STANDARD_INPUT:
            column = settings.spell(f"{role}_from", str(path))
            raise MissingFileError(f"{path}: there is no such file; for a column, give {column}")
        keys = read_keys(path, role, settings, source)
        if role == "ids":
            refuse_repeats(path, keys.values)
        return with_keys(source, role, keys)


def left_out_of(source: Source) -> str:
    return f"left out {listed(source.left_out)}"


def fill_gallery(
    gallery: Gallery, source: Source, settings: Settings, upsert: bool = False
) -> None:
    id_type, label_type = key_types(gallery)
    held = gallery.columns
    # A text file cannot tell 7 from "7" in a column, either.
    texts = {name: STRING for name in source.columns if held.get(name) == STRING}
    source = replace(source, columns={**source.columns, **texts})
    clashes = [
        name for name, own in source.columns.items() if not _go_together(own, held.get(name))
    ]
    seen: list[KeyArray] = []
    with ProgressBar("Loading", source.count) as bar:
        try:
            for rows in source.batches():
                ids, labels = as_type(rows.ids, id_type), as_type(rows.labels, label_type)
                if ids is not None:
                    seen.append(ids)
                with blaming(source.path, rows.first_row):
                    if upsert and ids is not None:
                        gallery.upsert(
                            rows.vectors, ids, labels, metadata=rows.metadata, model=rows.model
                        )
                    else:
                        gallery.add(
                            rows.vectors, ids, labels, metadata=rows.metadata, model=rows.model
                        )
                bar.show(slice(rows.first_row, rows.first_row + len(rows)), 1.0)
        except InputError as error:
            # The gallery cannot tell an id that the file repeats from one that it had before.
            _refuse_own_repeats(source, seen, settings)
            if clashes:
                advice = settings.spell("metadata_from", "NAME,...")
                names = listed(map(repr, clashes))
                raise InputError(f"{error}; give {advice} to leave out {names}") from error
            raise
    if upsert:
        _refuse_own_repeats(source, seen, settings)


def _go_together(one: str | None, other: str | None) -> bool:
    """Whether a column can hold values of both types."""
    return None in (one, other) or one == other or {one, other} == {"int64", "float64"}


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
