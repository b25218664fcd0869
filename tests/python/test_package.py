"""Installation, types and the examples."""

import ast
import importlib.metadata
import re
import sys

import pytest

import truenear as tn
from processes import REPOSITORY, output_of, run_script
from truenear import _core


def test_library_and_package_have_one_version():
    assert tn.__version__ == importlib.metadata.version("truenear")


def test_import_leaves_the_command_line_out():
    assert run_script("import sys; print({'typer', 'rich'} & sys.modules.keys())") == "set()"


def test_stubs_agree_with_the_extension(tmp_path, monkeypatch):
    monkeypatch.setenv("MYPYPATH", str(REPOSITORY / "python"))
    stubtest = (sys.executable, "-m", "mypy.stubtest", "truenear._core")
    allowlist = REPOSITORY / "tests/python/stubtest_allowlist.txt"
    assert "Success" in output_of(*stubtest, "--allowlist", allowlist, cwd=tmp_path)


def test_stubs_have_the_arguments_of_the_extension():
    """stubtest cannot read the signatures of nanobind's functions."""
    stub = ast.parse((REPOSITORY / "python/truenear/_core.pyi").read_text())
    declared, bound = {}, {}
    for owner in (node for node in stub.body if isinstance(node, ast.ClassDef)):
        for method in owner.body:
            function = getattr(getattr(_core, owner.name), method.name)
            signature = function.__nb_signature__[0][0]
            declared[owner.name, method.name] = len(method.args.posonlyargs + method.args.args)
            bound[owner.name, method.name] = len(re.findall(r"\b(self|arg\d*)\b", signature))
    assert ("Gallery", "search") in declared
    assert declared == bound


def test_quickstart():
    assert output_of(sys.executable, REPOSITORY / "examples/python/quickstart.py").splitlines() == [
        "ada-2 (Ada): 0.996",
        "ada-1 (Ada): 0.981",
        "nearest of Alan's: alan-1",
        "at 0.99 or better: ['ada-2']",
    ]


def test_demo():
    output = output_of(sys.executable, REPOSITORY / "examples/python/demo.py")
    assert "all 3,000 ids and scores equal those of float64" in output


@pytest.mark.slow
@pytest.mark.skipif(not (REPOSITORY / ".git").exists(), reason="needs a git checkout")
def test_install_from_a_git_url(tmp_path):
    """Installs the last commit, not the working tree."""
    programs = tmp_path / "venv/bin"
    output_of(sys.executable, "-m", "venv", programs.parent)
    output_of(programs / "pip", "install", f"git+{REPOSITORY.as_uri()}", timeout=1800)
    output_of(
        programs / "python", "-c", "import numpy; numpy.save('eye', numpy.eye(2))", cwd=tmp_path
    )
    output = output_of(programs / "truenear", "search", "eye.npy", "eye.npy", "-k1", cwd=tmp_path)
    assert output.splitlines() == ["query,rank,id,score,label", "0,1,0,1.0,", "1,1,1,1.0,"]
