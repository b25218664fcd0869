"""Random histories of a gallery in a file, compared with a dict."""

import contextlib
import copy
import pickle
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

import oracle
import truenear as tn
from gallery_files import contents

# So wide that the first segment has four rows, and short histories span several.
DIM = 1000
VECTORS = st.tuples(st.integers(-2, 2), st.integers(1, 3)).map(lambda pair: [*pair] * (DIM // 2))
NUMBERS = st.integers(-2, 12)
LABELS = st.sampled_from([None, "a", "b"])
BATCHES = st.dictionaries(NUMBERS, st.tuples(LABELS, VECTORS), min_size=1, max_size=5)
CHANGES = st.one_of(
    st.tuples(st.sampled_from(["add", "upsert", "remove", "relabel"]), BATCHES),
    st.tuples(st.sampled_from(["add_without_ids", "upsert_without_labels"]), BATCHES),
)


class Model:
    """Applies each change to a gallery, and to a dict from id to (label, vector)."""

    def __init__(self, id_type):
        self.id_type = id_type
        self.rows = {}
        self.next_id = 0

    def apply(self, gallery, action, batch):
        getattr(self, action)(gallery, {self.id_type(key): row for key, row in batch.items()})

    def store(self, batch):
        for key, row in batch.items():
            self.rows.pop(key, None)
            self.rows[key] = row
            if self.id_type is int:
                self.next_id = max(self.next_id, key + 1)

    def add(self, gallery, batch):
        labels, vectors = zip(*batch.values(), strict=True)
        if self.rows.keys() & batch.keys():
            with pytest.raises(tn.InputError):
                gallery.add(vectors, list(batch), labels)
        else:
            gallery.add(vectors, list(batch), labels)
            self.store(batch)

    def add_without_ids(self, gallery, batch):
        if self.id_type is int:
            labels, vectors = zip(*batch.values(), strict=True)
            expected = dict(enumerate(batch.values(), self.next_id))
            assert gallery.add(vectors, labels=labels).tolist() == list(expected)
            self.store(expected)

    def upsert(self, gallery, batch):
        labels, vectors = zip(*batch.values(), strict=True)
        gallery.upsert(vectors, list(batch), labels)
        self.store(batch)

    def upsert_without_labels(self, gallery, batch):
        gallery.upsert([vector for _, vector in batch.values()], list(batch))
        self.store({key: (self.rows.get(key, [None])[0], row[1]) for key, row in batch.items()})

    def remove(self, gallery, batch):
        held = [key for key in batch if key in self.rows]
        gallery.remove(held)
        for key in held:
            del self.rows[key]

    def relabel(self, gallery, batch):
        held = {key: (row[0], self.rows[key][1]) for key, row in batch.items() if key in self.rows}
        gallery.relabel(list(held), [label for label, _ in held.values()])
        self.rows.update(held)

    def copy(self):
        twin = copy.copy(self)
        twin.rows = dict(self.rows)
        return twin

    def check(self, gallery):
        assert contents(gallery) == [(key, *row) for key, row in self.rows.items()]
        query = np.resize([1, 2], DIM)
        vectors = np.reshape([vector for _, vector in self.rows.values()], (-1, DIM))
        ids, scores = oracle.ranking(vectors, query, gallery.metric, list(self.rows))
        result = gallery.search(query, 4)
        oracle.assert_same_bits(result.ids, result.scores, ids[:4], scores[:4])
        assert result.labels.tolist() == [self.rows[key][0] for key in ids[:4].tolist()]


class FileAgainstDict(RuleBasedStateMachine):
    def __init__(self, parent, metric, id_type):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory(dir=parent)
        self.path = Path(self.folder.name, "g.tn")
        self.writer = tn.create(self.path, DIM, metric)
        self.reader = tn.open(self.path)
        self.model, self.seen_by_reader = Model(id_type), Model(id_type)

    def teardown(self):
        self.writer.close()
        self.reader.close()
        self.folder.cleanup()

    @rule(changes=st.lists(CHANGES, min_size=1, max_size=3))
    def change(self, changes):
        for change in changes:
            self.model.apply(self.writer, *change)

    @rule(changes=st.lists(CHANGES, max_size=4), keep=st.booleans())
    def transaction(self, changes, keep):
        draft = self.model.copy()
        with contextlib.suppress(InterruptedError), self.writer.transaction():
            for change in changes:
                draft.apply(self.writer, *change)
            draft.check(self.writer)
            with tn.open(self.path) as outsider:
                self.model.check(outsider)
            if not keep:
                raise InterruptedError
            self.model = draft

    @rule()
    def compact(self):
        self.writer.compact()

    @rule(carry_on_from_it=st.booleans())
    def save(self, carry_on_from_it):
        snapshot = self.path.with_name("snapshot.tn")
        self.writer.save(snapshot)
        with tn.open(snapshot) as saved:
            self.model.check(saved)
        if carry_on_from_it:
            snapshot.replace(self.path)
            self.reopen()

    @rule()
    def reopen(self):
        self.writer.close()
        assert tn.verify(self.path) == tn.FileReport(len(self.model.rows), (), ())
        self.writer = tn.open(self.path, "r+")

    @rule()
    def refresh(self):
        self.reader.refresh()
        self.seen_by_reader = self.model.copy()

    @rule(change=CHANGES)
    def change_a_pickle(self, change):
        loaded, model = pickle.loads(pickle.dumps(self.writer)), self.model.copy()
        model.apply(loaded, *change)
        model.check(loaded)

    @invariant()
    def each_has_its_state(self):
        self.model.check(self.writer)
        self.seen_by_reader.check(self.reader)


@pytest.mark.parametrize("histories", [12, pytest.param(300, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("metric_name", "id_type"), [("cosine", int), ("l2", str)])
def test_a_file_behaves_like_a_dict(tmp_path, metric_name, id_type, histories):
    run_state_machine_as_test(
        lambda: FileAgainstDict(tmp_path, metric_name, id_type),
        settings=settings(max_examples=histories, stateful_step_count=25),
    )
