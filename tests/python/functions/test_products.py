import mpmath
import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

import hyperfold as hf
from support import adjoint, assert_close, random, unitary, wide


def operands(signature):
    shapes = mutually_broadcastable_shapes(signature=signature, min_side=0, max_side=4)
    return shapes.map(
        lambda s: [random(shape, "complex128", seed) for seed, shape in enumerate(s.input_shapes)]
    )


@given(operands("(m,n),(n,n),(m,m)->(m,m)"))
def test_sandwich(context, abc):
    a, b, c = abc
    assert_close(hf.sandwich(a, b, context=context), a @ b @ adjoint(a), n=4)
    assert_close(hf.sandwich(a, b, c, context=context), a @ b @ adjoint(a) + c, n=4)


@given(operands("(m,n),(n)->(m)"))
def test_matvec_and_outer(context, ax):
    a, x = ax
    assert_close(hf.matvec(a, x, context=context), np.einsum("...ij,...j->...i", a, x), n=4)
    assert_close(
        hf.outer(a, x[..., None, :], context=context), a[..., :, None] * x[..., None, None, :]
    )


@given(operands("(m,n),(p,q)->()"))
def test_kron_acts_on_the_last_two_axes(context, ab):
    a, b = ab
    expected = np.einsum("...ij,...kl->...ikjl", a, b)
    *batch, m, p, n, q = expected.shape
    assert_close(hf.kron(a, b, context=context), expected.reshape(*batch, m * p, n * q))


def test_kron_of_vectors_follows_numpy(context):
    for a, b in (random(3), random(4)), (random(3), random((2, 4))), (random((2, 3)), random(4)):
        assert_close(hf.kron(a, b, context=context), np.kron(a, b))


@given(st.integers(-20, 20), st.integers(0, 6))
def test_matrix_power_follows_numpy(context, exponent, n):
    a = np.stack([unitary(n, "complex128", seed) for seed in range(2)])
    assert_close(
        hf.matrix_power(a, exponent, context=context), np.linalg.matrix_power(a, exponent), n=20
    )


@pytest.mark.parametrize("exponent", [2**31, 2**63 - 1, -(2**63), np.int64(10**18 + 3)])
def test_matrix_power_takes_any_64_bit_exponent(context, exponent):
    shift = np.roll(np.eye(7), 1, axis=0)
    assert np.array_equal(
        hf.matrix_power(shift, exponent, context=context), np.roll(np.eye(7), exponent % 7, axis=0)
    )


def test_matrix_power_refuses_other_exponents():
    with pytest.raises(ValueError, match="fits in 64 bits"):
        hf.matrix_power(np.eye(2), 2**63)
    with pytest.raises(TypeError, match="expected an integer"):
        hf.matrix_power(np.eye(2), 2.0)
    assert hf.matrix_power(np.zeros((2, 2)), 0).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("size", [0, 1e-9, 0.05, 0.9, 3, 40])
def test_expm_follows_scipy(context, dtype, size):
    for n in 0, 1, 2, 5, 40:
        a = (size / max(n, 1) * random((2, n, n), dtype)).astype(dtype)
        for found, matrix in zip(hf.expm(a, context=context), a, strict=True):
            # The exponential's condition number is at least the matrix's norm.
            assert_close(found, scipy.linalg.expm(wide(matrix)), n=max(1, size))


def test_expm_of_a_stiff_decay_chain(context):
    a = np.array([[-1.0, 0], [2000, -2000]])
    expected = np.exp(-1) * np.array([[1, 0], [2000 / 1999, 0]])
    np.testing.assert_allclose(hf.expm(a, context=context), expected, rtol=1e-12, atol=0)
    np.testing.assert_allclose(hf.expm(a.T, context=context), expected.T, rtol=1e-12, atol=0)


@pytest.mark.parametrize(
    "matrix",
    [
        [[1, 1e8], [0, -1]],  # Scaling by the norm would square far too often.
        [[0, 1e20], [0, 0]],
        [[-49, 24], [-64, 31]],  # The Taylor series cancels.
        [[0, 6, 0, 0], [0, 0, 6, 0], [0, 0, 0, 6], [0, 0, 0, 0]],
        [[-1e30, 0], [0, -1e30]],  # Its powers overflow in single precision.
    ],
)
def test_expm_of_hard_matrices(context, dtype, matrix):
    a = np.array(matrix, dtype)
    with mpmath.workprec(400):
        exact = np.array(mpmath.expm(mpmath.matrix(a.real.tolist())).tolist(), float)
    # The third matrix's condition number is about 440, and the others' errors stay below that.
    assert_close(hf.expm(a, context=context), exact, n=15)


def test_expm_keeps_an_evolution_unitary(context):
    h = random((30, 30), "complex128")
    u = hf.expm(-10j * (h + adjoint(h)), context=context)
    assert_close(adjoint(u) @ u, np.eye(30), n=30)


def test_expm_of_a_matrix_that_is_not_finite(context):
    a = np.zeros((3, 2, 2))
    a[0, 0, 1], a[2, 1, 1] = np.nan, np.inf
    result = hf.expm(a, context=context)
    assert np.isnan(result[::2]).all()
    assert result[1].tolist() == [[1, 0], [0, 1]]
