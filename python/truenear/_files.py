"""Making, opening and checking gallery files."""

from dataclasses import dataclass
from typing import Literal, SupportsIndex

from truenear import _core
from truenear._arguments import FilePath, Progress, as_path, as_progress, describe
from truenear._dtypes import DType
from truenear._errors import InputError
from truenear._gallery import Gallery
from truenear._module import Module
from truenear._setup import Setup, as_model


@dataclass(frozen=True)
class FileReport:
    """What checking a gallery file found.

    Attributes:
        rows: How many rows are sound.
        damage: Each damaged place, with its byte offset.
        notes: What else the file's owner should know.
    """

    rows: int
    damage: tuple[str, ...]
    notes: tuple[str, ...]


def create(
    path: FilePath,
    dim: SupportsIndex,
    metric: str | None = None,
    backend: str = "auto",
    threads: SupportsIndex | None = None,
    model: str | None = None,
    module: Module | FilePath | None = None,
    *,
    dtype: DType | None = None,
) -> Gallery:
    """Makes a gallery that lives in a new file, with the settings of `Gallery`.

    Each change is durable when its call returns. A file that exists is an error.
    """
    setup = Setup.checked(backend, threads, module)
    return Gallery._around(setup.create(dim, metric, dtype, model, path=as_path(path)), setup)


def open(
    path: FilePath,
    mode: Literal["r", "r+"] = "r",
    *,
    model: str | None = None,
    backend: str = "auto",
    threads: SupportsIndex | None = None,
    module: Module | FilePath | None = None,
    progress: Progress | None = None,
) -> Gallery:
    """Opens a gallery file for reading ("r"), or as its one writer ("r+").

    A reader stays on the state that it opened until `refresh`. If `model` is given and the file
    names another, that is an error. A second writer gets a `LockedError`.
    """
    if mode not in ("r", "r+"):
        raise InputError(f'mode must be "r" or "r+", not {describe(mode)}; create() makes a file')
    setup = Setup.checked(backend, threads, module)
    native = _core.Gallery.open(
        as_path(path), mode == "r+", as_model(model), *setup, as_progress(progress)
    )
    return Gallery._around(native, setup)


def verify(path: FilePath, *, progress: Progress | None = None) -> FileReport:
    """Checks a gallery file's checksums and codes. Damage raises a `FileError` that says where."""
    return FileReport(*_core.verify(as_path(path), as_progress(progress)))


def salvage(
    path: FilePath, destination: FilePath, *, progress: Progress | None = None
) -> FileReport:
    """Copies the sound rows of a damaged file to a new one, and reports what was lost."""
    return FileReport(*_core.salvage(as_path(path), as_path(destination), as_progress(progress)))
