"""Options that are not particular to one command."""

import enum
from pathlib import Path
from typing import Annotated

import typer

from truenear._core import MAX_THREADS
from truenear.cli.formats import Format


class Metric(str, enum.Enum):
    COSINE = "cosine"
    DOT = "dot"
    L2 = "l2"
    L2SQ = "l2sq"
    HAMMING = "hamming"
    JACCARD = "jaccard"


class DType(str, enum.Enum):
    FLOAT32 = "float32"
    FLOAT16 = "float16"
    BFLOAT16 = "bfloat16"
    INT8 = "int8"
    UINT8 = "uint8"
    BIT = "bit"


GalleryArgument = Annotated[Path, typer.Argument(metavar="GALLERY", help="A .tn file.")]
AnyGalleryArgument = Annotated[
    Path,
    typer.Argument(metavar="GALLERY", help="A .tn file; or a file, folder or glob of vectors."),
]
MetricOption = Annotated[
    Metric | None,
    typer.Option(
        "--metric",
        help="cosine or dot, where higher is better; l2 or l2sq; for bits, hamming or jaccard. "
        "By default, the one that the file names, or else cosine.",
        metavar="NAME",
    ),
]
DTypeOption = Annotated[
    DType | None,
    typer.Option(
        "--dtype",
        help="How to store the rows: float32 (the default), float16, bfloat16, int8, uint8 or bit.",
        metavar="NAME",
    ),
]
ModelOption = Annotated[
    str | None,
    typer.Option("--model", help="The embedding model. A file that names another is an error."),
]
BackendOption = Annotated[
    str, typer.Option("--backend", help="auto, or a name from `truenear backends`.")
]
ThreadsOption = Annotated[
    int | None,
    typer.Option("--threads", min=1, max=MAX_THREADS, help="By default, every usable core."),
]
ThresholdOption = Annotated[
    float, typer.Option("--threshold", help="The worst score that still counts as a match.")
]
IdsOption = Annotated[
    Path | None,
    typer.Option("--ids", help="A file with an id for each row, such as .npy, .txt or .csv."),
]
LabelsOption = Annotated[
    Path | None, typer.Option("--labels", help="A file with a label for each row.")
]
OutputOption = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write to this file, whole or not at all.")
]
FormatOption = Annotated[
    Format | None,
    typer.Option("--format", help="By default, a table on a terminal and CSV in a pipe."),
]


def refuse_overwriting(output: Path | None, *inputs: Path | None) -> None:
    if output is None or not output.is_file():
        return
    if any(path is not None and path.exists() and output.samefile(path) for path in inputs):
        raise typer.BadParameter("this file is one of the inputs", param_hint="--output")
