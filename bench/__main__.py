"""The command line. NumPy and the peers load only after the environment is set for them."""

import argparse
import dataclasses
import json
import os
import re
import sys
import time
from pathlib import Path

from bench import chart, suites
from bench.errors import SetupError, require
from bench.report import Table, progress


def parse_arguments() -> argparse.Namespace:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    parser = argparse.ArgumentParser(
        prog="python -m bench", description="Time truenear beside its peers and its last release."
    )
    parser.add_argument(
        "suite", nargs="*", help=f"{', '.join(suites.names())} (default: all but large)"
    )
    parser.add_argument(
        "--only",
        default="",
        metavar="PATTERN",
        help="a regular expression on case names, such as gaussian-5k or 'minilm/1$'",
    )
    parser.add_argument("--threads", type=int, default=cpus, metavar="N", help="for every engine")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="draw the README's chart")
    parser.add_argument(
        "--from-json", type=Path, metavar="FILE", help="show saved figures instead of measuring"
    )
    parser.add_argument(
        "--alone", action="store_true", help="no peers: time only truenear and its earlier release"
    )
    parser.add_argument(
        "--no-release", action="store_true", help="neither build nor time the earlier release"
    )
    arguments = parser.parse_args()

    if unknown := sorted(set(arguments.suite) - set(suites.names())):
        parser.error(f"no suite named {unknown[0]}; choose from {', '.join(suites.names())}")
    if arguments.threads < 1:
        parser.error("--threads must be at least 1")
    for option, path in (("--json", arguments.json), ("--chart", arguments.chart)):
        if path and not path.parent.is_dir():
            parser.error(f"{option}: no folder {path.parent}")
        if path and path.is_dir():
            parser.error(f"{option}: {path} is a folder")
    if arguments.from_json and (arguments.suite or arguments.only or arguments.json):
        parser.error("--from-json measures nothing, so it takes no suite, --only or --json")
    arguments.suite = arguments.suite or [name for name in suites.names() if name != "large"]
    if arguments.chart and (arguments.alone or not set(chart.SUITES) <= set(arguments.suite)):
        parser.error(f"--chart needs the suites {' and '.join(chart.SUITES)}, with their peers")
    try:
        arguments.only = re.compile(arguments.only)
    except re.error as error:
        parser.error(f"--only: {error}")
    return arguments


def prepare_environment(threads: int) -> None:
    # Left over from another machine, these would make OpenBLAS pick slower kernels.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    # The one in FAISS's wheel takes a CPU that it does not know for one without AVX.
    if (cpu := Path("/proc/cpuinfo")).exists() and "avx512vl" in cpu.read_text():
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"):
        os.environ[name] = str(threads)


def run(options: suites.Options, suite_names: list[str], json_path: Path | None) -> list[Table]:
    from bench import machine

    tables = []

    def publish(table: Table) -> None:
        tables.append(table)
        print(table.markdown(), flush=True)
        if json_path:  # After each table, so that an interrupted run keeps what it has.
            json_path.write_text(json.dumps(list(map(dataclasses.asdict, tables)), indent=2) + "\n")

    for name in suite_names:
        start = time.perf_counter()
        table = suites.run(name, options)
        if table.rows:
            progress(f"{name} took {time.perf_counter() - start:.0f} s")
            publish(table)
    if not tables:
        raise SetupError(f"no case matches {options.only.pattern!r}")
    if not options.alone:
        publish(machine.describe(options.threads))
    return tables


def show_saved(path: Path) -> list[Table]:
    try:
        tables = [Table(**fields) for fields in json.loads(path.read_text())]
        print("\n".join(table.markdown() for table in tables))
    except (OSError, ValueError, TypeError, LookupError) as error:
        raise SetupError(f"cannot read {path} as the output of --json: {error}") from error
    return tables


def main() -> int:
    arguments = parse_arguments()
    prepare_environment(arguments.threads)
    try:
        if arguments.chart:
            require("matplotlib")  # Before the minutes of measuring.
        if arguments.from_json:
            tables = show_saved(arguments.from_json)
        else:
            options = suites.Options(
                arguments.threads, arguments.only, arguments.alone, not arguments.no_release
            )
            tables = run(options, arguments.suite, arguments.json)
        if arguments.chart:
            chart.draw(tables, arguments.chart)
    except SetupError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    failures = [failure for table in tables for failure in table.failures]
    for failure in failures:
        print(f"wrong answer: {failure}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
