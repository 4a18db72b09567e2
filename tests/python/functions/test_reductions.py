import math
import tracemalloc

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, valid_tuple_axes

import hyperfold as hf
from support import assert_close, layouts, random, wide

ORDERS = [None, 1, 2, 3, 0.5, -1, -2, np.inf, -np.inf]
MATRIX_ORDERS = [None, "fro", "f", "nuc", 1, -1, 2, -2, np.inf, -np.inf]


@given(array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=20), st.booleans(), st.data())
def test_sum_follows_numpy(context, shape, keepdims, data):
    axis = data.draw(st.none() | valid_tuple_axes(len(shape)))
    # Whole numbers, whose sums are exact in any order.
    x = np.round(100 * random(shape, "complex64"))
    for array in layouts(x) if shape else [x]:
        expected = np.sum(x, axis, keepdims=keepdims)
        np.testing.assert_array_equal(
            hf.sum(array, axis, keepdims=keepdims, context=context), expected, strict=True
        )


@pytest.mark.parametrize("n", [*range(10), 63, 65, 1025, 70_001, 3_000_001])
def test_long_sums_do_not_drift(context, n):
    tenths = np.full((n, 3), 0.1, np.float32)
    exact = n * float(tenths[:1].sum() / 3)
    assert_close(hf.sum(tenths, axis=0, context=context), [exact] * 3)
    assert_close(hf.sum(tenths, context=context), 3 * exact)
    assert_close(hf.inner(tenths[:, 0], tenths[:, 1], context=context), exact / 10)
    assert_close(hf.norm(tenths, context=context), math.sqrt(0.3 * exact))


@pytest.mark.parametrize("name", ["float16", "float32", "complex128"])
def test_reductions_copy_nothing_whatever_the_strides(context, name):
    base = np.round(2 * random((40, 50, 60), name))
    for x, axis in (
        (base, (0, 2)),
        (base[::2, ::-1, 1:], None),
        (base.reshape(-1, 4)[:, :2], None),
        (np.broadcast_to(base[0], (30, 50, 60)), None),
        (np.broadcast_to(base[0, :, :1], (30, 50, 60)), (1, 2)),
    ):
        # Whole numbers, whose sums are exact until they are rounded once at the end.
        expected = wide(x).sum(axis).astype(name), np.linalg.norm(wide(x))
        tracemalloc.start()
        try:
            total = hf.sum(x, axis, copy=False, context=context)
            length = hf.norm(x, copy=False, context=context)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        assert peak < x.nbytes / 4
        np.testing.assert_array_equal(total, expected[0], strict=True)
        assert length.dtype == x.real.dtype
        assert_close(length, expected[1])


def test_a_sum_in_several_steps_treats_out_like_any_other():
    x = np.ones((2, 3, 4))
    out = np.empty(3)
    assert hf.sum(x, (0, 2), out=out) is out
    assert out.tolist() == [8, 8, 8]
    with pytest.raises(ValueError, match="out overlaps x"):
        hf.sum(x, (0, 2), out=x[0, 0, :3])
    assert x.all()


@pytest.mark.parametrize("target", ["float16", "float32", "float64", "complex64", "complex128"])
def test_sum_takes_the_results_dtype(context, target):
    for source in "float16", "float32", "float64":
        x = np.round(8 * random((3, 4, 5))).astype(source)
        for axis in None, 0, (0, 2):
            result = hf.sum(x, axis, target, context=context)
            np.testing.assert_array_equal(result, np.sum(x, axis, target), strict=True)


def test_a_wider_dtype_widens_the_additions():
    assert hf.sum(np.array([2**24, 1], np.float32), 0, np.float64) == 2**24 + 1
    assert hf.sum(np.full(4, 60000, np.float16), dtype="float32") == 240000
    assert hf.sum([0.1, 0.2], dtype=float) == 0.1 + 0.2


@pytest.mark.parametrize("axis", [0, -1])
def test_an_array_with_no_axes_is_its_own_sum_along_one(axis):
    for keepdims in False, True:
        result = hf.sum(np.array(3.0), axis, keepdims=keepdims)
        np.testing.assert_array_equal(result, np.float64(3), strict=True)


