"""The shapes and layouts that have a route of their own: tall, broadcast, short and permuted."""

import itertools

import numpy as np
import pytest
import torch

import hyperfold as hf
from support import adjoint, assert_close, assert_orthonormal, layouts, random, wide

TALL = [(1700, 1), (2501, 3), (40_003, 5), (3000, 12), (9001, 13), (3000, 40)]


@pytest.mark.parametrize("shape", TALL)
def test_tall_factors_have_lapacks_signs(simd_context, dtype, shape):
    a, n = random(shape, dtype), shape[1]
    expected = np.linalg.qr(wide(a))
    for given in layouts(a):
        q, r = hf.qr(given, context=simd_context)
        assert_close(r, expected.R, n=n)
        assert_close(q, expected.Q, n=n)
    assert_close(hf.qr(a, "r", context=simd_context), expected.R, n=n)
    u, s, vh = hf.svd(adjoint(a), full_matrices=False, context=simd_context)
    assert_close(wide(u) * s @ vh, adjoint(a), dtype, n)
    assert_orthonormal(adjoint(vh))


@pytest.mark.parametrize("shape", TALL[2:])
def test_tall_fits(context, dtype, shape):
    a, b = random(shape, dtype), random((shape[0], 2), dtype, 1)
    expected = np.linalg.lstsq(wide(a), wide(b))
    for found, wanted in zip(hf.lstsq(a, b, context=context), expected, strict=True):
        assert_close(found, wanted, dtype, 10 * shape[1])
    a[:, -1] = a[:, 0]
    x, _, rank, _ = hf.lstsq(a, b, context=context)
    assert rank == shape[1] - 1
    assert_close(x, np.linalg.lstsq(wide(a), wide(b), 1e-10)[0], n=10 * shape[1])


def test_tall_matrices_with_extreme_values(context):
    a, b = random((20_000, 3)), random((20_000, 2))
    expected = np.linalg.lstsq(a, b)[0]
    assert_close(hf.lstsq(a * 1e307, b * 1e307, context=context).x, expected, n=30)
    b[7, 0] = np.nan
    x = hf.lstsq(a, b, context=context).x
    assert np.isnan(x[:, 0]).all()
    assert_close(x[:, 1], expected[:, 1], n=30)
    a[12_345, 1] = np.inf
    assert np.isnan(hf.qr(a, context=context).Q).all()
    with pytest.raises(hf.LinAlgError, match="NaN or infinity"):
        hf.svdvals(a, context=context)


@pytest.mark.parametrize(
    ("shape", "sides"), [((30, 4), (2100, 30, 1)), ((5, 9), (7, 3, 5, 2)), ((9, 3), (2, 9, 4))]
)
def test_one_matrix_is_factored_once_for_many_right_hand_sides(context, dtype, shape, sides):
    a, b = random(shape, dtype), random(sides, dtype)
    with context.trace() as trace:
        found = hf.lstsq(a, b, context=context)
    assert sum(event.batch for event in trace if event.operation == "hyperfold.svd@1") <= 3
    expected = hf.lstsq(np.broadcast_to(a, (*sides[:-2], *shape)).copy(), b, context=context)
    for x, y in zip(found, expected, strict=True):
        np.testing.assert_array_equal(np.isnan(x), np.isnan(y))
        assert_close(np.nan_to_num(x), np.nan_to_num(y), dtype, 30)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_result_follows_its_operands_order_in_memory(order):
    x, y = (random((5, 18, 3), seed=seed).transpose(order) for seed in range(2))
    for found, expected in [
        (hf.add(x, y), x + y),
        (hf.multiply(x, y[:1]), x * y[:1]),
        (hf.add(x, y.copy()), np.ascontiguousarray(x + y)),
        (hf.add(*map(torch.from_numpy, (x, y))).numpy(), x + y),
        *((hf.sum(x, axis), x.sum(axis)) for axis in range(3)),
    ]:
        assert_close(found, expected, n=18)
        assert found.strides == expected.strides
    out = np.empty(x.shape)
    np.testing.assert_array_equal(hf.subtract(x, y, out=out), x - y)


@pytest.mark.parametrize("n", [1, 2, 3, 8, 17, 33, 300])
def test_many_short_vectors(context, dtype, n):
    x, y = random((41, n), dtype), random((41, n), dtype, 1)
    x[5] *= np.finfo(dtype).tiny
    for given in layouts(x):
        assert_close(hf.sum(given, -1, context=context), wide(x).sum(-1), n=n)
        assert_close(hf.inner(given, y, context=context), (wide(x).conj() * y).sum(-1), n=n)
        assert_close(hf.multiply(given, y[:, :1], context=context), wide(x) * y[:, :1])
        assert_close(hf.subtract(y[0], given, context=context), y[0] - wide(x))
        scale = abs(x).max(1).astype(np.longdouble)
        for order in 1, 2, np.inf:
            expected = scale * np.linalg.norm(x / scale[:, None], order, -1)
            found = hf.norm(given, order, -1, context=context)
            np.testing.assert_allclose(found, expected, rtol=30 * np.finfo(dtype).eps)


def test_a_list_of_arrays_keeps_the_widest_dtype():
    single = [np.eye(2, dtype="float32")] * 3
    assert hf.det(single).dtype == "float32"
    assert hf.det([*single, np.eye(2)]).dtype == "float64"
    with pytest.raises(ValueError, match="not rectangular"):
        hf.det([np.eye(2), np.eye(3)])


def test_a_stack_of_kets(context):
    kets = random((5, 6), "complex128")
    states = kets[..., None] * kets.conj()[:, None]
    found = hf.partial_trace(kets, (2, 3), 1, ket=True, context=context)
    assert_close(found, np.einsum("nijik->njk", states.reshape(5, 2, 3, 2, 3)), n=2)
