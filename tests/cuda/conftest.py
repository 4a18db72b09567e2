"""These tests need their own process, which the real CUDA libraries and PyTorch never enter.

Without HYPERFOLD_STAND_INS, test_functions.py and test_hard_inputs.py run on a GPU.
"""

import os
import sys
from pathlib import Path

import pytest
import threadpoolctl
from hypothesis import settings

HERE = Path(__file__).parent
SIMULATED = "HYPERFOLD_STAND_INS" in os.environ
if SIMULATED:
    SEARCH_PATH = [str(HERE / "fakes"), str(HERE)]
    sys.path[:0] = SEARCH_PATH
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, [*SEARCH_PATH, os.getenv("PYTHONPATH")])
    )
    import stand_in

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=20)
settings.load_profile("seeded")
threadpoolctl.threadpool_limits(1, "blas")


@pytest.fixture(params=["float32", "float64", "complex64", "complex128"], scope="session")
def dtype(request):
    return request.param


@pytest.fixture(autouse=True)
def _nothing_is_misused_or_printed(capfd):
    yield
    assert not SIMULATED or stand_in.violations() == ""
    assert capfd.readouterr() == ("", "")
