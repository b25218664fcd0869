"""Runs clang-tidy on the project's files in a build's compilation database.

Nearly all of clang-tidy's time goes into the standard headers, so files with the same flags are
checked several at a time, as one unit. A unit that passed is not checked again until one of its
files, their headers, their flags or the configuration change.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "build" / "tidy"
MOST_FILES = 20
# What a file defines at the start of a line, which another file in its unit must not define too.
DEFINITION = re.compile(
    r"^(?:(?:class|struct|union|enum class|enum|using|#define) (?:\w+::)*(\w+)\b(?!::)"
    r"|(?!TEST|namespace|template)\w[^=({;\n]*?(?<![:\w])(\w+) ?[=({;\[])",
    re.MULTILINE,
)


@dataclass
class Unit:
    flags: tuple[str, ...]
    files: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


def flags_of(command: str) -> tuple[str, ...]:
    """Those that change what the code means. Clang cannot read GCC's precompiled headers."""
    words = iter(shlex.split(command))
    flags: list[str] = []
    for word in words:
        if word == "-isystem":
            flags.append(word + next(words))
        elif word.startswith(("-I", "-D", "-std")) and not word.endswith("_EXPORTS"):
            flags.append(word)
    return tuple(flags)


def family_of(source: Path) -> tuple[str, ...]:
    """Each folder of tests has support headers of its own, whose names may clash with another's."""
    parts = source.relative_to(ROOT).parts
    return parts[:2] if parts[0] == "tests" else parts[:1]


def gather_units(database: list[dict[str, str]]) -> list[Unit]:
    generated = (ROOT / "build", ROOT / ".venv")
    sources = {Path(entry["file"]): flags_of(entry["command"]) for entry in database}
    units: list[Unit] = []
    for source, flags in sorted(sources.items()):
        if not source.is_relative_to(ROOT) or any(map(source.is_relative_to, generated)):
            continue
        names = {one or other for one, other in DEFINITION.findall(source.read_text())}
        names.discard("namespace")
        for unit in units:
            related = unit.flags == flags and family_of(unit.files[0]) == family_of(source)
            fits = len(unit.files) < MOST_FILES and unit.names.isdisjoint(names)
            if related and fits and source.suffix == unit.files[0].suffix == ".cpp":
                break
        else:
            unit = Unit(flags)
            units.append(unit)
        unit.files.append(source)
        unit.names |= names
    return sorted(units, key=lambda unit: -len(unit.files))


def check(flags: tuple[str, ...], files: list[Path], configuration: bytes) -> str:
    """The complaints about these files."""
    source = files[0]
    if len(files) > 1:
        text = "".join(f'#include "{file}"  // NOLINT\n' for file in files)
        source = WORK / f"{hashlib.sha256(text.encode()).hexdigest()}.cpp"
        source.write_text(text)
    compiler = "cc" if source.suffix == ".c" else "c++"
    expanded = subprocess.run([compiler, *flags, "-E", "-C", "-dD", source], capture_output=True)
    stamp = WORK / hashlib.sha256(configuration + expanded.stdout).hexdigest()
    if expanded.returncode == 0 and stamp.exists():
        return ""
    tidy = subprocess.run(
        ["clang-tidy", "--quiet", source, "--", *flags, "-w"], capture_output=True, text=True
    )
    complaints = "" if tidy.returncode == 0 else tidy.stdout or tidy.stderr
    if len(files) > 1 and "clang-diagnostic-error" in complaints:
        # The files may clash only because they were joined.
        halves = (files[: len(files) // 2], files[len(files) // 2 :])
        print(f"clang-tidy: splitting a unit over {re.findall('.*error: .*', complaints)[:1]}")
        complaints = "".join(check(flags, half, configuration) for half in halves)
    if not complaints:
        stamp.touch()
    return complaints


def main() -> int:
    units = gather_units(json.loads((Path(sys.argv[1]) / "compile_commands.json").read_text()))
    configuration = subprocess.check_output(["clang-tidy", "--version"])
    configuration += (ROOT / ".clang-tidy").read_bytes()
    WORK.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = pool.map(lambda unit: check(unit.flags, unit.files, configuration), units)
        complaints = [text for text in results if text]
    files = sum(len(unit.files) for unit in units)
    summary = f"clang-tidy: {files} files in {len(units)} units, {len(complaints)} with complaints"
    print(*complaints, summary, sep="\n")
    return 1 if complaints or not units else 0


if __name__ == "__main__":
    sys.exit(main())
