"""A file's columns or arrays, and finding one by the name that the user or custom gives it."""

import enum
import fnmatch
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from truenear._errors import InputError
from truenear._readers.settings import NONE, Role, Settings

VECTOR_NAMES = re.compile(r"(vec|vector|emb|embedding|feature|encoding)s?|values")
# Most telling first.
_KEY_NAMES = {
    "ids": [
        re.compile(r"_?ids?"),
        re.compile(r"(key|word|token|name|file|file[_ ]?name|path|uuid|.+[_ -]id)s?"),
    ],
    "labels": [re.compile(r"labels?"), re.compile(r"class|identity|category")],
}
_NAMES_SHOWN = 8


class Kind(enum.Enum):
    VECTOR = enum.auto()  # a whole vector in each row
    REAL = enum.auto()
    WHOLE = enum.auto()
    TEXT = enum.auto()
    OTHER = enum.auto()


@dataclass(frozen=True)
class Field:
    name: str
    kind: Kind

    @property
    def plain_name(self) -> str:
        return self.name.strip().casefold()

    @property
    def is_numeric(self) -> bool:
        return self.kind in (Kind.REAL, Kind.WHOLE)


def is_telling_name(name: str) -> bool:
    patterns = (VECTOR_NAMES, *_KEY_NAMES["ids"], *_KEY_NAMES["labels"])
    return any(pattern.fullmatch(name.strip().casefold()) for pattern in patterns)


def is_key_name(name: str) -> bool:
    """Whether this name settles that its column holds ids or labels."""
    return any(patterns[0].fullmatch(name.strip().casefold()) for patterns in _KEY_NAMES.values())


class FieldFinder:
    """Hands out each field once. `noun` is what the format calls one: "column" or "array"."""

    def __init__(self, path: Path, fields: Sequence[Field], settings: Settings, noun: str) -> None:
        self._path, self._fields, self._settings, self._noun = path, fields, settings, noun
        self.free = list(range(len(fields)))

    def only_key(self, role: Role) -> int:
        """For a file that is given for its ids or its labels alone."""
        found = self._chosen_key(role)
        if found is None:
            found = self.free[0] if len(self.free) == 1 else self._named_key(role)
        if found is None:
            raise self._ask(f"no {self._noun} is named for the {role}", f"{role}_from", self.free)
        return found

    def _chosen_key(self, role: Role) -> int | None:
        choice = self._settings.source_of(role)
        if choice is None or choice == NONE:
            return None
        return self._take([self._position(choice, f"{role}_from")])[0]

    def _chosen_vectors(self) -> list[int]:
        choice = self._settings.vectors_from
        if choice is None:
            return []
        if (found := self._find(choice)) is not None:
            return self._take([found])
        first, colon, last = str(choice).partition(":")
        if colon:
            ends = sorted(self._position(end, "vectors_from") for end in (first, last))
            return self._take(list(range(ends[0], ends[1] + 1)))
        pattern = str(choice).casefold()
        found_all = [i for i in self.free if fnmatch.fnmatch(self._fields[i].plain_name, pattern)]
        return self._take(found_all or [self._position(choice, "vectors_from")])

    def _named_key(self, role: Role) -> int | None:
        usable = [at for at in self.free if self._fields[at].kind is not Kind.VECTOR]
        for rank, pattern in enumerate(_KEY_NAMES[role]):
            found = [at for at in usable if pattern.fullmatch(self._fields[at].plain_name)]
            if rank:
                found = [at for at in found if self._fields[at].kind in (Kind.WHOLE, Kind.TEXT)]
            if len(found) > 1:
                raise self._ask(f"several {self._noun}s may be the {role}", f"{role}_from", found)
            if found:
                return self._take(found)[0]
        return None

    def _find(self, choice: str | int) -> int | None:
        if isinstance(choice, str):
            names = [field.name for field in self._fields]
            plain_names = [field.plain_name for field in self._fields]
            if choice in names:
                return names.index(choice)
            if choice.casefold() in plain_names:
                return plain_names.index(choice.casefold())
        is_position = self._noun == "column" and re.fullmatch(r"[0-9]{1,9}", str(choice))
        return int(choice) if is_position and int(choice) < len(self._fields) else None

    def _position(self, choice: str | int, setting: str) -> int:
        found = self._find(choice)
        if found is None:
            raise self._ask(f"it has no {self._noun} {choice!r}", setting, self.free)
        return found

    def _take(self, positions: list[int]) -> list[int]:
        taken = set(positions)
        self.free = [at for at in self.free if at not in taken]
        return positions

    def _ask(self, problem: str, setting: str, among: Sequence[int]) -> InputError:
        example = self._settings.spell(setting, self._fields[among[0]].name if among else "NAME")
        return InputError(
            f"{self._path}: {problem}; choose among {self._list(among)}, as with {example}"
        )

    def _list(self, positions: Sequence[int]) -> str:
        names = ", ".join(repr(self._fields[at].name) for at in positions[:_NAMES_SHOWN])
        more = len(positions) - _NAMES_SHOWN
        return f"{names} and {more:,} more" if more > 0 else names
