import pytest

from derivatives.modes import FRAMEWORKS


@pytest.fixture(params=FRAMEWORKS)
def framework(request):
    return FRAMEWORKS[request.param]
