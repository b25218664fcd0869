"""`install()`, each time in a process of its own."""

import pickle
import sys
import textwrap

import faiss as real
import pytest

import truenear.faiss as ours
from faiss_twins import KINDS, twins
from processes import run, run_script

INSTALL = "import truenear.faiss\ntruenear.faiss.install()\n"
BEFORE = {
    "installed": "",
    "absent": """
        import importlib.machinery, importlib.util
        search = importlib.machinery.PathFinder.find_spec
        importlib.machinery.PathFinder.find_spec = (
            lambda name, *more: None if name == "faiss" else search(name, *more)
        )
        assert importlib.util.find_spec("faiss") is None
    """,
    "blocked": "import sys; sys.modules['faiss'] = None",
    "imported": "import faiss.contrib.datasets, faiss.contrib.inspect_tools",
    "called before": INSTALL,
}


def run_installed(script, before=""):
    return run_script("\n".join([textwrap.dedent(before), INSTALL, textwrap.dedent(script)]))


@pytest.mark.parametrize("state", BEFORE)
def test_every_way_to_import_gives_our_modules(state):
    script = """
        from importlib.util import find_spec

        print(*(bool(find_spec(f"faiss{end}")) for end in ("", ".contrib", ".contrib.datasets")))
        import faiss, faiss.loader, faiss.swigfaiss_avx2, faiss.contrib.inspect_tools
        from faiss import swigfaiss
        from faiss.contrib import exhaustive_search
        from faiss.contrib.exhaustive_search import knn_ground_truth
        from faiss.swigfaiss import IndexFlatIP
        import truenear.faiss.contrib.inspect_tools as tools

        print(faiss is faiss.loader is swigfaiss is faiss.swigfaiss_avx2 is truenear.faiss)
        print(faiss.contrib.inspect_tools is tools, IndexFlatIP is faiss.IndexFlatIP)
        print(knn_ground_truth is exhaustive_search.knn_ground_truth, tools.__spec__.name)
        try:
            import faiss.contrib.ondisk
        except ImportError as error:
            print(error.name)
    """
    assert run_installed(script, BEFORE[state]).splitlines() == [
        "True True False",
        "True",
        "True True",
        "True truenear.faiss.contrib.inspect_tools",
        "faiss.contrib.ondisk",
    ]


def test_whoever_has_imported_faiss_keeps_it_and_is_told():
    script = f"import faiss\n{INSTALL}print(faiss.index_factory(2, 'HNSW8').d)"
    process = run(sys.executable, "-c", script)
    assert process.stdout == "2\n"
    assert "FAISS was imported before" in process.stderr


def test_pickles_come_from_faiss_and_go_to_any_process(rng, tmp_path):
    theirs = [twins(*kind, rng)[1] for kind in KINDS]
    path = tmp_path / "indexes.pickle"
    path.write_bytes(pickle.dumps(theirs))
    run_installed(f"""
        import pathlib, pickle
        path = pathlib.Path({str(path)!r})
        path.write_bytes(pickle.dumps(pickle.loads(path.read_bytes())))
    """)
    for mine, original in zip(pickle.loads(path.read_bytes()), theirs, strict=True):
        assert ours.serialize_index(mine).tobytes() == real.serialize_index(original).tobytes()
