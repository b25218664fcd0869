"""How the benchmark builds an earlier release and keeps it apart. Nothing here compiles."""

import os
import subprocess
from contextlib import closing

import numpy as np
import pytest

from bench import release_build
from bench.errors import SetupError
from bench.worker import Worker

LIBRARY = "__import__('truenear').NAME"


@pytest.fixture
def other_build(tmp_path):
    (tmp_path / "truenear").mkdir()
    (tmp_path / "truenear/__init__.py").write_text("NAME = 'other'")
    (tmp_path / "truenear/_core.py").touch()
    return tmp_path


def test_a_worker_imports_its_own_build_and_keeps_objects(other_build):
    with closing(Worker(other_build)) as worker:
        assert worker.call(eval, LIBRARY) == "other"
        worker.call(print, "not a reply")
        rows = worker.keep(np.copy, np.ones((1000, 100), np.float32))
        assert worker.call(np.sum, rows) == 100_000


def test_a_worker_refuses_a_folder_without_a_build(tmp_path):
    with pytest.raises(SetupError, match="the worker"):
        Worker(tmp_path)


def test_a_worker_that_dies_is_reported(other_build):
    with closing(Worker(other_build)) as worker, pytest.raises(SetupError, match="status 3"):
        worker.call(os._exit, 3)


def test_the_release_is_built_once(monkeypatch, tmp_path):
    commands = []

    def run(command, **_):
        commands.append(command)
        if "--target" in command:
            command[command.index("--target") + 1].mkdir()

    monkeypatch.setenv("TRUENEAR_BENCH_CACHE", str(tmp_path))
    monkeypatch.setattr(subprocess, "run", run)
    assert [release_build.folder()] == [release_build.folder()] == list(tmp_path.iterdir())
    assert len(commands) == 2
    assert release_build.COMMIT in commands[0]


def test_a_checkout_without_the_release_says_how_to_go_on(monkeypatch, tmp_path):
    monkeypatch.setenv("TRUENEAR_BENCH_CACHE", str(tmp_path))
    monkeypatch.setattr(release_build, "COMMIT", "no-such-commit")
    with pytest.raises(SetupError, match="--no-release"):
        release_build.folder()
    assert list(tmp_path.iterdir()) == []
