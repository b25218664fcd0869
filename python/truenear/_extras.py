"""Imports the libraries that only some features need."""

import importlib
from types import ModuleType

from truenear._errors import MissingExtraError


def require(module_name: str, extra: str, purpose: str) -> ModuleType:
    """The module, or an error that says how to install it. `purpose` is like "reading Parquet"."""
    try:
        return importlib.import_module(module_name)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs {module_name.partition('.')[0]} ({error}); "
            f"install it with: pip install 'truenear[{extra}]'",
            name=module_name,
        ) from error
