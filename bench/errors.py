"""The failure that the benchmark reports without a traceback."""

import importlib
from types import ModuleType


class SetupError(Exception):
    """Something that the benchmark needs is missing; the message says how to get it."""


def require(module: str) -> ModuleType:
    """Imports a module of the `bench` extra, or says how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SetupError(f"cannot import {module} ({error}): pip install '.[bench]'") from error
