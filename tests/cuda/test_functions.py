"""Every test that the CPU backends must pass, with its operands on a device."""

import functools
import inspect
import runpy
import sys
from pathlib import Path

import pytest
import stand_in  # noqa: F401

import hyperfold as hf
from hyperfold._conformance.on_device import on_device
from hyperfold._functions.factor import Factor
from support import DTYPES

PYTHON_TESTS = Path(__file__).parents[1] / "python"


@pytest.fixture(scope="session")
def context():
    return hf.Context()


@pytest.fixture(params=DTYPES, scope="session")
def dtype(request):
    return request.param


class OnDevice:
    """The package or a factor, taking and giving NumPy arrays but computing on a device."""

    def __init__(self, target, context=None):
        vars(self).update(_target=target, _context=context, _shown={})

    def __reduce__(self):
        return OnDevice, (self._target,)

    def __getattr__(self, name):
        value = getattr(self._target, name)
        if isinstance(value, hf.cuda.DeviceArray):
            return self._shown.setdefault(value, value.to_host())
        if not inspect.isroutine(value) or name.startswith("__"):
            return value

        @functools.wraps(value)
        def call(*arguments, **options):
            if self._target is hf and "context" not in options:
                return value(*arguments, **options)
            for there, here in self._shown.items():  # A test may have changed a factor's arrays.
                hf.cuda.to_device(here)._view.copy_to(there._view, None)
            options.setdefault("context", self._context)
            result = on_device(value, 0)(*arguments, **options)
            return OnDevice(result, options["context"]) if isinstance(result, Factor) else result

        return call


def with_a_context(path):
    sys.modules["hyperfold"] = OnDevice(hf)
    try:
        names = runpy.run_path(path)
    finally:
        sys.modules["hyperfold"] = hf
    if "context" in names:  # The file is about the backends that its own fixture chooses.
        return {}
    return {
        name: staticmethod(test)
        for name, test in names.items()
        if name.startswith("test_") and "context" in inspect.signature(test).parameters
    }


for path in [*sorted(PYTHON_TESTS.glob("functions/test_*.py")), PYTHON_TESTS / "test_halves.py"]:
    title = "Test" + path.stem.removeprefix("test_").title().replace("_", "")
    globals()[title] = type(title, (), with_a_context(path))
