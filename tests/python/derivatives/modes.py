"""Forward and reverse derivatives of a function of real numbers, in each framework."""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import torch

import hyperfold as hf

jax.config.update("jax_enable_x64", True)


class Hyperfold:
    array = staticmethod(np.asarray)

    @staticmethod
    def forward(function):
        # A Jacobian with as many results as arguments is taken in forward mode.
        return hf.jacobian(function)

    reverse = staticmethod(hf.grad)


class Torch:
    array = staticmethod(lambda x: torch.from_numpy(np.array(x)))

    @staticmethod
    def forward(function):
        return lambda x: torch.func.jvp(function, (x,), (torch.ones_like(x),))[1]

    reverse = staticmethod(torch.func.grad)


class Jax:
    array = staticmethod(jnp.asarray)

    @staticmethod
    def forward(function):
        return lambda x: jax.jvp(function, (x,), (np.ones(()),))[1]

    reverse = staticmethod(jax.grad)


FRAMEWORKS = {"hyperfold": Hyperfold, "torch": Torch, "jax": Jax}


def derivatives_at_zero(framework, function, order):
    """The derivative of that order, by the name of each nesting of the modes."""
    found = {}
    for modes in itertools.product(["forward", "reverse"], repeat=order):
        nested = functools.reduce(lambda f, mode: getattr(framework, mode)(f), modes, function)
        found[" under ".join(modes)] = float(nested(framework.array(np.zeros(()))))
    return found


def differences(function, order, step):
    """Central differences on nine points, whose error is of the order of step⁶ or less."""
    points = np.arange(-4, 5)
    values = [function(np.float64(step * point)) for point in points]
    polynomial = np.polynomial.Polynomial.fit(points, values, 8, domain=(-1, 1))
    return polynomial.deriv(order)(0) / step**order


def assert_matches_differences(framework, make, orders=(1, 2), step=2e-3):
    """`make(array)` gives a real function of one number, whose constants it passes to `array`."""
    function, plain = make(framework.array), make(np.asarray)
    for order in orders:
        expected = differences(plain, order, step)
        # The differences lose ε / step ** order of the function's size.
        allowed = 1e-12 / step**order * max(abs(plain(np.float64())), abs(expected), 1)
        for modes, found in derivatives_at_zero(framework, function, order).items():
            assert abs(found - expected) <= allowed, (modes, found, expected)


def along_a_line(function, operands, measure=lambda results: results, seed=0):
    """For `assert_matches_differences`: a random measure of the results, on a random line."""
    generator = np.random.default_rng(seed)

    def like(x):
        real, imaginary = generator.uniform(-1, 1, (2, *np.shape(x)))
        return np.asarray(real + 1j * imaginary if np.iscomplexobj(x) else real)

    def parts(results):
        found = measure(results if isinstance(results, tuple) else (results,))
        return [x for x in found if "float" in str(x.dtype) or "complex" in str(x.dtype)]

    directions = [like(x) / 4 for x in operands]
    weights = list(map(like, parts(function(*operands))))

    def make(array):
        starts, steps, factors = (
            [array(x) for x in each] for each in (operands, directions, weights)
        )

        def measured(t):
            results = parts(
                function(*(x + t * step for x, step in zip(starts, steps, strict=True)))
            )
            total = sum(((x * w).real.sum() for x, w in zip(results, factors, strict=True)), t)
            return total + total * total / 16

        return measured

    return make
