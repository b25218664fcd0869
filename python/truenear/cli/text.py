"""Messages for people."""

import typer

from truenear._text import printable


def tell(message: str) -> None:
    """Writes one line to standard error."""
    typer.echo(printable(message), err=True)
