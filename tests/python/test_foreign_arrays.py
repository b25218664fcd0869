"""Arrays of PyTorch, JAX and any other library with DLPack or the buffer protocol.

No test here needs a GPU: stand-ins that refuse what device arrays refuse take their place.
"""

import array
import itertools
import sys

import numpy as np
import pytest

import truenear as tn
from processes import output_of, run_script
from truenear._vectors import as_vectors

# All exact in bfloat16 and in float8.
ROWS = np.array([[1, 2, -3], [0.5, 4, 6], [-7, 8, 0.25]], np.float32)


class OnlyDlpack:
    def __init__(self, values):
        self._values = values

    def __dlpack__(self, **options):
        return self._values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._values.__dlpack_device__()


class OnDevice(OnlyDlpack):
    """Like CuPy, it comes to the host only if DLPack asks for that."""

    def __array__(self, *arguments, **options):
        raise TypeError("no implicit copy to the host")

    def __dlpack__(self, dl_device=None, **options):
        if dl_device != (1, 0):
            raise BufferError("the memory is on a GPU")
        return super().__dlpack__(**options)

    def __dlpack_device__(self):
        return 2, 0


class StuckOnDevice(OnDevice):
    def __dlpack__(self, stream=None):
        raise BufferError("the memory is on a GPU")


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="needs the test-all extra")


@pytest.fixture
def jnp():
    return pytest.importorskip("jax.numpy", reason="needs the test-all extra")


def assert_read_as_rows(given):
    gallery = tn.Gallery(3, "l2")
    assert np.array_equal(gallery.get(gallery.add(given)), ROWS)
    assert gallery.search(given, 1).ids.tolist() == [[0], [1], [2]]


def assert_read_as_keys(wrap):
    gallery = tn.Gallery(3, "l2")
    gallery.add(ROWS, wrap(np.array([5, 6, 7])), wrap(np.array([1, 1, 2], np.uint8)))
    assert (gallery.ids.tolist(), gallery.labels.tolist()) == ([5, 6, 7], [1, 1, 2])
    assert gallery.search(ROWS[0], only_labels=wrap(np.array([2]))).ids.tolist() == [7]
    with pytest.raises(tn.InputError, match="float32"):
        gallery.remove(wrap(ROWS[0]))
    return gallery


def test_dlpack_alone_is_enough():
    assert_read_as_rows(OnlyDlpack(ROWS))
    assert_read_as_rows([OnlyDlpack(row) for row in ROWS])
    assert_read_as_keys(OnlyDlpack)
    assert np.shares_memory(as_vectors(OnlyDlpack(ROWS), "vectors", 3), ROWS)


def test_the_buffer_protocol_is_enough():
    assert_read_as_rows([array.array("d", row) for row in ROWS])
    assert tn.Gallery(3).add(ROWS, array.array("q", [5, 6, 7])).tolist() == [5, 6, 7]


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="needs NumPy 2.1")
def test_a_stand_in_for_a_device_array_is_asked_for_a_copy():
    assert_read_as_rows(OnDevice(ROWS))
    assert_read_as_keys(OnDevice)


def test_an_array_that_cannot_leave_its_device_says_so():
    with pytest.raises(tn.InputError, match=r"vectors \(StuckOnDevice\).*move it to the CPU"):
        tn.Gallery(3).add(StuckOnDevice(ROWS))


def test_no_array_library_is_imported():
    script = """
        import sys
        import truenear.faiss
        tn.Gallery(2).add(memoryview(np.ones((1, 2))), np.int8(1), ["a"])
        print({"torch", "jax", "pandas", "pyarrow", "faiss", "sklearn"} & sys.modules.keys())
    """
    assert run_script(script) == "set()"


def test_numpy_is_loaded_first_and_so_chooses_the_cpp_runtime():
    script = "import sys, truenear; print(*sys.modules)"
    modules = output_of(sys.executable, "-c", script).split()
    assert modules.index("numpy") < modules.index("truenear._core")


