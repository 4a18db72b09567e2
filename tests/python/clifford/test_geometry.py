"""Duals, norms, inverses, reflections and projections, against identities and vector algebra."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import blades
import hyperfold as hf
import hyperfold.torch
from hyperfold.clifford import make_algebra
from support import assert_close, random

ALGEBRA = make_algebra(3, 1, dtype="float64")
VECTORS, BIVECTORS = ALGEBRA.layout(1), ALGEBRA.layout(2)
METRIC = np.diag([1.0, 1, 1, -1])
X, U, V = random((3, 7, 4))


def wedge(a, b):
    return ALGEBRA.wedge(a, b, left=VECTORS, right=VECTORS)


def dot(a, b):
    return np.sum(a @ METRIC * b, -1, keepdims=True)


@given(signature=blades.signatures(), data=st.data())
def test_duals_and_conversions(signature, data):
    algebra = make_algebra(*signature)
    layout, other = data.draw(blades.layouts(algebra)), data.draw(blades.layouts(algebra))
    full, top = algebra.layout(), algebra.layout(algebra.n)
    x = blades.whole_numbers((2, layout.dim))
    whole = x @ blades.unary_table("grade_projection", layout, full)
    assert np.array_equal(layout.full(x), whole)
    assert np.array_equal(
        other.convert(x, layout), whole @ blades.unary_table("grade_projection", full, other)
    )
    assert np.array_equal(layout.compact(layout.full(x)), layout.compact().convert(x, layout))
    times_unit = blades.product("geometric_product", layout, top, full, x, np.ones(1))
    assert np.array_equal(algebra.pseudoscalar_product(x, input=layout, output=full), times_unit)
    dual = algebra.dual(x, input=layout, output=full)
    if algebra.r == 0:
        assert np.array_equal(algebra.pseudoscalar_product(dual), whole)
    else:
        found = blades.product("wedge", layout, full, top, x, dual)
        assert np.array_equal(found[:, 0], (whole**2).sum(-1))


def test_norms():
    assert_close(ALGEBRA.signature_norm_squared(X, input=VECTORS), dot(X, X))
    for size in 0, 1e-200, 1e200:
        assert_close(ALGEBRA.norm(size * X, input=VECTORS), size * abs(dot(X, X)) ** 0.5, n=100)
    assert ALGEBRA.lane_norm([3, 0, 0, 4], input=VECTORS).tolist() == [5]


@pytest.mark.parametrize("size", [1e-200, 1, 1e200])
def test_inverses_reflections_and_projections_at_any_size(size):
    even = ALGEBRA.layout((0, 2))
    rotor = size * ALGEBRA.geometric_product(U, V, left=VECTORS, right=VECTORS)
    inverse = ALGEBRA.versor_inverse(rotor, input=even)
    one = blades.product("geometric_product", even, even, even, rotor, inverse)
    assert_close(one, np.eye(1, 7).repeat(7, 0), n=1000)
    assert_close(size * ALGEBRA.blade_inverse(size * U, input=VECTORS), U / dot(U, U), n=100)

    def mirrored(x):
        return x - 2 * dot(x, U) / dot(U, U) * U

    assert_close(ALGEBRA.reflect(X, size * U, input=VECTORS), mirrored(X), n=100)
    plane = ALGEBRA.reflect(wedge(X, V), size * U, input=BIVECTORS, normal=VECTORS)
    assert_close(plane, wedge(mirrored(X), mirrored(V)), n=1000)

    basis = np.stack([U, V], -1)
    transposed = basis.swapaxes(-1, -2) @ METRIC
    inside = (basis @ np.linalg.solve(transposed @ basis, transposed @ X[..., None]))[..., 0]
    layouts = {"input": VECTORS, "blade": BIVECTORS}
    assert_close(ALGEBRA.blade_project(X, size * wedge(U, V), **layouts), inside, n=1000)
    assert_close(ALGEBRA.blade_reject(X, size * wedge(U, V), **layouts), X - inside, n=1000)
    assert not ALGEBRA.blade_project(wedge(U, V), X, input=BIVECTORS, blade=VECTORS).any()


@pytest.mark.parametrize("null", [[3, 4, 0, 5], [0, 0, 0, 0]])
def test_what_squares_to_zero_has_no_inverse(null):
    with pytest.raises(hf.LinAlgError, match=r"^reflect: .* \(1,\) squares to zero"):
        ALGEBRA.reflect(X[0], np.array([U[0], null]), input=VECTORS)


def test_they_fuse_and_have_derivatives():
    def geometry(algebra, x, u):
        mirrored = algebra.reflect(x, u, input=VECTORS)
        rest = algebra.blade_reject(mirrored, x, input=VECTORS, blade=VECTORS)
        dual = algebra.dual(rest, input=VECTORS)
        return algebra.layout().convert(dual, algebra.layout(3)) * algebra.norm(u, input=VECTORS)

    fused = hf.fuse(lambda x, u: geometry(ALGEBRA, x, u), ranks=(1, 1))
    assert_close(fused(X, U), geometry(ALGEBRA, X, U), n=1000)
    algebra = hyperfold.torch.make_algebra(3, 1, dtype=torch.float64)
    operands = [torch.tensor(each[0], requires_grad=True) for each in (X, U)]
    assert torch.autograd.gradcheck(lambda x, u: geometry(algebra, x, u), operands)


def test_a_product_of_vectors_trains_with_the_names_that_clifra_uses():
    algebra = hyperfold.torch.make_algebra(3, 0)
    vectors = algebra.layout((1,))
    plan = algebra.plan_product(left=vectors, right=vectors, output=algebra.layout((0, 2)))
    a = torch.ones(8, vectors.dim, requires_grad=True)
    plan(a, torch.eye(vectors.dim)[0]).square().sum().backward()
    assert algebra.dim == 8
    assert torch.equal(a.grad, 2 * a)
