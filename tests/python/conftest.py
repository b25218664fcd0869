import pytest
from hypothesis import HealthCheck, settings

import truenear as tn
from plain_fixtures import metric, rng  # noqa: F401

pytest.register_assert_rewrite("oracle", "processes")

settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.differing_executors],
)
settings.load_profile("repeatable")


CPU_BACKENDS = {"cpu", "reference", "blas"}


def pytest_collection_modifyitems(config, items):
    def is_too_heavy(item):
        chosen = item.callspec.params.get("backend") if hasattr(item, "callspec") else None
        return chosen and chosen.name not in CPU_BACKENDS and item.get_closest_marker("heavy")

    config.hook.pytest_deselected(items=[item for item in items if is_too_heavy(item)])
    items[:] = [item for item in items if not is_too_heavy(item)]


@pytest.fixture(scope="session", params=tn.backends(), ids=lambda found: found.name)
def backend(request):
    if not request.param.available:
        pytest.skip(f"{request.param.name} is unavailable: {request.param.reason}")
    return request.param.name


@pytest.fixture
def junk_plugin(tmp_path):
    """A file that is named like a plug-in, alone in its folder."""
    path = tmp_path / "plugins/libtruenear-junk.so"
    path.parent.mkdir()
    path.write_text("not a shared object")
    return path


@pytest.fixture(scope="module")
def shared_client():
    from bench.suites.cluster import local_client

    with local_client(2) as client:
        yield client


@pytest.fixture
def client(shared_client):
    """That of a Dask cluster with two worker processes."""
    shared_client.wait_for_workers(2, timeout=120)  # An earlier test may have killed one.
    return shared_client
