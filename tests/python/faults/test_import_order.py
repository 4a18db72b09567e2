"""Threads cannot deadlock over a lazy import: a package that imports its own modules is always
entered before any of them."""

import pickle
import sys
import traceback

import pytest

import hyperfold as hf
from isolation import isolated


class Watcher:
    """Notes the packages that import their own modules, and those entered through a module."""

    def __init__(self):
        self.importing, self.late = set(), set()
        sys.meta_path.insert(0, self)

    def find_spec(self, name, path, target):
        for frame, _ in traceback.walk_stack(sys._getframe()):
            if name.startswith("hyperfold.") and frame.f_code.co_name == "_find_and_load":
                begun = frame.f_locals["name"]
                if name.startswith(f"{begun}."):
                    self.importing.add(begun)
                elif begun.startswith(f"{name}."):
                    self.late.add(name)

    def assert_ordered(self, package):
        assert package in self.importing
        assert not self.importing & self.late, self.importing & self.late


@pytest.fixture(params=["clifford", "torch"])
def stored(request):
    import hyperfold.torch

    algebra = getattr(hyperfold, request.param).make_algebra(3)
    plan = algebra.plan_product(left=algebra.layout((1,)), right=algebra.layout((1,)))
    return f"hyperfold.{request.param}", pickle.dumps(plan)


@isolated
def test_when_a_pickle_is_opened(stored):
    watcher, (package, data) = Watcher(), stored
    pickle.loads(data)
    watcher.assert_ordered(package)


@isolated
def test_when_a_tensor_needs_a_gradient():
    import torch

    watcher = Watcher()
    hf.det(torch.eye(2, requires_grad=True))
    watcher.assert_ordered("hyperfold.torch")


@pytest.mark.parametrize("name", ["clifford", "tasks"])
@isolated
def test_when_a_name_is_first_used(name):
    watcher = Watcher()
    getattr(hf, name)
    watcher.assert_ordered(f"hyperfold.{name}")
