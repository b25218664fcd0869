"""What the user said about a file, and how to ask for more in the user's own terms."""

import codecs
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from truenear._arguments import Progress, describe
from truenear._dtypes import FLOAT32
from truenear._errors import InputError

Role: TypeAlias = Literal["ids", "labels"]
# The choice of no column at all.
NONE = "none"
# The choice of the type that the file has, if a gallery can have it too.
STORED = "stored"


def _as_keyword(name: str, value: object) -> str:
    return f"{name}={value!r}"


@dataclass(frozen=True)
class Settings:
    """The keywords of `read`, and some things that depend on who is reading."""

    format: str | None = None
    vectors_from: str | int | None = None
    ids_from: str | int | None = None
    labels_from: str | int | None = None
    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    text_keys: bool = False
    footer: int | None = None
    dtype: str = FLOAT32

    # Writes a setting as the user would type it: as a keyword, or as a flag.
    spell: Callable[[str, object], str] = _as_keyword
    # Some files hold both a gallery and queries.
    for_queries: bool = False
    # Hears of the first pass that a text file needs.
    survey_progress: Progress | None = None
    # All rows will be held in memory, so the first pass may as well keep them.
    is_read_whole: bool = False
    is_one_of_several: bool = False
    # How many rows the files before this one hold.
    rows_before: int = 0
    # Names between commas, or in a list.
    metadata_from: str | Sequence[str] | None = None
    # For a file of ids or labels alone: which of these are wanted, and from what column.
    key_role: Role | None = None
    key_column: str = ""

    def __post_init__(self) -> None:
        for name in ("vectors_from", "ids_from", "labels_from"):
            choice = getattr(self, name)
            is_valid = choice is None or isinstance(choice, str) or type(choice) is int
            self._require(name, is_valid, "a name or a column number")
        is_names = isinstance(self.metadata_from, str | list | tuple | None)
        self._require("metadata_from", is_names, "a list of names")
        self._require("format", isinstance(self.format, str | None), "a format's name")
        self._require("header", isinstance(self.header, bool | None), "True or False")
        self._require("text_keys", isinstance(self.text_keys, bool), "True or False")
        is_count = self.footer is None or (type(self.footer) is int and self.footer >= 0)
        self._require("footer", is_count, "a number of rows")
        self._require("decimal", self.decimal in (None, ".", ","), "a point or a comma")
        self._require("delimiter", _is_delimiter(self.delimiter), "one character")
        self._require("encoding", _is_encoding(self.encoding), "an encoding such as cp1252")

    @property
    def chooses_fields(self) -> bool:
        others = (self.ids_from, self.labels_from, self.metadata_from)
        return self.vectors_from is not None or any(each not in (None, NONE) for each in others)

    def source_of(self, role: Role) -> str | int | None:
        return self.ids_from if role == "ids" else self.labels_from

    def _require(self, name: str, is_valid: bool, wanted: str) -> None:
        if not is_valid:
            raise InputError(f"{name} must be {wanted}, not {describe(getattr(self, name))}")


def _is_delimiter(value: object) -> bool:
    return value is None or (isinstance(value, str) and len(value) == 1 and value not in '"\r\n\0')


def _is_encoding(name: str | None) -> bool:
    try:
        # Encoding fails for the codecs that are not about text, such as hex.
        return name is None or "".encode(codecs.lookup(name).name) is not None
    except (LookupError, TypeError, ValueError):
        return False
