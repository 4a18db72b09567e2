"""Executor providers and resource limits."""

import dataclasses
import pickle

import numpy as np
import pytest
import scipy.linalg
import torch

import hyperfold as hf
from support import assert_close, random

A = random((3, 3))
DEFAULT = hf.ExecutorRegistry.default()


class Provider:
    def __init__(self, identity, answer=None, dtypes=("float32", "float64")):
        self.identity, self.answer, self.dtypes = identity, answer or hf.Assessment(), dtypes
        self.built = []

    def assess(self, request):
        self.request = request
        return self.answer if request.dtype in self.dtypes else hf.Rejected("not that dtype")

    def build(self, request, assessment):
        self.built.append(request is self.request and assessment is self.answer)
        return np.linalg.inv


def plan_with(registry, limits=None, context=None):
    return (context or hf.default_context()).plan(
        hf.inv, A, registry=registry, resource_limits=limits
    )


def test_a_prepended_provider_wins_and_an_appended_one_is_a_fallback():
    ours = Provider("ours")
    assert plan_with(DEFAULT.append(ours)).provider == "catalogue"
    assert ours.built == []
    assert plan_with(DEFAULT.prepend(ours)).provider == "ours"
    without_kernels = hf.Context(plugins=["operations"])
    plan = plan_with(DEFAULT.append(ours), context=without_kernels)
    assert (plan.provider, ours.built) == ("ours", [True, True])
    assert_close(plan(A) @ A, np.eye(3), n=30)
    assert plan_with(None).provider == "catalogue"
    assert len(DEFAULT.providers) == 1


def test_a_request_describes_the_call():
    ours = Provider("ours")
    hf.default_context().plan(
        hf.solve_triangular, A, random((5, 3, 2)), True, registry=DEFAULT.prepend(ours)
    )
    request = ours.request
    assert (request.family, request.operation) == ("linalg", "solve_triangular")
    assert (request.inputs, request.dtype, request.device) == ((None, None), "float64", None)
    assert [operand.shape for operand in request.operands] == [(3, 3), (3, 2)]
    assert (request.options["lower"], request.options["trans"]) == (True, "N")


def test_a_providers_executor_gets_checked_arrays():
    plan = plan_with(DEFAULT.prepend(Provider("ours")))
    assert plan(np.eye(3).tolist()).dtype == np.float64
    out = np.empty((3, 3))
    assert plan(A, out=out) is out
    np.testing.assert_array_equal(out, np.linalg.inv(A))
    with pytest.raises(ValueError, match="but the plan is for"):
        plan(np.eye(4))
    with pytest.raises(ValueError, match="out is not a writable float64"):
        plan(A, out=np.empty((3, 4)))


def test_rejected_and_over_budget_providers_are_skipped_and_then_listed():
    picky = Provider("picky", hf.Rejected("only on Sundays"))
    greedy = Provider("greedy", hf.Assessment(lanes=5000, pairs=10**30))
    assert plan_with(DEFAULT.prepend(picky, greedy)).provider == "catalogue"
    with pytest.raises(hf.ResourceLimitError) as refusal:
        plan_with(hf.ExecutorRegistry([picky, greedy]))
    for part in ["picky: only on Sundays", "greedy: it needs 5000 lanes (max_lanes is 4096)"]:
        assert part in str(refusal.value)
    assert str(refusal.value).endswith("raise the limit in ResourceLimits")
    with pytest.raises(hf.BackendError, match=r"no loaded plug-in.*picky: only on Sundays"):
        plan_with(DEFAULT.append(picky), context=hf.Context(plugins=["operations"]))
    with pytest.raises(hf.BackendError, match="no providers"):
        plan_with(hf.ExecutorRegistry([]))
    assert picky.built == greedy.built == []


def test_the_lower_threshold_warns_at_the_callers_line():
    registry = DEFAULT.prepend(Provider("large", hf.Assessment(pairs=1_000_000)))
    with pytest.warns(hf.ResourceLimitWarning, match="warn_pairs is 1000000") as caught:
        plan_with(registry)
    assert [warning.filename for warning in caught] == [__file__]
    plan_with(registry, hf.ResourceLimits(warn_pairs=1_000_001))


