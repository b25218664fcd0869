"""Numbers and vectors as they are written in text."""

import itertools
import re
import reprlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from truenear._readers.fields import Kind
from truenear._readers.keys import key_array
from truenear._readers.source import KeyType, Part
from truenear._readers.text_file import TextFile

_MINUS_SIGN = "\N{MINUS SIGN}"
_NUMBER = rf"[-+{_MINUS_SIGN}]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eEdD][-+{_MINUS_SIGN}]?\d+)?"
_REAL = re.compile(
    rf"{_NUMBER}|[-+]?\d{{1,3}}([.,' ]\d{{3}})+[.,]\d+|(?i:[-+]?(nan|inf(inity)?)|na|#?n/a|null)"
)
_WHOLE = re.compile(rf"[-+{_MINUS_SIGN}]?\d+")
_PADDED = re.compile(r"0\d+")
_BARE_LIST = re.compile(r"[-+.\d][-+.\deE]*((, ?| +)[-+.\d][-+.\deE]*)+")
# As Python, NumPy, PyTorch and PostgreSQL print a vector.
_BRACKETED = re.compile(r"(?:(?:array|tensor)\()?[\[({]+([^\[\]{}]*?)[\])}]+(?:,\s*\w+=.*)?", re.S)
_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")
_LIST_ITEMS = re.compile(rf"(?:[-+{_MINUS_SIGN}\d.,;eE\s]|nan|inf)*")
_FORTRAN_AND_TYPESET = str.maketrans({_MINUS_SIGN: "-", "d": "e", "D": "e"})


class TextRow(NamedTuple):
    line: int
    values: Sequence[Any]
    id: int | str | None = None
    label: int | str | None = None


def kind_of(cell: str) -> Kind:
    """What a cell looks like. A mark for a missing number counts as a number."""
    if _WHOLE.fullmatch(cell):
        return Kind.TEXT if _PADDED.fullmatch(cell) else Kind.WHOLE
    if _REAL.fullmatch(cell):
        return Kind.REAL
    if is_bare_list(cell):
        return Kind.VECTOR
    inside = _inside_brackets(cell)
    if inside is not None and _LIST_ITEMS.fullmatch(inside) and re.search(r"\d", inside):
        return Kind.VECTOR
    return Kind.TEXT if cell else Kind.OTHER


def is_bare_list(cell: str) -> bool:
    return bool(_BARE_LIST.fullmatch(cell)) and not _REAL.fullmatch(cell)


def vector_items(cell: str) -> list[str]:
    """The numbers in a cell that holds a whole vector. A `ValueError` says what is wrong."""
    if not cell:
        raise ValueError("the vector's cell is empty")
    inside = _inside_brackets(cell)
    if inside is None and cell[0] in "[({":
        raise ValueError("the vector's bracket is not closed; is the file or the cell cut short?")
    inside = (cell if inside is None else inside).strip()
    if "..." in inside:
        raise ValueError('the vector was saved with "..." in place of some of its values')
    if ";" in inside:
        return inside.replace(",", ".").split(";")
    return inside.removesuffix(",").split(",") if "," in inside else inside.split()


def parse_numbers(
    cells: Sequence[str], decimal: str = ".", names: Sequence[str] | None = None
) -> list[float]:
    """A `ValueError` says which cell is wrong, by its column's name if there are `names`."""
    if decimal == ".":
        try:
            return list(map(float, cells))
        except ValueError:
            pass
    numbers = []
    for at, cell in enumerate(cells):
        try:
            if decimal == "," and "." in cell:
                raise ValueError
            numbers.append(float(cell.replace(decimal, ".").translate(_FORTRAN_AND_TYPESET)))
        except ValueError:
            place = f"column {names[at]!r}" if names else f"value {at}"
            if not cell.strip():
                raise ValueError(f"{place} is empty") from None
            mark = f" with the decimal mark {decimal!r}" if kind_of(cell) is Kind.REAL else ""
            mark = mark if re.search("[.,]", cell) else ""
            raise ValueError(f"{place} has {reprlib.repr(cell)}, not a number{mark}") from None
    return numbers


def gather(
    file: TextFile,
    rows: Iterable[TextRow],
    shape: tuple[int, int],
    id_type: KeyType | None,
    label_type: KeyType | None,
) -> Iterator[Part]:
    """Packs the rows into parts of at most this shape."""
    remaining = iter(rows)
    while True:
        vectors = np.empty(shape, np.float32)
        lines, ids, labels = [], [], []
        with np.errstate(over="ignore"):
            for at, row in enumerate(itertools.islice(remaining, shape[0])):
                if len(row.values) != shape[1]:
                    problem = f"expected {shape[1]} values but found {len(row.values)}"
                    raise file.fault(row.line, problem)
                vectors[at] = row.values
                lines.append(row.line)
                ids.append(row.id)
                labels.append(row.label)
        if not lines:
            return
        vectors = vectors[: len(lines)]
        if not np.isfinite(vectors).all():
            at, column = np.argwhere(~np.isfinite(vectors))[0]
            raise file.fault(lines[at], f"value {column} is NaN, infinite or beyond float32")
        some_ids = None if id_type is None else key_array(ids, id_type)
        yield Part(vectors, some_ids, None if label_type is None else key_array(labels, label_type))


def _inside_brackets(cell: str) -> str | None:
    match = _BRACKETED.fullmatch(_NUMPY_SCALAR.sub(r"\1", cell) if "np." in cell else cell)
    return match and match[1]