@pytest.mark.parametrize(
    ("shape", "axes", "index", "place"),
    [
        ((2, 2), (0, 1), (), ""),
        ((3, 2, 2), (1, 2), (2,), "in matrix 2 of the stack, "),
        ((2, 3, 2, 4), (2, 0), (2, 3), r"in matrix \(2, 3\) of the stack, "),
    ],
)
def test_keepdims_does_not_change_which_matrix_failed(shape, axes, index, place):
    x = np.ones(shape)
    x.flat[-1] = np.nan
    for keepdims in False, True:
        with pytest.raises(hf.LinAlgError, match=f"^norm: {place}a holds NaN") as caught:
            hf.norm(x, 2, axes, keepdims)
        assert caught.value.index == index


def test_inner_conjugates_its_first_operand_and_broadcasts(context, dtype):
    x, y = random((5, 1, 37), dtype), random((4, 37), dtype)
    for left in layouts(x):
        assert_close(hf.inner(left, y, context=context), (wide(x).conj() * y).sum(-1), n=37)


@pytest.mark.parametrize("shape", [(16, 9000), (17, 35), (33, 1030), (257, 70), (4097, 3)])
def test_columns_are_summed_side_by_side(context, dtype, shape):
    x = np.round(8 * random(shape, dtype))
    assert np.array_equal(hf.sum(x, axis=0, context=context), wide(x).sum(axis=0))
    assert_close(hf.norm(x, axis=0, context=context), np.linalg.norm(wide(x), axis=0))


@pytest.mark.parametrize("n", [1, 37, 1000, 100_003])
def test_a_vectors_inner_product_with_itself_is_exactly_real(context, dtype, n):
    x = random((n, 3), dtype)
    for vectors in (x.T, x.T.copy(), x[:, 0]):
        found = hf.inner(vectors, vectors, context=context)
        assert np.all(np.imag(found) == 0)
        assert_close(found, (abs(wide(vectors)) ** 2).sum(-1))


@pytest.mark.parametrize("keepdims", [False, True])
def test_norms_follow_numpy(context, dtype, keepdims):
    x = random((3, 19, 5), dtype)
    x[0, 0, 0] = 0
    cases = [(None, None), *((order, axis) for order in (0, *ORDERS) for axis in (0, 1, -1))]
    for order, axis in [
        *cases,
        *((order, axes) for order in MATRIX_ORDERS for axes in ((1, 2), (2, 0))),
    ]:
        with np.errstate(divide="ignore"):
            expected = np.linalg.norm(wide(x), order, axis, keepdims)
        result = hf.norm(x, order, axis, keepdims, context=context)
        assert_close(result, expected, n=5)
        assert result.dtype == x.real.dtype


def test_norms_that_would_overflow_or_vanish_if_squared(context):
    for size in 1e30, 1e-30:
        assert hf.norm([3 * size, 4 * size], context=context) == pytest.approx(
            5 * size, rel=2e-7, abs=0
        )


