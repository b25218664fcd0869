"""Workers that leave or pause. They are threads of this process, which are cheap to start."""

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster, Status

import truenear as tn
from processes import run_script
from truenear.dask import ShardedGallery, _fleet
from truenear.dask._shelf import NotResidentError

VECTORS = np.arange(8, dtype=np.float32)[:, None]
ALL_IDS = list(range(8))


@pytest.fixture
def client():
    loopback = {"dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=False,
            protocol="tcp",
            host="127.0.0.1",
            memory_limit=None,
            dashboard_address=None,
            scheduler_kwargs=loopback,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def open_gallery(**keywords):
    return ShardedGallery.from_array(da.from_array(VECTORS, chunks=4), "l2", **keywords)


def found_ids(gallery):
    return gallery.search([0.0], 99).ids.tolist()


def set_status(status, dask_worker):
    dask_worker.status = status


def test_a_retired_workers_shard_is_rebuilt(client):
    gallery = open_gallery()
    leaving, staying = (shard.worker for shard in gallery.shards)
    assert list(client.retire_workers([leaving], close_workers=True)) == [leaving]
    assert found_ids(gallery) == ALL_IDS
    assert {shard.worker for shard in gallery.shards} == {staying}


def test_no_workers_is_an_error_until_one_comes(client):
    gallery = open_gallery(timeout=0.3)
    for worker in list(client.cluster.workers.values()):
        client.sync(worker.close)
    for call in (lambda: found_ids(gallery), lambda: open_gallery(timeout=0.3)):
        with pytest.raises(tn.BackendError, match=r"no running worker for 0\.3 s"):
            call()
    client.cluster.scale(3)
    client.wait_for_workers(1, timeout=120)
    assert found_ids(gallery) == ALL_IDS


def test_a_paused_worker_is_an_error_until_it_resumes(client):
    gallery = open_gallery(timeout=0.3)
    worker = gallery.shards[0].worker
    client.run(set_status, Status.paused, workers=[worker])
    with pytest.raises(tn.BackendError, match=f"{worker} has been paused"):
        found_ids(gallery)
    client.run(set_status, Status.running, workers=[worker])
    assert found_ids(gallery) == ALL_IDS


def test_a_shard_that_is_lost_every_time_is_given_up(client, monkeypatch):
    def lose(ticket, serial, work):
        raise NotResidentError(serial)

    gallery = open_gallery()
    monkeypatch.setattr(_fleet, "visit", lose)
    with pytest.raises(tn.BackendError, match="chunk 0 of the array lost its worker 5 times"):
        found_ids(gallery)


def test_progress_can_cancel_and_a_closed_client_is_an_error(client):
    gallery = open_gallery()
    with pytest.raises(ZeroDivisionError):
        gallery.search([0.0], progress=lambda share: 1 / 0)
    assert found_ids(gallery) == ALL_IDS
    client.close()
    with pytest.raises(tn.BackendError, match="client is closed"):
        found_ids(gallery)


def test_losing_the_scheduler_in_mid_search_is_an_error(client):
    def stop_scheduler(share):
        client.sync(client.cluster.scheduler.close)

    gallery = open_gallery()
    worker = gallery.shards[0].worker
    client.run(set_status, Status.paused, workers=[worker])  # So that the search cannot finish.
    with dask.config.set({"distributed.comm.timeouts.connect": "0.1s"}):
        with pytest.raises(tn.BackendError, match=r"cluster failed|lost its scheduler"):
            gallery.search([0.0], progress=stop_scheduler)
        client.close()
        client.cluster.close()


def test_without_dask_the_error_says_how_to_install_it():
    message = run_script("""
        import sys
        sys.modules["distributed"] = None
        try:
            import truenear.dask
        except tn.MissingExtraError as error:
            print(error)
    """)
    assert "pip install 'truenear[dask]'" in message
