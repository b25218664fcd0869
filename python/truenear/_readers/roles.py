"""Decides which of a file's columns or arrays are the vectors, the ids and the labels.

A role goes to the field that the user chose, or that is named for it, or that is the only
candidate. Anything else is a question that names the setting which answers it.
"""

import itertools
import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from truenear._errors import InputError
from truenear._readers.fields import (
    OTHER_VECTOR_NAMES,
    VECTOR_NAMES,
    Field,
    FieldFinder,
    Kind,
)
from truenear._readers.settings import NONE, Role
from truenear._tabular import METADATA_PREFIX

_NUMBERED = re.compile(r"(.*?)(\d{1,9})\]?")
# As programs name columns that had no names, so one at either end may well hold keys.
_NAMELESS = re.compile(r"(_?c|col|column|field|var|v|x)?[ _]?\d+")
_ROLES: tuple[Role, ...] = ("labels", "ids")
# Fewer rows than this count upwards, or lack fractions, by chance too often.
_LEAST_TELLING_ROWS = 3
_MOST_MEMBERS = 256


@dataclass(frozen=True)
class Roles:
    """Positions among the fields. `vectors` is one field of vectors, or a field for each value."""

    vectors: list[int]
    ids: int | None
    labels: int | None
    origins: dict[str, str]
    left_out: tuple[str, ...]
    # The name that each field has as metadata.
    metadata: dict[int, str]