@pytest.mark.slow
def test_pytorch_vectors(torch):
    tensor = torch.from_numpy(ROWS)
    for dtype in (torch.float64, torch.float32, torch.float16, torch.bfloat16, torch.float8_e5m2):
        assert_read_as_rows(tensor.to(dtype))
    tracked = torch.nn.Parameter(tensor.bfloat16())
    negated_lazily = torch.complex(tensor, -tensor).conj().imag
    for given in (tracked, tracked.float(), list(tracked), tensor.T.contiguous().T, negated_lazily):
        assert_read_as_rows(given)
    assert tracked.requires_grad
    assert np.shares_memory(as_vectors(tensor.requires_grad_(), "vectors", 3), ROWS)


@pytest.mark.slow
def test_pytorch_keys(torch):
    gallery, ids = assert_read_as_keys(torch.from_numpy), torch.tensor([7, 5])
    assert np.array_equal(gallery.get(ids[0]), ROWS[2])
    assert np.array_equal(gallery.get(list(ids)), ROWS[[2, 0]])
    assert [some_id in gallery for some_id in torch.tensor([5, 8])] == [True, False]
    assert gallery.search_range(ROWS[0], torch.tensor(0.0)).ids.tolist() == [5]


@pytest.mark.slow
def test_a_stand_in_for_a_gpu_tensor(torch):
    class GpuTensor(torch.Tensor):
        def numpy(self, *, force=False):
            raise TypeError("use Tensor.cpu() to copy the tensor to host memory first")

        def cpu(self):
            return self.as_subclass(torch.Tensor).clone()

    def on_gpu(values):
        return torch.from_numpy(values).as_subclass(GpuTensor)

    with pytest.raises(TypeError):
        np.asarray(on_gpu(ROWS))
    assert_read_as_rows(on_gpu(ROWS).bfloat16().requires_grad_())
    assert_read_as_keys(on_gpu)


@pytest.mark.slow
def test_tensors_without_dense_real_values_are_refused(torch):
    tensor = torch.from_numpy(ROWS)
    for given, cause in [
        (tensor.to_sparse(), "dense"),
        (tensor.to("meta"), "meta"),
        (tensor * 1j, "complex"),
    ]:
        with pytest.raises(tn.InputError, match=cause):
            tn.Gallery(3).add(given)


@pytest.mark.slow
def test_jax(jnp):
    for dtype in (jnp.float32, jnp.bfloat16, jnp.float8_e4m3fn, jnp.float8_e5m2):
        given = jnp.asarray(ROWS, dtype)
        for form in (given, list(given), np.asarray(given)):
            assert_read_as_rows(form)
    gallery = assert_read_as_keys(jnp.asarray)
    assert np.array_equal(gallery.get(jnp.asarray(6)), ROWS[1])


def search_beside(modules):
    """Each library runs on several threads, in a process that imports them in this order."""
    work = {
        "truenear": "ids = truenear.search(x, x, 1, 'l2', threads=2).ids",
        "faiss": "faiss.omp_set_num_threads(2); ids = faiss.knn(x, x, 1)[1]",
        "torch": "torch.set_num_threads(2); t = torch.tensor(x); ids = torch.cdist(t, t).argmin(1)",
    }
    lines = [f"import {name}" for name in (*modules, "numpy")]
    lines.append("x = numpy.random.default_rng(0).standard_normal((600, 64), 'f')")
    for name in modules * 2:
        lines += [work[name], "print(ids.ravel().tolist() == list(range(600)))"]
    return output_of(sys.executable, "-W", "error", "-c", "\n".join(lines)).split()


@pytest.mark.parametrize(
    "modules", list(itertools.permutations(["truenear", "faiss"])), ids="-".join
)
def test_importing_beside_faiss(modules):
    assert search_beside(modules) == ["True"] * 4


@pytest.mark.slow
@pytest.mark.usefixtures("torch")
@pytest.mark.parametrize(
    "modules", list(itertools.permutations(["truenear", "faiss", "torch"])), ids="-".join
)
def test_importing_beside_pytorch_and_faiss(modules):
    assert search_beside(modules) == ["True"] * 6
