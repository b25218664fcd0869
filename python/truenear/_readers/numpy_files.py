"""NumPy's .npy and .npz. `numpy.load` would unpack each array whole, so this reads the members."""

import functools
import math
import zipfile
import zlib
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from truenear._readers import arrays
from truenear._readers.arrays import StoredArray
from truenear._readers.file import File
from truenear._readers.source import METRIC_NOTE, MODEL_NOTE
from truenear._readers.table import Table

_HEADER_FAULTS = (ValueError, TypeError, OverflowError, EOFError, SyntaxError, TokenError)
# The last two are for an unknown compression and for a password.
_ZIP_FAULTS = (*_HEADER_FAULTS, zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError)
_PICKLED = (
    "holds pickled Python objects, which are never loaded; save it with a numeric or str dtype"
)


def open_table(file: File) -> Table:
    if file.settings.format == "npz":
        return _archive_table(file)
    with file.decoding(".npy", *_HEADER_FAULTS), file.path.open("rb") as stream:
        if not stream.peek().startswith(np.lib.format.MAGIC_PREFIX):
            raise file.fault("not a .npy file; write one with numpy.save")
        shape, _, dtype = _header(stream)
        if dtype.hasobject:
            raise file.fault(_PICKLED)
        # Windows would refuse to map it, and blame a lack of memory.
        if _end_of_values(stream, shape, dtype) > file.path.stat().st_size:
            raise EOFError("it ends before its last row")
        mapped = np.load(file.path, mmap_mode="r", allow_pickle=False)
    return arrays.nameless_table(file, {"0": arrays.mapped_array(mapped)})


def _archive_table(file: File) -> Table:
    named, others = dict[str, StoredArray](), list[str]()
    with file.decoding(".npz", *_ZIP_FAULTS):
        archive = file.stack.enter_context(zipfile.ZipFile(file.path))
        for member in archive.infolist():
            if member.filename.endswith(".pkl"):
                raise file.fault(_PICKLED)
            if member.filename.endswith(".npy"):
                stream = file.stack.enter_context(archive.open(member))
                named[member.filename.removesuffix(".npy")] = _member(file, stream, member)
            elif member.file_size:
                others.append(f"member {member.filename!r}")
    if {"format", "shape", "data"} <= named.keys():
        raise file.refusal("holds a sparse matrix of SciPy; save its .toarray() instead")
    metric, model = _take_note(named, METRIC_NOTE), _take_note(named, MODEL_NOTE)
    # As `truenear export` marks the rows that have a label.
    labels, marks = named.get("labels"), named.get("labelled")
    if has_marks := bool(labels and marks and labels.shape == marks.shape):
        named["labels"] = _masked(named["labels"], named.pop("labelled"))
    table = arrays.array_table(file, named, metric=metric, model=model)
    table.left_out, table.is_export = tuple(others), has_marks or metric is not None
    return table


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """The shape, whether it is in Fortran order, and the type."""
    if np.lib.format.read_magic(stream) == (1, 0):
        return np.lib.format.read_array_header_1_0(stream)
    return np.lib.format.read_array_header_2_0(stream)


def _end_of_values(stream: IO[bytes], shape: tuple[int, ...], dtype: np.dtype[Any]) -> int:
    """For a stream that has just been read to the end of its header."""
    return stream.tell() + math.prod(shape) * dtype.itemsize


def _member(file: File, stream: IO[bytes], member: zipfile.ZipInfo) -> StoredArray:
    shape, is_fortran, dtype = _header(stream)
    if not dtype.hasobject and _end_of_values(stream, shape, dtype) > member.file_size:
        raise file.fault(f"{member.filename} is cut short")
    stored = arrays.streamed_array(file, stream, shape[::-1] if is_fortran else shape, dtype)
    transposed = functools.cache(lambda: stored.rows(slice(0, shape[-1])).T)

    def rows(span: slice) -> NDArray[Any]:
        if dtype.hasobject:
            raise file.fault(_PICKLED, member.filename)
        with file.decoding(".npz", *_ZIP_FAULTS):
            return transposed()[span] if is_fortran else stored.rows(span)

    return StoredArray(shape, dtype, rows)


def _take_note(named: dict[str, StoredArray], name: str) -> str | None:
    """A single string, as `truenear export` stores the metric and the model."""
    if name not in named or named[name].shape != () or named[name].dtype.kind != "U":
        return None
    return str(named.pop(name).rows(slice(0, 1)).item())


def _masked(array: StoredArray, marks: StoredArray) -> StoredArray:
    return array._replace(rows=lambda at: np.where(marks.rows(at), array.rows(at), np.array(None)))
