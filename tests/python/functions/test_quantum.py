import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hyperfold as hf
from support import adjoint, assert_close, random, unitary


@st.composite
def systems(draw):
    dims = draw(st.lists(st.integers(1, 4), min_size=1, max_size=4))
    return dims, draw(st.lists(st.integers(0, len(dims) - 1), unique=True))


def traced(rho, dims, keep):
    rows = list(range(len(dims)))
    columns = [len(dims) + system if system in keep else system for system in rows]
    kept = [
        *(rows[system] for system in sorted(keep)),
        *(columns[system] for system in sorted(keep)),
    ]
    size = math.prod(dims[system] for system in keep)
    tensor = rho.reshape(*rho.shape[:-2], *dims, *dims)
    return np.einsum(tensor, [..., *rows, *columns], [..., *kept]).reshape(
        *rho.shape[:-2], size, size
    )


@given(systems())
def test_partial_trace_follows_einsum(context, dtype, dims_and_keep):
    dims, keep = dims_and_keep
    n = math.prod(dims)
    rho, ket = random((2, n, n), dtype), random(n, dtype)
    assert_close(
        hf.partial_trace(rho, dims=dims, keep=keep, context=context), traced(rho, dims, keep), n=n
    )
    assert_close(
        hf.partial_trace(ket, dims=dims, keep=keep, context=context),
        traced(np.outer(ket, ket.conj()), dims, keep),
        n=n,
    )


@given(systems())
def test_partial_transpose_swaps_each_listed_pair_of_axes(context, dims_and_systems):
    dims, listed = dims_and_systems
    rho = random((math.prod(dims),) * 2, "complex64")
    expected = rho.reshape(*dims, *dims)
    for system in listed:
        expected = np.swapaxes(expected, system, len(dims) + system)
    assert np.array_equal(
        hf.partial_transpose(rho, dims=dims, systems=listed, context=context),
        expected.reshape(rho.shape),
    )


def test_kept_subsystems_stay_in_ascending_order(context):
    ket = np.kron([1.0, 0], [0, 1, 0])
    assert np.array_equal(
        hf.partial_trace(ket, dims=(2, 3), keep=[1, 0], context=context), np.diag(ket)
    )


def test_two_subsystems_can_be_named_by_side():
    rho = random((6, 6))
    assert np.array_equal(hf.partial_trace(rho, (2, 3)), hf.partial_trace(rho, (2, 3), keep=1))
    assert np.array_equal(
        hf.partial_trace(rho, (2, 3), "right"), hf.partial_trace(rho, np.array([2, 3]), [0])
    )
    assert hf.partial_trace(a=rho, dims=(2, 3), trace_out="left").shape == (3, 3)


@pytest.mark.parametrize(
    ("dims", "keep", "message"),
    [
        ((2, 2), [0], "the product of dims is 4; expected 6"),
        ((-2, -3), [0], "dims holds -2"),
        ((2**62, 4), [0], "overflows"),
        ((2, 3), [2], "keep holds 2; expected subsystems from 0 to 1"),
        ((2, 3), [1, 1], "keep holds 1 twice"),
        ((1, 2, 3), None, "expected keep"),
    ],
)
def test_bad_subsystems(dims, keep, message):
    with pytest.raises(ValueError, match=f"^partial_trace: .*{message}"):
        hf.partial_trace(np.eye(6), dims=dims, keep=keep)


@pytest.mark.parametrize("dtype", ["float16", "float32", "complex64", "complex128"])
@pytest.mark.parametrize("n", [1, 4, 100])
def test_default_tolerances_pass_rounding_and_nothing_else(context, dtype, n):
    q = unitary(n, dtype)
    assert hf.is_unitary(
        np.stack([q, 1.01 * q, q * np.nan]).astype(dtype), context=context
    ).tolist() == [True, False, False]
    h = q * np.linspace(1, 2, n) @ adjoint(q)
    for scale in 1e-2, 1, 1e4:
        skewed = h + 0.02 * np.eye(n, k=1)
        assert hf.is_hermitian(
            (scale * np.stack([h, skewed])).astype(dtype), context=context
        ).tolist() == [True, n == 1]


def test_explicit_tolerances_and_edge_cases():
    a = np.array([[1, 1e-3], [0, 1]])
    for function in hf.is_unitary, hf.is_hermitian:
        assert [function(a, atol=atol) for atol in (2e-3, 5e-4)] == [True, False]
        assert function(np.ones((0, 0))) is np.True_
        assert not function([[1, np.inf], [0, 1]])
        with pytest.raises(ValueError, match="atol is -1"):
            function(a, atol=-1)
    assert hf.is_hermitian(np.zeros((2, 2)))
    assert not hf.is_hermitian([[1j]])


@pytest.mark.parametrize("mask", [True, [True, False], np.array([False, True])])
def test_a_mask_is_not_read_as_subsystem_numbers(mask):
    for function in hf.partial_trace, hf.partial_transpose:
        with pytest.raises(TypeError, match=r"(keep|systems).* is .*(True|False).*an integer"):
            function(np.eye(6), (2, 3), mask)
