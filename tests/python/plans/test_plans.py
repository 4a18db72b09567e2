"""A planned call gives what the direct call does, and refuses what it was not planned for."""

import copy
import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import extensions
import hyperfold as hf
from plans.cases import CASES, operands_for
from support import layouts, positive_definite, random, run_python


def assert_same(found, expected):
    assert type(found) is type(expected)
    if isinstance(expected, hf.LUFactor | hf.CholeskyFactor):
        found, expected = found.inv(), expected.inv()
    parts = (each if isinstance(each, tuple) else (each,) for each in (found, expected))
    for one, other in zip(*parts, strict=True):
        np.testing.assert_array_equal(one, other, strict=True)


@pytest.mark.parametrize(("name", "shapes", "options"), CASES)
def test_a_plan_matches_the_direct_call_for_any_batch(name, shapes, options):
    function = getattr(hf, name)
    plan = hf.default_context().plan(function, *operands_for(shapes, (), "float32"), **options)
    restored = pickle.loads(pickle.dumps(plan))
    assert (restored.inputs, restored.output) == (plan.inputs, plan.output)
    for each, dtype in [(plan, "float32"), (restored, "float32"), (plan.to(complex), "complex128")]:
        given = {k: v for k, v in options.items() if k != "compute_dtype" or dtype == "float32"}
        for batch in [(), (0,), (3,), (5,), (2, 37)]:
            if batch != (0,) or "rcond" not in options:
                operands = operands_for(shapes, batch, dtype)
                assert_same(each(*operands), function(*operands, **given))


@pytest.mark.parametrize(("name", "shapes", "options"), [case for case in CASES if case[1][0]])
def test_a_plan_refuses_other_sizes_and_dtypes(name, shapes, options):
    examples = operands_for(shapes, (2,), "float64")
    plan = hf.default_context().plan(getattr(hf, name), *examples, **options)
    with pytest.raises(ValueError, match=rf"^{name}: \w+ has shape .* but the plan is for"):
        plan(*operands_for([[2 * n for n in shape] for shape in shapes], (2,), "float64"))
    with pytest.raises(TypeError, match="is float32 but the plan is for float64"):
        plan(*operands_for(shapes, (2,), "float32"))
    with pytest.raises(TypeError, match=f"the plan takes {len(shapes)}"):
        plan(*examples, examples[0])
    with pytest.raises(TypeError, match="unexpected keyword argument 'errors'"):
        plan(*examples, errors="nan")


def test_contracts_describe_what_is_fixed(context):
    plan = context.plan(hf.solve, random((7, 3, 3)), random((3,), "float32"))
    assert plan.inputs == (
        hf.TensorContract("float64", (3, 3)),
        hf.TensorContract("float32", (3,), batched=False),
    )
    assert plan.output == hf.TensorContract("float64", (3,))
    assert isinstance(plan, hf.PlannedOperation)
    assert repr(plan) == "<hyperfold.PlannedOperation solve(float64 (..., 3, 3), float32 (3,))>"
    with pytest.raises(ValueError, match=r"b has shape \(3, 3\) but the plan is for \(3,\)"):
        plan(random((3, 3)), random((3, 3), "float32"))
    values, vectors = context.plan(hf.eigh, random((3, 3), "complex64")).output
    assert (values.dtype, values.shape, vectors.dtype) == ("float32", (3,), "complex64")


def test_an_operand_cannot_change_what_the_function_means(context):
    ket = context.plan(hf.partial_trace, random(4), dims=[2, 2], keep=0)
    assert_same(ket(random(4)), hf.partial_trace(random(4), dims=[2, 2], keep=0, context=context))
    scaling = context.plan(hf.kron, 2.0, random((2, 2)))
    assert_same(scaling(3, random((2, 2))), 3 * random((2, 2)))
    total = context.plan(hf.sum, random((4, 6)))
    for plan, operands in [
        (ket, [random((4, 4))]),
        (scaling, [random((2, 2))] * 2),
        (total, [random((6, 4))]),
        (total, [random((2, 4, 6))]),
    ]:
        with pytest.raises(ValueError, match="but the plan is for"):
            plan(*operands)