def test_every_norm_scales_to_both_ends_of_the_range(context, dtype):
    x = random((6, 20), dtype)
    limits = np.finfo(dtype)
    for scale in (
        2.0 ** (limits.maxexp - 12),
        2.0 ** (limits.minexp + 12),
        2.0 ** (limits.minexp // 2),
    ):
        for order, axis in [
            *((o, a) for o in ORDERS for a in (0, 1)),
            *((o, None) for o in MATRIX_ORDERS),
        ]:
            assert_close(
                hf.norm(x * scale, order, axis, context=context) / scale,
                np.linalg.norm(wide(x), order, axis),
                dtype,
                n=6,
            )


@pytest.mark.parametrize(
    ("x", "order"),
    [
        ([1e300, 1e-300, 0], 0.01),
        ([1e300, 1e-300, np.inf], -0.01),
        ([1e-300, -2e-300, 3e-300j], 0.001),
        ([1e300, -2e300, 3e300j], -0.001),
    ],
)
def test_an_order_near_zero_leaves_the_range_only_if_the_norm_does(context, x, order):
    with mpmath.workprec(200):
        expected = float(sum(abs(mpmath.mpc(v)) ** order for v in x) ** (1 / mpmath.mpf(order)))
    assert_close(hf.norm(np.array(x), order, context=context), expected, n=1 / abs(order))


@pytest.mark.parametrize("order", [1, 2, 3, np.inf])
def test_norms_of_nan_infinity_zero_and_nothing(context, dtype, order):
    x = np.zeros((4, 40), dtype)
    x[0, 30], x[1, 30], x[2, 3], x[2, 35] = np.nan, -np.inf, np.inf, np.nan
    for array, axis in (x, 1), (x.T.copy(), 0):
        np.testing.assert_array_equal(
            hf.norm(array, order, axis, context=context), [np.nan, np.inf, np.nan, 0]
        )
    assert hf.norm(x[0, :0], order, context=context) == 0


def test_vector_equal_follows_allclose(context, dtype):
    x = random((40, 3), dtype)
    y = (x * (1 + 1e-3 * random((40, 3)))).astype(dtype)
    expected = np.isclose(wide(x), wide(y), rtol=1e-3, atol=1e-5).all(-1)
    assert 0 < expected.sum() < 40
    np.testing.assert_array_equal(
        hf.vector_equal(x, y, rtol=1e-3, atol=1e-5, context=context), expected, strict=True
    )
    top = np.finfo(dtype).max
    pairs = np.array(
        [[np.inf, np.inf], [np.inf, -np.inf], [1, np.inf], [np.nan, np.nan], [top, -top]], dtype
    )
    assert hf.vector_equal(pairs[:, :1], pairs[:, 1:], rtol=1.5, context=context).tolist() == [
        True,
        False,
        False,
        False,
        False,
    ]


@given(array_shapes(min_dims=2, max_dims=4, min_side=0), st.integers(-7, 7))
def test_trace_follows_numpy(context, shape, offset):
    a = np.round(100 * random(shape))
    assert np.array_equal(hf.trace(a, offset, context=context), np.trace(a, offset, -2, -1))
    assert np.array_equal(hf.trace(a, offset, 1, 0, context=context), np.trace(a, offset, 1, 0))


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda x: hf.sum(x, axis=3), np.exceptions.AxisError, "sum: axis 3 is out of bounds"),
        (lambda x: hf.sum(x, axis=(0, -3)), ValueError, "expected distinct axes"),
        (lambda x: hf.sum(x, axis=1.0), TypeError, "axis is 1.0"),
        (lambda x: hf.sum(x, axis=True), TypeError, "axis is True"),
        (lambda x: hf.sum(x, 0, int), TypeError, "dtype is int64"),
        (lambda x: hf.sum(x + 0j, 0, float), TypeError, "x is complex but dtype is real"),
        (lambda x: hf.sum(x, 0, float, compute_dtype="float32"), ValueError, "narrower than"),
        (lambda x: hf.norm(x, [2], 0), TypeError, r"ord is \[2\]; expected a real number$"),
        (lambda x: hf.trace(x, None), TypeError, "offset is None; expected an integer$"),
        (lambda x: hf.vector_equal(x, x, None), TypeError, "rtol is None; expected a real number$"),
        (lambda x: hf.norm(x, 2), ValueError, "reduce 3 axes"),
        (lambda x: hf.norm(x, "fro", 0), ValueError, "for matrices"),
        (lambda x: hf.norm(x[0], 3), ValueError, "ord is 3; expected one of"),
        (lambda x: hf.norm(x, np.nan, 0), ValueError, "ord is NaN"),
        (lambda x: hf.norm(x[:0], -np.inf, 0), ValueError, "empty axis"),
        (lambda x: hf.inner(x, x[..., :1]), ValueError, "y has 1 element but x"),
        (lambda x: hf.vector_equal(x, x, rtol=-1), ValueError, "rtol or atol is negative"),
    ],
)
def test_bad_arguments(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt(np.ones((2, 2, 2)))
