"""Calls at a threshold. Cases are named as in `minilm/range/1000`,
`face-like/identify/1` and `minilm/pairs`.
"""

import dataclasses
import statistics
from typing import Any, NamedTuple

import numpy as np

from bench import calibration, face_like, release, synthetic
from bench.contest import LONG_SECONDS, ROUNDS_OF_LONG_CALLS
from bench.data import DATASETS, Dataset, normalise, unit_vectors
from bench.engines.base import Engine
from bench.engines.truenear_gallery import TruenearGallery
from bench.entrant import FEW_ROUNDS, TURN_SECONDS, Entrant, race
from bench.identity import pairs, people
from bench.release import ReleaseEntrant, ReleaseGallery
from bench.report import Table, duration, progress
from bench.standings import K
from bench.suites import Options
from bench.threshold_checker import PEER_TOLERANCE, ThresholdChecker

GAIN_TARGET = 4
BATCHES = (1, 1000)
ROUNDS_OF_PAIRS = 2
METHODS = {"range": "search_range", "identify": "identify", "decide": "identify", "pairs": "pairs"}
# Few glosses have a near-duplicate, so every so many queries are made into one: a row, plus noise
# of this length, which leaves a score of 0.96.
PLANTED_EVERY, PLANTED_NOISE = 10, 0.3


class Work(NamedTuple):
    threshold: float
    calls: tuple[str, ...]
    plant_duplicates: bool


DATA = {
    "minilm": Work(0.9, ("range", "identify", "decide", "pairs"), plant_duplicates=True),
    "mpnet": Work(0.9, ("range",), plant_duplicates=True),
    "face-like": Work(0.5, ("range", "identify", "decide"), plant_duplicates=False),
    # Thousands of rows pass for each query.
    "minilm-crowded": Work(0.22, ("range",), plant_duplicates=False),
    "gaussian-crowded": Work(0.085, ("range",), plant_duplicates=False),
    # A tenth of all the rows do.
    "gaussian-flooded": Work(0.0566, ("range",), plant_duplicates=False),
}


SOURCES = DATASETS | {"gaussian": synthetic.ordinary}


class Case(NamedTuple):
    name: str
    call: str
    batch: int


def run(options: Options) -> Table:
    table = Table("Thresholds: median time per call")
    table.notes.append(
        f"One text query in {PLANTED_EVERY} is a noisy copy of a row. Rows have scattered labels, "
        f"{face_like.PHOTOS_PER_PERSON} to each. Hits are the rows that pass, in the checked "
        "queries; for `pairs`, the pairs for each row. The speed-up is over the faster of FAISS's "
        "flat and Panorama indexes. `decide` is `identify` with `explain=False`, against the "
        "release's plain `identify`."
    )
    for name, work in DATA.items():
        cases = [case for case in _cases(name, work) if options.selects(case.name)]
        if not cases:
            continue
        data = SOURCES[name.removesuffix("-crowded").removesuffix("-flooded")]()
        if work.plant_duplicates:
            data = with_duplicates(data)
        labels = people.names(face_like.owners(len(data.rows)))
        with release.start_gallery(options, data, labels) as earlier:
            bench = ThresholdBench(table, options, data, labels, work.threshold, earlier)
            for case in cases:
                progress(f"thresholds {case.name}")
                (bench.pairs if case.call == "pairs" else bench.queries)(case)
    return table


def with_duplicates(data: Dataset) -> Dataset:
    queries = data.queries.copy()
    planted = queries[::PLANTED_EVERY]
    originals = np.random.default_rng(22).choice(data.rows, len(planted))
    planted[:] = normalise(originals + PLANTED_NOISE * unit_vectors(*planted.shape, seed=23))
    return dataclasses.replace(data, queries=queries)


def _cases(name: str, work: Work) -> list[Case]:
    cases = []
    for call in work.calls:
        if call == "pairs":
            cases.append(Case(f"{name}/pairs", call, 1))
        else:
            cases += [Case(f"{name}/{call}/{batch}", call, batch) for batch in BATCHES]
    return cases


