"""Installation, types and the examples."""

import ast
import graphlib
import importlib.metadata
import re
import sys
from pathlib import Path

import truenear as tn
from processes import REPOSITORY, output_of, run_script
from truenear import _core


def test_library_and_package_have_one_version():
    assert tn.__version__ == importlib.metadata.version("truenear")


def test_import_leaves_the_command_line_out():
    assert run_script("import sys; print({'typer', 'rich'} & sys.modules.keys())") == "set()"


def test_no_private_module_imports_itself_through_others():
    """Imports inside functions and under TYPE_CHECKING count too."""
    imports = {
        f"truenear.{path.stem}": {
            node.module
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
            if isinstance(node, ast.ImportFrom)
        }
        for path in (REPOSITORY / "python/truenear").glob("_*.py")
    }
    order = list(graphlib.TopologicalSorter(imports).static_order())  # A circle raises.
    assert order.index("truenear._calibration_plot") < order.index("truenear._calibration")


def test_only_the_platform_layer_includes_a_systems_headers():
    # Those of the C++ library have no ending, and those of intrinsics belong to the compiler.
    system_header = re.compile(r"(?m)^#include <(?!truenear/|nanobind/|\w*intrin|arm_)[\w/]+\.h>")
    folders = {
        file.parent.relative_to(REPOSITORY).as_posix()
        for top in ("src", "backends", "python/binding")
        for file in (REPOSITORY / top).rglob("*.?pp")
        if system_header.search(file.read_text())
    }
    assert folders == {"src/base/os", "src/base/os/posix", "src/base/os/windows"}


def test_stubs_agree_with_the_extension(tmp_path, monkeypatch):
    monkeypatch.setenv("MYPYPATH", str(REPOSITORY / "python"))
    stubtest = (sys.executable, "-m", "mypy.stubtest", "truenear._core")
    allowlist = REPOSITORY / "tests/python/stubtest_allowlist.txt"
    assert "Success" in output_of(*stubtest, "--allowlist", allowlist, cwd=tmp_path)


def test_stubs_have_the_arguments_of_the_extension():
    """stubtest cannot read the signatures of nanobind's functions."""
    stub = ast.parse((REPOSITORY / "python/truenear/_core.pyi").read_text())
    owners = [(_core, stub)]
    owners += [(getattr(_core, n.name), n) for n in stub.body if isinstance(n, ast.ClassDef)]
    declared, bound = {}, {}
    for owner, definition in owners:
        for function in (node for node in definition.body if isinstance(node, ast.FunctionDef)):
            signature = getattr(owner, function.name).__nb_signature__[0][0]
            declared[owner, function.name] = len(function.args.posonlyargs + function.args.args)
            bound[owner, function.name] = len(re.findall(r"\b(self|arg\d*)\b", signature))
    assert {(_core.Gallery, "search"), (_core, "backends")} <= declared.keys()
    assert declared == bound


def test_quickstart():
    assert output_of(sys.executable, REPOSITORY / "examples/python/quickstart.py").splitlines() == [
        "ada-2 (Ada): 0.996",
        "ada-1 (Ada): 0.981",
        "nearest of Alan's: alan-1",
        "at 0.99 or better: ['ada-2']",
    ]


def test_tracker():
    output = output_of(sys.executable, REPOSITORY / "examples/python/tracker.py")
    assert output.splitlines() == [
        "frame 0: tracks [0, 1]",
        "frame 1: tracks [1, 2, 0]",
        "frame 2: tracks [2, 1]",
    ]


def test_files():
    assert output_of(sys.executable, REPOSITORY / "examples/python/files.py").splitlines() == [
        "before refresh: 0",
        "nearest: Alan",
        "Alan is in the file: False",
        "sound rows: 2",
    ]


def test_the_folders_hold_the_headers_and_the_library():
    assert Path(tn.get_include(), "truenear/truenear.hpp").is_file()
    assert any(Path(tn.get_library_dir()).glob("libtruenear.*"))
