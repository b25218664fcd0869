"""Indexes to and from the files and bytes that FAISS reads and writes."""

import copy
import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from truenear._arguments import FilePath, as_path, describe
from truenear._errors import FileError, InputError
from truenear._whole_file import whole_file
from truenear.faiss._binary import IndexBinaryFlat, IndexBinaryIDMap, IndexBinaryIDMap2
from truenear.faiss._errors import index_file_error
from truenear.faiss._flat import IndexFlat, IndexFlatIP, IndexFlatL2
from truenear.faiss._id_map import IndexIDMap, IndexIDMap2
from truenear.faiss._index import Index, check_index
from truenear.faiss._index_file import (
    BITS,
    FLOATS,
    FlatIndexFile,
    parse_flat_index,
    read_flat_index,
    take_flat_index,
    write_flat_index,
)
from truenear.faiss._rows import block_slices
from truenear.faiss._streams import IOReader, IOWriter

_SomeIndex = TypeVar("_SomeIndex", bound=Index)
_FLAT_OF: dict[str, Callable[[int], IndexFlat]] = {
    "dot": IndexFlatIP,
    "l2sq": IndexFlatL2,
    "hamming": IndexBinaryFlat,
}
_ID_MAP_OF: dict[bytes, type[IndexIDMap]] = {
    FLOATS[0]: IndexIDMap,
    FLOATS[1]: IndexIDMap2,
    BITS[0]: IndexBinaryIDMap,
    BITS[1]: IndexBinaryIDMap2,
}


def read_index(fname: FilePath | IOReader, io_flags: int = 0) -> Index:
    """Loads a flat index, with or without an id map, that FAISS or `write_index` wrote."""
    return _read(fname, FLOATS)


def read_index_binary(fname: FilePath | IOReader, io_flags: int = 0) -> Index:
    """The same for a binary index."""
    return _read(fname, BITS)


def _read(fname: FilePath | IOReader, tags: tuple[bytes, ...]) -> Index:
    try:
        if isinstance(fname, IOReader):
            name = fname.name or "the stream"
            return _load(take_flat_index(fname._take, name, tags), name)
        return _load(read_flat_index(fname, tags), os.fsdecode(fname))
    except FileError as error:
        raise index_file_error(str(error), error) from error


def write_index(index: Index, fname: FilePath | IOWriter, io_flags: int = 0) -> None:
    """Writes what FAISS can read, to a writer or a path. A path's file is replaced atomically."""
    check_index(index)
    if isinstance(fname, IOWriter):
        _dump(index, fname.write_bytes)
        return
    path = Path(os.fsdecode(as_path(fname)))
    try:
        with whole_file(path) as stream:
            _dump(index, stream.write)
    except OSError as error:
        raise index_file_error(f"cannot write {path}: {error.strerror or error}", error) from error


def serialize_index(index: Index, io_flags: int = 0) -> NDArray[np.uint8]:
    """The bytes that `write_index` would write."""
    check_index(index)
    stream = io.BytesIO()
    _dump(index, stream.write)
    return np.frombuffer(stream.getbuffer(), np.uint8)


def deserialize_index(data: NDArray[np.uint8] | bytes, io_flags: int = 0) -> Index:
    """The index in the bytes of `serialize_index`."""
    return _deserialize(data, FLOATS)


def deserialize_index_binary(data: NDArray[np.uint8] | bytes, io_flags: int = 0) -> Index:
    """The same for a binary index."""
    return _deserialize(data, BITS)


def _deserialize(data: NDArray[np.uint8] | bytes, tags: tuple[bytes, ...]) -> Index:
    array = (
        np.frombuffer(data, np.uint8) if isinstance(data, (bytes, bytearray, memoryview)) else data
    )
    if not isinstance(array, np.ndarray) or array.dtype != np.uint8 or array.ndim != 1:
        raise InputError(f"data must be bytes or a 1-D uint8 array, not {describe(data)}")
    try:
        return _load(parse_flat_index(np.ascontiguousarray(array), "the data", tags), "the data")
    except FileError as error:
        raise index_file_error(str(error), error) from error


def clone_index(index: _SomeIndex) -> _SomeIndex:
    """An independent copy."""
    check_index(index)
    return copy.deepcopy(index)


write_index_binary, serialize_index_binary = write_index, serialize_index
clone_binary_index = clone_index


def _dump(index: Index, write: Callable[[bytes], object]) -> None:
    id_map = None
    if isinstance(index, IndexIDMap):
        index._check_in_step()
        tags = BITS if index._holds_bits else FLOATS
        id_map = tags[isinstance(index, IndexIDMap2)], index.id_map.values
    shape = index.ntotal, index.d
    blocks = map(index._rows.get, block_slices(*shape))
    write_flat_index(write, blocks, shape, index._rows.metric, id_map)


def _load(file: FlatIndexFile, name: str) -> Index:
    rows, dim = len(file.vectors), file.dim
    block = slice(0, 0)
    try:
        flat = _FLAT_OF[file.metric](dim)
        index: Index = flat
        if file.ids is not None:
            index = mapped = _ID_MAP_OF[file.tag](flat)
            mapped.id_map.extend(file.ids)
        for block in block_slices(rows, dim):
            flat.add(file.vectors[block])
    except InputError as error:
        where = f", counting from its row {block.start:,}" if block.start else ""
        raise FileError(f"cannot load {name}{where}: {error}") from error
    return index
