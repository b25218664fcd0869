"""Random histories of changes, compared with a dict."""

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

import oracle
import truenear as tn

DIM = 3
VECTORS = st.lists(st.integers(-2, 2), min_size=DIM, max_size=DIM).filter(any)
IDS = st.integers(-3, 15)
LABELS = st.sampled_from([None, "a", "b"])
BATCHES = st.lists(
    st.tuples(IDS, VECTORS, LABELS), min_size=1, max_size=5, unique_by=lambda r: r[0]
)


class GalleryAgainstDict(RuleBasedStateMachine):
    def __init__(self, metric, backend):
        super().__init__()
        self.gallery = tn.Gallery(DIM, metric, backend)
        self.vectors = {}
        self.labels = {}
        self.next_id = 0

    def store(self, ids, vectors, labels):
        for row_id, vector, label in zip(ids, vectors, labels, strict=True):
            self.vectors.pop(row_id, None)
            self.vectors[row_id] = vector
            self.labels[row_id] = label
            self.next_id = max(self.next_id, row_id + 1)

    @rule(batch=BATCHES)
    def add(self, batch):
        ids, vectors, labels = zip(*batch, strict=True)
        if self.vectors.keys() & ids:
            with pytest.raises(tn.InputError):
                self.gallery.add(vectors, ids, labels)
        else:
            self.gallery.add(vectors, ids, labels)
            self.store(ids, vectors, labels)

    @rule(vectors=st.lists(VECTORS, max_size=3))
    def add_without_ids(self, vectors):
        ids = self.gallery.add(vectors).tolist()
        assert ids == list(range(self.next_id, self.next_id + len(vectors)))
        self.store(ids, vectors, [None] * len(ids))

    @rule(batch=BATCHES, keep_labels=st.booleans())
    def upsert(self, batch, keep_labels):
        ids, vectors, labels = zip(*batch, strict=True)
        self.gallery.upsert(vectors, ids, None if keep_labels else labels)
        self.store(ids, vectors, [self.labels.get(i) for i in ids] if keep_labels else labels)

    @rule(ids=st.sets(IDS))
    def remove(self, ids):
        if not ids <= self.vectors.keys():
            with pytest.raises(tn.InputError):
                self.gallery.remove(ids)
        held = ids & self.vectors.keys()
        self.gallery.remove(held)
        for row_id in held:
            del self.vectors[row_id], self.labels[row_id]

    @rule(changes=st.dictionaries(IDS, LABELS))
    def relabel(self, changes):
        held = {row_id: label for row_id, label in changes.items() if row_id in self.vectors}
        self.gallery.relabel(held.keys(), held.values())
        self.labels.update(held)

    @rule(
        query=VECTORS,
        k=st.integers(1, 8),
        only_ids=st.none() | st.lists(IDS),
        only_labels=st.none() | st.lists(LABELS),
        exclude_ids=st.lists(IDS),
    )
    def search(self, query, k, only_ids, only_labels, exclude_ids):
        eligible = [
            row_id
            for row_id, label in self.labels.items()
            if (only_ids is None or row_id in only_ids)
            and (only_labels is None or label in only_labels)
            and row_id not in exclude_ids
        ]
        rows = np.reshape([self.vectors[row_id] for row_id in eligible], (-1, DIM))
        ids, scores = oracle.ranking(rows, query, self.gallery.metric, eligible)
        result = self.gallery.search(query, k, only_ids, only_labels, exclude_ids)
        oracle.assert_same_bits(result.ids, result.scores, ids[:k], scores[:k])
        assert result.labels.tolist() == [self.labels[row_id] for row_id in ids[:k]]

    @invariant()
    def contents_agree(self):
        ids = list(self.vectors)
        assert len(self.gallery) == len(ids)
        assert self.gallery.ids.tolist() == ids
        assert self.gallery.labels.tolist() == [self.labels[row_id] for row_id in ids]
        assert self.gallery.get(ids).tolist() == list(self.vectors.values())


@pytest.mark.heavy
def test_a_gallery_behaves_like_a_dict(metric, backend):
    run_state_machine_as_test(
        lambda: GalleryAgainstDict(metric, backend),
        settings=settings(max_examples=15, stateful_step_count=30),
    )
