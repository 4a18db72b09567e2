"""Plans whose operands are on a device."""

import ctypes
import gc
import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cupy
import numpy as np
import pytest
import stand_in
import torch

import hyperfold as hf
from hyperfold._conformance.on_device import on_device
from hyperfold._conformance.runner import CHECKS
from hyperfold._conformance.samples import Samples
from hyperfold.clifford import make_algebra
from hyperfold.cuda import to_device
from support import assert_close, assert_solves, positive_definite, random

A, B = positive_definite((5, 20, 20), "float64"), random((5, 20, 2))
EVERY = [0, 1, 2, 3]
PRODUCT = {"p": 3, "left_grades": EVERY, "right_grades": EVERY, "output_grades": EVERY}
X, Y = np.arange(48.0).reshape(2, 3, 8) % 7


def is_public(case):
    function = getattr(case.function, "func", case.function)
    return case.on_cuda and getattr(hf, getattr(function, "__name__", ""), None) is function


def parts(result):
    return result if isinstance(result, tuple) else (result,)


@pytest.mark.parametrize("case", list(filter(is_public, CHECKS)), ids=lambda case: case.name)
def test_a_plan_made_on_a_device_or_moved_there_gives_what_the_function_does(case):
    context, call = hf.default_context(), partial(case.function)
    for n, batch in (3, ()), (17, (4,)):
        operands = case.operands(Samples(n, batch, "complex128"))
        expected = on_device(call, 1)(*operands)
        plan = partial(context.plan, call.func, **call.keywords)
        for planned in on_device(plan, 1)(*operands), plan(*operands).to(device="cuda:1"):
            assert {contract.device for contract in (*planned.inputs, *parts(planned.output))} == {
                1
            }
            np.testing.assert_equal(parts(on_device(planned, 1)(*operands)), parts(expected))


def test_moving_changes_neither_the_original_nor_its_relatives():
    on_host = hf.default_context().plan(hf.solve, A[0], B[0])
    first = on_host.to("cuda")
    second = first.to(dtype="float32", device=2)
    a, b = A.astype("float32"), B.astype("float32")
    assert_solves(a, on_device(second, 2)(a, b), b)
    assert_solves(A, on_device(pickle.loads(pickle.dumps(first)), 0)(A, B), B)
    assert_solves(A, first.to("cpu")(A, B), B)
    assert_solves(A, on_host(A, B), B)
    for plan, operands, message in (
        (first, (A, B), "the host but the plan is for CUDA device 0"),
        (first, (to_device(A, 1), to_device(B, 1)), "device 1 but the plan is for CUDA device 0"),
        (on_host, (to_device(A), to_device(B)), "device 0 but the plan is for the host"),
    ):
        with pytest.raises(hf.BackendError, match=message):
            plan(*operands)


@pytest.mark.parametrize("upload", [cupy.asarray, torch.as_tensor])
def test_a_plan_waits_for_a_frameworks_arrays_and_returns_their_kind(upload):
    plan = hf.default_context().plan(hf.solve, upload(A), upload(B))
    a = upload(A)
    result = plan(a, B.tolist())
    assert type(result) is type(a)
    assert_solves(A, result.get(), B)


@pytest.mark.parametrize(
    ("context", "device", "message"),
    [
        (hf.Context(), 9, "device 9"),
        (hf.Context(cuda_devices=0), 1, "cuda_devices"),
        (hf.Context(plugins=["operations", "cpu-scalar", "clifford"]), 0, "(?i)cuda"),
    ],
)
def test_a_move_to_a_device_that_cannot_be_used_is_refused(context, device, message):
    for plan in context.plan(hf.solve, A, B), context.plan("clifford.product", X, Y, **PRODUCT):
        with pytest.raises(hf.BackendError, match=message):
            plan.to(device=device)


@pytest.mark.parametrize("options", [{}, {"adjoint_a": True}])
def test_a_plan_follows_its_contexts_policy_for_other_devices(options):
    operands = to_device(A), to_device(A, 1)
    context = hf.Context(cross_device="peer_copy")
    plan = context.plan(hf.matmul, *operands, **options)
    assert_close(plan(*operands).to_host(), hf.matmul(A, A, **options), n=A.shape[-1])
    for elsewhere in (A, A), (A.tolist(), A.tolist()):
        with pytest.raises(hf.BackendError, match="the host but the plan is for CUDA device 0"):
            plan(*elsewhere)


