"""Large results reuse the memory of dropped ones."""

import textwrap

import numpy as np
import pytest
from numpy._core.multiarray import get_handler_name

import hyperfold as hf
from support import random, run_python


def test_only_a_dropped_results_memory_is_reused():
    x = random(50_001)
    first = hf.add(x, x)
    address, view = first.ctypes.data, first[::2]
    del first
    second = hf.multiply(x, x)
    assert np.array_equal(view, 2 * x[::2])
    assert second.ctypes.data != address
    del view
    assert hf.subtract(x, x).ctypes.data == address


def test_a_large_result_is_an_ordinary_array():
    x = random(50_000)
    result = hf.add(x, x)
    assert result.flags.owndata
    for size in 90_000, 40_000, 10:
        result.resize(size, refcheck=False)
        assert np.array_equal(result[:50_000], 2 * x[:size])
    assert get_handler_name() == get_handler_name(np.empty(50_000)) == "default_allocator"


def test_a_failed_allocation_leaves_numpys_allocator_in_place():
    with pytest.raises(MemoryError):
        hf.add(np.broadcast_to(1.0, 2**57), 1.0)
    assert get_handler_name() == "default_allocator"


@pytest.mark.parametrize(("setting", "most"), [("0", 0), ("100", 100), (None, 256)])
def test_the_memory_kept_is_bounded(setting, most):
    program = """
        import re, numpy as np, hyperfold as hf
        def mapped():
            return int(re.search(r"VmSize:\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10
        context = hf.Context(cpu_threads=1)
        before = mapped()
        for extra in range(10):
            hf.conjugate(np.broadcast_to(1.0, (40 << 17) + extra), context=context)
        print(mapped() - before)
    """
    environment = {"HYPERFOLD_KEPT_MEBIBYTES": setting} if setting else {}
    grown = int(run_python("-c", textwrap.dedent(program), **environment).stdout)
    assert most // 40 * 40 <= grown < most // 40 * 40 + 20
