"""Fallback modules, real ones, and galleries that are given one."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import truenear as tn
from processes import environment, output_of

BACKENDS = {found.name: found for found in tn.backends()}
needs_opencl = pytest.mark.skipif(
    not BACKENDS["opencl"].devices, reason=f"opencl is unavailable: {BACKENDS['opencl'].reason}"
)


@pytest.fixture(autouse=True)
def _nothing_is_forced(monkeypatch):
    monkeypatch.delenv("TRUENEAR_FORCE_FALLBACK", raising=False)


def test_a_forced_fallback_says_what_to_do(monkeypatch):
    monkeypatch.setenv("TRUENEAR_FORCE_FALLBACK", "True")
    module = tn.compile("opencl")
    assert not module.runnable
    assert "tn_scan_one" in module.functions
    for use in (lambda: module.function("tn_scan_one"), lambda: tn.Gallery(4, module=module)):
        with pytest.raises(tn.BackendError, match=r"FORCE_FALLBACK is set\. Save the module"):
            use()
    monkeypatch.setenv("TRUENEAR_FORCE_FALLBACK", "perhaps")
    with pytest.raises(tn.InputError, match="perhaps"):
        tn.compile("opencl")


@pytest.mark.parametrize("name", ["cuda", "rocm"])
def test_a_missing_runtime_gives_a_fallback(name):
    if BACKENDS[name].devices:
        pytest.skip(f"{name} has a device here")
    module = tn.compile(name, compiler="none")
    with pytest.raises(tn.BackendError) as raised:
        module.function("tn_scan_one")
    assert BACKENDS[name].reason in str(raised.value)
    assert BACKENDS[name].remedy in str(raised.value)


@needs_opencl
def test_fallback_and_real_save_to_the_same_bytes(tmp_path, monkeypatch):
    monkeypatch.setenv("TRUENEAR_FORCE_FALLBACK", "0")
    real = tn.compile("opencl", dim=9)
    monkeypatch.setenv("TRUENEAR_FORCE_FALLBACK", "1")
    real.save(tmp_path / "real")
    tn.compile("opencl", dim=9).save(tmp_path / "fallback")
    assert (tmp_path / "real").read_bytes() == (tmp_path / "fallback").read_bytes()
    assert (real.runnable, tn.Module.load(tmp_path / "real").runnable) == (True, False)
    assert real.function("tn_scan_one") == real.functions["tn_scan_one"]
    with pytest.raises(tn.InputError, match="no function 'absent'"):
        real.function("absent")


@needs_opencl
def test_made_as_a_fallback_in_one_process_and_run_by_threads_of_another(tmp_path, rng):
    path = tmp_path / "kernels.tnm"
    command = (sys.executable, "-m", "truenear", "compile", "--target", "opencl", "--dim", 37)
    output_of(*command, "-o", path, env=environment(TRUENEAR_FORCE_FALLBACK=1))
    rows, queries = rng.standard_normal((500, 37)), rng.standard_normal((11, 37))
    expected = tn.search(rows, queries, k=5)

    def search(_):
        gallery = tn.Gallery(37, module=path)
        gallery.add(rows)
        return gallery.backend, gallery.search(queries, k=5)

    with ThreadPoolExecutor(4) as pool:
        for backend, result in pool.map(search, range(4)):
            assert backend == "opencl"
            np.testing.assert_array_equal(result.ids, expected.ids)
            assert result.scores.tobytes() == expected.scores.tobytes()


@needs_opencl
def test_a_module_of_the_first_release_still_gives_a_gallery(rng, caplog):
    path = Path(__file__).parents[1] / "format/module/opencl-37.tnm"
    module = tn.Module.load(path)
    assert (module.kernel_interface, module.dim) == (1, 37)
    assert module.to_bytes() == path.read_bytes()
    rows = rng.standard_normal((300, 37))
    gallery = tn.Gallery(37, module=module)
    gallery.add(rows)
    assert gallery.backend == "opencl"
    assert gallery.search(rows).scores.tobytes() == tn.search(rows, rows).scores.tobytes()
    assert "compile the module again" in caplog.text


@needs_opencl
def test_auto_means_the_back_end_of_the_module(monkeypatch):
    module = tn.compile("opencl")
    monkeypatch.setenv("TRUENEAR_BACKEND", "reference")
    assert tn.Gallery(4, module=module).backend == "opencl"
    monkeypatch.setenv("TRUENEAR_BACKEND", "opencl:0")
    assert tn.Gallery(4, module=module).backend == "opencl:0"
    with pytest.raises(tn.BackendError, match="no device 'opencl:99'"):
        tn.Gallery(4, backend="opencl:99", module=module)


def test_a_module_that_does_not_fit_the_gallery():
    module = tn.compile("opencl", dim=8)
    with pytest.raises(tn.InputError, match="dimension 8, and the gallery has 9"):
        tn.Gallery(9, module=module)
    with pytest.raises(tn.InputError, match="back end 'opencl', not 'cpu'"):
        tn.Gallery(8, backend="cpu", module=module)
    with pytest.raises(tn.InputError, match="module must be"):
        tn.Gallery(8, module=3)


@pytest.mark.parametrize("name", ["cuda", "rocm", "opencl"])
def test_each_plug_in_ships_a_module_of_todays_kernels(name):
    shipped = tn.Module.load(Path(BACKENDS[name].path).with_suffix(".tnm"))
    current = tn.compile(name, compiler="none")
    assert (shipped.kind, shipped.dim, shipped.sources) == (current.kind, None, current.sources)
