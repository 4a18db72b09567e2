"""`grad`, `value_and_grad` and `jacobian`, and the derivatives of index moves and loops."""

import pickle

import numpy as np
import pytest

import hyperfold as hf
from derivatives.modes import Hyperfold, along_a_line, assert_matches_differences
from support import random

MU, LAMBDA = 80.0, 120.0


def energy(f):
    volume = np.log(np.linalg.det(f))
    return MU / 2 * ((f * f).sum() - 3) - MU * volume + LAMBDA / 2 * volume**2


def test_a_stress_and_its_tangent_are_one_kernel():
    both = hf.fuse(lambda f: (hf.grad(energy)(f), hf.jacobian(hf.grad(energy))(f)), ranks=(2,))
    f = np.eye(3) + random((37, 3, 3)) / 10
    with hf.default_context().trace() as trace:
        stress, tangent = both(f)
    g, volume = np.linalg.inv(f).mT, np.log(np.linalg.det(f))[:, None, None]
    np.testing.assert_allclose(stress, MU * f + (LAMBDA * volume - MU) * g, atol=1e-12)
    expected = MU * np.eye(9).reshape(3, 3, 3, 3) + LAMBDA * np.einsum("nij,nkl->nijkl", g, g)
    expected += np.einsum("nil,nkj->nijkl", (MU - LAMBDA * volume) * g, g)
    np.testing.assert_allclose(tangent, expected, atol=1e-11)
    assert [event.depth for event in trace].count(0) == 1


def assigned(x, y):
    x = x.copy()
    x[1] = y[0] * x[0]
    x[:, 2] += x[:, 0]
    return x


def filtered(x, y, reverse=False):
    def step(state, row):
        level, count = state
        level = np.tanh(level * y[0] + row) / 2
        return (level, count + 1), level.sum() * count

    (last, _), rows = hf.scan(step, (y[1], 0), x, reverse)
    return last, rows


def nested_scans(x, y):
    def outer(state, row):
        inner = hf.scan(lambda total, item: (np.sin(total * item) + state[0], None), row[0], row)[0]
        return state * inner, inner

    return hf.scan(outer, y[0], x)


def root(x, y):
    target = 2 + x * x + abs(y).sum()
    return hf.while_loop(
        lambda r: (abs(r * r - target) > 1e-14 * abs(target)).any(),
        lambda r: (r + target / r) / 2,
        target,
    )


def turning(x, y):
    """Each state starts to move one pass after the one before it."""
    zero = np.zeros(3, x.dtype)
    return hf.scan(
        lambda s, row: ((s[1] * s[0] + s[1], s[2] * 2, row * y[0]), None), (zero,) * 3, x
    )[0]


PROGRAMS = {
    "slices": lambda x, y: x[::-1, 1:] * y[:, :2] + x[0, 0],
    "repeated indices": lambda x, y: x.ravel()[[0, 1, 1, 2]].reshape(2, 2) @ y[:2, [0, 0]],
    "joins": lambda x, y: np.block([[x, y.T], [np.tril(y), np.eye(3)]]) ** 2,
    "parts": lambda x, y: x.real * y.imag.T + 1j * x.conj()[0] * y[1].real,
    "broadcasting": lambda x, y: np.broadcast_to(x[0], (2, 3, 3)) @ y[:, 0] / (3 + y[1, 1]),
    "einsum": lambda x, y: np.einsum("ij,kj,kk->i", x, y, x),
    "reductions": lambda x, y: (x.prod(0), x.real.max(1), y.std(), np.cumsum(x * y), y.cumprod(1)),
    "selection": lambda x, y: np.where(x.real > 0, x * y, np.clip(y.real, -0.5, 0.5)),
    "a result twice": lambda x, y: (x, x, y * 0 + 1, np.float64(3) + (x.real > 0)),
    "assignment": assigned,
    "scan": filtered,
    "scan in reverse": lambda x, y: filtered(x, y, True),
    "nested scans": nested_scans,
    "late states": turning,
    "while_loop": root,
    "a gradient": lambda x, y: hf.grad(lambda z: np.sin(z * x).real.sum() ** 2)(x * y),
}


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_fused_function(name, dtype, framework):
    fused = hf.fuse(PROGRAMS[name], ranks=(2, 2))
    operands = random((2, 3, 3), dtype) / 2, random((3, 3), dtype, seed=1) / 2
    assert_matches_differences(framework, along_a_line(fused, operands))


