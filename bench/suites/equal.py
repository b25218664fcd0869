"""All rows equal, so that every row ties. Cases are named as in `equal/250`."""

import dataclasses

from bench import memory, synthetic
from bench.checker import Checker
from bench.contest import ROUNDS_OF_LONG_CALLS, Contest, peer_types
from bench.data import Dataset
from bench.engines.truenear_gallery import TruenearGallery
from bench.entrant import Entrant, race
from bench.report import Table, duration, progress, verdict
from bench.standings import Case, K, one_and_many
from bench.suites import Options

MOST_TIME = 10  # As a multiple of the fastest peer's time on ordinary rows.


def run(options: Options) -> Table:
    table = Table(f"All rows equal, k = {K}: median time per call")
    cases = [case for case in one_and_many("equal", MOST_TIME) if options.selects(case.name)]
    if not cases:
        return table
    table.notes.append(
        "The peers search Gaussian rows of the same shape. Memory is the peak growth of the "
        "resident set over the build, `optimize` and every search, as a multiple of the float32 "
        "rows."
    )
    data = synthetic.all_equal()
    ordinary = (
        None if options.alone else Contest(synthetic.ordinary(), options.threads, peer_types())
    )
    for case in cases:
        progress(f"{case.name}: {data.describe()}")
        seconds, first_call, peak = _measure(table, data, case, options.threads)
        row = {"case": case.name, "data": data.describe(), "truenear": duration(seconds)}
        record = {"case": case.name, "seconds": seconds, "peak_memory": peak}
        if ordinary:
            result = ordinary.run(case.batch, K, ROUNDS_OF_LONG_CALLS)
            table.check(f"{case.name}, ordinary rows", result.truenear.problem)
            peer = result.fastest_peer
            table.note_wrong(case.name, peer.engine, peer.problem)
            row["ordinary search"] = f"{peer.engine}: {duration(peer.seconds)}"
            row["ratio"] = f"{seconds / peer.seconds:.2f}x"
            row["time limit"] = verdict(f"{MOST_TIME}x", seconds <= MOST_TIME * peer.seconds)
            record["peer"] = dataclasses.asdict(peer)
        row["first call"] = duration(first_call)
        row["peak memory"] = f"{peak:.3f}x"
        row["memory limit"] = memory.judge(peak)
        table.rows.append(row)
        table.records.append(record)
    return table


def _measure(table: Table, data: Dataset, case: Case, threads: int) -> tuple[float, float, float]:
    """The time of a warm call and of the first, and the peak of memory."""
    before = memory.baseline()
    memory.forget_peak()
    gallery = TruenearGallery(data.rows, data.metric, threads)
    entrant = Entrant(gallery, {}, data.queries, case.batch, K)
    first_call = entrant.time_once()
    gallery.optimize()
    race([entrant], ROUNDS_OF_LONG_CALLS)
    peak = (memory.peak() - before) / data.rows.nbytes

    answer = entrant.first_answers()
    winners = dataclasses.replace(data, rows=data.rows[:K])  # Ties go to the lowest ids.
    table.check(case.name, Checker(winners, K, len(answer.ids), threads).check_truenear(answer))
    return entrant.seconds(), first_call, peak
