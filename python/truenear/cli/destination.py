"""Where results go: standard output, or a file that appears whole or not at all."""

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from truenear import Error
from truenear._errors import explained
from truenear._whole_file import whole_file
from truenear.cli.failures import is_closed_pipe


@contextmanager
def open_destination(path: Path | None, sources: Iterable[Path | None] = ()) -> Iterator[TextIO]:
    """A file is no more open than the `sources` of its contents."""
    try:
        if path is None:
            yield _standard_output()
            sys.stdout.flush()
        else:
            with whole_file(path, sources) as binary:
                # It holds nothing back, so it needs no flush or close of its own.
                text = io.TextIOWrapper(binary, "utf-8", newline="", write_through=True)
                yield text
    except (Error, BrokenPipeError):
        raise
    except OSError as error:
        if path is None and is_closed_pipe(error):
            raise BrokenPipeError from error
        name = path or "standard output"
        raise explained(f"cannot write {name}", error) from error


def scratch_folder(output: Path | None) -> Path | None:
    """Beside the output, since the system's temporary folder may be small, or in memory."""
    return output.parent if output and (output.is_file() or not output.exists()) else None


def _standard_output() -> TextIO:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Programs get UTF-8 whatever the locale; a terminal gets what it can show.
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        # Windows would put a carriage return before each line feed, even within a cell.
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace", newline="\n")
    return sys.stdout
