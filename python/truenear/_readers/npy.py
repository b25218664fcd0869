"""NumPy's .npy files."""

from contextlib import ExitStack
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from truenear._errors import FileError
from truenear._readers.arrays import (
    StoredArray,
    array_source,
    key_file,
    mapped_array,
    refuse_choices,
)
from truenear._readers.keys import KeyFile
from truenear._readers.settings import Settings
from truenear._readers.source import Source, decoding

HEADER_FAULTS = (ValueError, TypeError, OverflowError, EOFError, SyntaxError, TokenError)


def open_source(path: Path, settings: Settings, stack: ExitStack) -> Source:
    refuse_choices(path, settings)
    return array_source(path, _array(path))


def open_keys(path: Path, name: str, settings: Settings, stack: ExitStack) -> KeyFile:
    return key_file(path, {"0": _array(path)}, settings)


def read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """The shape, whether it is in Fortran order, and the type."""
    if np.lib.format.read_magic(file) == (1, 0):
        return np.lib.format.read_array_header_1_0(file)
    return np.lib.format.read_array_header_2_0(file)


def pickled(place: object) -> FileError:
    return FileError(
        f"{place}: holds pickled Python objects, which are never loaded; "
        "save it with a numeric or str dtype"
    )


def _array(path: Path) -> StoredArray:
    with decoding(path, ".npy", *HEADER_FAULTS), path.open("rb") as file:
        if file.read(len(np.lib.format.MAGIC_PREFIX)) != np.lib.format.MAGIC_PREFIX:
            raise FileError(f"{path}: not a .npy file; write one with numpy.save")
        file.seek(0)
        if read_header(file)[2].hasobject:
            raise pickled(path)
        return mapped_array(np.load(path, mmap_mode="r", allow_pickle=False))
