"""Filters on the surveys, hard negatives, streamed neighbours and duplicates."""

import csv
import io
import re

import numpy as np
import pyarrow.parquet as pq
import pytest

import oracle
import truenear as tn
from commands import run
from processes import REPOSITORY

COUNT = 240
LABELS = [None if row % 11 == 0 else "big" if row % 3 else f"l{row % 8}" for row in range(COUNT)]
FILTERS = [
    {"only_labels": ["big", None]},
    {"exclude_labels": ["big"]},
    {"exclude_labels": [None, "absent"], "exclude_ids": range(0, COUNT, 5)},
    {"only_ids": range(50, 200), "only_labels": ["big", "l1"], "exclude_labels": ["l1"]},
]


@pytest.fixture
def rows(rng):
    return rng.choice(np.array([-1, 1, 2], np.float32), (COUNT, 6))


@pytest.fixture
def gallery(rows, metric):
    gallery = tn.Gallery(6, metric)
    gallery.add(rows, labels=LABELS)
    return gallery


def passes(row, filters):
    return (
        row in filters.get("only_ids", [row])
        and LABELS[row] in filters.get("only_labels", LABELS)
        and row not in filters.get("exclude_ids", [])
        and LABELS[row] not in filters.get("exclude_labels", [])
    )


@pytest.mark.parametrize("filters", FILTERS)
def test_a_filtered_call_is_that_on_a_gallery_of_the_rows_that_pass(gallery, rows, filters):
    ids = [row for row in range(COUNT) if passes(row, filters)]
    part = tn.Gallery(6, gallery.metric)
    part.add(rows[ids], ids, [LABELS[row] for row in ids])
    threshold = part.neighbors(3).scores[0, 2]
    for name, *arguments in [
        ("search", rows[:5], 4),
        ("search_range", rows[:5], threshold),
        ("identify", rows[:5], threshold),
        ("neighbors", 4),
        ("pairs", threshold),
        ("duplicates", threshold),
        ("cluster", threshold),
    ]:
        found = getattr(gallery, name)(*arguments, **filters)
        assert found.to_pandas().equals(getattr(part, name)(*arguments).to_pandas()), name


def test_hard_negatives_leave_out_the_own_label(gallery, rows):
    found = gallery.neighbors(6, other_labels=True)
    for row, label in enumerate(LABELS):
        others = [i for i in range(COUNT) if i != row and (label is None or LABELS[i] != label)]
        ids, scores = oracle.ranking(rows[others], rows[row], gallery.metric, others)
        oracle.assert_same_bits(found.ids[row], found.scores[row], ids[:6], scores[:6])


def test_pages_of_neighbors_make_up_the_whole(rng):
    gallery = tn.Gallery(2, "l2")
    gallery.add(rng.random((5000, 2)))
    pages = list(gallery.iter_neighbors(900))
    assert len(pages) > 1
    assert np.array_equal(np.concatenate([page.query_ids for page in pages]), gallery.ids)
    assert np.array_equal(np.vstack([page.ids for page in pages]), gallery.neighbors(900).ids)

    pages = gallery.iter_neighbors(900)
    next(pages)
    gallery.remove([0])
    with pytest.raises(tn.InputError, match="pages were being read"):
        next(pages)


def test_a_row_is_a_duplicate_only_of_a_row_that_is_kept(gallery, rows):
    threshold = gallery.neighbors(8).scores[0, 7]
    least = oracle.goodness(threshold, gallery.metric)
    kept, drops, clashes = [], [], []
    for row, label in enumerate(LABELS):
        ranked = zip(*oracle.ranking(rows[kept], rows[row], gallery.metric, kept), strict=True)
        near = [(row, *hit) for hit in ranked if oracle.goodness(hit[1], gallery.metric) >= least]
        if own := [hit for hit in near if LABELS[hit[1]] == label]:
            drops.append(own[0])
        else:
            kept.append(row)
            clashes += near[:1]
    found = gallery.duplicates(threshold)
    assert drops
    for lines, wanted in ((found, drops), (found.clashes, clashes)):
        assert list(zip(lines.ids, lines.kept_ids, lines.scores, strict=True)) == wanted


def test_the_neighbors_command_prints_the_graph(gallery, tmp_path):
    gallery.save(tmp_path / "g.tn")
    text = run(f"neighbors {tmp_path}/g.tn -k 2 --other-labels --exclude-label l1").stdout
    wanted = gallery.neighbors(2, other_labels=True, exclude_labels=["l1"]).to_pandas()
    lines = [[int(line["query"]), int(line["id"])] for line in csv.DictReader(io.StringIO(text))]
    assert lines == wanted[["query", "id"]].to_numpy().tolist()


@pytest.mark.parametrize("language", ["sh", "python"])
def test_the_guide_leads_from_shards_to_a_graph(language, rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shards").mkdir()
    rows = rng.standard_normal((60, 768)).astype(np.float16)
    for number, shard in ((2, rows[:40]), (10, rows[30:])):
        np.save(f"shards/part-{number}.npy", shard)
    np.save("hashes.npy", np.packbits(rows[[0, 1, 0], :64] > 0, axis=1))
    guide = (REPOSITORY / "docs/large-collections.md").read_text(encoding="utf-8")
    for block in re.findall(rf"```{language}\n(.*?)```", guide, re.DOTALL):
        if language == "python":
            exec(block, {})
            continue
        for line in block.splitlines():
            run(line.removeprefix("truenear "))
    graph = pq.read_table(sorted(tmp_path.glob("graph*.parquet")))
    kept = np.r_[:40, 50:70]
    assert graph["id"].to_pylist() == kept[tn.search(rows, rows, 11).ids[:, 1:]].ravel().tolist()
