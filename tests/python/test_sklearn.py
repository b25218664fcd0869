"""truenear.sklearn beside scikit-learn's own estimators."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn import neighbors as theirs
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.manifold import TSNE, trustworthiness
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import truenear as tn
from processes import run_script
from truenear.sklearn import KNeighborsTransformer, NearestNeighbors

RADII = {"minkowski": 2.5, "sqeuclidean": 6.0, "cosine": 0.5}


@pytest.fixture
def samples(rng):
    return rng.standard_normal((60, 6))


@pytest.fixture
def blobs():
    return make_blobs(120, 10, centers=3, random_state=0)


def assert_same_graph(mine, expected):
    assert (type(mine), mine.shape, mine.dtype) == (type(expected), expected.shape, expected.dtype)
    assert np.array_equal(mine.indptr, expected.indptr)
    assert np.array_equal(mine.indices, expected.indices)
    np.testing.assert_allclose(mine.data, expected.data, rtol=1e-12, atol=1e-14)


@parametrize_with_checks(
    [
        NearestNeighbors(),
        NearestNeighbors(metric="cosine"),
        KNeighborsTransformer(),
        KNeighborsTransformer(mode="connectivity", metric="cosine"),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("metric", RADII)
@pytest.mark.parametrize("own_samples", [False, True])
def test_neighbours_are_those_of_scikit_learn(rng, samples, metric, own_samples):
    queries = None if own_samples else rng.standard_normal((9, 6))
    mine, expected = (
        cls(metric=metric, radius=RADII[metric], n_jobs=1).fit(samples)
        for cls in (NearestNeighbors, theirs.NearestNeighbors)
    )
    assert mine.effective_metric_ == expected.effective_metric_
    assert np.array_equal(
        mine.kneighbors(queries, 7, False), expected.kneighbors(queries, 7, False)
    )
    for mode in ("connectivity", "distance"):
        assert_same_graph(*(one.kneighbors_graph(queries, mode=mode) for one in (mine, expected)))
    options = {"mode": "distance", "sort_results": True}
    assert_same_graph(*(one.radius_neighbors_graph(queries, **options) for one in (mine, expected)))
    found, wanted = (one.radius_neighbors(queries, sort_results=True) for one in (mine, expected))
    assert sum(map(len, wanted[1])) > 9
    assert [rows.tolist() for rows in found[1]] == [rows.tolist() for rows in wanted[1]]
    np.testing.assert_allclose(np.concatenate(found[0]), np.concatenate(wanted[0]), atol=1e-5)


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
def test_the_graph_is_that_of_scikit_learn(samples, mode):
    mine, expected = KNeighborsTransformer(mode=mode), theirs.KNeighborsTransformer(mode=mode)
    assert_same_graph(mine.fit_transform(samples), expected.fit_transform(samples))
    assert np.array_equal(mine.get_feature_names_out(), expected.get_feature_names_out())


@pytest.mark.skipif(
    "sparse_interface" not in sklearn.get_config(), reason="scikit-learn is too old"
)
def test_the_graph_follows_the_sparse_interface(samples):
    with sklearn.config_context(sparse_interface="sparray"):
        assert isinstance(KNeighborsTransformer().fit_transform(samples), sparse.csr_array)


def test_a_duplicate_is_a_neighbour_but_the_sample_itself_is_not():
    fitted = NearestNeighbors(n_neighbors=2, radius=0).fit(np.ones((4, 2)))
    assert fitted.kneighbors()[1].tolist() == [[1, 2], [0, 2], [0, 1], [0, 1]]
    assert fitted.radius_neighbors()[1][1].tolist() == [0, 2, 3]
    assert fitted.radius_neighbors_graph(mode="distance").nnz == 12


@pytest.mark.parametrize("metric", RADII)
def test_the_radius_is_inclusive_to_the_last_bit(samples, metric):
    fitted = NearestNeighbors(metric=metric).fit(samples)
    for rank, distance in enumerate(fitted.kneighbors(samples[:1] + 1, 60)[0][0]):
        assert fitted.radius_neighbors_graph(samples[:1] + 1, distance).nnz == rank + 1
        assert fitted.radius_neighbors_graph(samples[:1] + 1, np.nextafter(distance, 0)).nnz == rank


def test_zero_vectors_have_cosine_distance_one(samples):
    samples[[3, 8]] = 0
    mine, expected = (
        cls(metric="cosine", n_neighbors=59).fit(samples)
        for cls in (NearestNeighbors, theirs.NearestNeighbors)
    )
    for queries in (None, samples.copy()):
        np.testing.assert_allclose(
            mine.kneighbors(queries)[0], expected.kneighbors(queries)[0], atol=1e-6
        )


def test_it_feeds_dbscan(blobs):
    points, _ = blobs
    expected = DBSCAN(eps=3.5).fit_predict(points)
    assert set(expected) == {-1, 0, 1, 2}
    dbscan = DBSCAN(eps=3.5, metric="precomputed")
    graph = NearestNeighbors(radius=3.5).fit(points).radius_neighbors_graph(points, mode="distance")
    assert np.array_equal(dbscan.fit_predict(graph), expected)
    pipeline = make_pipeline(KNeighborsTransformer(n_neighbors=50), dbscan)
    assert np.array_equal(pipeline.fit_predict(points), expected)


def test_it_feeds_tsne(blobs):
    points, _ = blobs
    tsne = TSNE(metric="precomputed", init="random", perplexity=10, max_iter=400, random_state=0)
    embedding = make_pipeline(KNeighborsTransformer(n_neighbors=32), tsne).fit_transform(points)
    assert trustworthiness(points, embedding) > 0.95


def test_column_names_are_checked(samples):
    frame = pd.DataFrame(samples, columns=list("abcdef"))
    with pytest.raises(ValueError, match="same order"):
        NearestNeighbors().fit(frame).kneighbors(frame[list("fedcba")])


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (NearestNeighbors(metric="manhattan"), "'manhattan' is not supported; use one of"),
        (NearestNeighbors(p=1), "only with p=2"),
        (NearestNeighbors(metric_params={"w": 1}), "metric_params"),
        (NearestNeighbors(radius=-1), "radius"),
        (NearestNeighbors(n_neighbors=0), "n_neighbors"),
        (KNeighborsTransformer(mode="near"), "mode"),
    ],
)
def test_what_is_not_supported_says_so(samples, estimator, message):
    with pytest.raises(tn.InputError, match=message):
        estimator.fit(samples)
    with pytest.raises(NotFittedError):
        estimator.kneighbors(samples)


def test_a_default_may_be_none(samples):
    mine, expected = (
        cls(n_neighbors=None, radius=None).fit(samples)
        for cls in (NearestNeighbors, theirs.NearestNeighbors)
    )
    assert_same_graph(*(one.kneighbors_graph(n_neighbors=3) for one in (mine, expected)))
    assert (
        mine.radius_neighbors_graph(radius=2).nnz == expected.radius_neighbors_graph(radius=2).nnz
    )
    transformer = KNeighborsTransformer(n_neighbors=None).fit(samples)
    for call in (mine.kneighbors, mine.radius_neighbors_graph, transformer.transform):
        with pytest.raises(tn.InputError, match="is None; give it"):
            call(samples)


def test_too_many_neighbours(samples):
    with pytest.raises(tn.InputError, match="not its own neighbour"):
        NearestNeighbors(n_neighbors=60).fit(samples).kneighbors()


def test_a_missing_scikit_learn_names_the_extra():
    script = """
        import sys
        sys.modules["sklearn"] = None
        try:
            import truenear.sklearn
        except ImportError as error:
            print(error)
    """
    assert "pip install 'truenear[sklearn]'" in run_script(script)
