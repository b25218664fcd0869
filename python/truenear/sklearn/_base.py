"""Fitting and k-nearest queries, which both estimators share."""

# ruff: noqa: N803

from typing import Any, TypeVar

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from truenear._arguments import as_count
from truenear._errors import InputError
from truenear.sklearn._distances import Samples

_Self = TypeVar("_Self", bound="NeighborsBase")
_MODES = ("connectivity", "distance")
# Any other type becomes the first.
_DTYPES = (np.float64, np.float32)


class NeighborsBase(BaseEstimator):  # type: ignore[misc]
    n_neighbors: int | None
    metric: str
    p: float | None
    metric_params: dict[str, Any] | None
    n_jobs: int | None
    backend: str

    def fit(self: _Self, X: ArrayLike, y: object = None) -> _Self:
        """Keeps a copy of the samples. `y` is ignored."""
        self._check_parameters()
        threads = None if self.n_jobs in (None, -1) else effective_n_jobs(self.n_jobs)
        rows = validate_data(self, X, dtype=_DTYPES)
        self._samples = Samples(rows, self.metric, self.backend, threads)
        self.n_samples_fit_ = len(rows)
        self.effective_metric_ = "euclidean" if self.metric == "minkowski" else self.metric
        self.effective_metric_params_: dict[str, Any] = {}
        return self

    def kneighbors(
        self,
        X: ArrayLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> Any:
        """The distances and row numbers of each query's nearest samples, or the numbers alone.

        Without `X`, the queries are the samples, and none is its own neighbour.
        """
        queries = self._queries(X)
        count = self._count(n_neighbors)
        if count > self.n_samples_fit_ - (X is None):
            raise InputError(
                f"n_neighbors = {count} is too many for n_samples = {self.n_samples_fit_}"
                + (", as a sample is not its own neighbour" if X is None else "")
            )
        distances, rows = self._samples.nearest(queries, count + (X is None))
        if X is None:
            others = rows != np.arange(len(rows))[:, None]
            # A sample with many duplicates may be missing from its own list.
            others[others.all(axis=1), -1] = False
            distances, rows = (found[others].reshape(-1, count) for found in (distances, rows))
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(
        self, X: ArrayLike | None = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """`kneighbors` as a sparse (queries, samples) matrix of ones, or of distances."""
        check_mode(mode)
        distances, rows = self.kneighbors(X, n_neighbors)
        offsets = np.arange(len(rows) + 1) * rows.shape[1]
        return self._graph(distances.ravel(), rows.ravel(), offsets, mode)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_samples")

    def _check_parameters(self) -> None:
        if self.n_neighbors is not None:
            as_count(self.n_neighbors, "n_neighbors")
        if self.metric == "minkowski" and self.p != 2:
            raise InputError(f"the minkowski metric is supported only with p=2, not p={self.p!r}")
        if self.metric_params:
            raise InputError(f"metric_params are not supported, but got {self.metric_params!r}")

    def _count(self, n_neighbors: int | None) -> int:
        count = self.n_neighbors if n_neighbors is None else n_neighbors
        if count is None:
            raise InputError("n_neighbors is None; give it to the estimator or to this call")
        return as_count(count, "n_neighbors")

    def _queries(self, X: ArrayLike | None) -> NDArray[Any] | None:
        check_is_fitted(self)
        return None if X is None else validate_data(self, X, dtype=_DTYPES, reset=False)

    def _graph(
        self, distances: NDArray[Any], rows: NDArray[Any], offsets: NDArray[Any], mode: str
    ) -> Any:
        values = distances if mode == "distance" else np.ones(len(rows))
        shape = (len(offsets) - 1, self.n_samples_fit_)
        # Only the matrix class narrows its indices to int32, which parts of scikit-learn need.
        graph = sparse.csr_matrix((values, rows, offsets), shape=shape)
        return (
            sparse.csr_array(graph) if get_config().get("sparse_interface") == "sparray" else graph
        )


def check_mode(mode: object) -> None:
    if mode not in _MODES:
        raise InputError(f"mode must be {' or '.join(map(repr, _MODES))}, not {mode!r}")
