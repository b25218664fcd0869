"""`tn.read` and `tn.read_batches` on every format, each written by its own library."""

import json
import pickle
import sys
import tracemalloc

import faiss
import h5py
import ml_dtypes
import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from safetensors.numpy import save_file

import truenear as tn
from truenear._readers.opening import open_source
from truenear._readers.settings import Settings

# Small whole numbers, which every format holds exactly.
VECTORS = np.float32(np.random.default_rng(0).integers(0, 100, (23, 5)))
IDS, LABELS = np.arange(23) * 3 + 100, np.arange(23) % 4


def write_vecs(dtype):
    def write(path, vectors):
        length = np.int32(vectors.shape[1]).tobytes()
        path.write_bytes(b"".join(length + row.astype(dtype).tobytes() for row in vectors))

    return write


def write_bin(dtype):
    return lambda path, vectors: path.write_bytes(
        np.uint32(vectors.shape).tobytes() + vectors.astype(dtype).tobytes()
    )


def named(vectors):
    return {"embedding": vectors, "id": np.arange(len(vectors)) * 3 + 100} | {
        "label": np.arange(len(vectors)) % 4
    }


def table(vectors):
    return pa.table(named(vectors) | {"embedding": list(vectors)})


def write_arrow(new_writer):
    def write(path, vectors):
        with new_writer(str(path), table(vectors).schema) as writer:
            writer.write_table(table(vectors), max_chunksize=10)

    return write


def write_hdf5(path, vectors):
    with h5py.File(path, "w") as file:
        file.update(named(vectors))


def write_faiss(path, vectors):
    index = faiss.IndexIDMap(faiss.IndexFlatIP(vectors.shape[1]))
    index.add_with_ids(vectors, named(vectors)["id"])
    faiss.write_index(index, str(path))


def write_gallery(path, vectors):
    with tn.create(path, vectors.shape[1], "l2") as gallery:
        gallery.add(*named(vectors).values())


def write_json_lines(path, vectors):
    path.write_text("".join(json.dumps(row) + "\n" for row in table(vectors).to_pylist()))


def write_csv(path, vectors):
    keys = named(vectors)
    pd.DataFrame(vectors).assign(id=keys["id"], label=keys["label"]).to_csv(path)


# How to write each, and how many of ids and labels it holds.
FORMATS = {
    "npy": (np.save, 0),
    "npz": (lambda path, vectors: np.savez_compressed(path, **named(vectors)), 2),
    "fvecs": (write_vecs("f4"), 0),
    "bvecs": (write_vecs("u1"), 0),
    "ivecs": (write_vecs("i4"), 0),
    "fbin": (write_bin("f4"), 0),
    "u8bin": (write_bin("u1"), 0),
    "i8bin": (write_bin("i1"), 0),
    "safetensors": (lambda path, vectors: save_file(named(vectors), path), 2),
    "parquet": (lambda path, vectors: pq.write_table(table(vectors), path, 1000), 2),
    "arrow": (write_arrow(pa.ipc.new_file), 2),
    "arrows": (write_arrow(pa.ipc.new_stream), 2),
    "h5": (write_hdf5, 2),
    "faiss": (write_faiss, 1),
    "tn": (write_gallery, 2),
    "jsonl": (write_json_lines, 2),
    "csv": (write_csv, 2),
}


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(folder, suffix, vectors=VECTORS):
    path = folder / f"rows.{suffix}"
    FORMATS[suffix][0](path, vectors)
    return path


def listed(keys):
    return None if keys is None else keys.tolist()


@pytest.mark.parametrize("suffix", FORMATS)
def test_whole_and_in_batches(tmp_path, suffix):
    path, shares = written(tmp_path, suffix), []
    rows = tn.read(path)
    assert rows.vectors.dtype == (np.int32 if suffix == "ivecs" else np.float32)
    assert np.array_equal(rows.vectors, VECTORS)
    expected = [IDS.tolist(), LABELS.tolist()][: FORMATS[suffix][1]]
    assert [listed(rows.ids), listed(rows.labels)] == [*expected, None, None][:2]
    assert rows.metric == {"faiss": "dot", "tn": "l2"}.get(suffix)

    renamed = path.rename("data")
    batches = list(tn.read_batches(renamed, 7, format=suffix, progress=shares.append))
    assert max(map(len, batches)) == 7
    assert np.array_equal(np.concatenate([batch.vectors for batch in batches]), VECTORS)
    for batch in batches:
        span = slice(batch.first_row, batch.first_row + len(batch))
        assert listed(batch.ids) == (None if rows.ids is None else listed(rows.ids[span]))
    assert (shares, shares[-1]) == (sorted(shares), 1)
    assert len(shares) >= len(batches)


