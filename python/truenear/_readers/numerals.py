"""What numbers and vectors look like in text."""

import re
from collections import Counter
from collections.abc import Sequence

from truenear._readers.fields import Field, Kind, is_key_name

MINUS_SIGN = "\N{MINUS SIGN}"
VALUE_KINDS = (Kind.WHOLE, Kind.REAL, Kind.VECTOR)

_NUMBER = re.compile(
    rf"[-+{MINUS_SIGN}]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eEdD][-+{MINUS_SIGN}]?\d+)?"
)
_REAL = re.compile(
    rf"{_NUMBER.pattern}|[-+]?\d{{1,3}}([.,' ]\d{{3}})+[.,]\d+"
    r"|(?i:[-+]?(nan|inf(inity)?)|na|#?n/a|null)"
)
_WHOLE = re.compile(rf"[-+{MINUS_SIGN}]?\d+")
_BARE_LIST = re.compile(r"[-+.\d][-+.\deE]*((, ?| +)[-+.\d][-+.\deE]*)+")
# As Python, NumPy, PyTorch and PostgreSQL print a vector.
_BRACKETED = re.compile(r"(?:(?:array|tensor)\()?[\[({]+([^\[\]{}()]*)[\])}]+(?:,\s*\w+=.*)?", re.S)
_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")
_LIST_ITEMS = re.compile(rf"(?=.*\d)(?:[-+{MINUS_SIGN}\d.,;eE\s]|nan|inf)*", re.S)
# Longer than the usual digests, which have the same letters.
_ENCODED_BYTES = re.compile(r"[A-Za-z0-9+/]{65,}=*|[A-Za-z0-9+/]{10,}=+|b'.*\\x.*'")


def kind_of(cell: str) -> Kind:
    """What a cell looks like. A mark for a missing number counts as a number."""
    if _WHOLE.fullmatch(cell):
        return Kind.TEXT if cell[0] == "0" and len(cell) > 1 else Kind.WHOLE
    if _REAL.fullmatch(cell):
        return Kind.REAL
    if is_bare_list(cell) or _LIST_ITEMS.fullmatch(_inside_brackets(cell) or ""):
        return Kind.VECTOR
    return Kind.TEXT if cell else Kind.EMPTY


def is_bare_list(cell: str) -> bool:
    return bool(_BARE_LIST.fullmatch(cell)) and not _REAL.fullmatch(cell)


def text_field(name: str, cells: Sequence[str]) -> Field:
    """A column of text, judged by its first cells. A few words among numbers are mistakes."""
    counts = Counter(map(kind_of, cells))
    values = sum(counts[kind] for kind in VALUE_KINDS)
    if counts[Kind.TEXT] > values or (counts[Kind.TEXT] and counts[Kind.WHOLE] == values):
        return Field(name, Kind.PACKED if all(map(_ENCODED_BYTES.fullmatch, cells)) else Kind.TEXT)
    if 2 * counts[Kind.VECTOR] >= values > 0:
        return Field(name, Kind.TEXT if is_key_name(name) else Kind.VECTOR)
    plain = str.maketrans(f",dD{MINUS_SIGN}", ".ee-")
    sample = [float(cell.translate(plain)) for cell in cells if _NUMBER.fullmatch(cell)]
    kind = Kind.REAL if counts[Kind.REAL] else Kind.WHOLE if values else Kind.EMPTY
    return Field(name, kind, sample)


def vector_items(cell: str) -> str:
    """The numbers of a vector in one cell, between commas. A `ValueError` says what is wrong."""
    inside = _inside_brackets(cell := cell.strip())
    if inside is None and cell.startswith(("[", "(", "{")) and not cell.endswith(("]", ")", "}")):
        raise ValueError("the vector's bracket is not closed; is the file or the cell cut short?")
    inside = (cell if inside is None else inside).strip()
    if not inside:
        raise ValueError("the vector is missing or empty")
    if "..." in inside:
        raise ValueError('the vector was saved with "..." in place of some of its values')
    if ";" in inside:
        return inside.replace(",", ".").replace(";", ",")
    return inside.removesuffix(",") if "," in inside else ",".join(inside.split())


def _inside_brackets(cell: str) -> str | None:
    match = _BRACKETED.fullmatch(_NUMPY_SCALAR.sub(r"\1", cell) if "p" in cell else cell)
    return match and match[1]
