"""Every test that the CPU backends must pass, with its operands on a device."""

import functools
import inspect
import runpy
import sys
from pathlib import Path

import pytest

import hyperfold as hf
import support  # noqa: F401 (it must see the real package)
from hyperfold._conformance.on_device import on_device
from hyperfold._conformance.runner import CHECKS
from hyperfold._functions.factor import Factor

PYTHON_TESTS = Path(__file__).parents[1] / "python"
# On a device these would judge NVIDIA's routines, and nothing of ours.
LEFT_TO_THE_LIBRARIES = {
    "test_general_eigenvalues",
    "test_large_graded_matrices_keep_every_digit",
    "test_larger_ones_do_in_any_order_as_lapack_does_in_its_best",
    "test_eig_over_the_whole_range",
    "test_long_sums_do_not_drift",
}
# Their records say that some calls have no CUDA form. A test's other calls still run on the device.
PARTLY_ON_THE_HOST = {case.name for case in CHECKS if not case.on_cuda}


@pytest.fixture(scope="session")
def context():
    return hf.Context()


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
            try:
                result = on_device(value, 0)(*arguments, **options)
            except hf.BackendError as error:
                if "has no CUDA form" not in str(error) or name not in PARTLY_ON_THE_HOST:
                    raise
                result = value(*arguments, **options)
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
        if name.startswith("test_")
        and name not in LEFT_TO_THE_LIBRARIES
        and "context" in inspect.signature(test).parameters
    }


PATTERNS = "functions/test_*.py", "accuracy/test_*.py", "test_halves.py"
for path in sorted(path for pattern in PATTERNS for path in PYTHON_TESTS.glob(pattern)):
    title = "Test" + path.stem.removeprefix("test_").title().replace("_", "")
    globals()[title] = type(title, (), with_a_context(path))
