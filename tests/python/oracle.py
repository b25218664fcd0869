"""The defined score in NumPy, sharing no code with the library."""

import numpy as np

LANES = 16


def defined_sum(terms):
    """Sums the last axis in the defined order: 16 running sums, folded in halves."""
    sums = np.zeros((*terms.shape[:-1], LANES))
    for start in range(0, terms.shape[-1], LANES):
        chunk = terms[..., start : start + LANES]
        sums[..., : chunk.shape[-1]] += chunk
    for half in (8, 4, 2, 1):
        sums = sums[..., :half] + sums[..., half : 2 * half]
    return sums[..., 0]


def scores(rows, query, metric):
    x = np.asarray(rows, np.float32).astype(np.float64)
    q = np.asarray(query, np.float32).astype(np.float64)
    value = defined_sum(q * x if metric in ("cosine", "dot") else (q - x) * (q - x))
    if metric == "cosine":
        value = value / np.sqrt(defined_sum(q * q) * defined_sum(x * x))
    elif metric == "l2":
        value = np.sqrt(value)
    return value.astype(np.float32) + np.float32(0)  # -0 becomes +0


def goodness(score, metric):
    """The score, signed so that higher is better."""
    return score if metric in ("cosine", "dot") else -score


def ranking(rows, query, metric, ids=None):
    """The ids and scores of all rows, best first and equal scores by rising id."""
    ids = np.arange(len(rows)) if ids is None else np.asarray(ids)
    row_scores = scores(rows, query, metric)
    order = np.lexsort((ids, -goodness(row_scores, metric)))
    return ids[order], row_scores[order]


def assert_same_bits(ids, found_scores, expected_ids, expected_scores):
    assert ids.tolist() == expected_ids.tolist()
    assert found_scores.view(np.uint32).tolist() == expected_scores.view(np.uint32).tolist()


def assert_same_result(found, expected):
    assert_same_bits(found.ids, found.scores, expected.ids, expected.scores)
