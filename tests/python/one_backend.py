"""What scripts/gpu-check loads in place of conftest.py, which needs Hypothesis.

It keeps the tests that take a back end, the heavy ones too, and runs them on `--backend` alone. An
unavailable back end is then an error, not a reason to skip.
"""

import pytest

from plain_fixtures import metric, rng  # noqa: F401

pytest.register_assert_rewrite("oracle", "processes")


def pytest_addoption(parser):
    parser.addoption("--backend", required=True)


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not _takes_backend(item)])
    items[:] = filter(_takes_backend, items)


def _takes_backend(item):
    return "backend" in item.fixturenames


@pytest.fixture(scope="session")
def backend(request):
    return request.config.getoption("backend")
