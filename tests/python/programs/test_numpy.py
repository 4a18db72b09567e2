"""Each function that can be traced gives what NumPy does."""

import re

import numpy as np
import pytest

import hyperfold as hf
from programs.items import assert_agree, check, item_by_item
from support import random

H = np.array([[1.0, 0, 0], [0, -1, 2]], "float32")
EYE = np.eye(3, dtype="float32")

# Of a well-conditioned 3x3 `a`, another `b`, and a vector `x`.
ANY_DTYPE = """
a + b, a - x, a * b, b / a[0, 0], -a, +a, 2 * a - 1.5, a**2, a[0, 0]**-3, a[0, 0]**0, a * 1j
a @ b, a @ x, x @ a, x @ x, H @ a @ H.T, np.dot(a, x), np.vdot(a, b), np.inner(a, b), np.outer(x, x)
a.T, a.mT.conj(), a.real, a.conj().imag, a.reshape(9), a.T.ravel(), a[::-1, 1:], a[[2, 0], [1, 1]]
a[None, ..., 0], np.diag(a), np.diag(x, 1), np.tril(a), np.triu(a, 1), np.roll(x, 1), np.tile(x, 2)
np.stack([x, a[0]], 1), np.concatenate([a, H]), np.block([[a, x[:, None]], [x, x[0]]]), np.pad(x, 1)
np.hstack([x, x[0]]), np.zeros_like(a), a[:0]
a.sum(), a.sum(0), np.mean(a, 1, keepdims=True), a.prod(0), np.trace(a)
a.var(), x.cumsum(), x.std()
np.cross(x, a[0]), np.kron(a, H), np.tensordot(a, b, 1), np.diff(a), np.multiply.outer(x, x)
np.einsum("ij,kj->ik", a, b), np.einsum("ii", a)
np.einsum("i,ij,j", x, a, x), np.einsum("...j,j", a, x)
np.einsum("ij,kl,m->ikjlm", a, b, x).sum((0, 1)), np.einsum("ij,ij->j", a, b)
np.linalg.solve(a, b), np.linalg.solve(a, x), np.linalg.inv(a)
np.linalg.det(b), np.linalg.slogdet(a)
np.linalg.cholesky(a @ a.conj().T), np.linalg.norm(a)
np.linalg.norm(a, axis=0), np.linalg.norm(a, 1)
np.linalg.eigvalsh(a), np.linalg.svd(a, compute_uv=False)
np.linalg.pinv(a), np.linalg.matrix_power(a, 3)
np.linalg.lstsq(a, x, rcond=None)[0], abs(np.linalg.qr(a)[1])
np.linalg.cond(a), np.linalg.matrix_rank(a)
np.exp(x), np.log(a[0, 0]), np.sin(x), np.cos(x), np.tanh(x), np.sinh(x), np.cosh(x), np.tan(x / 4)
abs(a), np.sqrt(a[0, 0]), a[0, 0]**1.5, np.angle(x)
np.where(x.real > 0, a, b), x == x[0], np.isnan(x)
""".strip().splitlines()
REAL = """
np.array([[x[0], -x[1]], [x[1], x[0]]]) @ a[:2], np.asarray(x) * 2, np.exp(np.array([x[0], x[1]]))
np.maximum(a, b), np.clip(b, -0.5, x[0] ** 2), b.max(), b.min(1)
np.sign(b), np.floor(3 * b), b % 0.3
(b > 0) & (x < 0) | ~(b <= x), (b > 0).sum(), (b > 0).any(0), (b > -1).all(), (b > 0) * b, b // 0.3
(4 * b).astype(int) + 1, np.arctan2(b, x), np.hypot(b, x), np.logaddexp(b, x), b.astype("float64")
""".strip().splitlines()


def operands(dtype):
    a = random((19, 3, 3), dtype) / 2 + 3 * np.eye(3, dtype=dtype)
    return a, random((19, 3, 3), dtype, seed=1), random((19, 3), dtype, seed=2)


@pytest.mark.parametrize("line", ANY_DTYPE)
def test_for_any_dtype(runner, dtype, line):
    function = eval(f"lambda a, b, x: ({line})")
    plain = eval(f"lambda a, b, x: ({line.replace('.mT', '.T')})")
    check(function, (2, 2, 1), *operands(dtype), context=runner, plain=plain)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("line", REAL)
def test_for_reals(runner, dtype, line):
    check(eval(f"lambda a, b, x: ({line})"), (2, 2, 1), *operands(dtype), context=runner)


def test_a_python_number_in_where_keeps_the_precision(runner, dtype):
    x = random((19, 3), dtype)
    found = hf.fuse(lambda x: np.where(x.real > 0, x, 0), ranks=1)(x, context=runner)
    assert_agree(found, [x * (x.real > 0)], roundings=0)


UNARY = """absolute floor ceil rint trunc sign sqrt cbrt exp exp2 expm1 log log1p log2 log10 sin
cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh isnan isinf isfinite signbit
negative"""
BINARY = """arctan2 hypot power fmod remainder copysign maximum minimum fmax fmin less
greater_equal equal not_equal divide"""
EDGES = [0.0, -0.0, 1e-30, 0.3, -0.7, 1, -1, 2.5, -3, 40, 1e30, -1e30, np.inf, -np.inf, np.nan]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", [*UNARY.split(), *BINARY.split()])
def test_each_value_of_a_ufunc(runner, dtype, name):
    ufunc, x = getattr(np, name), np.array(EDGES, dtype)
    given = (x,) if ufunc.nin == 1 else (x[:, None], x)
    found = hf.fuse(ufunc, ranks=[0] * ufunc.nin)(*given, context=runner)
    with np.errstate(all="ignore"):
        expected = ufunc(*given)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(found, expected, rtol=8 * np.finfo(dtype).eps)


