"""Making, opening and checking gallery files."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, SupportsFloat, SupportsIndex

from truenear import _core
from truenear._arguments import (
    FilePath,
    Progress,
    as_count,
    as_number,
    as_path,
    as_progress,
    describe,
)
from truenear._dtypes import DType, metric_and_dtype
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

    Each change is durable when its call returns. A file that exists is an error. Here and
    elsewhere, a path is a `str`, `bytes` or path-like object.
    """
    setup = Setup.checked(backend, threads, module)
    return Gallery._around(setup.create(dim, metric, dtype, model, path=as_path(path)), setup)


def open(
    path: FilePath,
    mode: Literal["r", "r+", "a"] = "r",
    *,
    dim: SupportsIndex | None = None,
    metric: str | None = None,
    dtype: DType | None = None,
    timeout: SupportsFloat = 30,
    model: str | None = None,
    backend: str = "auto",
    threads: SupportsIndex | None = None,
    module: Module | FilePath | None = None,
    progress: Progress | None = None,
) -> Gallery:
    """Opens a gallery file for reading ("r"), as its one writer ("r+"), or as one of many ("a").

    A reader stays on the state that it opened until `refresh`. A second writer beside "r+" gets a
    `LockedError`. Under "a", each call sees every earlier commit, and each change or transaction
    locks the file, after waiting up to `timeout` seconds for its turn.

    It is an error if `dim`, `metric`, `dtype` or `model` is given and the file has another. Given
    `dim`, "a" makes the file if it is missing.
    """
    if mode not in ("r", "r+", "a"):
        raise InputError(
            f'mode must be "r", "r+" or "a", not {describe(mode)}; create() makes a file'
        )
    name, setup = as_path(path), Setup.checked(backend, threads, module)
    rest = (as_model(model), *setup, as_progress(progress))
    count = None if dim is None else as_count(dim, "dim", _core.MAX_DIM)
    new_metric, new_dtype = metric_and_dtype(metric, dtype)
    seconds = as_number(timeout, "timeout")
    if mode == "a":
        # What was not named is the file's own affair, once there is a file.
        new_dim = 0 if count is None or Path(os.fsdecode(name)).exists() else count
        native = _core.Gallery.share(name, new_dim, new_metric, new_dtype, seconds, *rest)
    else:
        native = _core.Gallery.open(name, mode == "r+", *rest)
    gallery = Gallery._around(native, setup)
    given = {"dim": count, "metric": metric, "dtype": None if dtype is None else new_dtype}
    for setting, value in given.items():
        if value not in (None, own := getattr(gallery, setting)):
            gallery.close()
            raise InputError(f"{gallery.path} has the {setting} {own}, not {value}")
    return gallery


def verify(path: FilePath, *, progress: Progress | None = None) -> FileReport:
    """Checks a gallery file's checksums and codes. Damage raises a `FileError` that says where."""
    return FileReport(*_core.verify(as_path(path), as_progress(progress)))


def salvage(
    path: FilePath, destination: FilePath, *, progress: Progress | None = None
) -> FileReport:
    """Copies the sound rows of a damaged file to a new one, and reports what was lost."""
    return FileReport(*_core.salvage(as_path(path), as_path(destination), as_progress(progress)))
