"""word2vec's binary format: the first line of its text format, then each word and its float32s."""

import functools
import itertools
import re
from collections.abc import Iterator

import numpy as np

from truenear._errors import FileError, InputError
from truenear._readers.source import Part, Source, spans
from truenear._readers.text_file import TextFile

COUNT_AND_DIM = re.compile(r"\s*([0-9]{1,18})[ \t]+([1-9][0-9]{0,8})\s*")
_NOT_TEXT = re.compile(rb"[^ -~\t\r\n]")
_TEXT_ROW = re.compile(rb"\S*[ \t]+[-+.\d][-+.\deE \t]{2,}(\r|\n|$)")
_LONGEST_WORD = 1 << 16


def binary_source(file: TextFile) -> Source | None:
    """None if the file is text."""
    with file.unpacked() as (data, _):
        header = COUNT_AND_DIM.fullmatch(data.readline(64).decode("latin-1"))
        start = data.read(_LONGEST_WORD).lstrip()
    if header is None:
        if ".bin" in file.path.suffixes[-2:] and file.settings.format == "word2vec":
            advice = file.settings.spell("format", "fbin")
            raise InputError(f"{file.path}: not a word2vec file; name its format, as with {advice}")
        return None
    count, dim = map(int, header.groups())
    if not _NOT_TEXT.search(start.partition(b" ")[2][: 4 * dim]) or _TEXT_ROW.match(start):
        return None
    parts = functools.partial(_parts, file, count, dim)
    return Source(file.path, count, dim, parts, id_type=str, origins={"ids": "its words"})


def _parts(file: TextFile, count: int, dim: int, step: int) -> Iterator[Part]:
    encoding = file.settings.encoding or "utf-8"
    with file.unpacked() as (data, _):
        data.readline()
        for span in spans(count, step):
            words, values = list[str](), bytearray()
            for row in range(span.start, span.stop):
                word = b"".join(itertools.takewhile(bool, iter(lambda: data.read(1), b" ")))
                values += data.read(4 * dim)
                if len(values) < 4 * dim * (len(words) + 1):
                    raise FileError(f"{file.path}, row {row}: cut short")
                try:
                    words.append(word.lstrip(b"\n").decode(encoding))
                except UnicodeError as error:
                    advice = file.settings.spell("encoding", "latin-1")
                    problem = f"the word is damaged, or needs an encoding, as with {advice}"
                    raise FileError(f"{file.path}, row {row}: {problem}") from error
            yield Part(np.frombuffer(values, "<f4").reshape(-1, dim), np.array(words, object))
        if data.read(_LONGEST_WORD).strip():
            raise FileError(f"{file.path}: too long; its first line promises {count:,} words")
