"""Keeps a transaction to its own task, where several tasks take turns on one thread."""

import sys
import threading
import weakref
from contextvars import ContextVar

from truenear._errors import InputError

_held: ContextVar[tuple[weakref.ref["Claim"], ...]] = ContextVar("truenear_claims", default=())


class Claim:
    """Who began a transaction. The extension makes one, and keeps it until the transaction ends."""

    def __init__(self) -> None:
        self._thread, self._task = threading.get_ident(), _running_task()
        _held.set((*(claim for claim in _held.get() if claim()), weakref.ref(self)))

    def require_caller(self) -> None:
        """Refuses a change that would return, and might yet be undone by another task."""
        if threading.get_ident() != self._thread:
            return  # It waits for the transaction to end.
        # A task inherits the context that starts it, but may outlive a transaction of that task.
        is_inside = weakref.ref(self) in _held.get() and self._task in (None, _running_task())
        if not is_inside:
            raise InputError(
                "another task on this thread has a transaction open, whose rollback would undo "
                "this call; nothing was changed. Do not await inside a transaction, or guard the "
                "gallery's changes with a lock such as asyncio.Lock"
            )


def _running_task() -> int | None:
    # Importing asyncio is slow, and without it there is no task.
    asyncio = sys.modules.get("asyncio")
    try:
        task = asyncio and asyncio.current_task()
    except RuntimeError:
        return None
    return None if task is None else id(task)