class Chooser(FieldFinder):
    _keys: dict[Role, int | None]

    def roles(self, has_names: bool = True, ids_may_lead: bool = False) -> Roles:
        vectors = self.chosen_vectors()
        self._keys = keys = {role: self.chosen_key(role) for role in _ROLES}
        wanted = self.chosen_metadata()
        vectors = self._by_name(vectors) if has_names else self._by_position(vectors)
        if ids_may_lead and self._is_open("ids") and len(vectors) > 1:
            first = next(at for at, each in enumerate(self.fields) if each.kind is not Kind.EMPTY)
            if first in self.free and self.fields[first].kind is Kind.TEXT:
                keys["ids"] = first
        vectors = self._in_order(vectors)
        origins = {"vectors": self._origin(vectors)}
        origins |= {role: self._origin([at]) for role, at in keys.items() if at is not None}
        taken = {*vectors, *keys.values()}
        rest = [
            at
            for at, each in enumerate(self.fields)
            if at not in taken
            and not each.holds_row_numbers(self.settings.rows_before)
            and (each.kind is not Kind.EMPTY or (has_names and each.name))
        ]
        metadata = self._metadata_names(
            self._usual_metadata(rest if has_names else []) if wanted is None else wanted
        )
        left_out = (f"{self.noun} {self.fields[at].name!r}" for at in rest if at not in metadata)
        return Roles(vectors, keys["ids"], keys["labels"], origins, tuple(left_out), metadata)

    def _usual_metadata(self, rest: list[int]) -> list[int]:
        """Not the members of an object whose keys are data, such as counts of words."""
        owners = {at: self.fields[at].name.rpartition(".")[0] for at in rest}
        sizes = Counter(owners.values())
        return [
            at
            for at in rest
            if self.fields[at].may_be_metadata and sizes[owners[at]] <= _MOST_MEMBERS
        ]

    def _metadata_names(self, positions: list[int]) -> dict[int, str]:
        """Without the prefix, if that makes no clash. Of fields with one name, the first counts."""
        given = {self.fields[at].name: at for at in reversed(positions)}
        bare = {name: name.removeprefix(METADATA_PREFIX) for name in reversed(given)}
        return {given[name]: name if own in given else own for name, own in bare.items()}

    def _origin(self, positions: list[int]) -> str:
        first, last = (self.fields[positions[end]].name for end in (0, -1))
        if len(positions) > 1:
            return f"{self.noun}s {first!r} to {last!r}"
        is_index = self.fields[positions[0]].is_unnamed_index
        return "the index" if is_index else f"{self.noun} {first!r}"

    def _is_open(self, role: Role) -> bool:
        """Whether it is neither filled nor ruled out."""
        return self._keys[role] is None and self.settings.source_of(role) is None

    def _by_name(self, vectors: list[int]) -> list[int]:
        for role in filter(self._is_open, _ROLES):
            self._keys[role] = self.named_key(role)
        indexes = self.take([at for at in self.free if self.fields[at].is_unnamed_index])
        if indexes and self._is_open("ids"):
            first = self.settings.rows_before
            telling = [at for at in indexes if not self.fields[at].holds_row_numbers(first)]
            if len(telling) > 1:
                raise self.ask("several indexes may be the ids", "ids_from", telling)
            # Its later rows may still say more than their numbers.
            self._keys["ids"] = (telling or indexes)[-1]
        return vectors or self._whole_vectors() or self._numbered() or self._named_values()

    def _by_position(self, vectors: list[int]) -> list[int]:
        """For columns without names: an id leads, and a label follows it or the vector."""
        vectors = vectors or self._whole_vectors()
        values = vectors or self._numeric()
        for at in list(self.free):
            leads = at < values[0]
            if self.fields[at].is_plain_key and (leads or at > values[-1]):
                usable = [r for r in filter(self._is_open, _ROLES) if leads or r == "labels"]
                if usable and not (self.settings.ids_from == NONE and at == 0):
                    self._keys[usable[-1]] = self.take([at])[0]
        if vectors:
            return vectors
        self._refuse_keys_at_ends(values)
        return self._span(values)

    def _whole_vectors(self) -> list[int]:
        """The one field that holds a vector in each row, if the vectors are not spread out."""
        fields, series = self.fields, self._series()
        named = [at for at in self.named(VECTOR_NAMES) if not fields[at].is_numeric]
        found = [at for at in self.free if fields[at].kind in (Kind.VECTOR, Kind.PACKED)]
        if series or not all(fields[at].is_marked_as_metadata for at in found):
            named, found = (
                [at for at in each if not fields[at].is_marked_as_metadata]
                for each in (named, found)
            )
        chosen = [at for at in named if at in found]
        is_settled = bool(chosen)
        # One that is named so but cannot be read is a rival too, unless it is plain text.
        rivals = [at for at in named if fields[at].kind is not Kind.TEXT or not (found or series)]
        likely = [at for at in self.named(OTHER_VECTOR_NAMES) if at in found]
        chosen = chosen or [*(likely or found), *rivals]
        if len(chosen) > 1:
            raise self.ask(f"several {self.noun}s may be the vectors", "vectors_from", chosen)
        if chosen and series and not is_settled:
            raise InputError(
                f"{self.path}: the vectors may be in {self.names(chosen)} or in numbered columns; "
                f"give {self._advice(chosen)} or {self._advice(series)}"
            )
        return self.take(chosen)

    def _series(self) -> list[int]:
        """The longest series of columns that are named like v0, v1, v2, if it holds numbers."""
        all_series = defaultdict(list)
        for at in self.free if self.noun == "column" else ():
            if parts := _stem_and_number(self.fields[at]):
                all_series[parts[0]].append(at)

        def numeric(series: list[int]) -> int:
            return sum(self.fields[at].is_numeric for at in series)

        series = max(all_series.values(), key=numeric, default=[])
        return series if numeric(series) > 1 else []

    def _numbered(self) -> list[int]:
        series = self._series()
        others = {at for at in self.free if self.fields[at].is_marked_as_metadata}
        if series and (strays := sorted({*self._numeric()} - {*series} - others)):
            raise self._ask_about(strays, f"{self._advice(series)} to make them metadata")
        if series and self._keys["ids"] is None and self.fields[series[0]].is_named(_NAMELESS):
            if self.fields[series[0]].kind is Kind.TEXT:
                del series[0]
            self._refuse_keys_at_ends(series)
        return self.take(series)

    def _named_values(self) -> list[int]:
        """Numbers under names such as `height` are vectors only if nothing speaks against it."""
        numeric = self._numeric()
        whole = [at for at in numeric if _is_whole(self.fields[at])]
        if 0 < len(whole) < len(numeric) and len(self.fields[whole[0]].sample) > 1:
            real = [at for at in numeric if at not in whole]
            keep, part = self._advice(numeric), self._advice(real)
            raise self._ask_about(whole, f"{keep} to keep them, {part} to make them metadata")
        others = [at for at in self.free if at not in numeric]
        others = [at for at in others if self.fields[at].kind is not Kind.EMPTY]
        are_counts = all(self.fields[at].kind is Kind.WHOLE for at in numeric)
        has_opaque = any(self.fields[at].kind is Kind.OPAQUE for at in others)
        if others and (are_counts or has_opaque or len(numeric) == 1):
            raise InputError(
                f"{self.path}: no column is named for the vectors, and none of "
                f"{self.names(others)} holds any; if they are the numbers in "
                f"{self.names(numeric)}, give {self._advice(numeric)}"
            )
        return self._span(numeric)

    def _numeric(self) -> list[int]:
        numeric = [at for at in self.free if self.fields[at].is_numeric]
        if not numeric or self.noun != "column":
            names = self.names(range(len(self.fields))) or "none"
            raise InputError(f"{self.path}: found no vectors; its {self.noun}s are {names}")
        return numeric

    def _span(self, numeric: list[int]) -> list[int]:
        """Text among the numbers is a mistake to report, not a column to leave out."""
        return self.take([at for at in self.free if numeric[0] <= at <= numeric[-1]])

    def _refuse_keys_at_ends(self, values: list[int]) -> None:
        fields = [self.fields[at] for at in values]
        has_fractions = 2 * sum(not _is_whole(each) for each in fields) >= max(1, len(fields) - 1)
        leading: Role = "ids" if self._keys["ids"] is None else "labels"
        ends: list[tuple[int, Role]] = [(0, leading), (-1, "labels")]
        for end, role in ends:
            # Sparse vectors have columns of 0.0 throughout.
            varies = fields[end].kind is Kind.WHOLE or len(set(fields[end].sample)) > 1
            stands_out = has_fractions and _is_whole(fields[end]) and varies
            is_suspect = stands_out or (role == "ids" and _counts_up(fields[end]))
            if is_suspect and len(values) > 1 and self._is_open(role):
                keep = self.settings.spell(f"{role}_from", NONE)
                raise self._ask_about([values[end]], f"{keep} to keep them in the vectors")

    def _ask_about(self, doubtful: list[int], advice: str) -> InputError:
        name, spell = self.fields[doubtful[0]].name, self.settings.spell
        choice = int(name) if name == str(doubtful[0]) else name
        return InputError(
            f"{self.path}: the numbers in column {self.names(doubtful)} may be ids, labels or part "
            f"of the vectors; give {spell('ids_from', choice)}, {spell('labels_from', choice)}, "
            f"or {advice}"
        )

    def _advice(self, positions: list[int]) -> str:
        """The setting that makes these the vectors."""
        names = [self.fields[at].name for at in positions]
        is_run = len(positions) == positions[-1] - positions[0] + 1
        choice = f"{names[0]}:{names[-1]}" if is_run and len(names) > 1 else ",".join(names)
        if not is_run and positions == self._series():
            choice = names[0].rstrip("0123456789") + "[0-9]*"
        return self.settings.spell("vectors_from", choice)

    def _in_order(self, vectors: list[int]) -> list[int]:
        """Numbered columns count in the order of their numbers, even if v10 stands before v2."""
        parts = list(filter(None, (_stem_and_number(self.fields[at]) for at in vectors)))
        if len(set(parts)) < len(vectors) or len({prefix for prefix, _ in parts}) > 1:
            return vectors
        return [at for _, at in sorted(zip(parts, vectors, strict=True))]


def _stem_and_number(field: Field) -> tuple[str, int] | None:
    match = _NUMBERED.fullmatch(field.name.strip().casefold())
    return (match[1], int(match[2])) if match else None


def _is_whole(field: Field) -> bool:
    """pandas and NumPy write a class as 0.0 or 1.0 once it stands beside fractions."""
    is_telling = len(field.sample) >= _LEAST_TELLING_ROWS or set(field.sample) == {0, 1}
    return field.kind is Kind.WHOLE or (is_telling and all(each % 1 == 0 for each in field.sample))


def _counts_up(field: Field) -> bool:
    """Among vectors of whole numbers, only its order gives an id away."""
    steps = {below - above for above, below in itertools.pairwise(field.sample)}
    return len(field.sample) >= _LEAST_TELLING_ROWS and steps == {1} and _is_whole(field)
