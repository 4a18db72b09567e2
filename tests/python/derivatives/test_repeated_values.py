"""Derivatives where eigenvalues or singular values repeat, or vanish."""

import functools

import mpmath
import numpy as np
import pytest

import hyperfold as hf
from derivatives.modes import along_a_line, assert_matches_differences, derivatives_at_zero
from support import random

HERMITIAN = {
    "sqrtm": hf.sqrtm,
    "logm": hf.logm,
    "expm": hf.expm,
    "power": functools.partial(hf.fractional_matrix_power, t=-0.3),
}
FUNCTIONS = {
    **HERMITIAN,
    **{f"hermitian {name}": functools.partial(f, hermitian=True) for name, f in HERMITIAN.items()},
    "polar": hf.polar,
    "nearest_rotation": hf.nearest_rotation,
    "nearest_psd": hf.nearest_psd,
    "nuclear norm": functools.partial(hf.matrix_norm, ord="nuc"),
    "pinv": hf.pinv,
    "det": hf.det,
}


def with_eigenvalues(values, dtype="float64"):
    q = np.linalg.qr(random((len(values),) * 2, dtype)).Q
    return q * values @ q.conj().T


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_repeated_and_nearly_repeated_values(name, dtype, framework):
    spectra = [2, 2, 2, 1], [1, 1 + 1e-13, 1 + 1e-9, 1 + 1e-5]
    stack = np.stack([np.eye(4), *(with_eigenvalues(each, dtype) for each in spectra)])
    assert_matches_differences(framework, along_a_line(FUNCTIONS[name], [stack]))


@pytest.mark.parametrize("name", HERMITIAN)
def test_a_jordan_block(name, framework):
    a = 2 * np.eye(3) + np.eye(3, k=1)
    assert_matches_differences(framework, along_a_line(HERMITIAN[name], [a]), (1, 2, 3), 1e-2)


@pytest.mark.parametrize("name", ["sqrtm", "logm", "power"])
def test_a_complex_hermitian_matrix_with_negative_eigenvalues(name, framework):
    a = with_eigenvalues([-2, -2, -1, 3], "complex128")
    assert_matches_differences(framework, along_a_line(FUNCTIONS[f"hermitian {name}"], [a]))


@pytest.mark.parametrize(
    ("function", "exact"),
    [
        (HERMITIAN["sqrtm"], mpmath.sqrt),
        (HERMITIAN["logm"], mpmath.log),
        (HERMITIAN["expm"], mpmath.exp),
        (HERMITIAN["power"], lambda x: x**-0.3),
    ],
)
def test_each_divided_difference_keeps_its_digits(function, exact):
    w = np.array([1e-12, 1e-6, 1, 1 + 1e-15, 1 + 1e-8, 30])
    found = hf.grad(lambda a: np.tril(function(a, hermitian=True), -1).sum())(np.diag(w))
    with mpmath.workdps(50):
        for i, j in zip(*np.tril_indices(len(w), -1), strict=True):
            x, y = mpmath.mpf(w[i]), mpmath.mpf(w[j])
            assert found[i, j] == pytest.approx(float((exact(x) - exact(y)) / (x - y)), rel=1e-13)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("n", [1, 2, 3, 4, 7])
def test_the_determinant_of_singular_matrices(n, dtype, framework):
    a = random((n, n), dtype)
    spectra = ([1.0] * (n - lost) + [0] * lost for lost in range(1, min(n, 3) + 1))
    stack = [
        0 * a,
        np.eye(n, k=1),
        a[[0, *range(n - 1)]],
        *(a @ with_eigenvalues(w) for w in spectra),
    ]
    assert_matches_differences(framework, along_a_line(hf.det, [np.stack(stack)]))


def test_the_nearest_rotation_of_a_flat_or_inverted_matrix(framework):
    stack = np.stack([np.diag([2.0, 2, 0]), np.diag([3.0, 3, -1])]) @ with_eigenvalues([1, -1, -1])
    assert_matches_differences(framework, along_a_line(hf.nearest_rotation, [stack]))


def test_values_known_by_hand():
    assert np.array_equal(
        hf.grad(lambda a: hf.trace(hf.logm(a, hermitian=True)))(np.eye(3)), np.eye(3)
    )
    assert hf.grad(hf.det)(np.array([[1.0, 2], [3, 6]])).tolist() == [[6, -3], [-2, 1]]
    e = random((3, 3))
    slope = np.tensordot(hf.jacobian(hf.nearest_rotation)(np.eye(3)), e)
    np.testing.assert_allclose(slope, (e - e.T) / 2, atol=1e-15)


def test_a_second_derivative_by_hand(framework):
    one = framework.array(np.ones(1))
    found = derivatives_at_zero(framework, lambda t: hf.solve((2 + t) * one[None], one).sum(), 2)
    assert list(found.values()) == [0.25] * 4


E = random((3, 3), seed=5)
NO_DERIVATIVE = {
    "eigh": lambda a: hf.eigh(a).eigenvectors[0, 0],
    "svd": lambda a: hf.svd(a).U[0, 1],
    "eig": lambda a: hf.eig(a).eigenvectors.real.sum(),
    "eigvals": lambda a: hf.eigvals(a).real.sum(),
    "a subset": lambda a: hf.eigh(a, subset_by_index=(0, 0)).eigenvectors.sum(),
    # At the identity its eigenvectors' cotangent is exactly zero.
    "a function through eigh": lambda a: ((r := hf.eigh(a))[1] * (r[0] - 1) @ r[1].T).sum(),
    "a null space": lambda a: hf.svd(a[:, :1]).U[0, 2],
    "the complete qr": lambda a: hf.qr(a[:, :1], "complete").Q[0, 2],
}


@pytest.mark.parametrize("a", [np.eye(3), with_eigenvalues([1, 1, 2])])
@pytest.mark.parametrize("name", NO_DERIVATIVE)
def test_a_derivative_that_does_not_exist_is_nan(name, a, framework):
    a, e = framework.array(a), framework.array(E)
    found = derivatives_at_zero(framework, lambda t: NO_DERIVATIVE[name](a + t * e), 1)
    assert np.isnan(list(found.values())).all()


def test_repeated_eigenvalues_have_a_gradient_together_but_not_alone():
    for a in np.eye(3), with_eigenvalues([1, 1, 2]):
        found = hf.grad(lambda a: np.log(hf.eigvalsh((a + a.T) / 2)).sum())(a)
        np.testing.assert_allclose(found, np.linalg.inv(a), atol=1e-14)
    assert np.isnan(hf.grad(lambda a: hf.eigvalsh(a)[0])(np.eye(3))[0, 0])


@pytest.mark.parametrize(
    "function",
    [lambda a: ((hf.eigvalsh(a) - 1) ** 2).sum(), lambda a: hf.norm(a - a.T) ** 2],
)
def test_a_second_derivative_through_a_kink_is_nan(function, framework):
    a, e = framework.array(np.eye(3)), framework.array(E - np.diag(np.diag(E)))
    assert list(derivatives_at_zero(framework, lambda t: function(a + t * e), 1).values()) == [0, 0]
    assert np.isnan(
        list(derivatives_at_zero(framework, lambda t: function(a + t * e), 2).values())
    ).all()


def test_a_simple_eigenvector_beside_repeated_ones(framework):
    def squares(a):
        return hf.eigh(a, subset_by_index=(2, 2)).eigenvectors ** 2

    assert_matches_differences(framework, along_a_line(squares, [with_eigenvalues([1, 1, 2])]), [1])
