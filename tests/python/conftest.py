import pytest
import scipy.linalg  # noqa: F401 (its BLAS must be loaded to be limited)
import threadpoolctl
from hypothesis import settings

from support import BACKENDS, DTYPES, SIMD, context_of

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

# The references are small, and their idle threads would spin on the cores that ours need.
threadpoolctl.threadpool_limits(1, "blas")


def pytest_collection_modifyitems(items):
    """A file runs in one process, so the slowest go first, or one would run alone at the end."""
    slowest = {"test_catalogue.py", "test_rules.py", "test_builds.py"}
    items.sort(key=lambda item: item.path.name not in slowest)


@pytest.fixture(params=BACKENDS, scope="session")
def context(request):
    """A context for each backend that this CPU can run."""
    return context_of(request.param)


@pytest.fixture(params=SIMD, scope="session")
def simd_backend(request):
    """The id of each tuned backend that this CPU can run."""
    return request.param


@pytest.fixture(scope="session")
def simd_context(simd_backend):
    return context_of(simd_backend)


@pytest.fixture(params=DTYPES, scope="session")
def dtype(request):
    return request.param


@pytest.fixture(autouse=True)
def _nothing_is_printed(capfd):
    yield
    assert capfd.readouterr() == ("", "")
