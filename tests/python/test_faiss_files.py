"""Index files, passed between truenear.faiss and FAISS."""

import errno
import io
import os
import pickle
import struct

import faiss as real
import joblib
import numpy as np
import pytest

import truenear as tn
import truenear.faiss as ours
from faiss_twins import DIM, KINDS, assert_same, twins, whole_numbers
from truenear.faiss._index_file import FLOATS, read_flat_index


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "index.faiss")


@pytest.fixture(autouse=True)
def _blocks_of_seven_rows(monkeypatch):
    monkeypatch.setattr(ours._rows, "_BLOCK_BYTES", 7 * 4 * DIM)


@pytest.mark.parametrize("count", [0, 30])
@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_each_reads_what_the_other_writes(rng, path, kind, count):
    mine, theirs = twins(*kind, rng, count)
    ours.write_index(mine, path)
    assert np.array_equal(np.fromfile(path, np.uint8), real.serialize_index(theirs))
    read_by_faiss = real.read_index(path)
    real.write_index(theirs, path)
    queries = whole_numbers(rng, 4)
    for index in (ours.read_index(path), ours.deserialize_index(real.serialize_index(theirs))):
        assert type(index).__name__ == type(read_by_faiss).__name__
        assert_same((index, read_by_faiss), lambda index: index.search(queries, 40))


def test_the_vectors_of_a_file_are_mapped(rng, path):
    theirs = twins("IDMap,Flat", ours.METRIC_INNER_PRODUCT, rng)[1]
    real.write_index(theirs, path)
    file = read_flat_index(path, FLOATS)
    assert np.array_equal(file.vectors, theirs.index.reconstruct_n())
    assert np.array_equal(file.ids, real.vector_to_array(theirs.id_map))
    assert (file.metric, file.vectors.flags.writeable) == ("dot", False)


def test_every_cut_is_noticed(rng, path):
    data = real.serialize_index(twins("IDMap,Flat", ours.METRIC_L2, rng, 2)[1])
    for size in range(len(data)):
        data[:size].tofile(path)
        with pytest.raises(tn.FileError, match=r"index\.faiss is cut short"):
            ours.read_index(path)


@pytest.mark.parametrize(
    ("offset", "patch", "message"),
    [
        (0, b"\x93NUM", "not a FAISS flat index"),
        (4, struct.pack("<i", -3), "dimension -3"),
        (8, struct.pack("<q", 29), "describe different rows"),
        (74, struct.pack("<Q", 2**63), "header calls for 240"),
        (82 + 4 * DIM * 9, struct.pack("<f", np.nan), "from its row 7: .*row 2"),
        (10_000, b"more", "4 more bytes"),
    ],
)
def test_damage_is_named(rng, offset, patch, message):
    data = bytearray(real.serialize_index(twins("IDMap,Flat", ours.METRIC_L2, rng)[1]))
    data[offset : offset + len(patch)] = patch
    with pytest.raises(tn.FileError, match=message):
        ours.deserialize_index(data)


@pytest.mark.parametrize(
    ("description", "metric", "message"),
    [
        ("IVF4,Flat", real.METRIC_L2, "an IVF index"),
        ("IDMap,HNSW8", real.METRIC_L2, "an HNSW index"),
        ("SQ8", real.METRIC_L2, "scalar-quantised"),
        ("PQ2", real.METRIC_L2, "product-quantised"),
        ("L2norm,Flat", real.METRIC_L2, "a transform"),
        ("Flat", real.METRIC_L1, "metric number 2"),
    ],
)
def test_other_indexes_are_named(path, description, metric, message):
    real.write_index(real.index_factory(DIM, description, metric), path)
    with pytest.raises(tn.FileError, match=message):
        ours.read_index(path)


def test_a_missing_file_is_a_runtime_error_too(path):
    with pytest.raises(RuntimeError, match="No such file") as caught:
        ours.read_index(path)
    assert isinstance(caught.value, tn.MissingFileError)
    with pytest.raises(FileNotFoundError):
        ours.FileIOReader(path)


