"""The algebra's mathematics, through its public plans and direct calls."""

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

import blades
from blades import PRODUCTS, UNARIES, layouts, signatures, whole_numbers
from hyperfold.clifford import make_algebra
from support import assert_close, random

DTYPES = st.sampled_from(["float32", "float64"])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_known_answers(dtype):
    for signature, expected in [
        ((3, 0), [32, -3, -6, -3]),
        ((3, 0, 1), [38, -4, -8, -4, -12, -8, -4]),
    ]:
        algebra = make_algebra(*signature, dtype=dtype)
        a, b = np.arange(1, 2 * algebra.n + 1).reshape(2, -1).tolist()
        found = algebra.plan_product(left=algebra.layout((1,)), right=algebra.layout((1,)))(a, b)
        assert (found.dtype, found.tolist()) == (dtype, expected)
    rotor = make_algebra(3, dtype=dtype).bivector_exp([0.7, 0, 0])
    assert_close(rotor, [np.cos(0.7), np.sin(0.7), 0, 0])


@pytest.mark.parametrize("op", PRODUCTS)
@given(signature=signatures(), dtype=DTYPES, data=st.data())
def test_products_match_the_blades(op, signature, dtype, data):
    algebra = make_algebra(*signature, dtype=dtype)
    left, right = data.draw(layouts(algebra)), data.draw(layouts(algebra))
    output = data.draw(st.none() | layouts(algebra))
    plan = algebra.plan_product(op, left, right, output)
    a, b = whole_numbers((3, 1, left.lanes), dtype), whole_numbers((2, right.lanes), dtype)
    expected = blades.product(op, left, right, plan.output.layout, a, b)
    assert np.array_equal(plan(a, b), expected)
    assert np.array_equal(
        getattr(algebra, op)(a, b, left=left, right=right, output=output), expected
    )
    if output is None:
        reached = np.flatnonzero(
            blades.product_table(op, left, right, algebra.layout()).any((0, 1))
        )
        output = algebra.layout(int(mask).bit_count() for mask in reached)
    assert plan.output.layout == output


@given(signature=signatures(most=7))
def test_the_geometric_and_outer_products_are_associative(signature):
    algebra = make_algebra(*signature, dtype="float64")
    a, b, c = whole_numbers((3, 2, 2**algebra.n), "float64")
    for times in algebra.geometric_product, algebra.wedge:
        assert np.array_equal(times(times(a, b), c), times(a, times(b, c)))


@given(signature=signatures(), op=st.sampled_from(UNARIES), data=st.data())
def test_unary_operations_match_the_blades(signature, op, data):
    algebra = make_algebra(*signature)
    input, output = data.draw(layouts(algebra)), data.draw(layouts(algebra))
    x = whole_numbers((3, input.lanes))
    expected = x @ blades.unary_table(op, input, output)
    assert np.array_equal(algebra.plan_unary(op, input, output)(x), expected)
    assert np.array_equal(getattr(algebra, op)(x, input=input, output=output), expected)
    assert algebra.plan_unary("reverse", input).output.layout == input


@given(signature=signatures(), data=st.data())
def test_the_sandwich_matches_the_blades(signature, data):
    algebra = make_algebra(*signature)
    versor, input = data.draw(layouts(algebra)), data.draw(layouts(algebra))
    output = data.draw(st.none() | layouts(algebra))
    v, x = whole_numbers((2, 1, versor.lanes)), whole_numbers((3, input.lanes))
    expected = blades.sandwich(algebra, versor, input, output or input, v, x)
    assert np.array_equal(algebra.plan_sandwich_action(versor, input, output)(v, x), expected)
    found = algebra.sandwich_action(v, x, versor=versor, input=input, output=output)
    assert np.array_equal(found, expected)


@given(signature=signatures(least=2), storage=st.sampled_from(["compact", "canonical"]))
def test_the_exponential_is_that_of_multiplying_by_the_bivector(signature, storage):
    algebra = make_algebra(*signature, dtype="float64")
    input, even = algebra.layout(2, storage), algebra.layout(range(0, algebra.n + 1, 2))
    plan = algebra.plan_bivector_exp(input)
    b = random(input.lanes)
    matrix = np.tensordot(b, blades.product_table("geometric_product", input, even, even), 1)
    assert plan.output.layout == even
    assert_close(plan(b), scipy.linalg.expm(matrix)[0], n=even.lanes)


def test_lanes_outside_a_canonical_layout_are_ignored():
    algebra = make_algebra(3)
    vectors = algebra.layout(1, "canonical")
    a, b = np.full((2, 8), np.nan, np.float32)
    a[[1, 2, 4]], b[[1, 2, 4]] = (1, 2, 3), (4, 5, 6)
    even = algebra.layout((0, 2), "canonical")
    found = algebra.geometric_product(a, b, left=vectors, right=vectors, output=even)
    assert found.tolist() == [32, 0, 0, -3, 0, -6, -3, 0]


@pytest.mark.parametrize("convert", [np.asarray, np.ndarray.tolist, memoryview])
def test_pairwise_pairs_every_item(convert):
    algebra = make_algebra(2, 1, dtype="float64")
    left, right = algebra.layout(1), algebra.layout((0, 2))
    plan = algebra.plan_product(left=left, right=right, pairwise=True)
    a, b = random((2, 1, 5, 3)), random((3, 6, 4))
    table = blades.product_table("geometric_product", left, right, plan.output.layout)
    expected = np.einsum("ijk,...ni,...mj->...nmk", table, a, b)
    assert_close(plan(convert(a), convert(b)), expected)
    out = np.empty(expected.shape)
    assert plan(convert(a), convert(b), out=out) is out
    assert_close(out, expected)
    assert plan(a[..., :0, :], b).shape == (2, 3, 0, 6, 4)


def test_vectors_in_forty_dimensions():
    algebra = make_algebra(38, 1, 1)
    a, b = whole_numbers((2, 40))
    found = algebra.geometric_product(a, b, left=algebra.layout(1), right=algebra.layout(1))
    j, i = np.tril_indices(40, -1)
    assert found.tolist() == [a[:38] @ b[:38] - a[38] * b[38], *(a[i] * b[j] - a[j] * b[i])]
