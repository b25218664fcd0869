"""truenear's time per query as the batch grows. Cases are named as their data sets."""

import math

from bench import synthetic
from bench.checker import Checker
from bench.data import DATASETS, Dataset
from bench.engines.truenear_gallery import TruenearGallery
from bench.entrant import FEW_ROUNDS, Entrant, race
from bench.report import Table, duration, progress, verdict
from bench.standings import K
from bench.suites import Options

DATA = {"gaussian-100k": synthetic.ordinary, "minilm": DATASETS["minilm"]}
BATCHES = (1, 2, 3, 4, 8, 19, 20, 64, 250, 1000)
MOST_RISE = 1.1


def run(options: Options) -> Table:
    table = Table(f"Batch sizes, k = {K}: median time per query")
    for name, load in DATA.items():
        if options.selects(name):
            progress(f"batches {name}")
            _sweep(table, name, load(), options.threads)
    return table


def _sweep(table: Table, name: str, data: Dataset, threads: int) -> None:
    gallery = TruenearGallery(data.rows, data.metric, threads)
    gallery.optimize()
    entrants = [Entrant(gallery, {}, data.queries, batch, K) for batch in BATCHES]
    race(entrants, FEW_ROUNDS)

    checker = Checker(data, K, len(entrants[-1].first_answers().ids), threads)
    lowest = math.inf
    for entrant in entrants:
        case, each = f"{name}/{entrant.batch}", entrant.seconds() / entrant.batch
        table.check(case, checker.check_truenear(entrant.first_answers()))
        rise = each / lowest
        table.rows.append(
            {
                "case": case,
                "per query": duration(each),
                "against the best smaller batch": f"{rise:.2f}x" if rise else "",
                "limit": verdict(f"{MOST_RISE}x", rise <= MOST_RISE) if rise else "",
            }
        )
        table.records.append(
            {"case": case, "seconds_per_query": each, "seconds_by_round": entrant.turns}
        )
        lowest = min(lowest, each)
