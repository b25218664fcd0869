"""The earlier release as an engine. It runs in a worker, timed there by the same code as ours."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager

from bench import release_build
from bench.data import Dataset, Vectors
from bench.engines.base import Setting
from bench.engines.truenear_gallery import TruenearGallery
from bench.entrant import Entrant
from bench.report import duration, verdict
from bench.suites import Options
from bench.worker import Worker

NAME = f"release {release_build.COMMIT}"
NO_SLOWER = 0.95  # The target where no gain is asked for, with room for noise.
# The release builds its short codes while it searches. Either of these warm-ups finishes them; it
# gets both, given as queries per call and queries in all.
WARM_UPS = {1: 150, 250: 1500}
WARM_UP_K = 10


class ReleaseGallery:
    """A warm gallery of the release."""

    name = NAME

    def __init__(
        self, worker: Worker, data: Dataset, threads: int, labels: list[str] | None
    ) -> None:
        self.worker = worker
        self.handle = worker.keep(_warm_gallery, data, threads, labels)


class ReleaseEntrant(Entrant):
    """Mirrors an entrant in the worker, so that no time includes the way there and back."""

    def __init__(
        self, gallery: ReleaseGallery, setting: Setting, pool: Vectors, batch: int, k: int
    ) -> None:
        super().__init__(gallery, setting, pool, batch, k)
        self._worker = gallery.worker
        self._remote = self._worker.keep(Entrant, gallery.handle, setting, pool, batch, k)

    def take_turn(self, seconds: float) -> None:
        self.turns, self.answers = self._worker.call(_take_turn, self._remote, seconds)


@contextmanager
def start_worker(options: Options) -> Iterator[Worker | None]:
    """None if this run goes without the release."""
    if options.release:
        with closing(Worker(release_build.folder())) as worker:
            yield worker
    else:
        yield None


@contextmanager
def start_gallery(
    options: Options, data: Dataset, labels: list[str] | None = None
) -> Iterator[ReleaseGallery | None]:
    with start_worker(options) as worker:
        yield worker and ReleaseGallery(worker, data, options.threads, labels)


def columns(ours: float, theirs: float, target: float, problem: str | None) -> dict[str, str]:
    """The cells that set truenear's time beside the release's."""
    return {
        NAME: duration(theirs) + " WRONG" * bool(problem),
        "gain": f"{theirs / ours:.2f}x",
        "gain target": verdict(f"{target:g}x", theirs / ours >= target),
    }


def _warm_gallery(data: Dataset, threads: int, labels: list[str] | None) -> TruenearGallery:
    gallery = TruenearGallery.of(data, threads, labels)
    for batch, total in WARM_UPS.items():
        entrant = Entrant(gallery, {}, data.queries, batch, WARM_UP_K)
        for _ in range(math.ceil(total / batch)):
            gallery.search(entrant.next_queries(), WARM_UP_K)
    return gallery


def _take_turn(entrant: Entrant, seconds: float) -> tuple[list[float], list[tuple]]:
    entrant.take_turn(seconds)
    return entrant.turns, entrant.answers
