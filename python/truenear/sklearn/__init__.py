"""Exact nearest neighbours as scikit-learn estimators."""

from truenear._extras import require as _require

_require("sklearn", "sklearn", "truenear.sklearn")

from truenear.sklearn._estimators import KNeighborsTransformer, NearestNeighbors  # noqa: E402

__all__ = ["KNeighborsTransformer", "NearestNeighbors"]
