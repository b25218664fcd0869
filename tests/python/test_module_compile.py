"""`tn.compile`, `truenear compile` and `truenear inspect`."""

import json
import sys
from ctypes.util import find_library

import pytest

import truenear as tn
from processes import environment, output_of, run

COMMAND = (sys.executable, "-m", "truenear")
BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__"
ELF = b"\x7fELF"


def machine_code(target, compiler, dim=None):
    module = tn.compile(target, dim, compiler)
    if module.format == "source":
        pytest.skip(module.note)
    return module


@pytest.fixture
def fake_nvcc(tmp_path, monkeypatch):
    """Makes a shell script the only CUDA compiler, and gives it an empty temporary folder."""
    for name in ("bin", "tmp"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setenv("TRUENEAR_NVRTC_LIBRARY", str(tmp_path / "missing.so"))
    monkeypatch.delenv("TRUENEAR_COMPILER", raising=False)

    def install(script):
        listing = 'if [ "$1" = --list-gpu-code ]; then printf "sm_75\\nsm_80\\n"; exit; fi'
        (tmp_path / "bin/nvcc").write_text(f"#!/bin/sh\n{listing}\n{script}\n")
        (tmp_path / "bin/nvcc").chmod(0o700)

    return install


@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc"])
def test_a_cubin_has_every_function_and_the_same_bytes_each_time(compiler, monkeypatch):
    module = machine_code("cuda:sm_90", compiler, dim=512)
    assert (module.format, module.targets, module.dim) == ("cubin", ("sm_90",), 512)
    assert module.code.startswith(ELF)
    assert "tn_scan_tensor" in module.functions
    assert all(f".text.{name}\0".encode() in module.code for name in module.functions)
    monkeypatch.setenv("TRUENEAR_FORCE_FALLBACK", "1")
    assert tn.compile("cuda:sm_90", 512, compiler).to_bytes() == module.to_bytes()


@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc"])
def test_ptx_for_an_old_device_lacks_the_tensor_kernel(compiler):
    module = machine_code("cuda:compute_75", compiler)
    assert module.format == "ptx"
    assert "tn_scan_tensor" not in module.functions
    assert all(f".entry {name}(".encode() in module.code for name in module.functions)
    assert b".ftz" not in module.code


@pytest.mark.slow
def test_several_targets_make_a_fatbin():
    module = machine_code("cuda:sm_80,compute_80", "nvcc")
    assert (module.format, module.targets) == ("fatbin", ("sm_80", "compute_80"))
    assert module.code.startswith((0xBA55ED50).to_bytes(4, "little"))
    assert tn.compile("cuda:sm_80,compute_80").to_bytes() == module.to_bytes()


@pytest.mark.slow
def test_hipcc():
    module = machine_code("rocm:gfx90a,gfx1030", "hipcc")
    assert (module.kind, module.format, module.targets) == ("hip", "hsaco", ("gfx90a", "gfx1030"))
    assert module.code.startswith(BUNDLE)
    assert module.code.count(ELF) == 2
    assert all(f"{name}.kd".encode() in module.code for name in module.functions)
    assert tn.compile("hip:gfx90a,gfx1030", compiler="hipcc").to_bytes() == module.to_bytes()


@pytest.mark.slow
def test_hiprtc(tmp_path):
    # In a process of its own, since its LLVM may clash with PoCL's in this one.
    library = find_library("hiprtc") or find_library("amdhip64") or ""
    options = ("--target", "hip:gfx90a", "--compiler", "hiprtc", "-o", tmp_path / "k")
    process = run(*COMMAND, "compile", *options, env=environment(TRUENEAR_HIPRTC_LIBRARY=library))
    assert process.returncode == 0, process.stderr
    module = tn.Module.load(tmp_path / "k")
    if module.format == "source":
        pytest.skip(process.stderr)
    assert (module.format, module.targets) == ("hsaco", ("gfx90a",))
    assert module.code.startswith(ELF)
    assert all(f"{name}.kd".encode() in module.code for name in module.functions)


def test_plain_cuda_means_the_common_architectures_that_the_compiler_knows(fake_nvcc, tmp_path):
    fake_nvcc('echo "$@" "$PWD" > kernels.out')
    module = tn.compile("cuda")
    assert (module.format, module.targets) == ("fatbin", ("sm_75", "sm_80", "compute_80"))
    assert b"arch=compute_80,code=compute_80" in module.code
    assert f"{tmp_path.name}/tmp/truenear-".encode() in module.code
    assert list((tmp_path / "tmp").iterdir()) == []


@pytest.mark.parametrize(
    ("script", "words"),
    [("echo no gcc >&2; exit 3", "exited with 3: no gcc"), (": > kernels.out", "no code")],
)
def test_a_failing_compiler_is_quoted(fake_nvcc, tmp_path, script, words):
    fake_nvcc(script)
    with pytest.raises(tn.BackendError, match=words):
        tn.compile("cuda:sm_80")
    assert list((tmp_path / "tmp").iterdir()) == []


def test_no_compiler_comes_from_the_working_directory(fake_nvcc, tmp_path, monkeypatch):
    fake_nvcc("echo planted > kernels.out")
    monkeypatch.chdir(tmp_path / "bin")
    monkeypatch.setenv("CUDA_HOME", "..")
    monkeypatch.setenv("PATH", ".::../bin:/usr/bin:/bin")
    assert tn.compile("cuda:compute_80").code != b"planted\n"


def test_a_missing_compiler_ships_source_and_says_so(tmp_path):
    missing = environment(TRUENEAR_NVRTC_LIBRARY=tmp_path / "missing.so")
    options = ("--target", "cuda:sm_90", "--dim", 8, "--compiler", "nvrtc", "-o", tmp_path / "k")
    process = run(*COMMAND, "compile", *options, env=missing)
    assert (process.returncode, process.stdout) == (0, "")
    assert all(words in process.stderr for words in ("holds source", "missing.so", "CUDA toolkit"))
    module = tn.Module.load(tmp_path / "k")
    assert (module.format, module.targets, module.dim) == ("source", (), 8)
    assert module.code.startswith(b"#define TN_CUDA 1\n#define TN_DIM 8\n")
    assert all(text.encode() in module.code for text in module.sources.values())
    assert "holds source" in tn.compile("hip", compiler="none").note


@pytest.mark.parametrize(
    "arguments",
    [
        *[(bad,) for bad in ("", "metal", "cuda:", "cuda:90", "cuda:sm_90 -G", "hip:sm_90", None)],
        ("opencl:gfx90a",),
        ("opencl", 0),
        ("opencl", 65537),
        ("cuda", None, "gcc"),
        ("cuda", None, "hipcc"),
    ],
)
def test_bad_arguments(arguments):
    with pytest.raises(tn.InputError):
        tn.compile(*arguments)


def test_inspect(tmp_path):
    path = tmp_path / "kernels.tnm"
    module = tn.compile("opencl", dim=12)
    module.save(path)
    forced = environment(TRUENEAR_FORCE_FALLBACK="true")
    shown = output_of(*COMMAND, "inspect", path, env=forced)
    expected = ("kind: opencl", "dim: 12", "runnable: no: TRUENEAR_FORCE", *module.functions)
    assert all(words in shown for words in expected), shown
    record = json.loads(output_of(*COMMAND, "inspect", path, "--json", env=forced))
    assert [function["name"] for function in record["functions"]] == list(module.functions)
    assert output_of(*COMMAND, "inspect", path, "--source", env=forced) == module.source.strip()

    path.write_bytes(module.to_bytes()[:-1])
    process = run(*COMMAND, "inspect", path)
    assert (process.returncode, process.stdout, process.stderr.count("\n")) == (1, "", 1)
    assert "cut short" in process.stderr


def test_a_bad_target_is_wrong_usage(tmp_path):
    assert run(*COMMAND, "compile", "--target", "metal", "-o", tmp_path / "k").returncode == 2
    assert list(tmp_path.iterdir()) == []
