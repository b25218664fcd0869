"""Several writers that take turns at one file."""

import contextlib
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import truenear as tn
from gallery_files import names_in
from processes import run_script, script_command

# Each step adds a row of its own, and raises a count that all share, which also makes waste enough
# for the file to be replaced now and then.
WRITER = """
    import itertools, sys
    gallery = tn.open(sys.argv[1], "a", dim=512, metric="l2", timeout=200)
    for step in itertools.count():
        with gallery.transaction():
            count = gallery.get("count")[0] if "count" in gallery else 0
            gallery.upsert(np.full(512, count + 1), "count")
            gallery.add(np.full(512, -1 - step), f"{sys.argv[2]} {step}")
        print(f"{sys.argv[2]} {step}", flush=True)
"""
READER = """
    import sys
    gallery = tn.open(sys.argv[1], "a", dim=512, metric="l2", timeout=200)
    seen = 0
    while True:
        found = gallery.search(np.zeros(512), 10**6)
        rows = len(found.ids)
        assert rows >= seen
        seen = rows
        if rows:
            assert found.scores[found.ids == "count"] == np.float32(np.sqrt(512 * (rows - 1) ** 2))
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "g.tn"


@pytest.fixture
def pair(path):
    with tn.open(path, "a", dim=2, metric="l2") as one, tn.open(path, "a", timeout=0.05) as other:
        yield one, other


@pytest.mark.parametrize("steps", [40, pytest.param(600, marks=pytest.mark.slow)])
def test_four_writers_and_four_readers_lose_nothing_though_writers_are_killed(path, steps):
    with contextlib.ExitStack() as stack:

        def start(script, name, output):
            command = [*script_command(script), path, name]
            process = stack.enter_context(subprocess.Popen(command, stdout=output, text=True))
            stack.callback(process.kill)
            return process

        readers = [start(READER, "", subprocess.DEVNULL) for _ in range(4)]
        writers = [start(WRITER, name, subprocess.PIPE) for name in "abcd"]
        lines = []
        for number, writer in enumerate(writers, 1):
            lines += [writer.stdout.readline() for _ in range(number * steps // 4)]
            assert writer.poll() is None
            writer.kill()
            lines += writer.stdout.readlines()
        assert [reader.poll() for reader in readers] == [None] * 4
    with tn.open(path, "a") as gallery:
        ids = set(gallery.ids) - {"count"}
        acknowledged = set(map(str.strip, lines))
        assert acknowledged <= ids
        assert len(ids) - len(acknowledged) <= 4
        assert gallery.get("count")[0] == len(ids)
        gallery.threshold = 1
    assert tn.verify(path).rows == len(ids) + 1
    assert names_in(path.parent) == ["g.tn"]


def test_each_call_sees_every_earlier_commit(pair):
    one, other = pair
    assert [gallery.add([1, 1]).item() for gallery in (one, other, one)] == [0, 1, 2]
    other.relabel(0, "Ada")
    assert one.search([1, 1], 1).labels.tolist() == ["Ada"]
    one.threshold = 0.5
    assert other.threshold == 0.5
    one.remove(1)
    one.compact()
    assert (len(other), other.writable) == (2, True)
    other.add([2, 2], model="net")
    other.save(other.path)
    other.optimize()
    assert (one.model, one.ids.tolist()) == ("net", [0, 2, 3])
    with pytest.raises(tn.InputError, match="already"):
        one.add([3, 3], 3)
    assert other.add([3, 3]).item() == 4


def test_a_transaction_keeps_the_lock_and_a_rollback_leaves_nothing(pair):
    one, other = pair
    one.add([0, 0])
    with contextlib.suppress(KeyError), one.transaction():
        one.add([[7, 7], [8, 8]])
        assert len(other) == 1
        with pytest.raises(tn.LockedError, match=r"after 0\.05 seconds"):
            other.add([1, 1])
        raise KeyError
    other.add([1, 1])
    assert one.get(one.ids).tolist() == [[0, 0], [1, 1]]
    assert one.search([1, 1], 1).scores.tolist() == [0]


def test_a_change_waits_for_the_one_writer_to_close(pair, path):
    with ThreadPoolExecutor(1) as pool, tn.open(path, "r+") as alone:
        waiting = pool.submit(pair[0].add, [1, 1])
        time.sleep(0.1)
        assert not waiting.done()
        alone.add([0, 0])
        alone.compact()
    assert waiting.result().item() == 1


def test_a_wait_can_be_cancelled(pair, path):
    def give_up(share_done):
        raise KeyboardInterrupt

    with tn.open(path, "r+"), pytest.raises(KeyboardInterrupt):
        pair[0].add([1, 1], progress=give_up)
    assert pair[1].add([1, 1]).item() == 0


def test_a_removed_row_is_erased_once_nobody_holds_it(pair, path):
    one, other = pair
    one.add(np.eye(2), ["kept", "secret"])
    assert len(other) == 2
    one.remove("secret")
    one.close()
    assert b"secret" in path.read_bytes()
    other.close()
    assert b"secret" not in path.read_bytes()


def test_forked_children_take_turns_too(path):
    source = f"""
        import os
        gallery = tn.open({str(path)!r}, "a", dim=2)
        gallery.add([1, 1])
        is_child = os.fork() == 0
        for _ in range(30):
            gallery.add([1, 2])
        if is_child:
            os._exit(0)
        print(os.wait()[1], gallery.ids.tolist() == list(range(61)))
    """
    assert run_script(source) == "0 True"


def test_a_file_of_the_first_version_is_shared_too(path):
    path.write_bytes((Path(__file__).parent.parent / "format/gallery/integers.tn").read_bytes())
    with tn.open(path, "a") as one, tn.open(path, "a") as other:
        ids = one.ids.tolist()
        assert one.remove(ids[0]) == other.remove(ids[1]) == 1
        assert one.ids.tolist() == ids[2:]


@pytest.mark.parametrize("mode", ["r", "r+", "a"])
@pytest.mark.parametrize("setting", [{"dim": 3}, {"metric": "dot"}, {"dtype": "int8"}])
def test_settings_that_are_named_must_be_the_files(pair, path, mode, setting):
    with pytest.raises(tn.InputError, match=f"has the {next(iter(setting))}"):
        tn.open(path, mode, **setting)
    with tn.open(path, mode, dim=2) as gallery:
        assert gallery.metric == "l2"


def test_without_a_dimension_the_file_must_exist(path):
    with pytest.raises(FileNotFoundError):
        tn.open(path, "a")
    with pytest.raises(tn.InputError, match="timeout"):
        tn.open(path, "a", dim=2, timeout=-1)
    assert not path.exists()
