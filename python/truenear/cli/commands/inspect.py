"""`truenear inspect`."""

import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from truenear import Module
from truenear._text import printable


def inspect(
    path: Annotated[Path, typer.Argument(metavar="MODULE", help="A file from `truenear compile`.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    source: Annotated[bool, typer.Option("--source", help="Print its sources instead.")] = False,
) -> None:
    """Check a module and show what it holds. No GPU is needed."""
    if as_json and source:
        raise typer.BadParameter("it cannot be combined with --source", param_hint="--json")
    module = Module.load(path)
    if as_json:
        typer.echo(json.dumps(_record(module)))
        return
    for line in module.source.splitlines() if source else _lines(module):
        typer.echo(printable(line))


def _record(module: Module) -> dict[str, object]:
    fields = ("kind", "format", "targets", "dim", "kernel_interface", "runnable", "reason")
    return {name: getattr(module, name) for name in fields} | {
        "code_bytes": len(module.code),
        "sources": list(module.sources),
        "functions": [dataclasses.asdict(function) for function in module.functions.values()],
    }


def _lines(module: Module) -> Iterator[str]:
    yield f"kind: {module.kind}"
    yield f"format: {module.format}, {len(module.code):,} bytes"
    yield f"targets: {', '.join(module.targets) or 'any'}"
    yield f"dim: {module.dim or 'any'}"
    yield f"kernel interface: {module.kernel_interface}"
    yield f"runnable: {'yes' if module.runnable else f'no: {module.reason}'}"
    yield f"sources: {', '.join(module.sources)}"
    yield "functions:"
    for function in module.functions.values():
        needs = f", from sm_{function.least_architecture}" if function.least_architecture else ""
        tile = f"{function.tile_rows} rows x {function.tile_queries} queries"
        yield f"  {function.name}({', '.join(function.arguments)})"
        yield f"    {function.threads} threads on {tile}{needs}"