@pytest.mark.parametrize("suffix", [name for name in FORMATS if name != "tn"])
def test_a_cut_file_is_an_error_that_names_it(tmp_path, suffix):
    path = written(tmp_path, suffix)
    whole = path.read_bytes()
    for length in (0, 3, len(whole) // 2 + 1, len(whole) - 11):
        path.write_bytes(whole[:length])
        if (suffix, length) != ("csv", 3):
            with pytest.raises(tn.FileError, match=path.name):
                tn.read(path)


@pytest.mark.parametrize(
    "suffix", ["npy", "npz", "fvecs", "fbin", "safetensors", "h5", "faiss", "jsonl", "csv"]
)
def test_batches_take_far_less_memory_than_the_file(tmp_path, suffix):
    vectors = np.random.default_rng(0).random((4000, 64), np.float32)
    batches = tn.read_batches(written(tmp_path, suffix, vectors), 20)
    next(batches)
    tracemalloc.start()
    try:
        assert sum(map(len, batches)) == len(vectors) - 20
        assert tracemalloc.get_traced_memory()[1] < vectors.nbytes / 4
    finally:
        tracemalloc.stop()


def test_one_huge_row_group_is_not_read_whole():
    vectors = np.random.default_rng(0).random((20_000, 256), np.float32)
    column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), 256)
    pq.write_table(pa.table({"v": column}), "rows.parquet", use_dictionary=False)
    before = pa.total_allocated_bytes()
    peak = max(pa.total_allocated_bytes() for _ in tn.read_batches("rows.parquet", 100))
    assert peak - before < vectors.nbytes / 4


@pytest.mark.parametrize("suffix", ["npy", "npz", "parquet", "arrow", "h5", "faiss", "tn"])
def test_a_signature_tells_the_format(tmp_path, suffix):
    assert np.array_equal(tn.read(written(tmp_path, suffix).rename("rows.dat")).vectors, VECTORS)


@pytest.mark.parametrize(
    ("suffix", "module", "extra"),
    [
        ("h5", "h5py", "hdf5"),
        ("safetensors", "safetensors", "safetensors"),
    ],
)
def test_a_missing_extra_names_its_install_command(tmp_path, monkeypatch, suffix, module, extra):
    path = written(tmp_path, suffix)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(tn.MissingExtraError, match=rf"pip install 'truenear\[{extra}\]'"):
        tn.read(path)


class Trap:
    def __reduce__(self):
        return open, ("unpickled", "w")


def test_nothing_is_unpickled(tmp_path):
    traps = np.array([Trap()] * len(VECTORS))
    np.save("a.npy", traps)
    np.savez("b.npz", vectors=VECTORS, ids=traps)
    (tmp_path / "c.pkl").write_bytes(pickle.dumps(Trap()))
    for name in ("a.npy", "b.npz", "c.pkl"):
        with pytest.raises(tn.FileError, match="never loaded"):
            tn.read(name)
    assert len(tn.read("b.npz", ids_from="none")) == len(VECTORS)
    assert not (tmp_path / "unpickled").exists()


def test_which_of_two_arrays():
    np.savez("two.npz", image=VECTORS, text=np.asfortranarray(VECTORS + 1), who=LABELS.astype("S"))
    with pytest.raises(tn.InputError, match=r"'image', 'text'.*vectors_from='image'"):
        tn.read("two.npz")
    rows = tn.read("two.npz", vectors_from="text", labels_from="who")
    assert np.array_equal(rows.vectors, VECTORS + 1)
    assert rows.labels.tolist() == list(map(str, LABELS))
    with pytest.raises(tn.InputError, match="no array 'sound'"):
        tn.read("two.npz", vectors_from="sound")


