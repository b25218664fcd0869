"""An MkDocs hook that writes the command-line reference from the commands' own help.

In command-line.md, `<!-- help: NAME -->` becomes that command's usage and options. The flags that
say how to read a file are shared by many commands, and stand once, at `<!-- help: reading -->`.
"""

import contextlib
import html
import io
import logging
import re
from typing import Any

import typer.main

from truenear.cli import app

PAGE = "command-line.md"
MARKER = re.compile(r"<!-- help: (\S+) -->")

log = logging.getLogger("mkdocs.hooks.commands")


def on_page_markdown(markdown: str, page: Any, **_: object) -> str:
    if page.file.src_uri != PAGE:
        return markdown
    commands = typer.main.get_command(app).commands
    texts = {name: _describe(name, command) for name, command in commands.items()}
    texts["reading"] = _table([each for each in commands["add"].params if _is_for_reading(each)])
    for name in sorted(texts.keys() ^ set(MARKER.findall(markdown))):
        log.warning("%s and the program disagree on whether there is a command %s", PAGE, name)
    return MARKER.sub(lambda marker: texts.get(marker[1], ""), markdown)


def _describe(name: str, command: Any) -> str:
    context = typer.Context(command, info_name=name)
    usage = " ".join(["truenear", name, *command.collect_usage_pieces(context)])
    with contextlib.redirect_stdout(io.StringIO()):
        command.get_help(context)  # This gives each option's value its name, such as FILE.
    own = [each for each in command.params if not _is_for_reading(each)]
    parts = [f"```sh\n{usage}\n```", _prose(command.help), _table(own)]
    if len(own) < len(command.params):
        parts.append("It also takes the [options for reading a file](#options-for-reading-a-file).")
    return "\n\n".join(parts)


def _is_for_reading(parameter: Any) -> bool:
    return (parameter.rich_help_panel or "").startswith("Reading")


def _table(parameters: list[Any]) -> str:
    lines = [f"| {_spelling(each)} | {_meaning(each)} |" for each in parameters if not each.hidden]
    return "\n".join(["| argument | meaning |", "|---|---|", *lines])


def _spelling(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return f"`{parameter.metavar}`"
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    value = parameter.metavar or ""
    if "|" in value:  # A long list of choices goes with the meaning.
        value = "NAME"
    return f'<code style="white-space: nowrap">{names} {value}</code>'.replace(" </", "</")


def _meaning(parameter: Any) -> str:
    sentences = [_prose(parameter.help or "")]
    if "|" in (parameter.metavar or ""):
        sentences.insert(0, f"One of {parameter.metavar.replace('|', ', ')}.")
    if parameter.required and parameter.param_type_name == "option":
        sentences.append("Required.")
    elif parameter.default is not None and parameter.default is not False:
        sentences.append(f"By default, {parameter.default}.")
    return " ".join(sentences)


def _prose(text: str) -> str:
    """Help is plain text, apart from its code spans."""
    pieces = " ".join(text.split()).split("`")
    pieces[::2] = [re.sub(r"([*|])", r"\\\1", html.escape(each, False)) for each in pieces[::2]]
    return "`".join(pieces)
