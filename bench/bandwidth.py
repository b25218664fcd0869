"""How fast memory can be read, which bounds a search for one query."""

import ctypes
import os
import platform
import shlex
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from bench import timing
from bench.errors import SetupError

READ_BYTES = 2**30
LINE_BYTES = 64
STREAMS = (1, 2, 4, 8, 16)
REPEATS = 7


def bytes_per_second(threads: int) -> float:
    probe = _compile_probe()
    with ThreadPoolExecutor(threads) as pool:

        def best_seconds(work: Callable[[int], object]) -> float:
            timing.wait_until_idle()
            return _least(lambda: list(pool.map(work, range(threads))))

        values = np.ones(READ_BYTES // 4, np.float32)
        parts = np.array_split(values, threads)

        def read(streams: int, thread: int) -> None:
            # A line less for each stream keeps them out of each other's cache sets.
            lines = parts[thread].nbytes // LINE_BYTES // streams - 1
            probe.read_streams(parts[thread].ctypes.data, lines, streams)

        times = [best_seconds(partial(read, streams)) for streams in STREAMS]
    # BLAS on column-major rows is how the peers read fastest, so the limit is no lower than that.
    times.append(_least(partial(np.matmul, values[:512], values.reshape(512, -1))))
    return READ_BYTES / min(times)


def _least(call: Callable[[], object]) -> float:
    return min(timing.seconds_for(call) for _ in range(REPEATS))


def _compile_probe() -> ctypes.CDLL:
    native = "-march=native" if platform.machine() == "x86_64" else "-mcpu=native"
    source = Path(__file__).with_suffix(".c")
    with tempfile.TemporaryDirectory(prefix="truenear-bench-") as folder:
        library = f"{folder}/bandwidth.so"
        compiler = shlex.split(os.environ.get("CC") or "cc")
        command = [*compiler, "-O2", native, "-shared", "-fPIC", "-o", library, str(source)]
        try:
            subprocess.run(command, check=True)
            probe = ctypes.CDLL(library)
        except (OSError, subprocess.CalledProcessError) as error:
            raise SetupError(f"cannot build {source}; set CC to a C compiler: {error}") from error
    probe.read_streams.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)
    return probe
