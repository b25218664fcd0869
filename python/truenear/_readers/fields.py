"""A file's columns or arrays, and finding one by the name that the user or custom gives it."""

import enum
import fnmatch
import re
from collections.abc import Sequence
from dataclasses import dataclass

from truenear._arguments import text_fault
from truenear._errors import InputError
from truenear._readers.file import File
from truenear._readers.settings import NONE, Role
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


@dataclass(eq=False)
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
    # Its type as metadata. Where the file does not tell that, the survey finds it.
    column_type: str | None = None
    # Its position in its table.
    at: int = 0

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


def quoted(fields: Sequence[Field]) -> str:
    return listed(repr(each.name) for each in fields)


class FieldFinder:
    """Hands out each field once. `noun` is what the format calls one: "column" or "array"."""

    def __init__(self, file: File, fields: list[Field], noun: str) -> None:
        self.file, self.settings, self.fields, self.noun = file, file.settings, fields, noun
        self.free = fields

    def take(self, fields: list[Field]) -> list[Field]:
        taken = set(fields)
        self.free = [each for each in self.free if each not in taken]
        return fields

    def chosen_key(self, role: Role) -> Field | None:
        choice = self.settings.source_of(role)
        if choice is None or choice == NONE:
            return None
        return self.take([self._require(choice, f"{role}_from")])[0]

    def chosen_vectors(self) -> list[Field]:
        choice = self.settings.vectors_from
        parts = [] if choice is None else self._parts(choice)
        return self.take(list(dict.fromkeys(x for part in parts for x in self._matching(part))))

    def chosen_metadata(self) -> list[Field] | None:
        """None if that is left to the file. Nothing has a use for that of queries."""
        choice = self.settings.metadata_from
        if choice is None or choice == NONE:
            return [] if choice == NONE or self.settings.for_queries else None
        parts = self._parts(choice) if isinstance(choice, str) else choice
        names = [str(each).strip() for each in dict.fromkeys(parts)]
        return self.take(
            [self._find(METADATA_PREFIX + x) or self._require(x, "metadata_from") for x in names]
        )

    def named(self, pattern: re.Pattern[str]) -> list[Field]:
        return [each for each in self.free if each.is_named(pattern)]

    def named_key(self, role: Role) -> Field | None:
        """`id` or `label` outranks the file's index, and both outrank `name` and the like."""
        exact = [each for each in self.named(KEY_NAMES[role]) if each.kind is not Kind.VECTOR]
        indexes = [each for each in self.free if role == "ids" and each.is_index]
        for found in (exact, indexes, self.named(OTHER_KEY_NAMES[role])):
            found = [each for each in found if each in exact or each.is_plain_key]
            found = [each for each in found if role == "labels" or not each.repeats]
            if len(found) > 1:
                raise self.ask(f"several {self.noun}s may be the {role}", f"{role}_from", found)
            if found:
                return self.take(found)[0]
        return None

    def ask(self, problem: str, setting: str, among: list[Field]) -> InputError:
        example = self.file.spell(setting, among[0].name if among else "NAME")
        return self.file.refusal(f"{problem}; choose among {quoted(among)}, as with {example}")

    def _find(self, choice: str | int) -> Field | None:
        found = [each for each in self.fields if each.name == choice]
        if isinstance(choice, str):
            found += [x for x in self.fields if x.name.strip().casefold() == choice.casefold()]
        if self.noun == "column" and re.fullmatch(r"[0-9]{1,9}", str(choice)):
            found += self.fields[int(choice) :]
        return found[0] if found else None

    def _require(self, choice: str | int, setting: str) -> Field:
        if found := self._find(choice):
            return found
        raise self.ask(f"it has no {self.noun} {choice!r}", setting, self.free)

    def _parts(self, choice: str | int) -> Sequence[str | int]:
        """Commas part the names, unless they belong to one."""
        return [choice] if self._find(choice) else str(choice).split(",")

    def _matching(self, choice: str | int) -> list[Field]:
        """The fields for a name, a range such as v0:v511, or a pattern such as emb_*."""
        if found := self._find(choice):
            return [found]
        first, colon, last = str(choice).partition(":")
        if colon:
            ends = sorted(self._require(end, "vectors_from").at for end in (first, last))
            return self.fields[ends[0] : ends[1] + 1]
        pattern = re.compile(fnmatch.translate(str(choice).casefold()))
        return self.named(pattern) or [self._require(choice, "vectors_from")]
