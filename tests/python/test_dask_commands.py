"""The commands with --scheduler."""

import socket

import dask
import numpy as np
import pytest
from typer.testing import CliRunner

from shards import QUERIES, keys_of, write_parquet
from truenear.cli import app


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def _command_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shards").mkdir()
    ids, labels = keys_of(str)
    for name, rows in [
        ("all", slice(None)),
        ("shards/0", slice(30)),
        ("shards/1", slice(30, None)),
    ]:
        write_parquet(f"{name}.parquet", rows, key=ids[rows], label=labels[rows])
    np.save("queries.npy", QUERIES)


@pytest.mark.usefixtures("_command_files")
@pytest.mark.parametrize(
    ("name", "shards", "flags"),
    [
        ("search", "shards", "queries.npy -k 4 --metric l2"),
        ("search", "shards/*.parquet", "queries.npy --threshold 0.8 --distinct"),
        ("identify", "shards", "queries.npy --threshold 0.8 --one-to-one"),
        ("dedup", "shards", "--threshold 0.99"),
    ],
)
def test_commands_print_what_they_do_for_one_file(client, name, shards, flags):
    flags = [*flags.split(), "--ids-from", "key"]
    expected = command(name, "all.parquet", *flags)
    found = command(name, shards, *flags, "--scheduler", client.scheduler.address)
    assert (found.exit_code, found.stderr) == (0, "")
    assert expected.stdout.count("\n") > len(QUERIES)
    order = sorted if name == "dedup" else list  # Its pages differ.
    assert order(found.stdout.splitlines()) == order(expected.stdout.splitlines())


@pytest.mark.usefixtures("_command_files")
def test_commands_refuse_what_a_cluster_cannot_do(client):
    np.save("short.npy", QUERIES[:, :3])
    for line, status, message in [
        ("search shards short.npy --ids-from key", 1, "shards has dimension 4"),
        ("search shards queries.npy --ids-from name", 1, "--ids-from"),
        ("search none* queries.npy", 1, "find no shard"),
        ("search shards queries.npy -o shards/1.parquet", 2, "one of the inputs"),
        ("search shards/* queries.npy -o shards/1.parquet", 2, "one of the inputs"),
        ("search shards queries.npy --ids ids.txt", 2, "leave out"),
        ("dedup shards --threshold 0.9 --drops", 2, "--drops"),
    ]:
        result = command(*line.split(), "--scheduler", client.scheduler.address)
        assert (result.exit_code, result.stdout) == (status, ""), line
        assert message in result.stderr


@pytest.mark.usefixtures("_command_files")
def test_a_scheduler_that_does_not_answer():
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.1s"}):
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        result = command("search", "shards", "queries.npy", "--scheduler", address)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert f"cannot reach a Dask scheduler at {address}" in result.stderr
