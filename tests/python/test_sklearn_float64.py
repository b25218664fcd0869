"""truenear.sklearn on data that float32 cannot hold."""

import decimal

import joblib
import numpy as np
import pytest
from sklearn import neighbors as theirs

import truenear as tn
from truenear.sklearn import KNeighborsTransformer, NearestNeighbors, _distances
from truenear.sklearn._sketch import Sketch

METRICS = "euclidean", "sqeuclidean", "cosine"
SHAPE = 330, 3
DATA = {
    "plain": lambda rng: rng.standard_normal(SHAPE),
    "float32": lambda rng: 1000 + rng.standard_normal(SHAPE, np.float32),
    "timestamps": lambda rng: rng.standard_normal(SHAPE) * [1000, 1, 1] + [1.7e9, 0, 0],
    "integers": lambda rng: 2**50 + rng.integers(0, 99, SHAPE),
    "far clusters": lambda rng: rng.standard_normal(SHAPE) + 1e12 * rng.integers(-1, 2, (330, 1)),
    "near copies": lambda rng: rng.integers(1, 3, SHAPE) + 1e-12 * rng.standard_normal(SHAPE),
    "copies and zeros": lambda rng: rng.integers(0, 2, SHAPE).astype(float),
    "outliers": lambda rng: rng.standard_normal(SHAPE) * rng.choice([1] * 30 + [1e90], (330, 1)),
    "all scales": lambda rng: rng.standard_normal(SHAPE) * 10 ** rng.uniform(-99, 99, (330, 1)),
    "tiny": lambda rng: rng.standard_normal(SHAPE) * 1e-60,
    "huge": lambda rng: rng.standard_normal(SHAPE) * 1e60,
}


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr(_distances, "_BATCH_HITS", 500)
    monkeypatch.setattr(_distances, "_BLOCK_VALUES", 1000)


def all_distances(metric, queries, rows):
    """With no search: in NumPy, or for cosines from the measure that a later test checks."""
    if metric != "cosine":
        squares = np.square(queries[:, None].astype(float) - rows).sum(axis=2)
        return squares if metric == "sqeuclidean" else np.sqrt(squares)
    cosine = _distances.metric_named(metric)
    first, second = cosine.queries(queries), cosine.samples(rows)
    pairs = np.repeat(first, len(rows), axis=0), np.tile(second, (len(queries), 1))
    return cosine.measure(*pairs).distances.reshape(len(queries), len(rows))


@pytest.mark.parametrize("own_samples", [False, True])
@pytest.mark.parametrize("kind", DATA)
@pytest.mark.parametrize("metric", METRICS)
def test_answers_are_those_of_measuring_every_pair(rng, metric, kind, own_samples):
    rows, queries = np.split(DATA[kind](rng), [300])
    table = all_distances(metric, rows if own_samples else queries, rows)
    if own_samples:
        queries = None
        np.fill_diagonal(table, np.inf)
    order, ordered = np.argsort(table, kind="stable"), np.sort(table)
    fitted = NearestNeighbors(metric=metric).fit(rows)
    for k in (1, 6, 299):
        np.testing.assert_equal(fitted.kneighbors(queries, k), (ordered[:, :k], order[:, :k]))
    for radius in (0, ordered[0, 5], np.nextafter(ordered[1, 40], 0), ordered[:, -2].max()):
        graph, inside = (
            fitted.radius_neighbors_graph(queries, radius, "distance"),
            ordered <= radius,
        )
        assert np.array_equal(np.diff(graph.indptr), inside.sum(axis=1))
        assert np.array_equal(graph.indices, order[inside])
        assert np.array_equal(graph.data, ordered[inside])


def test_timestamps_beside_scikit_learn(rng):
    rows = np.column_stack([1.7e9 + rng.uniform(0, 3000, 1000), rng.standard_normal(1000)])
    mine = KNeighborsTransformer().fit_transform(rows)
    expected = theirs.KNeighborsTransformer(algorithm="kd_tree").fit_transform(rows)
    assert np.array_equal(mine.indices, expected.indices)
    np.testing.assert_allclose(mine.data, expected.data, rtol=1e-15)


@pytest.mark.parametrize("offset", [0, 1e5])
def test_cosine_distances_beside_sixty_digits(rng, offset):
    rows = offset + rng.standard_normal((40, 5))
    distances, found = NearestNeighbors(metric="cosine").fit(rows[1:]).kneighbors(rows[:1], 39)
    with decimal.localcontext(decimal.Context(prec=60)):
        query, *others = np.vectorize(decimal.Decimal)(rows)
        exact = [1 - query @ row / ((query @ query) * (row @ row)).sqrt() for row in others]
    assert found[0].tolist() == sorted(range(39), key=exact.__getitem__)
    np.testing.assert_allclose(distances[0], np.array(sorted(exact), float), rtol=1e-9)


