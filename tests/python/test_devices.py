"""The same bits at the sizes where device kernels change course. These need only NumPy."""

import importlib.util

import numpy as np
import pytest

import oracle
import truenear as tn
from processes import run, run_script, script_command

heavy = pytest.mark.heavy


def assert_as_defined(gallery, queries, k, eligible=None):
    ids = gallery.ids if eligible is None else eligible
    rows = gallery.get(ids)
    top = gallery.search(queries, k, only_ids=eligible)
    threshold = top.scores[0, -1]
    in_range = gallery.search_range(queries, threshold, only_ids=eligible)
    least = oracle.goodness(threshold, gallery.metric)
    for index, query in enumerate(queries):
        best, scores = oracle.ranking(rows, query, gallery.metric, ids)
        oracle.assert_same_bits(top.ids[index], top.scores[index], best[:k], scores[:k])
        passes = oracle.goodness(scores, gallery.metric) >= least
        hits = in_range[index]
        oracle.assert_same_bits(hits.ids, hits.scores, best[passes], scores[passes])


def assert_as_on_cpu(gallery, on_cpu, queries, k, **filters):
    oracle.assert_same_result(
        gallery.search(queries, k, **filters), on_cpu.search(queries, k, **filters)
    )


@pytest.mark.parametrize("query_count", [1, 3, 6, 17, pytest.param(129, marks=heavy)])
@pytest.mark.parametrize(
    ("row_count", "dim"),
    [
        (33, 1),
        (257, 67),
        pytest.param(300, 512, marks=heavy),
        pytest.param(129, 771, marks=heavy),
        pytest.param(5, 65_536, marks=heavy),
    ],
)
def test_tile_edges(backend, metric, rng, row_count, dim, query_count):
    if dim == 65_536:
        query_count = min(query_count, 9)  # the oracle takes 4,096 steps for each
    gallery = tn.Gallery(dim, metric, backend)
    gallery.add(rng.standard_normal((row_count, dim), np.float32), rng.permutation(row_count))
    assert_as_defined(gallery, rng.standard_normal((query_count, dim), np.float32), 10)


@heavy
@pytest.mark.parametrize(
    "distort",
    [
        pytest.param(lambda values: values + 1000, id="offset"),
        pytest.param(lambda values: values * 1e-42, id="denormal"),
        pytest.param(lambda values: values * 1e14, id="huge"),
        pytest.param(lambda values: values**9, id="spiky"),
        pytest.param(np.sign, id="extreme codes"),
        pytest.param(np.ones_like, id="all ties"),
    ],
)
@pytest.mark.parametrize("query_count", [1, 20])
def test_awkward_values(backend, metric, rng, distort, query_count):
    values = distort(rng.standard_normal((700 + query_count, 70), np.float32))
    gallery = tn.Gallery(70, metric, backend)
    gallery.add(values[query_count:])
    assert_as_defined(gallery, values[:query_count], 40)


@pytest.mark.parametrize("query_count", [1, 12])
def test_changes_and_filters(backend, metric, rng, query_count):
    gallery = tn.Gallery(19, metric, backend)
    queries = rng.standard_normal((query_count, 19), np.float32)
    for count in (30, 3, 200):
        gallery.add(rng.standard_normal((count, 19), np.float32))
        assert_as_defined(gallery, queries, 5)
        gallery.remove(np.unique(gallery.search(queries, 1).ids))
        gallery.upsert(rng.standard_normal((4, 19), np.float32), gallery.ids[:4])
        assert_as_defined(gallery, queries, 1000, eligible=gallery.ids[::3])


@heavy
@pytest.mark.parametrize("device_bytes", [None, 1 << 22], ids=["resident", "streamed"])
def test_several_segments(backend, rng, monkeypatch, device_bytes):
    if backend in ("cpu", "reference", "blas"):
        pytest.skip(f"{backend} holds nothing on a device")
    if device_bytes:
        monkeypatch.setenv("TRUENEAR_DEVICE_MEMORY", str(device_bytes))
    rows = rng.standard_normal((150_000, 512), np.float32)
    queries = rng.standard_normal((300, 512), np.float32)
    gallery, on_cpu = tn.Gallery(512, "l2", backend), tn.Gallery(512, "l2", "cpu")
    gallery.add(rows)
    on_cpu.add(rows)
    for count in (1, 7, 300):
        assert_as_on_cpu(gallery, on_cpu, queries[:count], 10)
        assert_as_on_cpu(gallery, on_cpu, queries[:count], 10, only_ids=np.arange(0, len(rows), 97))
    assert_as_on_cpu(gallery, on_cpu, queries[:12], 70_000)


