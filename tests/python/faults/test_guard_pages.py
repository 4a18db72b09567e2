"""No kernel reads or writes a byte outside its operands.

NumPy is given an allocator that puts every array against a guard page. That covers inputs,
results, and the copies that a call makes of either.
"""

import contextlib
import ctypes
import itertools
import signal
from pathlib import Path

import numpy as np
import pytest

from faults.subjects import EXHAUSTIVE, SUBJECTS, bits_of, catalogue, context_with
from isolation import isolated
from support import BACKENDS, run_python

# To each side of the vector widths, the unrolled loops and the blocks.
SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 9, 13, 15, 16, 17, 31, 33, 47, 65)
LARGE_SIZES = (97, 129, 195)
LAYOUTS = {
    "contiguous": lambda a: a.copy(),
    "transposed": lambda a: a.swapaxes(-1, -2).copy().swapaxes(-1, -2) if a.ndim > 1 else a.copy(),
    "reversed": lambda a: np.flip(np.flip(a).copy()) if a.ndim else a.copy(),
    "batch last": lambda a: a.copy("F"),
}
CAPSULE_NAME = b"mem_handler"
SET_HANDLER = 304  # The place of PyDataMem_SetHandler in NumPy's C API.


def guards_from(folder):
    """Two context managers, in which new arrays begin at and end at a guard page."""
    pointer, any_object = ctypes.c_void_p, ctypes.py_object
    unwrap = ctypes.PYFUNCTYPE(ctypes.POINTER(pointer), any_object, pointer)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    wrap = ctypes.PYFUNCTYPE(any_object, pointer, ctypes.c_char_p, pointer)(
        ("PyCapsule_New", ctypes.pythonapi)
    )
    library = ctypes.CDLL(f"{folder}/guarded_allocator.so")
    core = np.core if np.__version__ < "2" else np._core
    table = unwrap(core._multiarray_umath._ARRAY_API, None)
    set_handler = ctypes.PYFUNCTYPE(any_object, any_object)(table[SET_HANDLER])

    def guard(name):
        handler = ctypes.addressof(ctypes.c_char.in_dll(library, name))
        capsule = wrap(handler, CAPSULE_NAME, None)

        @contextlib.contextmanager
        def guarded():
            previous = set_handler(capsule)
            try:
                yield
            finally:
                set_handler(previous)

        return guarded

    return guard("guard_before"), guard("guard_after")


def trials():
    """Each subject gets every dtype, and with each a share of the sizes, stacks and layouts."""
    generator = np.random.default_rng(0)
    forms = list(itertools.product([(), (2,), (3,), (19,)], LAYOUTS))
    for subject in SUBJECTS:
        for dtype in subject.dtypes:
            for n in SIZES + LARGE_SIZES if EXHAUSTIVE else generator.choice(SIZES, 4, False):
                fitting = [form for form in forms if n <= 17 or form[0] == ()]
                if not EXHAUSTIVE or n in LARGE_SIZES:
                    fitting = [fitting[generator.integers(len(fitting))]]
                for batch, layout in fitting if n >= subject.least else ():
                    yield subject.name, layout, *subject.make(int(n), batch, dtype)


@pytest.mark.parametrize("backend", BACKENDS)
@isolated(OPENBLAS_NUM_THREADS="1")
def test_every_operation_stays_inside_its_operands(backend, allocators):
    context = context_with(backend, 1)
    guards = guards_from(allocators)
    with context.trace() as trace:
        for name, layout, function, operands in trials():
            results = []
            for guard in guards:
                with guard():
                    results.append(function(*map(LAYOUTS[layout], operands), context=context))
            # The two differ in their alignment, and in what their results held beforehand.
            where = name, layout, [(x.dtype, x.shape) for x in operands]
            assert bits_of(results[0]) == bits_of(results[1]), where
    assert {event.operation for event in trace} == catalogue()


@pytest.mark.parametrize(("side", "step"), [(0, -8), (1, 8)])
def test_a_step_outside_an_operand_would_be_caught(allocators, side, step):
    script = f"""
import resource, numpy as np, hyperfold as hf
from faults.test_guard_pages import guards_from
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
with guards_from({str(allocators)!r})[{side}]():
    result = hf.sqrt(np.ones(3))
start = result if {step} > 0 else result[::-1]
print(hf.sum(np.lib.stride_tricks.as_strided(start, (3,), ({step},))), flush=True)
hf.sum(np.lib.stride_tricks.as_strided(start, (4,), ({step},)))
"""
    tests = str(Path(__file__).parents[1])
    finished = run_python("-c", f"import sys; sys.path.insert(0, {tests!r})\n{script}")
    assert (finished.stdout, finished.returncode) == ("3.0\n", -signal.SIGSEGV)