def test_a_changed_byte_in_an_npz_is_found(tmp_path):
    vectors = np.ones((3000, 4), np.float32)
    np.savez("rows.npz", vectors)
    data = bytearray((tmp_path / "rows.npz").read_bytes())
    data[20_000] ^= 1
    (tmp_path / "rows.npz").write_bytes(data)
    with pytest.raises(tn.FileError, match="CRC"):
        list(tn.read_batches("rows.npz", 100))


def test_ground_truth_keeps_large_ids(tmp_path):
    assert tn.read(written(tmp_path, "ivecs", np.array([[2**24 + 1]]))).vectors == 2**24 + 1


def test_big_ann_ground_truth_has_distances_after_the_ids(tmp_path):
    parts = (np.uint32([1, 2]), np.int32([7, 9]), np.float32([0.5, 1.5]))
    (tmp_path / "truth.ibin").write_bytes(b"".join(part.tobytes() for part in parts))
    assert tn.read("truth.ibin").vectors.tolist() == [[7, 9]]


def test_compressed_feather():
    pd.DataFrame({"emb": list(VECTORS)}).to_feather("rows.feather", compression="zstd")
    assert np.array_equal(tn.read("rows.feather").vectors, VECTORS)


def test_a_ragged_fvecs_names_the_row(tmp_path):
    np.int32([2, 0, 0, 1, 0, 0]).tofile("rows.fvecs")
    with pytest.raises(tn.FileError, match="row 1: 1 values, not 2"):
        tn.read("rows.fvecs")


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_half_precision_safetensors(dtype):
    save_file({"weight": VECTORS.astype(dtype)}, "rows.safetensors")
    assert np.array_equal(tn.read("rows.safetensors").vectors, VECTORS)


def test_what_pandas_writes_as_parquet():
    names = [f"{number:03}" for number in IDS]
    frame = pd.DataFrame({"text": "a", "label": [1, None] * 11 + [2], "emb": list(VECTORS)}, names)
    frame.to_parquet("rows.parquet")
    rows = tn.read("rows.parquet")
    assert (rows.ids.tolist(), rows.labels.tolist()) == (names, [1, None] * 11 + [2])

    wide = pd.DataFrame(VECTORS).add_prefix("f").assign(label=pd.Categorical(names))
    wide.to_parquet("rows.parquet", index=True)
    rows = tn.read("rows.parquet")
    assert (rows.ids, rows.labels.tolist()) == (None, names)
    assert np.array_equal(rows.vectors, VECTORS)


def test_arrow_tensors():
    column = pa.FixedShapeTensorArray.from_numpy_ndarray(VECTORS)
    pq.write_table(pa.table({"t": column}), "rows.parquet")
    assert np.array_equal(tn.read("rows.parquet").vectors, VECTORS)


@pytest.mark.parametrize(
    ("second", "some_id", "words"),
    [
        ([1.0], 2, "row 1: expected 2 values but found 1"),
        (None, 2, "row 1: expected 2 values but found 0"),
        ([1.0, None], 2, "row 1: value 1 is empty"),
        ([1.0, 2.0], None, "row 1: the id is missing"),
    ],
)
def test_a_gap_in_parquet_names_the_row(second, some_id, words):
    pq.write_table(pa.table({"id": [1, some_id], "v": [[1.0, 2.0], second]}), "rows.parquet")
    with pytest.raises(tn.Error, match=words):
        list(tn.read_batches("rows.parquet", 1))


@pytest.mark.parametrize(
    "keywords",
    [
        {"format": "xml"},
        {"ids_from": True},
        {"ids_from": "id"},
        {"header": "yes"},
        {"decimal": ";"},
        {"delimiter": "ab"},
        {"encoding": "hex"},
        {"progress": 1},
    ],
)
def test_a_bad_keyword(tmp_path, keywords):
    with pytest.raises(tn.InputError):
        tn.read(written(tmp_path, "npy"), **keywords)


@pytest.mark.parametrize("suffix", ["npy", "npz", "fbin", "parquet", "arrow", "h5", "faiss"])
def test_a_closed_source_holds_nothing_of_its_file(tmp_path, suffix):
    """Or else Windows could not replace it, and many shards would use up the descriptors."""
    path, process = written(tmp_path, suffix), psutil.Process()
    with open_source([path], Settings()) as source:
        assert sum(map(len, source.batches())) == len(VECTORS)
    held = [*process.open_files(), *getattr(process, "memory_maps", list)()]
    assert not [each for each in held if each.path == str(path)]
