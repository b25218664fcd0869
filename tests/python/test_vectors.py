"""What is accepted as vectors, and when it is copied."""

import tracemalloc

import numpy as np
import pytest

import oracle
import truenear as tn


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), np.float32, offset=1).reshape(array.shape)


def packed_field(array):
    records = np.zeros(len(array), [("vector", "f4", array.shape[1]), ("flag", "u1")])
    records["vector"] = array
    return records["vector"]


BORROWED = {
    "contiguous": lambda array: array,
    "fortran": np.asfortranarray,
    "strided": lambda array: array.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "reversed": lambda array: array[::-1, ::-1],
    "broadcast": lambda array: np.broadcast_to(array[0], array.shape),
    "read-only": read_only,
    "memoryview": memoryview,
}
CONVERTED = {
    "float64": lambda array: array.astype(np.float64) / 3,
    "float16": lambda array: array.astype(np.float16),
    "int32": lambda array: array.astype(np.int32),
    "uint8": lambda array: abs(array).astype(np.uint8),
    "bool": lambda array: array > 0,
    "byte-swapped": lambda array: array.astype(array.dtype.newbyteorder()),
    "unaligned": unaligned,
    "packed field": packed_field,
    "list": lambda array: array.tolist(),
}


@pytest.mark.parametrize("form", [*BORROWED, *CONVERTED])
def test_any_form_gives_the_result_of_its_float32_copy(backend, rng, form):
    given = (BORROWED | CONVERTED)[form](20 * rng.standard_normal((40, 19), np.float32))
    before = np.array(given)
    plain = np.array(given, np.float32, order="C")
    gallery = tn.Gallery(19, "l2", backend)
    assert np.array_equal(gallery.get(gallery.add(given)), plain)
    oracle.assert_same_result(gallery.search(given), gallery.search(plain))
    oracle.assert_same_result(gallery.search(np.asarray(given)[3]), gallery.search(plain[3]))
    assert np.array_equal(given, before)


def numpy_peak_bytes(vectors):
    """tracemalloc sees NumPy's allocations, but not those of the library."""
    gallery = tn.Gallery(256, "dot")
    gallery.search([1] * 256)  # whatever is imported at first use
    tracemalloc.start()
    try:
        gallery.add(vectors)
        gallery.search(vectors, 1, only_ids=0)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("form", BORROWED)
def test_float32_is_not_copied(rng, form):
    array = rng.standard_normal((2000, 256), np.float32)
    assert numpy_peak_bytes(BORROWED[form](array)) < array.nbytes / 10
    assert numpy_peak_bytes(array.astype(np.float64)) >= array.nbytes


@pytest.mark.parametrize(
    ("vectors", "message"),
    [
        (np.ones((2, 2), complex), "complex128"),
        (np.ones((2, 2), object), "object"),
        ([["1", "2"]], "str"),
        ([[1, None]], "object"),
        (None, "object"),
        ([[1, 2], [3]], "one length"),
        (np.ma.ones((2, 2), np.float32), "masked"),
        ([np.ma.ones(2)], "masked"),
        (np.ones((1, 2, 2), np.float32), r"\(1, 2, 2\)"),
        (1.0, r"shape \(\)"),
        ("rows.npy", r"truenear.read\(path\)"),
        (tn.Rows(np.ones((1, 2))), r"pass its \.vectors"),
    ],
)
def test_what_is_no_vector_is_refused(vectors, message):
    gallery = tn.Gallery(2)
    for call in (gallery.add, gallery.search):
        with pytest.raises(tn.InputError, match=message):
            call(vectors)


def test_an_empty_list_is_no_vectors():
    gallery = tn.Gallery(2)
    assert gallery.add([], [], []).shape == (0,)
    gallery.add([1, 2])
    assert gallery.search([]).ids.shape == (0, 1)
    assert gallery.get([]).shape == (0, 2)
    assert tn.search([], [[1, 2]]).ids.shape == (1, 0)
    assert tn.search([[1, 2]], []).ids.shape == (0, 1)
