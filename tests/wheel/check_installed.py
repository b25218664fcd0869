"""Runs tests on the truenear that is installed, from a copy of them outside the checkout.

It needs only pytest, hypothesis and pandas beside the package. With `--few` it runs as much as an
emulated CPU has time for.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

import truenear as tn

CHECKOUT = Path(__file__).resolve().parents[2]
FEW = ["cases", "file_format", "installed", "keys", "metadata_files"]
MORE = [
    *[
        "annex",
        "cli",
        "cli_files",
        "cli_labels",
        "cli_metadata",
        "copies",
        "dtypes",
        "exactness",
        "file_upkeep",
    ],
    *["files", "identify", "metadata", "module_files", "read_services", "read_text"],
    *["result_tables", "scores", "threads", "vectors", "where"],
]
# These fork, and send signals.
POSIX_ONLY = ["process", "sharing"]


def main() -> int:
    if Path(tn.__file__).resolve().is_relative_to(CHECKOUT / "python"):
        sys.exit("this is the checkout's truenear, and not an installed one")
    topics = FEW if "--few" in sys.argv else FEW + MORE + POSIX_ONLY * (os.name == "posix")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for part in ("tests/python", "tests/format"):
            shutil.copytree(CHECKOUT / part, Path(folder, part))
        shutil.copy(CHECKOUT / "pyproject.toml", folder)
        os.chdir(folder)
        status = pytest.main(["-q", "-rfE", *(f"tests/python/test_{topic}.py" for topic in topics)])
        os.chdir(CHECKOUT)
    return status


if __name__ == "__main__":
    sys.exit(main())
