"""Tells Windows where the library is, before the extension that links to it is imported."""

import os
import sys
from pathlib import Path

if sys.platform == "win32":
    # An editable install has two folders, and the library is beside the extension.
    for _folder in sys.modules["truenear"].__path__:
        if Path(_folder, "lib").is_dir():
            os.add_dll_directory(str(Path(_folder, "lib").absolute()))
