import numpy as np
import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("oracle", "processes")

settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.differing_executors],
)
settings.load_profile("repeatable")


@pytest.fixture(scope="session", params=["cpu", "reference"])
def backend(request):
    return request.param


@pytest.fixture(scope="session", params=["cosine", "dot", "l2", "l2sq"])
def metric(request):
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)
