"""NumPy's .npz archives. `numpy.load` would unpack each array whole, so this reads its members."""

import functools
import math
import zipfile
import zlib
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truenear._errors import FileError
from truenear._keys import KeyArray
from truenear._readers import npy
from truenear._readers.arrays import StoredArray, named_keys, named_source
from truenear._readers.settings import Role, Settings
from truenear._readers.source import Source, decoding

# The last two are for an unknown compression and for a password.
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError)


def open_source(path: Path, settings: Settings, stack: ExitStack) -> Source:
    arrays = _arrays(path, stack)
    metric, model = _take_note(arrays, "metric"), _take_note(arrays, "model")
    return replace(named_source(path, arrays, settings), metric=metric, model=model)


def read_keys(path: Path, role: Role, settings: Settings, stack: ExitStack) -> KeyArray:
    return named_keys(path, _arrays(path, stack), role, settings)


def _take_note(arrays: dict[str, StoredArray], name: str) -> str | None:
    """A single string, as `truenear export` stores the metric and the model."""
    name = f"truenear_{name}"
    if name not in arrays or arrays[name].shape != () or arrays[name].dtype.kind != "U":
        return None
    return str(arrays.pop(name).rows(slice(0, 1)).item())


def _arrays(path: Path, stack: ExitStack) -> dict[str, StoredArray]:
    with _decoding(path):
        archive = stack.enter_context(zipfile.ZipFile(path))
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        if any(name.endswith(".pkl") for name in archive.namelist()):
            raise npy.pickled(path)
        return {
            member.filename.removesuffix(".npy"): _array(path, archive, member, stack)
            for member in members
        }


def _array(
    path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo, stack: ExitStack
) -> StoredArray:
    file = stack.enter_context(archive.open(member))
    shape, is_fortran, dtype = npy.read_header(file)
    start = file.tell()
    if not dtype.hasobject and start + math.prod(shape) * dtype.itemsize > member.file_size:
        raise FileError(f"{path}: {member.filename} is cut short")

    def values(first: int, count: int) -> NDArray[Any]:
        if dtype.hasobject:
            raise npy.pickled(f"{path}, {member.filename}")
        with _decoding(path):
            # A seek, even to the same place, may turn off the test of the checksum.
            if file.tell() != start + first * dtype.itemsize:
                file.seek(start + first * dtype.itemsize)
            return np.frombuffer(file.read(count * dtype.itemsize), dtype, count)

    @functools.cache
    def by_columns() -> NDArray[Any]:
        return values(0, math.prod(shape)).reshape(shape, order="F")

    def rows(span: slice) -> NDArray[Any]:
        if is_fortran:
            return by_columns()[span]
        width, count = math.prod(shape[1:]), span.stop - span.start
        return values(span.start * width, count * width).reshape(count, *shape[1:])

    return StoredArray(shape, dtype, rows)


def _decoding(path: Path) -> AbstractContextManager[None]:
    return decoding(path, ".npz", *_ZIP_FAULTS, *npy.HEADER_FAULTS)