def test_multiples_of_a_vector_are_at_cosine_distance_zero():
    rows = np.outer([1, 3, 7, 2.0**-1060, 2.0**1000], [3, 5, 11])
    assert not NearestNeighbors(metric="cosine").fit(rows).kneighbors(rows)[0].any()


@pytest.mark.parametrize("exponent", [-1050, -600, 600, 1000])
@pytest.mark.parametrize("metric", METRICS)
def test_the_scale_changes_no_neighbour(rng, metric, exponent):
    rows = rng.integers(-(2**20), 2**20, (200, 3)).astype(float)
    distances, expected = NearestNeighbors(metric=metric).fit(rows).kneighbors()
    fitted = NearestNeighbors(metric=metric).fit(np.ldexp(rows, exponent))
    power = {"cosine": 0, "euclidean": 1, "sqeuclidean": 2}[metric]
    with np.errstate(over="ignore"):
        scaled = np.ldexp(distances, power * exponent)
    np.testing.assert_equal(fitted.kneighbors(), (scaled, expected))
    assert fitted.radius_neighbors(radius=scaled[0, -1])[1][0][:5].tolist() == expected[0].tolist()


def test_the_ends_of_float64():
    rows = np.array([[-1.7e308], [-1.6e308], [1.6e308], [1.7e308]])
    fitted = NearestNeighbors().fit(rows)
    assert fitted.kneighbors(n_neighbors=1)[1].ravel().tolist() == [1, 0, 3, 2]
    assert fitted.radius_neighbors_graph(radius=1e308).indices.tolist() == [1, 0, 3, 2]
    assert fitted.radius_neighbors_graph(radius=np.inf).nnz == 12
    with pytest.raises(tn.InputError, match="too large for float64"):
        fitted.kneighbors(n_neighbors=2)


@pytest.mark.parametrize("kind", DATA)
def test_no_score_exceeds_the_reach_of_its_own_pair(rng, kind):
    rows = DATA[kind](rng).astype(float)
    sketch, lengths = Sketch(rows), all_distances("euclidean", rows, rows)
    images = sketch.images(rows)
    found = tn.search(images, images, len(rows), "l2")
    for scores, ids in zip(found.scores.T, found.ids.T, strict=True):
        assert (scores <= sketch.reach(images, lengths[np.arange(len(rows)), ids])).all()


@pytest.mark.parametrize("kind", ["plain", "timestamps", "copies and zeros", "tiny", "huge"])
@pytest.mark.parametrize("metric", METRICS)
def test_few_pairs_are_measured(rng, monkeypatch, metric, kind):
    rows = np.vstack([DATA[kind](rng) for _ in range(10)])
    rows[0] = 1e100
    sizes, measure = [], _distances.Samples._measure

    def counting(samples, points, owners, ids):
        sizes.append(len(ids))
        return measure(samples, points, owners, ids)

    monkeypatch.setattr(_distances.Samples, "_measure", counting)
    NearestNeighbors(metric=metric).fit(rows).kneighbors(rows[1:])
    assert 5 * len(rows[1:]) <= sum(sizes) < 25 * len(rows)


def test_too_many_hits_are_refused(monkeypatch):
    monkeypatch.setattr(_distances, "_MOST_HITS", 99)
    with pytest.raises(tn.InputError, match="smaller radius"):
        NearestNeighbors().fit(np.ones((10, 1))).radius_neighbors()


@pytest.mark.parametrize("metric", METRICS)
def test_a_fitted_estimator_keeps_its_own_float64_rows(rng, tmp_path, metric):
    rows = DATA["near copies"](rng)
    fitted = NearestNeighbors(metric=metric).fit(rows)
    expected = fitted.kneighbors()
    rows[:] = 0
    joblib.dump(fitted, tmp_path / "fitted")
    np.testing.assert_equal(joblib.load(tmp_path / "fitted", mmap_mode="r").kneighbors(), expected)


def test_the_state_in_the_first_release_s_pickles():
    gallery = tn.Gallery(1, "l2sq")
    gallery.add([[0], [2], [5]])
    samples = _distances.Samples.__new__(_distances.Samples)
    samples.__setstate__({"_dim": 1, "_is_cosine": False, "_gallery": gallery})
    np.testing.assert_equal(samples.nearest(np.array([[4.0]]), 2), ([[1, 4]], [[2, 1]]))
