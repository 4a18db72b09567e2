"""These tests take the wheels and stand-ins of a development build, which `./dev test` names."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def stand_ins():
    return Path(os.environ["HYPERFOLD_STAND_INS"]).resolve()


@pytest.fixture(scope="session")
def runtime():
    (wheel,) = Path(os.environ["HYPERFOLD_WHEELS"]).resolve().glob("hyperfold_runtime-*.whl")
    return wheel


@pytest.fixture(scope="session")
def bundle(runtime):
    (wheel,) = runtime.parent.glob("hyperfold_runtime_cuda-*.whl")
    return wheel