def test_large_operands_are_viewed_without_labels():
    x = random((70, 80))
    make = along_a_line(
        lambda x: (x.T[3:, ::-2] @ x[::2, 5:9], np.trace(x), x.reshape(8, -1)[2]), [x]
    )
    assert_matches_differences(Hyperfold, make)


@pytest.mark.parametrize("shape", [(2, 3), (3, 2), (20, 30), (30, 20), (0, 2), (2, 0)])
def test_a_jacobian_in_either_mode(shape):
    a, x = random(shape), random(shape[1:])
    np.testing.assert_allclose(hf.jacobian(lambda x: np.sin(a @ x))(x), np.cos(a @ x)[:, None] * a)


def test_arguments_and_results_may_be_nests():
    def function(scale, p, *, power):
        return scale * (p["x"] ** power).sum() * p["y"][0]

    p = {"x": np.array([1.0, 2]), "y": (3.0, np.float64(5))}
    value, (of_scale, of_p) = hf.value_and_grad(function, (0, -1))(2, p, power=2)
    assert (value, of_scale, of_p["x"].tolist(), of_p["y"]) == (30, 15, [12, 24], (10, 0))
    found = hf.jacobian(lambda x, y: {"sum": x + y, "first": x[0]}, (0, 1))([1.0, 2], 1.0)
    assert [each.tolist() for each in found["sum"]] == [[[1, 0], [0, 1]], [1, 1]]
    assert [each.tolist() for each in found["first"]] == [[1, 0], 0]


def test_an_inner_derivative_does_not_mistake_an_outer_variable_for_its_own():
    assert hf.grad(lambda x: x * hf.grad(lambda y: x + y)(x))(3.0) == 1
    assert hf.grad(lambda x: x * hf.grad(lambda y: x * y)(x))(3.0) == 6


def test_the_gradient_of_a_fused_function_takes_stacks():
    gradient = hf.grad(hf.fuse(energy, ranks=(2,)))
    stack = np.stack([np.eye(3), np.zeros((3, 3))])
    found = gradient(stack, errors="nan")
    assert not found[0].any()
    assert np.isnan(found[1]).all()


def test_a_complex_argument_gets_the_direction_of_steepest_ascent():
    assert hf.grad(lambda z: abs(z) ** 2)(3 + 4j) == pytest.approx(6 + 8j)


@pytest.mark.parametrize("dtype", ["float16", "float32", "complex64"])
def test_a_gradient_has_its_arguments_dtype(dtype):
    a = (np.eye(3) + random((3, 3)) / 4).astype(dtype)
    found = hf.grad(lambda a: hf.slogdet(a).logabsdet)(a)
    assert found.dtype == dtype
    np.testing.assert_allclose(
        found, np.linalg.inv(a.astype(complex)).T, atol=8 * np.finfo(dtype).eps
    )


def test_a_changed_constant_is_noticed():
    weights = np.array([1.0, 2])
    gradient = hf.grad(lambda x: weights @ x)
    assert gradient(np.ones(2)).tolist() == [1, 2]
    weights[0] = 5
    assert gradient(np.ones(2)).tolist() == [5, 2]


def test_a_derivative_pickles():
    for made in hf.grad(energy), hf.fuse(hf.grad(energy), ranks=(2,)):
        assert np.array_equal(pickle.loads(pickle.dumps(made))(2 * np.eye(3)), made(2 * np.eye(3)))


def test_a_loop_that_does_not_end_still_fails():
    with pytest.raises(hf.LinAlgError, match=r"test_transforms\.py"):
        hf.grad(lambda x: hf.while_loop(lambda y: y > 0, lambda y: y * x, x, 5))(2.0)


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda: hf.grad(np.sin)(np.ones(2)), TypeError, r"shape \(2,\).*use jacobian"),
        (lambda: hf.grad(lambda x: (x, x))(1.0), TypeError, "several values"),
        (lambda: hf.grad(lambda x: 1j * x)(1.0), TypeError, "complex128.*one real number"),
        (lambda: hf.grad(np.sum)(np.arange(2)), TypeError, r"int64; use astype\(float\)"),
        (lambda: hf.grad(np.sin, 1)(1.0), TypeError, "argnums is 1, but it was given 1"),
        (lambda: hf.grad(np.add, (0, 0)), ValueError, "different positions"),
        (lambda: hf.grad(3), TypeError, "expected a function"),
        (lambda: hf.jacobian(np.sin)(1j), TypeError, "real and imaginary parts"),
    ],
)
def test_bad_input_is_named(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt()
