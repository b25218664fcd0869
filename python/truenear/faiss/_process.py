"""What programs ask FAISS about its build and their process, mostly for their logs."""

import mmap
import time
from pathlib import Path

from truenear.faiss._constants import VERSION
from truenear.faiss._errors import UnsupportedError


def get_version() -> str:
    """The release of FAISS whose interface this follows."""
    return VERSION


def get_compile_options() -> str:
    """A word that shows in a log which library is at work."""
    return "TRUENEAR"


def getmillisecs() -> float:
    """The time in milliseconds."""
    return time.time() * 1000


def get_mem_usage_kb() -> int:
    """The resident memory of this process, on Linux."""
    try:
        pages = int(Path("/proc/self/statm").read_text().split()[1])
    except OSError as error:
        raise UnsupportedError("get_mem_usage_kb needs Linux's /proc") from error
    return pages * mmap.PAGESIZE // 1024
