"""The fixtures that conftest.py and one_backend.py have in common."""

import numpy as np
import pytest


@pytest.fixture(scope="session", params=["cosine", "dot", "l2", "l2sq"])
def metric(request):
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)
