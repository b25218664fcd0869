"""`distinct=True` against a plain search of the same gallery."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from bench.data import Ids, Vectors
from bench.engines.base import Answer, Search, Setting
from bench.entrant import FEW_ROUNDS, Entrant, race
from bench.errors import require
from bench.identity import people
from bench.identity.rows import add_row
from bench.report import Table, progress
from bench.standings import ONE_AND_MANY, K
from bench.suites import Options

truenear = require("truenear")

MOST_TIME = 1.3
SMALL, LARGE, OWNED, NOT_OWNED = 5000, 100_000, 100_000, 20_000
QUERIES, CHECKED_QUERIES = 2000, 16


def one_owner() -> Ids:
    owners = np.concatenate([np.zeros(OWNED, np.int64), people.evenly(NOT_OWNED) + 1])
    return np.random.default_rng(14).permutation(owners)


GALLERIES: dict[str, Callable[[], Ids]] = {
    "small": lambda: people.evenly(SMALL),
    "large": lambda: people.evenly(LARGE),
    "one-owner": one_owner,
}


class LabelledGallery:
    """An engine whose one setting is `distinct`."""

    def __init__(self, rows: Vectors, owners: Ids, threads: int) -> None:
        self._gallery = truenear.Gallery(people.DIM, "cosine", "cpu", threads)
        self._gallery.add(rows, labels=people.names(owners))
        self._gallery.optimize()

    @contextmanager
    def searching(self, batch: int, k: int, setting: Setting) -> Iterator[Search]:
        def search(queries: Vectors) -> Answer:
            result = self._gallery.search(queries, k, distinct=setting["distinct"])
            return Answer(result.ids, result.scores)

        yield search


def measure(table: Table, options: Options) -> None:
    for name, make_owners in GALLERIES.items():
        cases = {f"distinct-{name}/{batch}": batch for batch in ONE_AND_MANY}
        if cases := {case: batch for case, batch in cases.items() if options.selects(case)}:
            _compare(table, make_owners(), cases, options.threads)
    if any(row["case"].startswith("distinct") for row in table.rows):
        table.notes.append(
            f"distinct: median time per call, k = {K}. A label has {people.ROWS_PER_PERSON} rows, "
            f"but in one-owner one has {OWNED:,}. Each query shows the person of a random row."
        )


def check(answer: Answer, scores: Vectors, groups: Ids) -> str | None:
    """`scores` are the true ones of the first queries. A group may appear once in an answer."""
    for query, true_scores in enumerate(scores[: len(answer.ids)]):
        true = people.best_of_each(true_scores, groups)[:K]
        if not np.array_equal(answer.ids[query], true):
            return f"query {query} gave ids {answer.ids[query].tolist()}, not {true.tolist()}"
        if not np.allclose(answer.scores[query], true_scores[true], rtol=2e-7, atol=0):
            return f"query {query} gave scores {answer.scores[query]}, not {true_scores[true]}"
    return None


def _compare(table: Table, owners: Ids, cases: dict[str, int], threads: int) -> None:
    rows = people.references(owners)
    queries = people.sightings(np.random.default_rng(15).choice(owners, QUERIES))
    gallery = LabelledGallery(rows, owners, threads)
    true_scores = people.cosines(queries[:CHECKED_QUERIES], rows)
    for case, batch in cases.items():
        progress(f"identity {case}")
        ours, plain = (
            Entrant(gallery, {"distinct": on}, queries, batch, K) for on in (True, False)
        )
        race([ours, plain], FEW_ROUNDS)
        table.check(case, check(ours.first_answers(), true_scores, owners))
        problem = check(plain.first_answers(), true_scores, np.arange(len(rows)))
        table.check(f"{case}, plain", problem)
        add_row(table, case, rows, ours.seconds(), "plain search", plain.seconds(), most=MOST_TIME)
