"""A second process that runs the benchmark's code on another build of truenear.

Two builds cannot share a process: their modules, libraries and bound types have the same names.
"""

import importlib
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from bench import timing
from bench.errors import SetupError

T = TypeVar("T")

CHECKOUT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Handle:
    """Stands for an object in the worker, among the arguments of later calls."""

    index: int


class Worker:
    """Imports truenear from the folder `build`, or as this process does if that is None.

    Only one of the two processes works at a time, and each lets its threads stop spinning before
    it hands over.
    """

    def __init__(self, build: Path | None) -> None:
        # -S skips the .pth files, through which an editable install would overrule the path.
        flags, path = (["-S"], [build, CHECKOUT]) if build else ([], [CHECKOUT])
        self._process = subprocess.Popen(
            [sys.executable, *flags, "-c", f"import {__name__}; {__name__}.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [*path, *sys.path]))},
        )
        try:
            if build and not (found := self.call(_library)).is_relative_to(build.resolve()):
                raise SetupError(f"the worker imported {found}, which is not in {build}")
        except BaseException:
            self.close()
            raise

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        return self._request(function, arguments, keep=False)

    def keep(self, function: Callable[..., object], *arguments: object) -> Handle:
        """Like `call`, but the result stays in the worker."""
        return self._request(function, arguments, keep=True)

    def close(self) -> None:
        self._process.kill()
        with suppress(BrokenPipeError), self._process:
            pass  # Leaving closes the pipes and reaps the process.

    def _request(self, function: Callable[..., object], arguments: tuple, *, keep: bool) -> Any:
        timing.wait_until_idle()
        try:
            # This protocol streams an array without first copying it.
            pickle.dump((function, arguments, keep), self._process.stdin, protocol=5)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except (EOFError, BrokenPipeError) as error:
            raise SetupError(f"the worker ended with status {self._process.wait()}") from error


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent gets it too, and ends this process.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A stray print must not garble a reply.
    kept: list[object] = []

    def answer(function: Callable[..., object], arguments: tuple, keep: bool) -> object:
        result = function(*(kept[x.index] if isinstance(x, Handle) else x for x in arguments))
        if not keep:
            return result
        kept.append(result)
        return Handle(len(kept) - 1)

    while sys.stdin.buffer.peek():
        reply = answer(*pickle.load(sys.stdin.buffer))
        timing.wait_until_idle()
        pickle.dump(reply, replies)
        replies.flush()


def _library() -> Path:
    return Path(importlib.import_module("truenear._core").__file__).resolve()
