"""Decides which of a file's columns or arrays are the vectors, the ids and the labels.

A role goes to the field that the user chose, or that is named for it, or that is the only
candidate. Anything else is a question that names the setting which answers it.
"""

import itertools
import re
from collections import Counter, defaultdict

from truenear._errors import InputError
from truenear._readers.fields import (
    OTHER_VECTOR_NAMES,
    VECTOR_NAMES,
    Field,
    FieldFinder,
    Kind,
    quoted,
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


class Roles(FieldFinder):
    # One field of vectors, or a field for each value.
    vectors: list[Field]
    keys: dict[Role, Field]
    # The other fields that hold data.
    rest: list[Field]
    # The name that each has as metadata.
    metadata: dict[Field, str]

    def choose(self, has_names: bool = True, ids_may_lead: bool = False) -> "Roles":
        vectors = self.chosen_vectors()
        self.keys = {role: found for role in _ROLES if (found := self.chosen_key(role))}
        wanted = self.chosen_metadata()
        vectors = self._by_name(vectors) if has_names else self._by_position(vectors)
        if ids_may_lead and self._is_open("ids") and len(vectors) > 1:
            first = next(each for each in self.fields if each.kind is not Kind.EMPTY)
            if first in self.free and first.kind is Kind.TEXT:
                self.keys["ids"] = first
        self.vectors, taken = _in_order(vectors), {*vectors, *self.keys.values()}
        self.rest = [
            each
            for each in self.fields
            if each not in taken
            and not each.holds_row_numbers(self.settings.rows_before)
            and (each.kind is not Kind.EMPTY or (has_names and each.name))
        ]
        usual = _usual_metadata(self.rest) if has_names else []
        self.metadata = _metadata_names(usual if wanted is None else wanted)
        return self

    def origins(self) -> dict[str, str]:
        def origin(first: Field, *more: Field) -> str:
            if more:
                return f"{self.noun}s {first.name!r} to {more[-1].name!r}"
            return "the index" if first.is_unnamed_index else f"{self.noun} {first.name!r}"

        return {"vectors": origin(*self.vectors), **{x: origin(y) for x, y in self.keys.items()}}

    def _is_open(self, role: Role) -> bool:
        """Whether it is neither filled nor ruled out."""
        return role not in self.keys and self.settings.source_of(role) is None

    def _by_name(self, vectors: list[Field]) -> list[Field]:
        for role in filter(self._is_open, _ROLES):
            if found := self.named_key(role):
                self.keys[role] = found
        indexes = self.take([each for each in self.free if each.is_unnamed_index])
        if indexes and self._is_open("ids"):
            telling = [x for x in indexes if not x.holds_row_numbers(self.settings.rows_before)]
            if len(telling) > 1:
                raise self.ask("several indexes may be the ids", "ids_from", telling)
            # Its later rows may still say more than their numbers.
            self.keys["ids"] = (telling or indexes)[-1]
        return vectors or self._whole_vectors() or self._numbered() or self._named_values()

    def _by_position(self, vectors: list[Field]) -> list[Field]:
        """For columns without names: an id leads, and a label follows it or the vector."""
        vectors = vectors or self._whole_vectors()
        values = vectors or self._free_numbers()
        for each in self.free:
            leads = each.at < values[0].at
            if each.is_plain_key and (leads or each.at > values[-1].at):
                usable = [r for r in filter(self._is_open, _ROLES) if leads or r == "labels"]
                if usable and not (self.settings.ids_from == NONE and each.at == 0):
                    self.keys[usable[-1]] = self.take([each])[0]
        if not vectors:
            self._refuse_keys_at_ends(values)
        return vectors or self._span(values)

    def _whole_vectors(self) -> list[Field]:
        """The one field that holds a vector in each row, if the vectors are not spread out."""
        series = self._series()
        named = [each for each in self.named(VECTOR_NAMES) if not each.is_numeric]
        found = [each for each in self.free if each.kind in (Kind.VECTOR, Kind.PACKED)]
        if series or not all(each.is_marked_as_metadata for each in found):
            named, found = ([x for x in y if not x.is_marked_as_metadata] for y in (named, found))
        settled = [each for each in named if each in found]
        # One that is named so but cannot be read is a rival too, unless it is plain text.
        rivals = [each for each in named if each.kind is not Kind.TEXT or not (found or series)]
        likely = [each for each in found if each.is_named(OTHER_VECTOR_NAMES)]
        chosen = settled or [*(likely or found), *rivals]
        if len(chosen) > 1:
            raise self.ask(f"several {self.noun}s may be the vectors", "vectors_from", chosen)
        if chosen and series and not settled:
            raise self.file.refusal(
                f"the vectors may be in {quoted(chosen)} or in numbered columns; "
                f"give {self._advice(chosen)} or {self._advice(series)}"
            )
        return self.take(chosen)

    def _series(self) -> list[Field]:
        """The longest series of columns that are named like v0, v1, v2, if it holds numbers."""
        all_series = defaultdict(list)
        for each in self.free if self.noun == "column" else ():
            if parts := _stem_and_number(each):
                all_series[parts[0]].append(each)
        series = max(all_series.values(), key=lambda some: len(_numeric(some)), default=[])
        return series if len(_numeric(series)) > 1 else []

    def _numbered(self) -> list[Field]:
        series = self._series()
        others = {*_numeric(self.free)} - {*series} if series else ()
        if strays := [x for x in self.free if x in others and not x.is_marked_as_metadata]:
            raise self._ask_about(strays, f"{self._advice(series)} to make them metadata")
        if series and "ids" not in self.keys and series[0].is_named(_NAMELESS):
            if series[0].kind is Kind.TEXT:
                del series[0]
            self._refuse_keys_at_ends(series)
        return self.take(series)

    def _named_values(self) -> list[Field]:
        """Numbers under names such as `height` are vectors only if nothing speaks against it."""
        numeric = self._free_numbers()
        whole, real = [x for x in numeric if _is_whole(x)], [x for x in numeric if not _is_whole(x)]
        if whole and real and len(whole[0].sample) > 1:
            keep, part = self._advice(numeric), self._advice(real)
            raise self._ask_about(whole, f"{keep} to keep them, {part} to make them metadata")
        others = [each for each in self.free if not each.is_numeric and each.kind is not Kind.EMPTY]
        are_counts = all(each.kind is Kind.WHOLE for each in numeric)
        has_opaque = any(each.kind is Kind.OPAQUE for each in others)
        if others and (are_counts or has_opaque or len(numeric) == 1):
            raise self.file.refusal(
                f"no column is named for the vectors, and none of {quoted(others)} holds any; "
                f"if they are the numbers in {quoted(numeric)}, give {self._advice(numeric)}"
            )
        return self._span(numeric)

    def _free_numbers(self) -> list[Field]:
        if self.noun == "column" and (numeric := _numeric(self.free)):
            return numeric
        names = quoted(self.fields) or "none"
        raise self.file.refusal(f"found no vectors; its {self.noun}s are {names}")

    def _span(self, numeric: list[Field]) -> list[Field]:
        """Text among the numbers is a mistake to report, not a column to leave out."""
        return self.take([x for x in self.free if numeric[0].at <= x.at <= numeric[-1].at])

    def _refuse_keys_at_ends(self, values: list[Field]) -> None:
        has_fractions = 2 * sum(not _is_whole(each) for each in values) >= max(1, len(values) - 1)
        leading: Role = "labels" if "ids" in self.keys else "ids"
        ends: list[tuple[Field, Role]] = [(values[0], leading), (values[-1], "labels")]
        for end, role in ends:
            # Sparse vectors have columns of 0.0 throughout.
            varies = end.kind is Kind.WHOLE or len(set(end.sample)) > 1
            stands_out = has_fractions and _is_whole(end) and varies
            is_suspect = stands_out or (role == "ids" and _counts_up(end))
            if is_suspect and len(values) > 1 and self._is_open(role):
                keep = self.file.spell(f"{role}_from", NONE)
                raise self._ask_about([end], f"{keep} to keep them in the vectors")

    def _ask_about(self, doubtful: list[Field], advice: str) -> InputError:
        first, spell = doubtful[0], self.file.spell
        choice = first.at if first.name == str(first.at) else first.name
        return self.file.refusal(
            f"the numbers in column {quoted(doubtful)} may be ids, labels or part of the vectors; "
            f"give {spell('ids_from', choice)}, {spell('labels_from', choice)}, or {advice}"
        )

    def _advice(self, fields: list[Field]) -> str:
        """The setting that makes these the vectors."""
        names = [each.name for each in fields]
        is_run = len(fields) == fields[-1].at - fields[0].at + 1
        choice = f"{names[0]}:{names[-1]}" if is_run and len(names) > 1 else ",".join(names)
        if not is_run and fields == self._series():
            choice = names[0].rstrip("0123456789") + "[0-9]*"
        return self.file.spell("vectors_from", choice)


def _usual_metadata(rest: list[Field]) -> list[Field]:
    """Not the members of an object whose keys are data, such as counts of words."""
    owners = {each: each.name.rpartition(".")[0] for each in rest}
    sizes = Counter(owners.values())
    return [each for each in rest if each.may_be_metadata and sizes[owners[each]] <= _MOST_MEMBERS]


def _metadata_names(fields: list[Field]) -> dict[Field, str]:
    """Without the prefix, if that makes no clash. Of fields with one name, the first counts."""
    given = {each.name: each for each in reversed(fields)}
    bare = {name: name.removeprefix(METADATA_PREFIX) for name in reversed(given)}
    return {given[name]: name if own in given else own for name, own in bare.items()}


def _in_order(vectors: list[Field]) -> list[Field]:
    """Numbered columns count in the order of their numbers, even if v10 stands before v2."""
    by_number = {parts: each for each in vectors if (parts := _stem_and_number(each))}
    is_series = len(by_number) == len(vectors) and len({stem for stem, _ in by_number}) == 1
    return [by_number[parts] for parts in sorted(by_number)] if is_series else vectors


def _numeric(fields: list[Field]) -> list[Field]:
    return [each for each in fields if each.is_numeric]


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
