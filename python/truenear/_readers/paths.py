"""Turns what the user named into files: a folder, a glob, a pipe or standard input."""

import glob
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from truenear._errors import Error, FileError, InputError, MissingFileError
from truenear._readers.file import File, naming
from truenear._readers.formats import format_of
from truenear._readers.settings import Settings

STANDARD_INPUT = Path("-")


def expand(
    paths: Sequence[Path], settings: Settings, folder: Path = Path()
) -> tuple[list[Path], list[str]]:
    """The files, and what else the folders hold. Each path's are in order."""
    files, others = list[Path](), list[str]()
    for given in paths:
        path = folder / given
        with naming(path):
            if given != STANDARD_INPUT and path.is_dir():
                found, rest = _in_folder(path, settings)
                others += rest
            elif not path.exists() and glob.escape(str(given)) != str(given):
                matches = glob.glob(str(given), root_dir=folder, recursive=True)  # noqa: PTH207
                found = [folder / each for each in matches if not (folder / each).is_dir()]
                if not found:
                    raise MissingFileError(f"{path}: no file matches")
            else:
                found = [path]
        files += sorted(found, key=_natural_order)
    return files, sorted(others)


@contextmanager
def regular_file(path: Path, settings: Settings) -> Iterator[tuple[Path, Settings]]:
    """The file itself or, since files are read twice, a private copy of what a pipe gives."""
    if path != STANDARD_INPUT and (path.is_file() or path.is_dir() or not path.exists()):
        yield path, settings
        return
    # Here, so that `import truenear` does not wait for pyarrow.
    from truenear._readers.text_file import first_lines

    name = "standard input" if path == STANDARD_INPUT else str(path)
    # After a fault, its traceback may keep the copy mapped, and Windows then cannot delete it.
    with tempfile.TemporaryDirectory(prefix="truenear-", ignore_cleanup_errors=True) as folder:
        copy = Path(folder, path.name)
        try:
            with naming(copy), ExitStack() as stack, copy.open("wb") as file:
                is_named = path != STANDARD_INPUT
                if not is_named and (sys.stdin is None or sys.stdin.isatty()):
                    raise FileError("nothing is piped to standard input")
                pipe = stack.enter_context(path.open("rb")) if is_named else sys.stdin.buffer
                shutil.copyfileobj(pipe, file)
            # A pipe has no suffix to tell one kind of text from another.
            if (found := format_of(copy, settings)) is None:
                start = "".join(first_lines(File(copy, settings), 1)).lstrip()
                found = "json" if start.startswith(("{", "[")) else "txt"
            yield copy, replace(settings, format=found)
        except Error as error:
            error.args = (str(error).replace(str(copy), name),)
            raise


def _in_folder(folder: Path, settings: Settings) -> tuple[list[Path], list[str]]:
    # Spark and Dask leave hidden names beside their parts.
    inside = [each for each in folder.rglob("*") if not _is_hidden(each.relative_to(folder))]
    formats = {each: format_of(each, Settings()) for each in inside if each.is_file()}
    known = sorted(filter(None, set(formats.values())))
    wanted = format_of(folder, settings) if settings.format else None
    # These are as often notes or settings beside the shards.
    if wanted is None and len(known) > 1 and {"json", "txt"} & {*known}:
        advice = " or ".join(settings.spell("format", name) for name in known)
        raise InputError(f"{folder}: holds files of several formats; give {advice}, or a glob")
    files = [each for each, name in formats.items() if name and wanted in (name, None)]
    files = files or (list(formats) if settings.format else [])
    if not files:
        raise MissingFileError(f"{folder}: this folder holds no file of a known format")
    rest = {each for each in inside if each.is_symlink() or not each.is_dir()} - {*files}
    partitions = {
        each.name.partition("=")[0] for each in inside if each.is_dir() and "=" in each.name
    }
    others = [f"column {name!r}, which is in the names of folders" for name in partitions]
    return files, others + [f"file {each.as_posix()!r}" for each in rest]


def _is_hidden(path: Path) -> bool:
    return any(part.startswith((".", "_")) for part in path.parts)


def _natural_order(path: Path) -> tuple[list[int | str], Path]:
    """Puts part.2 before part.10."""
    pieces = enumerate(re.split(r"([0-9]+)", path.as_posix()))
    return [int(piece) if place % 2 else piece for place, piece in pieces], path
