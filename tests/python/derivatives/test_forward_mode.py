"""Forward-mode derivatives are right or refused, however they are nested."""

import itertools

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad
from torch.func import jacfwd, jacrev, jvp, vmap

import hyperfold as hf
import hyperfold.torch
from hyperfold import tasks
from support import random

ALGEBRA = hf.torch.make_algebra(1, 1, dtype="float64")
X = torch.from_numpy(random((2, 2)) / 2 + 2 * np.eye(2))
FUNCTIONS = {
    "matmul": lambda x: hf.torch.matmul(x, x.sin()),
    "matmul by a constant": lambda x: hf.torch.matmul(x.sin(), X, adjoint_a=True),
    "solve": lambda x: hf.torch.solve(x, x.sin()),
    "solve for a vector": lambda x: hf.torch.solve(x, X[0]),
    "mapped solve": lambda x: vmap(hf.torch.solve, (None, 0))(x, x.sin()),
    "product": lambda x: ALGEBRA.geometric_product(x.flatten(), x.sin().flatten()),
    "pairwise": lambda x: ALGEBRA.wedge(x.view(1, 4), x.sin().view(1, 4), pairwise=True),
    "reverse": lambda x: ALGEBRA.reverse(x.sin().flatten()),
    "sandwich": lambda x: ALGEBRA.sandwich_action(x.flatten(), x.sin().flatten()),
}


def test_a_second_derivative_by_hand():
    x = torch.tensor([[2.0]])
    assert jacfwd(jacfwd(lambda x: hf.torch.matmul(x, x).sum()))(x).item() == 2
    assert jacfwd(jacfwd(lambda x: hf.torch.solve(x, torch.ones(1)).sum()))(x).item() == 0.25


def test_forward_mode_works_in_inference_mode():
    with torch.inference_mode():
        assert jacfwd(lambda x: hf.torch.matmul(x, x).sum())(X[:1, :1]) == 2 * X[0, 0]


def differences(function, x, step=1e-5):
    """Central ones, whose error is of the order of step² and ε / step."""
    steps = step * torch.eye(x.numel(), dtype=x.dtype).view(-1, *x.shape)
    slopes = torch.stack([function(x + h) - function(x - h) for h in steps], -1) / (2 * step)
    return slopes.unflatten(-1, x.shape)


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize(
    "modes",
    [modes for order in (1, 2, 3) for modes in itertools.product([jacfwd, jacrev], repeat=order)],
    ids=lambda modes: "-".join(mode.__name__ for mode in modes),
)
def test_each_order_is_the_slope_of_the_one_below(name, modes):
    def function(x):
        return (FUNCTIONS[name](x) / 4).sin().sum()

    for mode in modes[:-1]:
        function = mode(function)
    torch.testing.assert_close(
        modes[-1](function)(X), differences(function, X), rtol=1e-6, atol=1e-8
    )


@pytest.mark.parametrize("function", [hf.torch.matmul, hf.torch.solve])
def test_each_level_may_move_another_operand(function):
    a = X + 1j * X.T.sin()
    step, direction = a.cos(), a.exp()

    def inner(a):
        return jvp(lambda b: function(a, b), (a.conj() * 1,), (direction,))[1]

    expected = (inner(a + 1e-5 * step) - inner(a - 1e-5 * step)) / 2e-5
    torch.testing.assert_close(jvp(inner, (a,), (step,))[1], expected, rtol=1e-6, atol=1e-8)


class Delegating:
    identity = "delegating"

    def __init__(self, executor):
        self.executor = executor

    def assess(self, request):
        return hf.Assessment()

    def build(self, request, assessment):
        return self.executor


CONTEXT = hf.default_context()
PLAIN = {
    "direct": lambda x: hf.matmul(X, x),
    "beside a number": lambda x: hf.scale(x, 2),
    "with options": lambda x: hf.sum(x, axis=0),
    "a view": lambda x: hf.inv(x.T),
    "in a list": lambda x: hf.sum([X, x]),
    "out": lambda x: hf.add(X, X, out=x),
    "plan": lambda x: CONTEXT.plan(hf.inv, X)(x),
    "provider": lambda x: CONTEXT.plan(
        hf.inv, X, registry=hf.ExecutorRegistry([Delegating(torch.detach)])
    )(x),
    "factoring": lambda x: hf.lu_factor(x).factors,
    "factor": lambda x: hf.lu_factor(X).solve(x),
    "algebra": lambda x: hf.clifford.make_algebra(1, dtype="float64").wedge(X, x),
    "pairwise": lambda x: hf.clifford.make_algebra(1, dtype="float64").wedge(X, x, pairwise=True),
}


REFUSED = {"in a list", "out", "provider"}


@pytest.mark.parametrize("name", PLAIN)
def test_a_dual_tensor_keeps_its_tangent_or_is_refused(name):
    direction = X.cos()
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(X.clone(), direction)
        if name in REFUSED:
            with pytest.raises(TypeError, match=r"is a dual tensor.*\.detach\(\)"):
                PLAIN[name](dual)
            PLAIN[name](dual.detach())
            return
        tangent = forward_ad.unpack_dual(PLAIN[name](dual)).tangent
    torch.testing.assert_close(tangent, (differences(PLAIN[name], X) * direction).sum((-2, -1)))


def test_a_provider_must_keep_the_tangent():
    class Detaching(torch.nn.Module):
        def forward(self, x):
            return x.detach()

    registry = hf.ExecutorRegistry([Delegating(Detaching())])
    plan = hf.torch.make_algebra(1, dtype="float64", registry=registry).plan_unary("reverse")
    with pytest.raises(RuntimeError, match="detached its result from operands that have tangents"):
        jacfwd(plan)(X)


def test_a_store_refuses_a_dual_tensor():
    x = torch.ones(2)
    with tasks.Runtime() as runtime, torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual(x, x)
        for value in dual, [x, dual]:
            with pytest.raises(TypeError, match="would drop its tangent"):
                runtime.from_array(value)
        assert runtime.from_array(dual.detach()).to_array().tolist() == [1, 1]
