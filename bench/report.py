"""What a suite hands back, and how it is printed."""

import sys
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Table:
    """Formatted `rows` for people, unrounded `records` for programs."""

    title: str
    rows: list[dict[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    records: list[dict[str, Any]] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # Wrong answers from truenear.
    suite: str = ""

    def check(self, case: str, problem: str | None) -> None:
        if problem:
            self.failures.append(f"{case}: {problem}")

    def note_wrong(self, case: str, engine: str, problem: str | None) -> None:
        if problem:
            self.notes.append(f"{case}: {engine} is wrong: {problem}.")

    def markdown(self) -> str:
        widths = {
            column: max(len(column), *(len(row.get(column, "")) for row in self.rows))
            for column in self._columns()
        }
        header = {column: column for column in widths}
        rule = {column: "-" * width for column, width in widths.items()}
        lines = [f"## {self.title}", ""]
        for row in (header, rule, *self.rows):
            cells = (row.get(column, "").ljust(width) for column, width in widths.items())
            lines.append(f"| {' | '.join(cells)} |")
        if self.notes:
            lines += ["", *(f"- {note}" for note in self.notes)]
        return "\n".join(lines) + "\n"

    def _columns(self) -> list[str]:
        """One that earlier rows lack goes after its neighbour in the first row that has it."""
        columns: list[str] = []
        for row in self.rows:
            place = 0
            for column in row:
                if column not in columns:
                    columns.insert(place, column)
                place = columns.index(column) + 1
        return columns


def duration(seconds: float) -> str:
    """Three significant digits, in a unit that suits."""
    for unit, scale in (("µs", 1e6), ("ms", 1e3)):
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds:.3g} s"


def mebibytes(count: float) -> str:
    return f"{count / 2**20:,.0f} MiB"


def verdict(target: str, met: bool) -> str:
    return f"{target} {'met' if met else 'MISSED'}"


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
