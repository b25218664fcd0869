"""Lets commands share a group of arguments and options without listing them again.

    @with_groups
    def search(gallery: GalleryInput, queries: QueryInput, output: TableOutput, k: ... = None): ...

A group is a class with a static `from_options`, whose parameters are written as for a command.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any


def with_groups(function: Callable[..., Any]) -> Callable[..., Any]:
    """Gives Typer the options of each group in place of the parameter that names the group."""
    groups: dict[str, tuple[Callable[..., Any], list[str]]] = {}
    own, grouped = [], []
    for name, parameter in inspect.signature(function).parameters.items():
        if (build := getattr(parameter.annotation, "from_options", None)) is None:
            own.append(parameter)
            continue
        members = inspect.signature(build).parameters
        groups[name] = (build, list(members))
        # Two groups may have members of one name.
        grouped += [member.replace(name=f"{name}__{member.name}") for member in members.values()]

    @functools.wraps(function)
    def run(**arguments: Any) -> Any:
        for name, (build, members) in groups.items():
            arguments[name] = build(**{each: arguments.pop(f"{name}__{each}") for each in members})
        return function(**arguments)

    # The groups' positional arguments lead, and a command's own options head its help.
    required = [each for each in grouped if each.default is inspect.Parameter.empty]
    ordered = [*required, *own, *(each for each in grouped if each not in required)]
    keywords = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in ordered]
    vars(run)["__signature__"] = inspect.Signature(keywords)
    run.__annotations__ = {each.name: each.annotation for each in keywords}
    return run
