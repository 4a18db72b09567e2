"""Roots, logarithms, powers and the nearest positive semidefinite matrix."""

import functools

import numpy as np
import pytest
import scipy.linalg

import hyperfold as hf
from support import adjoint, assert_close, layouts, positive_definite, random, unitary, wide

POWER = functools.partial(hf.fractional_matrix_power, t=0.3)


def off_the_cut(shape, dtype):
    n = shape[-1]
    return (random(shape, dtype) / max(n, 1) ** 0.5 + 3.5 * np.eye(n)).astype(dtype)


@pytest.mark.parametrize(
    "shape", [(1, 1), (2, 2), (5, 5), (37, 3, 3), (20, 9, 9), (40, 40), (150, 150)]
)
def test_each_is_undone_by_its_inverse(context, dtype, shape):
    a, n = off_the_cut(shape, dtype), shape[-1]
    root, logarithm = hf.sqrtm(a, context=context), hf.logm(a, context=context)
    assert root.dtype == logarithm.dtype == a.dtype
    assert_close(wide(root) @ root, a, dtype, n)
    assert (np.linalg.eigvals(root).real > 0).all()
    assert_close(scipy.linalg.expm(wide(logarithm)), a, dtype, n)
    values, vectors = np.linalg.eig(a.astype(complex))
    inverse, growth = np.linalg.inv(vectors), np.linalg.cond(vectors).max()
    for t in -2.5, -0.3, 1 / 3, 0.5, 3.7, 2, -1, 0:
        found = hf.fractional_matrix_power(a, t, context=context)
        assert_close(found, vectors * values[..., None, :] ** t @ inverse, dtype, n * growth)


@pytest.mark.parametrize("function", [hf.sqrtm, hf.logm, POWER, hf.expm])
@pytest.mark.parametrize("shape", [(0, 0), (3, 3), (37, 4, 4), (40, 40)])
def test_hermitian_reads_the_lower_triangle(context, dtype, function, shape):
    a = positive_definite(shape, dtype) / max(shape[-1], 1)
    lower = np.where(np.tri(shape[-1], dtype=bool), a, np.nan).astype(dtype)
    for given in layouts(lower) if a.size else [lower]:
        found = function(given, hermitian=True, context=context)
        assert_close(found, function(a, context=context), n=shape[-1])
        np.testing.assert_array_equal(found, adjoint(found))


def test_small_cases(context):
    root = hf.sqrtm(np.array([[4.0, 1], [0, 4]]), context=context)
    assert root.tolist() == [[2, 0.25], [0, 2]]
    c, s = np.cos(3), np.sin(3)
    assert_close(hf.logm(np.array([[c, -s], [s, c]]), context=context), [[0, -3], [3, 0]])
    assert not hf.sqrtm(np.zeros((3, 3)), context=context).any()
    assert not hf.logm(np.eye(3), context=context).any()


@pytest.mark.parametrize("n", [2, 3, 7, 30])
@pytest.mark.parametrize("function", [hf.sqrtm, POWER])
def test_a_projector_is_its_own_root(context, dtype, function, n):
    columns = unitary(n, dtype)[:, : n // 2]
    for a in np.full((n, n), 1 / n, dtype), (columns @ adjoint(columns)).astype(dtype):
        for stack in a, np.stack([a] * 20):
            assert_close(function(stack, hermitian=True, context=context), stack, n=n)
            assert_close(function(stack, context=context), stack, n=n)


def test_the_root_of_an_oblique_projector_is_the_primary_one(context):
    a = np.array([[0.0, 1, 2], [0, 1, 2], [0, 0, 0]])
    for function in hf.sqrtm, POWER:
        assert_close(function(a, context=context), a)


@pytest.mark.parametrize("hermitian", [False, True])
def test_a_complex_matrix_takes_the_upper_side_of_the_cut(context, hermitian):
    v = unitary(5, "complex128")
    values = np.array([-2, -2, -2, 1, 3], complex)
    a = v * values @ adjoint(v)
    for function, scalar in (hf.sqrtm, np.sqrt), (hf.logm, np.log), (POWER, lambda x: x**0.3):
        found = function(a, hermitian=hermitian, context=context)
        assert_close(found, v * scalar(values) @ adjoint(v), n=5)


@pytest.mark.parametrize(
    ("function", "a", "message"),
    [
        (hf.sqrtm, [[0, 1], [0, 0]], "defective"),
        (hf.sqrtm, [[0, 1e-30, 0], [0, 0, 0], [0, 0, 1]], "defective"),
        (hf.sqrtm, [[1, 1], [-1, -1]], "defective"),
        (POWER, [[0, 0], [1, 0]], "defective"),
        (hf.logm, [[-1, 0], [0, 2]], "pass a complex matrix"),
        (hf.sqrtm, [[1, 0], [0, -1e-30]], "pass a complex matrix"),
        (hf.logm, [[1, 2], [2, 4]], "singular"),
        (hf.logm, [[1, 2, 3], [4, 5, 6], [7, 8, 9]], "singular"),
        (functools.partial(POWER, t=-0.5), [[1, 0], [0, 0]], "singular"),
        (functools.partial(hf.sqrtm, hermitian=True), [[1, 2], [2, 1]], "pass a complex matrix"),
        (functools.partial(hf.logm, hermitian=True), [[1, 0], [0, 0]], "singular"),
        (hf.sqrtm, [[1, np.inf], [0, 1]], "NaN or infinity"),
    ],
)
def test_a_matrix_without_a_result_fails_alone(context, function, a, message):
    a = np.array(a, float)
    with pytest.raises(hf.LinAlgError, match=message):
        function(a, context=context)
    stack = positive_definite((40, *a.shape), "float64")
    expected = function(stack, context=context)
    stack[17], expected[17] = a, np.nan
    np.testing.assert_array_equal(function(stack, errors="nan", context=context), expected)
    with pytest.raises(hf.LinAlgError, match=f"matrix 17 .*{message}"):
        function(stack, context=context)


@pytest.mark.parametrize("scale", [1e-300, 1e-100, 1e100, 1e300])
def test_any_scale(context, scale):
    a = off_the_cut((4, 4), "float64")
    assert_close(hf.sqrtm(a * scale, context=context) / scale**0.5, hf.sqrtm(a), n=4)
    assert_close(POWER(a * scale, context=context) / scale**0.3, POWER(a), n=40)
    assert_close(hf.logm(a * scale, context=context), hf.logm(a) + np.log(scale) * np.eye(4))


def test_a_power_must_be_a_finite_real_number():
    with pytest.raises(ValueError, match="t is NaN"):
        hf.fractional_matrix_power(np.eye(2), np.nan)
    with pytest.raises(TypeError, match="expected a real number"):
        hf.fractional_matrix_power(np.eye(2), 1j)


@pytest.mark.parametrize("floor", [0, 0.5])
def test_nearest_psd(context, dtype, floor):
    a = random((37, 5, 5), dtype)
    a[3] = hf.nearest_psd(positive_definite((5, 5), dtype))
    values, vectors = np.linalg.eigh((wide(a) + adjoint(a)) / 2)
    found = hf.nearest_psd(a, floor, context=context)
    assert_close(found, vectors * np.maximum(values, floor)[:, None] @ adjoint(vectors), n=5)
    np.testing.assert_array_equal(found, adjoint(found))
    np.testing.assert_array_equal(found[3], a[3])
