"""word2vec and GloVe files: for each word, which is its id, the word and then its values."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from truenear._readers import delimited
from truenear._readers.fields import Field, Kind
from truenear._readers.file import File
from truenear._readers.numerals import kind_of
from truenear._readers.records import SPACE, find_delimiter
from truenear._readers.settings import NONE
from truenear._readers.source import rows_per_batch, spans
from truenear._readers.table import Batch, Read, Table
from truenear._readers.text_file import filled_lines, first_lines, lines, unpacked

_NUMBER_KINDS = (Kind.WHOLE, Kind.REAL)
_COUNT_AND_DIM = re.compile(r"\s*([0-9]{1,18})[ \t]+([1-9][0-9]{0,8})\s*")
_NOT_TEXT = re.compile(rb"[^ -~\t\r\n]")
_TEXT_ROW = re.compile(rb"\S*[ \t]+[-+.\d][-+.\deE \t]{2,}(\r|\n|$)")
_LONGEST_WORD = 1 << 16


def open_table(file: File) -> Table:
    settings = file.settings
    if settings.key_role is not None:
        return _key_table(file)
    if table := _binary_table(file):
        return table
    if not (sample := first_lines(file)):
        raise file.no_vectors()
    header = _COUNT_AND_DIM.fullmatch(sample[0]) if settings.format != "glove" else None
    if settings.format == "txt":
        # Such a name is also given to tables, such as those of numpy.savetxt.
        if header and len(sample) > 1 and all(len(_tokens(line)) == 2 for line in sample[1:]):
            header = header if header[2] == "1" and _starts_with_word(sample[1]) else None
        delimiter = settings.delimiter or find_delimiter(sample)
        choices = {settings.vectors_from, settings.ids_from, settings.labels_from, settings.header}
        has_choices = not choices <= {None, NONE}
        if not header and (delimiter != SPACE or has_choices or not _is_glove(sample)):
            return delimited.open_table(file.with_settings(delimiter=delimiter))
    if header:
        return _text_table(file, int(header[2]), promised=int(header[1]))
    return _text_table(file, len(_tokens(sample[0])) - 1, promised=None)


def _key_table(file: File) -> Table:
    """One to a line. A blank line is a row without a label."""
    texts = [line.strip() or None for _, line in lines(file)]
    while texts and not texts[-1]:
        texts.pop()
    texts = list(filter(None, texts)) if file.settings.key_role == "ids" else texts
    texts, field = texts[bool(file.settings.header) :], Field("0", Kind.TEXT)
    batches = [Batch(range(len(texts)), {field: texts})]
    return Table(file, [field], lambda *_: iter(batches), is_untyped=True)


def _word_table(file: File, read: Read, **details: Any) -> Table:
    file.refuse_choices()
    fields = [Field("id", Kind.TEXT), Field("vector", Kind.VECTOR)]
    # Words that are not wanted as ids are no metadata either.
    file = file.with_settings(ids_from=None)
    return Table(file, fields, read, facts={"origins": {"ids": "its words"}}, **details)


def _binary_table(file: File) -> Table | None:
    """The first line of the text format, then each word and its float32s. None for text."""
    with unpacked(file) as (data, _):
        header = _COUNT_AND_DIM.fullmatch(data.readline(64).decode("latin-1"))
        start = data.read(_LONGEST_WORD).lstrip()
    if header is None:
        if ".bin" in file.path.suffixes[-2:] and file.settings.format == "word2vec":
            advice = file.spell("format", "fbin")
            raise file.refusal(f"not a word2vec file; name its format, as with {advice}")
        return None
    count, dim = map(int, header.groups())
    if not _NOT_TEXT.search(start.partition(b" ")[2][: 4 * dim]) or _TEXT_ROW.match(start):
        return None

    def read(fields: list[Field], _: list[Field], step: int) -> Iterator[Batch]:
        with unpacked(file) as (data, _report):
            data.readline()
            for places in (range(count)[span] for span in spans(count, step)):
                words, values = zip(*(_entry(file, data, row, dim) for row in places), strict=True)
                vectors = np.frombuffer(b"".join(values), "<f4").reshape(-1, dim)
                yield Batch(places, {each: list(words) for each in fields}, vectors)
            if data.read(_LONGEST_WORD).strip():
                raise file.fault(f"too long; its first line promises {count:,} words")

    return _word_table(file, read, count=count, dim=dim)


def _entry(file: File, data: Any, row: int, dim: int) -> tuple[str, bytes]:
    word = b"".join(itertools.takewhile(bool, iter(lambda: data.read(1), b" ")))
    if len(values := data.read(4 * dim)) < 4 * dim:
        raise file.fault("cut short", f"row {row}")
    try:
        return word.lstrip(b"\n").decode(file.settings.encoding or "utf-8"), values
    except UnicodeError as error:
        advice = file.spell("encoding", "latin-1")
        problem = f"the word is damaged, or needs an encoding, as with {advice}"
        raise file.fault(problem, f"row {row}") from error


def _text_table(file: File, dim: int, promised: int | None) -> Table:
    def read(fields: list[Field], values: list[Field], step: int) -> Iterator[Batch]:
        count, places, has_header = 0, [1], promised is not None
        remaining = itertools.islice(filled_lines(file, may_be_joined=False), has_header, None)
        while some := dict(itertools.islice(remaining, min(step, rows_per_batch(dim)))):
            pairs = (_split(file, *line, dim, has_header) for line in some.items())
            words, texts = zip(*pairs, strict=True)
            count, places = count + len(some), list(some)
            columns = [pa.array(texts, pa.large_string()) for _ in values]
            yield Batch(places, {each: list(words) for each in fields}, columns)
        if promised is not None and count != promised:
            problem = "cut short" if count < promised else "too long"
            problem += f"; it ends after {count:,} words, but its first line says {promised:,}"
            raise file.fault(problem, f"line {places[-1]}")

    if dim < 1:
        raise file.no_vectors()
    return _word_table(file, read, unit="line", dim=dim)


def _split(file: File, number: int, line: str, dim: int, has_header: bool) -> tuple[str, str]:
    """The word, which may have spaces in it, and the values between commas."""
    word, _, values = line.rstrip(" \r\n").partition(SPACE)
    if not word or values.count(SPACE) != dim - 1 or "  " in values or "\t" in line:
        tokens = _tokens(line)
        words = len(tokens) - dim
        if words < 1 or (words > 1 and _is_value(tokens[words - 1], tokens[words:], has_header)):
            raise file.fault(f"expected {dim} values but found {len(tokens) - 1}", f"line {number}")
        word, values = SPACE.join(tokens[:words]), SPACE.join(tokens[words:])
    if "," in values:
        raise file.fault("has a comma among its values", f"line {number}")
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
