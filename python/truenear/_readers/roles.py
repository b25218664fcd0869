"""Decides which of a file's columns or arrays are the vectors, the ids and the labels."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from truenear._errors import InputError
from truenear._readers.fields import VECTOR_NAMES, Field, FieldFinder, Kind
from truenear._readers.settings import NONE, Role, Settings

_ROW_INDEX = re.compile(r"|unnamed: \d+(\.\d+)?|__index_level_\d+__|index")
_NUMBERED = re.compile(r"(.*?)(\d{1,9})\]?")
# As programs name the first of columns that had no names, so it may well hold ids.
_FIRST_UNNAMED = re.compile(r"[01]|(_?c|col|column|field|var)[ _]?0|\D*1")
_ROLES: tuple[Role, ...] = ("labels", "ids")


@dataclass(frozen=True)
class Roles:
    """Positions among the fields. `vectors` is one VECTOR field, or a field for each value."""

    vectors: list[int]
    ids: int | None
    labels: int | None
    # The ids come from a data frame's index, which may be mere row numbers.
    ids_are_index: bool = False


def _is_row_index(field: Field) -> bool:
    return field.kind in (Kind.WHOLE, Kind.TEXT) and bool(_ROW_INDEX.fullmatch(field.plain_name))


class Chooser(FieldFinder):
    """Gives each field at most one role: first as the user chose, then by name and kind."""

    def __init__(self, path: Path, fields: Sequence[Field], settings: Settings, noun: str) -> None:
        super().__init__(path, fields, settings, noun)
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
        return Roles(self._in_order(vectors), keys["ids"], keys["labels"], ids_are_index)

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

    def _chosen_keys(self) -> dict[Role, int | None]:
        self._keys = {role: self._chosen_key(role) for role in _ROLES}
        return self._keys

    def _open_roles(self) -> list[Role]:
        """Those that are neither filled nor ruled out."""
        unfilled = (role for role in _ROLES if self._keys[role] is None)
        return [role for role in unfilled if self._settings.source_of(role) is None]

    def _numeric(self) -> list[int]:
        numeric = [at for at in self.free if self._fields[at].is_numeric]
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

    def _whole_vectors(self) -> list[int]:
        found = [at for at in self.free if self._fields[at].kind is Kind.VECTOR]
        named = [at for at in found if VECTOR_NAMES.fullmatch(self._fields[at].plain_name)]
        if found and not named and (family := self._family()):
            raise InputError(
                f"{self._path}: the vectors may be in {self._list(found)} or in numbered columns; "
                f"give {self._settings.spell('vectors_from', self._fields[found[0]].name)} "
                f"or {self._settings.spell('vectors_from', self._pattern_of(family))}"
            )
        if len(found) > 1 and len(named) != 1:
            raise self._ask(f"several {self._noun}s may be the vectors", "vectors_from", found)
        if not found and not self._family():
            # Better to say what is wrong with this one than to take other numbers in its place.
            free = (at for at in self.free if not self._fields[at].is_numeric)
            found = [at for at in free if VECTOR_NAMES.fullmatch(self._fields[at].plain_name)][:1]
        return self._take(named or found)

    def _family(self) -> list[int]:
        """The longest series of columns that are named like v0, v1, v2, if it holds numbers."""
        families = defaultdict(list)
        for at in self.free if self._noun == "column" else ():
            if match := _NUMBERED.fullmatch(self._fields[at].plain_name):
                families[match[1]].append(at)

        def numeric(family: list[int]) -> int:
            return sum(self._fields[at].is_numeric for at in family)

        family = max(families.values(), key=numeric, default=[])
        return family if numeric(family) > 1 else []

    def _pattern_of(self, family: list[int]) -> str:
        first, last = self._fields[family[0]].name, self._fields[family[-1]].name
        if len(family) == family[-1] - family[0] + 1:
            return f"{first}:{last}"
        return first.rstrip("0123456789") + "[0-9]*"

    def _in_order(self, vectors: list[int]) -> list[int]:
        """Numbered columns count in the order of their numbers, even if v10 stands before v2."""
        matches = (_NUMBERED.fullmatch(self._fields[at].plain_name) for at in vectors)
        parts = [(match[1], int(match[2])) for match in matches if match]
        if len(parts) < len(vectors) or len({prefix for prefix, _ in parts}) > 1:
            return vectors
        return [at for _, at in sorted(zip(parts, vectors, strict=True))]

    def _spread_vectors(self) -> list[int]:
        numeric, family = self._numeric(), self._family()
        if not family:
            return self._numeric_span()
        if strays := sorted({*numeric} - {*family}):
            span = self._pattern_of(family)
            spell, stray = self._settings.spell, self._fields[strays[0]].name
            raise InputError(
                f"{self._path}: the numbers in {self._list(strays)} may or may not be part of the "
                f"vectors; give {spell('vectors_from', span)} to leave them out, "
                f"{spell('ids_from', stray)} or {spell('labels_from', stray)}"
            )
        first = self._fields[family[0]]
        may_hide_ids = self._keys["ids"] is None and _FIRST_UNNAMED.fullmatch(first.plain_name)
        if may_hide_ids and first.kind is not Kind.REAL:
            return self._numeric_span()
        return self._take(family)