def test_hyperfolds_own_functions_and_factors(runner, dtype):
    outside = hf.lu_factor((EYE[::-1] + 0.25).astype(dtype))

    def function(a, b, x):
        lu, cho = hf.lu_factor(b), hf.cho_factor(hf.matmul(a, a, adjoint_b=True))
        return (
            (lu.factors, lu.pivots, lu.swaps, hf.lu_factor(a).solve(x), hf.lu_factor(a).inv()),
            (outside.solve(x), outside.solve(x, "T"), cho.solve(b), cho.logdet(), cho.inv()),
            (hf.sandwich(a, b, b), hf.sum(a, axis=0), hf.norm(x), hf.trace(a), hf.expm(b / 4)),
            (hf.solve_triangular(a, x, lower=True, trans="C"), hf.add(x, 2), hf.inner(x, x)),
            (hf.cholesky(cho.inv(), upper=True), hf.outer(x, x), hf.logdet(a), hf.adjoint(b)),
        )

    check(function, (2, 2, 1), *operands(dtype), context=runner)


WITHOUT_AXES = """
x[0]; x[0, ...]; x[0, ...][()]; x[0, ...].copy(); x[0].copy(); np.copy(x[0]); x[0, ...].T
x[:1].reshape(()); x[:1].squeeze(); x[0, ...].astype("float32"); x[0].astype("float32")
np.zeros_like(x[0]); np.where(x[0] > 0, x[1], 0); np.tensordot(x, x, 1); x[0, ...].real; x.take(0)
x.sum(); x.max(); x.prod(); x[:1].min(); x @ x; np.inner(x, x); np.einsum("i,i", x, x); +x[0, ...]
x[0, ...] ** 1; np.fmax(x[0], x[1]); np.linalg.norm(x); x[0].clip(0, 1); np.nan_to_num(x[0])
"""


@pytest.mark.parametrize("expression", re.split(r"; |\n", WITHOUT_AXES.strip()))
def test_arrays_without_axes_change_in_place_and_scalars_do_not(expression):
    def function(x):
        first = second = eval(expression, {"np": np, "x": 2 * x})
        second += x[1].astype(second.dtype)
        return first, second

    check(function, (1,), random((20, 3)))


def test_a_python_integer_stays_one_beside_integers():
    times = hf.fuse(lambda counts, n: counts * n, ranks=(1, 0))
    counts = np.arange(3, dtype="int32")
    for n in 2.5, 2, 2.5:
        np.testing.assert_array_equal(times(counts, n), counts * n, strict=True)


def test_changes_in_place(runner):
    def function(a, x):
        out = np.zeros_like(a)
        out[0, 1:] = x[:2]
        out[1] += x
        out[1:] = out[:-1]
        out += out.T
        out[2, 2] += x[0]
        out[0, 0, ...] += 1
        out += a
        same = out
        same *= 2
        return out

    check(function, (2, 1), *operands("float64")[::2], context=runner)


def test_mixed_precision_bools_and_integers(runner):
    x, keep = random((20, 3), "float32"), random((20, 3)) > 0
    counts = np.arange(20) * 2**57 + 1
    check(
        lambda x, k, n: (x * np.ones(3), x[::-1] * k, n), (1, 1, 0), x, keep, counts, context=runner
    )
    check(lambda x: x @ x + 1, (1,), x.astype("float16"), context=runner)


STEPS = [
    "a + b",
    "a - b.T",
    "a * b",
    "a @ b",
    "S @ a",
    "a @ S.T",
    "np.tril(a) @ b",
    "np.where(a > b, a, b.T)",
    "np.maximum(a, b)",
    "np.tanh(a)",
    "a / (1 + b * b)",
    "a[::-1]",
    "np.diag(a[0]) @ b",
    "a - np.trace(b) * np.eye(3)",
    "np.outer(a[0], b[:, 1])",
    "np.cos(a) * b.sum(0)",
    "np.sqrt(1 + a * a)",
    "np.stack([a[0], b[1], a[2] * 0])",
]


@pytest.mark.parametrize("seed", range(40))
def test_random_programs_with_values_that_are_not_finite(runner, seed):
    generator = np.random.default_rng(seed)
    steps = [
        (eval(f"lambda a, b: {generator.choice(STEPS)}", {"np": np, "S": sparse}), picks)
        for count in range(2, 14)
        for sparse, picks in [
            (generator.integers(-1, 2, (3, 3)) * 0.5, generator.integers(count, size=2))
        ]
    ]

    def function(*values):
        for step, (i, j) in steps:
            values += (step(values[i], values[j]),)
        return values[-4:]

    a, b = generator.uniform(-1, 1, (2, 40, 3, 3))
    for item, value in zip(range(0, 40, 4), [np.nan, np.inf, -np.inf] * 3, strict=False):
        (a, b)[item % 8 // 4][item].flat[generator.integers(9)] = value
    found = hf.fuse(function, ranks=(2, 2))(a, b, context=runner)
    assert_agree(found, item_by_item(function, (2, 2), (a, b)), roundings=1000)


def test_products_overflow_only_where_numpys_do(runner):
    x = np.array([[1e200, 1e-200, 1e200, 1e-200], [1e-200, 1e200, 1e200, 1e-200]])
    check(lambda x: (x.prod(), x.cumprod()), (1,), x, context=runner)
