"""Each element of a matrix function or an equation's solution, however small."""

import functools

import mpmath
import numpy as np
import pytest
import scipy.linalg

import hyperfold as hf
from accuracy.judging import alone_and_stacked, assert_digits, exactly
from support import adjoint, random, unitary, wide

FUNCTIONS = {
    "sqrtm": (hf.sqrtm, scipy.linalg.sqrtm, mpmath.sqrt),
    "logm": (hf.logm, scipy.linalg.logm, mpmath.log),
    "power": (
        functools.partial(hf.fractional_matrix_power, t=-0.375),
        functools.partial(scipy.linalg.fractional_matrix_power, t=-0.375),
        lambda x: x**-0.375,
    ),
}
# SciPy warns of the matrices that it finds hard.
pytestmark = pytest.mark.filterwarnings("ignore")


def applied(scalar, a):
    """The perturbation makes a defective matrix diagonalisable, and is far below any element."""
    values, vectors = mpmath.eig(
        a
        + mpmath.diag(list(range(a.rows)))
        * mpmath.mpf(10) ** -25
        * min(abs(a[i, i]) for i in range(a.rows))
    )
    return vectors * mpmath.diag([scalar(x) for x in values]) * vectors**-1


def families(dtype):
    """Each matrix, and the sizes on which its result's elements are judged, if not their own."""
    n, span = 4, float(np.finfo(dtype).precision)
    even = np.eye(n) + abs(random((n, n))) / 8 * np.exp(
        1j * random((n, n)) / 4 if "c" in dtype else 0
    )
    units = 10 ** (-span * np.array([0.3, 0.6, 0, 0.45]))
    q = unitary(n, dtype)
    return {
        "Jordan block": 3 * np.eye(n) + np.eye(n, k=1),
        "steep Jordan block": 3 * np.eye(n) + 1e4 * np.eye(n, k=-1),
        "triangular cluster": np.triu(even, 1) + np.diag(2 + 1e-5 * np.arange(n)),
        "stiff triangle": np.triu(even, 1) * units[:, None] + np.diag(units),
        "other units": 2 * even * units / units[:, None],
        "covariance": (even + adjoint(even)) * np.outer(units, units),
        "dense defective": q @ (2 * np.eye(n) + np.eye(n, k=1)) @ adjoint(q),
        "dense cluster": 2 * np.eye(n) + 1e-5 * even,
    }


@functools.cache
def case(name, family, dtype):
    a = families(dtype)[family].astype(dtype)
    exact = exactly(functools.partial(applied, FUNCTIONS[name][2]), a)
    return a, exact, FUNCTIONS[name][1](a)


@pytest.mark.parametrize("family", families("float64"))
@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_element_of_a_function(context, dtype, name, family):
    a, exact, peers = case(name, family, dtype)
    sizes = np.full(a.shape, abs(exact).max()) if "dense" in family else abs(exact)
    if family == "covariance":
        sizes = np.sqrt(np.outer(sizes.diagonal(), sizes.diagonal()))
    sizes = np.maximum(sizes, 1e-30 * sizes.max())
    allowed = max(400 * np.finfo(dtype).eps, 30 * (abs(peers - exact) / sizes).max())
    function = functools.partial(FUNCTIONS[name][0], context=context)
    for found in alone_and_stacked(function, a):
        assert (abs(found - exact) / sizes).max() <= allowed
    for found in (
        alone_and_stacked(functools.partial(function, hermitian=True), a)
        if family == "covariance"
        else ()
    ):
        assert (abs(found - exact) / sizes).max() <= 400 * np.finfo(dtype).eps


def test_the_logarithm_of_a_triangle_near_the_identity(context):
    a = np.array([[1 + 2.0**-40, 1e-30], [0, 1 - 2.0**-45]])
    expected = [[np.log1p(2.0**-40), 1e-30 * (1 - 2.0**-41 + 2.0**-46)], [0, np.log1p(-(2.0**-45))]]
    assert_digits(hf.logm(a, context=context), expected, 1)


