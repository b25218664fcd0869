"""Searches 60,000 real images beside NumPy, and checks the answer against float64.

`make demo` sets this up and runs it. The images are Zalando's Fashion-MNIST, from Debian's package
dataset-fashion-mnist. Elsewhere, download train-images-idx3-ubyte.gz and t10k-images-idx3-ubyte.gz
from github.com/zalandoresearch/fashion-mnist, and give their folder as the argument.
"""

import argparse
import os
import sys
import time
from pathlib import Path

# NumPy's side, the timing and the float64 answer are those of the benchmarks.
sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from bench.__main__ import prepare_environment
from bench.errors import SetupError
from bench.report import duration

K = 10
MOST_QUERIES = 1000


def demonstrate(folder: Path | None, threads: int) -> None:
    # NumPy reads its thread count as it loads, so it must not load earlier.
    import truenear as tn
    from bench.contest import Contest
    from bench.data import FASHION_MNIST, fashion_mnist
    from bench.engines.numpy_blocked import NumpyBlocked
    from bench.oracle import Oracle

    data = fashion_mnist(folder or FASHION_MNIST)
    images, queries = data.rows, data.queries[:MOST_QUERIES]
    print(f"Finding the {K} nearest of {len(images):,} images, on {threads} threads.\n")

    start = time.perf_counter()
    gallery = tn.Gallery(images.shape[1], metric="l2", backend="cpu", threads=threads)
    gallery.add(images)
    gallery.optimize()
    print(f"Build:  {duration(time.perf_counter() - start)} to add the images and optimize.")

    found = gallery.search(queries, K)
    if problem := Oracle(images, queries, "l2", K).check_exact(found.ids, found.scores):
        sys.exit(f"truenear is wrong: {problem}")
    print(f"Exact:  all {found.ids.size:,} ids and scores agree with a float64 search.")
    print(
        f"Work:   a query read {found.stats.codes_read:.0%} of the images' 8-bit codes, "
        f"with the {found.stats.kernel} kernel.\n"
    )

    print("NumPy tries block sizes, memory orders and ways to share the threads, and keeps the")
    print("fastest. The two then take turns, and each time is the median of a call.\n")
    print(f"{'queries':>8}{'truenear':>12}{'NumPy':>12}{'ratio':>9}", flush=True)
    contest = Contest(data, threads, [NumpyBlocked])
    for batch in (1, len(queries)):
        result = contest.run(batch, K)
        ours, theirs = result.truenear, result.fastest_peer
        for each in (ours, theirs):
            if each.problem:
                sys.exit(f"{each.engine} is wrong: {each.problem}")
        times = f"{duration(ours.seconds):>12}{duration(theirs.seconds):>12}"
        print(f"{batch:>8,}{times}{result.speedup:>8.1f}x", flush=True)
    print("\nImages suit truenear well. docs/performance.md has text, random rows and FAISS too.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="where the two files of images are")
    folder = parser.parse_args().folder
    threads = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    prepare_environment(threads or 1)
    try:
        demonstrate(folder, threads or 1)
    except SetupError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
