"""The array API standard's functions give what NumPy's do: directly, in plans and when fused."""

import numpy as np
import pytest
import torch

import hyperfold as hf
from support import assert_close, layouts, random

CALLS = [
    ("cross", [(3,), (3,)], {}),
    ("cross", [(37, 3), (3,)], {}),
    ("cross", [(3, 4, 5), (3, 1, 5)], {"axis": 0}),
    ("cross", [(2, 3, 5), (3, 5)], {"axis": -2}),
    *(("diagonal", [(2, 3, 5)], {"offset": k}) for k in (0, 1, 4, 9, -2, -3, -9)),
    ("matrix_transpose", [(2, 3, 5)], {}),
    *(("matrix_norm", [(2, 3, 5)], {"ord": p}) for p in ("fro", "nuc", 1, -1, 2, -2, np.inf)),
    ("matrix_norm", [(3, 5)], {"keepdims": True}),
    ("matrix_norm", [(2, 3, 5)], {}),
    ("vector_norm", [(2, 3, 5)], {}),
    ("vector_norm", [(3, 5)], {"ord": 1, "keepdims": True}),
    *(("vector_norm", [(2, 3, 5)], {"axis": (0, 2), "ord": p}) for p in (0, 1, 3, -1, -np.inf)),
    ("vecdot", [(4, 3), (3,)], {}),
    ("vecdot", [(4, 3), (4, 1)], {"axis": 0}),
    ("tensordot", [(2, 3, 4), (3, 4, 5)], {}),
    ("tensordot", [(3, 4), (3, 4)], {}),
    ("tensordot", [(2, 3), (4,)], {"axes": 0}),
    ("tensordot", [(3, 2, 4), (4, 5, 3)], {"axes": ([0, 2], [-1, 0])}),
    ("tensordot", [(3, 2, 4), (5, 2)], {"axes": (1, 1)}),
    ("tensordot", [(3, 0), (0, 2)], {"axes": 1}),
]
each_call = pytest.mark.parametrize(("name", "shapes", "options"), CALLS)


def operands_of(shapes, dtype="float64"):
    return [random(shape, dtype, seed) for seed, shape in enumerate(shapes)]


@each_call
def test_as_numpy(context, dtype, name, shapes, options):
    first, *rest = operands_of(shapes, dtype)
    expected = getattr(np.linalg, name)(first, *rest, **options)[()]
    for given in layouts(first):
        found = getattr(hf, name)(given, *rest, **options, context=context)
        assert (type(found), found.dtype) == (type(expected), expected.dtype)
        assert_close(found, expected, n=4)
    out = np.empty_like(np.asarray(expected), order="C")
    assert getattr(hf, name)(first, *rest, **options, out=out, context=context) is out
    assert_close(out, expected, n=4)


@each_call
def test_with_lists_tensors_plans_and_programs(name, shapes, options):
    function, operands = getattr(hf, name), operands_of(shapes)
    expected = getattr(np.linalg, name)(*operands, **options)
    if all(x.size for x in operands):
        assert_close(function(*(x.tolist() for x in operands), **options), expected, "float32")
    assert_close(function(*map(torch.from_numpy, operands), **options).numpy(), expected, n=4)
    assert_close(
        hf.default_context().plan(function, *operands, **options)(*operands), expected, n=4
    )
    fused = hf.fuse(lambda *x: function(*x, **options), ranks=[x.ndim for x in operands])
    assert_close(fused(*operands), expected, n=4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hf.cross(np.ones(2), np.ones(2)), "expected 3"),
        (lambda: hf.tensordot(np.ones((2, 3)), np.ones((2, 3)), 1), r"lengths \[3\] and \[2\]"),
        (lambda: hf.tensordot(np.ones(2), np.ones(2)), "axes is 2"),
        (lambda: hf.tensordot(np.ones(2), np.ones(3), 0, out=np.ones((3, 2)).T), "C-contiguous"),
        (lambda: hf.matrix_norm(np.eye(2), ord=3), "matrix_norm: ord is 3"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_vector_times_itself_is_exactly_zero(context, dtype):
    x = random((37, 3), dtype)
    assert not hf.cross(x, x, context=context).any()
