"""Numbers and lists alone: arithmetic in double precision, and results in single."""

import collections
import pickle

import numpy as np
import pytest

import hyperfold as hf
import sample_plugin
from hyperfold.clifford import make_algebra
from plans.cases import CASES, operands_for

EPSILON = float(np.finfo(np.float32).eps)
# Its determinant is 1, and in float32 it is singular.
CLOSE = [[1e8 + 1, 1e8], [1, 1]]
DEFINITE = [[2.0**26 + 1, 2.0**26], [2.0**26, 2.0**26 + 1]]


def assert_single(found, expected):
    """Each value is the expected one, in single precision."""
    expected = np.asarray(expected)
    assert found.dtype == (np.complex64 if expected.dtype.kind == "c" else np.float32)
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, rtol=2 * EPSILON, atol=0)


def planned(function, *operands, **options):
    return hf.default_context().plan(function, *operands, **options)(*operands)


def into_out(function, *operands, **options):
    out = np.full_like(function(*operands, **options), 7)
    assert function(*operands, out=out, **options) is out
    return out


def direct(function, *operands, **options):
    return function(*operands, **options)


@pytest.mark.parametrize("route", [direct, planned, into_out])
@pytest.mark.parametrize(
    ("function", "operands", "options", "expected"),
    [
        (hf.subtract, ([1700000001.0], [1700000000.0]), {}, [1]),
        (hf.subtract, (1700000001.0, 1700000000), {}, 1),
        (hf.subtract, (range(2**30, 2**30 + 2), collections.deque([2**30])), {}, [0, 1]),
        (hf.subtract, ([1700000001j], [1700000000j]), {}, [1j]),
        (hf.subtract, ([1700000001], [1700000000 + 2j]), {}, [1 - 2j]),
        (hf.divide, ([1e60], [4e59]), {}, [2.5]),
        (hf.multiply, ([1e-60], [1e60]), {}, [1]),
        (hf.det, (CLOSE,), {}, 1),
        (hf.det, (CLOSE,), {"compute_dtype": "float32"}, 1),
        (hf.inv, (CLOSE,), {}, [[1, -1e8], [-1, 1e8 + 1]]),
        (hf.matmul, (CLOSE, [1, -1]), {}, [1, 0]),
        (hf.matmul, (np.transpose(CLOSE).tolist(), [1, -1]), {"adjoint_a": True}, [1, 0]),
        (hf.kron, (1e-50, [1e50]), {}, [1]),
        (hf.trace, ([[1e9 + 1, 0], [0, -1e9]],), {"axis1": 1, "axis2": 0}, 1),
        (hf.sum, ([1e9 + 1, -1e9],), {"dtype": "float32"}, 1),
        (hf.sum, ([1e9 + 1, -1e9],), {"dtype": "complex64"}, 1 + 0j),
        (hf.sum, ([[[1e9, 1], [0, 1]], [[-1e9, 0], [1, 1]]],), {"axis": (0, 2)}, [1, 3]),
        (hf.sum, ([[[1e9, 1], [0, 1]], [[0, -1e9], [1, 1]]],), {"axis": (0, 2)}, [1, 3]),
        (hf.norm, ([3e-30, 4e-30],), {}, 5e-30),
        (hf.logdet, ([[1e100, 0], [0, 1e100]],), {}, 200 * np.log(10)),
    ],
)
def test_values_are_not_rounded_before_the_arithmetic(route, function, operands, options, expected):
    assert_single(route(function, *operands, **options), expected)


def parts_of(result):
    if isinstance(result, hf.LUFactor | hf.CholeskyFactor):
        return [result.inv(), result.logdet(), result.rcond()]
    return list(result) if isinstance(result, tuple) else [result]


@pytest.mark.parametrize("route", [direct, planned])
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize(("name", "shapes", "options"), CASES)
def test_every_function_gives_its_double_result_rounded(name, shapes, options, dtype, route):
    arrays, function = operands_for(shapes, (2,), dtype), getattr(hf, name)
    found = route(function, *(array.tolist() for array in arrays), **options)
    for part, wide in zip(parts_of(found), parts_of(function(*arrays, **options)), strict=True):
        single = {"f": np.float32, "c": np.complex64}.get(wide.dtype.kind, wide.dtype)
        np.testing.assert_array_equal(part, wide.astype(single), strict=True)


@pytest.mark.parametrize("route", [direct, planned])
@pytest.mark.parametrize(
    ("function", "operands", "options"),
    [
        (hf.norm, ([3e40, 4e40],), {}),
        (hf.norm, ([3e-60, 4e-60],), {}),
        (hf.multiply, ([1, 1e30], [1, 1e30]), {}),
        (hf.multiply, ([1, 1e-30], [1, 1e-30]), {}),
        (hf.multiply, (1e30j, 1e30), {}),
        (hf.add, ([np.inf, np.nan, 1e39], 0), {}),
        (hf.sum, ([3e38, 3e38],), {"dtype": "float32"}),
        (hf.det, ([[[1, 0], [0, 1]], [[1e-30, 0], [0, 1e-30]]],), {}),
        (hf.expm, ([[100.0]],), {}),
        (hf.eigh, ([[1e-60]],), {}),
        (hf.lstsq, ([[1], [1]], [1e25, -1e25]), {}),
        (hf.lu_factor, ([[1e40]],), {}),
    ],
)
def test_a_result_that_single_precision_cannot_hold_is_refused(route, function, operands, options):
    with pytest.raises(ValueError, match=rf"^{function.__name__}: .*cannot hold.*pass an array"):
        route(function, *operands, **options)


