import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hyperfold as hf
from support import assert_close, random, unitary, wide

sides = st.integers(0, 12)


@given(sides, sides, st.sampled_from([(), (0,), (3,)]))
def test_lstsq_and_pinv_follow_numpy(context, m, n, columns):
    a = unitary(max(m, n), "complex128")[:m, :n] * np.linspace(1, 2, n)
    b = random((m, *columns), "complex128")
    result = hf.lstsq(a, b, context=context)
    x, residuals, rank, values = np.linalg.lstsq(a, b, rcond=None)
    assert_close(result.x, x, n=max(m, n))
    assert_close(result.residuals, residuals, n=m)
    assert_close(result.s, values, n=m)
    assert result.rank == rank
    assert_close(hf.pinv(a, context=context), np.linalg.pinv(a), n=max(m, n))


def test_rank_deficiency_is_noticed_in_every_precision(context, dtype):
    a = np.ones((2, 6, 4), dtype)
    a[1] = np.eye(6, 4)
    b = np.arange(6, dtype=dtype)
    result = hf.lstsq(a, b, context=context)
    assert result.rank.tolist() == [1, 4]
    assert_close(result.x, [[2.5 / 4] * 4, [0, 1, 2, 3]], n=6)
    np.testing.assert_allclose(result.residuals, [[np.nan], [41]], rtol=1e-6)
    assert hf.lstsq(a[0], b, context=context).residuals.shape == (0,)
    assert_close(hf.pinv(a[0], context=context), np.full((4, 6), 1 / 24), n=6)
    assert not hf.pinv(0 * a, context=context).any()


def test_cutoffs():
    a = np.diag([1, 1e-3])
    assert hf.lstsq(a, [1, 1], rcond=1e-2).rank == 1
    assert hf.lstsq(a, [1, 1], rcond=-1).rank == 2
    assert hf.pinv(a, rtol=1e-2)[1, 1] == hf.pinv(a, 1e-2)[1, 1] == 0
    with pytest.raises(ValueError, match="at most one"):
        hf.pinv(a, 0.1, rtol=0.1)


@pytest.mark.parametrize("rcond", [-1, -1.0, np.float32(-1), np.int64(-1), np.array(-1.0)])
def test_any_negative_cutoff_is_the_machines_precision(rcond):
    a = np.diag([1, 3e-16, 2e-16])
    assert hf.lstsq(a, np.ones(3), rcond).rank == 2


def test_pinv_takes_a_cutoff_for_each_matrix(context, dtype):
    a = np.stack([unitary(3, dtype) * [1, 1e-1, 1e-2]] * 3).astype(dtype)
    cutoffs = np.array([0.5, 0.05, 0])
    expected = np.linalg.pinv(wide(a), cutoffs)
    for options in {"rcond": cutoffs}, {"rtol": cutoffs}, {"rcond": cutoffs.tolist()}:
        result = hf.pinv(a, **options, context=context)
        assert result.dtype == dtype
        assert_close(result, expected, n=100)
    assert_close(hf.pinv(a, np.array(0.5), context=context), expected[[0, 0, 0]], n=3)
    assert hf.pinv(np.eye(2, dtype=np.float16), [1e-9]).dtype == np.float16


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda a: hf.pinv(a, [0.1, -1]), ValueError, "rcond holds a negative number"),
        (lambda a: hf.pinv(a, rtol=[1j]), TypeError, "rtol is complex128"),
        (lambda a: hf.pinv(a, rtol=-1), ValueError, "rtol is -1"),
        (lambda a: hf.pinv(a, hermitian=True), ValueError, "a is 3x2; expected a square matrix"),
        (lambda a: hf.lstsq(a, a, np.ones(2)), TypeError, r"rcond is an array of shape \(2,\)"),
        (lambda a: hf.lstsq(a, a[0]), ValueError, "a is 3x2; expected as many rows in b as in a"),
    ],
)
def test_bad_arguments(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt(np.ones((3, 2)))


@pytest.mark.parametrize("shape", [(6, 3), (60, 45)])
def test_least_squares_scale_to_both_ends_of_the_range(context, dtype, shape):
    limits = np.finfo(dtype)
    top, bottom = 2.0 ** (limits.maxexp - 1), 2.0 ** (limits.minexp + 3)
    a = (1 + np.eye(*shape) * 0.75).astype(dtype)
    b = (a[:, :3] * [1, 0.5, -1] + np.eye(shape[0], 3, -shape[1]) / 4).astype(dtype)
    x, residuals, *_ = np.linalg.lstsq(wide(a), wide(b), rcond=None)
    # The condition number is about this, too.
    n = shape[0] * 2
    for scale, columns in (
        (top, [top, top, 2.0**limits.nmant**1.3]),
        (bottom, [bottom, bottom, 2.0**-10]),
        (1.0, [top, bottom * 2**limits.nmant, 1]),
    ):
        columns = 2.0 ** np.round(np.log2(columns))
        result = hf.lstsq(a * scale, (b * columns).astype(dtype), context=context)
        assert result.rank == shape[1]
        assert_close(wide(result.x) / (columns / scale), x, dtype, n)
        assert_close(
            wide(result.s[1:]) / scale, np.linalg.svd(wide(a), compute_uv=False)[1:], dtype, n
        )
        assert_close(result.residuals[2] / columns[2] ** 2, residuals[2], dtype, n)
    for scale in top, bottom:
        assert_close(
            wide(hf.pinv(a * scale, context=context)) * scale, np.linalg.pinv(wide(a)), dtype, n
        )


def test_a_hermitian_pinv_reads_the_lower_triangle(context, dtype):
    a = (random((2, 5, 5), dtype) / 4 + np.diag([3, -3, 2, -2, 4])).astype(dtype)
    expected = np.linalg.pinv(wide(a), hermitian=True)
    poisoned = np.where(np.tri(5, dtype=bool), a, np.nan)
    for rcond in None, [1e-3, 1e-3]:
        assert_close(hf.pinv(poisoned, rcond, hermitian=True, context=context), expected, n=5)
