"""What an installation holds beside the Python files, on any system."""

import os
from pathlib import Path

import pytest

import truenear as tn

LIBRARIES = Path(tn.get_library_dir())


def test_the_headers_are_there():
    for header in ("truenear.h", "c/search.h", "truenear.hpp", "plugin.h"):
        assert Path(tn.get_include(), "truenear", header).is_file()


@pytest.mark.parametrize("name", ["blas", "cuda", "opencl", "rocm"])
def test_each_plug_in_opens_and_looks_for_its_vendors_library(name):
    (found,) = (backend for backend in tn.backends() if backend.name == name)
    assert Path(found.path).parent.samefile(LIBRARIES)
    assert found.available or f"libtruenear-{name}" not in found.reason


@pytest.mark.skipif(
    not os.environ.get("TRUENEAR_TEST_CUDA_CODE"), reason="only a build that had nvcc promises it"
)
def test_the_cuda_kernels_are_compiled():
    assert tn.Module.load(LIBRARIES / "libtruenear-cuda.tnm").format == "fatbin"
