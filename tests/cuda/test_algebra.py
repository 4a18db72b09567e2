"""The plug-in cuda-clifford, against the CPU's kernels."""

import ctypes
import gc
import itertools
import sys
from pathlib import Path

import numpy as np
import pytest
import stand_in

import hyperfold as hf
from hyperfold.cuda import to_device

sys.path.append(str(Path(__file__).parents[1] / "gpu"))

from geometric import OPERATIONS, SIGNATURES, Case, cases, fault

PLUGINS = ["operations", "clifford", "cuda"]
REFERENCE = hf.Context(plugins=["clifford"])


def full(operation, n, *batches):
    """Every grade of Cl(n - 1, 1)."""
    attributes = {"p": n - 1, "q": 1}
    attributes |= {f"{name}_grades": list(range(n + 1)) for name in OPERATIONS[operation][0]}
    random = np.random.default_rng(0)
    operands = [random.integers(-9, 9, (*batch, 2**n)).astype(float) for batch in batches]
    return Case(operation, attributes, operands[: len(OPERATIONS[operation][0]) - 1])


@pytest.mark.parametrize("signature", SIGNATURES, ids=str)
@pytest.mark.parametrize("operation", OPERATIONS)
def test_results_are_the_cpus(operation, signature):
    context = hf.Context(plugins=PLUGINS)
    with context.trace() as trace:
        for turn, case in enumerate(cases(operation, signature)):
            assert fault(case, context, REFERENCE, device=turn % 3) is None
    assert {event.plugin for event in trace} == {"cuda-clifford"}


def test_known_answer():
    layouts = {"left_grades": [1], "right_grades": [1], "output_grades": [0, 2]}
    case = Case("product", {"p": 3, "r": 1} | layouts, [])
    found = case.call(to_device(np.arange(1.0, 5)), [5, 6, 7, 8], context=None)
    assert found.to_host().tolist() == [38, -4, -8, -4, -12, -8, -4]


def test_infinities_and_signed_zeros_go_only_where_the_cpu_sends_them():
    for operation in OPERATIONS:
        case = full(operation, 2, (3,), (3,))
        case.attributes |= {"q": 0, "r": 1} | ({"kind": 1} if operation == "unary" else {})
        case.operands[0][:] = [[1, 2, np.inf, 3], [0, -0.0, 0, 0], [1, 2, 3, np.nan]]
        expected = case.call(*case.operands, context=REFERENCE)
        found = case.call(*map(to_device, case.operands), context=None).to_host()
        np.testing.assert_array_equal(found, expected)
        assert operation != "unary" or (np.signbit(found) == np.signbit(expected))[1].all()


def test_pairwise_products_take_one_launch():
    case = full("product", 3, (4, 30, 1), (4, 1, 20))
    operands = list(map(to_device, case.operands))
    before = stand_in.count("cudaLaunchKernel")
    assert case.call(*operands, context=None).shape == (4, 30, 20, 8)
    assert stand_in.count("cudaLaunchKernel") == before + 1


def test_a_long_stack_of_sandwiches_reuses_bounded_scratch():
    case = full("sandwich", 1, (1100, 1), (2000,))
    context = hf.Context(plugins=PLUGINS)
    assert fault(case, context, REFERENCE) is None
    explained = context.explain(case.call, *map(to_device, case.operands))
    assert explained.scratch_bytes == 8 << 22


@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_failure_of_any_call_is_an_error_that_leaks_nothing_and_spoils_nothing(operation):
    case = full(operation, 3, (5,), ())
    expected = case.call(*case.operands, context=REFERENCE)
    operands = [to_device(operand, 1) for operand in case.operands]
    gc.collect()
    before, failures = stand_in.resources(), 0
    for nth in itertools.count(1):
        context = hf.Context(plugins=PLUGINS)
        calls = stand_in.count("calls")
        stand_in.runtime.stand_in_fail_call(ctypes.c_int64(nth))
        message = None
        try:
            case.call(*operands, context=context)
        except (hf.BackendError, MemoryError) as error:
            message, failures = str(error), failures + 1
        stand_in.runtime.stand_in_fail_call(ctypes.c_int64(0))
        finished = message is None and nth > stand_in.count("calls") - calls
        assert message is None or "failed" in message
        assert (stand_in.count("pending"), stand_in.runtime.cudaGetLastError()) == (0, 0)
        np.testing.assert_array_equal(case.call(*operands, context=context).to_host(), expected)
        del context
        assert (stand_in.resources(), stand_in.current_device()) == (before, 0), nth
        if finished:
            break
    assert failures >= 6


def test_the_bundle_serves_linear_algebra_without_the_algebra():
    context = hf.Context(plugins=["operations", "cuda"])
    assert hf.sum(to_device(np.ones(3)), context=context).to_host() == 3
    (record,) = (plugin for plugin in context.plugins() if plugin.id == "cuda-clifford")
    assert not record.loaded
    assert '"clifford"' in record.reason


def test_the_exponential_is_refused_and_not_computed_on_the_host():
    case = Case("bivector_exp", {"p": 2, "output_grades": [0, 2]}, [])
    with pytest.raises(hf.BackendError, match="bivector_exp"):
        case.call(to_device(np.ones(1)), context=None)
