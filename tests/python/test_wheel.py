"""A wheel built from the last commit, not the working tree, and used outside the checkout."""

import json
import re
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import truenear as tn
from processes import REPOSITORY, environment, output_of, run

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (REPOSITORY / ".git").exists(), reason="needs a git checkout"),
]
needs_readelf = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("readelf"), reason="needs Linux with readelf"
)
# What any C++ program links to. A list of vendors' libraries could miss one.
SYSTEM_LIBRARY = re.compile(
    r"(lib(c|m|dl|rt|pthread|atomic|gcc_s|stdc\+\+|c\+\+(abi)?)|ld-linux.*)\.so[.\d]*"
)


def needed_by(binary):
    dynamic_section = output_of("readelf", "--dynamic", binary, env=environment(LC_ALL="C"))
    return re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic_section)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = (sys.executable, "-m", "pip", "wheel", "--no-deps", f"git+{REPOSITORY.as_uri()}")
    output_of(*build, cwd=folder, timeout=1800)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """Runs a program of a fresh virtual environment that has the wheel."""
    folder = tmp_path_factory.mktemp("installed")
    output_of(sys.executable, "-m", "venv", folder / "venv")
    np.save(folder / "eye.npy", np.eye(2))

    def output_of_program(name, *arguments):
        program = folder / "venv/bin" / name
        return output_of(program, *arguments, cwd=folder, env=environment(PYTHONPATH=""))

    output_of_program("pip", "install", wheel)
    return output_of_program


@pytest.mark.parametrize("name", ["cpu", "blas"])
def test_search(installed, name):
    # The checkout's verdict, so that a plug-in that the wheel breaks is a failure and no skip.
    (expected,) = (found for found in tn.backends() if found.name == name)
    if not expected.available:
        pytest.skip(f"{name} is unavailable: {expected.reason}")
    output = installed("truenear", "search", "eye.npy", "eye.npy", "-k1", "--backend", name)
    assert output.splitlines() == ["query,rank,id,score,label", "0,1,0,1.0,", "1,1,1,1.0,"]


def test_the_plug_in_comes_from_the_wheel(installed):
    records = map(json.loads, installed("truenear", "backends", "--format", "jsonl").splitlines())
    (path,) = (record["path"] for record in records if record["name"] == "blas")
    prefix = installed("python", "-c", "import sys; print(sys.prefix)")
    assert Path(path).resolve().is_relative_to(Path(prefix).resolve())


@needs_readelf
def test_a_cpp_program_loads_the_library_at_run_time(installed, tmp_path):
    script = "import truenear as tn; print(tn.get_include()); print(tn.get_library_dir())"
    include, library_dir = installed("python", "-c", script).splitlines()
    program, source = tmp_path / "search", REPOSITORY / "examples/cpp/search.cpp"
    flags = ("-std=c++20", "-DTRUENEAR_RUNTIME_LOAD", "-I", include, "-pthread", "-ldl")
    output_of("c++", source, "-o", program, *flags)
    assert not [name for name in needed_by(program) if "truenear" in name]
    process = run(program, cwd=tmp_path, env=environment(TRUENEAR_LIBRARY_PATH=library_dir))
    assert (process.returncode, process.stderr) == (0, "")
    assert process.stdout.startswith("1234 ")


@needs_readelf
def test_nothing_links_to_a_gpu_blas_or_openmp_library(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    files = (path for path in tmp_path.rglob("*") if path.is_file())
    needs = {path.name: needed_by(path) for path in files if path.read_bytes()[:4] == b"\x7fELF"}
    assert {"_core", "libtruenear", "libtruenear-blas"} <= {name.split(".")[0] for name in needs}
    foreign = [
        (binary, library)
        for binary, libraries in needs.items()
        for library in libraries
        if library not in needs and not SYSTEM_LIBRARY.fullmatch(library)
    ]
    assert foreign == []
