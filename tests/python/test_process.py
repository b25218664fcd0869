"""Signals, fork, exit, memory limits and old processors."""

import os
import platform
import shutil
import sys

import pytest

from processes import run_script

pytestmark = pytest.mark.heavy


def test_ctrl_c_ends_a_search(backend):
    # Left alone, this search would outlast the timeout by hours.
    output = run_script(f"""
        import os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        gallery = tn.Gallery(512, "dot", {backend!r}, threads=2)
        gallery.add(np.ones((50_000, 512), np.float32))
        queries = np.broadcast_to(np.float32(1), (2_000_000, 512))
        try:
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            gallery.search(queries, 1)
        except KeyboardInterrupt:
            print(len(gallery), gallery.search(queries[0], 2).ids)
    """)
    assert output == "50000 [0 1]"


def test_ctrl_c_undoes_an_add(backend):
    # The callback is C all the way, so the signal stays pending until the binding looks for it.
    output = run_script(f"""
        import _thread, functools, signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        send_sigint = functools.partial(next, iter(_thread.interrupt_main, "never"))
        gallery = tn.Gallery(512, "dot", {backend!r}, threads=1)
        gallery.add(np.ones(512))
        try:
            gallery.add(np.broadcast_to(np.float32(1), (1_000_000, 512)), progress=send_sigint)
        except KeyboardInterrupt:
            print(gallery.ids)
    """)
    assert output == "[0]"


def test_search_in_a_forked_child(backend):
    output = run_script(f"""
        import os, signal
        rows = np.random.default_rng(0).standard_normal((30_000, 128), np.float32)
        gallery = tn.Gallery(128, "l2", {backend!r}, threads=4)
        gallery.add(rows)
        before = gallery.search(rows[:32])
        if os.fork() == 0:
            signal.alarm(120)
            os._exit(0 if np.array_equal(gallery.search(rows[:32]).ids, before.ids) else 1)
        print(os.wait()[1], np.array_equal(gallery.search(rows[:32]).ids, before.ids))
    """)
    assert output == "0 True"


@pytest.mark.parametrize("query_count", [1, 1_000_000])
def test_exit_while_daemon_threads_search(query_count):
    output = run_script(f"""
        import sys, threading, time
        gallery = tn.Gallery(128, threads=2)
        gallery.add(np.random.default_rng(0).standard_normal((20_000, 128)))
        queries = np.broadcast_to(np.float32(1), ({query_count}, 128))
        running = threading.Semaphore(0)

        def search_for_ever():
            while True:
                gallery.search(queries, 1, progress=lambda share: running.release())
                running.release()

        class SlowExit:  # holds finalisation open, so that the threads meet it
            def __del__(self, sleep=time.sleep):
                sleep(0.3)

        sys.slow_exit = SlowExit()
        for _ in range(3):
            threading.Thread(target=search_for_ever, daemon=True).start()
            running.acquire()
        print("leaving")
    """)
    assert output == "leaving"


@pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_AS is enforced only on Linux")
def test_running_out_of_memory_changes_nothing(backend):
    output = run_script(f"""
        import pathlib, resource
        rows = np.random.default_rng(0).standard_normal((1000, 256), np.float32)
        gallery = tn.Gallery(256, "l2", {backend!r}, threads=1)
        gallery.add(rows)
        before = gallery.search(rows[:5])
        huge = np.broadcast_to(rows[0], (400_000, 256))
        huge_ids = np.arange(len(huge))

        pages = int(pathlib.Path("/proc/self/statm").read_text().split()[0])
        limit = pages * resource.getpagesize() + (100 << 20)
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        for call in (
            lambda: gallery.add(huge),
            lambda: gallery.upsert(huge, huge_ids),
            lambda: gallery.add(np.broadcast_to(1.0, huge.shape)),
            lambda: gallery.search(huge, 1000),
        ):
            try:
                call()
            except tn.Error as error:
                print(type(error).__name__)
            assert np.array_equal(gallery.get(gallery.ids), rows)
            assert np.array_equal(gallery.search(rows[:5]).scores, before.scores)
        print(gallery.add(rows[0]))
    """)
    assert output.split() == ["OutOfMemoryError"] * 4 + ["[1000]"]


@pytest.mark.slow
@pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64") or not shutil.which("qemu-x86_64"),
    reason="needs x86-64 Linux with qemu-x86_64",
)
def test_a_processor_without_avx_gives_the_same_bits(backend):
    script = f"""
        rows = np.random.default_rng(0).integers(-999, 999, (2000, 70)) / 7
        result = tn.search(rows, rows[:9], backend={backend!r})
        print(result.ids.tolist(), result.scores.tolist())
    """
    forcing = ("TRUENEAR_ISA", "OPENBLAS_CORETYPE")
    environment = {name: value for name, value in os.environ.items() if name not in forcing}
    # Nehalem is x86-64-v2, the oldest level that NumPy's own wheels run on.
    emulated = run_script(script, ("qemu-x86_64", "-cpu", "Nehalem"), env=environment)
    assert emulated == run_script(script)
