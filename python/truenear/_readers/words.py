"""word2vec and GloVe files: for each word, which is its id, the word and then its values."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from truenear._keys import KeyArray
from truenear._readers.arrays import refuse_choices
from truenear._readers.binary_words import COUNT_AND_DIM, binary_source
from truenear._readers.delimited import delimited_source
from truenear._readers.fields import Field, Kind
from truenear._readers.keys import KeyFile, typed_keys
from truenear._readers.numerals import kind_of
from truenear._readers.records import SAMPLE_LINES, SPACE, find_delimiter
from truenear._readers.settings import NONE, Role, Settings
from truenear._readers.source import Source, rows_per_batch
from truenear._readers.table import Batch, Table, table_source
from truenear._readers.text_file import TextFile

_NUMBER_KINDS = (Kind.WHOLE, Kind.REAL)


def open_source(path: Path, settings: Settings, stack: ExitStack) -> Source:
    file = TextFile(path, settings)
    if (source := binary_source(file)) is not None:
        refuse_choices(path, settings)
        return source
    sample = file.first_lines(SAMPLE_LINES)
    if not sample:
        raise file.no_vectors()
    header = COUNT_AND_DIM.fullmatch(sample[0]) if settings.format != "glove" else None
    if settings.format == "txt":
        # Such a name is also given to tables, such as those of numpy.savetxt.
        if header and len(sample) > 1 and all(len(_tokens(line)) == 2 for line in sample[1:]):
            header = header if header[2] == "1" and _starts_with_word(sample[1]) else None
        delimiter = find_delimiter(file, sample)
        choices = {settings.vectors_from, settings.ids_from, settings.labels_from, settings.header}
        has_choices = not choices <= {None, NONE}
        if not header and (delimiter != SPACE or has_choices or not _is_glove(sample)):
            return delimited_source(file, delimiter)
    refuse_choices(path, settings)
    if header:
        return _text_source(file, int(header[2]), promised=int(header[1]))
    return _text_source(file, len(_tokens(sample[0])) - 1, promised=None)


def open_keys(path: Path, name: str, settings: Settings, stack: ExitStack) -> KeyFile:
    """One to a line. A blank line is a row without a label."""

    def keys(at: int, role: Role) -> KeyArray:
        texts = [line.strip() for _, line in TextFile(path, settings).lines()]
        while texts and not texts[-1]:
            texts.pop()
        texts = [text for text in texts if text or role == "labels"]
        return typed_keys(texts[bool(settings.header) :], role, settings.text_keys)

    return KeyFile([Field("0", Kind.TEXT)], "column", keys)


def _text_source(file: TextFile, dim: int, promised: int | None) -> Source:
    def read(keys: list[int], values: list[int], extras: list[int], step: int) -> Iterator[Batch]:
        count, last_line, has_header = 0, 1, promised is not None
        lines = file.filled_lines(may_be_joined=False)
        lines = itertools.islice(lines, has_header, None)
        while some := list(itertools.islice(lines, min(step, rows_per_batch(dim)))):
            numbers, rows = (
                [at for at, _ in some],
                [_split(file, *x, dim, has_header) for x in some],
            )
            words, vectors = (pa.array(side, pa.large_string()) for side in zip(*rows, strict=True))
            count, last_line = count + len(rows), numbers[-1]
            yield Batch(numbers, [words] * len(keys), [vectors] * len(values))
        if promised is not None and count != promised:
            problem = "cut short" if count < promised else "too long"
            raise file.fault(
                last_line,
                f"{problem}; it ends after {count:,} words, but its first line says {promised:,}",
            )

    if dim < 1:
        raise file.no_vectors()
    settings = replace(file.settings, ids_from=None)
    fields = [Field("id", Kind.TEXT), Field("vector", Kind.VECTOR)]
    table = Table(file.path, settings, fields, read, "line", notes={"dim": str(dim)})
    return replace(table_source(table), origins={"ids": "its words"})


def _split(file: TextFile, number: int, line: str, dim: int, has_header: bool) -> tuple[str, str]:
    """The word, which may have spaces in it, and the values between commas."""
    word, _, values = line.rstrip(" \r\n").partition(SPACE)
    if not word or values.count(SPACE) != dim - 1 or "  " in values or "\t" in line:
        tokens = _tokens(line)
        words = len(tokens) - dim
        if words < 1 or (words > 1 and _is_value(tokens[words - 1], tokens[words:], has_header)):
            raise file.fault(number, f"expected {dim} values but found {len(tokens) - 1}")
        word, values = SPACE.join(tokens[:words]), SPACE.join(tokens[words:])
    if "," in values:
        raise file.fault(number, "has a comma among its values")
    return word, values.replace(SPACE, ",")


def _is_value(token: str, values: list[str], has_header: bool) -> bool:
    """Where a header gives the dimension, the numbers in "route 66" and "web 2.0" are no values."""
    kind = kind_of(token)
    is_short = token[0] in "123456789" and len(token) + 2 < min(map(len, values))
    return kind in _NUMBER_KINDS and not (has_header and (kind is Kind.WHOLE or is_short))


def _tokens(line: str) -> list[str]:
    # Not str.split(), since a word may be or contain another kind of space.
    return list(filter(None, line.rstrip("\r\n").replace("\t", SPACE).split(SPACE)))


def _starts_with_word(line: str) -> bool:
    return kind_of(_tokens(line)[0]) not in _NUMBER_KINDS


def _is_glove(sample: list[str]) -> bool:
    _, *values = _tokens(sample[0])
    starts_as_glove = bool(values) and all(kind_of(value) in _NUMBER_KINDS for value in values)
    has_points = not any("," in value for value in values)
    return starts_as_glove and has_points and 2 * sum(map(_starts_with_word, sample)) > len(sample)
