"""The library's messages in Python's `logging`."""

import logging
import sys
import textwrap
import threading

import numpy as np
import pytest

import truenear as tn
from processes import environment, run, script_command

LOGGER = logging.getLogger("truenear")
# For calling the library without the binding, as another extension would.
OPEN_LIBRARY = """
import ctypes
library = ctypes.CDLL(tn._core.__file__)  # a look-up also searches what it links to
"""


def streams_of(source, prelude="", **variables):
    command = script_command(prelude + textwrap.dedent(source))
    process = run(*command, env=environment(**variables))
    assert process.returncode == 0, process.stderr
    return process.stdout, process.stderr


@pytest.fixture
def on_message(caplog):
    """Adds a handler that calls a function with each record."""
    caplog.set_level(logging.INFO, "truenear")
    handler = logging.Handler()

    def install(function):
        handler.emit = function
        LOGGER.addHandler(handler)

    yield install
    LOGGER.removeHandler(handler)


def test_the_level_of_the_logger_decides(caplog):
    for level, count in ((logging.WARNING, 0), (logging.INFO, 1), (logging.ERROR, 0)):
        caplog.clear()
        caplog.set_level(level, "truenear")
        caplog.handler.setLevel(logging.NOTSET)
        tn.Gallery(2, backend="reference")
        assert len(caplog.records) == count


def test_a_record_names_the_back_end_and_the_calling_thread(caplog):
    caplog.set_level(logging.INFO, "truenear")
    thread = threading.Thread(target=tn.Gallery, args=(2, "dot", "reference"), name="maker")
    thread.start()
    thread.join()
    (record,) = caplog.records
    assert (record.name, record.levelname, record.threadName) == ("truenear", "INFO", "maker")
    assert "reference" in record.getMessage()


def test_a_handler_that_raises_fails_no_call(on_message, monkeypatch):
    reported = []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: reported.append(report.exc_type))
    on_message(lambda record: 1 / 0)
    assert tn.Gallery(2, backend="cpu").add([1, 2]).tolist() == [0]
    assert reported == [ZeroDivisionError]


def test_ctrl_c_in_a_handler_is_not_lost():
    output, _ = streams_of("""
        import logging, signal, time
        signal.signal(signal.SIGINT, signal.default_int_handler)
        logging.basicConfig(level=logging.INFO)
        logging.root.handlers[0].emit = lambda record: signal.raise_signal(signal.SIGINT)
        try:
            tn.Gallery(2, backend="cpu")
            time.sleep(0)
        except KeyboardInterrupt:
            print("interrupted")
    """)
    assert output == "interrupted\n"


def test_a_handler_may_use_the_library(junk_plugin):
    output, _ = streams_of(
        """
        import logging
        logging.basicConfig(level=logging.INFO)
        logging.root.handlers[0].emit = lambda record: print(tn.backends()[0].available)
        tn.backends()
        """,
        TRUENEAR_PLUGIN_PATH=junk_plugin.parent,
    )
    assert set(output.split()) == {"True"}


@pytest.mark.parametrize(
    ("level", "shown"),
    [
        ("off", set()),
        ("error", set()),
        ("", {"warn"}),
        ("warn", {"warn"}),
        ("info", {"warn", "info"}),
    ],
)
def test_the_variable_works_with_no_logging_set_up(level, shown):
    output, errors = streams_of(
        "tn.backends(); tn.Gallery(2)", TRUENEAR_LOG=level, TRUENEAR_PLUGIN_PATH="relative"
    )
    assert output == ""
    assert {line.split(": ")[1] for line in errors.splitlines()} == shown


def test_a_message_shows_once_when_logging_is_set_up():
    output, errors = streams_of(
        """
        import logging, sys
        logging.basicConfig(stream=sys.stdout)
        tn.Gallery(2, backend="reference")
        """,
        TRUENEAR_LOG="debug",
    )
    assert (output.count("INFO:truenear:"), errors) == (1, "")


def test_the_variable_works_in_the_command_line(tmp_path):
    np.save(tmp_path / "one.npy", [1])
    search = ("-m", "truenear", "search", "one.npy", "one.npy", "--backend", "reference")
    process = run(sys.executable, *search, cwd=tmp_path, env=environment(TRUENEAR_LOG="info"))
    assert process.stdout.splitlines()[1:] == ["0,1,0,1.0,"]
    assert process.stderr.startswith("truenear: info: ")
    assert "reference" in process.stderr


def test_a_thread_that_python_never_saw_can_log(junk_plugin):
    output, _ = streams_of(
        """
        import logging, sys
        logging.basicConfig(level=logging.INFO, stream=sys.stdout)
        system, thread, found = ctypes.CDLL(None), ctypes.c_void_p(), ctypes.c_void_p()
        system.pthread_create(ctypes.byref(thread), None, library.tn_backends, ctypes.byref(found))
        system.pthread_join(thread, None)
        """,
        OPEN_LIBRARY,
        TRUENEAR_PLUGIN_PATH=junk_plugin.parent,
    )
    assert any(line.startswith("INFO:truenear:") and "junk" in line for line in output.splitlines())


def test_exit_while_daemon_threads_log():
    output, _ = streams_of(
        """
        import logging, sys, threading, time
        logging.basicConfig(level=logging.INFO)
        logging.root.handlers[0].handle = lambda record: (logged.set(), time.sleep(0.01))

        def create_directly():
            gallery = ctypes.c_void_p()
            library.tn_gallery_new(ctypes.c_size_t(2), 0, None, ctypes.byref(gallery))
            library.tn_gallery_free(gallery)

        def repeat(create):
            while True:
                create()

        class SlowExit:  # holds finalisation open, so that the threads meet it
            def __del__(self, sleep=time.sleep):
                sleep(0.1)

        sys.slow_exit = SlowExit()
        logged = threading.Event()
        for create in (create_directly, lambda: tn.Gallery(2)):
            logged.clear()
            threading.Thread(target=repeat, args=(create,), daemon=True).start()
            logged.wait()
        print("leaving")
        """,
        OPEN_LIBRARY,
    )
    assert output == "leaving\n"
