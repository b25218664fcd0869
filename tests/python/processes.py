"""Runs code in a process of its own, for tests that could crash, hang or disturb this one."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
# Only ever reached by a hang.
TIMEOUT_SECONDS = 300


def environment(**variables):
    """This process's environment, with these in place of truenear's own variables."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("TRUENEAR_") or name == "TRUENEAR_BLAS_LIBRARY"
    }
    return kept | {name: str(value) for name, value in variables.items()}


def run(*command, timeout=TIMEOUT_SECONDS, **options):
    return subprocess.run(
        list(map(str, command)), capture_output=True, encoding="utf-8", timeout=timeout, **options
    )


def output_of(*command, **options):
    process = run(*command, **options)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout.strip()


def script_command(source):
    """The command that runs a script with `np` and `tn` imported."""
    script = "import numpy as np\nimport truenear as tn\n" + textwrap.dedent(source)
    return sys.executable, "-c", script


def run_script(source, launcher=(), **options):
    """The output of a script that has `np` and `tn` imported. It must exit with 0."""
    return output_of(*launcher, *script_command(source), **options)
