"""Square systems and LU: small, stacked and large."""

import pickle

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
from hypothesis import given
from hypothesis.extra.numpy import mutually_broadcastable_shapes

import hyperfold as hf
from functions.matrices import (
    HARD_SIZES,
    SMALL_SIZES,
    STACK_LENGTH,
    STACKED_SIZES,
    at_every_scale,
    extreme_scales,
    hard_definite_matrices,
    on_any_threads,
)
from support import (
    BACKENDS,
    adjoint,
    assert_close,
    assert_small,
    assert_solves,
    context_of,
    layouts,
    norm1,
    random,
    unitary,
    wide,
)

# From nothing up, then around the edges of the leaves, the triangles and the panels.
SOLVE_SIZES = [
    *range(19),
    *(edge + step for edge in (24, 32, 48, 64, 128, 192) for step in (-1, 0, 1)),
]


def assert_factors(a, factor):
    n = len(a)
    permuted = wide(a).copy()
    for step, row in enumerate(factor.pivots):
        permuted[[step, row]] = permuted[[row, step]]
    lower = np.tril(wide(factor.factors), -1) + np.eye(n)
    assert_small(lower @ np.triu(factor.factors) - permuted, norm1(a), n, a.dtype)
    # Pivots are chosen by |re| + |im|, which is within √2 of the magnitude.
    assert np.all(np.abs(lower) <= (1.415 if np.iscomplexobj(a) else 1))
    assert factor.swaps == np.count_nonzero(factor.pivots != np.arange(n))


@pytest.mark.parametrize("n", HARD_SIZES)
@pytest.mark.parametrize("backend", BACKENDS)
def test_lu_of_hard_matrices(backend, dtype, n, subtests):
    for name, a, scale in hard_definite_matrices(n, dtype):
        with subtests.test(name):
            plain = wide(a) / scale
            factor = hf.lu_factor(a[::-1], context=context_of(backend))
            permuted = plain[::-1].copy()
            for step, row in enumerate(factor.pivots):
                permuted[[step, row]] = permuted[[row, step]]
            upper = np.triu(wide(factor.factors)) / scale
            product = (np.tril(factor.factors, -1) + np.eye(n)) @ upper
            assert_small(product - permuted, norm1(plain), n, dtype)


def test_sizes_around_each_block_edge(context, dtype):
    for n in SOLVE_SIZES:
        a = random((n, n), dtype)
        assert_factors(a, hf.lu_factor(a, context=context))
        for shape in [(n,), (n, 0), (n, 2), (n, 17), (n, 150)]:
            b = random(shape, dtype, seed=1)
            assert_solves(a, hf.solve(a, b, context=context), b)


@pytest.mark.parametrize("n", [768, 769, 897])
def test_sizes_around_the_wide_panels(context, dtype, n):
    a = random((n, n), dtype)
    assert_factors(a, hf.lu_factor(a, context=context))


def test_pivots_agree_with_lapack(context):
    a = random((100, 100))
    assert np.array_equal(hf.lu_factor(a, context=context).pivots, scipy.linalg.lu_factor(a)[1])


@pytest.mark.parametrize("n", [5, 70])
def test_layouts_and_transposed_systems(context, dtype, n):
    a, b = random((n, n), dtype), random((n, 9), dtype, seed=1)
    for left, right in zip(layouts(a), layouts(b), strict=True):
        assert_solves(a, hf.solve(left, right, context=context), b)
        factor = hf.lu_factor(left, context=context)
        for trans, matrix in [("N", a), ("T", a.T), ("C", adjoint(a)), (2, adjoint(a))]:
            assert_solves(matrix, factor.solve(right, trans=trans), b)


@given(mutually_broadcastable_shapes(signature="(n,n),(n,r)->(n,r)", min_side=0, max_side=4))
def test_shapes_follow_numpy(context, shapes):
    a, b = (random(shape) for shape in shapes.input_shapes)
    for x in hf.solve(a, b, context=context), hf.lu_factor(a, context=context).solve(b):
        assert x.shape == shapes.result_shape
        assert_solves(a, x, b)


