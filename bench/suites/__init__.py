"""Every module here is a suite: it has a function `run(options: Options) -> Table`."""

import importlib
import pkgutil
import re
from dataclasses import dataclass

from bench.report import Table


@dataclass(frozen=True)
class Options:
    threads: int
    only: re.Pattern[str]
    alone: bool = False  # Time truenear without its peers.
    release: bool = False  # Time the earlier release too, which may have to be compiled first.

    def selects(self, case: str) -> bool:
        return self.only.search(case) is not None


def names() -> list[str]:
    """`search`, the headline, then the others by name."""
    found = [module.name for module in pkgutil.iter_modules(__path__)]
    return sorted(found, key=lambda name: (name != "search", name))


def run(name: str, options: Options) -> Table:
    table: Table = importlib.import_module(f"{__name__}.{name}").run(options)
    table.suite = name
    return table
