"""What the consumer tests share. CTest runs them, and names the build in CONSUMER_BUILD."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BUILT = Path(os.environ["CONSUMER_BUILD"])
BUILD = json.loads((BUILT / "build.json").read_text())
LIBRARY = Path(BUILD["library"])
PLUGINS = [Path(file) for file in BUILD["plugins"] if file]
CLEAN_ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith("TRUENEAR_") and name != "LD_LIBRARY_PATH"
}


@dataclass
class Output:
    lines: list[str]  # standard output, without the trace
    trace: list[str]  # the calls of dlopen and dlsym
    errors: list[str]

    @property
    def opened(self):
        return [call.removeprefix("dlopen ") for call in self.trace if call.startswith("dlopen ")]


def run(*command, cwd=None, **variables):
    """Runs a command that must succeed."""
    done = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=CLEAN_ENVIRONMENT | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"{command}: {done.returncode}\n{done.stdout}\n{done.stderr}"
    lines = done.stdout.splitlines()
    return Output(
        [line for line in lines if not line.startswith("trace: ")],
        [line.removeprefix("trace: ") for line in lines if line.startswith("trace: ")],
        done.stderr.splitlines(),
    )


def same(actual, expected):
    assert actual == expected, f"\n  actual: {actual}\nexpected: {expected}"


def fake(name="current"):
    return BUILT / f"libfake_{name}.so"


def dynamic_entries(file, tag):
    text = "\n".join(run("readelf", "--dynamic", file, LC_ALL="C").lines)
    return re.findall(rf"\({tag}\).*\[(.*)\]", text)


def exported(file):
    lines = run("nm", "--dynamic", "--defined-only", file).lines
    return {line.split()[-1] for line in lines}


class Sandbox(unittest.TestCase):
    """A temporary folder, with the consumer program at app/bin/consumer."""

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="truenear consumer ")).resolve()
        self.addCleanup(shutil.rmtree, self.folder)
        self.program = self.put(BUILT / "consumer", "app/bin", "consumer")

    def put(self, source, folder, name=LIBRARY.name):
        (self.folder / folder).mkdir(parents=True, exist_ok=True)
        return Path(shutil.copy(source, self.folder / folder / name))

    def consume(self, *commands, cwd=".", **variables):
        return run(self.program, *commands, cwd=self.folder / cwd, **variables)

    def require_no_system_library(self):
        if self.consume("available").lines == ["available"]:
            self.skipTest("truenear is installed on this system, so it cannot be made absent")
