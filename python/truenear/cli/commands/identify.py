"""`truenear identify`."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from numpy.typing import NDArray

from truenear import InputError, Matches
from truenear._arguments import Progress
from truenear._keys import KeyArray
from truenear._readers.key_files import read_keys
from truenear._readers.keys import type_of_keys
from truenear._readers.settings import Settings
from truenear.cli.binary_formats import Columns
from truenear.cli.failures import blaming
from truenear.cli.filters import RowFilter, Shown
from truenear.cli.groups import with_groups
from truenear.cli.inputs import Queries, QueryInput, names_of, span_of
from truenear.cli.progress import ProgressBar
from truenear.cli.scheduler import Searchable, SearchableInput, key_types, require_labels
from truenear.cli.tables import TableOutput

_QUERIES_PER_BATCH = 1024
_Batch = list[NDArray[Any]]


@with_groups
def identify(
    gallery_input: SearchableInput,
    query_input: QueryInput,
    output: TableOutput,
    row_filter: RowFilter,
    shown: Shown,
    threshold: Annotated[
        float | None,
        typer.Option(
            "--threshold",
            help="The worst score that still counts as a match. "
            "By default, the one that `calibrate --save` kept.",
        ),
    ] = None,
    margin: Annotated[
        float,
        typer.Option("--margin", min=0, help="How far a label must lead the next one."),
    ] = 0.0,
    one_to_one: Annotated[
        bool, typer.Option("--one-to-one", help="Give the queries of a frame different labels.")
    ] = False,
    frames_file: Annotated[
        Path | None,
        typer.Option("--frames", help="A file with each query's frame. By default, all share one."),
    ] = None,
    tracks_file: Annotated[
        Path | None,
        typer.Option("--tracks", help="A file with each query's track, which is one subject."),
    ] = None,
) -> None:
    """Name each of QUERIES after a label of GALLERY, or say why it is unknown."""
    output = output.made_from(*gallery_input.paths, *query_input.paths, frames_file, tracks_file)
    with query_input.open() as queries:
        frames, tracks = (
            None if path is None else _read_groups(path, noun, queries, query_input.file.settings)
            for path, noun in ((frames_file, "frame"), (tracks_file, "track"))
        )
        with gallery_input.open(queries) as gallery:
            require_labels(gallery, gallery_input.local.path)
            if threshold is None and getattr(gallery, "threshold", None) is None:
                raise typer.BadParameter(
                    "GALLERY keeps none, so give one, or run `truenear calibrate --save`",
                    param_hint="--threshold",
                )
            # A fault of the limits shows here, where QUERIES cannot get the blame.
            gallery.identify([], threshold, margin)
            matcher = _Matcher(gallery, threshold, margin, one_to_one, row_filter.keywords(gallery))
            columns = _columns(gallery, queries, frames, tracks)
            with (
                output.open(shown.columns(gallery, columns)) as table,
                queries.progress_bar("Identifying") as bar,
            ):
                if one_to_one or tracks is not None:
                    batches = _all_at_once(matcher, queries, frames, tracks, bar)
                else:
                    batches = _streamed(matcher, queries, frames, bar)
                for batch in batches:
                    with table.clear_of(bar):
                        table.write(*batch, *shown.cells(gallery, batch[list(columns).index("id")]))


@dataclass(frozen=True)
class _Matcher:
    gallery: Searchable
    threshold: float | None
    margin: float
    one_to_one: bool
    filters: dict[str, Any]

    def run(
        self, vectors: NDArray[np.float32], progress: Progress, tracks: KeyArray | None = None
    ) -> _Batch:
        found = self.gallery.identify(
            vectors,
            self.threshold,
            self.margin,
            self.one_to_one,
            tracks=tracks,
            **self.filters,
            progress=progress,
        )
        progress(1.0)
        return _fields(found)


def _columns(
    gallery: Searchable, queries: Queries, frames: KeyArray | None, tracks: KeyArray | None
) -> Columns:
    id_type, label_type = key_types(gallery)
    return {
        **({"query": queries.name_type} if tracks is None else {"track": _type_of(tracks)}),
        **({} if frames is None else {"frame": _type_of(frames)}),
        "label": label_type,
        "reason": str,
        "candidate": label_type,
        "score": np.float32,
        "id": id_type,
        "runner_up": label_type,
        "runner_up_score": np.float32,
    }


def _fields(found: Matches) -> _Batch:
    candidate = [found.candidate_labels, found.scores, found.ids]
    return [found.labels, found.reasons, *candidate, found.runner_up_labels, found.runner_up_scores]


def _type_of(keys: KeyArray) -> type[int] | type[str]:
    return type_of_keys(keys) or int


def _read_groups(path: Path, noun: str, queries: Queries, settings: Settings) -> KeyArray:
    """The file's column that is named `noun`, or else what `--labels` would take from it."""

    def spell(name: str, value: object) -> str:
        return f"a column named {noun!r}" if name == "labels_from" else settings.spell(name, value)

    own = Settings(encoding=settings.encoding, text_keys=settings.text_keys, spell=spell)
    keys = read_keys(path, "labels", own, queries.source, noun).values
    if None in (entries := keys.tolist()):
        raise InputError(f"{path}: row {entries.index(None)} has no {noun}")
    return keys


