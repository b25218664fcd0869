"""A file's columns or arrays, and finding one by the name that the user or custom gives it."""

import enum
import fnmatch
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from truenear._arguments import text_fault
from truenear._errors import InputError
from truenear._readers.settings import NONE, Role, Settings
from truenear._tabular import METADATA_PREFIX
from truenear._text import listed

VECTOR_NAMES = re.compile(r"(.+\.)?((vec|vector|emb|embedding|feature|encoding)s?|values)")
OTHER_VECTOR_NAMES = re.compile(r".+[_ -](vec|vector|emb|embedding)s?")
KEY_NAMES = {"ids": re.compile(r"_?ids?"), "labels": re.compile(r"labels?")}
OTHER_KEY_NAMES = {
    "ids": re.compile(r"(key|word|token|name|file|file[_ ]?name|path|uuid|.+[_ -]id)s?"),
    "labels": re.compile(r"class|identity|category"),
}
# What pandas and Dask call an index that had no name.
_UNNAMED_INDEX = re.compile(r"|unnamed: \d+(\.\d+)?|__index_level_\d+__|__null_dask_index__|index")


class Kind(enum.Enum):
    VECTOR = enum.auto()  # a whole vector in each row
    PACKED = enum.auto()  # bytes of one length, which may be a vector of an unknown type
    REAL = enum.auto()
    WHOLE = enum.auto()
    TEXT = enum.auto()
    OPAQUE = enum.auto()  # other bytes, or nested values
    OTHER = enum.auto()
    EMPTY = enum.auto()


@dataclass(frozen=True)
class Field:
    name: str
    kind: Kind
    # The numbers in its first rows.
    sample: Sequence[float] = ()
    # The file says that it tells the rows apart.
    is_index: bool = False
    # Several rows share each value, as the embeddings in one response share its id.
    repeats: bool = False
    # NumPy's name for the type of its numbers, in a format that has types.
    stored: str | None = None
    # Its type as metadata, where the file tells that without a look at the values.
    column_type: str | None = None

    def is_named(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.fullmatch(self.name.strip().casefold()))

    @property
    def is_numeric(self) -> bool:
        return self.kind in (Kind.REAL, Kind.WHOLE)

    @property
    def may_be_metadata(self) -> bool:
        """Another embedding is none, nor is a column that has no name."""
        is_embedding = self.kind in (Kind.VECTOR, Kind.PACKED) and not self.is_marked_as_metadata
        return bool(self.name.strip()) and not text_fault(self.name) and not is_embedding

    @property
    def is_marked_as_metadata(self) -> bool:
        return self.name.startswith(METADATA_PREFIX)

    @property
    def is_plain_key(self) -> bool:
        is_whole = bool(self.sample) and all(each % 1 == 0 for each in self.sample)
        return self.kind in (Kind.WHOLE, Kind.TEXT) or is_whole

    @property
    def is_unnamed_index(self) -> bool:
        return self.is_plain_key and self.is_named(_UNNAMED_INDEX)

    def holds_row_numbers(self, first: int = 0) -> bool:
        counts = [value - at for at, value in enumerate(self.sample)]
        return self.is_unnamed_index and set(counts) in ({0}, {first})


def is_key_name(name: str) -> bool:
    """Whether this name settles that its column holds ids or labels."""
    return any(map(Field(name, Kind.TEXT).is_named, KEY_NAMES.values()))


def is_telling_name(name: str) -> bool:
    patterns = (VECTOR_NAMES, *KEY_NAMES.values(), *OTHER_KEY_NAMES.values())
    return any(map(Field(name, Kind.TEXT).is_named, patterns))


class FieldFinder:
    """Hands out each field once. `noun` is what the format calls one: "column" or "array"."""

    def __init__(self, path: Path, fields: Sequence[Field], settings: Settings, noun: str) -> None:
        self.path, self.fields, self.settings, self.noun = path, fields, settings, noun
        self.free = list(range(len(fields)))

    def take(self, positions: list[int]) -> list[int]:
        taken = set(positions)
        self.free = [at for at in self.free if at not in taken]
        return positions

    def chosen_key(self, role: Role) -> int | None:
        choice = self.settings.source_of(role)
        if choice is None or choice == NONE:
            return None
        return self.take([self._position(choice, f"{role}_from")])[0]

    def chosen_vectors(self) -> list[int]:
        choice = self.settings.vectors_from
        if choice is None:
            return []
        parts = [choice] if self.find(choice) is not None else str(choice).split(",")
        return self.take(list(dict.fromkeys(at for part in parts for at in self._matching(part))))

    def chosen_metadata(self) -> list[int] | None:
        """None if that is left to the file. Nothing has a use for that of queries."""
        choice = self.settings.metadata_from
        if choice is None or choice == NONE:
            return [] if choice == NONE or self.settings.for_queries else None
        if isinstance(choice, str):
            choice = [choice] if self.find(choice) is not None else choice.split(",")
        names = [str(each).strip() for each in dict.fromkeys(choice)]
        inner = [self.find(METADATA_PREFIX + name) for name in names]
        return self.take(
            [
                self._position(name, "metadata_from") if at is None else at
                for name, at in zip(names, inner, strict=True)
            ]
        )

    def named(self, pattern: re.Pattern[str]) -> list[int]:
        return [at for at in self.free if self.fields[at].is_named(pattern)]

    def named_key(self, role: Role) -> int | None:
        """`id` or `label` outranks the file's index, and both outrank `name` and the like."""
        fields = self.fields
        exact = [at for at in self.named(KEY_NAMES[role]) if fields[at].kind is not Kind.VECTOR]
        indexes = [at for at in self.free if role == "ids" and fields[at].is_index]
        others = self.named(OTHER_KEY_NAMES[role])
        for found in (exact, indexes, others):
            found = [at for at in found if at in exact or fields[at].is_plain_key]
            found = [at for at in found if role == "labels" or not fields[at].repeats]
            if len(found) > 1:
                raise self.ask(f"several {self.noun}s may be the {role}", f"{role}_from", found)
            if found:
                return self.take(found)[0]
        return None

    def find(self, choice: str | int) -> int | None:
        names = [field.name for field in self.fields]
        plain_names = [name.strip().casefold() for name in names]
        if isinstance(choice, str):
            if choice in names:
                return names.index(choice)
            if choice.casefold() in plain_names:
                return plain_names.index(choice.casefold())
        is_position = self.noun == "column" and re.fullmatch(r"[0-9]{1,9}", str(choice))
        return int(choice) if is_position and int(choice) < len(names) else None

    def ask(self, problem: str, setting: str, among: Sequence[int]) -> InputError:
        example = self.settings.spell(setting, self.fields[among[0]].name if among else "NAME")
        return InputError(
            f"{self.path}: {problem}; choose among {self.names(among)}, as with {example}"
        )

    def names(self, positions: Sequence[int]) -> str:
        return listed(repr(self.fields[at].name) for at in positions)

    def _matching(self, choice: str | int) -> list[int]:
        """The fields for a name, a range such as v0:v511, or a pattern such as emb_*."""
        if (found := self.find(choice)) is not None:
            return [found]
        first, colon, last = str(choice).partition(":")
        if colon:
            ends = sorted(self._position(end, "vectors_from") for end in (first, last))
            return list(range(ends[0], ends[1] + 1))
        pattern = re.compile(fnmatch.translate(str(choice).casefold()))
        return self.named(pattern) or [self._position(choice, "vectors_from")]

    def _position(self, choice: str | int, setting: str) -> int:
        found = self.find(choice)
        if found is None:
            raise self.ask(f"it has no {self.noun} {choice!r}", setting, self.free)
        return found
