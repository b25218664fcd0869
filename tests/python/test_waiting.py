"""A call that returned has happened, and no call waits for ever on its own caller."""

import asyncio
import contextlib
import contextvars
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import truenear as tn


@pytest.fixture(params=["memory", "file"])
def gallery(request, tmp_path, monkeypatch):
    monkeypatch.setenv("TRUENEAR_WAIT_SECONDS", "1")
    with tn.Gallery(1) if request.param == "memory" else tn.create(tmp_path / "g.tn", 1) as made:
        made.add([1], 0)
        yield made


@pytest.mark.parametrize("starts_inside", [False, True])
def test_another_task_cannot_join_a_transaction(gallery, tmp_path, starts_inside):
    changes = [
        lambda: gallery.add([1], 2),
        lambda: gallery.upsert([2], 0),
        lambda: gallery.remove(0),
        lambda: gallery.relabel(0, "x"),
        lambda: setattr(gallery, "threshold", 0.5),
        lambda: gallery.save(tmp_path / "copy.tn"),
    ]

    async def other():
        for change in changes:
            with pytest.raises(tn.InputError, match="another task"):
                change()
        assert len(gallery) == 2

    async def main():
        task = None if starts_inside else asyncio.create_task(other())
        with contextlib.suppress(InterruptedError), gallery.transaction():
            gallery.add([1], 1)
            await (task or asyncio.create_task(other()))
            gallery.add([1], 3)
            raise InterruptedError
        changes[0]()

    asyncio.run(main())
    assert gallery.ids.tolist() == [0, 2]


def test_a_transaction_around_a_whole_event_loop_is_every_tasks(gallery):
    async def add(some_id):
        gallery.add([1], some_id)

    async def main():
        await asyncio.gather(add(1), add(2))

    with gallery.transaction():
        asyncio.run(main())
        # As a greenlet's, this context knows nothing of the block.
        with pytest.raises(tn.InputError, match="another task"):
            contextvars.Context().run(gallery.add, [1], 3)
    assert gallery.ids.tolist() == [0, 1, 2]


def test_a_pool_that_a_transaction_waits_for_gets_an_error(gallery):
    with (
        ThreadPoolExecutor(2) as pool,
        pytest.raises(tn.InputError, match=r"for 1 s .* in a transaction"),
        gallery.transaction(),
    ):
        list(pool.map(gallery.add, [[1]] * 20))
    assert gallery.add([1], 99).tolist() == [99]


def test_a_thread_that_a_transaction_awaits_gets_an_error(gallery):
    async def main():
        with gallery.transaction():
            await asyncio.to_thread(gallery.search, [1])

    with pytest.raises(tn.InputError, match="transaction"):
        asyncio.run(main())


def test_a_busy_transaction_is_waited_for_however_long(gallery):
    with ThreadPoolExecutor(1) as pool, gallery.transaction():
        waiting = pool.submit(len, gallery)
        for _ in range(15):
            gallery.add([1])
            time.sleep(0.1)
    assert waiting.result() == 16


@pytest.mark.parametrize("error", [None, ValueError])
def test_a_block_may_end_on_another_thread(gallery, error):
    block = gallery.transaction()
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        one.submit(block.__enter__).result()
        one.submit(gallery.add, [1], 1).result()
        other.submit(block.__exit__, error, None, None).result()
        one.submit(gallery.add, [1], 2).result()
    assert gallery.ids.tolist() == ([0, 2] if error else [0, 1, 2])
