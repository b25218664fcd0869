"""The two hardware limits that bound a scan of 8-bit codes."""

import ctypes
import os
import platform
import shlex
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from bench import timing
from bench.errors import SetupError

READ_BYTES = 2**30
LINE_BYTES = 64
STREAMS = (1, 2, 4, 8, 16)
MULTIPLY_ROUNDS = 5_000_000
REPEATS = 7


@dataclass(frozen=True)
class Peaks:
    read_bytes_per_second: float
    byte_multiplies_per_second: float | None  # None where the probe knows no instruction for it.
    instruction: str | None


def measure(threads: int) -> Peaks:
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
        instruction = multiplies = None
        if hasattr(probe, "multiply_bytes"):
            instruction = probe.instruction().decode()
            seconds = best_seconds(lambda _: probe.multiply_bytes(MULTIPLY_ROUNDS))
            multiplies = threads * MULTIPLY_ROUNDS * probe.multiply_bytes(1) / seconds
    # BLAS on column-major rows is how the peers read fastest, so the limit is no lower than that.
    times.append(_least(partial(np.matmul, values[:512], values.reshape(512, -1))))
    return Peaks(READ_BYTES / min(times), multiplies, instruction)


def _least(call: Callable[[], object]) -> float:
    return min(timing.seconds_for(call) for _ in range(REPEATS))


def _compile_probe() -> ctypes.CDLL:
    native = "-march=native" if platform.machine() == "x86_64" else "-mcpu=native"
    source = Path(__file__).with_suffix(".c")
    with tempfile.TemporaryDirectory(prefix="truenear-bench-") as folder:
        library = f"{folder}/peaks.so"
        compiler = shlex.split(os.environ.get("CC") or "cc")
        command = [*compiler, "-O2", native, "-shared", "-fPIC", "-o", library, str(source)]
        try:
            subprocess.run(command, check=True)
            probe = ctypes.CDLL(library)
        except (OSError, subprocess.CalledProcessError) as error:
            raise SetupError(f"cannot build {source}; set CC to a C compiler: {error}") from error
    probe.read_streams.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)
    if hasattr(probe, "multiply_bytes"):
        probe.multiply_bytes.argtypes = (ctypes.c_uint64,)
        probe.multiply_bytes.restype = ctypes.c_uint64
        probe.instruction.restype = ctypes.c_char_p
    return probe
