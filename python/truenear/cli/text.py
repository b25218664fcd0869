"""Messages for people."""

import typer

from truenear._text import printable


def tell(message: str) -> None:
    """Writes one line to standard error."""
    typer.echo(printable(message), err=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
