"""The tiled algorithms, against NumPy in double precision and against identities."""

import inspect
import threading

import numpy as np
import pytest

import hyperfold as hf
from hyperfold import tasks
from support import BOUND, DTYPES, adjoint, positive_definite, random, wide
from task_libraries import CALLBACK, mapped, python_library


def assert_near(store, expected, dtype, terms=1, scale=None):
    """To within the rounding of so many terms, relative to `scale` or the largest element."""
    found = store.to_array() if isinstance(store, tasks.Store) else store
    assert (found.shape, found.dtype) == (np.shape(expected), dtype)
    scale = np.abs(expected).max(initial=0) if scale is None else scale
    error = np.abs(found - expected).max(initial=0)
    assert error <= BOUND * max(terms, 1) * np.finfo(dtype).eps * scale


@pytest.mark.parametrize(
    ("dtype", "a_shape", "a_tile", "b_shape", "b_tile"),
    [
        *((dtype, (7, 19), (4, 2), (19, 5), (3, 3)) for dtype in DTYPES),
        ("complex128", (3, 41), (3, 1), (41, 2), (7, 2)),
        ("float64", (7, 19), (2, 2), (19,), (19,)),
        ("complex64", (3, 19), (3, 2), (19,), (4,)),
        ("complex64", (19,), (2,), (19, 5), (5, 2)),
        ("complex128", (19,), (2,), (19,), (3,)),
        ("float64", (3, 0), (2, 2), (0, 4), (2, 3)),
        ("float64", (0, 9), (2, 1), (9, 4), (2, 3)),
        ("float64", (3, 9), (2, 1), (9, 0), (2, 3)),
    ],
)
def test_matmul(runtime, dtype, a_shape, a_tile, b_shape, b_tile):
    a, b = random(a_shape, dtype), random(b_shape, dtype, seed=1)
    x, y = runtime.from_array(a, a_tile), runtime.from_array(b, b_tile)
    assert_near(tasks.matmul(x, y), wide(a) @ wide(b), dtype, len(b))
    assert np.array_equal(x.to_array(), a)
    assert np.array_equal(y.to_array(), b)


@pytest.mark.parametrize("tile", [(1, 1), (2, 9)])
def test_matmul_with_adjoints(runtime, tile):
    a, b = random((9, 3), "complex128"), random((2, 9), "complex128", seed=1)
    x, y, v = runtime.from_array(a, tile), runtime.from_array(b, tile), runtime.from_array(b[0])
    for found, expected in [
        (tasks.matmul(x, y, adjoint_a=True, adjoint_b=True), adjoint(a) @ adjoint(b)),
        (tasks.matmul(x, x, adjoint_a=True), adjoint(a) @ a),
        (tasks.matmul(y, y, adjoint_b=True), b @ adjoint(b)),
        (tasks.matmul(x, v, adjoint_a=True), adjoint(a) @ b[0]),
    ]:
        assert_near(found, expected, "complex128", 9)


@pytest.mark.parametrize(
    ("dtype", "n", "tile"),
    [
        *((dtype, 11, (3, 3)) for dtype in DTYPES),
        ("float64", 10, (10, 4)),
        ("complex128", 283, (150, 150)),
        ("float64", 4, (9, 9)),
        ("float64", 0, (2, 2)),
    ],
)
def test_cholesky_reads_the_lower_triangle(runtime, dtype, n, tile):
    a = positive_definite((n, n), dtype)
    given = np.where(np.tri(n, dtype=bool), a, np.nan).astype(dtype)
    store = runtime.from_array(given, tile)
    factor = tasks.cholesky(store).to_array()
    assert_near(factor, np.linalg.cholesky(wide(a)), dtype, n)
    assert not np.triu(factor, 1).any()
    assert np.array_equal(store.to_array(), given, equal_nan=True)


