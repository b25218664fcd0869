"""Opens any number of files as one source of rows."""

import reprlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from truenear._dtypes import FLOAT32
from truenear._errors import InputError
from truenear._readers.columns import common_columns
from truenear._readers.fields import is_key_name
from truenear._readers.formats import open_file
from truenear._readers.keys import KeyType
from truenear._readers.paths import STANDARD_INPUT, expand, regular_file
from truenear._readers.settings import NONE, STORED, Settings
from truenear._readers.source import Part, Source

_UNSAID = {None, 0, ()}
# What the files must agree in, and how a message says it.
_COMMON_FACTS = {
    "dim": "the dimension",
    "dtype": "values of",
    "metric": "the metric",
    "model": "the model",
    "bits": "a number of bits of",
    "value_names": "its values in the columns",
}


@contextmanager
def open_source(paths: Sequence[Path], settings: Settings) -> Iterator[Source]:
    """Each path is a file, a folder, a glob, a pipe or `-`."""
    if not paths:
        raise InputError("name at least one file")
    files, others = expand(paths, settings)
    name = "standard input" if paths[0] == STANDARD_INPUT else str(paths[0])
    shown = Path(name + (f" and {len(paths) - 1} more" if paths[1:] else ""))
    # Later passes over a file are the caller's to report.
    hearers = list(filter(None, [settings.survey_progress]))
    settings = replace(settings, survey_progress=lambda share: [hear(share) for hear in hearers])
    with ExitStack() as stack:
        # Spark writes a file for each part of its work, even if that had no rows.
        files = [path for path in files if not path.is_file() or path.stat().st_size] or files
        regular = [stack.enter_context(regular_file(path, settings)) for path in files]
        source = (
            stack.enter_context(open_file(*regular[0])) if len(files) == 1 else _joined(regular)
        )
        hearers.clear()
        left_out = (*source.left_out, *others)
        yield replace(source, path=shown, files=tuple(files), left_out=left_out)


def _joined(files: list[tuple[Path, Settings]]) -> Source:
    """Only one file is open at a time, as there may be thousands."""
    shards, count = list[tuple[Source, Settings]](), 0
    for number, (path, settings) in enumerate(files):
        if is_key_name(path.stem):
            raise InputError(f"{path}: its name says that it holds no vectors; leave it out")
        if settings.survey_progress is not None:
            settings.survey_progress(number / len(files))
        settings = replace(
            settings, is_one_of_several=True, rows_before=count, survey_progress=None
        )
        with open_file(path, replace(settings, is_read_whole=False)) as shard:
            shards.append((shard, settings))
            count += shard.count
    filled = [shard for shard, _ in shards if shard.count] or [shards[0][0]]
    types = {each.stored for each in filled}
    if settings.dtype == STORED and len(types) > 1:
        return _joined([(path, replace(own, dtype=FLOAT32)) for path, own in files])
    facts = {name: _agreed(filled, name, said) for name, said in _COMMON_FACTS.items()}
    require_ids_in_all_or_none({each.id_type is not None: each.path for each in filled}, settings)

    def parts(step: int) -> Iterator[Part]:
        for shard, own in shards:
            with open_file(shard.path, own) as again:
                if again.count != shard.count or (shard.count and again.dim != shard.dim):
                    raise shard.changed()
                yield from again.checked_parts(step)

    origins = {
        role: " or ".join(dict.fromkeys(s.origins[role] for s in filled if role in s.origins))
        for role in {role for shard in filled for role in shard.origins}
    }
    return replace(
        filled[0],
        **facts,
        count=count,
        parts=parts,
        id_type=_common_type([each.id_type for each in filled]),
        label_type=_common_type([each.label_type for each in filled]),
        stored=filled[0].stored if len(types) == 1 else None,
        origins=origins,
        left_out=tuple(dict.fromkeys(each for shard in filled for each in shard.left_out)),
        columns=common_columns([each.columns for each in filled]),
    )


def _agreed(shards: list[Source], what: str, said: str) -> Any:
    """The value of this attribute among the shards that have one."""
    values = {
        value: each.path for each in shards[::-1] if (value := getattr(each, what)) not in _UNSAID
    }
    if len(values) > 1:
        (other, other_path), (one, one_path) = list(values.items())[-2:]
        raise InputError(
            f"{one_path} has {said} {reprlib.repr(one)}, but {other_path} {reprlib.repr(other)}"
        )
    return next(iter(values), getattr(shards[0], what))


def require_ids_in_all_or_none(examples: dict[bool, Path], settings: Settings) -> None:
    """`examples` has a file with ids under True, and one without under False."""
    if len(examples) > 1:
        raise InputError(
            f"{examples[True]} has ids, but {examples[False]} has none; "
            f"give {settings.spell('ids_from', NONE)} to number all rows instead"
        )


def _common_type(types: list[KeyType | None]) -> KeyType | None:
    return str if str in types else int if int in types else None
