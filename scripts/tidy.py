"""Runs clang-tidy on each of the project's files in a build's compilation database.

A file that passed is not checked again until it, a header that it includes, its flags or the
configuration change.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = ROOT / "build" / "tidy"


def flags_of(command: str) -> list[str]:
    # Clang cannot read GCC's precompiled headers.
    command = re.sub(r" -Winvalid-pch| -include \S*cmake_pch\S*| -o \S+| -c \S+", "", command)
    return shlex.split(command)


def check(entry: dict[str, str], configuration: bytes) -> str:
    """The complaints about one file."""
    compiler, *flags = flags_of(entry["command"])
    source, folder = entry["file"], entry["directory"]
    expanded = subprocess.run(
        [compiler, *flags, "-E", "-C", source], cwd=folder, capture_output=True, check=True
    )
    stamp = (
        PASSED / hashlib.sha256(configuration + repr(flags).encode() + expanded.stdout).hexdigest()
    )
    if stamp.exists():
        return ""
    tidy = subprocess.run(
        ["clang-tidy", "--quiet", source, "--", *flags, "-Wno-everything"],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    if tidy.returncode != 0:
        return f"{source}:\n{tidy.stdout or tidy.stderr}"
    stamp.touch()
    return ""


def main() -> int:
    database = json.loads((Path(sys.argv[1]) / "compile_commands.json").read_text())
    generated = (ROOT / "build", ROOT / ".venv")
    entries = {
        entry["file"]: entry
        for entry in database
        if Path(entry["file"]).is_relative_to(ROOT)
        and not any(map(Path(entry["file"]).is_relative_to, generated))
    }
    configuration = subprocess.check_output(["clang-tidy", "--version"])
    configuration += (ROOT / ".clang-tidy").read_bytes()
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = pool.map(lambda entry: check(entry, configuration), entries.values())
        complaints = [text for text in results if text]
    print(*complaints, f"clang-tidy: {len(complaints)} of {len(entries)} files failed", sep="\n")
    return 1 if complaints or not entries else 0


if __name__ == "__main__":
    sys.exit(main())
