"""A function that skips its Python body must do just what the body does."""

import numpy as np
import pytest

import hyperfold as hf
from support import layouts, random


def outcome(function, *arguments, **keywords):
    try:
        result = function(*arguments, **keywords)
    except (TypeError, ValueError) as error:
        return type(error), str(error)
    return type(result), result.dtype, result.shape, result.tobytes()


def assert_like_body(function, *arguments, **keywords):
    found = outcome(function, *arguments, **keywords)
    assert found == outcome(function.__wrapped__, *arguments, **keywords)


@pytest.mark.parametrize("shape", [(), (0,), (70,), (3, 0), (1, 5), (6, 70), (2, 3, 4)])
def test_reductions(dtype, shape):
    x = random(shape, dtype)
    for given in layouts(x) if shape else [x]:
        for function in hf.sum, hf.norm:
            assert_like_body(function, given)
            assert_like_body(function, given, out=np.empty((), dtype), copy=True)
            for axis in None, 0, 1, -1, -3, 3, 2**70, True, (0,), np.int64(0), 0.0:
                assert_like_body(function, given, axis=axis)
                assert_like_body(function, given, axis)
                assert_like_body(function, given, axis, axis=0)
                assert_like_body(function, given, axis=axis, keepdims=True)
            assert_like_body(function, given, keepdims="yes")
        assert_like_body(hf.sum, given, 0, None, True)
        for order in None, 0, 1, -1, 2.5, np.inf, np.nan, "fro", True, 10**400:
            assert_like_body(hf.norm, given, order, -1, True)
            assert_like_body(hf.norm, given, ord=order, axis=0)


@pytest.mark.parametrize(
    "listed", [0, 1, [1, 0], (), (2,), [0, 0], -1, 2**70, [True], "left", None, [0] * 70]
)
@pytest.mark.parametrize("dims", [(2, 3), [3, 2], 6, (2, 2), (2.0, 3), (1,) * 70 + (6,)])
def test_subsystems(dims, listed):
    for state in random((6, 6)), random((2, 6, 6)), random(6), random((6, 6)).tolist():
        assert_like_body(hf.partial_trace, state, dims, listed)
        assert_like_body(hf.partial_trace, state, keep=listed, dims=dims)
        assert_like_body(hf.partial_trace, state, dims)
        assert_like_body(hf.partial_transpose, state, dims, systems=listed)


@pytest.mark.parametrize("flag", [True, False, 1, None, "yes"])
def test_adjoints(dtype, flag):
    operands = random((3, 3), dtype), random((2, 3, 3)), random(3, dtype), random((2, 3)), [1.0] * 3
    for a in operands:
        for b in operands:
            assert_like_body(hf.matmul, a, b, flag)
            assert_like_body(hf.matmul, a, b, adjoint_b=flag, copy=True)
            assert_like_body(hf.matmul, a, b, True, flag)
            assert_like_body(hf.matmul, a, b, flag, adjoint_a=flag)


@pytest.mark.parametrize("errors", ["raise", "nan", "other", None, 1])
def test_errors(errors):
    for function in hf.inv, hf.cholesky, hf.det, hf.norm:
        assert_like_body(function, np.zeros((2, 2)), errors=errors)
        assert_like_body(function, np.eye(2), errors)


def test_kron():
    operands = [2.0, np.array(2.0), random(3), random((2, 3)), [[1.0, 2.0]], np.arange(3)]
    for a in operands:
        for b in operands:
            assert_like_body(hf.kron, a, b)
