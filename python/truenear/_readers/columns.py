"""The columns that become metadata, and their types, as `Gallery.columns` names them.

Readers give each value as the file has it, which in CSV is text. It is converted last, once all
the rows of all the files have shown what type its column has.
"""

import datetime
import decimal
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from truenear._core import Value
from truenear._errors import InputError
from truenear._foreign import is_from
from truenear._metadata import Document, as_text
from truenear._values import plain

STRING = "string"
# Such a column is left out.
UNSTORABLE = "unstorable"

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
# Not 007 or +7, which would not come back as they were typed.
_REAL = re.compile(r"-?((0|[1-9][0-9]*)?\.[0-9]+([eE][-+]?[0-9]+)?|[0-9][eE][-+][0-9]+|inf)")
_WORDS = {"true": True, "false": False} | dict.fromkeys(("na", "n/a", "#n/a", "nan", "null"))
_PLAIN_TYPES = {str: STRING, bool: "bool", float: "float64", datetime.date: "local_timestamp"}


def common_type(types: Iterable[str | None]) -> str | None:
    """Values of unlike types become text. None is for a column that has shown no value."""
    found = frozenset(filter(None, types))
    if len(found) < 2 or UNSTORABLE in found:
        return UNSTORABLE if UNSTORABLE in found else next(iter(found), None)
    return "float64" if found == {"int64", "float64"} else STRING


def common_columns(files: Sequence[Mapping[str, str | None]]) -> dict[str, str | None]:
    """The columns of all the files, in the order in which they first appear."""
    names = dict.fromkeys(name for columns in files for name in columns)
    return {name: common_type(columns.get(name) for columns in files) for name in names}


def value_of_cell(cell: str, mark: str) -> Any:
    """What a cell of CSV stands for, given the decimal mark."""
    numeral = cell.replace("\N{MINUS SIGN}", "-")
    if _INTEGER.fullmatch(numeral):
        return int(numeral)
    numeral = numeral if mark == "." else numeral.replace(".", "!").replace(",", ".")
    return float(numeral) if _REAL.fullmatch(numeral) else _WORDS.get(cell.casefold(), cell)


def type_of_value(value: Any) -> str | None:
    if value is None or value == [] or value != value:
        return None
    if type(value) in _PLAIN_TYPES:
        return _PLAIN_TYPES[type(value)]
    if type(value) is int:
        return "int64" if -(2**63) <= value < 2**63 else STRING
    if isinstance(value, datetime.datetime):
        return "local_timestamp" if value.utcoffset() is None else "timestamp"
    if isinstance(value, bytes | datetime.timedelta) or is_from(value, "pyarrow", "Scalar"):
        return UNSTORABLE
    if not isinstance(value, list | dict):
        return STRING
    try:
        Value(value, "")
    except InputError:
        return UNSTORABLE
    is_strings = isinstance(value, list) and all(type(each) is str for each in value)
    return "strings" if is_strings else "json"


def typed(rows: Iterable[Document], types: Mapping[str, str | None]) -> list[Document]:
    """Without the values that are missing."""
    return [
        {
            name: value
            for name, given in row.items()
            if name in types and (value := _converted(given, types[name])) is not None
        }
        for row in rows
    ]


def _converted(value: Any, column_type: str | None) -> Any:
    if value is None or value != value:
        return None
    if column_type == STRING and isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if column_type == STRING:
        # JSON can hold half of a character, where a text was cut.
        return as_text(value).encode(errors="backslashreplace").decode()
    if type(value) is datetime.date or isinstance(value, decimal.Decimal):
        return plain(value)
    if type(value) is str:
        # Its column holds no text, so a comma can only be a decimal mark.
        return value_of_cell(value.replace(",", "."), ".")
    return None if value == [] and column_type not in ("strings", "json", None) else value
