"""Every CPU kernel that this machine can run. Cases are named as in `avx2/gaussian/250`."""

import os
from unittest import mock

from bench import synthetic
from bench.checker import Checker
from bench.data import DATASETS, Dataset
from bench.engines.truenear_gallery import TruenearGallery, truenear
from bench.entrant import FEW_ROUNDS, Entrant, race
from bench.report import Table, duration, progress
from bench.standings import ONE_AND_MANY, K
from bench.suites import Options

DATA = {"gaussian": synthetic.ordinary, "face-like": DATASETS["face-like"]}


def run(options: Options) -> Table:
    table = Table(f"CPU kernels, k = {K}: median time per call")
    table.notes.append("The rate counts the codes that were read, over the whole time of a call.")
    for name, load in DATA.items():
        cases = {
            isa: [batch for batch in ONE_AND_MANY if options.selects(f"{isa}/{name}/{batch}")]
            for isa in truenear._core.instruction_sets()
        }
        if any(cases.values()):
            _compare(table, name, load(), cases, options.threads)
    return table


def _compare(
    table: Table, name: str, data: Dataset, cases: dict[str, list[int]], threads: int
) -> None:
    checker = Checker(data, K, min(len(data.queries), max(ONE_AND_MANY)), threads)
    for isa, batches in cases.items():
        if not batches:
            continue
        with mock.patch.dict(os.environ, TRUENEAR_ISA=isa):
            gallery = TruenearGallery(data.rows, data.metric, threads)
        gallery.optimize()
        for batch in batches:
            case = f"{isa}/{name}/{batch}"
            progress(case)
            entrant = Entrant(gallery, {}, data.queries, batch, K)
            race([entrant], FEW_ROUNDS)
            table.check(case, checker.check_truenear(entrant.first_answers()))
            stats = gallery.stats(data.queries[:batch], K, {})
            rate = stats.codes_read * data.rows.size * batch / entrant.seconds()
            table.rows.append(
                {
                    "case": case,
                    "kernel": stats.kernel,
                    "time": duration(entrant.seconds()),
                    "codes read": f"{stats.codes_read:.0%}",
                    "billion multiplications a second": f"{rate / 1e9:.0f}",
                }
            )
            table.records.append({"case": case, "seconds": entrant.seconds(), "rate": rate})
