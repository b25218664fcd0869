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
