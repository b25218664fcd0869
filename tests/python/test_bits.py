"""Rows of bits, under Hamming and Jaccard distance."""

import pickle

import faiss as real
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import truenear as tn
import truenear.faiss as ours
from commands import run


def hashes(rng, count, dim, flips=3):
    """Booleans, of which the later half are copies of earlier rows with a few bits changed."""
    bits = rng.random((count, dim)) < 0.5
    half = count // 2
    bits[half:] = bits[rng.integers(half, size=count - half)]
    for _ in range(flips):
        bits[np.arange(half, count), rng.integers(dim, size=count - half)] ^= True
    return bits


def distances(left, right, metric):
    found = cdist(left, right, metric)
    return (np.rint(found * left.shape[1]) if metric == "hamming" else found).astype(np.float32)


@pytest.fixture(params=["hamming", "jaccard"])
def metric(request):
    return request.param


@pytest.mark.parametrize("dim", [8, 61, 256])
def test_distances_are_scipys_in_memory_and_in_files(metric, dim, rng, tmp_path):
    bits = hashes(rng, 400, dim)
    packed, wanted = np.packbits(bits, axis=1), distances(bits[:9], bits, metric)
    order = np.argsort(wanted, axis=1, kind="stable")[:, :20]
    with tn.create(tmp_path / "g.tn", dim, metric) as gallery:
        gallery.add(packed[:100])
        gallery.add(bits[100:])
        copy = pickle.loads(pickle.dumps(gallery))
    with tn.open(tmp_path / "g.tn") as opened:
        for gallery in (opened, copy):
            assert (gallery.dtype, gallery.dim) == ("bit", dim)
            assert np.array_equal(gallery.get(gallery.ids), packed)
            found = gallery.search(packed[:9], 20)
            assert np.array_equal(found.ids, order)
            assert np.array_equal(found.scores, np.take_along_axis(wanted, order, 1))
            assert np.array_equal(gallery.scores(bits[:9]), wanted)


@pytest.mark.parametrize("dim", [125, 128, 192, 256, 512, 1024, 2048])
def test_one_query_alone_finds_the_same(dim, rng):
    bits = hashes(rng, 1001, dim)
    gallery = tn.Gallery(dim, "hamming")
    gallery.add(bits)
    for query, wanted in zip(bits[:4], distances(bits[:4], bits, "hamming"), strict=True):
        order = np.argsort(wanted, kind="stable")
        assert np.array_equal(gallery.search(query, 30).ids, order[:30])
        within = gallery.search_range(query, wanted[order[30]]).ids
        assert np.array_equal(within, order[wanted[order] <= wanted[order[30]]])


@pytest.mark.parametrize(("dim", "threshold"), [(64, 0), (64, 3.5), (61, 4), (200, 6), (16, 5)])
def test_pairs_are_those_of_comparing_all(dim, threshold, rng):
    bits = hashes(rng, 3000, dim)
    bits[:40, : dim // 2] = False  # One hole is crowded.
    gallery = tn.Gallery(dim, "hamming")
    gallery.add(bits, labels=np.arange(3000) % 3)
    gallery.remove([5, 2000])
    is_near = np.triu(distances(bits, bits, "hamming") <= threshold, 1)
    absent = [5, 2000, *range(2, 3000, 3)]
    is_near[absent] = is_near[:, absent] = False
    wanted = sorted(zip(*np.nonzero(is_near), strict=True))

    def listed(pages):
        return sorted(x for page in pages for x in zip(page.left_ids, page.right_ids, strict=True))

    assert listed([gallery.pairs(threshold, exclude_labels=[2])]) == wanted
    assert listed(gallery.iter_pairs(threshold, exclude_labels=[2])) == wanted


def test_pairs_of_many_hashes_are_those_of_a_range_search(rng):
    packed = np.packbits(hashes(rng, 40_000, 64, flips=4), axis=1)
    gallery = tn.Gallery(64, "hamming")
    gallery.add(packed)
    hits, pairs = gallery.search_range(packed, 4).to_pandas(), gallery.pairs(4)
    hits = hits[hits["query"] < hits["id"]].sort_values(["score", "query", "id"])
    assert len(pairs) >= 20_000
    assert np.array_equal(hits[["query", "id"]].T, [pairs.left_ids, pairs.right_ids])


def test_identities_work_on_bits(rng):
    bits = hashes(rng, 200, 128)
    gallery = tn.Gallery(128, dtype="bit")
    gallery.add(bits[:100], labels=range(100))
    owners = distances(bits[100:], bits[:100], "hamming").argmin(axis=1)
    assert gallery.identify(bits[100:], 3).labels.tolist() == owners.tolist()
    assert not gallery.identify(~bits[:5], 3).known.any()
    with pytest.raises(tn.InputError, match="bits"):
        gallery.identify(bits[:2], 3, tracks=[0, 0])


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (np.zeros((1, 3), np.uint8), "12 bits take 2 bytes"),
        (np.array([[0, 1]], np.uint8), "past the last"),
        (np.array([[0, 300]]), "300 in column 1"),
        (np.full((1, 12), 0.5), "not a bit"),
    ],
)
def test_what_is_not_bits_is_refused(rows, words):
    gallery = tn.Gallery(12, "hamming")
    for call in (gallery.add, gallery.search):
        with pytest.raises(tn.InputError, match=words):
            call(rows)


