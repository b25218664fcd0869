"""Galleries in files, with a warm cache. Cases: `files/open`, `files/search` and `files/add`."""

import multiprocessing
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import truenear as tn
from bench import memory, timing
from bench.data import DATASETS, Dataset, Ids, Vectors
from bench.errors import require
from bench.oracle import Oracle
from bench.report import Table, duration, mebibytes, progress, verdict
from bench.suites import Options

K = 10
BATCHES = (1, 100)
CHECKED_QUERIES = 8
OPEN_ROUNDS = 3
SEARCH_ROUNDS = 7
ADD_ROUNDS = 500
MOST_SECONDS_OF_COMMITS = 45
MEMORY_FOLDER = Path("/dev/shm")


class FirstAnswer(NamedTuple):
    seconds: float
    private_bytes: int
    ids: Ids
    scores: Vectors


def run(options: Options) -> Table:
    table = Table("Galleries in files")
    if cases := [case for case in ("open", "search", "add") if options.selects(f"files/{case}")]:
        with ExitStack() as cleanup:
            bench = FileBench(DATASETS["gaussian-1m"](), options.threads, table, cleanup)
            for case in cases:
                progress(f"files/{case}")
                getattr(bench, case)()
    return table


class FileBench:
    def __init__(self, data: Dataset, threads: int, table: Table, cleanup: ExitStack) -> None:
        self.data, self.threads, self.table, self.cleanup = data, threads, table, cleanup
        self.oracle = Oracle(data.rows, data.queries[:CHECKED_QUERIES], data.metric, K)
        self.folder = self._new_folder(None)
        self.path = self.folder / "whole.tn"
        self._create(self.path, len(data.rows)).close()
        table.notes.append(
            f"{data.describe()}, k = {K}, on `cpu`. Files are in `TMPDIR`, and begin as the "
            "optimised ones that `save` writes."
        )

    def open(self) -> None:
        index_path = self.folder / "flat.faiss"
        _write_faiss_index(self.data.rows, index_path)
        paths = {_open_truenear: self.path, _open_faiss: index_path}
        answers: dict[object, list[FirstAnswer]] = {opener: [] for opener in paths}
        for opener in timing.take_turns(list(paths), OPEN_ROUNDS):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                call = fresh.submit(opener, paths[opener], self.data.queries[:100], self.threads)
                answers[opener].append(call.result())
        index_path.unlink()

        for answer in answers[_open_truenear]:
            self._check("after opening", answer.ids, answer.scores)
        if problem := self.oracle.check_up_to_near_ties(answers[_open_faiss][0].ids):
            self.table.notes.append(f"FAISS was wrong: {problem}")
        ours, theirs = (statistics.median(a.seconds for a in each) for each in answers.values())
        self._row("open and first query", ours, "FAISS", theirs, 0.1)
        private = max(answer.private_bytes for answer in answers[_open_truenear])
        self._row("private memory", private, "float32 rows", self.data.rows.nbytes, 0.35, mebibytes)
        self.table.notes.append(
            f"Opening is the median of {OPEN_ROUNDS} fresh processes, imports left out. Private "
            "memory is the growth of `RssAnon` over opening, that query and a batch of 100."
        )

    def search(self) -> None:
        commits = len(self.data.rows) // 10
        grown = self._grow_by_single_rows(commits)
        in_memory = tn.Gallery(self.data.rows.shape[1], self.data.metric, "cpu", self.threads)
        in_memory.add(self.data.rows)
        galleries = {
            "in memory": in_memory,
            "file": tn.open(self.path, backend="cpu", threads=self.threads),
            f"file with {commits:,} commits": tn.open(grown, backend="cpu", threads=self.threads),
        }
        for gallery in galleries.values():
            gallery.optimize()
        for batch in BATCHES:
            times: dict[str, list[float]] = {name: [] for name in galleries}
            for name in timing.take_turns(list(galleries), SEARCH_ROUNDS):
                search = partial(galleries[name].search, self.data.queries[:batch], K)
                times[name].append(timing.burst(partial(timing.seconds_for, search), 0.15))
            baseline = statistics.median(times.pop("in memory"))
            for name, each in times.items():
                self._row(
                    f"search {batch}, {name}", statistics.median(each), "in memory", baseline, 1.1
                )
        for name, gallery in galleries.items():
            result = gallery.search(self.data.queries[:CHECKED_QUERIES], K)
            self._check(name, result.ids, result.scores)
            gallery.close()
        grown.unlink()

    def add(self) -> None:
        size = len(self.data.rows)
        with (
            self._create(self.folder / "small.tn", size // 10) as small,
            tn.open(self.path, "r+", backend="cpu", threads=self.threads) as large,
        ):
            waited: dict[tn.Gallery, list[float]] = {large: [], small: []}
            worked: dict[tn.Gallery, list[float]] = {large: [], small: []}
            for gallery in timing.take_turns([large, small], ADD_ROUNDS):
                vector = self.data.queries[len(waited[gallery])]
                start = time.thread_time()
                waited[gallery].append(timing.seconds_for(partial(gallery.add, vector)))
                worked[gallery].append(time.thread_time() - start)
            if large.search(self.data.queries[ADD_ROUNDS - 1], 1).ids[0] != size + ADD_ROUNDS - 1:
                self.table.failures.append("files: the last row added is not found")
        for clock, times in (("", waited), (", CPU time", worked)):
            ours, baseline = map(statistics.median, times.values())
            self._row(f"add a row to {size:,}{clock}", ours, f"to {size // 10:,}", baseline, 1.1)
        self.table.notes.append(f"Adds are medians of {ADD_ROUNDS} durable commits, taking turns.")

    def _grow_by_single_rows(self, commits: int) -> Path:
        rows = self.data.rows
        with self._create(self.folder / "probe.tn", 0) as probe:
            sample = [timing.seconds_for(partial(probe.add, row)) for row in rows[:200]]
        each = statistics.mean(sample)
        folder, where = self.folder, "there too"
        has_room = (
            MEMORY_FOLDER.is_dir() and shutil.disk_usage(MEMORY_FOLDER).free > 2 * rows.nbytes
        )
        if each * commits > MOST_SECONDS_OF_COMMITS and has_room:
            folder, where = self._new_folder(MEMORY_FOLDER), f"in `{MEMORY_FOLDER}` instead"
        note = (
            f"A commit in `TMPDIR` takes {duration(each)}. The file whose last {commits:,} rows "
            f"are one commit each is built and searched {where}."
        )
        progress(note)
        self.table.notes.append(note)
        with self._create(folder / "grown.tn", len(rows) - commits) as gallery:
            for row in rows[-commits:]:
                gallery.add(row)
        return folder / "grown.tn"

    def _new_folder(self, parent: Path | None) -> Path:
        folder = tempfile.TemporaryDirectory(prefix="truenear-bench-", dir=parent)
        return Path(self.cleanup.enter_context(folder))

    def _create(self, path: Path, row_count: int) -> tn.Gallery:
        with tn.Gallery(self.data.rows.shape[1], self.data.metric, "cpu", self.threads) as gallery:
            gallery.add(self.data.rows[:row_count])
            gallery.save(path)
        return tn.open(path, "r+", backend="cpu", threads=self.threads)

    def _check(self, case: str, ids: Ids, scores: Vectors) -> None:
        if problem := self.oracle.check_exact(ids, scores):
            self.table.failures.append(f"files, {case}: {problem}")

    def _row(
        self,
        case: str,
        ours: float,
        peer: str,
        theirs: float,
        most: float,
        show: Callable[[float], str] = duration,
    ) -> None:
        self.table.records.append({"case": case, "truenear": ours, peer: theirs})
        self.table.rows.append(
            {
                "case": case,
                "truenear": show(ours),
                "beside": f"{peer}: {show(theirs)}",
                "ratio": f"{ours / theirs:.3f}x",
                "limit": verdict(f"{most:g}x", ours <= most * theirs),
            }
        )


def _write_faiss_index(rows: Vectors, path: Path) -> None:
    faiss = require("faiss")
    index = faiss.IndexFlatIP(rows.shape[1])
    index.add(rows)
    faiss.write_index(index, str(path))


def _open_truenear(path: Path, queries: Vectors, threads: int) -> FirstAnswer:
    before = memory.private()
    start = time.perf_counter()
    gallery = tn.open(path, backend="cpu", threads=threads)
    result = gallery.search(queries[:1], K)
    seconds = time.perf_counter() - start
    gallery.search(queries, K)
    return FirstAnswer(seconds, memory.private() - before, result.ids, result.scores)


def _open_faiss(path: Path, queries: Vectors, threads: int) -> FirstAnswer:
    faiss: Any = require("faiss")
    faiss.omp_set_num_threads(threads)
    before = memory.private()
    start = time.perf_counter()
    index = faiss.read_index(str(path))
    scores, ids = index.search(queries[:1], K)
    return FirstAnswer(time.perf_counter() - start, memory.private() - before, ids, scores)
