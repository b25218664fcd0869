"""A progress bar on standard error, shown only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress


class ProgressBar:
    def __init__(self, activity: str, rows: int, wanted: bool = True) -> None:
        self._display = Progress(
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            disable=not (wanted and sys.stderr.isatty()),
        )
        self._task = self._display.add_task(activity, total=rows)

    def __enter__(self) -> "ProgressBar":
        self._display.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop()

    def show(self, batch: slice, share_done: float) -> None:
        """All rows before the batch are done, and this share of it."""
        done = batch.start + share_done * (batch.stop - batch.start)
        self._display.update(self._task, completed=done)

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """Clears the bar while something else writes to the terminal."""
        self._stop()
        yield
        self._display.start()

    def _stop(self) -> None:
        # Some versions of Rich print an empty line on stopping a disabled display.
        if not self._display.disable:
            self._display.stop()


@contextmanager
def reporting(activity: str) -> Iterator[Callable[[float], None]]:
    """A bar for a single call of the library, as that call's `progress`."""
    with ProgressBar(activity, 1) as bar:
        yield lambda share_done: bar.show(slice(0, 1), share_done)
