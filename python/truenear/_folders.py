"""Where the package keeps what C and C++ programs build against."""

from pathlib import Path

from truenear import _core

# An editable install keeps the Python files elsewhere, but these stay beside the extension.
_INSTALLED = Path(_core.__file__).parent


def get_include() -> str:
    """The folder to put on the include path for `<truenear/truenear.hpp>`."""
    return str(_INSTALLED / "include")


def get_library_dir() -> str:
    """The folder of libtruenear and its plug-ins."""
    return str(_INSTALLED / "lib")