@pytest.mark.parametrize("axis", [None, 0, (0, 2)])
def test_reductions_take_any_strides_and_any_extent_on_the_other_axes(context, axis):
    for example in layouts(random((2, 3, 4))):
        plan = context.plan(hf.sum, example, axis)
        for middle in [3] if axis is None else [1, 3, 9]:
            for x in layouts(random((2, middle, 4))):
                np.testing.assert_allclose(plan(x), x.sum(axis), atol=1e-13)


def test_any_memory_framework_and_output(context):
    a, b = random((6, 3, 3)), random((3, 2))
    for options in [{}, {"adjoint_a": True}]:
        plan = context.plan(hf.matmul, a, b, **options)
        expected = (a.swapaxes(1, 2) if options else a) @ b
        for each in [*layouts(a), a.astype(">f8"), a.tolist()]:
            np.testing.assert_allclose(plan(each, b.tolist()), expected, atol=1e-14)
        out = np.empty((6, 3, 2))
        assert plan(a, b, out=out, copy=True) is out
        np.testing.assert_allclose(out, expected, atol=1e-14)
        tensors = torch.from_numpy(a), torch.from_numpy(b)
        torch.testing.assert_close(plan(*tensors), torch.from_numpy(expected))
        with pytest.raises(TypeError, match="astype"):
            plan(a.astype(int), b)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64"])
def test_numbers_take_the_plans_dtype(context, dtype):
    x = random(5, dtype)
    plan = context.plan(hf.scale, x.astype("float32") if dtype == "float16" else x, 2.0).to(dtype)
    for each in (plan, pickle.loads(pickle.dumps(plan))):
        assert_same(each(x, 0.1), hf.scale(x, 0.1, context=context))
    arrays = context.plan(hf.add, x, x)
    assert_same(arrays(1, 2), np.dtype(dtype).type(3))
    np.testing.assert_array_equal(arrays(x, 1), x + x.dtype.type(1), strict=True)


def test_a_plan_by_id_reads_a_number_alike_after_pickling(context):
    x = random(5, "float16")
    plan = context.plan("hyperfold.scale", x, 0.1)
    restored = pickle.loads(pickle.dumps(plan))
    assert restored.inputs == plan.inputs
    assert_same(restored(x, 0.1), plan(x, 0.1))


def test_failures_are_reported_as_planned(context):
    stack = np.stack([np.eye(2), np.zeros((2, 2))])
    with pytest.raises(hf.LinAlgError) as failure:
        context.plan(hf.inv, stack)(stack)
    assert failure.value.index == (1,)
    assert np.isnan(context.plan(hf.inv, stack, errors="nan")(stack)).any(axis=(1, 2)).tolist() == [
        False,
        True,
    ]


def test_factors_methods_identity_and_ids(context):
    a, b = positive_definite((4, 4), "float64"), random((4, 2))
    factor = context.plan(hf.lu_factor, a)(a)
    solve = pickle.loads(pickle.dumps(context.plan(factor.solve, b, trans="T")))
    assert_same(solve(b), factor.solve(b, trans="T"))
    assert solve.inputs == (hf.TensorContract("float64", (4, 2)),)

    identity = context.plan(hf.eye, 3)
    assert_same(identity(), np.eye(3))
    assert_same(identity.to("float32")(), np.eye(3, dtype="float32"))

    parts = factor.factors, factor.pivots, np.asarray(factor.swaps)
    by_id = context.plan("hyperfold.lu_solve@1", *parts, b, trans=1)
    assert_same(pickle.loads(pickle.dumps(by_id))(*parts, b), solve(b))
    assert [each.dtype for each in by_id.to("float32").inputs] == [
        "float32",
        "int64",
        "int64",
        "float32",
    ]

    with pytest.raises(TypeError, match="leaves the outputs to the caller"):
        context.plan("hyperfold.eye")
    assert_same(context.plan("hyperfold.eye", out=a)(out=np.empty((4, 4))), np.eye(4))