def test_a_failed_write_leaves_the_old_file(rng, path, tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    ours.write_index(ours.IndexFlatIP(3), path)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(tn.FileError, match="No space left"):
        ours.write_index(twins("Flat", ours.METRIC_L2, rng)[0], path)
    assert [file.name for file in tmp_path.iterdir()] == ["index.faiss"]
    assert real.read_index(path).d == 3


@pytest.mark.parametrize("buffered", [False, True])
@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_callbacks_carry_one_index_after_another(rng, kind, buffered):
    mine, theirs = twins(*kind, rng, 3)
    pieces = []
    writer = ours.PyCallbackIOWriter(pieces.append, 50)
    for _ in range(2):
        ours.write_index(mine, ours.BufferedIOWriter(writer, 64) if buffered else writer)
    assert b"".join(pieces) == 2 * real.serialize_index(theirs).tobytes()
    assert max(map(len, pieces)) == 50

    stream = io.BytesIO(b"".join(pieces) + b"rest")
    reader = ours.PyCallbackIOReader(lambda size: stream.read(min(size, 7)))  # as a pipe may
    for _ in range(2):
        index = ours.read_index(ours.BufferedIOReader(reader) if buffered else reader)
        assert np.array_equal(ours.serialize_index(index), real.serialize_index(theirs))
    assert stream.read() == b"rest"


def test_the_other_readers_and_writers(rng, path):
    mine, theirs = twins("IDMap,Flat", ours.METRIC_L2, rng)
    data = real.serialize_index(theirs)
    writer, reader = ours.VectorIOWriter(), ours.VectorIOReader()
    ours.write_index(mine, writer)
    reader.data.swap(writer.data)
    ours.write_index(mine, ours.FileIOWriter(path))
    in_memory = ours.ZeroCopyIOReader(ours.swig_ptr(data), data.size)
    for source in (reader, in_memory, ours.FileIOReader(path), path):
        index = ours.read_index(source, ours.IO_FLAG_MMAP_IFC)
        assert np.array_equal(ours.serialize_index(index, io_flags=0), data)
    assert ours.deserialize_index(data, io_flags=ours.IO_FLAG_READ_ONLY).ntotal == 30


def test_readers_and_writers_take_pointers():
    stream, found = io.BytesIO(), np.zeros(5)
    assert ours.PyCallbackIOWriter(stream.write)(ours.swig_ptr(np.arange(4.0)), 8, 3) == 3
    stream.seek(0)
    assert ours.PyCallbackIOReader(stream.read)(ours.swig_ptr(found), 8, 5) == 3
    assert found.tolist() == [0, 1, 2, 0, 0]


def test_a_stream_that_claims_too_much_is_cut_short():
    data = bytearray(real.serialize_index(real.IndexFlatL2(1)))
    data[8:16] = data[37:45] = struct.pack("<q", 2**50)
    with pytest.raises(RuntimeError, match="the stream is cut short in its vectors"):
        ours.read_index(ours.PyCallbackIOReader(io.BytesIO(data).read))


@pytest.mark.parametrize("mode", ["r", "r+", "c", "out of band"])
@pytest.mark.parametrize("description", ["Flat", "IDMap,Flat", "IDMap2,Flat"])
def test_an_unpickled_index_has_memory_of_its_own(tmp_path, description, mode):
    def add(index, ids):
        vectors = np.repeat(ids, 2).reshape(-1, 2)
        index.add(vectors) if description == "Flat" else index.add_with_ids(vectors, ids)

    index, file = ours.index_factory(2, description), tmp_path / "index.joblib"
    add(index, [0, 1])
    add(index, [2])  # which leaves room for a fourth
    joblib.dump(index, file)
    dumped = file.read_bytes()
    if mode == "out of band":
        buffers = []
        pickled = pickle.dumps(index, 5, buffer_callback=buffers.append)
        loaded = pickle.loads(pickled, buffers=map(bytes, buffers))
    else:
        loaded = joblib.load(file, mmap_mode=mode)
    add(loaded, [3])
    assert loaded.ntotal == 4
    assert loaded.search([[3, 3]], 4)[1].tolist() == [[3, 2, 1, 0]]
    assert file.read_bytes() == dumped


def test_the_state_in_the_first_release_s_pickles(rng):
    mine, theirs = twins("Flat", ours.METRIC_L2, rng)
    loaded = ours.IndexFlat.__new__(ours.IndexFlat)
    loaded.__setstate__({"_rows": mine._rows})
    assert np.array_equal(ours.serialize_index(loaded), real.serialize_index(theirs))
