"""Shows that the bound tests fail whenever a bound is too narrow.

Copies the source tree and plants every mutation in it, each behind a switch that an environment
variable turns on, so that one build serves them all. Then it turns them on one at a time, and
demands that the tests fail. Run it from anywhere; name mutations to try only those.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ("CMakeLists.txt", "backends", "cmake", "examples", "include", "src", "tests")
BLAS = "backends/blas/bound.hpp"
CENTRING = "backends/codes/centring.hpp"
QUANTISE = "backends/codes/quantise.hpp"
TERMS = "backends/codes/terms.hpp"
BALL = "backends/cpu/query_ball.cpp"
QUERIES = "backends/cpu/coded_queries.cpp"
ROTATION = "backends/cpu/rotation.cpp"
ROWS = "backends/cpu/row_coder.cpp"
DEVICE_QUERIES = "backends/gpu/query_coder.cpp"
DEVICE_MARGIN = "backends/gpu/margin.hpp"
FLOATS = "src/search/float_check.cpp"
SCREEN = "backends/cpu/screen.cpp"

# Each of these has a GoogleTest filter.
SUITES = {
    "portable": "*.Holds*/cpu_portable",
    "avx2": "*.Holds*/cpu_avx2",
    "blas": "*.Holds*/blas",
    "floats": "FloatCheck.Holds*",
}
STAGED = ("portable", "avx2")
DEVICE = ("portable",)  # that suite has the bounds of the GPUs too
CHECK = ("floats",)

# The core is most of the library, and the tests need only its services to back ends. The linker
# drops the functions that would call the rest.
SMALL_CORE = """
set_property(TARGET truenear_core PROPERTY SOURCES api/library.cpp base/cores.cpp
  base/last_error.cpp base/log.cpp base/thread_pool.cpp registry/host.cpp
  search/float_check.cpp search/score.cpp search/score_avx2.cpp search/score_avx512.cpp)
