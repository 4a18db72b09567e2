import itertools

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import mutually_broadcastable_shapes

import hyperfold as hf
from support import adjoint, layouts, random, wide


def test_add_is_exact_at_every_length_and_layout(context, dtype):
    for n in [*range(35), 255, 257, 32767, 32769, 100_001]:
        x, y = random(n, dtype), random(n, dtype, seed=1)
        for left, right in itertools.product([*layouts(x), x[:1]][: 5 if n else 4], layouts(y)):
            assert np.array_equal(hf.add(left, right, context=context), left + right)
            assert np.array_equal(hf.add(right, left, context=context), left + right)


@given(mutually_broadcastable_shapes(num_shapes=2, min_side=0, max_side=5, max_dims=5))
def test_broadcasting_follows_numpy(context, shapes):
    x, y = (random(shape) for shape in shapes.input_shapes)
    np.testing.assert_array_equal(hf.add(x, y, context=context), x + y, strict=True)


@pytest.mark.parametrize("name", ["subtract", "multiply", "divide", "scale"])
def test_each_element_is_within_a_few_roundings(context, dtype, name):
    x, y = random(1001, dtype), random(1001, dtype, seed=1)
    for right in y, y[0], y.real, y.real[0]:
        expected = getattr(np, name.replace("scale", "multiply"))(wide(x), wide(right))
        result = getattr(hf, name)(x, right, context=context)
        np.testing.assert_allclose(result, expected, rtol=4 * np.finfo(dtype).eps)
        assert result.dtype == dtype


def test_a_tiny_complex_quotient(context):
    assert hf.divide(1e-30 + 1e-30j, 1e-30j, context=context) == np.complex64(1 - 1j)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_division_and_roots_over_the_whole_range(context, dtype):
    limits = np.finfo(dtype)
    powers = np.linspace(limits.minexp + 3, limits.maxexp - 3, 23).astype(int)
    x = (random((23, 1), dtype) * 2.0 ** powers[:, None]).astype(dtype)
    y = (random(23, dtype) * 2.0**powers).astype(dtype)
    with mpmath.workprec(200):
        for (i, j), found in np.ndenumerate(hf.divide(x, y, context=context)):
            exact = mpmath.mpc(complex(x[i, 0])) / mpmath.mpc(complex(y[j]))
            if 16 * float(limits.tiny) < abs(exact) < float(limits.max) / 2:
                assert abs(complex(found) - exact) <= 4 * float(limits.eps) * abs(exact)
        for value, found in zip(y, hf.sqrt(y, context=context), strict=True):
            exact = mpmath.sqrt(mpmath.mpc(complex(value)))
            assert abs(complex(found) - exact) <= 4 * float(limits.eps) * abs(exact)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_special_values_of_the_complex_root_follow_c99(context, dtype):
    parts = [0.0, -0.0, 4.0, -4.0, np.inf, -np.inf]
    z = np.array([complex(a, b) for a in parts for b in parts], dtype)
    z = z[(np.abs(z.real) != 4) | (np.abs(z.imag) != 4)]
    assert hf.sqrt(z, context=context).tobytes() == np.sqrt(z).tobytes()


def test_nan_and_infinity_propagate_without_a_warning(context):
    x, y = np.array([1, 0, np.inf, np.nan]), np.array([0, 0, np.inf, 1])
    np.testing.assert_array_equal(
        hf.divide(x, y, context=context), [np.inf, np.nan, np.nan, np.nan]
    )
    assert np.isnan(hf.sqrt(-1.0, context=context))
    assert (
        hf.scale(np.array([complex(np.inf, 1)] * 9), 2, context=context).tolist()
        == [complex(np.inf, 2)] * 9
    )


def test_a_number_times_its_conjugate_is_exactly_real(context):
    z = random(100, "complex128")
    assert not hf.multiply(z, hf.conjugate(z, context=context), context=context).imag.any()


@pytest.mark.parametrize("shape", [(0, 3), (1, 1), (5, 1), (17, 33), (3, 2, 16, 16), (300, 515)])
def test_transposes_are_exact_packed_copies(context, dtype, shape):
    for a in layouts(random(shape, dtype)):
        for function, expected in (hf.transpose, np.swapaxes(a, -1, -2)), (hf.adjoint, adjoint(a)):
            result = function(a, context=context)
            np.testing.assert_array_equal(result, expected, strict=True)
            assert result.flags.c_contiguous
            assert not np.shares_memory(result, a)


def test_eye(context):
    np.testing.assert_array_equal(hf.eye(3, context=context), np.eye(3), strict=True)
    assert hf.eye(2, like=np.ones(1, np.complex64)).dtype == np.complex64
    assert hf.eye(0, "float16").dtype == np.float16
    assert hf.eye(2, out=np.full((2, 2), np.nan, np.float32)).tolist() == [[1, 0], [0, 1]]
    for n, options, error in [
        (-1, {}, ValueError),
        (2.0, {}, TypeError),
        (2, {"dtype": int}, TypeError),
        (2, {"out": np.ones((3, 3))}, ValueError),
        (2**40, {}, MemoryError),
    ]:
        with pytest.raises(error, match=r"^eye: "):
            hf.eye(n, **options)


def test_every_alignment_of_the_result(context, dtype):
    x, y = random(700, dtype), random(700, dtype, seed=1)
    for offset in range(17):
        frame = np.zeros(720, dtype)
        hf.add(x, y, out=frame[offset : offset + 700], context=context)
        assert np.array_equal(frame, np.pad(x + y, (offset, 20 - offset)))
