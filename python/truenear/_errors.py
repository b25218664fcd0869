"""The exceptions of truenear. The extension looks them up here by name."""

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
    """A file cannot be read or written."""

    __module__ = _PUBLIC_MODULE


# In the other order, Python refuses the __new__ through which Dask unpickles exceptions.
class OutOfMemoryError(MemoryError, Error):
    """There is not enough memory for the call."""

    __module__ = _PUBLIC_MODULE


class MissingExtraError(Error, ImportError):
    """A feature needs a library that is not installed."""

    __module__ = _PUBLIC_MODULE
