import pytest

from clusters import local_client
from hyperfold import tasks


@pytest.fixture(scope="session")
def client():
    """Of a cluster with two workers, which every test leaves running."""
    with local_client() as made:
        yield made


@pytest.fixture(params=["threads", "cluster"])
def runtime(request):
    """One on each engine."""
    client = request.getfixturevalue("client") if request.param == "cluster" else None
    with tasks.Runtime(client) as made:
        yield made
