"""Products of stacks of small matrices."""

import itertools

import numpy as np
import pytest

import hyperfold as hf
from support import adjoint, layouts

COUNT = 37


def integers(shape, dtype, seed=0):
    """Their products are exact, in any order."""
    parts = np.random.default_rng(seed).integers(-4, 5, (2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def assert_equal(found, expected):
    assert found.dtype == expected.dtype
    assert np.array_equal(found, expected)


def test_every_small_shape(context, dtype):
    shapes = [(m, k, n) for m in range(1, 18) for n in range(1, 18) for k in (1, 2, 11)]
    for m, k, n in [
        *shapes,
        (16, 16, 16),
        (2, 100, 2),
        (3, 64, 1),
        (3, 65, 1),
        (60, 4, 4),
        (3, 5, 45),
    ]:
        a, b = integers((19, m, k), dtype), integers((19, k, n), dtype, 1)
        assert_equal(hf.matmul(a, b, context=context), a @ b)


@pytest.mark.parametrize(("m", "k", "n"), [(2, 2, 2), (3, 5, 1), (1, 4, 7), (9, 12, 16), (7, 6, 5)])
def test_layouts_and_adjoints(context, dtype, m, k, n):
    a, b = integers((COUNT, m, k), dtype), integers((COUNT, k, n), dtype, 1)
    for left, right in itertools.product([False, True], repeat=2):
        stored = (adjoint(x).copy() if flag else x for x, flag in ((a, left), (b, right)))
        for x, y in itertools.product(*map(layouts, stored)):
            assert_equal(hf.matmul(x, y, adjoint_a=left, adjoint_b=right, context=context), a @ b)
    for x, y in (a[0], b), (a, b[0]), (a[:5, None], b), (a, b[0, :, 0]), (a[0, 0], b):
        assert_equal(hf.matmul(x, y, context=context), x @ y)
    assert_equal(hf.matvec(a, b[..., 0], context=context), (a @ b)[..., 0])


@pytest.mark.parametrize(("m", "n"), [(1, 1), (3, 1), (2, 3), (5, 5), (7, 9), (13, 16)])
def test_nothing_is_written_beside_the_result(context, dtype, m, n):
    a, b = integers((COUNT, m, 8), dtype), integers((COUNT, 8, n), dtype, 1)
    frame = np.full((COUNT + 2, m, n), 0.5, dtype)
    hf.matmul(a, b, out=frame[1:-1], context=context)
    assert_equal(frame, np.pad(a @ b, ((1, 1), (0, 0), (0, 0)), constant_values=0.5))


@pytest.mark.parametrize(
    ("m", "n"), [(1, 1), (2, 2), (2, 4), (4, 2), (3, 7), (11, 5), (16, 16), (17, 3)]
)
def test_sandwich(context, dtype, m, n):
    shapes = (m, n), (n, n), (m, m)
    stacks = [integers((COUNT, *shape), dtype, seed) for seed, shape in enumerate(shapes)]
    laid_out = zip(*map(layouts, stacks), strict=True)
    broadcast = itertools.product(*((stack, stack[0]) for stack in stacks))
    for a, b, c in [*laid_out, *broadcast]:
        assert_equal(hf.sandwich(a, b, context=context), a @ b @ adjoint(a))
        assert_equal(hf.sandwich(a, b, c, context=context), a @ b @ adjoint(a) + c)


@pytest.mark.parametrize("n", [3, 13])
def test_a_nan_reaches_only_its_own_row(context, dtype, n):
    a = integers((COUNT, n, n), dtype)
    spoilt = a.copy()
    spoilt[9, 1, 2] = np.nan
    expected = a @ a
    expected[9, 1] = np.nan
    np.testing.assert_array_equal(hf.matmul(spoilt, a, context=context), expected)
