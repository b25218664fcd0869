"""Ids and labels as they are typed in a command."""

import re
from collections.abc import Sequence
from typing import Any

from truenear import InputError
from truenear._readers.keys import KeyType

_INTEGER = re.compile(r"[+-]?[0-9]{1,30}")


def parse_keys(typed: Sequence[str], role: str, key_type: KeyType | None) -> list[Any]:
    if key_type is not int:
        return list(typed)
    for text in typed:
        if not _INTEGER.fullmatch(text):
            raise InputError(f"the gallery's {role} are integers, and {text!r} is not one")
    return list(map(int, typed))
