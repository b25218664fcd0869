"""Gallery files with other processes: kills, readers, forks and a full disk."""

import contextlib
import signal
import subprocess
import sys
import time

import pytest

import ledger
import truenear as tn
from gallery_files import names_in
from processes import run_script, script_command


@pytest.fixture
def path(tmp_path):
    tn.create(tmp_path / "g.tn", ledger.DIM, "l2").close()
    return tmp_path / "g.tn"


@contextlib.contextmanager
def running_writer(path):
    command = [sys.executable, ledger.__file__, path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as writer:
        try:
            yield writer
        finally:
            writer.kill()


@pytest.mark.parametrize("rounds", [8, pytest.param(400, marks=pytest.mark.slow)])
def test_a_kill_loses_no_acknowledged_write_and_leaves_no_half(path, rng, rounds):
    for _ in range(rounds):
        with running_writer(path) as writer:
            first = writer.stdout.readline()
            time.sleep(rng.uniform(0, 0.08))
            writer.kill()
            acknowledged = int((first + writer.stdout.read()).split()[-1])
        assert writer.returncode == -signal.SIGKILL
        with tn.open(path) as gallery:
            assert ledger.check_whole(gallery) in (acknowledged, acknowledged + 1)
            assert tn.verify(path).rows == len(gallery)
    tn.open(path, "r+").close()
    assert names_in(path.parent) == ["g.tn"]


@pytest.mark.parametrize("steps", [150, pytest.param(5000, marks=pytest.mark.slow)])
def test_readers_see_whole_states_while_another_process_writes_and_compacts(path, steps):
    with running_writer(path) as writer:
        writer.stdout.readline()
        with tn.open(path) as unmoved, tn.open(path) as follower:
            first = seen = ledger.check_whole(unmoved)
            while seen < first + steps:
                acknowledged = int(writer.stdout.readline())
                with pytest.raises(tn.FileError, match="another writer"):
                    tn.open(path, "r+")
                follower.refresh()
                earlier, seen = seen, ledger.check_whole(follower)
                assert seen >= max(earlier, acknowledged)
                with tn.open(path) as newcomer:
                    assert ledger.check_whole(newcomer) >= seen
            assert ledger.check_whole(unmoved) == first


@pytest.mark.parametrize("write", ["large.save('g.tn')", "tn.open('g.tn', 'r+').add(rows)"])
def test_a_full_disk_leaves_the_old_file_whole(path, write):
    with tn.open(path, "r+") as gallery:
        ledger.take_step(gallery, 0)
    script = f"""
        import resource
        rows = np.ones((2000, {ledger.DIM}))
        large = tn.Gallery({ledger.DIM})
        large.add(rows)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))
        try:
            {write}
        except tn.FileError as error:
            print(error)
    """
    assert "too large" in run_script(script, cwd=path.parent)
    with tn.open(path) as gallery:
        assert ledger.check_whole(gallery) == 1
    assert tn.verify(path).rows == ledger.ROWS_PER_STEP
    assert names_in(path.parent) == ["g.tn"]


def test_a_forked_child_reads_but_cannot_write_or_unlock(tmp_path):
    script = """
        import os

        def attempt(call):
            try:
                call()
            except tn.FileError as error:
                print(error, flush=True)

        gallery = tn.create("g.tn", 1, "l2", backend="cpu")
        gallery.add([[1], [2]])
        if os.fork() == 0:
            print(gallery.search([2], 1).ids, flush=True)
            attempt(lambda: gallery.add([9]))
            gallery.close()
            os._exit(0)
        assert os.wait()[1] == 0
        attempt(lambda: tn.open("g.tn", "r+"))
        gallery.add([3])
    """
    found, in_child, in_parent = run_script(script, cwd=tmp_path).splitlines()
    assert found == "[1]"
    assert "only the parent" in in_child
    assert "another writer" in in_parent
    with tn.open(tmp_path / "g.tn") as gallery:
        assert gallery.get(gallery.ids).tolist() == [[1], [2], [3]]


def test_a_forked_child_reads_on_after_its_parent_has_erased_and_committed(tmp_path):
    script = """
        import os

        gallery = tn.create("g.tn", 1, "l2", backend="cpu")
        gallery.add([[1], [2]])
        gallery.remove(0)
        wait, go = os.pipe()
        if os.fork() == 0:
            os.read(wait, 1)
            print(gallery.search([3], 1).ids, flush=True)
            os._exit(0)
        gallery.add([3])
        os.write(go, b".")
        assert os.wait()[1] == 0
    """
    assert run_script(script, cwd=tmp_path) == "[1]"


def test_the_lock_ends_with_a_killed_writer_whose_child_lives_on(path):
    script = f"""
        import os
        gallery = tn.open({str(path)!r}, "r+", backend="cpu")
        if os.fork() == 0:
            print("forked", flush=True)
        os.read(0, 1)
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(script_command(script), **pipes) as writer:
        assert writer.stdout.readline() == b"forked\n"
        with pytest.raises(tn.LockedError):
            tn.open(path, "r+")
        writer.kill()
        writer.wait()
        with tn.open(path, "r+") as successor:
            ledger.take_step(successor, 0)