def test_only_a_one_dimensional_b_is_a_vector():
    a = random((3, 4, 4))
    assert hf.solve(a, np.ones(4)).shape == (3, 4)
    message = r"^solve: b has 3 rows but a is 4x4; for a stack of vectors give b a last axis of"
    with pytest.raises(ValueError, match=message):
        hf.solve(a, np.ones((3, 4)))
    with pytest.raises(ValueError, match="a is 3x4; expected a square matrix"):
        hf.solve(np.ones((3, 4)), np.ones(3))


@pytest.mark.parametrize("n", [3, 40])
def test_entries_near_the_ends_of_the_range(context, dtype, n):
    a, b = random((n, n), dtype), random((n, 20), dtype, seed=1)
    limits = np.finfo(dtype)
    for scale in limits.tiny * 2.0**10, 2.0 ** (limits.maxexp - 10):
        assert_solves(a, hf.solve(a * scale, b * scale, context=context), b)
    subnormal = (
        np.eye(n, dtype=dtype) * limits.smallest_subnormal * (1j if "complex" in dtype else 1)
    )
    assert np.array_equal(hf.solve(subnormal, subnormal, context=context), np.eye(n))


@pytest.mark.parametrize("n", [1, 3, 40, 150])
def test_a_singular_matrix_names_its_place_and_loses_nothing(context, dtype, n):
    a, b = random((2, 3, n, n), dtype), random(n, dtype)
    a[1, 1, :, n // 2] = a[1, 2] = 0
    original = a.copy()
    out = np.full((2, 3, n), 7, dtype)
    for attempt in (
        lambda: hf.solve(a, b, out=out, context=context),
        lambda: hf.lu_factor(a, context=context),
    ):
        with pytest.raises(
            hf.LinAlgError, match=r"in matrix \(1, 1\) of the stack, a is singular"
        ) as caught:
            attempt()
        assert (caught.value.index, caught.value.pivot) == ((1, 1), n // 2)
    assert np.all(out == 7)
    assert np.array_equal(a, original)

    x = hf.solve(a, b, errors="nan", context=context)
    assert np.isnan(x[1, 1:]).all()
    assert np.array_equal(x[0], hf.solve(np.stack([a[0], a[0]]), b, context=context)[0])


def test_the_error_is_also_numpys_and_survives_pickling():
    with pytest.raises(np.linalg.LinAlgError, match=r"^solve: a is singular: pivot 1") as caught:
        hf.solve([[49, 3], [49, 3]], [1, 2])
    copy = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copy, hf.HyperfoldError)
    assert (copy.index, copy.pivot, str(copy)) == ((), 1, str(caught.value))


@pytest.mark.parametrize("n", [2, 30])
def test_nan_propagates_even_among_zeros(context, dtype, n):
    a = np.eye(n, dtype=dtype)
    a[0, 0], a[-1, 0] = 0, np.nan
    assert np.isnan(hf.solve(a, np.ones(n, dtype), context=context)).all()


def test_a_factor_is_independent_of_its_matrix_and_can_be_pickled(context):
    a, b = random((2, 5, 5)), random(5)
    changing = a.copy()
    factor = hf.lu_factor(changing, context=context)
    changing[:] = 0
    assert (factor.shape, factor.size, factor.dtype) == ((2, 5, 5), 5, np.float64)
    assert_solves(a, pickle.loads(pickle.dumps(factor)).solve(b), b)


def test_damaged_pivots_are_refused(context):
    factor = hf.lu_factor(random((3, 3)), context=context)
    factor.pivots[1] = 3
    with pytest.raises(ValueError, match="pivot 1 is 3; expected a row from 0 to 2"):
        factor.solve(np.ones(3))


def test_the_condition_of_an_empty_matrix_or_a_nan(context):
    for factor in hf.lu_factor, hf.cho_factor:
        assert factor(np.zeros((0, 0)), context=context).rcond() == 1
    assert np.isnan(hf.lu_factor(np.array([[np.nan]]), context=context).rcond())


def test_an_infinite_determinant_keeps_its_sign(context):
    for n in 2, 40:
        a = np.eye(n)
        a[-1, -1] = -np.inf
        assert tuple(hf.slogdet(a, context=context)) == (-1, np.inf)


@pytest.mark.parametrize("n", [17, 67, 130, 389])
def test_large_solve_inv_and_lu(simd_backend, dtype, n):
    a = random((n, n), dtype)
    for b in random(n, dtype), random((n, 3), dtype), random((n, 301), dtype):
        assert_solves(a, on_any_threads(simd_backend, hf.solve, a, b), b)
    assert_solves(a, on_any_threads(simd_backend, hf.inv, a), np.eye(n))
    assert_solves(a, hf.lu_factor(a, context=context_of(simd_backend)).solve(b), b)


def test_the_inverse_of_an_ill_conditioned_matrix_has_a_small_residual_at_large_sizes(
    simd_backend, dtype
):
    n = 270
    values = np.geomspace(1, 100 * np.finfo(dtype).eps, n)
    a = (unitary(n, dtype) * values @ unitary(n, dtype, 1)).astype(dtype)
    assert_solves(a, hf.inv(a, context=context_of(simd_backend)), np.eye(n))


@pytest.mark.parametrize("n", [21, 301])
def test_large_lu_of_matrices_that_are_singular_or_not_finite(simd_backend, dtype, n):
    context = context_of(simd_backend, 2)
    for column in 0, n // 2, n - 1:
        a = random((n, n), dtype)
        a[:, column] = 0
        with pytest.raises(hf.LinAlgError) as caught:
            hf.inv(a, context=context)
        assert caught.value.pivot == column
        for value in np.nan, np.inf:
            a[:, column] = value
            assert np.isnan(hf.solve(a, random(n, dtype), context=context)).any()


@pytest.mark.parametrize("n", STACKED_SIZES)
def test_stacked_elimination(context, dtype, n):
    a, b = random((STACK_LENGTH, n, n), dtype), random((STACK_LENGTH, n, 3), dtype, seed=1)
    for left, right in zip(layouts(a), layouts(b), strict=True):
        assert_solves(a, hf.solve(left, right, context=context), b)
        assert_solves(a, hf.inv(left, context=context), np.eye(n))
    q = np.stack([unitary(n, dtype, seed) for seed in range(STACK_LENGTH)])
    assert_close(hf.det(q.astype(dtype), context=context), np.linalg.det(q), n=n)

    scaled, scales = at_every_scale(q, dtype)
    assert_close(hf.inv(scaled, context=context) * scales, adjoint(q), dtype, n)
    assert_close(
        hf.solve(scaled, scaled, context=context), np.tile(np.eye(n), (STACK_LENGTH, 1, 1)), n=n
    )
    assert_close(
        hf.solve(q.astype(dtype), scaled, context=context) / scales,
        np.tile(np.eye(n), (STACK_LENGTH, 1, 1)),
        dtype,
        n,
    )


def test_a_determinants_partial_products_may_leave_the_range_in_a_stack(context, dtype):
    step = 2.0 ** (np.finfo(dtype).maxexp // 4)
    a = np.tile(np.diag([step] * 6 + [1 / step] * 6 + [-3]).astype(dtype), (STACK_LENGTH, 1, 1))
    assert (hf.det(a, context=context) == -3).all()
    assert (hf.det(a[:, ::-1, ::-1], context=context) == -3).all()


@pytest.mark.parametrize("n", SMALL_SIZES)
def test_small_elimination(simd_context, dtype, n):
    a = random((n, n), dtype)
    for sides in range(1, 10):
        b = random((n, sides), dtype, seed=1)
        for left, right in zip(layouts(a), layouts(b), strict=True):
            assert_solves(a, hf.solve(left, right, context=simd_context), b)
    for matrix in *layouts(a), np.eye(n, dtype=dtype)[::-1]:
        assert_solves(matrix, hf.inv(matrix, context=simd_context), np.eye(n))
    q = unitary(n, dtype)
    for scale in extreme_scales(dtype):
        scaled = (q * scale).astype(dtype)
        assert_close(wide(hf.inv(scaled, context=simd_context)) * scale, adjoint(q), dtype, n)
        assert_close(hf.solve(scaled, scaled, context=simd_context), np.eye(n), dtype, n)


@pytest.mark.parametrize("n", range(2, 9))
def test_singular_and_undefined_systems_at_small_sizes(simd_context, dtype, n):
    a = random((n, n), dtype)
    a[-1] = a[0]
    with pytest.raises(hf.LinAlgError) as caught:
        hf.inv(a, context=simd_context)
    assert caught.value.pivot == n - 1
    assert np.isnan(hf.solve(a, a[0], errors="nan", context=simd_context)).all()
    a[:, 0] = 0
    a[-1, 0] = -np.nan
    assert np.isnan(hf.inv(a, context=simd_context)).all()
