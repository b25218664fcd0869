"""This process's memory, as Linux reports it."""

import ctypes
import gc
from pathlib import Path

from bench.errors import SetupError
from bench.report import verdict

LIMIT = 1.32  # What a gallery may take, as a multiple of its float32 rows.


def judge(multiple_of_rows: float) -> str:
    return verdict(f"{LIMIT}x", multiple_of_rows <= LIMIT)


def baseline() -> int:
    """The resident bytes without free pages, which a build could reuse and so look smaller."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
    return resident()


def resident() -> int:
    return _field("/proc/self/status", "VmRSS")


def private() -> int:
    return _field("/proc/self/status", "RssAnon")


def private_of_child(pid: int) -> int:
    try:
        return _field(f"/proc/{pid}/status", "RssAnon")
    except SetupError:  # It has just ended.
        return 0


def mapped() -> int:
    return _field("/proc/self/status", "RssFile")


def available() -> int:
    return _field("/proc/meminfo", "MemAvailable")


def peak() -> int:
    """The most resident bytes since `forget_peak`."""
    return _field("/proc/self/status", "VmHWM")


def forget_peak() -> None:
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError as error:
        raise SetupError(f"cannot reset the peak of memory, which needs Linux: {error}") from error


def _field(file: str, name: str) -> int:
    path = Path(file)
    _, found, rest = (path.read_text() if path.exists() else "").partition(f"{name}:")
    if not found:
        raise SetupError(f"memory is read from {name} in {path}, which needs Linux")
    return int(rest.split()[0]) * 1024
