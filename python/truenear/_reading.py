"""`read` and `read_batches`: vectors, ids and labels from other programs' files."""

import io
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

from truenear._arguments import FilePath, Progress, as_count, as_path, as_progress
from truenear._dtypes import FLOAT32, DType, as_dtype
from truenear._keys import KeyArray
from truenear._readers.file import naming
from truenear._readers.keys import KeyType
from truenear._readers.opening import open_source
from truenear._readers.settings import STORED, Settings
from truenear._readers.source import Rows, Source

_Batches: TypeAlias = Callable[[int | None], Iterator[Rows]]
# About how much of the time for a text file goes on the first pass.
_SURVEY_SHARE = 0.25


def read(
    path: FilePath | Iterable[FilePath],
    *,
    format: str | None = None,
    vectors_from: str | int | None = None,
    ids_from: str | int | None = None,
    labels_from: str | int | None = None,
    metadata_from: str | Sequence[str] | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    text_keys: bool = False,
    footer: int | None = None,
    dtype: DType = FLOAT32,
    progress: Progress | None = None,
) -> Rows:
    """Reads a whole file of vectors, with its ids, labels and metadata if it has any.

    Most files need no keyword. Where one is ambiguous, the error names the keyword to give.

    Args:
        path: A file, a folder, a glob, a pipe, "-" for standard input, or a list of these.
        format: Such as "csv" or "parquet". By default, told from the file and its suffix.
        vectors_from: The column or array of vectors; or columns, as "v0:v511", "x,y" or "emb_*".
        ids_from: The column or array of ids, or "none". Columns are numbered from 0.
        labels_from: Likewise for labels.
        metadata_from: The columns to give as metadata, or "none". By default, all the others.
        header: Whether a CSV file has a row of names.
        delimiter: The character between its cells.
        decimal: Its decimal mark, "." or ",".
        encoding: That of a text file with no byte-order mark. By default, UTF-8.
        text_keys: Give ids and labels as strings even if they are all integers.
        footer: How many rows at the end of a table to leave out, such as a total.
        dtype: That of the vectors, as for a `Gallery`; or "stored" for the file's own, if it is
            one of those. A value that it cannot hold is an error.
        progress: Called now and then with the share that is done.
    """
    choices = (format, vectors_from, ids_from, labels_from)
    settings = Settings(*choices, header, delimiter, decimal, encoding, text_keys, footer)
    settings = replace(
        settings, metadata_from=metadata_from, dtype=_as_dtype(dtype), is_read_whole=True
    )
    with _reading(as_paths(path), settings, as_progress(progress)) as (source, batches):
        with naming(source.path):
            vectors = np.empty((source.count, source.dim), source.dtype)
        ids, labels, metadata = [], [], []
        for rows in batches(None):
            vectors[rows.first_row : rows.first_row + len(rows)] = rows.vectors
            ids.append(rows.ids)
            labels.append(rows.labels)
            metadata += rows.metadata or []
    all_ids, all_labels = _joined(ids, source.id_type), _joined(labels, source.label_type)
    facts = (source.metric, 0, source.model, source.left_out)
    return Rows(vectors, all_ids, all_labels, *facts, metadata if source.columns else None)


def read_batches(
    path: FilePath | Iterable[FilePath],
    batch_rows: SupportsIndex | None = None,
    *,
    format: str | None = None,
    vectors_from: str | int | None = None,
    ids_from: str | int | None = None,
    labels_from: str | int | None = None,
    metadata_from: str | Sequence[str] | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    text_keys: bool = False,
    footer: int | None = None,
    dtype: DType = FLOAT32,
    progress: Progress | None = None,
) -> Generator[Rows, None, None]:
    """Like `read`, but a batch at a time, so that the file may be larger than memory.

    A batch has at most `batch_rows` rows; by default, about 16 MB of vectors. The file is opened
    when the first batch is wanted, and a fault may come to light after some have been yielded.
    """
    choices = (format, vectors_from, ids_from, labels_from)
    settings = Settings(*choices, header, delimiter, decimal, encoding, text_keys, footer)
    settings = replace(settings, metadata_from=metadata_from, dtype=_as_dtype(dtype))
    most_rows = None if batch_rows is None else as_count(batch_rows, "batch_rows")
    return _stream(as_paths(path), settings, as_progress(progress), most_rows)


def _as_dtype(dtype: DType) -> str:
    return STORED if isinstance(dtype, str) and dtype == STORED else as_dtype(dtype)


def _stream(
    paths: list[Path], settings: Settings, progress: Progress | None, most_rows: int | None
) -> Generator[Rows, None, None]:
    with _reading(paths, settings, progress) as (_, batches):
        yield from batches(most_rows)


@contextmanager
def _reading(
    paths: list[Path], settings: Settings, progress: Progress | None
) -> Iterator[tuple[Source, _Batches]]:
    report = progress or (lambda _: None)
    surveyed = 0.0

    def report_survey(share: float) -> None:
        nonlocal surveyed
        surveyed = max(surveyed, share * _SURVEY_SHARE)
        report(surveyed)

    def batches(most_rows: int | None) -> Iterator[Rows]:
        for rows in source.batches(most_rows):
            report(1 - (1 - surveyed) * (1 - (rows.first_row + len(rows)) / source.count))
            yield rows

    with open_source(paths, replace(settings, survey_progress=report_survey)) as source:
        yield source, batches


def as_paths(paths: FilePath | Iterable[FilePath]) -> list[Path]:
    is_one = isinstance(paths, str | bytes | os.PathLike | io.IOBase) or not isinstance(
        paths, Iterable
    )
    given: Any = [paths] if is_one else paths
    return [Path(os.fsdecode(as_path(path))) for path in given]


def _joined(parts: list[KeyArray | None], key_type: KeyType | None) -> KeyArray | None:
    if key_type is None:
        return None
    empty = np.empty(0, object if key_type is str else np.int64)
    return np.concatenate([empty, *(part for part in parts if part is not None)])
