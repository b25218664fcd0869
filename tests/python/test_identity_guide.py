"""docs/identities.md and the example that it quotes."""

import re
import sys

import numpy as np

import truenear as tn
from processes import REPOSITORY, output_of

EXAMPLE = REPOSITORY / "examples/python/film.py"
GUIDE = (REPOSITORY / "docs/identities.md").read_text(encoding="utf-8")
QUOTES = re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL)


def test_film_example():
    assert output_of(sys.executable, EXAMPLE).splitlines() == [
        "nearest people: ['actor-7', 'actor-28', 'actor-22']",
        "threshold 0.35, which misses 0%",
        "['actor-1', None] ['match', 'threshold']",
        "[] []",
        "['actor-2', 'actor-1', None] ['match', 'match', 'taken']",
        "3 promoted",
        "tracks: ['actor-3', 'actor-4']",
        "612 pairs; (403, 3) neighbours; 100 clusters",
        "after erasing: [None]",
    ]


def test_the_guide_quotes_the_example():
    source = EXAMPLE.read_text(encoding="utf-8")
    assert QUOTES
    assert [quote for quote in QUOTES if quote not in source] == []


def test_the_recipe_for_erasing_leaves_no_trace(tmp_path):
    path = tmp_path / "people.tn"
    vectors = np.random.default_rng(0).standard_normal((4, 16), np.float32)
    traces = [b"actor-1", vectors[0].tobytes(), vectors[2].tobytes()]
    with tn.create(path, 16) as gallery:
        gallery.add(vectors[:2], labels=["actor-1", "actor-2"])
        gallery.annex.promote(vectors[2], "actor-1")
        gallery.annex.commit()
        gallery.annex.promote(vectors[3], "actor-1")
        assert all(trace in path.read_bytes() for trace in traces)
        exec(QUOTES[-1], {"gallery": gallery})
        assert gallery.identify(vectors, -1).labels.tolist() == ["actor-2"] * 4
    assert list(tmp_path.iterdir()) == [path]
    assert not any(trace in path.read_bytes() for trace in [*traces, vectors[3].tobytes()])
