"""FAISS's readers and writers, which `read_index` and `write_index` take in place of a path."""

import os
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truenear._arguments import FilePath, as_count, as_path, describe
from truenear._errors import InputError
from truenear.faiss._arrays import UInt8Vector
from truenear.faiss._checks import as_size
from truenear.faiss._errors import index_file_error
from truenear.faiss._swig import Owned, pointed_bytes

_CHUNK_BYTES = 1 << 20


class IOWriter(Owned, ABC):
    """Somewhere to write to. No writer holds bytes back, so none needs flushing."""

    name = ""
    _chunk = _CHUNK_BYTES

    def __call__(self, ptr: NDArray[Any], size: int, nitems: int) -> int:
        count = as_size(size, "size") * as_size(nitems, "nitems")
        self.write_bytes(pointed_bytes(ptr, count, "ptr").tobytes())
        return nitems

    def write_bytes(self, b: bytes) -> int:
        for start in range(0, len(b), self._chunk):
            self._write(b[start : start + self._chunk])
        return len(b)

    @abstractmethod
    def _write(self, chunk: bytes) -> None: ...


class IOReader(Owned, ABC):
    """Somewhere to read from. No reader reads ahead, so other data may follow an index."""

    name = ""
    _chunk = _CHUNK_BYTES

    def __call__(self, ptr: NDArray[Any], size: int, nitems: int) -> int:
        count = as_size(size, "size") * as_size(nitems, "nitems")
        target, found = pointed_bytes(ptr, count, "ptr", writable=True), self._take(count)
        target[: len(found)] = found
        return len(found) // size if size else 0

    def read_bytes(self, totsz: int) -> bytes:
        return self._take(as_size(totsz, "totsz")).tobytes()

    def _take(self, size: int) -> NDArray[np.uint8]:
        """`size` bytes, or all that are left."""
        # Grown as the bytes come, since a damaged header may ask for any size.
        found = bytearray()
        while len(found) < size and (chunk := self._read(min(size - len(found), self._chunk))):
            found += chunk
        return np.frombuffer(found, np.uint8)

    @abstractmethod
    def _read(self, size: int) -> bytes:
        """At most `size` bytes, and none only at the end."""


class PyCallbackIOWriter(IOWriter):
    """Passes pieces of at most `bs` bytes to a function, such as a file's `write`."""

    def __init__(self, callback: Callable[[bytes], object], bs: int = _CHUNK_BYTES) -> None:
        self.callback, self._chunk = callback, as_count(bs, "bs")

    def _write(self, chunk: bytes) -> None:
        _as_callback(self.callback)(chunk)


class PyCallbackIOReader(IOReader):
    """Asks a function, such as a file's `read`, for at most `bs` bytes at a time."""

    def __init__(self, callback: Callable[[int], bytes], bs: int = _CHUNK_BYTES) -> None:
        self.callback, self._chunk = callback, as_count(bs, "bs")

    def _read(self, size: int) -> bytes:
        chunk = _as_callback(self.callback)(size)
        if not isinstance(chunk, (bytes, bytearray)) or len(chunk) > size:
            raise InputError(
                f"the callback must return at most {size} bytes, not {describe(chunk)}"
            )
        return bytes(chunk)


class BufferedIOWriter(IOWriter):
    """Passes pieces of at most `bsz` bytes to another writer."""

    def __init__(self, writer: IOWriter, bsz: int = _CHUNK_BYTES) -> None:
        if not isinstance(writer, IOWriter):
            raise InputError(f"writer must be an IOWriter, not {describe(writer)}")
        self.writer, self.name, self._chunk = writer, writer.name, as_count(bsz, "bsz")

    def _write(self, chunk: bytes) -> None:
        self.writer.write_bytes(chunk)


class BufferedIOReader(IOReader):
    """Asks another reader for at most `bsz` bytes at a time."""

    def __init__(self, reader: IOReader, bsz: int = _CHUNK_BYTES) -> None:
        if not isinstance(reader, IOReader):
            raise InputError(f"reader must be an IOReader, not {describe(reader)}")
        self.reader, self.name, self._chunk = reader, reader.name, as_count(bsz, "bsz")

    def _read(self, size: int) -> bytes:
        return self.reader.read_bytes(size)


class VectorIOWriter(IOWriter):
    """Appends to the vector `data`."""

    def __init__(self) -> None:
        self.data = UInt8Vector()

    def _write(self, chunk: bytes) -> None:
        self.data.extend(np.frombuffer(chunk, np.uint8))


class VectorIOReader(IOReader):
    """Reads the vector `data`, from the position `rp` on."""

    def __init__(self) -> None:
        self.data, self.rp = UInt8Vector(), 0

    def _read(self, size: int) -> bytes:
        chunk = self.data.values[self.rp : self.rp + size].tobytes()
        self.rp += len(chunk)
        return chunk


class ZeroCopyIOReader(IOReader):
    """Reads `size` bytes at a pointer. An index that is read from it has its own copy."""

    def __init__(self, data: NDArray[Any], size: int) -> None:
        self._rest = pointed_bytes(data, as_size(size, "size"), "data")

    def _read(self, size: int) -> bytes:
        chunk, self._rest = self._rest[:size], self._rest[size:]
        return chunk.tobytes()


class FileIOWriter(IOWriter):
    """Writes a file in place, which stays open as long as this object lives."""

    def __init__(self, fname: FilePath) -> None:
        self.name = os.fsdecode(as_path(fname))
        with _explained(f"cannot write {self.name}"):
            self._file = Path(self.name).open("wb", buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def _write(self, chunk: bytes) -> None:
        with _explained(f"cannot write {self.name}"):
            while chunk:
                chunk = chunk[self._file.write(chunk) :]


class FileIOReader(IOReader):
    """Reads a file, which stays open as long as this object lives."""

    def __init__(self, fname: FilePath) -> None:
        self.name = os.fsdecode(as_path(fname))
        with _explained(f"cannot read {self.name}"):
            self._file = Path(self.name).open("rb", buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def _read(self, size: int) -> bytes:
        with _explained(f"cannot read {self.name}"):
            return self._file.read(size)


def _as_callback(callback: object) -> Callable[..., object]:
    if not callable(callback):
        raise InputError(f"the callback must be callable, not {describe(callback)}")
    return callback


@contextmanager
def _explained(context: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise index_file_error(f"{context}: {error.strerror or error}", error) from error