def test_an_operation_that_updates_its_output_needs_one(context):
    a = np.diag([1.0, 2.0, 3.0])
    plan = context.plan("hyperfold.correct_exponential", a)
    for operand in (a, a.tolist()):
        with pytest.raises(TypeError, match="out must be given"):
            plan(operand)
    expected = np.diag(np.exp([1.0, 2.0, 3.0]))
    expected[0, 2] = 7
    np.testing.assert_allclose(plan(a, out=np.full((3, 3), 7.0)), expected, rtol=1e-15)


def test_an_operation_with_python_kernels():
    kernels = [extensions.kernel(dtype=dtype) for dtype in ("float32", "float64")]
    context = extensions.context_with(extensions.contract(), *kernels)
    x = random(3, "float32")
    plan = context.plan("acme.op", x, out=np.empty_like(x))
    for each, operand in [(pickle.loads(pickle.dumps(plan)), x), (plan.to(float), random(3))]:
        assert_same(each(operand, out=np.empty_like(operand)), operand)
    with pytest.raises(ValueError, match=r"has shape \(4,\) but the plan is for \(3,\)"):
        plan(random(4, "float32"), out=random(4, "float32"))
    with pytest.raises(TypeError, match="1 operands and 0 in out; expected 1 and 1"):
        plan(x)


def test_planning_runs_nothing_and_keeps_no_example():
    context = hf.Context()
    example = np.broadcast_to(np.float32(1), (10**6, 1000, 1000))
    alive = weakref.ref(example)
    with context.trace() as trace:
        context.plan(hf.expm, example)
        plan = context.plan(hf.sum, example, (0, 2))
    del example
    gc.collect()
    assert (len(trace.events), alive(), plan.inputs[0].axes) == (0, None, (0, 2))


def test_a_plan_outlives_its_context_and_is_shared_by_threads():
    plan = hf.Context(cpu_threads=2).plan(hf.expm, random((3, 3)))
    gc.collect()
    stacks = [random((count, 3, 3)) for count in range(1, 600, 20)]
    with ThreadPoolExecutor(8) as pool:
        for stack, result in zip(stacks, pool.map(plan, stacks), strict=True):
            assert_same(result, hf.expm(stack))
    assert copy.deepcopy(plan) is plan


def test_later_changes_to_an_option_do_not_reach_the_plan(context):
    keep = [0]
    plan = context.plan(hf.partial_trace, random((6, 6)), dims=[2, 3], keep=keep)
    keep[0] = 1
    assert plan(random((6, 6)).tolist()).shape == plan.to(float)(random((6, 6))).shape == (2, 2)


def test_tensors_and_iterators_are_frozen_as_options_too(context):
    rcond, a = torch.tensor(0.1), torch.diag(torch.tensor([1.0, 0.25]))
    plan = context.plan(hf.pinv, a, rcond=rcond)
    rcond.fill_(0.5)
    torch.testing.assert_close(plan(a), torch.diag(torch.tensor([1.0, 4.0])))
    traced = context.plan(hf.partial_trace, np.eye(6), dims=iter([2, 3]), keep=iter([0]))
    assert_same(pickle.loads(pickle.dumps(traced))(np.eye(6)), 3 * np.eye(2))


def test_the_identitys_plan_fixes_its_dtype_and_keeps_no_model(context):
    with pytest.raises(TypeError, match="out is float32 but the result is float64"):
        context.plan(hf.eye, 2)(out=np.empty((2, 2), "float32"))
    like = torch.zeros(1, dtype=torch.float64).expand(2**40)
    plan, alive = context.plan(hf.eye, 2, like=like), weakref.ref(like)
    del like
    assert alive() is None
    torch.testing.assert_close(plan(), torch.eye(2, dtype=torch.float64))
    huge = np.broadcast_to(np.float32(0), 2**40)
    assert_same(context.plan(hf.eye, 2, like=huge)(), np.eye(2, dtype="float32"))


