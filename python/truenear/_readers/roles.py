"""Decides which of a file's columns or arrays are the vectors, the ids and the labels."""

import enum
import fnmatch
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from truenear._errors import InputError
from truenear._readers.settings import NONE, Role, Settings

_VECTOR_NAMES = re.compile(r"(vec|vector|emb|embedding|feature|encoding)s?|values")
# Most telling first.
_KEY_NAMES = {
    "ids": [
        re.compile(r"_?ids?"),
        re.compile(r"(key|word|token|name|file|file[_ ]?name|path|uuid|.+[_ -]id)s?"),
    ],
    "labels": [re.compile(r"labels?"), re.compile(r"class|identity|category")],
}
_ROW_INDEX = re.compile(r"|unnamed: \d+(\.\d+)?|__index_level_\d+__|index")
_NUMBERED = re.compile(r"(.*?)\d+\]?")
_NAMES_SHOWN = 8
_ROLES: tuple[Role, ...] = ("labels", "ids")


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


@dataclass(frozen=True)
class Roles:
    """Positions among the fields. `vectors` is one VECTOR field, or a field for each value."""

    vectors: list[int]
    ids: int | None
    labels: int | None
    # The ids come from a data frame's index, which may be mere row numbers.
    ids_are_index: bool = False


def is_telling_name(name: str) -> bool:
    patterns = (_VECTOR_NAMES, *_KEY_NAMES["ids"], *_KEY_NAMES["labels"])
    return any(pattern.fullmatch(name.strip().casefold()) for pattern in patterns)


def _is_row_index(field: Field) -> bool:
    return field.kind in (Kind.WHOLE, Kind.TEXT) and bool(_ROW_INDEX.fullmatch(field.plain_name))


class Chooser:
    """Gives each field at most one role: first as the user chose, then by name and kind."""

    def __init__(self, path: Path, fields: Sequence[Field], settings: Settings, noun: str) -> None:
        self._path, self._fields, self._settings, self._noun = path, fields, settings, noun
        self.free = list(range(len(fields)))
        self._keys: dict[Role, int | None] = {}

    def roles(self) -> Roles:
        vectors, keys = self._chosen_vectors(), self._chosen_keys()
        for role in self._open_roles():
            keys[role] = self._named_key(role)
        indexes = self._take([at for at in self.free if _is_row_index(self._fields[at])])
        ids_are_index = "ids" in self._open_roles() and bool(indexes)
        if ids_are_index:
            keys["ids"] = indexes[-1]
        vectors = vectors or self._whole_vectors() or self._spread_vectors()
        return Roles(vectors, keys["ids"], keys["labels"], ids_are_index)

    def roles_by_position(self) -> Roles:
        """For columns without names: an id leads, and a label follows it or the vector."""
        vectors, keys = self._chosen_vectors(), self._chosen_keys()
        vectors = vectors or self._whole_vectors()
        numeric = vectors or self._numeric()
        for at in list(self.free):
            kind, leads = self._fields[at].kind, at < numeric[0]
            if kind in (Kind.TEXT, Kind.WHOLE) and (leads or at > numeric[-1]):
                usable = [role for role in self._open_roles() if leads or role == "labels"]
                if usable and not (self._settings.ids_from == NONE and at == 0):
                    keys[usable[-1]] = self._take([at])[0]
        return Roles(vectors or self._numeric_span(), keys["ids"], keys["labels"])

    def only_key(self, role: Role) -> int:
        """For a file that is given for its ids or its labels alone."""
        found = self._chosen_key(role)
        if found is None:
            found = 0 if len(self._fields) == 1 else self._named_key(role)
        if found is None:
            raise self._ask(f"no {self._noun} is named for the {role}", f"{role}_from", self.free)
        return found

    def _chosen_keys(self) -> dict[Role, int | None]:
        self._keys = {role: self._chosen_key(role) for role in _ROLES}
        return self._keys

    def _open_roles(self) -> list[Role]:
        """Those that are neither filled nor ruled out."""
        unfilled = (role for role in _ROLES if self._keys[role] is None)
        return [role for role in unfilled if self._settings.source_of(role) is None]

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

    def _numeric(self) -> list[int]:
        numeric = [at for at in self.free if self._fields[at].kind in (Kind.REAL, Kind.WHOLE)]
        if not numeric or self._noun != "column":
            names = self._list(range(len(self._fields))) or "none"
            raise InputError(f"{self._path}: found no vectors; its {self._noun}s are {names}")
        return numeric

    def _numeric_span(self) -> list[int]:
        numeric = self._numeric()
        # Whole numbers at one end of fractions may be a value of each vector, or a key.
        if 2 * sum(self._fields[at].kind is Kind.REAL for at in numeric) >= len(numeric) - 1:
            leading: Role = "ids" if self._keys["ids"] is None else "labels"
            ends: list[tuple[int, Role]] = [(numeric[0], leading), (numeric[-1], "labels")]
            for at, role in ends:
                field = self._fields[at]
                is_axis = len(field.name) == 1 and field.name.isalpha()
                has_fractions = any(self._fields[each].kind is Kind.REAL for each in numeric)
                is_suspect = field.kind is Kind.WHOLE and has_fractions and not is_axis
                if is_suspect and role in self._open_roles():
                    raise self.ask_about_key(at, role)
        # Text among the numbers is a mistake to report, not a column to leave out.
        return self._take([at for at in self.free if numeric[0] <= at <= numeric[-1]])

    def ask_about_key(self, at: int, role: Role) -> InputError:
        name, spell = self._fields[at].name, self._settings.spell
        choice = int(name) if name == str(at) else name
        return InputError(
            f"{self._path}: column {choice!r} holds whole numbers, which may be ids, labels or "
            f"part of the vectors; give {spell('ids_from', choice)}, "
            f"{spell('labels_from', choice)} or, for vectors, {spell(f'{role}_from', NONE)}"
        )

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

    def _whole_vectors(self) -> list[int]:
        found = [at for at in self.free if self._fields[at].kind is Kind.VECTOR]
        named = [at for at in found if _VECTOR_NAMES.fullmatch(self._fields[at].plain_name)]
        if len(found) > 1 and len(named) != 1:
            raise self._ask(f"several {self._noun}s may be the vectors", "vectors_from", found)
        return self._take(named or found)

    def _spread_vectors(self) -> list[int]:
        numeric = self._numeric()
        families = defaultdict(list)
        for at in self.free:
            if match := _NUMBERED.fullmatch(self._fields[at].plain_name):
                families[match[1]].append(at)
        family = max(families.values(), key=lambda some: len({*some} & {*numeric}), default=[])
        if len({*family} & {*numeric}) < 2:
            return self._numeric_span()
        if strays := sorted({*numeric} - {*family}):
            span = f"{self._fields[family[0]].name}:{self._fields[family[-1]].name}"
            spell, stray = self._settings.spell, self._fields[strays[0]].name
            raise InputError(
                f"{self._path}: the numbers in {self._list(strays)} may or may not be part of the "
                f"vectors; give {spell('vectors_from', span)} to leave them out, "
                f"{spell('ids_from', stray)} or {spell('labels_from', stray)}"
            )
        return self._take(family)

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
