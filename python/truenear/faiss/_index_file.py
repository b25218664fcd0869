"""The file format of FAISS's flat indexes.

All numbers are little-endian, and nothing is padded:

    flat index   header, the number of floats (uint64), the floats
    id map       header, a flat index, the number of ids (uint64), the ids (int64)
    header       tag (4 bytes), dim (int32), rows (int64), two unused int64,
                 whether it is trained (1 byte), metric (int32)

A binary index has bytes in place of floats, and in its headers the bytes of a vector (int32) follow
dim, in place of the unused numbers.
"""

import os
import struct
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from truenear._arguments import FilePath, as_path
from truenear._errors import FileError, explained

# By FAISS's number for each.
METRICS = ("dot", "l2sq")
# The tags of an id map, an id map that can reconstruct, and the flat indexes.
FLOATS = (b"IxMp", b"IxM2", b"IxFI", b"IxF2", b"IxFl")
BITS = (b"IBMp", b"IBM2", b"IBxF")

_FLAT_TAG_OF = {"dot": b"IxFI", "l2sq": b"IxF2", "hamming": b"IBxF"}
_FAMILIES = {
    b"Iw": "an IVF index",
    b"Iv": "an IVF index",
    b"IH": "an HNSW index",
    b"IN": "a graph index",
    b"IB": "a binary index that is not flat",
    b"IxPT": "an index with a transform",
    b"IxPq": "a product-quantised index",
    b"IxSQ": "a scalar-quantised index",
    b"IxHe": "an LSH index",
}
_TAG_BYTES = 4
_HEADER = struct.Struct("<iqqq?i")
_BINARY_HEADER = struct.Struct("<iiq?i")
_COUNT = struct.Struct("<Q")
_UNUSED = 1 << 20

_Take = Callable[[int], NDArray[np.uint8]]


@dataclass(frozen=True, eq=False)
class FlatIndexFile:
    """What a flat index holds.

    Attributes:
        vectors: Read-only float32 or packed bits, mapped from the file. The format leaves them
            unaligned, so pass them on in blocks, each of which is then copied.
        ids: An int64 for each row, not always distinct; None without an id map.
        metric: "dot", "l2sq" or "hamming".
        tag: The first four bytes, which name the FAISS class.
        dim: The values or bits of a vector.
    """

    vectors: NDArray[Any]
    ids: NDArray[np.int64] | None
    metric: str
    tag: bytes
    dim: int


def read_flat_index(path: FilePath, tags: tuple[bytes, ...]) -> FlatIndexFile:
    """Maps a file that FAISS's `write_index` made from an index with one of these tags."""
    name = os.fsdecode(as_path(path))
    try:
        with Path(name).open("rb") as stream:
            size = stream.seek(0, os.SEEK_END)
            data = np.asarray(np.memmap(stream, mode="r")) if size else np.empty(0, np.uint8)
    except OSError as error:
        raise explained(f"cannot read {name}", error) from error
    return parse_flat_index(data, name, tags)


def parse_flat_index(data: NDArray[np.uint8], name: str, tags: tuple[bytes, ...]) -> FlatIndexFile:
    """The index in these bytes, which messages call `name`."""
    rest = data

    def take(size: int) -> NDArray[np.uint8]:
        nonlocal rest
        taken, rest = rest[:size], rest[size:]
        return taken

    file = take_flat_index(take, name, tags)
    if len(rest):
        raise FileError(f"{name} is damaged: {len(rest):,} more bytes follow the index")
    return file


