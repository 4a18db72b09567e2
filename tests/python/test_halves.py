import itertools

import ml_dtypes
import numpy as np
import pytest

import hyperfold as hf
from support import layouts, positive_definite, random

HALVES = pytest.mark.parametrize("half", [np.float16, ml_dtypes.bfloat16])


@HALVES
def test_every_half_converts_and_rounds_as_numpy_does(context, half):
    x = np.arange(2**16, dtype=np.uint16).view(half)
    y = np.random.default_rng(0).permutation(x)
    with np.errstate(all="ignore"):
        expected = (x.astype(np.float32) * y.astype(np.float32)).astype(half)
        result = hf.multiply(x, y, context=context)
        assert result.dtype == half
        np.testing.assert_array_equal(result.astype(np.float32), expected.astype(np.float32))


def test_a_column_sum_does_not_stall_at_2048(context):
    result = hf.sum(np.ones((5000, 2), np.float16), axis=0, context=context)
    np.testing.assert_array_equal(result, np.array([5000, 5000], np.float16), strict=True)


@HALVES
def test_every_sum_accumulates_in_single_precision(context, half):
    ones = np.ones(4096, half)
    results = [
        hf.sum(ones, context=context),
        hf.inner(ones, ones, context=context),
        hf.matmul(ones, ones, context=context),
        hf.norm(ones, 1, context=context),
        hf.trace(np.broadcast_to(ones, (4096, 4096)), context=context),
        hf.partial_trace(ones, dims=[4096], keep=[], context=context)[0, 0],
    ]
    assert [(type(result), float(result)) for result in results] == [(half, 4096)] * 6
    assert float(hf.norm(ones * half(256), context=context)) == 16384


@HALVES
def test_factorisations_come_back_as_float32(half):
    a = positive_definite((5, 5), "float64").astype(half)
    single = a.astype(np.float32)
    for function in hf.cholesky, hf.qr, hf.eigh, hf.eigvalsh, hf.svd, hf.svdvals, hf.eigvals:
        np.testing.assert_equal(function(a), function(single))
    assert (
        hf.lu_factor(a).dtype
        == hf.cho_factor(a).dtype
        == hf.eigh(a).eigenvectors.dtype
        == np.float32
    )
    for function in hf.inv, hf.pinv, hf.logdet:
        np.testing.assert_array_equal(function(a), function(single).astype(half), strict=True)


def test_the_two_halves_meet_in_float32():
    assert hf.add(np.ones(2, np.float16), np.ones(2, ml_dtypes.bfloat16)).dtype == np.float32
    assert hf.scale(np.ones(2, ml_dtypes.bfloat16), 1e30).dtype == ml_dtypes.bfloat16


@HALVES
@pytest.mark.parametrize("copy", [None, True])
def test_numbers_beside_halves_keep_single_precision(context, half, copy):
    x = np.array([1e-3, 0.3, -7e-5], half)
    single = x.astype(np.float32)
    for function, number in (
        (hf.scale, 1e5),
        (hf.divide, 70001),
        (hf.subtract, 0.3),
        (hf.multiply, [1e5, 1.001, 1e8]),
        (hf.inner, [1e5, 1e-9, 1e6]),
    ):
        np.testing.assert_array_equal(
            function(x, number, copy=copy, context=context),
            function(single, number, context=context).astype(half),
            strict=True,
        )
    assert hf.divide(1e-9, x).dtype == half
    assert hf.solve([[1e5]], x[1:2]).dtype == half
    assert hf.scale(hf.pack_complex32([2.0**-10]), 2.0**17)["real"] == 128


def test_compute_dtype_widens_the_arithmetic_and_not_the_result(context):
    x = np.array([2.0**100, 1, -(2.0**100)], np.float32) / np.array(
        [2.0**60, 1, 2.0**60], np.float32
    )
    x = x.astype(ml_dtypes.bfloat16)
    result = hf.sum(x, compute_dtype=np.float64, context=context)
    assert (type(result), float(result)) == (ml_dtypes.bfloat16, 1)
    assert (
        context.explain(hf.sum, x.astype(np.complex64), compute_dtype="float64").compute_dtype
        == "complex128"
    )


def test_complex32_is_a_storage_dtype(context):
    z = np.round(8 * random((3, 3), "complex64")) / 8
    packed = hf.pack_complex32(z)
    assert packed.dtype == hf.complex32
    assert np.array_equal(packed["imag"], z.imag)
    product = hf.matmul(packed, packed, adjoint_a=True, context=context)
    assert np.array_equal(hf.unpack_complex32(product), z.conj().T @ z)


@HALVES
@pytest.mark.parametrize(
    ("m", "k", "n"), [(130, 131, 129), (600, 35, 530), (40, 1101, 17), (1, 300, 301), (301, 300, 1)]
)
def test_large_products_are_summed_in_float32_and_rounded_once(context, half, m, k, n):
    # Sums of small integers are exact in float32, and far from exact in a half.
    a, b = (np.round(4 * random(shape)) for shape in ((m, k), (k, n)))
    expected = (a @ b).astype(np.float32).astype(half)
    for left, right in itertools.product(layouts(a.astype(half)), layouts(b.astype(half))):
        assert np.array_equal(hf.matmul(left, right, context=context), expected)


@pytest.mark.parametrize(("small", "large"), [(-130, 100), (-66, -66), (100, -133)])
def test_a_large_bfloat16_product_keeps_subnormal_numbers(context, small, large):
    a, b = (np.full((160, 160), 2.0**power).astype(ml_dtypes.bfloat16) for power in (small, large))
    assert np.all(hf.matmul(a, b, context=context).astype(float) == 160 * 2.0 ** (small + large))
