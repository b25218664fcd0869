"""The one shape of row that the suite's three measurements share."""

from bench.data import Vectors
from bench.report import Table, duration, verdict


def add_row(
    table: Table,
    case: str,
    rows: Vectors,
    seconds: float,
    rival: str = "",
    rival_seconds: float | None = None,
    *,
    speedup: float | None = None,
    most: float | None = None,
) -> None:
    """The target is a `speedup` to reach, or the `most` time as a multiple of the rival's."""
    row = {"case": case, "rows": f"{len(rows):,} x {rows.shape[1]}", "truenear": duration(seconds)}
    row |= dict.fromkeys(("against", "its time", "ratio", "target"), "")
    if rival_seconds is not None:
        row |= {"against": rival, "its time": duration(rival_seconds)}
        gain = rival_seconds / seconds
        row["ratio"] = f"{1 / gain:.2f}x the time" if most else f"{gain:.2f}x the speed"
        if most:
            row["target"] = verdict(f"at most {most:g}x", 1 / gain <= most)
        elif speedup:
            row["target"] = verdict(f"{speedup:g}x", gain >= speedup)
    table.rows.append(row)
    table.records.append(
        {"case": case, "seconds": seconds, "rival": rival, "rival_seconds": rival_seconds}
    )
