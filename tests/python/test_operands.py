import fractions
import inspect
import itertools
import pickle
import sys

import numpy as np
import pytest
import scipy.sparse

import hyperfold as hf
from support import DTYPES, random


def misaligned(array):
    copy = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def swapped(array):
    return array.astype(array.dtype.newbyteorder())


def in_a_record(array):
    records = np.zeros(array.shape, [("value", array.dtype), ("tag", np.uint8)])
    records["value"] = array
    return records["value"]


@pytest.mark.parametrize(("left", "right"), list(itertools.product(["float16", *DTYPES], repeat=2)))
def test_mixed_dtypes_widen_without_loss(left, right):
    x, y = random(9, left), random(9, right, seed=1)
    np.testing.assert_array_equal(hf.add(x, y), x + y, strict=True)


@pytest.mark.parametrize(
    ("x", "y", "expected"),
    [
        ([1, 2], 3, "float32"),
        ((1.5, 2), [1j, 2], "complex64"),
        (range(2), [fractions.Fraction(1, 2), 10**30], "float32"),
        (np.ones(2), [0.1, 0.2], "float64"),
        (np.ones(2), 0.1j, "complex128"),
        (np.ones(2, np.float32), 0.1, "float32"),
        (np.ones(2, np.float32), np.int64(3), "float32"),
        (np.ones(2, np.float32), np.float64(0.1), "float64"),
        (np.ones(2, np.float16), 2, "float16"),
        (np.ones(2, np.float16), 2j, "complex64"),
        ([np.ones(2)], 0.1, "float64"),
        ([1, np.float64(0.1)], 0, "float64"),
        ([np.float64(0.1), 1], 0, "float64"),
        ([np.float32(1), 0.1], 0, "float32"),
        ([[1, 2], np.full(2, 0.1)], 0, "float64"),
        ([np.ones(2, np.float16), np.full(2, 0.1, np.float32)], 0, "float32"),
        ([[0, 1j], [0.1, np.float64(0.1)]], 0, "complex128"),
        ([np.float32(1), 0.1], np.ones(2), "float64"),
        ([swapped(np.full(2, 0.1))], 0, "float64"),
        ([np.float16(1), np.float16(2)], 0.5, "float16"),
    ],
)
def test_numbers_and_sequences_take_the_precision_beside_them(x, y, expected):
    result = np.array(x, expected) + np.array(y, expected)
    np.testing.assert_array_equal(hf.add(x, y), result, strict=True)


@pytest.mark.parametrize("awkward", [misaligned, swapped, in_a_record])
def test_memory_that_cannot_be_borrowed_is_copied_unless_forbidden(dtype, awkward):
    x = random((3, 4), dtype)
    np.testing.assert_array_equal(hf.add(awkward(x), x), x + x, strict=True)
    with pytest.raises(ValueError, match=r"^add: x is (misaligned|byte-swapped)"):
        hf.add(awkward(x), x, copy=False)
    with pytest.raises(ValueError, match=r"^add: out is (misaligned|byte-swapped)"):
        hf.add(x, x, out=awkward(x))


@pytest.mark.parametrize("copy", [None, False, True])
def test_read_only_broadcast_and_mapped_inputs(tmp_path, copy):
    x = random((3, 4))
    np.save(tmp_path / "x.npy", x)
    result = hf.add(
        np.load(tmp_path / "x.npy", mmap_mode="r"), np.broadcast_to(x[0], (3, 4)), copy=copy
    )
    assert type(result) is np.ndarray
    assert np.array_equal(result, x + x[0])


