from pathlib import Path

import pytest

from sample_plugin import compile_library


@pytest.fixture(scope="session")
def allocators(tmp_path_factory):
    """The folder of the libraries that are built from tests/support/*_allocator.c."""
    folder = tmp_path_factory.mktemp("allocators")
    for source in (Path(__file__).parents[2] / "support").glob("*_allocator.c"):
        compile_library(folder / f"{source.stem}.so", source)
    return folder


@pytest.fixture
def failing_allocator(allocators, monkeypatch):
    """Preloads it into the test's subprocess, which has no other threads to make requests."""
    monkeypatch.setenv("LD_PRELOAD", str(allocators / "failing_allocator.so"))
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
