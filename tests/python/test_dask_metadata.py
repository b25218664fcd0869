"""Metadata in shards."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest

import truenear as tn
from truenear.dask import ShardedGallery

VECTORS = np.random.default_rng(0).normal(size=(30, 4)).astype(np.float32)
# The first shard lacks a column, and has only integers in the other.
ROWS = [{"n": row % 4} if row < 10 else {"n": row % 4 / 2, "title": str(row)} for row in range(30)]
WHERE = {"$or": [{"n": {"$gte": 1.5}}, {"title": "12"}]}


@pytest.mark.parametrize("source", ["array", "files"])
def test_shards_answer_as_one_gallery(client, tmp_path, source):
    one = tn.Gallery(4)
    one.add(VECTORS, labels=np.arange(30) % 5, metadata=ROWS)
    if source == "array":
        chunks = da.from_array(VECTORS, (10, 4))
        sharded = ShardedGallery.from_array(chunks, labels=one.labels, metadata=ROWS, client=client)
    else:
        for first in (0, 10, 20):
            span = slice(first, first + 10)
            frame = pd.DataFrame(ROWS[span]).assign(
                vector=list(VECTORS[span]), label=one.labels[span]
            )
            frame.to_parquet(tmp_path / f"{first}.parquet")
        sharded = ShardedGallery.from_files(tmp_path, client=client)
    with sharded:
        assert (sharded.columns, sharded.count(WHERE)) == (one.columns, one.count(WHERE))
        assert sharded.get_metadata([29, 0]) == [ROWS[29], ROWS[0]]
        for call in (
            lambda gallery: gallery.search(VECTORS[:3], 4, where=WHERE),
            lambda gallery: gallery.search_range(VECTORS[:3], 0, where=WHERE),
            lambda gallery: gallery.identify(VECTORS[:3], 0.5, where=WHERE),
            lambda gallery: gallery.neighbors(2, where=WHERE),
            lambda gallery: gallery.pairs(0, where=WHERE),
        ):
            assert call(sharded).to_arrow() == call(one).to_arrow()
        with pytest.raises(tn.InputError, match="column 'title' compares strings"):
            sharded.search(VECTORS[0], where={"title": 12})


def test_shards_must_agree_in_their_types(client):
    with pytest.raises(tn.InputError, match="type of the column 'n'"):
        ShardedGallery.from_array(
            da.ones((2, 4), chunks=1), metadata={"n": [1, "a"]}, client=client
        )