@pytest.mark.parametrize(("pivot", "value"), [(0, 0), (4, -1), (9, np.nan)])
def test_an_indefinite_matrix_fails_at_the_wait_with_its_pivot(runtime, pivot, value):
    a = positive_definite((10, 10), "float64")
    a[pivot, pivot] = value
    store, b = runtime.from_array(a, (3, 3)), runtime.from_array(np.ones(10))
    line = inspect.currentframe().f_lineno + 1
    results = tasks.cholesky(store), tasks.solve(store, b, positive_definite=True)
    for name, result in zip(("cholesky", "solve"), results, strict=True):
        with pytest.raises(
            hf.LinAlgError, match=f"not positive definite: pivot {pivot} "
        ) as caught:
            result.to_array()
        assert caught.value.pivot == pivot
        assert f"test_algorithms.py:{line}, algorithm={name}" in str(caught.value)
    assert tasks.sum(b).to_array() == 10


@pytest.mark.parametrize(
    ("a_dtype", "b_dtype", "b_shape", "b_tile"),
    [
        ("float32", "float32", (10, 5), (3, 2)),
        ("complex128", "complex128", (10, 3), (10, 2)),
        ("complex64", "float64", (10,), (3,)),
        ("float32", "complex128", (10,), (10,)),
        ("float64", "float64", (10, 0), (3, 2)),
        ("float64", "float64", (0, 2), (3, 2)),
    ],
)
def test_solve(runtime, a_dtype, b_dtype, b_shape, b_tile):
    n = b_shape[0]
    a, b = positive_definite((n, n), a_dtype), random(b_shape, b_dtype)
    a = np.tril(a, -1) + np.tril(a, -1).conj().T + np.diag(a.diagonal().real)
    right = runtime.from_array(b, b_tile)
    x = tasks.solve(runtime.from_array(a, (4, 4)), right)
    assert_near(x, np.linalg.solve(wide(a), wide(b)), np.result_type(a, b), n)
    assert np.array_equal(right.to_array(), b)


@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "divide", "scale"])
def test_binary_operations_broadcast(runtime, name):
    reference = getattr(np, {"scale": "multiply"}.get(name, name))
    for x_shape, x_tile, y_shape, y_tile in [
        ((5, 4), (2, 3), (5, 4), (4, 2)),
        ((4,), (3,), (2, 3, 4), (1, 2, 2)),
        ((5, 1), (2, 1), (1, 4), (1, 3)),
        ((5, 4), (2, 3), (), ()),
        ((0, 4), (2, 3), (1, 4), (1, 2)),
    ]:
        x, y = random(x_shape, "complex64"), np.asarray(random(y_shape, "float64", seed=1))
        found = getattr(tasks, name)(runtime.from_array(x, x_tile), runtime.from_array(y, y_tile))
        assert_near(found, reference(wide(x), y), "complex128")


@pytest.mark.parametrize("number", [3, 0.5, 2j, np.float64(0.1), np.int64(2), np.array(0.25)])
def test_numbers_promote_as_in_a_direct_call(runtime, number):
    x = random((5,), "float32")
    store = runtime.from_array(x, 2)
    direct = number.item() if isinstance(number, np.integer) else number
    for found, expected in [
        (tasks.subtract(store, number), hf.subtract(x, direct)),
        (tasks.divide(number, store), hf.divide(direct, x)),
    ]:
        assert_near(found, expected, expected.dtype)
    assert_near(tasks.add(store, number), wide(x) + number, expected.dtype)


def test_a_number_beside_halves_is_not_rounded_to_half(runtime):
    x = np.array([0, 2**-10, 0.3], "float16")
    store = runtime.from_array(x, 2)
    for found, expected in [
        (tasks.scale(store, 1e5), wide(x) * 1e5),
        (tasks.divide(tasks.scale(store, 2**-10), 2.0**-27), wide(x * 2**-10) * 2**27),
        (tasks.subtract(0.3001, store), np.float32(0.3001) - wide(x)),
    ]:
        assert found.to_array().tolist() == expected.real.astype("float16").tolist()