@pytest.mark.parametrize("convert", [hf.LUOperand, hf.unpack_complex32])
def test_a_conversion_to_single_precision_does_not_overflow(convert):
    with pytest.raises(ValueError, match="cannot hold"):
        convert([[1e40]])


def test_a_refused_result_leaves_out_as_it_was():
    out = np.full(1, 7, np.float32), np.full((1, 1), 7, np.float32)
    with pytest.raises(ValueError, match="cannot hold"):
        hf.eigh([[1e40]], out=out)
    assert [each.item() for each in out] == [7, 7]
    with pytest.raises(TypeError, match="out is float64 but the result is float32"):
        hf.add([1], [2], out=np.empty(1))


def test_infinities_and_negligible_values_are_no_error():
    assert_single(hf.divide([1, 0, np.inf], [0, 0, 1]), [np.inf, np.nan, np.inf])
    assert_single(hf.inv([[[2]], [[0]]], errors="nan"), [[[0.5]], [[np.nan]]])
    assert_single(hf.expm([[0, 0], [0, -200]]), [[1, 0], [0, 0]])
    fit = hf.lstsq([[1], [2], [3]], [0.1e-12, 0.2e-12, 0.3e-12])
    assert_single(fit.x, [1e-13])
    assert fit.residuals.tolist() == [0]


def test_a_fit_keeps_every_column():
    years = range(2000, 2020)
    fit = hf.lstsq([[t, 1] for t in years], [2 * (t - 2000) for t in years])
    assert_single(fit.x, [2, -4000])
    assert fit.rank == 2


@pytest.mark.parametrize("route", [direct, planned])
def test_the_default_tolerances_are_those_of_single_precision(route):
    assert route(hf.is_unitary, [[0.7071068, 0.7071068], [0.7071068, -0.7071068]])
    assert route(hf.is_hermitian, [[1, 0.3333333], [1 / 3, 1]])
    assert route(hf.is_hermitian, [[1e40, 1], [1, 1e40]])
    assert not route(hf.is_hermitian, [[0, 1e-60], [0, 0]])
    assert not route(hf.is_hermitian, [[0, 1e9 + 1], [1e9, 0]], atol=0.5)
    assert not route(hf.vector_equal, [1e9 + 1], [1e9], rtol=0, atol=0.5)


@pytest.mark.parametrize("route", [direct, planned])
@pytest.mark.parametrize("factorise", [hf.lu_factor, hf.cho_factor])
def test_a_factor_of_a_list_solves_in_double_precision(factorise, route):
    made = route(factorise, DEFINITE)
    assert made.dtype == np.float32
    for factor in made, pickle.loads(pickle.dumps(made)):
        assert_single(route(factor.solve, [2.0**26 + 2, 2.0**26 - 1]), [2, -1])
        assert_single(factor.solve(np.array([1, -1], np.float32)), [1, -1])
        assert_single(factor.logdet(), np.log(2.0**27 + 1))
        assert factor.solve(np.array([1.0, -1])).dtype == np.float64


def test_an_updated_factor_keeps_its_digits():
    factor = hf.cho_factor([[1, 0], [0, 1]]).update([2.0**13, 2.0**13])
    assert factor.dtype == np.float32
    assert_single(factor.solve([2.0**26 + 2, 2.0**26 - 1]), [2, -1])
    assert_single(hf.cho_factor([[1e8 + 4]]).downdate([1e4]).lower, [[2]])


def test_a_plan_computes_lists_in_double_precision_whatever_its_dtype():
    plan = hf.default_context().plan(hf.det, np.eye(2, dtype=np.float32))
    assert_single(plan(CLOSE), 1)
    assert_single(plan.to("complex64")(CLOSE), 1 + 0j)
    assert plan.to("float64")(collections.deque(CLOSE)).dtype == np.float64


def test_a_kernel_for_single_precision_alone_still_takes_lists(tmp_path):
    context = hf.ContextBuilder().load_plugin(sample_plugin.build(tmp_path)).build()
    out = np.empty(2, np.float32)
    plan = context.plan("sample.negate", [0, 0], out=out)
    assert_single(plan([0.1, 2], out=out), [-0.1, -2])


def test_the_algebra():
    algebra = make_algebra(2)
    vectors = {"left": algebra.layout(1), "right": algebra.layout(1)}
    assert_single(algebra.wedge(*CLOSE, **vectors), [1])
    assert_single(algebra.plan_product("wedge", **vectors)(*CLOSE), [1])
    assert_single(algebra.wedge(CLOSE, CLOSE, **vectors, pairwise=True), [[[0], [1]], [[-1], [0]]])
    assert_single(algebra.bivector_exp([1e6 + 0.01]), [np.cos(1e6 + 0.01), np.sin(1e6 + 0.01)])
    with pytest.raises(ValueError, match=r"^wedge: .*cannot hold"):
        algebra.wedge([1e30, 0], [0, 1e30], **vectors)


def test_a_wider_dtype_gets_the_values_themselves():
    assert hf.LUOperand([[0.1]], dtype="float64").factors.tolist() == [[0.1]]
    assert hf.LUOperand([[0.1]]).dtype == np.float32
    assert hf.sum([0.1], dtype="float64") == 0.1


def test_explain_shows_the_arithmetic():
    assert hf.default_context().explain(hf.det, CLOSE).compute_dtype == "float64"
