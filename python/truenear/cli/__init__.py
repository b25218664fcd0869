"""The `truenear` command. Each subcommand is a file in `commands`."""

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
from truenear.cli.commands.optimize import optimize
from truenear.cli.commands.remove import remove
from truenear.cli.commands.search import search
from truenear.cli.commands.verify import verify
from truenear.cli.failures import replace_closed_streams, reports_failures

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(reports_failures(search))
app.command()(reports_failures(identify))
app.command()(reports_failures(calibrate))
app.command()(reports_failures(dedup))
app.command()(reports_failures(cluster))
app.command()(reports_failures(add))
app.command()(reports_failures(remove))
app.command()(reports_failures(info))
app.command()(reports_failures(verify))
app.command()(reports_failures(optimize))
app.command()(reports_failures(compact))
app.command()(reports_failures(export))
app.command()(reports_failures(backends))
app.command()(reports_failures(bench))
app.command()(reports_failures(compile))
app.command()(reports_failures(inspect))


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"truenear {truenear.__version__}")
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
    app(prog_name="truenear")
