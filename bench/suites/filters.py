"""A filter that passes 1% of the rows, against no filter. Cases are named DATA/QUERIES."""

import dataclasses

import numpy as np

from bench import release, synthetic
from bench.checker import Checker
from bench.data import DATASETS, Dataset
from bench.engines.truenear_gallery import TruenearGallery
from bench.entrant import FEW_ROUNDS, Entrant, race
from bench.release import ReleaseEntrant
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
            _compare(table, load(), cases, options)
    return table


def _compare(table: Table, data: Dataset, cases: list[Case], options: Options) -> None:
    random = np.random.default_rng(7)
    groups = random.permutation(len(data.rows)) % LABELS
    labels = [f"group {group}" for group in groups.tolist()]
    gallery = TruenearGallery(data.rows, data.metric, options.threads, labels=labels)
    gallery.optimize()
    passed = np.flatnonzero(groups == 0)
    passed_data = dataclasses.replace(data, rows=data.rows[passed])
    filters = {"only_labels": ["group 0"], "only_ids": random.permutation(passed)}

    with release.start_gallery(options, data, labels) as old_gallery:
        for case in cases:
            progress(f"filters {case.name}")
            work = (data.queries, case.batch, K)
            whole = Entrant(gallery, {}, *work)
            ours = {kind: Entrant(gallery, {kind: keys}, *work) for kind, keys in filters.items()}
            earlier = {
                kind: ReleaseEntrant(old_gallery, entrant.setting, *work)
                for kind, entrant in ours.items()
                if old_gallery
            }
            first_calls = {kind: entrant.time_once() for kind, entrant in ours.items()}
            race([whole, *ours.values(), *earlier.values()], FEW_ROUNDS)

            answer = whole.first_answers()
            checker = Checker(data, K, len(answer.ids), options.threads)
            table.check(case.name, checker.check_truenear(answer))
            checker = Checker(passed_data, K, len(answer.ids), options.threads, passed)
            for kind, entrant in ours.items():
                _add_row(table, case.name, data, checker, whole, entrant, earlier.get(kind))
                table.rows[-1]["first filtered call"] = duration(first_calls[kind])


def _add_row(
    table: Table,
    case: str,
    data: Dataset,
    checker: Checker,
    whole: Entrant,
    filtered: Entrant,
    earlier: Entrant | None,
) -> None:
    (kind,) = filtered.setting
    table.check(f"{case}, {kind}", checker.check_truenear(filtered.first_answers()))
    speedup = whole.seconds() / filtered.seconds()
    row = {
        "case": case,
        "data": data.describe(),
        "filter": kind,
        "filtered": duration(filtered.seconds()),
        "unfiltered": duration(whole.seconds()),
        "speed-up": f"{speedup:.1f}x",
        "target": verdict(f"{TARGET}x", speedup >= TARGET),
    }
    record = {"case": case, "filter": kind, "speedup": speedup, "target": TARGET}
    record |= {"filtered": filtered.turns, "unfiltered": whole.turns}
    if earlier:
        problem = checker.check_truenear(earlier.first_answers())
        table.note_wrong(f"{case}, {kind}", release.NAME, problem)
        row |= release.columns(filtered.seconds(), earlier.seconds(), release.NO_SLOWER, problem)
        record[release.NAME] = earlier.turns
    table.rows.append(row)
    table.records.append(record)
