"""Modules: device code that is compiled on one machine and run on another."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import SupportsIndex, TypeAlias

from truenear import _core
from truenear._arguments import FilePath, as_count, as_path, as_text, describe
from truenear._errors import InputError

_Bytes: TypeAlias = bytes | bytearray | memoryview


@dataclass(frozen=True)
class FunctionInfo:
    """A kernel. Each group of its threads works on one tile of rows by queries.

    Attributes:
        name: Its symbol in the code.
        arguments: The type of each, "buffer" or "uint32".
        threads: How many are in a group.
        tile_rows: The rows of a tile.
        tile_queries: The queries of a tile.
        least_architecture: The CUDA compute capability that it needs, times 10; 0 for any.
    """

    name: str
    arguments: tuple[str, ...]
    threads: int
    tile_rows: int
    tile_queries: int
    least_architecture: int


class Module:
    """Device code with its function table and sources, made by `compile` or `Module.load`.

    Where its back end finds no device, it is a fallback, which does everything but run.

    Attributes:
        kind: "cuda", "hip" or "opencl".
        format: "source", "ptx", "cubin", "fatbin" or "hsaco".
        targets: The architectures of its machine code; none for source.
        dim: The one dimension that it serves; None for any.
        kernel_interface: The version of the kernels' arguments and data layouts.
        reason: What a fallback module lacks and what to do; None if it is runnable.
        note: Why `compile` gave source in place of machine code; otherwise None.
    """

    def __init__(self, native: _core.Module) -> None:
        if not isinstance(native, _core.Module):
            raise InputError("make a module with truenear.compile or truenear.Module.load")
        self._native = native
        self.kind, self.format, self.targets, dim, self.kernel_interface, self.reason, self.note = (
            native.settings()
        )
        self.dim = dim or None

    @staticmethod
    def load(path: FilePath) -> "Module":
        """Reads a module. One that is cut, altered or of another version is a `FileError`."""
        return Module(_core.Module.load(as_path(path)))

    @staticmethod
    def from_bytes(data: _Bytes) -> "Module":
        """Like `load`, for what `to_bytes` returned."""
        if not isinstance(data, _Bytes):
            raise InputError(f"data must be bytes, not {describe(data)}")
        return Module(_core.Module.from_bytes(bytes(data)))

    def save(self, path: FilePath) -> None:
        """Writes the module. The file appears whole or not at all."""
        self._native.save(as_path(path))

    def to_bytes(self) -> bytes:
        """What `save` writes."""
        return self._native.to_bytes()

    @property
    def runnable(self) -> bool:
        """Whether its back end has a device here. False for a fallback module."""
        return self.reason is None

    @property
    def functions(self) -> dict[str, FunctionInfo]:
        """The function table, by name."""
        return {fields[0]: FunctionInfo(*fields) for fields in self._native.functions()}

    def function(self, name: str) -> FunctionInfo:
        """A function that can run here. A fallback module raises `BackendError`."""
        return FunctionInfo(*self._native.function(as_text(name, "name")))

    @property
    def sources(self) -> dict[str, str]:
        """The text of each source file, by name."""
        return self._native.sources()

    @property
    def source(self) -> str:
        """The source files, one after another."""
        return "\n".join(self.sources.values())

    @property
    def code(self) -> bytes:
        """What the driver is given."""
        return self._native.code()

    def __reduce__(self) -> tuple[Callable[[bytes], "Module"], tuple[bytes]]:
        return Module.from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        return (
            f"<Module kind={self.kind!r} format={self.format!r} targets={self.targets} "
            f"dim={self.dim} runnable={self.runnable}>"
        )


def compile(target: str, dim: SupportsIndex | None = None, compiler: str | None = None) -> Module:
    """Compiles truenear's kernels. No device is needed; with no compiler the module holds source.

    Args:
        target: Such as "cuda:sm_90", "cuda:sm_80,compute_80", "hip:gfx90a" or "opencl". Plain
            "cuda" or "hip" means the common architectures.
        dim: The one dimension to serve. By default, any.
        compiler: "auto", "none", "nvrtc", "nvcc", "hiprtc" or "hipcc". By default,
            TRUENEAR_COMPILER or else "auto".
    """
    return Module(
        _core.Module.compile(
            as_text(target, "target"),
            0 if dim is None else as_count(dim, "dim", _core.MAX_DIM),
            "" if compiler is None else as_text(compiler, "compiler"),
        )
    )


def native_module(value: Module | FilePath) -> _core.Module:
    if not isinstance(value, (Module, str, bytes, os.PathLike)):
        raise InputError(f"module must be a Module or the path of one, not {describe(value)}")
    return (value if isinstance(value, Module) else Module.load(value))._native