target_compile_options(truenear_core PRIVATE -ffunction-sections)
target_compile_options(truenear_test_support PRIVATE -ffunction-sections)
target_link_options(bound_test PRIVATE LINKER:--gc-sections)
"""

SWITCH = """
#ifndef MUTATION_SWITCH
#define MUTATION_SWITCH
#include <cstdlib>
inline const int kMutation = std::atoi(std::getenv("MUTATION"));
#endif
"""


@dataclass(frozen=True)
class Mutation:
    name: str
    path: str
    # Text that the file holds once, with @ where a factor is put in.
    place: str
    factor: float
    # Each of these depends on what is broken, and must notice.
    suites: tuple[str, ...] = STAGED
    # What is put in, given a float that is the factor while the mutation is on and otherwise 1.
    text: str = "{} * "


def skip_last_row(name: str, place: str) -> Mutation:
    return Mutation(name, ROWS, place, 0, text=" - (row_count > 1 && {} == 0)")


MUTATIONS = (
    # The terms of rows and queries.
    Mutation("row-error", TERMS, "@to_normal_float(lost)", 0.9),
    Mutation("row-norm", TERMS, "@to_normal_float(coded_norm + lost)", 0.9),
    Mutation("denormal-terms", TERMS, "(value), @FLT_MIN)", 2**-23),
    Mutation("raised-cutoff", TERMS, "(cutoff - query.base@)", 0, STAGED, " + 1e-30 * (1 - {})"),
    Mutation("query-norm", CENTRING, "(@factor * coded_norm)", 0.9),
    Mutation("query-error", CENTRING, "(@factor * (lost +", 0.9),
    Mutation("product-slack", CENTRING, "@kFloatSlack * whole_norm", 0),
    Mutation("weight-in-slack", CENTRING, "norm + @std::abs(weight)", 0),
    Mutation("distance-slack", CENTRING, "@2 * kFloatSlack * std::sqrt", 0),
    Mutation("bias-slack", CENTRING, "(1 - @kFloatSlack)", 0),
    Mutation("product-double-slack", CENTRING, "@kDoubleSlack * whole_norm", 0),
    Mutation("distance-double-slack", CENTRING, "(1 - @kDoubleSlack)", 0),
    Mutation("product-underflow", CENTRING, "centre_norm + @kUnderflowSlack", 0),
    Mutation("distance-underflow", CENTRING, "@kUnderflowSlack - square", 0),
    Mutation("code-limit", QUANTISE, "inverse_square(@kLargestCode)", 1.02),
    # The integer products.
    Mutation("lane-limit", QUANTISE, "(@limits.lane_norm -", 1.05),
    Mutation("lane-rounding", QUANTISE, "lane_norm - @kLaneRounding", 0),
    Mutation("pair-limit", QUANTISE, "(@limits.pair_sum -", 1.03, ("avx2",)),
    Mutation("small-multiplier", QUERIES, "std::ceil(@extents[index]", 0.9),
    Mutation("wrong-multiplier", QUERIES, "static_cast<uint32_t>(@multiplier)", 0.9999),
    Mutation("multiplier-cap", QUERIES, "@sum / kMultiplierTarget", 0.9),
    # The bound after each stage.
    Mutation("row-tail", ROWS, "@to_normal_float(std::sqrt(square))", 0.999),
    Mutation("query-tail", QUERIES, "@centred.factor * std::sqrt(square)", 0.999),
    Mutation("row-weights", ROWS, "*= @basis_.weights[column]", 0.99),
    Mutation("query-weights", QUERIES, "/= @basis->weights[column]", 1.01),
    Mutation("row-gain", ROWS, "@scale * basis_.gains[index]", 1.01),
    Mutation("query-gain", QUERIES, "(@centred.factor * basis.gains[index])", 0.99),
    Mutation("largest-error", ROWS, "@*std::max_element(rows.error", 0.9),
    Mutation("largest-norm", ROWS, "@*std::max_element(rows.norm", 0.9),
    skip_last_row("last-row-error", "rows.error + row_count@"),
    skip_last_row("last-row-norm", "rows.norm + row_count@"),
    Mutation("centre-product", SCREEN, "allowance += @head.factor", 0.999),
    Mutation("final-centre-product", SCREEN, "for_centre = @head.factor", 0.999),
    Mutation("centre-slack", SCREEN, "@head.centre_slack * floats_at", 0),
    Mutation("final-centre-slack", SCREEN, "@head.centre_slack * visit", 0),
    Mutation("reach", ROWS, "@to_normal_float(around_.reach)", 0),
    Mutation("mirror-factor", ROTATION, ".factor = @2 /", 0.999),
    Mutation("mirror-overlap", ROTATION, "@share[0] * second.overlap", 0.999),
    # The bound of a panel.
    Mutation("radius", ROWS, "@static_cast<float>(around_.radius)", 0.99),
    Mutation("centre-square", ROWS, "@static_cast<float>(around_.centre_square)", 1.01),
    Mutation("shortest-tail", ROWS, "@static_cast<float>(around_.shortest_tail)", 1.01),
    Mutation("longest-tail", ROWS, "@static_cast<float>(around_.longest_tail)", 0.99),
    Mutation("long-query-tail", SCREEN, "gap = @head.tail", 1.01),
    Mutation("short-query-tail", SCREEN, "shortest_tail) - @head.tail", 0.99),
    Mutation("lowest-bias", ROWS, "= @*lowest", 0.99),
    Mutation("highest-bias", ROWS, "= @*highest", 0.99),
    Mutation("extra-weight", QUERIES, "centred.weight - @usual", 1.01),
    Mutation("height", QUERIES, "(@centred.factor / 2 +", 0.999),
    Mutation("lift-length", ROWS, "@half_factor * square", 0.999),
    Mutation("lift-bias", ROWS, "@weight * biases_[row]", 0.999),
    Mutation("height-slack", QUERIES, "2 + @kNeighbourhoodSlack", 0),
    Mutation("lift-slack", ROWS, "@kNeighbourhoodSlack * around_", 0),
    Mutation("weight-slack", QUERIES, "@kNeighbourhoodSlack * weights", 0),
    # The same for several queries at once.
    Mutation("ball-radius", BALL, "@std::sqrt(square) * (1", 0.99),
    Mutation("ball-shortest-tail", BALL, "(shortest_tail_, @head.tail)", 1.01),
    Mutation("ball-longest-tail", BALL, "(longest_tail_, @head.tail)", 0.99),
    Mutation("ball-lowest-weight", BALL, "biased(@lowest_weight_)", 0.99),
    Mutation("ball-highest-weight", BALL, "biased(@highest_weight_)", 0.99),
    Mutation("ball-weight-slack", BALL, "@weight_slack_ * around", 0),
    Mutation("ball-panel-radius", BALL, "- @around.radius[lane]", 0.99),
    # The bounds on a device.
    Mutation("device-head", DEVICE_QUERIES, "(@centred_[index].factor * values", 0.999, DEVICE),
    Mutation("device-tail", DEVICE_QUERIES, "(@centred.factor * std::sqrt(sq", 0.999, DEVICE),
    Mutation("device-scale", DEVICE_QUERIES, "to_normal_float(@least_scale)", 0.98, DEVICE),
    Mutation("device-slack", DEVICE_QUERIES, "(@centred.slack +", 0, DEVICE),
    Mutation("device-offset", DEVICE_QUERIES, "(@codes::kFloatSlack - 1)", 0, DEVICE),
    Mutation("device-offset-width", DEVICE_QUERIES, "@4 * codes::kFloatSlack * gap", 0, DEVICE),
    Mutation("device-base-width", DEVICE_QUERIES, "@0x1p-20 * std::abs(base)", 0, DEVICE),
    Mutation("device-flushing-width", DEVICE_QUERIES, "4 * (@flushing +", 0, DEVICE),
    Mutation("device-width", DEVICE_MARGIN, "@2 * doubt +", 0.9, DEVICE),
    Mutation("device-bias-width", DEVICE_MARGIN, "@std::abs(bias) *", 0, DEVICE),
    # The float32 check.
    Mutation("check-rounding", FLOATS, "return @1.01 * 0x1p-24", 0.9, CHECK),
    Mutation("check-distance", FLOATS, "(1 - @rounding_);", 0.8, CHECK),
    Mutation("check-product", FLOATS, "product + @rounding_ * std::sqrt", 0.8, CHECK),
    Mutation("check-cosine", FLOATS, "@1.5 * rounding_", 0.8, CHECK),
    Mutation("check-short-cosine", FLOATS, "< @kSmallestSquare", 0, CHECK),
    Mutation("check-distance-underflow", FLOATS, "@kUnderflowSlack - summed", 0, CHECK),
    Mutation("check-square-underflow", FLOATS, "(square + @kUnderflowSlack)", 0, CHECK),
    Mutation("check-underflow", FLOATS, "@kUnderflowSlack;\n  }\n  if (std::min", 0, CHECK),
    Mutation("tile-short-cosine", FLOATS, "is_known = @doubt <=", 0, CHECK, "{} == 0 || "),
    Mutation("tile-error", FLOATS, "errors_[row] = @rounding_", 0.9, CHECK),
    Mutation("tile-doubt", FLOATS, "@rounding_ * length * (anchor", 0.1, CHECK),
    Mutation("tile-cosine", FLOATS, "@0.51 * doubt", 0.05, CHECK),
    Mutation("tile-short-difference", FLOATS, "rounding_) + @kUnderflowSlack", 0, CHECK),
    Mutation("tile-underflow", FLOATS, "errors_[row] + @kUnderflowSlack", 0, CHECK),
    Mutation("tile-square-underflow", FLOATS, "@3 * kUnderflowSlack", 0, CHECK),
    Mutation("tile-double-slack", FLOATS, "length + @kDoubleSlack * reach;", 0, CHECK),
    Mutation("tile-query-double-slack", FLOATS, "@kDoubleSlack * question.query", 0, CHECK),
    # The bound of blas.
    Mutation("blas-rounding", BLAS, "(dim + 4) * @kUnitError", 0.05, ("blas",)),
    Mutation("blas-underflow", BLAS, "+ @kUnderflowPadding", 0, ("blas",)),
    Mutation("blas-double-slack", BLAS, "(1 - @kDoubleSlack)", 0, ("blas",)),
)


class Checkout:
    """A private copy of the sources with the mutations planted, and its build."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        for name in SOURCES:
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, folder / name)
            else:
                shutil.copy(ROOT / name, folder / name)
        self.plant()
        with (folder / "CMakeLists.txt").open("a") as file:
            file.write(SMALL_CORE)
        self.cmake("-S", folder, "-B", folder / "build", "-GNinja", "-DTRUENEAR_BUILD_TESTS=ON")
        self.cmake("--build", folder / "build", "--target", "bound_test")

    def plant(self) -> None:
        insertions: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for number, mutation in enumerate(MUTATIONS, 1):
            source = (self.folder / mutation.path).read_text()
            wanted = mutation.place.replace("@", "")
            if source.count(wanted) != 1:
                sys.exit(f"{mutation.name}: {mutation.path} must hold {wanted!r} exactly once")
            factor = f"(kMutation == {number} ? {float(mutation.factor)}F : 1.0F)"
            offset = source.index(wanted) + mutation.place.index("@")
            insertions[mutation.path].append((offset, mutation.text.format(factor)))
        for path, pieces in insertions.items():
            source = (self.folder / path).read_text()
            for offset, text in sorted(pieces, reverse=True):
                source = source[:offset] + text + source[offset:]
            (self.folder / path).write_text(SWITCH + source)

    @staticmethod
    def cmake(*arguments: str | Path) -> None:
        done = subprocess.run(["cmake", *arguments], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(done.stdout + done.stderr)

    def outcome(self, suite: str, number: int = 0) -> str:
        """Runs a suite with one mutation on, or none. A crash is no proof that it was noticed."""
        done = subprocess.run(
            [
                self.folder / "build" / "tests" / "bound_test",
                f"--gtest_filter={SUITES[suite]}",
                "--gtest_fail_fast",
            ],
            env={**os.environ, "MUTATION": str(number)},
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            signs = ("is under merit", "reaches merit", "was reported")
            noticed = any(sign in done.stdout for sign in signs)
            return "failed" if noticed else "crashed"
        return "passed" if "[       OK ]" in done.stdout else "skipped"


def main(names: list[str]) -> int:
    if unknown := set(names) - {mutation.name for mutation in MUTATIONS}:
        sys.exit(f"no such mutation: {', '.join(sorted(unknown))}")
    missed = 0
    with tempfile.TemporaryDirectory() as folder:
        checkout = Checkout(Path(folder))
        baseline = {suite: checkout.outcome(suite) for suite in SUITES}
        if baseline["portable"] != "passed" or set(baseline.values()) - {"passed", "skipped"}:
            sys.exit(f"the bound tests must pass before any mutation: {baseline}")

        for number, mutation in enumerate(MUTATIONS, 1):
            if names and mutation.name not in names:
                continue
            outcomes = {
                suite: checkout.outcome(suite, number)
                for suite in mutation.suites
                if baseline[suite] == "passed"
            }
            if not outcomes:
                verdict = f"skipped: this machine cannot run {', '.join(mutation.suites)}"
            elif set(outcomes.values()) == {"failed"}:
                verdict = "caught"
            else:
                verdict = f"MISSED: {outcomes}"
                missed += 1
            print(f"{mutation.name:26} {verdict}", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
