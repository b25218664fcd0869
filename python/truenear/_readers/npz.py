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

from truenear._errors import FileError, InputError
from truenear._readers import npy
from truenear._readers.arrays import StoredArray, key_file, named_source
from truenear._readers.keys import KeyFile
from truenear._readers.settings import Settings
from truenear._readers.source import METRIC_NOTE, MODEL_NOTE, Source, decoding

# The last two are for an unknown compression and for a password.
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError)


def open_source(path: Path, settings: Settings, stack: ExitStack) -> Source:
    arrays, others = _arrays(path, stack)
    if {"format", "shape", "data"} <= arrays.keys():
        raise InputError(f"{path}: holds a sparse matrix of SciPy; save its .toarray() instead")
    metric, model = _take_note(arrays, METRIC_NOTE), _take_note(arrays, MODEL_NOTE)
    source = named_source(path, arrays, settings, is_export=metric is not None)
    return replace(source, metric=metric, model=model, left_out=(*source.left_out, *others))


def open_keys(path: Path, name: str, settings: Settings, stack: ExitStack) -> KeyFile:
    return key_file(path, _arrays(path, stack)[0], settings)


def _take_note(arrays: dict[str, StoredArray], name: str) -> str | None:
    """A single string, as `truenear export` stores the metric and the model."""
    if name not in arrays or arrays[name].shape != () or arrays[name].dtype.kind != "U":
        return None
    return str(arrays.pop(name).rows(slice(0, 1)).item())


def _arrays(path: Path, stack: ExitStack) -> tuple[dict[str, StoredArray], list[str]]:
    """The arrays, and what else is in the archive."""
    arrays, others = {}, []
    with _decoding(path):
        archive = stack.enter_context(zipfile.ZipFile(path))
        for member in archive.infolist():
            if member.filename.endswith(".pkl"):
                raise npy.pickled(path)
            if member.filename.endswith(".npy"):
                arrays[member.filename.removesuffix(".npy")] = _array(path, archive, member, stack)
            elif member.file_size:
                others.append(f"member {member.filename!r}")
    return arrays, others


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
