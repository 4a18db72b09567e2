"""Each function's record is true of it, and is all that calls, plans and tasks need."""

import inspect
import weakref

import numpy as np
import pytest

import hyperfold as hf
from hyperfold import tasks
from hyperfold._conformance.elementary import ELEMENTARY_CHECKS
from hyperfold._conformance.runner import CHECKS
from hyperfold._conformance.samples import Samples
from hyperfold._functions.record import FUNCTIONS
from support import layouts, random

PUBLIC = {name: each for name, each in FUNCTIONS.items() if not each._record.is_method}
# The checks that call the function itself.
DIRECT = [check for check in CHECKS if check.function.func in PUBLIC.values()]


def outcome(function, *arguments, **keywords):
    try:
        result = function(*arguments, **keywords)
    except (TypeError, ValueError) as error:
        return type(error), str(error)
    return type(result), result.dtype, result.shape, result.tobytes()


def assert_like_body(function, *arguments, **keywords):
    """Going straight to the operation must give what the Python body does."""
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
                assert_like_body(function, given, axis=axis, keepdims=True)
            assert_like_body(function, given, keepdims="yes")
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


@pytest.mark.parametrize("flag", [True, False, 1, None, "yes"])
def test_adjoints(dtype, flag):
    operands = random((3, 3), dtype), random((2, 3, 3)), random(3, dtype), random((2, 3)), [1.0] * 3
    for a in operands:
        for b in operands:
            assert_like_body(hf.matmul, a, b, flag)
            assert_like_body(hf.matmul, a, b, adjoint_b=flag, copy=True)
            assert_like_body(hf.matmul, a, b, True, flag)


@pytest.mark.parametrize("errors", ["other", None, 1])
def test_a_wrong_value_for_errors(errors):
    for function in hf.inv, hf.cholesky, hf.lu_factor, hf.norm, hf.lu_factor(np.eye(2)).solve:
        with pytest.raises(ValueError, match=r"errors is .*; expected 'raise' or 'nan'"):
            function(np.eye(2), errors=errors)


def test_a_number_in_kron_scales():
    operands = [2.0, np.array(2.0), random(3), random((2, 3))]
    for a, b in [(a, b) for a in operands for b in operands if np.ndim(a) * np.ndim(b) == 0]:
        np.testing.assert_array_equal(hf.kron(a, b), np.multiply(a, b))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: hf.solve(a), "solve: it is missing the required argument b"),
        (lambda a: hf.matrix_power(a=a), "matrix_power: it is missing the required argument n"),
        (
            lambda a: hf.inv(a, "nan"),
            "inv: it was given 2 positional arguments; expected at most 1",
        ),
        (lambda a: hf.det(a, errors="nan"), "det: it got an unexpected keyword argument 'errors'"),
        (lambda a: hf.sum(a, 0, axis=0), "sum: it got multiple values for axis"),
        (lambda a: hf.add(x=a, left=a), "add: it got multiple values for x"),
        (lambda a: hf.lu_factor(a).inv(a), "LUFactor.inv: it was given 1 positional arguments"),
    ],
)
def test_arguments_that_fit_no_parameter(call, message):
    with pytest.raises(TypeError, match=f"^{message}"):
        call(np.eye(2))


def test_keywords_need_not_be_interned():
    keywords = {"".join(["UP", "LO"]): "U", "".join(["a"]): np.array([[2.0, 1], [9, 2]])}
    np.testing.assert_allclose(hf.eigvalsh(**keywords), [1, 3])


@pytest.mark.parametrize("name", PUBLIC)
def test_it_behaves_as_a_python_function(name):
    function = getattr(hf, name)
    assert function is PUBLIC[name] is weakref.ref(function)()
    assert (function.__name__, function.__module__) == (name, "hyperfold")
    assert inspect.isroutine(function)
    assert ("LinAlgError: If" in function.__doc__) == bool(function._record.fails_if)


def parts_of(result):
    return [np.asarray(part) for part in (result if isinstance(result, tuple) else (result,))]


@pytest.mark.parametrize("check", DIRECT, ids=lambda check: check.name)
def test_the_defaults_that_a_signature_shows_are_the_contracts(check):
    function, options = check.function.func, check.function.keywords
    operands = check.operands(Samples(5, (3,), "float64"))
    spelled = inspect.signature(function).bind(*operands, **options)
    spelled.apply_defaults()
    found = function(**spelled.arguments)
    np.testing.assert_equal(parts_of(found), parts_of(check.function(*operands)))