@pytest.mark.parametrize(("metric", "dtype"), [("cosine", "bit"), ("hamming", "uint8")])
def test_bits_and_their_metrics_go_together(metric, dtype):
    with pytest.raises(tn.InputError, match=f"{metric}|{dtype}"):
        tn.Gallery(8, metric, dtype=dtype)


def test_a_back_end_without_a_kernel_says_so_and_auto_stays_on_the_cpu():
    assert tn.Gallery(64, "hamming").backend == "cpu"
    if not any(found.name == "blas" and found.available for found in tn.backends()):
        pytest.skip("no BLAS library is installed")
    with pytest.raises(tn.Error, match=r"blas.*bit"):
        tn.Gallery(64, "hamming", "blas")


def test_bytes_without_a_metric_are_a_question(rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    packed = np.packbits(hashes(rng, 50, 64), axis=1)
    np.save("h.npy", packed)
    with pytest.raises(tn.InputError, match="hamming"):
        tn.search(packed, packed)
    for command in ("add g.tn h.npy", "search h.npy h.npy", "dedup h.npy --threshold 0.9"):
        assert "--metric hamming" in run(command, 1).stderr
    run("add g.tn h.npy --metric hamming")
    wanted = tn.search(packed, packed, 3, metric="hamming")
    run("search g.tn h.npy -k 3 -o hits.csv")
    hits = np.genfromtxt("hits.csv", delimiter=",", names=True)
    assert np.array_equal(hits["id"], wanted.ids.ravel())
    assert np.array_equal(hits["score"], wanted.scores.ravel())
    run("export g.tn -o out.npy")
    assert np.array_equal(np.load("out.npy"), packed)


@pytest.mark.parametrize("is_mapped", [False, True])
def test_the_binary_index_stands_in_for_faiss(is_mapped, rng):
    packed = np.packbits(hashes(rng, 200, 64), axis=1)
    flat = [faiss.IndexBinaryFlat(64) for faiss in (ours, real)]
    mine, theirs = pair = (
        [ours.IndexBinaryIDMap2(flat[0]), real.IndexBinaryIDMap2(flat[1])] if is_mapped else flat
    )
    for index in pair:
        index.add_with_ids(packed, np.arange(200) * 2) if is_mapped else index.add(packed)
        assert index.remove_ids(np.array([4, 6])) == 2
    for k in (5, 210):
        np.testing.assert_array_equal(
            mine.search(packed[:9], k)[0], theirs.search(packed[:9], k)[0], strict=True
        )
    hits = [index.range_search(packed[:9], 24) for index in pair]
    assert np.array_equal(hits[0][0], hits[1][0])
    assert sorted(zip(*hits[0][1:], strict=True)) == sorted(zip(*hits[1][1:], strict=True))
    assert np.array_equal(mine.reconstruct(8), theirs.reconstruct(8))
    saved = real.serialize_index_binary(theirs)
    assert ours.serialize_index_binary(mine).tobytes() == saved.tobytes()
    assert np.array_equal(
        ours.deserialize_index_binary(saved).search(packed, 3), mine.search(packed, 3)
    )
