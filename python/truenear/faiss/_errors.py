"""FAISS raises RuntimeError for these failures, and programs written for it catch that."""

from truenear._errors import Error, FileError, InputError


class RefusedError(InputError, RuntimeError):
    """A call that FAISS refuses too."""


class IndexFileError(FileError, RuntimeError):
    """An index file cannot be read or written."""


class UnsupportedError(Error, NotImplementedError):
    """A part of FAISS that truenear does not have."""
