"""word2vec and GloVe text: on each line a word and its values, with no quoting."""

import itertools
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from truenear._errors import FileError
from truenear._keys import KeyArray
from truenear._readers.arrays import refuse_choices
from truenear._readers.cells import SPACE, find_delimiter
from truenear._readers.delimited import table_source
from truenear._readers.fields import Kind
from truenear._readers.keys import key_array, type_of_texts
from truenear._readers.numerals import TextRow, gather, kind_of, parse_numbers
from truenear._readers.settings import NONE, Role, Settings
from truenear._readers.source import Part, Source
from truenear._readers.text_file import TextFile

_COUNT_AND_DIM = re.compile(r"\s*([0-9]{1,18})[ \t]+([1-9][0-9]{0,8})\s*")
_NUMBER_KINDS = (Kind.WHOLE, Kind.REAL)


def open_source(path: Path, settings: Settings, stack: ExitStack) -> Source:
    file = TextFile(path, settings)
    sample = file.sample()
    if not sample:
        raise file.no_vectors()
    header = _COUNT_AND_DIM.fullmatch(sample[0]) if settings.format != "glove" else None
    if settings.format == "txt":
        # Such a name is also given to tables, such as those of numpy.savetxt.
        if header and len(sample) > 1 and all(len(_tokens(line)) == 2 for line in sample[1:]):
            header = header if header[2] == "1" and _starts_with_word(sample[1]) else None
        delimiter = find_delimiter(file, sample)
        choices = {settings.vectors_from, settings.ids_from, settings.labels_from, settings.header}
        has_choices = not choices <= {None, NONE}
        if not header and (delimiter != SPACE or has_choices or not _is_glove(sample)):
            return table_source(file, delimiter)
    refuse_choices(path, settings)
    if header:
        return _source(file, int(header[2]), promised=int(header[1]))
    return _source(file, len(_tokens(sample[0])) - 1, promised=None)


def read_keys(path: Path, role: Role, settings: Settings, stack: ExitStack) -> KeyArray:
    """One to a line. A blank line is a row without a label."""
    texts = [line.strip() or None for line in TextFile(path, settings).lines()]
    while texts and texts[-1] is None:
        texts.pop()
    if role == "ids":
        texts = [text for text in texts if text is not None]
    texts = texts[bool(settings.header) :]
    return key_array(texts, type_of_texts(texts))


def _source(file: TextFile, dim: int, promised: int | None) -> Source:
    def lines(survey: bool = False) -> Iterator[tuple[int, str]]:
        return itertools.islice(file.filled_lines(survey), promised is not None, None)

    if dim < 1:
        raise file.no_vectors()
    count, last_line = 0, 1
    for last_line, _ in lines(survey=True):  # noqa: B007
        count += 1
    if promised is not None and count != promised:
        problem = "cut short" if count < promised else "too long"
        raise FileError(
            f"{file.path}, line {last_line}: {problem}; it ends after {count:,} words, "
            f"and its first line promises {promised:,}"
        )

    def parts(step: int) -> Iterator[Part]:
        rows = (_row(file, number, line, dim) for number, line in lines())
        return gather(file, rows, (min(step, count), dim), str, None)

    return Source(file.path, count, dim, parts, id_type=str)


def _row(file: TextFile, number: int, line: str, dim: int) -> TextRow:
    tokens = _tokens(line)
    # A few of GloVe's words have spaces in them.
    word_tokens = len(tokens) - dim
    if word_tokens < 1 or kind_of(tokens[word_tokens - 1]) in _NUMBER_KINDS:
        word_tokens = 1
    try:
        values = parse_numbers(tokens[word_tokens:])
    except ValueError as error:
        raise file.fault(number, str(error)) from None
    return TextRow(number, values, SPACE.join(tokens[:word_tokens]))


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
