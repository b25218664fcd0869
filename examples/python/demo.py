"""Search scikit-learn's handwritten digits, check the answer against float64, and time it."""

import sys
import timeit

import numpy as np
from sklearn.datasets import load_digits

import truenear as tn

QUERY_COUNT = 300
K = 10


def nearest_in_float64(rows: np.ndarray, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distances = np.array([np.linalg.norm(rows - query, axis=1) for query in queries])
    order = np.argsort(distances, axis=1, kind="stable")[:, :K]
    return order, np.take_along_axis(distances, order, axis=1).astype(np.float32)


def main() -> None:
    images, digits = load_digits(return_X_y=True)
    rows, queries = images[QUERY_COUNT:], images[:QUERY_COUNT]

    gallery = tn.Gallery(rows.shape[1], metric="l2")
    gallery.add(rows, labels=digits[QUERY_COUNT:])
    result = gallery.search(queries, k=K)

    ids, scores = nearest_in_float64(rows, queries)
    if not (np.array_equal(result.ids, ids) and np.array_equal(result.scores, scores)):
        sys.exit("The answer differs from that of float64.")

    seconds = min(timeit.repeat(lambda: gallery.search(queries, k=K), number=1, repeat=5))
    stats = result.stats
    same_digit = np.mean(result.labels[:, 0] == digits[:QUERY_COUNT])
    print(f"Searched {len(gallery):,} digits for the {K} nearest to each of {QUERY_COUNT} others.")
    print(f"Exact:   all {ids.size:,} ids and scores equal those of float64.")
    print(f"Time:    {seconds * 1e3:.2f} ms, or {seconds / QUERY_COUNT * 1e6:.1f} us a query.")
    print(f"Kernel:  {stats.kernel}; threads: {stats.threads}.")
    print(f"Pruning: {stats.rows_rescored / stats.rows_scanned:.1%} of rows needed an exact score.")
    print(f"Labels:  the nearest image shows the same digit for {same_digit:.1%} of the queries.")


if __name__ == "__main__":
    main()
