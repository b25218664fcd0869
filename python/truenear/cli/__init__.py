"""The `truenear` command. Each subcommand is a file in `commands`."""

from collections.abc import Callable
from typing import Annotated

import typer

import truenear
from truenear.cli.commands.add import add
from truenear.cli.commands.backends import backends
from truenear.cli.commands.bench import bench
from truenear.cli.commands.calibrate import calibrate
from truenear.cli.commands.cluster import cluster
from truenear.cli.commands.compact import compact
from truenear.cli.commands.compile import compile
from truenear.cli.commands.dedup import dedup
from truenear.cli.commands.export import export
from truenear.cli.commands.identify import identify
from truenear.cli.commands.info import info
from truenear.cli.commands.inspect import inspect
from truenear.cli.commands.neighbors import neighbors
from truenear.cli.commands.optimize import optimize
from truenear.cli.commands.relabel import relabel
from truenear.cli.commands.remove import remove
from truenear.cli.commands.search import search
from truenear.cli.commands.verify import verify
from truenear.cli.failures import is_closed_pipe, replace_closed_streams, reports_failures
from truenear.cli.help import Command, Group

app = typer.Typer(cls=Group, no_args_is_help=True, pretty_exceptions_enable=False)
_COMMANDS: list[Callable[..., None]] = [search, identify, calibrate, neighbors, dedup, cluster]
_COMMANDS += [add, remove, relabel, info, verify, optimize, compact, export]
_COMMANDS += [backends, bench, compile, inspect]
for _command in _COMMANDS:
    app.command(cls=Command)(reports_failures(_command))


@reports_failures
def _write_version() -> None:
    try:
        typer.echo(f"truenear {truenear.__version__}")
    except OSError as error:
        raise (BrokenPipeError() if is_closed_pipe(error) else error) from None


def _print_version(wanted: bool) -> None:
    if wanted:
        _write_version()
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Show the version and exit."
        ),
    ] = False,
) -> None:
    """Exact similarity search over embeddings."""


def main() -> None:
    replace_closed_streams()
    # The readers expand globs. Done here, it would turn one argument into several.
    app(prog_name="truenear", windows_expand_args=False)
