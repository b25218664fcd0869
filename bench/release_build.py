"""The earlier release that gains are measured against, built once from this checkout's history."""

import subprocess
import sys
import tempfile
from pathlib import Path

from bench.data import cache_directory
from bench.errors import SetupError
from bench.report import progress
from bench.worker import CHECKOUT

COMMIT = "0a6cc11"


def folder() -> Path:
    """Where the release is installed, after building it if need be."""
    path = cache_directory().resolve() / f"release-{COMMIT}-{sys.implementation.cache_tag}"
    if not path.exists():
        progress(f"building release {COMMIT}, once; --no-release goes without it")
        path.parent.mkdir(parents=True, exist_ok=True)
        # Renamed when whole, so that an interrupted build leaves nothing that looks finished.
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            source, built = Path(scratch, "truenear.tar.gz"), Path(scratch, "built")
            _run("git", "-C", CHECKOUT, "archive", "--prefix=truenear/", "--output", source, COMMIT)
            _run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", built, source)
            built.rename(path)
    return path


def _run(*command: str | Path) -> None:
    try:
        subprocess.run(command, check=True, capture_output=True, text=True)
    except (OSError, subprocess.CalledProcessError) as error:
        reason = getattr(error, "stderr", None) or str(error)
        raise SetupError(
            f"cannot build release {COMMIT}, which needs git and the checkout's history; "
            f"--no-release goes without it: {reason.strip()}"
        ) from error
