"""Threads, the GIL, progress and cancellation."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import oracle
import truenear as tn

DIM = 256

pytestmark = pytest.mark.heavy


class StopError(Exception):
    pass


def stop(share_done):
    raise StopError(share_done)


@pytest.fixture
def gallery(backend, rng):
    gallery = tn.Gallery(DIM, "dot", backend)
    gallery.add(rng.standard_normal((20_000, DIM), np.float32))
    return gallery


@pytest.fixture
def endless(rng):
    """So many vectors that a call on them is sure to report progress. They take no memory."""
    return np.broadcast_to(rng.standard_normal(DIM, np.float32), (1_000_000, DIM))


def test_thread_count_changes_no_bit(backend, metric, rng):
    rows, queries = rng.standard_normal((20_000, 64)), rng.standard_normal((9, 64))
    one, many = (tn.search(rows, queries, 20, metric, backend=backend, threads=n) for n in (1, 5))
    oracle.assert_same_result(many, one)


def test_searches_see_whole_writes(backend):
    gallery = tn.Gallery(8, "dot", backend)
    ids = gallery.add(np.zeros((300, 8)), labels=0)

    def write():
        for version in range(1, 200):
            gallery.upsert(np.full((300, 8), version), ids, version)

    def read():
        for _ in range(200):
            result = gallery.search(np.ones(8), 1000)
            assert result.ids.tolist() == ids.tolist()
            assert set(result.scores.tolist()) == set((8 * result.labels).tolist())
            assert len(set(result.labels.tolist())) == 1

    with ThreadPoolExecutor(4) as pool:
        for task in [pool.submit(work) for work in (read, read, write, read)]:
            task.result()


def test_other_threads_run_during_a_search(gallery, endless):
    other_thread_ran = threading.Event()
    shares = []

    def stop_once_it_ran(share_done):
        shares.append(share_done)
        if other_thread_ran.is_set() or len(shares) > 200:
            stop(share_done)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # now only a thread that gives up the GIL lets another run
    try:
        with ThreadPoolExecutor(1) as pool:
            search = pool.submit(gallery.search, endless, 1, progress=stop_once_it_ran)
            other_thread_ran.set()
            assert isinstance(search.exception(), StopError)
    finally:
        sys.setswitchinterval(interval)
    assert len(shares) <= 200


def test_progress_rises_on_the_calling_thread(gallery, endless):
    shares = []

    def record(share_done):
        assert threading.current_thread() is threading.main_thread()
        shares.append(share_done)
        if len(shares) == 3:
            stop(share_done)

    with pytest.raises(StopError):
        gallery.search(endless, 1, progress=record)
    assert 0 <= shares[0] <= shares[1] <= shares[2] <= 1


def test_a_cancelled_write_changes_nothing(gallery, endless):
    before = gallery.search(endless[0])
    with pytest.raises(StopError):
        gallery.add(endless, progress=stop)
    with pytest.raises(StopError):
        gallery.upsert(endless, np.arange(len(endless)), progress=stop)
    oracle.assert_same_result(gallery.search(endless[0]), before)
    assert gallery.add(endless[0]).tolist() == [20_000]


def test_a_callback_that_changes_its_gallery_gets_an_error_not_a_deadlock(gallery, endless):
    with pytest.raises(tn.InputError, match="callback"):
        gallery.search(endless, 1, progress=lambda _: gallery.remove(0))
    assert len(gallery) == 20_000