def _streamed(
    matcher: _Matcher, queries: Queries, frames: KeyArray | None, bar: ProgressBar
) -> Iterator[_Batch]:
    for batch in queries.batches(_QUERIES_PER_BATCH):
        span = span_of(batch)
        with blaming(queries.path, batch.first_row):
            fields = matcher.run(batch.vectors, functools.partial(bar.show, span))
        yield [names_of(batch), *([] if frames is None else [frames[span]]), *fields]


def _all_at_once(
    matcher: _Matcher,
    queries: Queries,
    frames: KeyArray | None,
    tracks: KeyArray | None,
    bar: ProgressBar,
) -> Iterator[_Batch]:
    """The queries of a frame or track may lie anywhere in the file, so all are held in memory."""
    if not len(queries):
        return
    batches = list(queries.batches(len(queries)))
    names = np.concatenate([names_of(batch) for batch in batches])
    vectors = np.concatenate([batch.vectors for batch in batches])
    del batches
    with blaming(queries.path):
        # With no row to scan, this only checks the queries, while they have the file's numbers.
        matcher.gallery.identify(vectors, matcher.threshold, tracks=tracks, only_ids=[])
    # The queries that have a line of the result: all, or the first of each track.
    leads = np.ones(len(vectors), bool)
    if tracks is not None:
        if frames is not None:
            _require_whole_tracks(frames, tracks)
        leads[:] = False
        leads[np.unique(tracks, return_index=True)[1]] = True
        names = tracks

    groups = np.zeros(len(names), int) if frames is None else frames
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(groups[order[1:]] != groups[order[:-1]]) + 1
    parts, span = [], slice(0, 0)
    for members in np.split(order, starts):
        span = slice(span.stop, span.stop + len(members))
        own_tracks = None if tracks is None else tracks[members]
        parts.append(matcher.run(vectors[members], functools.partial(bar.show, span), own_tracks))
    places = np.argsort(order[leads[order]])
    fields = [np.concatenate(column)[places] for column in zip(*parts, strict=True)]
    yield [names[leads], *([] if frames is None else [frames[leads]]), *fields]


def _require_whole_tracks(frames: KeyArray, tracks: KeyArray) -> None:
    frame_of: dict[int | str, int | str] = {}
    for track, frame in zip(tracks.tolist(), frames.tolist(), strict=True):
        if frame_of.setdefault(track, frame) != frame:
            raise InputError(
                f"track {track!r} is in the frames {frame_of[track]!r} and {frame!r}; with "
                "--tracks, --frames must group whole tracks, such as by shot"
            )
