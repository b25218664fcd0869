"""Results as tables: for pandas, Arrow, a terminal and a notebook."""

import numpy as np
import pytest

import truenear as tn

BIG = 2**60 + 1


@pytest.fixture
def gallery():
    gallery = tn.Gallery(1, "l2")
    gallery.add([[0], [1], [5]], ["a", "b", "<i>\x1b"], [BIG, None, 7])
    return gallery


def test_a_search_has_a_line_for_each_hit(gallery):
    found = gallery.search([[0], [5]], 2)
    assert found.to_arrow().to_pydict() == {
        "query": [0, 0, 1, 1],
        "rank": [1, 2, 1, 2],
        "id": ["a", "b", "<i>\x1b", "b"],
        "score": [0, 1, 0, 4],
        "label": [BIG, None, 7, None],
    }
    assert found.to_pandas()["label"].dropna().tolist() == [BIG, 7]
    assert (len(found), found[-1].scores.tolist(), found[0][1].id) == (2, [0, 4], "b")
    assert [hits.ids[0] for hits in found] == [hits.ids[0] for hits in found[:]] == ["a", "<i>\x1b"]
    with pytest.raises(IndexError):
        found[2]


def test_queries_are_named_as_the_call_knows_them(gallery):
    assert gallery.search([1], 1).to_pandas()["query"].tolist() == [0]
    assert gallery.search([1], 1)[0].ids.tolist() == ["b"]
    assert gallery.neighbors(1).to_pandas()["query"].tolist() == gallery.ids.tolist()
    hits = gallery.search_range([[0], [9], [5]], 1).to_pandas()
    assert (hits["query"].tolist(), hits["rank"].tolist()) == ([0, 0, 2], [1, 2, 1])
    assert gallery.identify([[0], [5]], 1, tracks=["x", "y"])[1].track == "y"


def test_a_match_is_indexed_by_query(gallery):
    known, unknown = gallery.identify([[0], [9]], 1)
    assert (known.label, known.reason, known.id) == (BIG, "match", "a")
    assert (unknown.label, unknown.reason, unknown.candidate) == (None, "threshold", 7)


def test_text_stays_text(gallery):
    found = gallery.search([5], 1)
    assert repr(found).splitlines() == [
        "SearchResult: 1 hit for 1 query",
        "query  rank       id  score  label",
        r"    0     1  <i>\x1b    0.0      7",
    ]
    assert r"<td>&lt;i&gt;\x1b</td>" in found._repr_html_()


@pytest.mark.parametrize("queries", [0, 50])
def test_every_result_is_a_table(rng, tmp_path, queries):
    rows = rng.standard_normal((400, 8))
    gallery = tn.Gallery(8)
    gallery.add(rows, labels=np.arange(400) // 2)
    np.save(tmp_path / "rows.npy", some := rows[:queries])
    calibration = gallery.calibrate()
    results = [
        (gallery.search(some, 3), 3 * queries),
        (gallery.search(some, 3, only_ids=[]), 0),
        (gallery.search_range(some, 0.99999), queries),
        (gallery.identify(some, 0.5), queries),
        (pairs := gallery.pairs(0.9), len(pairs.scores)),
        (gallery.cluster(0.9), 400),
        (calibration, 400),
        (calibration.suspects, len(calibration.suspects.ids)),
        (gallery.annex.promote(some, [0] * queries), queries),
        (tn.read(tmp_path / "rows.npy"), queries),
    ]
    for result, count in results:
        frame, table = result.to_pandas(), result.to_arrow()
        assert (len(frame), len(table), list(frame)) == (count, count, table.column_names)
        assert len(repr(result).splitlines()) == 2 + min(count, 21)
        assert result._repr_html_().count("<tr>") == 1 + min(count, 21)
