"""Shows that the bound test fails whenever the bound is too narrow.

Copies the source tree, breaks the bound in one way at a time, rebuilds the bound test and demands
that it fails. Run it from anywhere; name mutations to try only those.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ("CMakeLists.txt", "backends", "cmake", "examples", "include", "src", "tests")
ENCODER = "backends/codes/encoder.cpp"
TERMS = "backends/codes/terms.hpp"
BLAS = "backends/blas/bound.hpp"
SHORT = "backends/cpu/short/encoder.cpp"
BASIS = "backends/cpu/short/basis.cpp"
CPU_KERNELS = ("cpu_portable", "cpu_avx2")
AVX2 = ("cpu_avx2",)


@dataclass(frozen=True)
class Mutation:
    name: str
    path: str
    old: str
    new: str
    # Each of these depends on what is broken, and must notice.
    kernels: tuple[str, ...] = CPU_KERNELS


def shrink(name: str, path: str, term: str) -> Mutation:
    return Mutation(name, path, term, f"0.9F * {term}")


MUTATIONS = (
    shrink("row-error", ENCODER, "to_normal_float(row.error)"),
    shrink("row-norm", ENCODER, "to_normal_float(std::sqrt(row.square) + row.error)"),
    shrink("product-query-error", ENCODER, "to_normal_float(rest.error +"),
    shrink("product-query-norm", ENCODER, "to_normal_float(norm)"),
    shrink("distance-query-error", ENCODER, "to_normal_float(2 * (rest.error +"),
    shrink("distance-query-norm", ENCODER, "to_normal_float(2 * norm)"),
    Mutation("no-float-slack", ENCODER, "kFloatSlack = ", "kFloatSlack = 0 * "),
    Mutation("no-double-slack", ENCODER, "kDoubleSlack = ", "kDoubleSlack = 0 * "),
    Mutation("no-underflow-slack", ENCODER, "kUnderflowSlack = ", "kUnderflowSlack = 0 * "),
    Mutation("no-pair-cap", ENCODER, "largest(pair_peak)", "0 * largest(pair_peak)", AVX2),
    Mutation("no-chunk-cap", ENCODER, "largest(lane_peak)", "0 * largest(lane_peak)", AVX2),
    Mutation("raised-cutoff", TERMS, "(cutoff - query.base)", "(cutoff - query.base + 1e-30)"),
    shrink("short-row-tail", SHORT, "tail(projected, squares[index])"),
    shrink("short-query-tail", SHORT, "tail(projected, 1)"),
    shrink("short-full-row-error", SHORT, "whole.error"),
    shrink("short-row-error", SHORT, "(1 + basis_.drift()) * part.error"),
    shrink("short-row-loss", SHORT, "loss / loss_ratio_"),
    Mutation("short-query-error", SHORT, "(part.error + loss", "(0.5 * part.error + loss"),
    Mutation("short-loss-ratio", SHORT, "+ loss_ratio_)", "+ 0.9 * loss_ratio_)"),
    Mutation("short-distance-factor", SHORT, "is_distance ? 2 : 1", "is_distance ? 1.9 : 1"),
    Mutation("short-tail-drift", SHORT, "computed - basis_", "computed - 0 * basis_"),
    Mutation("short-no-drift", BASIS, "drift_ = ", "drift_ = 0 * "),
    Mutation("short-no-slack", SHORT, "kShortSlack = ", "kShortSlack = 0 * "),
    Mutation("short-raised-scale", SHORT, "kRaisedScaleSlack = ", "kRaisedScaleSlack = 0 * "),
    Mutation("short-tiny-query", SHORT, "kShortestQuery = ", "kShortestQuery = 0x1p-140 * "),
    Mutation("blas-rounding", BLAS, "kUnitError = ", "kUnitError = 0.05 * ", ("blas",)),
    Mutation("blas-underflow", BLAS, "kUnderflowPadding = ", "kUnderflowPadding = 0 * ", ("blas",)),
    Mutation("blas-double-slack", BLAS, "kDoubleSlack = ", "kDoubleSlack = 0 * ", ("blas",)),
)


class Checkout:
    """A private copy of the sources, with its own build."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.build_folder = folder / "build"
        for name in SOURCES:
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, folder / name)
            else:
                shutil.copy(ROOT / name, folder / name)
        self.cmake("-S", folder, "-B", self.build_folder, "-GNinja", "-DTRUENEAR_BUILD_TESTS=ON")

    @staticmethod
    def cmake(*arguments: str | Path) -> None:
        done = subprocess.run(["cmake", *arguments], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(done.stdout + done.stderr)

    def build(self) -> None:
        self.cmake("--build", self.build_folder, "--target", "bound_test")

    def outcome(self, kernel: str) -> str:
        """Runs one kernel family's tests. A crash is no proof that the bound was checked."""
        done = subprocess.run(
            [
                self.build_folder / "tests" / "bound_test",
                f"--gtest_filter=*.Holds*/{kernel}",
                "--gtest_fail_fast",
            ],
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            noticed = "is under merit" in done.stdout or "was reported" in done.stdout
            return "failed" if noticed else "crashed"
        return "passed" if "[       OK ]" in done.stdout else "skipped"

    def outcomes_with(self, mutation: Mutation, kernels: list[str]) -> list[str]:
        path = self.folder / mutation.path
        original = path.read_text()
        if original.count(mutation.old) != 1:
            sys.exit(f"{mutation.name}: {mutation.path} must hold {mutation.old!r} exactly once")
        path.write_text(original.replace(mutation.old, mutation.new))
        self.build()
        path.write_text(original)
        return [self.outcome(kernel) for kernel in kernels]


def main(names: list[str]) -> int:
    if unknown := set(names) - {mutation.name for mutation in MUTATIONS}:
        sys.exit(f"no such mutation: {', '.join(sorted(unknown))}")
    missed = 0
    with tempfile.TemporaryDirectory() as folder:
        checkout = Checkout(Path(folder))
        checkout.build()
        baseline = {kernel: checkout.outcome(kernel) for kernel in (*CPU_KERNELS, "blas")}
        if baseline["cpu_portable"] != "passed" or set(baseline.values()) - {"passed", "skipped"}:
            sys.exit(f"the bound test must pass before any mutation: {baseline}")
        runnable = [kernel for kernel, outcome in baseline.items() if outcome == "passed"]

        for mutation in MUTATIONS:
            if names and mutation.name not in names:
                continue
            kernels = [kernel for kernel in runnable if kernel in mutation.kernels]
            if not kernels:
                verdict = f"skipped: this machine cannot run {', '.join(mutation.kernels)}"
            elif set(outcomes := checkout.outcomes_with(mutation, kernels)) == {"failed"}:
                verdict = "caught"
            else:
                verdict = f"MISSED: {dict(zip(kernels, outcomes, strict=True))}"
                missed += 1
            print(f"{mutation.name:22} {verdict}", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
