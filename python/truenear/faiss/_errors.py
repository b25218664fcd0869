"""FAISS raises RuntimeError or AssertionError for these failures, and its programs catch those."""

import errno

from truenear._errors import Error, FileError, InputError, MissingFileError


class RefusedError(InputError, RuntimeError):
    """A call that FAISS refuses too."""


class ShapeError(InputError, AssertionError):
    """An argument of a shape or size on which FAISS fails an assertion."""


class IndexFileError(FileError, RuntimeError):
    """An index file cannot be read or written."""


class MissingIndexFileError(IndexFileError, MissingFileError):
    """There is no such index file."""


class UnsupportedError(Error, NotImplementedError):
    """A part of FAISS that truenear does not have."""


def index_file_error(message: str, cause: OSError) -> IndexFileError:
    error = (MissingIndexFileError if cause.errno == errno.ENOENT else IndexFileError)(message)
    error.errno = cause.errno
    return error
