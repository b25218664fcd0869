"""A filter that passes 1% of the rows, against no filter. Cases are named DATA/QUERIES."""

import dataclasses

import numpy as np

from bench import synthetic
from bench.checker import Checker
from bench.data import DATASETS, Dataset
from bench.engines.truenear_gallery import TruenearGallery
from bench.entrant import FEW_ROUNDS, Entrant, race
from bench.report import Table, duration, progress, verdict
from bench.standings import Case, K, one_and_many
from bench.suites import Options

DATA = {"gaussian-100k": synthetic.ordinary, "resnet-local": DATASETS["resnet-local"]}
LABELS = 100
TARGET = 10


def run(options: Options) -> Table:
    table = Table(f"A filter that passes 1% of the rows, k = {K}: median time per call")
    table.notes.append(
        f"The rows bear {LABELS} labels, scattered at random. `only_labels` names one of them, and "
        "`only_ids` is an array of the same rows' ids, in no order."
    )
    for name, load in DATA.items():
        if cases := [case for case in one_and_many(name, TARGET) if options.selects(case.name)]:
            _compare(table, load(), cases, options.threads)
    return table


def _compare(table: Table, data: Dataset, cases: list[Case], threads: int) -> None:
    random = np.random.default_rng(7)
    groups = random.permutation(len(data.rows)) % LABELS
    labels = [f"group {group}" for group in groups.tolist()]
    gallery = TruenearGallery(data.rows, data.metric, threads, labels=labels)
    passed = np.flatnonzero(groups == 0)
    passed_data = dataclasses.replace(data, rows=data.rows[passed])
    filters = {"only_labels": ["group 0"], "only_ids": random.permutation(passed)}

    for case in cases:
        progress(f"filters {case.name}")
        whole = Entrant(gallery, {}, data.queries, case.batch, K)
        filtered = {
            kind: Entrant(gallery, {kind: keys}, data.queries, case.batch, K)
            for kind, keys in filters.items()
        }
        whole.warm_up()
        first_calls = {kind: entrant.warm_up()[0] for kind, entrant in filtered.items()}
        race([whole, *filtered.values()], FEW_ROUNDS)

        answer = whole.first_answers()
        table.check(case.name, Checker(data, K, len(answer.ids), threads).check_truenear(answer))
        checker = Checker(passed_data, K, len(answer.ids), threads, passed)
        for kind, entrant in filtered.items():
            table.check(f"{case.name}, {kind}", checker.check_truenear(entrant.first_answers()))
            speedup = whole.seconds() / entrant.seconds()
            table.rows.append(
                {
                    "case": case.name,
                    "data": data.describe(),
                    "filter": kind,
                    "filtered": duration(entrant.seconds()),
                    "unfiltered": duration(whole.seconds()),
                    "speed-up": f"{speedup:.1f}x",
                    "target": verdict(f"{TARGET}x", speedup >= TARGET),
                    "first filtered call": duration(first_calls[kind]),
                }
            )
            table.records.append(
                {"case": case.name, "filter": kind, "speedup": speedup, "target": TARGET}
                | {"filtered": entrant.turns, "unfiltered": whole.turns}
            )
