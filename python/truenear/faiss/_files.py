"""Indexes to and from the files and bytes that FAISS reads and writes."""

import copy
import io
import os
from pathlib import Path
from typing import BinaryIO, TypeVar

import numpy as np
from numpy.typing import NDArray

from truenear._arguments import FilePath, as_path, describe
from truenear._errors import FileError, InputError
from truenear._whole_file import whole_file
from truenear.faiss._errors import IndexFileError
from truenear.faiss._flat import IndexFlatIP, IndexFlatL2
from truenear.faiss._id_map import IndexIDMap, IndexIDMap2
from truenear.faiss._index import Index
from truenear.faiss._index_file import (
    ID_MAP2_TAG,
    ID_MAP_TAG,
    FlatIndexFile,
    parse_flat_index,
    read_flat_index,
    write_flat_index,
)
from truenear.faiss._rows import block_slices

# FAISS's values. They change nothing here: an index is always loaded into memory.
IO_FLAG_READ_ONLY = 2
IO_FLAG_MMAP = 0x646F0008

_SomeIndex = TypeVar("_SomeIndex", bound=Index)


def read_index(fname: FilePath, io_flags: int = 0) -> Index:
    """Loads a flat index, with or without an id map, that FAISS or `write_index` wrote."""
    try:
        return _load(read_flat_index(fname), os.fsdecode(fname))
    except FileError as error:
        raise IndexFileError(str(error)) from error


def write_index(index: Index, fname: FilePath, io_flags: int = 0) -> None:
    """Writes a file that FAISS can read. It replaces any file at `fname` atomically."""
    _check_index(index)
    path = Path(os.fsdecode(as_path(fname)))
    try:
        with whole_file(path) as stream:
            _dump(index, stream)
    except OSError as error:
        raise IndexFileError(f"cannot write {path}: {error.strerror or error}") from error


def serialize_index(index: Index) -> NDArray[np.uint8]:
    """The bytes that `write_index` would write."""
    _check_index(index)
    stream = io.BytesIO()
    _dump(index, stream)
    return np.frombuffer(stream.getbuffer(), np.uint8)


def deserialize_index(data: NDArray[np.uint8] | bytes) -> Index:
    """The index in the bytes of `serialize_index`."""
    array = np.frombuffer(data, np.uint8) if isinstance(data, (bytes, bytearray)) else data
    if not isinstance(array, np.ndarray) or array.dtype != np.uint8 or array.ndim != 1:
        raise InputError(f"data must be bytes or a 1-D uint8 array, not {describe(data)}")
    try:
        return _load(parse_flat_index(np.ascontiguousarray(array), "the data"), "the data")
    except FileError as error:
        raise IndexFileError(str(error)) from error


def clone_index(index: _SomeIndex) -> _SomeIndex:
    """An independent copy."""
    _check_index(index)
    return copy.deepcopy(index)


def _check_index(index: object) -> None:
    if not isinstance(index, Index):
        raise InputError(f"index must be one of truenear.faiss, not {describe(index)}")


def _dump(index: Index, stream: BinaryIO) -> None:
    id_map = None
    if isinstance(index, IndexIDMap):
        index._check_in_step()
        id_map = ID_MAP2_TAG if isinstance(index, IndexIDMap2) else ID_MAP_TAG, index.id_map.values
    shape = index.ntotal, index.d
    blocks = map(index._rows.get, block_slices(*shape))
    write_flat_index(stream, blocks, shape, index._rows.metric, id_map)


def _load(file: FlatIndexFile, name: str) -> Index:
    rows, dim = file.vectors.shape
    block = slice(0, 0)
    try:
        flat = (IndexFlatIP if file.metric == "dot" else IndexFlatL2)(dim)
        index: Index = flat
        if file.ids is not None:
            index = mapped = (IndexIDMap2 if file.tag == ID_MAP2_TAG else IndexIDMap)(flat)
            mapped.id_map.extend(file.ids)
        for block in block_slices(rows, dim):
            flat.add(file.vectors[block])
    except InputError as error:
        where = f", counting from its row {block.start:,}" if block.start else ""
        raise FileError(f"cannot load {name}{where}: {error}") from error
    return index
