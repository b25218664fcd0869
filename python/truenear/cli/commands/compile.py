"""`truenear compile`."""

from pathlib import Path
from typing import Annotated

import typer

import truenear
from truenear._core import MAX_DIM
from truenear._text import printable

_TARGET_HELP = "Such as cuda:sm_90, hip:gfx90a or opencl; plain cuda or hip for the common ones."


def compile(
    target: Annotated[str, typer.Option("--target", help=_TARGET_HELP)],
    output: Annotated[Path, typer.Option("--output", "-o", help="The module file to write.")],
    dim: Annotated[
        int | None, typer.Option("--dim", min=1, max=MAX_DIM, help="Serve this dimension only.")
    ] = None,
    compiler: Annotated[
        str | None, typer.Option("--compiler", help="auto, none, nvrtc, nvcc, hiprtc or hipcc.")
    ] = None,
) -> None:
    """Compile the GPU kernels into a module. No GPU is needed."""
    try:
        module = truenear.compile(target, dim, compiler)
    except truenear.InputError as error:
        raise typer.BadParameter(printable(str(error))) from None
    module.save(output)
    targets = f" for {', '.join(module.targets)}" if module.targets else ""
    typer.echo(printable(f"wrote {output}: {module.kind} {module.format}{targets}"), err=True)
