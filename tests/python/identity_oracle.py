"""Identities in plain NumPy over the defined score, and made-up subjects to try them on."""

import numpy as np

import oracle
import truenear as tn


def subjects(rng, count, rows_each, dim=24, spread=0.5):
    """Rows scattered about a centre for each label, in no order."""
    labels = rng.permutation(np.arange(count).repeat(rows_each))
    centres = rng.standard_normal((count, dim))
    rows = centres[labels] + spread * rng.standard_normal((len(labels), dim))
    return rows.astype(np.float32), labels


def gallery_of(rows, labels=None, metric="cosine", backend="auto", ids=None):
    gallery = tn.Gallery(np.shape(rows)[1], metric, backend)
    gallery.add(rows, ids, labels)
    return gallery


def score_matrix(rows, queries, metric):
    return np.array([oracle.scores(rows, query, metric) for query in queries])


def label_ranking(rows, labels, query, metric):
    """The id and score of each label's best row, best first. Ids are row numbers."""
    ids, scores = oracle.ranking(rows, query, metric)
    firsts = np.sort(np.unique(np.asarray(labels)[ids], return_index=True)[1])
    return ids[firsts], scores[firsts]


def plain(result, *names):
    """The named arrays as lists, in which NaN equals NaN."""
    arrays = {name: getattr(result, name).tolist() for name in names}
    return {name: [v if v == v else "NaN" for v in values] for name, values in arrays.items()}


def verdicts(matches):
    names = "labels known reasons candidate_labels scores ids provisional"
    return plain(matches, *names.split(), "runner_up_labels", "runner_up_scores")
