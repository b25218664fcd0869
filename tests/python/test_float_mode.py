"""No conversion depends on the rounding mode that the host program has set."""

import ctypes
import ctypes.util
import platform

import numpy as np
import pytest

import truenear as tn
import truenear.faiss as faiss

UPWARD, DOWNWARD = (0x800, 0x400) if platform.machine() == "x86_64" else (0x400000, 0x800000)
# The first rounds down to float32, and the second up.
VALUES = [0.7, 0.1]


@pytest.fixture(params=[UPWARD, DOWNWARD])
def in_mode(request):
    libm = ctypes.CDLL(ctypes.util.find_library("m"))

    def run(call):
        assert libm.fesetround(request.param) == 0
        try:
            result = call()
            assert libm.fegetround() == request.param
        finally:
            libm.fesetround(0)
        return result

    return run


@pytest.mark.parametrize("value", VALUES)
@pytest.mark.parametrize("metric_name", ["dot", "l2"])
def test_thresholds_and_rows(in_mode, value, metric_name):
    other = [1.0 if metric_name == "dot" else 0.0]

    def answers():
        gallery = tn.Gallery(1, metric_name)
        gallery.add([value], labels="a")
        found = gallery.search_range(other, value).ids, gallery.identify(other, value).known
        gallery.add(other)
        gallery.threshold = value
        index = faiss.IndexFlatIP(1)
        index.add(np.array([[value]]))
        counts = len(gallery.pairs(value)), len(index.range_search([[1]], value)[2])
        return [each.tolist() for each in found], counts, gallery.threshold, gallery.get(0).item()

    rounded = float(np.float32(value))
    assert in_mode(answers) == answers() == ([[0], [True]], (1, 0), rounded, rounded)


def test_files(in_mode, tmp_path):
    np.save(tmp_path / "rows.npy", [VALUES])
    (tmp_path / "rows.csv").write_text("0.7,0.1\n")
    for path in tmp_path.iterdir():
        found = in_mode(lambda path=path: tn.read(path).vectors)
        assert found.tobytes() == np.float32(VALUES).tobytes()
