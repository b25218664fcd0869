"""Messages for people."""

import os
import shlex
import subprocess

import typer

from truenear._text import printable


def tell(message: str) -> None:
    """Writes one line to standard error."""
    typer.echo(printable(message), err=True)


def as_argument(text: str) -> str:
    """Quoted as it must be typed. The command prompt of Windows has no single quotes."""
    return subprocess.list2cmdline([text]) if os.name == "nt" else shlex.quote(text)