def test_a_moved_plan_keeps_its_provider_and_a_pickled_one_its_registry():
    plan = plan_with(DEFAULT.prepend(Provider("ours")))
    assert plan.to("float32").provider == "ours"
    with pytest.raises(hf.BackendError, match="not that dtype; a moved plan keeps its provider"):
        plan.to("complex64")
    registry = pickle.loads(pickle.dumps(DEFAULT.append(Provider("late"))))
    assert registry.providers[0] is DEFAULT.providers[0]


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: hf.ExecutorRegistry([Provider]), TypeError, "identity, assess and build"),
        (lambda: DEFAULT.append(Provider("a"), Provider("a")), ValueError, "'a' twice"),
        (lambda: plan_with(DEFAULT.prepend(Provider("a", "yes"))), TypeError, "returned 'yes'"),
        (lambda: hf.Assessment(lanes=-1), ValueError, "lanes is -1"),
        (lambda: hf.Rejected(""), ValueError, "reason is empty"),
        (lambda: hf.ResourceLimits(max_lanes=1.5), TypeError, "max_lanes is 1.5"),
        (lambda: hf.ResourceLimits(max_scratch_bytes=-1), ValueError, "max_scratch_bytes is -1"),
        (lambda: hf.Context(resource_limits={}), TypeError, "expected ResourceLimits"),
    ],
)
def test_mistakes(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_limits_are_immutable_and_have_the_documented_defaults():
    limits = hf.ResourceLimits()
    assert dataclasses.astuple(limits) == (2048, 4096, 1_000_000, 8_000_000, None)
    assert hf.default_context().resource_limits == pickle.loads(pickle.dumps(limits))
    with pytest.raises(dataclasses.FrozenInstanceError):
        limits.max_lanes = 1


def test_lanes_and_pairs_never_bound_a_matrix():
    context = hf.Context(resource_limits=hf.ResourceLimits(0, 0, 0, 0))
    a = random((70, 70))
    np.testing.assert_array_equal(context.plan(hf.matmul, a, a)(a, a), hf.matmul(a, a))


def test_the_scratch_limit_counts_nested_calls_and_changes_no_result():
    a = random((64, 64))
    need = hf.default_context().explain(hf.pinv, a).scratch_bytes
    enough = hf.ResourceLimits(max_scratch_bytes=need)
    context = hf.Context(resource_limits=enough)
    assert context.resource_limits is enough
    np.testing.assert_array_equal(context.plan(hf.pinv, a)(a), hf.pinv(a))

    tight = hf.ResourceLimits(max_scratch_bytes=a.nbytes)
    out = np.zeros_like(a)
    for refused in [
        lambda: context.plan(hf.pinv, a, resource_limits=tight),
        lambda: hf.pinv(a, out=out, context=hf.Context(resource_limits=tight)),
    ]:
        with pytest.raises(hf.ResourceLimitError, match=r"bytes of scratch \(max_scratch_bytes is"):
            refused()
    assert not out.any()


def provided(function, executor, *examples):
    provider = Provider("ours")
    provider.build = lambda request, assessment: executor
    return hf.default_context().plan(function, *examples, registry=DEFAULT.prepend(provider))


@pytest.mark.parametrize(
    ("executor", "error", "message"),
    [
        (lambda a: None, TypeError, "is of type NoneType; expected an array"),
        (lambda a: (a, a), ValueError, "has 2 parts; expected 1"),
        (lambda a: a.astype("float32"), TypeError, "is float32; expected float64"),
        (lambda a: a[0], ValueError, r"has shape \(3, 3\); expected \(5, 3, 3\)"),
    ],
)
def test_a_providers_result_is_held_to_the_contract(executor, error, message):
    with pytest.raises(error, match=f"inv: ours's result {message}"):
        provided(hf.inv, executor, A)(random((5, 3, 3)))


SPD = A @ A.T + np.eye(3)


@pytest.mark.parametrize(
    ("function", "operands", "expected"),
    [
        (hf.sum, [A], r"\(\)"),
        (hf.norm, [A], r"\(\)"),
        (hf.cho_factor, [SPD], r"\(3, 3\)"),
        (hf.lu_factor(A).solve, [A[0]], r"\(3,\)"),
        (hf.kron, [A, A], r"\(9, 9\)"),
    ],
)
def test_so_is_that_of_a_function_that_does_more_than_call(function, operands, expected):
    with pytest.raises(ValueError, match=rf"has shape \(2,\); expected {expected}"):
        provided(function, lambda *_: np.ones(2), *operands)(*operands)


def test_a_provided_plan_returns_what_the_function_would():
    def lu(a):
        factors, pivots = scipy.linalg.lu_factor(a)
        return factors, pivots.astype("int64"), np.sum(pivots != np.arange(len(a)))

    def lstsq(a, b):
        x, residuals, rank, s = np.linalg.lstsq(a, b, rcond=None)
        return x, residuals, np.int64(rank), s

    b = random(3)
    assert_close(provided(hf.lu_factor, lu, A)(A).solve(b), np.linalg.solve(A, b), n=30)
    for executor in np.linalg.cholesky, hf.cho_factor:
        factor = provided(hf.cho_factor, executor, SPD)(SPD)
        assert_close(factor.solve(b), np.linalg.solve(SPD, b), n=30)
    assert type(provided(hf.eigh, np.linalg.eigh, SPD)(SPD)) is hf.EighResult
    for a, residuals in (A, (0,)), (A[:, :2], (1,)):
        assert provided(hf.lstsq, lstsq, a, b)(a, b).residuals.shape == residuals
    inverse, stack = provided(hf.inv, np.linalg.inv, A), random((2, 3, 3))
    assert [inverse(a).shape for a in (A, stack, A)] == [A.shape, stack.shape, A.shape]
    with pytest.raises(ValueError, match="has 3 parts; expected 4"):
        provided(hf.lstsq, lambda a, b: lstsq(a, b)[:3], A, b)(A, b)


def test_a_provided_plan_treats_its_operands_as_a_native_one_does():
    same = provided(hf.conjugate, lambda a: a, A)(A)
    assert not np.shares_memory(same, A)
    np.testing.assert_array_equal(same, A)
    assert provided(hf.det, np.linalg.det, A)(A) == np.linalg.det(A)

    product = provided(hf.matmul, lambda a, b: a @ b, A, A)
    torch.testing.assert_close(product(torch.from_numpy(A), A.tolist()), torch.from_numpy(A @ A))
    with pytest.raises(ValueError, match=r"a has shape \(2, 3, 3\) and b has shape \(4, 3, 3\)"):
        product(random((2, 3, 3)), random((4, 3, 3)))
    with pytest.raises(TypeError, match="copy is 'yes'"):
        product(A, A, copy="yes")


def test_a_provided_plan_writes_all_of_out_or_none_and_tells_autograd():
    values = np.zeros(3)
    with pytest.raises(ValueError, match="out is not a writable"):
        provided(hf.eigh, np.linalg.eigh, A)(A, out=(values, np.zeros((3, 2))))
    assert not values.any()

    saved = torch.ones(3, 3, dtype=torch.float64)
    loss = (torch.ones_like(saved, requires_grad=True) * saved).sum()
    provided(hf.inv, torch.linalg.inv, A)(torch.from_numpy(A), out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
