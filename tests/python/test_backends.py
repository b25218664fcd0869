"""`tn.backends()` and `truenear backends`."""

import csv
import io
import json
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import truenear as tn
from processes import environment, output_of, run_script
from truenear.cli import app


def listing(*arguments):
    result = CliRunner().invoke(app, ["backends", *arguments], env={"COLUMNS": "200"})
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_built_in_back_ends_come_first():
    first = tn.backends()[:2]
    assert {found.name for found in first} == {"cpu", "reference"}
    for found in first:
        assert (found.available, found.reason, found.remedy, found.path) == (True, None, None, None)


def test_the_blas_plug_in_lies_beside_the_library():
    (blas,) = (found for found in tn.backends() if found.name == "blas")
    assert Path(blas.path).parent.samefile(tn.get_library_dir())


def test_each_usable_device_can_be_asked_for(backend):
    (found,) = (found for found in tn.backends() if found.name == backend)
    usable = [device for device in found.devices if device.reason is None]
    assert usable
    for device in usable:
        assert device.description
        assert tn.search([[1], [3]], [2], 1, "dot", backend=device.name).scores.tolist() == [6]


def test_a_junk_plug_in_is_listed_refused_and_otherwise_harmless(junk_plugin):
    output = run_script(
        """
        import dataclasses, json
        (junk,) = (found for found in tn.backends() if found.name == "junk")
        try:
            tn.Gallery(2, backend="junk")
        except tn.BackendError as error:
            print(json.dumps([dataclasses.asdict(junk), str(error), tn.Gallery(2).backend]))
        """,
        env=environment(TRUENEAR_PLUGIN_PATH=junk_plugin.parent),
    )
    junk, error, automatic = json.loads(output)
    assert (junk["available"], junk["devices"], junk["path"]) == (False, [], str(junk_plugin))
    assert junk["reason"]
    assert junk["remedy"]
    assert junk["reason"] in error
    assert automatic == "cpu"


def test_a_pipe_gets_csv(junk_plugin):
    variables = environment(TRUENEAR_PLUGIN_PATH=junk_plugin.parent)
    output = output_of(sys.executable, "-m", "truenear", "backends", env=variables)
    assert output.startswith("name,available,devices,reason,remedy,path\n")
    records = {record["name"]: record for record in csv.DictReader(io.StringIO(output))}
    assert (records["cpu"]["available"], records["junk"]["available"]) == ("True", "False")
    assert records["cpu"]["devices"]
    assert all(records["junk"][column] for column in ("reason", "remedy", "path"))


@pytest.fixture
def odd_backend(monkeypatch):
    device = tn.DeviceInfo("odd:0", "[red]Card", 8 * 10**9, "too old")
    odd = tn.BackendInfo("=odd", False, "a\x1b[2Jb", "[/bold]", (device,), "/odd.so")
    monkeypatch.setattr(tn, "backends", lambda: [odd])
    return odd


def test_text_stays_text_in_every_format(odd_backend):
    table = listing("--format", "table")
    assert "\x1b" not in table
    for text in ("odd:0: [red]Card, 8.0 GB (unusable: too old)", r"a\x1b[2Jb", "remedy: [/bold]"):
        assert text in table
    assert listing().splitlines()[1].startswith("'=odd,False,")
    record = json.loads(listing("--format", "jsonl"))
    assert (record["name"], record["available"]) == ("=odd", False)
    assert record["reason"] == odd_backend.reason


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_auto_loads_no_vendor_library_without_a_gpu():
    signs = [Path("/dev").glob(name) for name in ("dri", "kfd", "dxg", "nvidia*")]
    if any(map(list, signs)) or Path("/usr/bin/nvidia-modprobe").exists():
        pytest.skip("this machine may have a GPU")
    mapped = run_script(
        """
        import time
        rows = np.random.default_rng(0).standard_normal((20_000, 512), np.float32)
        gallery = tn.Gallery(512, "dot", threads=1)
        gallery.add(rows)
        mapped, deadline = "", time.monotonic() + 30
        while "libtruenear-opencl" not in mapped and time.monotonic() < deadline:
            gallery.search(rows[:1000], 1)
            mapped = open("/proc/self/maps").read()
        print(mapped)
        """,
        env=environment(),
    )
    assert "libtruenear-opencl" in mapped, "the searches never made it look for a device"
    assert not [name for name in ("libOpenCL", "libamdhip64", "libcuda.") if name in mapped]
