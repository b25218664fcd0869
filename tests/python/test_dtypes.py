"""Rows that are stored as float16, bfloat16, int8 or uint8."""

import pickle

import ml_dtypes
import numpy as np
import pytest

import oracle
import truenear as tn
from commands import run

TYPES = {"float16": np.float16, "bfloat16": ml_dtypes.bfloat16, "int8": np.int8, "uint8": np.uint8}


@pytest.fixture(params=TYPES)
def dtype(request):
    return request.param


@pytest.fixture
def rows(dtype, rng):
    if dtype.endswith("int8"):
        return rng.integers(0, 256, (300, 21), np.uint8).view(dtype)
    return rng.standard_normal((300, 21)).astype(TYPES[dtype])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def assert_holds(gallery, rows):
    found = gallery.get(gallery.ids)
    assert (gallery.dtype, found.dtype) == (rows.dtype.name, rows.dtype)
    assert found.tobytes() == rows.tobytes()


def test_every_call_answers_as_for_the_float32_copy(dtype, rows, metric, rng):
    twins = tn.Gallery(21, metric, dtype=dtype), tn.Gallery(21, metric)
    for gallery in twins:
        gallery.add(rows, labels=np.arange(300) % 40)
    queries = rows[:5].astype(np.float32) + rng.random((5, 21), np.float32)
    threshold = twins[1].neighbors(3).scores[0, 2]
    for call in (
        lambda gallery: gallery.search(queries, 7),
        lambda gallery: gallery.search(queries, 7, distinct=True),
        lambda gallery: gallery.search_range(queries, threshold),
        lambda gallery: gallery.identify(queries, threshold),
        lambda gallery: gallery.identify(queries, threshold, tracks=[0, 0, 1, 1, 1]),
        lambda gallery: gallery.neighbors(4),
        lambda gallery: gallery.pairs(threshold),
        lambda gallery: gallery.cluster(threshold),
        lambda gallery: gallery.duplicates(threshold),
    ):
        narrow, wide = (call(gallery).to_pandas() for gallery in twins)
        assert narrow.equals(wide)
    assert twins[0].calibrate().threshold == twins[1].calibrate().threshold


def test_rows_stay_as_given_wherever_they_go(dtype, rows, tmp_path):
    path = tmp_path / "g.tn"
    with tn.create(path, 21, "l2", dtype=TYPES[dtype]) as gallery:
        gallery.add(np.asfortranarray(rows[:100]))
        gallery.add(np.repeat(rows[100:], 2, axis=1)[:, ::2])
        gallery.upsert(rows[-1:].astype(np.float64), [299])
        gallery.annex.promote(rows[:1], ["someone"])
        assert gallery.annex.vectors.tobytes() == rows[:1].tobytes()
        gallery.annex.clear()
        assert_holds(pickle.loads(pickle.dumps(gallery)), rows)
        gallery.compact()
        gallery.optimize()
        gallery.save(tmp_path / "copy.tn")
    for each in (path, tmp_path / "copy.tn"):
        assert tn.verify(each).rows == 300
        with tn.open(each) as gallery:
            assert_holds(gallery, rows)
            found = gallery.search(rows[7], 300)
            oracle.assert_same_bits(found.ids, found.scores, *oracle.ranking(rows, rows[7], "l2"))
    assert tn.read(path).vectors.dtype == np.float32
    assert tn.read(path, dtype="stored").vectors.tobytes() == rows.tobytes()


def test_nothing_is_narrowed_unless_the_type_is_named(rows):
    gallery = tn.Gallery(21)
    gallery.add(rows)
    assert_holds(gallery, rows.astype(np.float32))


def test_float64_is_rounded_once():
    gallery = tn.Gallery(1, "l2", dtype="float16")
    values = np.array([[1 + 2**-11 + 2**-40], [1 + 2**-11], [65519.9]])
    gallery.add(values)
    assert_holds(gallery, values.astype(np.float16))


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("float16", 65520.0),
        ("float16", np.float16("nan")),
        ("bfloat16", ml_dtypes.bfloat16("inf")),
        ("int8", 128),
        ("int8", np.uint8(200)),
        ("int8", 0.5),
        ("int8", 3 + 2**-40),
        ("uint8", np.int8(-1)),
        ("uint8", 256),
    ],
)
def test_a_value_that_the_type_cannot_hold_is_an_error(dtype, value):
    gallery = tn.Gallery(3, "l2", dtype=dtype)
    rows = np.ones((4, 3), type(value))
    rows[2, 1] = value
    with pytest.raises(tn.InputError, match=r"row 2.*column 1"):
        gallery.add(rows)
    assert len(gallery) == 0


def test_a_row_that_rounds_to_zeros_has_no_cosine():
    with pytest.raises(tn.InputError, match="row 0"):
        tn.Gallery(2, dtype="float16").add([[1e-9, 1e-9]])


@pytest.mark.parametrize("dtype", ["float64", np.int32, "half precision", 16])
def test_other_types_are_refused_with_the_list(dtype):
    with pytest.raises(tn.InputError, match="float32, float16, bfloat16, int8, uint8, bit"):
        tn.Gallery(3, dtype=dtype)


@pytest.mark.parametrize("suffix", ["npy", "npz", "parquet", "csv"])
def test_the_commands_keep_the_type(dtype, rows, folder, suffix):
    np.save("wide.npy", rows.astype(np.float32))
    run(f"add g.tn wide.npy --dtype {dtype} --metric l2")
    assert dtype in run("info g.tn").stdout
    assert run("search g.tn wide.npy").stdout == run("search wide.npy wide.npy --metric l2").stdout
    run(f"export g.tn -o out.{suffix}")
    back = tn.read(f"out.{suffix}", dtype="stored").vectors
    assert np.array_equal(back.astype(np.float32), rows.astype(np.float32))
    assert back.dtype == (np.float32 if suffix == "csv" or dtype == "bfloat16" else rows.dtype)


def test_add_says_when_it_widens(folder):
    np.save("half.npy", np.ones((2, 3), np.float16))
    assert "--dtype float16" in run("add wide.tn half.npy").stderr
    assert "--dtype" not in run("add narrow.tn half.npy --dtype float16").stderr
    assert "float16" in run("add narrow.tn half.npy --dtype int8", 1).stderr


def test_a_file_is_not_read_as_a_type_that_cannot_hold_it(folder):
    np.save("rows.npy", [[1, 2], [3, 300]])
    with pytest.raises(tn.InputError, match=r"rows\.npy.*300"):
        tn.read("rows.npy", dtype="int8")
    assert "300" in run("add g.tn rows.npy --dtype int8", 1).stderr
    assert not (folder / "g.tn").exists()
