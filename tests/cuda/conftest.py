"""These tests need their own process, which the real CUDA libraries and PyTorch never enter."""

import os
import sys
from pathlib import Path

import pytest
import threadpoolctl
from hypothesis import settings

HERE = Path(__file__).parent
SEARCH_PATH = [str(HERE / "fakes"), str(HERE)]
sys.path[:0] = SEARCH_PATH
os.environ["PYTHONPATH"] = os.pathsep.join([*SEARCH_PATH, os.environ.get("PYTHONPATH", "")]).rstrip(
    os.pathsep
)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=20)
settings.load_profile("seeded")
threadpoolctl.threadpool_limits(1)


@pytest.fixture(autouse=True)
def _nothing_is_misused_or_printed(capfd):
    import stand_in

    yield
    assert stand_in.violations() == ""
    assert capfd.readouterr() == ("", "")