def riccati_solution(is_discrete, start, a, b, q, r):
    """Newton's method, with each linear equation written out element by element."""
    x, n = start, a.rows
    for _ in range(12):
        gain = (r + b.H * x * b) ** -1 * b.H * x * a if is_discrete else r**-1 * b.H * x
        f, eye = a - b * gain, mpmath.eye(n)
        pairs = [(i, j) for i in range(n) for j in range(n)]
        terms = [(eye, eye), (-f.H, f)] if is_discrete else [(-f.H, eye), (eye, -f)]
        system = [[sum(u[i, k] * v[m, j] for u, v in terms) for k, m in pairs] for i, j in pairs]
        known = q + gain.H * r * gain
        flat = mpmath.matrix(system) ** -1 * mpmath.matrix([known[pair] for pair in pairs])
        x = mpmath.matrix([[flat[i * n + j] for j in range(n)] for i in range(n)])
    return x


def plants():
    a, b, eye = random((3, 3)), random((3, 2)), np.eye(3)
    units = np.array([1e-6, 1, 1e7])
    chain = np.eye(3, k=1)
    return {
        "other units": (
            a * units / units[:, None],
            b / units[:, None],
            np.diag(units**2),
            np.eye(2),
        ),
        "cheap control": (a, b, eye, 1e-10 * np.eye(2)),
        "dear control": (a, b, eye, 1e12 * np.eye(2)),
        "faint input": (np.diag([1.5, -0.5]), [[1e-6], [0]], np.ones((2, 2)), [[1]]),
        "singular a": (chain, eye[:, 2:], np.diag([1e8, 1, 1e-8]), [[1]]),
        "steep chain": (1e6 * chain[1:, 1:], [[0], [1]], np.eye(2), [[1]]),
        "short step": (eye + 1e-5 * chain, 1e-5 * eye[:, 2:], eye, [[1]]),
        "light damping": ([[-1e-7, 1], [-1, -1e-7]], [[0], [1]], 1e-10 * np.eye(2), [[1]]),
    }


@functools.cache
def solved_plant(name, plant):
    operands = [wide(np.asarray(x)) for x in plants()[plant]]
    if plant == "short step" and "continuous" in name:
        operands[0] = operands[0] - np.eye(3)
    peers = getattr(scipy.linalg, name)(*operands)
    solution = functools.partial(riccati_solution, "discrete" in name)
    return operands, exactly(solution, peers, *operands).real, peers


@pytest.mark.parametrize("plant", plants())
@pytest.mark.parametrize("name", ["solve_continuous_are", "solve_discrete_are"])
def test_each_element_of_a_riccati_solution(context, name, plant):
    operands, exact, peers = solved_plant(name, plant)
    sizes = np.sqrt(np.outer(exact.diagonal(), exact.diagonal()))
    allowed = max(300 * 2.0**-52, 30 * (abs(peers - exact) / sizes).max())
    for found in alone_and_stacked(
        functools.partial(getattr(hf, name), context=context), *operands
    ):
        assert (abs(found - exact) / sizes).max() <= allowed


@pytest.mark.parametrize("function", [hf.solve_continuous_lyapunov, hf.solve_discrete_lyapunov])
def test_a_change_of_units_changes_no_digit_of_a_lyapunov_solution(context, function):
    a, q = abs(random((4, 4))) / 16 - np.eye(4) / 2, 1 + np.eye(4)
    units = 2.0 ** np.array([-40, 0, 50, 20])
    expected = getattr(scipy.linalg, function.__name__)(a, q) * np.outer(units, units)
    scaled = a * units[:, None] / units, q * np.outer(units, units)
    for found in alone_and_stacked(functools.partial(function, context=context), *scaled):
        assert_digits(found, expected, 4)
