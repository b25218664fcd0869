"""The machine, the libraries, and the hardware limits that bound a search."""

import os
import platform
from importlib import metadata
from pathlib import Path

import numpy as np

from bench import bandwidth, timing
from bench.errors import require
from bench.report import Table

PACKAGES = ("truenear", "faiss-cpu", "numpy", "usearch", "turbovec")
REPEATS = 7


def describe(threads: int) -> Table:
    reads, sgemm = bandwidth.bytes_per_second(threads), sgemm_rate()
    facts = {
        "CPU": f"{_cpu_name()} ({platform.machine()})",
        "threads": f"{threads}, on {os.cpu_count()} CPUs",
        "read bandwidth": f"{reads / 1e9:.1f} GB/s",
        "SGEMM": f"{sgemm / 1e9:.0f} GFLOP/s",
        "Python": platform.python_version(),
        **{package: _version(package) for package in PACKAGES},
        **_peer_kernels(),
    }
    return Table(
        "Machine",
        rows=[{"item": item, "value": value} for item, value in facts.items()],
        records=[{"read_bytes_per_second": reads, "sgemm_flops": sgemm}],
    )


def sgemm_rate() -> float:
    """Floating-point operations per second in NumPy's best product of two square matrices."""
    size = 2048
    left, right, product = np.ones((3, size, size), np.float32)
    timing.wait_until_idle()
    times = [timing.seconds_for(lambda: np.matmul(left, right, product)) for _ in range(REPEATS)]
    return 2 * size**3 / min(times)


def _cpu_name() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    fields = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
    name = fields.get("model name") or platform.processor() or "unknown"
    # Virtual machines often hide the product name, but not these numbers.
    numbers = [f"{key} {fields[key]}" for key in ("cpu family", "model") if key in fields]
    return ", ".join((name, *numbers))


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "unknown"


def _peer_kernels() -> dict[str, str]:
    usearch_index = require("usearch.index").Index(ndim=512, metric="ip", dtype="f32")
    kernels = {
        "FAISS kernels": require("faiss").get_compile_options().strip(),
        "USearch kernels": usearch_index.hardware_acceleration,
    }
    for library in require("threadpoolctl").threadpool_info():
        if library["user_api"] == "blas":
            owner = Path(library["filepath"]).parent.name.removesuffix(".libs")
            parts = (library.get(key) for key in ("internal_api", "version", "architecture"))
            kernels[f"BLAS in {owner}"] = " ".join(filter(None, parts))
    return kernels
