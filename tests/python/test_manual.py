"""The manual: its programs print what its pages show, and its site has no broken link."""

import doctest
import gzip
import html
import json
import os
import re
import struct
import sys
from pathlib import Path

import numpy as np
import pytest

import truenear as tn
from processes import REPOSITORY, output_of, run, script_command

DOCS, EXAMPLES = REPOSITORY / "docs", REPOSITORY / "examples/python"
MKDOCS = (sys.executable, "-m", "mkdocs", "build")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working directory, in which commands find this environment's programs."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return tmp_path


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)
    assert found, f"{page} has no {language}"
    return found


def shell(script):
    return output_of("sh", "-ec", script)


def test_the_readme_runs(folder, rng):
    centres = rng.standard_normal((100, 384))
    vectors, names = np.tile(centres, (4, 1)), list(range(100)) * 4
    vectors[:-1] += rng.normal(0, 0.5, (399, 384))
    vectors[-1] = vectors[99]
    np.save("queries.npy", centres[:2])
    given = {"vectors": vectors, "names": names, "years": 2024, "queries": centres[:2]}
    exec(*blocks(REPOSITORY / "README.md", "python"), given)
    assert given["result"].labels[:, 0].tolist() == [0, 1]
    assert shell(blocks(REPOSITORY / "README.md", "sh")[-1]).splitlines()[1:] == [
        "99,399,1.0,99,99"
    ]
    assert len(Path("hits.csv").read_text().splitlines()) == 1 + 2 * 10


def test_the_first_five_minutes_go_as_shown(folder):
    page = DOCS / "start.md"
    session = doctest.DocTestParser().get_doctest("".join(blocks(page, "pycon")), {}, "", None, 0)
    assert doctest.DocTestRunner().run(session) == (0, len(session.examples))
    for block in blocks(page, "console"):
        command, _, shown = block.removeprefix("$ ").partition("\n")
        assert shell(command) == shown.strip()


@pytest.mark.parametrize(
    ("guide", "program"),
    [("semantic-search", "documents"), ("identities", "film"), ("deduplication", "deduplicate")],
)
def test_a_guide_shows_its_whole_program_and_what_that_prints(guide, program, folder):
    page, path = DOCS / f"guides/{guide}.md", EXAMPLES / f"{program}.py"
    sections = re.findall(r"\[start:(\w+)\]", path.read_text("utf-8"))
    includes = [f'--8<-- "examples/python/{program}.py:{name}"\n' for name in sections]
    assert blocks(page, "python") == includes
    assert output_of(sys.executable, path) == "".join(blocks(page, "text")).strip()


def test_the_commands_of_the_c_guide_build_programs_that_print_what_it_shows(folder):
    page = DOCS / "guides/c-and-cpp.md"
    (folder / "examples").symlink_to(REPOSITORY / "examples")
    assert shell("".join(blocks(page, "sh"))).endswith("".join(blocks(page, "text")).strip())


def test_the_recipe_for_erasing_leaves_no_trace(tmp_path):
    recipe = re.search(r"start:erase\]\n(.*?)#", (EXAMPLES / "film.py").read_text("utf-8"), re.S)[1]
    path = tmp_path / "people.tn"
    vectors = np.random.default_rng(0).standard_normal((4, 16), np.float32)
    traces = [b"actor-1", vectors[0].tobytes(), vectors[2].tobytes()]
    with tn.create(path, 16) as gallery:
        gallery.add(vectors[:2], labels=["actor-1", "actor-2"])
        gallery.annex.promote(vectors[2], "actor-1")
        gallery.annex.commit()
        gallery.annex.promote(vectors[3], "actor-1")
        assert all(trace in path.read_bytes() for trace in traces)
        exec(recipe, {"gallery": gallery})
        assert gallery.identify(vectors, -1).labels.tolist() == ["actor-2"] * 4
    assert list(tmp_path.iterdir()) == [path]
    assert not any(trace in path.read_bytes() for trace in [*traces, vectors[3].tobytes()])


@pytest.fixture
def images(tmp_path, rng):
    """A folder of random pictures, in the files of Fashion-MNIST."""
    for split, count in (("train", 200), ("t10k", 40)):
        content = struct.pack(">4I", 2051, count, 8, 8) + rng.bytes(count * 64)
        (tmp_path / f"{split}-images-idx3-ubyte.gz").write_bytes(gzip.compress(content))
    return tmp_path


def run_demo(images, change=""):
    """With one call to a turn, since the times do not matter here."""
    script = f"""
        import runpy
        from bench import timing
        timing.burst, timing.wait_until_idle = lambda call, seconds: call(), lambda: None
        {change}
        runpy.run_path({str(EXAMPLES / "demo.py")!r}, run_name="__main__")
    """
    return run(*script_command(script), images, cwd=REPOSITORY)


def test_the_demo_checks_the_answer_and_times_both(images):
    process = run_demo(images)
    assert process.returncode == 0, process.stderr
    assert "all 400 ids and scores agree with a float64 search" in process.stdout
    lines = re.findall(r"^ +(\d+)(?: +[\d.]+ \w+){2} +[\d.]+x$", process.stdout, re.M)
    assert lines == ["1", "40"]


def test_the_demo_fails_on_a_wrong_answer(images):
    wrong = "tn.Gallery.search = lambda g, queries, k, f=tn.Gallery.search: f(g, queries + 1, k)"
    process = run_demo(images, wrong)
    assert process.returncode == 1
    assert process.stderr.startswith("truenear is wrong: query 0")


def test_the_site_has_the_code_and_the_whole_reference(tmp_path):
    output_of(*MKDOCS, "--site-dir", tmp_path, cwd=REPOSITORY)
    index = json.loads((tmp_path / "search/search_index.json").read_text("utf-8"))["docs"]
    texts = {entry["location"].partition("#")[2]: html.unescape(entry["text"]) for entry in index}
    methods = [f"Gallery.{name}" for name in dir(tn.Gallery) if not name.startswith("_")]
    assert {f"truenear.{name}" for name in [*tn.__all__, *methods]} <= texts.keys()
    assert "gallery.remove(duplicates.ids)" in texts["keep-one-of-each"]
    assert "--threshold NUMBER" in texts["truenear-dedup"]


def test_a_broken_link_fails_the_site(tmp_path):
    (tmp_path / "mkdocs.yml").write_text(
        f"INHERIT: {REPOSITORY / 'mkdocs.yml'}\nnav: [index.md, changelog.md]\n"
    )
    (tmp_path / "scripts").symlink_to(REPOSITORY / "scripts")
    (tmp_path / "docs").mkdir()
    (tmp_path / "CHANGELOG.md").write_text("# Changelog\n")
    (tmp_path / "README.md").write_text("[link](docs/lost.md)\n")
    (tmp_path / "here.c").write_text("int here;\n")
    broken = ["gone.md", "index.md#gone", "../gone.c"]
    links = "".join(f"[link]({each})\n" for each in [*broken, "index.md#title", "../here.c"])
    (tmp_path / "docs/index.md").write_text(f"# Title\n\n{links}")
    process = run(*MKDOCS, cwd=tmp_path)
    assert process.returncode == 1
    reported = re.findall(r"WARNING.* contains a link '(.*?)'", process.stderr)
    assert sorted(reported) == sorted([*broken, "docs/lost.md"])
