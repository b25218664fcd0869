"""The estimators, with the parameters of their namesakes in `sklearn.neighbors`."""

# ruff: noqa: N803

import numbers
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from truenear._arguments import describe
from truenear._errors import InputError
from truenear.sklearn._base import NeighborsBase, check_mode


class NearestNeighbors(NeighborsBase):
    """Exact neighbour search over dense samples, nearest first and equal distances by row number.

    Args:
        n_neighbors: The default for `kneighbors`, or None for no default.
        radius: The default for `radius_neighbors`, or None for no default.
        algorithm: Has no effect, like `leaf_size`: no tree is built.
        metric: "euclidean" (also "l2", or "minkowski" with p=2), "sqeuclidean" or "cosine".
        metric_params: Must be empty.
        n_jobs: The most threads. None, like -1, means a gallery's default: all cores.
        backend: As for `truenear.Gallery`.
    """

    def __init__(
        self,
        *,
        n_neighbors: int | None = 5,
        radius: float | None = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        backend: str = "auto",
    ) -> None:
        self.n_neighbors, self.radius = n_neighbors, radius
        self.algorithm, self.leaf_size, self.n_jobs, self.backend = (
            algorithm,
            leaf_size,
            n_jobs,
            backend,
        )
        self.metric, self.p, self.metric_params = metric, p, metric_params

    def radius_neighbors(
        self,
        X: ArrayLike | None = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """For each query, the distances and row numbers of the samples no farther than `radius`.

        They are sorted whatever `sort_results` says. Without `X`, the queries are the samples, and
        none is its own neighbour.
        """
        distances, rows, offsets = self._within(X, radius)
        neighbours = _split(rows, offsets)
        return (_split(distances, offsets), neighbours) if return_distance else neighbours

    def radius_neighbors_graph(
        self,
        X: ArrayLike | None = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """`radius_neighbors` as a sparse (queries, samples) matrix of ones, or of distances."""
        check_mode(mode)
        return self._graph(*self._within(X, radius), mode)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.radius is not None:
            _as_radius(self.radius)

    def _within(
        self, X: ArrayLike | None, radius: float | None
    ) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        queries = self._queries(X)
        if radius is None and self.radius is None:
            raise InputError("radius is None; give it to the estimator or to this call")
        limit = _as_radius(self.radius if radius is None else radius)
        distances, rows, owners = self._samples.within(queries, limit)
        if X is None:
            others = rows != owners
            distances, rows, owners = distances[others], rows[others], owners[others]
        count = self.n_samples_fit_ if queries is None else len(queries)
        return distances, rows, np.searchsorted(owners, np.arange(count + 1))


class KNeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NeighborsBase):  # type: ignore[misc]
    """Turns samples into the sparse graph of their neighbours, for `metric="precomputed"`.

    Args:
        mode: "distance" or "connectivity". Distances are given for one neighbour more than
            `n_neighbors`, since a fitted sample finds itself first.

    The other parameters are those of `NearestNeighbors`.
    """

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int | None = 5,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        backend: str = "auto",
    ) -> None:
        self.mode, self.n_neighbors = mode, n_neighbors
        self.algorithm, self.leaf_size, self.n_jobs, self.backend = (
            algorithm,
            leaf_size,
            n_jobs,
            backend,
        )
        self.metric, self.p, self.metric_params = metric, p, metric_params

    def transform(self, X: ArrayLike) -> Any:
        """A sparse (queries, samples) matrix, each row of which is sorted by distance."""
        return self.kneighbors_graph(X, self._count(None) + (self.mode == "distance"), self.mode)

    @property
    def _n_features_out(self) -> int:
        return self.n_samples_fit_

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_mode(self.mode)


def _as_radius(value: Any) -> float:
    if not isinstance(value, numbers.Real) or not float(value) >= 0:
        raise InputError(f"radius must be a number from 0 up, not {describe(value)}")
    return float(value)


def _split(flat: NDArray[Any], offsets: NDArray[Any]) -> NDArray[Any]:
    # Filled one by one, as NumPy would merge parts of equal length into a 2-D array.
    parts = np.empty(len(offsets) - 1, object)
    for query, (start, end) in enumerate(pairwise(offsets)):
        parts[query] = flat[start:end]
    return parts
