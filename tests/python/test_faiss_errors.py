"""What truenear.faiss refuses, and what it does not have."""

import itertools

import faiss as real
import numpy as np
import pytest

import truenear as tn
import truenear.faiss as ours
from faiss_twins import DIM, twins

ONE = np.ones((1, DIM), np.float32)


@pytest.mark.parametrize(
    ("description", "call", "message"),
    [
        ("Flat", lambda index: index.add_with_ids(ONE, np.array([1])), "IndexIDMap"),
        ("Flat", lambda index: index.reconstruct(30), "id 30 is not in"),
        ("Flat", lambda index: index.reconstruct(-1), "id -1 is not in"),
        ("Flat", lambda index: index.reconstruct_n(28, 3), "id 30 is not in"),
        ("Flat", lambda index: index.reconstruct_n(0, 31), "ni=31"),
        ("IDMap,Flat", lambda index: index.add(ONE), "add_with_ids"),
        ("IDMap,Flat", lambda index: index.reconstruct(1), "IndexIDMap2"),
        ("IDMap2,Flat", lambda index: index.reconstruct(77), "id 77 is not in"),
    ],
)
def test_runtime_errors_of_faiss_are_runtime_errors_here(rng, description, call, message):
    mine, theirs = twins(description, ours.METRIC_L2, rng)
    with pytest.raises(RuntimeError):
        call(theirs)
    with pytest.raises(RuntimeError, match=message) as caught:
        call(mine)
    assert isinstance(caught.value, tn.InputError)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index: index.search(ONE[0], 1), "reshape"),
        (lambda index: index.search(ONE[:, 1:], 1), "dimension 7"),
        (lambda index: index.train(ONE[:, 1:]), "dimension 7"),
        (lambda index: index.search(ONE, 0), "k must"),
        (lambda index: index.search(ONE, 2, D=np.zeros((1, 2))), "D must be a writable float32"),
        (lambda index: index.search(ONE, 1, params=real.SearchParameters()), "params must"),
        (lambda index: index.range_search(ONE, np.nan), "NaN"),
        (lambda index: index.add_with_ids(ONE, [1, 2]), "1 vectors but 2 ids"),
        (lambda index: index.add_with_ids(ONE, ["a"]), "Gallery"),
        (lambda index: index.add_with_ids(ONE * np.nan, [1]), "row 0"),
        (lambda index: index.remove_ids(real.IDSelectorAll()), "IDSelectorAll"),
        (lambda index: index.reconstruct([1, 2]), "one integer"),
        (lambda index: index.merge_from(index), "into itself"),
        (lambda index: index.merge_from(ours.IndexFlatL2(DIM)), "without an id map"),
        (lambda index: index.index.merge_from(ours.clone_index(index)), "with an id map"),
        (lambda index: index.index.merge_from(ours.IndexFlatIP(DIM)), "metric 0"),
        (lambda index: index.index.merge_from(ours.IndexFlatL2(2)), "dimension 2"),
        (lambda index: index.index.merge_from(ours.IndexFlatL2(DIM), 5), "add_id"),
        (lambda index: index.merge_from(ours.clone_index(index), 2**63 - 1), "range of int64"),
        (lambda index: index.add_sa_codes(np.zeros((1, 3), np.uint8), [1]), r"\(n, 32\)"),
        (lambda index: index.add_sa_codes(np.full((1, 32), 255, np.uint8), [1]), "row 0"),
        (lambda index: index.index.permute_entries([0] * 30), "each of the 30 positions"),
        (lambda index: index.index.codes.resize(0), "read-only copy"),
        (lambda index: index.id_map.at(30), "position 30"),
        (lambda index: index.check_consistency(), "repeat the id"),
        (lambda index: setattr(index, "ntotal", 3), "has 30 vectors"),
        (lambda index: ours.copy_array_to_vector(ONE[0], index.id_map), "1-D int64"),
        (lambda index: ours.rev_swig_ptr(index.index.get_xb(), 241), "240 values"),
        (lambda index: ours.write_index(index, ours.PyCallbackIOWriter("name")), "callable"),
        (lambda index: ours.read_index(ours.PyCallbackIOReader(str)), "at most 4 bytes"),
        (lambda index: ours.index_cpu_to_all_gpus(None), "one of truenear.faiss"),
        (lambda index: ours.IndexIDMap(index.index), "must be empty"),
        (lambda index: ours.IDSelectorBatch(3, np.arange(2)), "n is 3"),
        (lambda index: ours.IDSelectorBitmap(np.ones(3, bool)), "packbits"),
        (lambda index: ours.normalize_L2(np.ones((1, 2))), "float64"),
        (lambda index: ours.normalize_L2(np.broadcast_to(ONE, ONE.shape)), "read-only"),
        (lambda index: ours.serialize_index(real.IndexFlatL2(2)), "one of truenear.faiss"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(rng, call, message):
    mine, theirs = twins("IDMap2,Flat", ours.METRIC_L2, rng)
    with pytest.raises(tn.InputError, match=message):
        call(mine)
    assert np.array_equal(ours.serialize_index(mine), real.serialize_index(theirs))


@pytest.mark.parametrize(
    "call",
    [
        lambda index: index.search(ONE, -5),
        lambda index: index.search(ONE[:, 1:], 1),
        lambda index: index.add_with_ids(ONE, np.arange(2)),
    ],
)
def test_failed_assertions_of_faiss_are_assertion_errors_here(rng, call):
    for index in twins("IDMap,Flat", ours.METRIC_L2, rng):
        with pytest.raises(AssertionError):
            call(index)


@pytest.mark.parametrize("failing_step", [0, 1])
@pytest.mark.parametrize("merging", [False, True])
def test_a_change_that_fails_halfway_is_undone(rng, monkeypatch, failing_step, merging):
    index, other = (twins("IDMap2,Flat", ours.METRIC_L2, rng)[0] for _ in range(2))

    def state():
        return [(ours.serialize_index(each), each.search(ONE, 70)) for each in (index, other)]

    before, steps, extend = state(), itertools.count(), ours.Int64Vector.extend

    def failing(vector, values):
        if next(steps) == failing_step:
            raise KeyboardInterrupt
        extend(vector, values)

    monkeypatch.setattr(ours.Int64Vector, "extend", failing)
    with pytest.raises(KeyboardInterrupt):
        index.merge_from(other) if merging else index.add_with_ids(ONE, [99])
    np.testing.assert_equal(state(), before)
    index.add_with_ids(2 * ONE, [77])
    assert index.search(2 * ONE, 1)[1] == 77


def test_changing_the_wrapped_index_is_noticed(rng):
    index = twins("IDMap,Flat", ours.METRIC_L2, rng)[0]
    index.index.remove_ids([0])
    for call in (lambda: index.search(ONE, 1), lambda: ours.serialize_index(index)):
        with pytest.raises(tn.InputError, match="changed directly"):
            call()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ours.IndexIVFFlat, AttributeError, "does not support 'IndexIVFFlat'.*IndexFlatIP"),
        (lambda: ours.IndexFlatL2(2).nprobe, AttributeError, "does not support 'nprobe'"),
        (lambda: ours.IndexShards(2).remove_ids([1]), NotImplementedError, "ask its members"),
        (lambda: ours.IndexFlat(2, ours.METRIC_L1), NotImplementedError, "metric 2"),
        (lambda: ours.index_factory(2, "IVF4,Flat"), NotImplementedError, "'IVF4,Flat'"),
        (lambda: ours.IndexIDMap(real.IndexFlatL2(2)), NotImplementedError, "only a flat index"),
    ],
)
def test_what_is_not_supported_says_so(call, error, message):
    with pytest.raises(error, match=message):
        call()