def on_both(backend, rows, metric):
    if backend in ("cpu", "reference", "blas"):
        pytest.skip(f"{backend} holds nothing on a device")
    galleries = [tn.Gallery(rows.shape[1], metric, name) for name in (backend, "cpu")]
    for gallery in galleries:
        gallery.add(rows, labels=np.arange(len(rows)) // 7)
    return galleries


@heavy
def test_layouts(backend, metric, rng, tmp_path):
    taper = 1 / (4 + rng.permutation(300))
    centres = rng.standard_normal((500, 300), np.float32)
    values = taper * (
        centres[rng.integers(500, size=70_200)] + 0.5 * rng.normal(size=(70_200, 300))
    )
    queries = values[:200].astype(np.float32)
    gallery, on_cpu = on_both(backend, values[200:], metric)
    as_added = gallery.search(queries[:1]).stats.codes_read
    gallery.optimize()
    on_cpu.save(tmp_path / "gallery.tn")
    for each in (gallery, tn.open(tmp_path / "gallery.tn", backend=backend)):
        assert each.search(queries[:1]).stats.codes_read < 0.75 * as_added
        for count in (1, 7, 200):
            assert_as_on_cpu(each, on_cpu, queries[:count], 10)
            assert_as_on_cpu(each, on_cpu, queries[:count], 3, distinct=True)
            assert_as_on_cpu(each, on_cpu, queries[:count], 100, only_ids=np.arange(0, 70_000, 3))


@heavy
@pytest.mark.parametrize("flooded", [1, 100], ids=["one query", "all queries"])
def test_lists_that_overflow(backend, rng, flooded):
    rows = rng.standard_normal((150_000, 8), np.float32)
    rows[50_000:] = rows[0]
    queries = rng.standard_normal((100, 8), np.float32)
    queries[:flooded] = rows[0] + 1e-3 * queries[:flooded]
    gallery, on_cpu = on_both(backend, rows, "l2")
    assert_as_on_cpu(gallery, on_cpu, queries, 10)
    assert gallery.search(queries).stats.round_trips > 2
    found, wanted = (each.search_range(queries[:12], 0.5) for each in (gallery, on_cpu))
    assert np.array_equal(found.offsets, wanted.offsets)
    oracle.assert_same_bits(found.ids, found.scores, wanted.ids, wanted.scores)


@heavy
def test_a_million_rows_take_few_trips(backend, rng):
    gallery, on_cpu = on_both(backend, rng.standard_normal((1_000_000, 32), np.float32), "cosine")
    queries = rng.standard_normal((1000, 32), np.float32)
    for count, most in ((1, 2), (1000, 8)):
        found, wanted = (each.search(queries[:count]) for each in (gallery, on_cpu))
        oracle.assert_same_result(found, wanted)
        assert wanted.stats.round_trips == 0 < found.stats.round_trips <= most


@heavy
def test_no_kernel_fails_its_self_check(backend):
    # A kernel that fails is replaced with a warning, so right answers do not show that it works.
    process = run(
        *script_command(f"""
        gallery = tn.Gallery(8, backend={backend!r})
        gallery.add(np.eye(8))
        print(gallery.search(np.eye(8), 1).ids.ravel(), gallery.scores(np.eye(8)).trace())
    """)
    )
    assert process.stdout.strip() == "[0 1 2 3 4 5 6 7] 8.0", process.stderr
    assert "truenear: warn" not in process.stderr


@heavy
@pytest.mark.skipif(importlib.util.find_spec("torch") is None, reason="PyTorch is not installed")
@pytest.mark.parametrize("first", ["torch", "truenear"])
def test_life_beside_pytorch(backend, first):
    output = run_script(f"""
        rows = np.random.default_rng(0).integers(-9, 9, (2000, 64)).astype(np.float32)

        def start_torch():
            import torch
            return torch.from_numpy(rows).to("cuda" if torch.cuda.is_available() else "cpu")

        def start_truenear():
            gallery = tn.Gallery(64, "dot", {backend!r})
            gallery.add(rows)
            return gallery

        if {first!r} == "torch":
            tensor, gallery = start_torch(), start_truenear()
        else:
            gallery, tensor = start_truenear(), start_torch()
        for count in (1, 40):
            products = tensor[:count] @ tensor.T  # still running while truenear searches
            found = gallery.search(rows[:count], 5).scores
            print(np.array_equal(found, products.topk(5).values.cpu().numpy()))
            print(np.array_equal(gallery.scores(rows[:count]), products.cpu().numpy()))
        del gallery  # must leave the shared context alive
        print((tensor @ tensor[0]).max().item() == (rows @ rows[0]).max())
    """)
    assert output.split() == ["True"] * 5


@heavy
@pytest.mark.skipif(importlib.util.find_spec("torch") is None, reason="PyTorch is not installed")
def test_growing_beside_pytorch_spares_its_graph_capture(backend):
    if backend != "cuda":
        pytest.skip("only CUDA graphs are captured here")
    output = run_script("""
        import torch
        from concurrent.futures import ThreadPoolExecutor

        def grow():
            gallery = tn.Gallery(64, "l2", "cuda")
            gallery.add(np.eye(64))
            return [gallery.search(np.eye(64)[:count], 1).ids.sum() for count in (1, 64)]

        tensor, graph = torch.ones(4, device="cuda"), torch.cuda.CUDAGraph()
        with ThreadPoolExecutor(1) as pool, torch.cuda.graph(graph):
            tensor += 1
            print(*pool.submit(grow).result())
        graph.replay()
        print(tensor.sum().item())
    """)
    assert output.split() == ["0", "2016", "8.0"]
