"""Where results go: standard output, or a file that appears whole or not at all."""

import io
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from truenear import Error, FileError


@contextmanager
def open_destination(path: Path | None) -> Iterator[TextIO]:
    try:
        if path is None:
            yield _standard_output()
            sys.stdout.flush()
        elif path.exists() and not path.is_file():
            # A device or a named pipe must be written to, not replaced.
            with path.open("w", encoding="utf-8", newline="") as stream:
                yield stream
        else:
            with _replacing(path.resolve()) as stream:
                yield stream
    except (Error, BrokenPipeError):
        raise
    except OSError as error:
        name = path or "standard output"
        raise FileError(f"cannot write {name}: {error.strerror or error}") from error


def scratch_folder(output: Path | None) -> Path | None:
    """Beside the output, since the system's temporary folder may be small, or in memory."""
    return output.parent if output and (output.is_file() or not output.exists()) else None


def _standard_output() -> TextIO:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Programs get UTF-8 whatever the locale; a terminal gets what it can show.
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    return sys.stdout


@contextmanager
def _replacing(path: Path) -> Iterator[TextIO]:
    # Beside the target, since a rename is atomic only within a file system.
    partial = path.with_name(f".truenear-{secrets.token_hex(8)}.partial")
    try:
        with partial.open("x", encoding="utf-8", newline="") as stream:
            if path.exists():
                shutil.copymode(path, partial)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
