"""What the Python tests share."""

import functools
import os
import subprocess
import sys

import numpy as np

import hyperfold

DTYPES = ["float32", "float64", "complex64", "complex128"]
BACKENDS = [
    plugin.id
    for plugin in hyperfold.default_context().plugins()
    if plugin.loaded and plugin.id.startswith("cpu-")
]

# LAPACK's bound on a residual, in units of n·ε.
BOUND = 30


@functools.cache
def context_of(backend, threads=0):
    return hyperfold.Context(plugins=["operations", backend], cpu_threads=threads)


def random(shape, dtype="float64", seed=0):
    generator = np.random.default_rng([seed, *np.atleast_1d(shape).astype(int)])
    values = generator.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * generator.standard_normal(shape)
    return np.asarray(values).astype(dtype)


def wide(array):
    return np.asarray(array, np.result_type(array, np.float64))


def adjoint(a):
    return np.swapaxes(a, -1, -2).conj()


def norm1(a):
    return np.abs(wide(a)).sum(axis=-2).max(axis=-1, initial=0)


def assert_small(residual, scale, n, dtype):
    """‖residual‖₁ ≤ 30 n ε · scale, for each matrix of a stack."""
    assert np.all(norm1(residual) <= BOUND * max(n, 1) * float(np.finfo(dtype).eps) * scale)


def assert_solves(a, x, b):
    if b.ndim == 1:
        x, b = x[..., None], b[..., None]
    assert_small(wide(a) @ wide(x) - b, norm1(a) * norm1(x), a.shape[-1], x.dtype)


def layouts(array):
    """The same values in each kind of memory that can be borrowed."""
    yield array
    yield np.asfortranarray(array)
    yield np.flip(np.flip(array).copy())
    yield np.repeat(array, 2, axis=-1)[..., ::2]
    if array.ndim > 1:
        yield np.swapaxes(np.swapaxes(array, -1, -2).copy(), -1, -2)


def run_python(*arguments, **environment):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=300,
        env=os.environ | environment,
        check=False,
    )
