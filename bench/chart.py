"""The search suite's speed-ups as an SVG chart. The same figures give the same bytes."""

import statistics
from pathlib import Path
from typing import Any

from bench.errors import SetupError, require
from bench.report import Table

STYLE = {
    "svg.fonttype": "none",  # Text stays text, which keeps the file small.
    "svg.hashsalt": "truenear",
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "ytick.left": False,
}
ONE_QUERY, BATCH, INK = "#1f6fb2", "#8fbbdf", "#333333"


def draw(tables: list[Table], path: Path) -> None:
    records = [
        record
        for table in tables
        for record in table.records
        if table.suite == "search" and "speedup" in record
    ]
    if not records:
        raise SetupError("--chart needs results of the search suite, with its peers")
    speedups = [record["speedup"] for record in records]
    with require("matplotlib.style").context(["default", STYLE]):
        figure = require("matplotlib.figure").Figure((7, 1.1 + 0.25 * len(records)))
        axes = figure.subplots()
        bars = axes.barh(
            [_label(record["case"], record["queries"]) for record in records],
            speedups,
            color=[ONE_QUERY if record["queries"] == 1 else BATCH for record in records],
        )
        axes.bar_label(bars, fmt="%.1fx", padding=3)
        axes.axvline(1, color=INK, linewidth=0.8, linestyle="--")
        axes.invert_yaxis()
        axes.margins(x=0.08, y=0.02)
        axes.set_xlabel("times as fast as the fastest exact peer (dashed)")
        axes.set_title(_title(records), loc="left")
        headline = sum(record.get("headline", False) for record in records)
        if 0 < headline < len(records):  # The suite puts those rows first.
            axes.axhline(headline - 0.5, color=INK, linewidth=0.5)
        figure.tight_layout()
        figure.savefig(path, format="svg", metadata=dict.fromkeys(("Date", "Creator")))


def _title(records: list[dict[str, Any]]) -> str:
    def mean(chosen: list[dict[str, Any]]) -> str:
        return f"{statistics.geometric_mean(record['speedup'] for record in chosen):.1f}x"

    title = f"Top-10 search: geometric mean {mean(records)}"
    headline = [record for record in records if record.get("headline")]
    if 0 < len(headline) < len(records):
        title += f", and {mean(headline)} above the line"
    return title


def _label(case: str, queries: int) -> str:
    return f"{case.partition('/')[0]}, {queries:,} {'query' if queries == 1 else 'queries'}"