@pytest.mark.parametrize(
    ("operand", "error", "message"),
    [
        (np.ones(2, np.int64), TypeError, r"y is int64; .* y\.astype\(np\.float64\)"),
        (np.ones(2, np.uint8), TypeError, r"y is uint8; .* y\.astype\(np\.float32\)"),
        (np.ones(2, bool), TypeError, r"y is bool; .* y\.astype\(np\.float32\)"),
        (np.ones(2, object), TypeError, r"y is object; .* y\.astype\(np\.float64\)"),
        (np.ones(2, np.clongdouble), TypeError, r"y\.astype\(np\.complex128\)"),
        (np.ma.masked_array([1.0, 2.0], [0, 1]), TypeError, "y is a masked array"),
        ([np.ma.masked_array([1.0, 2.0], [0, 1])], TypeError, r"y\[0\] is a masked array"),
        ([[[1, 2], np.ma.ones(2)]], TypeError, r"y\[0\]\[1\] is a masked array"),
        ([1, np.ma.masked], TypeError, r"y\[1\] is a masked array"),
        ([[1, 2], np.arange(2)], TypeError, r"y\[1\] is int64"),
        ([1, np.longdouble(1)], TypeError, r"y\[1\]\.astype\(np\.float64\)"),
        ([scipy.sparse.eye_array(2)], TypeError, r"y\[0\] is a sparse array"),
        (
            scipy.sparse.eye_array(2),
            TypeError,
            r"y is a sparse array \(dia_array\); pass y\.toarray",
        ),
        ("12", TypeError, "y is a str"),
        (None, TypeError, "y is a NoneType"),
        ([1, None], TypeError, "y holds something that is not a number"),
        ([1, "2"], TypeError, "y holds something that is not a number"),
        ([[1], [2, 3]], ValueError, "y is not rectangular"),
        pytest.param(10**400, ValueError, "too large", id="huge"),
        (np.ones(3), ValueError, r"x has shape \(2,\) and y has shape \(3,\)"),
    ],
)
def test_bad_operands_are_refused_by_name(operand, error, message):
    x, out = np.ones(2), np.full(2, 7.0)
    with pytest.raises(error, match=f"^add: .*{message}"):
        hf.add(x, operand, out=out)
    assert x.tolist() == [1, 1]
    assert out.tolist() == [7, 7]


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (np.zeros((2, 3)), ValueError, r"out has shape \(2, 3\) but the result has shape \(2, 2\)"),
        (np.zeros((1, 2, 2)), ValueError, "out has shape"),
        (np.zeros((2, 2), np.float32), TypeError, "out is float32 but the result is float64"),
        (np.zeros((2, 2), np.int8), TypeError, "out is int8"),
        (np.zeros((2, 2), order="F"), ValueError, "out is not C-contiguous"),
        (np.frombuffer(bytes(32)).reshape(2, 2), ValueError, "out is read-only"),
        ([[0, 0], [0, 0]], TypeError, "out is a list; expected a numpy.ndarray"),
        ((np.zeros((2, 2)),) * 2, ValueError, "out is a tuple of 2; expected one array"),
    ],
)
def test_a_bad_out_is_refused_and_untouched(out, error, message):
    with pytest.raises(error, match=f"^matmul: {message}"):
        hf.matmul(np.ones((2, 2)), np.ones((2, 2)), out=out)
    assert not np.any(out)


@pytest.mark.parametrize("copy", [None, True])
@pytest.mark.parametrize("function", [hf.add, hf.matmul, hf.solve])
def test_an_out_that_overlaps_an_input_is_refused(function, copy):
    memory = random(12)
    original = memory.copy()
    a = memory[:4].reshape(2, 2)
    for out in a, memory[3:7].reshape(2, 2):
        with pytest.raises(ValueError, match=r"out overlaps [ax];"):
            function(a.T, np.eye(2), out=out, copy=copy)
    assert np.array_equal(memory, original)


def test_an_out_between_the_rows_of_an_input_is_accepted():
    memory = np.arange(12.0).reshape(3, 4)
    out = memory[1].reshape(2, 2)
    assert hf.add(memory[::2, :2], 0.0, out=out) is out
    assert out.tolist() == [[0, 1], [8, 9]]


def test_a_list_that_holds_itself_is_refused():
    endless = []
    endless += [endless, endless]
    with pytest.raises(ValueError, match="nested more than 64 deep"):
        hf.sum(endless)


def test_bad_options():
    x = np.eye(2)
    with pytest.raises(TypeError, match="copy is 'no'"):
        hf.solve(x, x, copy="no")
    with pytest.raises(TypeError, match="context is a int"):
        hf.solve(x, x, context=3)
    with pytest.raises(ValueError, match="errors is 'ignore'"):
        hf.solve(x, x, errors="ignore")
    with pytest.raises(TypeError, match="compute_dtype is int32"):
        hf.solve(x, x, compute_dtype="int32")
    with pytest.raises(TypeError, match="unexpected keyword argument 'contxt'"):
        hf.solve(x, x, contxt=None)
    with pytest.raises(ValueError, match="copy=False cannot borrow"):
        hf.solve(x, [1, 2], copy=False)


def test_calls_leave_reference_counts_alone():
    x, out = np.eye(2), np.empty((2, 2))
    before = sys.getrefcount(x), sys.getrefcount(out)
    for _ in range(10):
        hf.solve(x, x, out=out, copy=True)
        hf.matmul(x, [1, 2], True)
        with pytest.raises(ValueError, match="overlaps"):
            hf.add(x, x, out=x)
    assert (sys.getrefcount(x), sys.getrefcount(out)) == before


def test_native_functions_behave_like_python_ones():
    assert list(inspect.signature(hf.solve).parameters)[:2] == ["a", "b"]
    assert inspect.isroutine(hf.solve)
    assert "partial pivoting" in hf.solve.__doc__
    assert pickle.loads(pickle.dumps(hf.solve)) is hf.solve
    assert hf.solve(b=[2.0], a=[[2.0]]).tolist() == [1]
