"""The README's chart: truenear beside exact and approximate peers, on real embeddings.

It is drawn from the suites `search` and `approximate`. The same figures give the same bytes.
"""

from pathlib import Path
from typing import Any, NamedTuple

from bench.errors import SetupError, require
from bench.report import Table, duration

SUITES = ("search", "approximate")
DATA = {
    "minilm": "Sentences (MiniLM)",
    "mpnet": "Sentences (mpnet)",
    "resnet": "Images (ResNet)",
    "minilm-tokens": "Tokens (MiniLM)",
}
BATCHES = {1: "One query\nat a time", 1000: "1,000 queries\nat a time"}
# By their names in a case, and in a record.
INDEXES = {"hnsw": "HNSW", "turbovec": "turbovec"}

OURS, EXACT, APPROXIMATE, FAINT = "#0b63b0", "#6f7b86", "#e8b064", "#555555"
STYLE = {
    "svg.fonttype": "none",  # Text stays text, which keeps the file small.
    "svg.hashsalt": "truenear",
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.bottom": False,
    "xtick.bottom": False,
    "xtick.labelbottom": False,
    "ytick.left": False,
}
FOOTNOTE = (
    "Each panel has its own scale. A percentage is the share of the true ten rows that an "
    "approximate index found.\nThe exact peer is the fastest of FAISS flat, FAISS Panorama, NumPy "
    "and USearch. truenear has the slowest of its times beside these engines."
)


class Bar(NamedTuple):
    engine: str
    seconds: float  # For each query.
    colour: str
    recall: float | None = None

    def text(self) -> str:
        return duration(self.seconds) + ("" if self.recall is None else f", {self.recall:.0%}")


def bars(tables: list[Table], data: str, batch: int) -> list[Bar]:
    """One panel. truenear is timed anew beside each index, and is given its worst time."""
    exact = _find(tables, "search", f"{data}/{batch}", "records")
    if not exact["peers"]:
        raise SetupError("--chart needs the search suite with its peers")
    ours = [exact["truenear"]["seconds"] / batch]
    others = [Bar("fastest exact peer", min(p["seconds"] for p in exact["peers"]) / batch, EXACT)]
    for index, name in INDEXES.items():
        record = _find(tables, "approximate", f"{data}/{index}/{batch}", "records")
        ours.append(record["truenear"]["per_query"])
        seconds = record[name]["per_query"]
        others.append(Bar(f"{name}, approximate", seconds, APPROXIMATE, record["recall"]))
    return [Bar("truenear, exact", max(ours), OURS), *others]


def draw(tables: list[Table], path: Path) -> None:
    with require("matplotlib.style").context(["default", STYLE]):
        figure = require("matplotlib.figure").Figure((10, 3.5), layout="constrained")
        grid = figure.subplots(len(BATCHES), len(DATA), sharey=True, gridspec_kw={"hspace": 0.12})
        for panels, (batch, caption) in zip(grid, BATCHES.items(), strict=True):
            for axes, data in zip(panels, DATA, strict=True):
                _draw_panel(axes, bars(tables, data, batch))
            panels[0].set_ylabel(caption, weight="bold")
        for axes, (data, title) in zip(grid[0], DATA.items(), strict=True):
            shape = _find(tables, "search", f"{data}/1", "rows")["data"].rpartition(",")[0]
            axes.set_title(f"{title}\n{shape}", loc="left")
        grid[0][0].invert_yaxis()
        figure.suptitle("Time per query to find the 10 nearest rows (shorter is faster)", size=11)
        figure.supxlabel(FOOTNOTE, size=7.5, color=FAINT)
        figure.savefig(path, format="svg", metadata=dict.fromkeys(("Date", "Creator")))


def _draw_panel(axes: Any, panel: list[Bar]) -> None:
    engines, seconds, colours, _ = zip(*panel, strict=True)
    drawn = axes.barh(engines, seconds, color=colours)
    axes.bar_label(drawn, [bar.text() for bar in panel], padding=3, size=8)
    axes.set_xlim(0, 1.75 * max(seconds))  # Room for the text.


def _find(tables: list[Table], suite: str, case: str, part: str) -> dict[str, Any]:
    for table in tables:
        for entry in getattr(table, part) if table.suite == suite else ():
            if entry.get("case") == case:
                return entry
    raise SetupError(f"--chart needs the case {case} of the {suite} suite")
