"""Text for people, which a terminal or a spreadsheet must not take for commands."""

import re
from collections.abc import Iterable

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# Apostrophes count as part of the start, so that adding one can be undone.
_FORMULA_START = re.compile(r"'*([\t\r]|\s*[=+\-@])")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_MOST_LISTED = 12


def printable(text: str) -> str:
    """The text with control characters spelt out, so that a terminal does not obey them."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def spreadsheet_safe(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would take it for a formula."""
    if _FORMULA_START.match(text) and not _PLAIN_NUMBER.fullmatch(text):
        return f"'{text}"
    return text


def from_spreadsheet(cell: str) -> str:
    """Undoes `spreadsheet_safe`."""
    return cell[1:] if cell.startswith("'") and spreadsheet_safe(cell[1:]) == cell else cell


def counted(count: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def listed(items: Iterable[str]) -> str:
    """The first few, and how many more there are."""
    every = list(items)
    shown, more = ", ".join(every[:_MOST_LISTED]), len(every) - _MOST_LISTED
    return f"{shown} and {more:,} more" if more > 0 else shown