def test_a_planned_factor_and_a_failed_matrix():
    context, a, b = hf.default_context(), to_device(A), to_device(B)
    factor = context.plan(hf.lu_factor, a)(a)
    assert_solves(A, context.plan(factor.solve, b)(b).to_host(), B)
    singular = to_device(A * (np.arange(5) != 3)[:, None, None])
    with pytest.raises(hf.LinAlgError) as caught:
        context.plan(hf.solve, a, b)(singular, b)
    assert caught.value.index == (3,)


def test_tables_reach_the_device_once_and_go_with_the_plan():
    context = hf.Context()
    on_host = context.plan("clifford.product", X, Y, **PRODUCT)
    x, y, out = (to_device(values, 1) for values in (X, Y, X))
    gc.collect()
    before = stand_in.count("allocations")
    plans = [on_host.to(device=1)]
    assert (stand_in.count("allocations"), stand_in.count("pending")) == (before + 2, 0)
    transfers = stand_in.count("cudaMalloc"), stand_in.count("cudaMemcpyAsync")
    # Each thread has a stream of its own, which is not the one that carried the tables.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: plans[0](x, y, out=out)).result()
        assert (stand_in.count("cudaMalloc"), stand_in.count("cudaMemcpyAsync")) == transfers
        pool.submit(plans.clear).result()
    gc.collect()
    assert stand_in.count("allocations") == before
    np.testing.assert_array_equal(out.to_host(), on_host(X, Y))


def test_threads_share_a_plan_that_has_outlived_its_context():
    on_host = hf.Context().plan("clifford.product", X, Y, **PRODUCT)
    plan = on_device(on_host.to(device=2), 2)
    stacks = [random((count, 8)) for count in range(1, 40)]
    expected = [on_host(stack, Y[0]) for stack in stacks]
    del on_host
    gc.collect()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda stack: plan(stack, Y[0]), stacks))
    for found, wanted in zip(results, expected, strict=True):
        assert_close(found, wanted, n=8)


def test_a_request_over_the_limits_never_reaches_the_device():
    x = to_device(X)
    limits = hf.ResourceLimits(warn_pairs=10, max_pairs=63)
    before = stand_in.count("cudaMalloc")
    with pytest.raises(hf.ResourceLimitError, match="64"):
        hf.default_context().plan("clifford.product", x, x, resource_limits=limits, **PRODUCT)
    assert stand_in.count("cudaMalloc") == before


def test_a_failure_while_planning_leaks_nothing():
    expected = hf.default_context().plan("clifford.product", X, Y, **PRODUCT)(X, Y)
    x, y = to_device(X, 1), to_device(Y, 1)
    gc.collect()
    before, failures = stand_in.resources(), 0
    for nth in itertools.count(1):
        on_host = hf.Context().plan("clifford.product", X, Y, **PRODUCT)
        calls = stand_in.count("calls")
        stand_in.runtime.stand_in_fail_call(ctypes.c_int64(nth))
        try:
            on_host.to(device=1)
        except (hf.BackendError, MemoryError):
            failures += 1
            finished = False
        else:
            finished = nth > stand_in.count("calls") - calls
        stand_in.runtime.stand_in_fail_call(ctypes.c_int64(0))
        np.testing.assert_array_equal(on_host.to(device=1)(x, y).to_host(), expected)
        del on_host
        gc.collect()
        assert (stand_in.resources(), stand_in.current_device()) == (before, 0), nth
        if finished:
            break
    assert failures >= 5


@pytest.mark.parametrize(
    ("make", "operands"),
    [
        (lambda algebra: algebra.plan_product(op="commutator_product"), (X, Y)),
        (lambda algebra: algebra.plan_product(pairwise=True), (X, Y[:2])),
        (lambda algebra: algebra.plan_unary("reverse"), (X,)),
        (lambda algebra: algebra.plan_sandwich_action(), (X, Y[0])),
    ],
)
def test_an_algebras_plans_move_to_a_device(make, operands):
    on_host = make(make_algebra(2, 0, 1, dtype="float64"))
    expected = on_host(*operands)
    for plan in on_host.to(device=1), make(make_algebra(2, 0, 1).to("float64", "cuda:1")):
        np.testing.assert_array_equal(on_device(plan, 1)(*operands), expected, strict=True)
        np.testing.assert_array_equal(plan.to(device="cpu")(*operands), expected, strict=True)
    with pytest.raises(hf.BackendError, match="bivector_exp"):
        make_algebra(3).plan_bivector_exp().to(device=1)
