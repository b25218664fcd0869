"""The flags that settle how a file of vectors is read: the keywords of `truenear.read`."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

import typer

from truenear import InputError
from truenear._readers.formats import FORMATS
from truenear._readers.settings import STORED, Settings
from truenear._text import printable
from truenear.cli.text import as_argument

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class ReaderFlags:
    settings: Settings


def _flags(prefix: str, panel: str) -> Any:
    """A `from_options` whose flags start with the prefix."""

    def flag(name: str) -> str:
        # --format alone is the format of the output.
        lead = prefix or ("input-" if name == "format" else "")
        return f"--{lead}{name.replace('_', '-')}"

    def spell(name: str, value: object) -> str:
        if isinstance(value, bool):
            return flag(name if value else f"no_{name}")
        return f"{flag(name)} {as_argument(str(value))}"

    def option(name: str, metavar: str | None, text: str) -> Any:
        names = f"{flag(name)}/{flag('no_header')}" if name == "header" else flag(name)
        return typer.Option(
            names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False
        )

    format_option = option("format", "NAME", f"If the suffix does not tell: {', '.join(FORMATS)}.")
    vectors_option = option(
        "vectors_from", "NAME", "A column or array, or columns as v0:v511 or x,y."
    )
    ids_option = option("ids_from", "NAME", "The column or array of ids, or none.")
    labels_option = option("labels_from", "NAME", "The column or array of labels, or none.")
    metadata_option = option(
        "metadata_from", "NAME,...", "The columns of metadata, or none. By default, all the others."
    )
    metadata_option.hidden = bool(prefix)
    header_option = option("header", None, "Whether a CSV file has a row of names.")
    delimiter_option = option("delimiter", "CHAR", "Between its cells: a character, tab or space.")
    decimal_option = option("decimal", "CHAR", "Its decimal mark: a point or a comma.")
    encoding_option = option("encoding", "NAME", "Of text that is not UTF-8, such as cp1252.")
    text_option = option("text_keys", None, "Keep ids and labels as strings, even 1, 2, 3.")
    footer_option = option("footer", "N", "How many rows at the end to leave out, as for a total.")

    def from_options(
        file_format: Annotated[str | None, format_option] = None,
        vectors_from: Annotated[str | None, vectors_option] = None,
        ids_from: Annotated[str | None, ids_option] = None,
        labels_from: Annotated[str | None, labels_option] = None,
        metadata_from: Annotated[str | None, metadata_option] = None,
        header: Annotated[bool | None, header_option] = None,
        delimiter: Annotated[str | None, delimiter_option] = None,
        decimal: Annotated[str | None, decimal_option] = None,
        encoding: Annotated[str | None, encoding_option] = None,
        text_keys: Annotated[bool, text_option] = False,
        footer: Annotated[int | None, footer_option] = None,
    ) -> ReaderFlags:
        choices = (file_format, vectors_from, ids_from, labels_from)
        dialect = (header, _DELIMITER_NAMES.get(delimiter or "", delimiter), decimal, encoding)
        try:
            settings = Settings(*choices, *dialect, text_keys, footer, STORED, spell, bool(prefix))
            return ReaderFlags(replace(settings, metadata_from=metadata_from))
        except InputError as error:
            raise typer.BadParameter(printable(str(error))) from None

    return staticmethod(from_options)


class VectorFlags(ReaderFlags):
    from_options = _flags("", "Reading a vector file")


class QueryFlags(ReaderFlags):
    from_options = _flags("query-", "Reading QUERIES")


class StrangerFlags(ReaderFlags):
    from_options = _flags("stranger-", "Reading the file of --strangers")