@pytest.mark.parametrize(
    "name", ["expm", "inv", "det", "pinv", "cholesky", "eigvalsh", "trace", "is_unitary"]
)
def test_an_empty_matrix_can_be_planned(context, dtype, name):
    function, empty = getattr(hf, name), np.empty((0, 0), dtype)
    assert_same(context.plan(function, empty)(empty), function(empty, context=context))


def test_a_huge_batch_of_empty_results_is_not_walked_but_still_fails(context):
    empty = np.empty((2**40, 0, 0))
    assert context.plan(hf.inv, empty)(empty).shape == hf.expm(empty).shape == empty.shape
    no_columns = np.empty((2**40, 1, 2, 0))
    assert hf.matmul(np.eye(2), no_columns).shape == no_columns.shape
    stack = np.stack([np.eye(2), np.eye(2), np.zeros((2, 2))])
    assert hf.solve(stack[:2], no_columns).shape == (2**40, 2, 2, 0)
    with pytest.raises(hf.LinAlgError) as failure:
        hf.solve(stack, no_columns)
    assert failure.value.index == (0, 2)


def test_a_pickle_holds_the_declaration_and_opens_in_another_process(tmp_path):
    context = extensions.context_with(
        extensions.contract(),
        extensions.kernel(lambda call: None),
        plugins=["operations", "cpu-scalar"],
    )
    stored = pickle.dumps(context.plan(hf.matrix_power, np.eye(2), 10))
    assert b"hyperfold._" not in stored
    (tmp_path / "plan").write_bytes(stored)
    script = (
        "import pickle, sys; plan = pickle.load(open(sys.argv[1], 'rb'));"
        "print(plan([[1, 1], [1, 0]])[0, 1], plan._executor.plugins)"
    )
    assert run_python("-c", script, tmp_path / "plan").stdout == "55.0 ('operations',)\n"


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ((np.linalg.inv, np.eye(2)), {}, TypeError, "is not an operation"),
        ((hf.build_info,), {}, TypeError, "is not an operation"),
        ((hf.inv,), {}, TypeError, "missing the required argument a"),
        ((hf.inv, random((2, 3))), {}, ValueError, "inv: a is 2x3; expected a square"),
        ((hf.inv, np.eye(2)), {"out": np.eye(2)}, TypeError, "out belongs to each call"),
        ((hf.inv, np.eye(2)), {"registry": []}, TypeError, "expected an ExecutorRegistry"),
        ((hf.inv, np.eye(2)), {"resource_limits": 5}, TypeError, "expected ResourceLimits"),
        (("hyperfold.inv", np.eye(2)), {"attributes": 5}, TypeError, "expected a mapping"),
        (("hyperfold.inverse", np.eye(2)), {}, KeyError, "no operation"),
        (("hyperfold.inv", np.eye(2)), {"speed": 1}, ValueError, 'unknown attribute "speed"'),
    ],
)
def test_mistakes_in_planning(arguments, options, error, message):
    with pytest.raises(error, match=message):
        hf.default_context().plan(*arguments, **options)


def test_mistakes_in_moving():
    plan = hf.Context(plugins=["operations", "cpu-scalar"]).plan(hf.inv, np.eye(2))
    with pytest.raises(TypeError, match="to: dtype is int64"):
        plan.to(int)
    with pytest.raises(ValueError, match="to: device is 'gpu'"):
        plan.to(device="gpu")
    with pytest.raises(hf.BackendError, match="CUDA"):
        plan.to("cuda")
    assert_same(plan.to("cpu")(np.eye(2)), np.eye(2))
