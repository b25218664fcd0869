"""The exceptions of truenear. The extension looks them up here by name."""

import errno
from typing import Any

# Tracebacks and pickles should name the classes where users import them from.
_PUBLIC_MODULE = "truenear"


class Error(Exception):
    """The base of every truenear error. A call that raises one has changed nothing."""

    __module__ = _PUBLIC_MODULE


class InputError(Error, ValueError):
    """An argument is not valid."""

    __module__ = _PUBLIC_MODULE


class BackendError(Error, RuntimeError):
    """A back end is unavailable or has failed."""

    __module__ = _PUBLIC_MODULE


class FileError(Error, OSError):
    """A file cannot be read or written, or is damaged. `errno` is the system's cause, if any."""

    __module__ = _PUBLIC_MODULE

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args, {**vars(self), "errno": self.errno}


class MissingFileError(FileError, FileNotFoundError):
    """There is no such file."""

    __module__ = _PUBLIC_MODULE


class ExistingFileError(FileError, FileExistsError):
    """A file that was to be new is there already."""

    __module__ = _PUBLIC_MODULE


class ForbiddenFileError(FileError, PermissionError):
    """The system does not permit this use of the file."""

    __module__ = _PUBLIC_MODULE


class LockedError(FileError, BlockingIOError):
    """Another writer has the file. The same call may succeed later."""

    __module__ = _PUBLIC_MODULE


# In the other order, Python refuses the __new__ through which Dask unpickles exceptions.
class OutOfMemoryError(MemoryError, Error):
    """There is not enough memory for the call, or its result would have too many hits."""

    __module__ = _PUBLIC_MODULE


class MissingExtraError(Error, ImportError):
    """A feature needs a library that is not installed. The message has the install command."""

    __module__ = _PUBLIC_MODULE


_CLASS_OF_ERRNO: dict[int | None, type[FileError]] = {
    errno.ENOENT: MissingFileError,
    errno.EEXIST: ExistingFileError,
    errno.EACCES: ForbiddenFileError,
    errno.EPERM: ForbiddenFileError,
    errno.EAGAIN: LockedError,
}


def file_error(message: str, number: int | None) -> FileError:
    """The error of the class that goes with this `errno`, which is 0 or None if there is none."""
    error = _CLASS_OF_ERRNO.get(number, FileError)(message)
    error.errno = number or None
    return error


def explained(context: object, error: OSError) -> FileError:
    """The system's error as one of ours, after the words that say what was being done."""
    return file_error(f"{context}: {error.strerror or error}", error.errno)
