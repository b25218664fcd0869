"""Turns the failures that are no bug into one line and an exit status."""

import errno
import functools
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ParamSpec

import typer

from truenear import Error, InputError
from truenear._text import printable

_Arguments = ParamSpec("_Arguments")
_ROW_NUMBER = re.compile(r"\b(row|query) (\d+)")


def reports_failures(command: Callable[_Arguments, None]) -> Callable[_Arguments, None]:
    @functools.wraps(command)
    def run(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> None:
        try:
            command(*args, **kwargs)
        except BrokenPipeError:
            # The reader has all it wants, as with `| head`.
            drop_unwritten_output()
        except (Error, OSError, MemoryError) as error:
            typer.echo(f"truenear: {printable(str(error) or 'out of memory')}", err=True)
            drop_unwritten_output()
            raise typer.Exit(1) from None

    return run


@contextmanager
def blaming(path: Path, first_row: int = 0) -> Iterator[None]:
    """Makes an input error about a batch name the file, and the row by its number there."""
    try:
        yield
    except InputError as error:
        message = _ROW_NUMBER.sub(
            lambda match: f"{match[1]} {int(match[2]) + first_row}", str(error), count=1
        )
        raise InputError(f"{path}: {message}") from error


def is_closed_pipe(error: OSError) -> bool:
    """For a failed write to standard output. Windows calls this an invalid argument."""
    return isinstance(error, BrokenPipeError) or (os.name == "nt" and error.errno == errno.EINVAL)


def replace_closed_streams() -> None:
    """Python gives None for a stream that the shell closed, as with `>&-`."""
    if sys.stdout is None:
        # Opened for reading, so that results fail to be written and are not lost in silence.
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w", closefd=False)
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w", closefd=False)


def drop_unwritten_output() -> None:
    # Or else the interpreter tries the failed write again at exit, and complains.
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