class ThresholdBench:
    """Every engine's copy of one data set, and the cases on it."""

    def __init__(
        self,
        table: Table,
        options: Options,
        data: Dataset,
        labels: list[str],
        threshold: float,
        earlier: ReleaseGallery | None,
    ) -> None:
        self._table, self._options, self._data = table, options, data
        self._labels, self._threshold, self._release = labels, threshold, earlier
        self._gallery = TruenearGallery(data.rows, data.metric, options.threads, labels=labels)
        self._gallery.optimize()

    def queries(self, case: Case) -> None:
        exact = self._entrants(case)
        peers = self._range_peers(case.batch) if case.call == "range" else []
        slowest = max(entrant.time_once() for entrant in (exact[0], *peers))
        race([*exact, *peers], ROUNDS_OF_LONG_CALLS if slowest > LONG_SECONDS else FEW_ROUNDS)

        answered = len(exact[0].answers) * case.batch
        checker = ThresholdChecker(self._data, self._threshold, answered)
        problems = [
            checker.check_hits(entrant.answers)
            if case.call == "range"
            else checker.check_names(entrant.answers, self._labels)
            for entrant in exact
        ]
        rivals = {
            peer.engine.name: (
                peer.seconds() * case.batch / peer.batch,
                checker.check_hits(peer.answers, PEER_TOLERANCE),
            )
            for peer in peers
        }
        codes_read = statistics.mean(
            self._gallery.stats(queries, K, exact[0].setting).codes_read
            for queries in np.split(self._data.queries[:answered], len(exact[0].answers))
        )
        self._add_row(case, exact, problems, rivals, checker.hits_per_query(), codes_read)

    def pairs(self, case: Case) -> None:
        rows, exact = self._data.rows, self._entrants(case)
        race(exact, ROUNDS_OF_PAIRS)
        found = [entrant.answers[0] for entrant in exact]
        problems = [pairs.check(rows, self._threshold, len(rows), *each) for each in found]
        # Pairs are so rare that a sample of rows could miss a lost one.
        if not all(map(np.array_equal, found[0], found[-1])):
            problems[0] = problems[0] or f"the pairs differ from those of {release.NAME}"
        rivals = {}
        if not self._options.alone:
            peer = pairs.FaissPairs(rows, self._threshold, self._options.threads)
            peer.take_turn(TURN_SECONDS)
            rivals["FAISS"] = (peer.seconds(), peer.check())
            self._table.notes.append(f"{case.name}: {peer.describe(exact[0].seconds())}")
        self._add_row(case, exact, problems, rivals, len(found[0].scores) / len(rows), None)

    def _entrants(self, case: Case) -> list[Entrant]:
        """truenear, and then the release if it takes part."""
        setting = {"call": METHODS[case.call], "threshold": self._threshold}
        rest = (setting, self._data.queries, case.batch, K)
        own = setting | {"explain": False} if case.call == "decide" else setting
        ours = Entrant(self._gallery, own, *rest[1:])
        return [ours, ReleaseEntrant(self._release, *rest)] if self._release else [ours]

    def _range_peers(self, batch: int) -> list[Entrant]:
        if self._options.alone:
            return []
        from bench.engines.faiss_panorama import FaissPanorama
        from bench.engines.faiss_range import FaissRange

        def tuned(kind: type[Engine]) -> Entrant:
            data, threads = self._data, self._options.threads
            peer = kind(data.rows, data.metric, threads)
            setting, _ = calibration.tune(peer, data, batch, K, threads, threshold=self._threshold)
            return Entrant(peer, setting, data.queries, calibration.telling_batch(peer, batch), K)

        return [tuned(FaissRange), tuned(FaissPanorama)]

    def _add_row(
        self,
        case: Case,
        exact: list[Entrant],
        problems: list[str | None],
        rivals: dict[str, tuple[float, str | None]],
        hits: float,
        codes_read: float | None,
    ) -> None:
        """`problems` go with the `exact` entrants; a rival has a time and a problem, if any."""
        ours = exact[0].seconds()
        self._table.check(case.name, problems[0])
        row = {
            "case": case.name,
            "data": self._data.describe(),
            "threshold": f"{self._threshold:g}",
            "hits per query": f"{hits:.3g}",
            "truenear": duration(ours) + " WRONG" * bool(problems[0]),
        }
        record: dict[str, Any] = {"case": case.name, "hits": hits, "codes_read": codes_read}
        record |= {entrant.engine.name: entrant.seconds() for entrant in exact}
        for name, (seconds, problem) in rivals.items():
            row[name], record[name] = duration(seconds) + " WRONG" * bool(problem), seconds
            self._table.note_wrong(case.name, name, problem)
        if rivals:
            record["speedup"] = min(seconds for seconds, _ in rivals.values()) / ours
            row["speed-up"] = f"{record['speedup']:.2f}x"
        if self._release:
            row |= release.columns(ours, exact[1].seconds(), GAIN_TARGET, problems[1])
            record |= {"gain": exact[1].seconds() / ours, "gain_target": GAIN_TARGET}
            self._table.note_wrong(case.name, release.NAME, problems[1])
        if codes_read is not None:
            row["codes read"] = f"{codes_read:.0%}"
        self._table.rows.append(row)
        self._table.records.append(record)
