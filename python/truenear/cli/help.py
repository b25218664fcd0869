"""Typer's help and usage errors, in a user's words in place of Python's types."""

from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from truenear.cli.failures import drop_unwritten_output, is_closed_pipe

_Base: Any = object
_NAME_OF_TYPE = {
    "bool": "",
    "path": "FILE",
    "int": "N",
    "int range": "N",
    "float": "NUMBER",
    "float range": "NUMBER",
    "str": "NAME",
    "list[str]": "NAME",
}


class _PlainWords(_Base):  # type: ignore[misc]
    def format_help(self, ctx: Any, formatter: Any) -> None:
        parameter: Any
        for parameter in self.get_params(ctx):
            shown = parameter.display_type(ctx).strip("<>")
            if parameter.param_type_name == "argument":
                parameter.display_type_rich = lambda ctx: None
            elif parameter.metavar is None:
                parameter.metavar = _NAME_OF_TYPE.get(shown, shown)
        try:
            super().format_help(ctx, formatter)
        except (OSError, SystemExit) as error:
            if isinstance(error, OSError) and not is_closed_pipe(error):
                raise
            # The reader has all it wants, as with `| head`. Rich takes that for a failure.
            drop_unwritten_output()
            raise typer.Exit from None

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        pieces = super().collect_usage_pieces(ctx)
        return [piece.replace("{", "").replace("}", "") for piece in pieces]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return list(super().parse_args(ctx, args))
        except typer.BadParameter as error:
            message = error.message.removeprefix("Value error, ").partition(", unable to parse")[0]
            error.message = message.replace("Input should be", "must be")
            raise


class Command(_PlainWords, TyperCommand):
    pass


class Group(_PlainWords, TyperGroup):
    pass