@pytest.mark.parametrize("name", ["sqrt", "conjugate"])
def test_unary_operations(runtime, name):
    x = random((5, 4), "complex128")
    found = getattr(tasks, name)(runtime.from_array(x, (2, 3)))
    assert_near(found, getattr(np, name)(x), "complex128")


@pytest.mark.parametrize(
    ("shape", "tile", "axes"),
    [
        ((23,), (2,), [None, 0]),
        ((7, 5), (3, 2), [None, 0, -1, ()]),
        ((3, 4, 5), (2, 3, 5), [None, 0, 1, 2, (0, 2)]),
        ((2, 3, 2, 2), (1, 2, 2, 2), [None, 1, (0, 1)]),
        ((0, 3), (2, 2), [None, 0, 1]),
        ((), (), [None]),
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_sum_and_norm(runtime, dtype, shape, tile, axes):
    x = np.asarray(random(shape, dtype))
    store = runtime.from_array(x, tile)
    for axis in axes:
        assert_near(tasks.sum(store, axis), wide(x).sum(axis), dtype, scale=np.abs(x).sum())
    assert_near(tasks.norm(store), np.linalg.norm(wide(x).ravel()), x.real.dtype)


@pytest.mark.parametrize(("dtype", "power"), [("float32", 120), ("complex128", 1015)])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_norm_whose_squares_are_out_of_range(runtime, dtype, power, sign):
    x, factor = random((35, 3), dtype), 2.0 ** (sign * power)
    found = tasks.norm(runtime.from_array(x * factor, (1, 3)))
    assert_near(found, np.linalg.norm(wide(x)) * factor, x.real.dtype)


def test_halves_work_in_single_precision(runtime):
    ones = runtime.from_array(np.ones((5001, 1), np.float16), (2001, 1))
    gram = tasks.matmul(ones, ones, adjoint_a=True)
    assert_near(gram, [[5001]], "float32")
    assert_near(tasks.sum(ones), 5001, "float32")
    assert_near(tasks.norm(ones), 5001**0.5, "float32")
    assert_near(tasks.lstsq(ones, ones).x, [[1]], "float32")
    assert_near(tasks.cholesky(runtime.from_array(np.float16([[2]]))), [[2**0.5]], "float32")
    assert_near(tasks.add(ones, ones), np.full((5001, 1), 2), "float16")


@pytest.mark.parametrize(
    ("dtype", "shape", "tile"),
    [
        *((dtype, (37, 3), (7, 3)) for dtype in DTYPES),
        ("float64", (48, 4), (8, 3)),
        ("complex128", (47, 5), (2, 2)),
        ("float64", (3, 7), (1, 4)),
        ("float64", (0, 3), (2, 2)),
        ("float64", (9, 0), (2, 2)),
    ],
)
def test_qr(runtime, dtype, shape, tile):
    a, (m, n) = random(shape, dtype), shape
    # A repeated column, from which a Q that came from A R⁻¹ could not recover.
    a[:, -1:] = a[:, :1]
    store = runtime.from_array(a, tile)
    q, r = (factor.to_array() for factor in tasks.qr(store))
    assert (q.shape, r.shape) == ((m, min(m, n)), (min(m, n), n))
    assert_near(q @ r, a, dtype, m)
    assert_near(q.conj().T @ q, np.eye(min(m, n)), dtype, m)
    alone = tasks.qr(store, "r").to_array()
    assert alone.shape == r.shape
    assert not np.tril(r, -1).any()
    assert not np.tril(alone, -1).any()
    assert_near(alone.conj().T @ alone, adjoint(wide(a)) @ a, dtype, m)


def assert_fits(found, a, b, rcond=None):
    dtype, real = np.result_type(a, b), np.result_type(a.real, b.real)
    cutoff = np.finfo(dtype).eps * max(a.shape) if rcond is None else rcond
    x, residuals, rank, s = np.linalg.lstsq(wide(a), wide(b), cutoff)
    assert found.rank.to_array() == rank
    assert_near(found.x, x, dtype, len(a))
    assert_near(found.s, s, real, len(a))
    if residuals.size:
        assert_near(found.residuals, residuals, real, len(a))
    else:
        assert np.isnan(found.residuals.to_array()).all()


@pytest.mark.parametrize(
    ("a_dtype", "b_dtype", "shape", "tile", "sides"),
    [
        *((dtype, dtype, (53, 3), (9, 3), ()) for dtype in DTYPES),
        ("float32", "complex128", (53, 4), (2, 3), (2,)),
        ("float64", "float64", (40, 2), (7, 2), (5,)),
        ("float64", "float64", (3, 7), (2, 2), (2,)),
        ("float64", "float64", (4, 4), (2, 2), ()),
        ("float64", "float64", (0, 3), (2, 2), ()),
        ("float64", "float64", (9, 0), (2, 2), (2,)),
    ],
)
def test_lstsq(runtime, a_dtype, b_dtype, shape, tile, sides):
    a, b = random(shape, a_dtype), random((shape[0], *sides), b_dtype, seed=1)
    right = runtime.from_array(b, (5, *(1 for _ in sides)))
    assert_fits(tasks.lstsq(runtime.from_array(a, tile), right), a, b)


def test_lstsq_cuts_off_as_for_the_whole_matrix(runtime):
    u, b = np.linalg.qr(random((2000, 3)))[0], random((2000,), seed=1)
    # The last is over eps times the triangle's size, but within what so many rows can leave.
    a = u * [1, 0.5, 20 * np.finfo(float).eps]
    stores = runtime.from_array(a, (300, 3)), runtime.from_array(b)
    assert_fits(tasks.lstsq(*stores), a, b)
    assert_fits(tasks.lstsq(*stores, 0.7), a, b, 0.7)
    assert [tasks.lstsq(*stores, rcond).rank.to_array() for rcond in (None, 0.7, -1)] == [2, 1, 3]


def test_lstsq_in_single_precision_keeps_a_small_column_and_drops_a_repeated_one(runtime):
    def fit(a, b):
        stores = (runtime.from_array(np.float32(x), (7, 2)[: x.ndim]) for x in (a, b))
        return [part.to_array() for part in tasks.lstsq(*stores)]

    t = np.arange(2000, 2020)
    x, _, rank, _ = fit(np.c_[t, t**0], 2 * (t - 2000))
    assert (rank, x.dtype) == (2, np.float32)
    # Rounding the triangle counts 700 times, which is the condition number of the scaled columns.
    np.testing.assert_allclose(x, [2, -4000], rtol=700 * np.finfo("float32").eps)
    for shape in (329, 2), (500, 30), (3, 9):
        x, _, rank, _ = fit(np.full(shape, 0.1), np.ones(shape[0]))
        assert rank == 1
        np.testing.assert_allclose(x, 10 / shape[1], rtol=1e-5)


def test_lstsq_from_the_last_columns_of_one_file(runtime, tmp_path):
    data = random((61, 5))
    np.save(tmp_path / "data.npy", data)
    found = tasks.lstsq(runtime.from_npy(tmp_path / "data.npy", (10, 5)), 2)
    assert_fits(found, data[:, :3], data[:, 3:])


def test_lstsq_of_a_matrix_that_is_not_finite(runtime):
    a = random((30, 2))
    a[17, 1] = np.inf
    found = tasks.lstsq(runtime.from_array(a, (5, 2)), runtime.from_array(np.ones(30)))
    with pytest.raises(hf.LinAlgError, match="algorithm=lstsq"):
        found.x.wait()


def everything(runtime):
    a = runtime.from_array(positive_definite((150, 150), "complex128"), (70, 70))
    tall = runtime.from_array(random((150, 4), "complex128"), (13, 4))
    return [
        *(tasks.matmul(a, a), tasks.matmul(tall, tall, adjoint_a=True), tasks.cholesky(a)),
        *(tasks.solve(a, tall), tasks.sum(a), tasks.norm(tall), tasks.divide(a, 3)),
        *(*tasks.qr(tall), *tasks.lstsq(tall, 1)),
    ]


def test_results_are_the_same_bits_on_any_workers(runtime):
    with tasks.Runtime(context=hf.Context(cpu_threads=1)) as single:
        for found, expected in zip(everything(runtime), everything(single), strict=True):
            assert found.to_array().tobytes() == expected.to_array().tobytes()


def test_launches_do_not_wait():
    gate = threading.Event()
    with tasks.Runtime() as runtime:
        # Only a fault makes it wait that long.
        library = runtime.register_library(python_library("gated", lambda x: gate.wait(10)))
        mapped(library, CALLBACK, runtime.from_array([0.0]))
        library.issue_execution_fence()
        try:
            results = everything(runtime)
            assert not any(result.done() for result in results)
        finally:
            gate.set()
        assert all(np.isfinite(result.to_array()).all() for result in results)


def test_a_provenance_that_is_set_stays(runtime):
    library, store = runtime.core_library, runtime.from_array(-np.eye(2))
    library.set_provenance("my model")
    with pytest.raises(hf.LinAlgError, match="launched from my model"):
        tasks.cholesky(store).wait()
    with pytest.raises(ValueError, match="axis"):
        tasks.sum(store, 5)
    assert (library.provenance, dict(library.annotation)) == ("my model", {})


def test_bad_operands(runtime):
    def store(*shape, dtype=float):
        return runtime.from_array(np.ones(shape, dtype))

    a, v = store(3, 2), store(3)
    with tasks.Runtime() as other:
        foreign = other.from_array(np.ones((2, 2)))
    for call, error, message in [
        (lambda: tasks.matmul(a, a), ValueError, "as many rows in b as columns in a"),
        (lambda: tasks.matmul(v, a, adjoint_a=True), ValueError, "needs a to be a matrix"),
        (lambda: tasks.matmul(store(2, 2, 2), a), ValueError, "expected a vector or a matrix"),
        (lambda: tasks.matmul(a, np.ones((2, 2))), TypeError, "from_array"),
        (lambda: tasks.matmul(a, foreign), ValueError, "another runtime"),
        (lambda: tasks.cholesky(np.eye(2)), TypeError, "from_array"),
        (lambda: tasks.cholesky(a), ValueError, "expected a square matrix"),
        (lambda: tasks.solve(store(2, 2), v), ValueError, "b has 3 rows"),
        (lambda: tasks.add(a, v), ValueError, "broadcast"),
        (lambda: tasks.add(a, np.ones(2)), TypeError, "from_array"),
        (lambda: tasks.add(a, "1"), TypeError, "expected a Store"),
        (lambda: tasks.norm(store(2, dtype=np.int32)), TypeError, "x is int32"),
        (lambda: tasks.sum(store(2, 2, 2, 2), 0), ValueError, "at most two kept axes"),
        (lambda: tasks.sum(a, v), TypeError, "axis is"),
        (lambda: tasks.sum(np.ones(2), v), TypeError, "from_array"),
        (lambda: tasks.qr(v), ValueError, "expected a matrix"),
        (lambda: tasks.qr(a, "complete"), ValueError, "mode is 'complete'"),
        (lambda: tasks.lstsq(a, store(2)), ValueError, "b has 2 rows"),
        (lambda: tasks.lstsq(a, 3), ValueError, "1 to 2 of a's last columns"),
        (lambda: tasks.lstsq(a, v, np.nan), ValueError, "rcond is NaN"),
        (lambda: tasks.sum(runtime.core_library.create_store(float, 3)), ValueError, "nothing has"),
    ]:
        with pytest.raises(error, match=message):
            call()
    runtime.wait()


def test_a_fused_function_on_either_engine(runtime):
    a = np.random.default_rng(0).standard_normal((20, 3, 3))
    shift = 10 * np.eye(3)
    program = hf.fuse(lambda m: np.linalg.inv(m + shift) @ m, ranks=2)
    found = tasks.apply(program, runtime.from_array(a, (7, 3, 3))).to_array()
    np.testing.assert_allclose(found, np.linalg.solve(a + shift, a), atol=1e-14)
