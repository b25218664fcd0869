"""Contests against the fastest peer and the earlier release, as the rows of a table."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import NamedTuple

from bench import release
from bench.contest import Contest, Result, peer_types
from bench.data import Dataset
from bench.entrant import FEW_ROUNDS
from bench.report import Table, duration, progress, verdict
from bench.suites import Options

K = 10
# One query, and a batch: enough to be bound by arithmetic, and quick to time.
ONE_AND_MANY = (1, 250)


class Case(NamedTuple):
    name: str
    batch: int
    target: float  # The speed-up to reach over the fastest peer.
    k: int = K
    gain_target: float = release.NO_SLOWER  # The same over the release.


def one_and_many(name: str, target: float, k: int = K) -> list[Case]:
    return [Case(f"{name}/{batch}", batch, target, k) for batch in ONE_AND_MANY]


def compare(
    table: Table,
    options: Options,
    load: Callable[[], Dataset],
    cases: Iterable[Case],
    rounds: int = FEW_ROUNDS,
    *,
    panorama: bool = False,
) -> None:
    """Adds a row for each selected case on one data set, which is loaded only if there is one."""
    selected = [case for case in cases if options.selects(case.name)]
    if not selected:
        return
    data = load()
    peers = [] if options.alone else peer_types(panorama=panorama)
    with release.start_gallery(options, data) as earlier:
        contest = Contest(data, options.threads, peers, earlier)
        for case in selected:
            progress(f"{case.name}: {data.describe()}")
            _add_result(table, case, data, contest.run(case.batch, case.k, rounds))


def _add_result(table: Table, case: Case, data: Dataset, result: Result) -> None:
    row = {"case": case.name, "data": data.describe()}
    record = {"case": case.name, "queries": case.batch, "k": case.k, "target": case.target}
    for timing in (result.truenear, *result.peers):
        row[timing.engine] = duration(timing.seconds)
        if len(timing.seconds_by_round) == 1:
            scaled = f", {timing.queries_timed} queries" * (timing.queries_timed < case.batch)
            row[timing.engine] += f" (once{scaled})"
        row[timing.engine] += " WRONG" * bool(timing.problem)
        table.note_wrong(case.name, timing.engine, timing.problem)
    table.check(case.name, result.truenear.problem)

    if result.peers:
        peer = result.fastest_peer
        rounds = zip(peer.seconds_by_round, result.truenear.seconds_by_round, strict=False)
        speedups = [theirs / ours for theirs, ours in rounds]
        row["speed-up"] = f"{result.speedup:.2f}x"
        row["by round"] = f"{min(speedups):.1f}-{max(speedups):.1f}"
        row["target"] = verdict(f"{case.target:g}x", result.speedup >= case.target)
        record["speedup"] = result.speedup
        setting = ", ".join(f"{key}={value}" for key, value in peer.setting.items())
        table.notes.append(f"{case.name}: the fastest peer is {peer.engine} ({setting}).")

    if earlier := result.release:
        seconds = result.truenear.seconds
        row |= release.columns(seconds, earlier.seconds, case.gain_target, earlier.problem)
        record |= {"gain": earlier.seconds / seconds, "gain_target": case.gain_target}
        table.note_wrong(case.name, earlier.engine, earlier.problem)

    row["codes read"] = f"{result.codes_read:.0%}"
    row["first call"] = duration(result.first_call_seconds)
    row["rescored per query"] = f"{result.rows_rescored_per_query:,.0f}"
    table.rows.append(row)
    table.records.append(record | dataclasses.asdict(result))