def take_flat_index(take: _Take, name: str, tags: tuple[bytes, ...]) -> FlatIndexFile:
    """The index that comes next from `take`, which gives as many bytes as asked, or all it has."""
    reader = _Reader(take, name)
    outer = flat = reader.header(tags)
    own_tags = BITS if outer.tag in BITS else FLOATS
    has_ids = outer.tag in own_tags[:2]
    if has_ids:
        flat = reader.header(own_tags[2:])
        if outer[1:] != flat[1:]:
            raise FileError(f"{name} is damaged: its id map and its index describe different rows")
    dtype, width = ("u1", flat.dim // 8) if own_tags is BITS else ("<f4", flat.dim)
    vectors = reader.array(dtype, flat.rows * width, "vectors").reshape(flat.rows, width)
    ids = reader.array("<i8", flat.rows, "ids").astype(np.int64) if has_ids else None
    return FlatIndexFile(vectors, ids, flat.metric, outer.tag, flat.dim)


def write_flat_index(
    write: Callable[[bytes], object],
    blocks: Iterable[NDArray[Any]],
    shape: tuple[int, int],
    metric: str,
    id_map: tuple[bytes, NDArray[np.int64]] | None,
) -> None:
    """Writes blocks of vectors that make up `shape`. An id map is its tag and its ids."""
    rows, dim = shape
    if metric == "hamming":
        dtype, width = "u1", dim // 8
        header = _BINARY_HEADER.pack(dim, width, rows, True, METRICS.index("l2sq"))
    else:
        dtype, width = "<f4", dim
        header = _HEADER.pack(dim, rows, _UNUSED, _UNUSED, True, METRICS.index(metric))
    if id_map is not None:
        write(id_map[0] + header)
    write(_FLAT_TAG_OF[metric] + header + _COUNT.pack(rows * width))
    for block in blocks:
        write(block.astype(dtype, copy=False).tobytes())
    if id_map is not None:
        write(_COUNT.pack(rows))
        write(id_map[1].astype("<i8", copy=False).tobytes())


class _Header(NamedTuple):
    tag: bytes
    dim: int
    rows: int
    metric: str


class _Reader:
    def __init__(self, take: _Take, name: str) -> None:
        self._source, self._name, self._position = take, name, 0

    def header(self, tags: tuple[bytes, ...]) -> _Header:
        tag = self._take(_TAG_BYTES, "header").tobytes()
        if tag not in tags:
            raise self._foreign(tag)
        if tag in BITS:
            dim, width, rows, *_ = _BINARY_HEADER.unpack(
                self._take(_BINARY_HEADER.size, "header").tobytes()
            )
            if dim < 1 or rows < 0 or dim != 8 * width:
                raise FileError(f"{self._name} is damaged: it claims {rows} rows of {dim} bits")
            return _Header(tag, dim, rows, "hamming")
        dim, rows, _, _, _, metric = _HEADER.unpack(self._take(_HEADER.size, "header").tobytes())
        if dim < 1 or rows < 0:
            raise FileError(f"{self._name} is damaged: it claims {rows} rows of dimension {dim}")
        if not 0 <= metric < len(METRICS):
            raise FileError(
                f"{self._name} uses FAISS's metric number {metric}; "
                "only METRIC_INNER_PRODUCT and METRIC_L2 are supported"
            )
        return _Header(tag, dim, rows, METRICS[metric])

    def array(self, dtype: str, count: int, part: str) -> NDArray[Any]:
        (stored,) = _COUNT.unpack(self._take(_COUNT.size, part).tobytes())
        if stored != count:
            raise FileError(
                f"{self._name} is damaged: its {part} have {stored:,} values, "
                f"but its header calls for {count:,}"
            )
        return self._take(count * np.dtype(dtype).itemsize, part).view(dtype)

    def _take(self, size: int, part: str) -> NDArray[np.uint8]:
        taken, end = self._source(size), self._position + size
        if len(taken) < size:
            raise FileError(
                f"{self._name} is cut short in its {part}: "
                f"it has {self._position + len(taken):,} bytes and needs at least {end:,}"
            )
        self._position = end
        return taken

    def _foreign(self, tag: bytes) -> FileError:
        if tag in FLOATS + BITS:
            kind, call = (
                ("a binary index", "_binary") if tag in BITS else ("an index of floats", "")
            )
            return FileError(f"{self._name} holds {kind}, which read_index{call} reads")
        family = next((kind for start, kind in _FAMILIES.items() if tag.startswith(start)), None)
        if family is None:
            return FileError(f"{self._name} is not a FAISS flat index: its type tag is {tag!r}")
        return FileError(
            f"{self._name} holds {family}, and only FAISS's flat indexes are supported; "
            "build one from the original vectors"
        )