def test_the_defaults_that_no_check_leaves_out():
    x = np.ones(2)
    for gap, expected in (0.99e-5, True), (1.01e-5, False):
        assert hf.vector_equal(x + gap, x) == hf.vector_equal(x + gap, x, 1e-5, 1e-8) == expected
        assert hf.vector_equal(gap / 1000 * x, 0 * x) == expected


@pytest.mark.parametrize("check", DIRECT, ids=lambda check: check.name)
def test_plans_and_tasks_give_what_the_function_does(check):
    function, options = check.function.func, check.function.keywords
    operands = check.operands(Samples(5, (6,), "complex128"))
    expected = function(*operands, **options)
    found = hf.default_context().plan(function, *operands, **options)(*operands)
    assert type(found) is type(expected)
    np.testing.assert_equal(parts_of(found), parts_of(expected))
    with tasks.Runtime() as runtime:
        stores = [runtime.from_array(each, [2] * np.ndim(each)) for each in operands]
        moves_axes = options.get("axis") == -2 or options.get("adjoint_a") or "axes" in options
        if moves_axes:
            with pytest.raises(ValueError, match="does more than pass its operands"):
                tasks.apply(function, *stores, **options)
            return
        results = tasks.apply(function, *stores, **options)
        if isinstance(expected, tuple):
            assert type(results) is type(expected)
        arrays = [
            each.to_array() for each in (results if isinstance(results, tuple) else [results])
        ]
    # Tiles are shorter stacks, which other kernels may serve.
    for array, wanted in zip(arrays[check.unique], parts_of(expected)[check.unique], strict=True):
        assert (array.dtype, array.shape) == (wanted.dtype, wanted.shape)
        np.testing.assert_allclose(array, wanted, atol=1e-12)
    for found, wanted in check.identities(*operands, *arrays):
        np.testing.assert_allclose(found, np.broadcast_to(wanted, np.shape(found)), atol=1e-12)


def test_what_apply_refuses():
    with tasks.Runtime() as runtime:
        a = runtime.from_array(np.eye(3))
        for function in np.linalg.inv, hf.pack_complex32, hf.LUFactor.inv, "hyperfold.inv":
            with pytest.raises(TypeError, match="expected one such as hyperfold"):
                tasks.apply(function, a)
        with pytest.raises(TypeError, match="a task takes no errors"):
            tasks.apply(hf.inv, a, errors="nan")
        with pytest.raises(TypeError, match="expected a Store"):
            tasks.apply(hf.solve, a, np.ones(3))


def test_an_operation_is_internal_unless_a_function_calls_it():
    context = hf.Context(plugins=["operations", "cpu-scalar"])
    a = np.eye(2)
    with context.trace() as trace:
        for check in CHECKS + ELEMENTARY_CHECKS:
            check.function(*check.operands(Samples(3, (), "float64")), context=context)
        hf.sandwich(a, a, context=context)
        hf.pinv(a, [0.1], context=context)
        hf.matrix_rank(a, [0.1], context=context)
        hf.cho_factor(a, context=context).logdet()
        for compute_uv in False, True:
            hf.svd(a, compute_uv=compute_uv, hermitian=True, context=context)
    called = {event.operation for event in trace if event.depth == 0}
    described = map(context.describe, context.operations())
    assert called == {each.id.canonical for each in described if not each.internal}


def test_apply_broadcasts_stacks_and_takes_lists_as_options():
    a, b = random((5, 1, 4, 4)), random((3, 4, 2))
    with tasks.Runtime() as runtime:
        left, right = runtime.from_array(a, (2, 1, 3, 3)), runtime.from_array(b, (2, 4, 1))
        np.testing.assert_allclose(
            tasks.apply(hf.solve, left, right).to_array(), np.linalg.inv(a) @ b
        )
        traced = tasks.apply(hf.partial_trace, left, (2, 2), keep=0).to_array()
    np.testing.assert_allclose(traced, np.einsum("...ikjk", a.reshape(5, 1, 2, 2, 2, 2)))
