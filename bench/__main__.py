"""The command line. NumPy and the peers load only after the environment is set for them."""

import argparse
import dataclasses
import json
import os
import re
import sys
from pathlib import Path

from bench import suites
from bench.errors import SetupError
from bench.report import Table


def parse_arguments() -> argparse.Namespace:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    parser = argparse.ArgumentParser(
        prog="python -m bench", description="Time truenear beside FAISS, NumPy and USearch."
    )
    parser.add_argument("suite", nargs="*", help=f"{', '.join(suites.names())} (default: all)")
    parser.add_argument(
        "--only",
        default="",
        metavar="PATTERN",
        help="a regular expression on case names, such as gaussian-5k or 'minilm/1$'",
    )
    parser.add_argument("--threads", type=int, default=cpus, metavar="N", help="for every engine")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    arguments = parser.parse_args()

    if unknown := sorted(set(arguments.suite) - set(suites.names())):
        parser.error(f"no suite named {unknown[0]}; choose from {', '.join(suites.names())}")
    if arguments.threads < 1:
        parser.error("--threads must be at least 1")
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"--json: no folder {arguments.json.parent}")
    try:
        arguments.only = re.compile(arguments.only)
    except re.error as error:
        parser.error(f"--only: {error}")
    return arguments


def prepare_environment(threads: int) -> None:
    # Left over from another machine, these would make OpenBLAS pick slower kernels.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[name] = str(threads)


def run(options: suites.Options, suite_names: list[str]) -> list[Table]:
    from bench import machine

    tables = []
    for name in suite_names:
        table = suites.run(name, options)
        if table.rows:
            tables.append(table)
            print(table.markdown(), flush=True)
    if not tables:
        raise SetupError(f"no case matches {options.only.pattern!r}")
    tables.append(machine.describe(options.threads))
    print(tables[-1].markdown())
    return tables


def main() -> int:
    arguments = parse_arguments()
    prepare_environment(arguments.threads)
    try:
        options = suites.Options(arguments.threads, arguments.only)
        tables = run(options, arguments.suite or suites.names())
    except SetupError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    if arguments.json:
        figures = [dataclasses.asdict(table) for table in tables]
        arguments.json.write_text(json.dumps(figures, indent=2) + "\n")
    failures = [failure for table in tables for failure in table.failures]
    for failure in failures:
        print(f"wrong answer: {failure}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
