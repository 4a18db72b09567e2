import gc
import threading
import traceback
import weakref

import numpy as np
import pytest
import scipy.linalg
import torch

import hyperfold as hf
from extensions import (
    COPY,
    EIGEN,
    IN0,
    IN1,
    LU,
    MATRIX,
    OUT,
    OUT1,
    READ,
    READ_WRITE,
    SCALAR,
    VECTOR,
    WRITE,
    context_with,
    contract,
    copy,
    kernel,
)
from support import random


def vectors(dtype="float32"):
    return {IN0: np.arange(3, dtype=dtype), OUT: np.zeros(3, dtype)}


def test_register_then_execute():
    builder = hf.ContextBuilder()
    registrar = builder.extension("acme")
    assert builder.extension("acme") is registrar
    assert registrar.register_operation(contract(name="acme.copy@1")) is registrar
    assert registrar.register_kernel(kernel(name="acme.copy")) is registrar
    context = builder.build()
    source, destination = vectors().values()
    bindings = {hf.OperandRole.INPUT_0: source, hf.OperandRole.OUTPUT: destination}
    assert context.execute("acme.copy@1", bindings) is destination
    assert destination.tolist() == [0, 1, 2]
    assert hf.OperationId("acme.copy") in context.operations()
    assert hf.OperationId("acme.copy") not in hf.default_context().operations()
    assert "acme" not in {plugin.id for plugin in context.plugins()}


def test_a_sealed_builder_and_its_registrars_refuse_everything():
    builder = hf.ContextBuilder()
    registrar = builder.extension("acme").register_operation(contract())
    context = builder.build()
    for use in (
        builder.build,
        lambda: builder.extension("other"),
        lambda: builder.load_plugin("any.json"),
        lambda: registrar.register_operation(contract(name="acme.late")),
        lambda: registrar.register_kernel(kernel()),
    ):
        with pytest.raises(RuntimeError, match="sealed"):
            use()
    assert context.describe("acme.op").implementations == ()


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (contract(), "already registered"),
        (contract(name="other.op"), "outside"),
        (contract(name="acmex.op"), "outside"),
        (kernel(), "already has"),
        (kernel(name="hyperfold.add"), "outside"),
        (kernel(name="acme.op@2"), "no contract"),
        (kernel(operands=[(IN0, MATRIX), COPY[1]]), "INPUT_0: read matrix"),
        (kernel(operands=[COPY[0], (OUT, VECTOR, READ_WRITE)]), "read_write"),
        (kernel(operands=COPY[1:]), "expected the contract's"),
    ],
)
def test_a_refused_registration_changes_nothing(spec, message):
    builder = hf.ContextBuilder(plugins=[])
    registrar = builder.extension("acme").register_operation(contract()).register_kernel(kernel())
    is_kernel = isinstance(spec, hf.KernelSpec)
    with pytest.raises(ValueError, match=message):
        (registrar.register_kernel if is_kernel else registrar.register_operation)(spec)
    context = builder.build()
    assert context.operations() == (hf.OperationId("acme.op"),)
    assert len(context.describe("acme.op").implementations) == 1


@pytest.mark.parametrize(
    "namespace", ["", "a b", "a.", "a\0b", "hyperfold", "hyperfold.extra", "acme.inner"], ids=ascii
)
def test_a_namespace_must_be_well_formed_and_free(namespace):
    builder = hf.ContextBuilder()
    builder.extension("acme")
    with pytest.raises(ValueError, match="extension"):
        builder.extension(namespace)
    assert builder.extension("acme_two.inner").id == "acme_two.inner"


def test_the_invocation_is_a_read_only_view_of_the_callers_objects():
    seen = []
    context = context_with(
        contract(attributes={"count": 2, "gain": 0.5, "axes": [0]}),
        kernel(lambda call: seen.append((call, threading.get_ident())), dtype="float16"),
    )
    bindings = vectors("float16")
    context.execute("acme.op", bindings, attributes={"gain": 3, "axes": np.array([2, 1])})
    ((call, thread),) = seen
    assert thread == threading.get_ident()
    assert all(call.bindings[role] is value for role, value in bindings.items())
    assert (call.backend, call.cuda_device, call.stream) == (hf.BackendKind.CPU_SCALAR, None, None)
    assert call.compute_dtypes == {IN0: "float32", OUT: "float32"}
    assert repr(dict(call.attributes)) == "{'count': 2, 'gain': 3.0, 'axes': (2, 1)}"
    for mapping in call.bindings, call.compute_dtypes, call.attributes:
        with pytest.raises(TypeError):
            mapping[IN0] = None
    with pytest.raises(AttributeError):
        call.stream = 1
    for attributes, error in (
        ({"gian": 1}, ValueError),
        ({"count": 1.5}, TypeError),
        ({"axes": 1}, TypeError),
        ([1], TypeError),
    ):
        with pytest.raises(error, match="attribute"):
            context.execute("acme.op", bindings, attributes=attributes)
    assert len(seen) == 1


def test_several_outputs_come_back_in_order_and_read_write_ones_keep_their_values():
    def accumulate(call):
        call.bindings[OUT][...] += call.bindings[IN1] * call.bindings[IN0]
        call.bindings[OUT1][...] = call.bindings[OUT].sum()

    operands = [COPY[0], (IN1, SCALAR, READ), (OUT, VECTOR, READ_WRITE), (OUT1, SCALAR, WRITE)]
    context = context_with(contract(operands), kernel(accumulate, operands, dtype="float64"))
    total, y = np.zeros(()), np.ones(3)
    for factor, expected in (2, 9), (np.float64(1), 12), (np.array(1.0), 15):
        result = context.execute("acme.op", {OUT1: total, OUT: y, IN1: factor, IN0: np.arange(3.0)})
        assert (result[0] is y, result[1] is total, len(result), total) == (True, True, 2, expected)
    with pytest.raises(hf.BackendError, match="INPUT_1 is 1j, which float64 cannot hold"):
        context.execute("acme.op", {OUT1: total, OUT: y, IN1: 1j, IN0: np.arange(3.0)})


def test_an_operation_may_have_no_input_or_very_many():
    def count(call):
        call.bindings[OUT][...] = sum(v for r, v in call.bindings.items() if r is not OUT)

    for n in (0, 40):
        operands = [*((hf.OperandRole.input(i), SCALAR) for i in range(n)), (OUT, SCALAR, WRITE)]
        context = context_with(contract(operands), kernel(count, operands))
        bindings = {hf.OperandRole.input(i): i for i in range(n)} | {OUT: np.ones((), np.float32)}
        assert context.execute("acme.op", bindings) == sum(range(n))


def test_dtype_compute_dtype_layout_and_backend_choose_the_kernel():
    ran = []
    operands = [(IN0, MATRIX, READ), (OUT, MATRIX, WRITE)]
    variants = {
        "scalar": {},
        "simd": {"backend": "cpu_simd"},
        "cuda": {"backend": "cuda"},
        "double": {"dtype": "float64"},
        "widened": {"compute_dtype": "float64"},
        "columns": {"matrix_layout": "column_major"},
    }
    kernels = [kernel(lambda _, n=n: ran.append(n), operands, **v) for n, v in variants.items()]
    for ordered in kernels, kernels[::-1]:
        context = context_with(contract(operands), *ordered)

        def run(dtype="float32", order="C", context=context, **options):
            bindings = {role: np.zeros((2, 3), dtype, order) for role in (IN0, OUT)}
            context.execute("acme.op", bindings, **options)
            return ran.pop()

        assert (run(), run("float64"), run(order="F")) == ("simd", "double", "columns")
        assert run(compute_dtypes={IN0: np.float64, OUT: "float64"}) == "widened"
        with pytest.raises(
            hf.BackendError, match="OUTPUT is to be computed in float32, not float64"
        ):
            run(compute_dtypes={IN0: "float64"})
        with pytest.raises(hf.BackendError, match="INPUT_0 is not packed in row_major order"):
            run("float64", "F")
        with pytest.raises(hf.BackendError, match="INPUT_0 is float16, not float32"):
            run("float16")


def test_the_validator_runs_first_on_a_read_only_map():
    def validate(bindings):
        with pytest.raises(TypeError):
            bindings[IN0] = None
        if len(bindings[IN0]) != len(bindings[OUT]):
            raise ZeroDivisionError("my own error")

    context = context_with(contract(validator=validate), kernel())
    assert context.execute("acme.op", vectors())[2] == 2
    bindings = vectors() | {IN0: np.ones(1, np.float32)}
    with pytest.raises(ZeroDivisionError, match="my own error"):
        context.execute("acme.op", bindings)
    assert not bindings[OUT].any()


def test_callbacks_must_return_none():
    with pytest.raises(TypeError, match="the validator returned bool"):
        context_with(contract(validator=bool), kernel()).execute("acme.op", vectors())
    with pytest.raises(TypeError, match="the callback returned str"):
        context_with(contract(), kernel(repr)).execute("acme.op", vectors())


def test_a_callbacks_exception_arrives_with_its_traceback():
    error = LookupError("mine")

    def failing_kernel(call):
        raise error

    context = context_with(contract(), kernel(failing_kernel))
    with context.trace() as trace:
        execution = context.submit("acme.op", vectors())
        for call in execution.wait, lambda: context.execute("acme.op", vectors()):
            with pytest.raises(LookupError) as caught:
                call()
            assert caught.value is error
            assert traceback.extract_tb(error.__traceback__)[-1].name == "failing_kernel"
    assert [(e.operation, e.plugin, e.kernel, e.failed) for e in trace] == [
        ("acme.op@1", "acme", "failing_kernel", True)
    ] * 2


def test_a_callback_may_call_hyperfold_and_itself():
    def doubling(call):
        x, y = call.bindings.values()
        if depth := call.attributes["depth"]:
            doubled = hf.add(x, x, context=context)
            context.execute("acme.op", {IN0: doubled, OUT: y}, attributes={"depth": depth - 1})
        else:
            copy(call)

    context = context_with(contract(attributes={"depth": 3}), kernel(doubling))
    assert context.execute("acme.op", vectors()).tolist() == [0, 8, 16]


def test_a_trace_shows_what_a_callback_called_as_nested():
    def double(call):
        hf.matrix_power(np.eye(2), 2, context=context)

    context = context_with(contract(), kernel(double))
    with context.trace() as trace:
        context.execute("acme.op", vectors())
        hf.add(1, 2, context=context)
    assert [(e.depth, e.leaf) for e in trace] == [(0, False), (1, False), (2, True), (0, True)]


def test_a_python_number_goes_to_a_kernel_that_can_hold_it():
    ran = []
    operands = [(IN0, SCALAR), COPY[1]]

    def taking(dtype):
        specs = [hf.BackendOperandSpec(IN0, SCALAR, dtype=dtype), hf.BackendOperandSpec(*COPY[1])]
        return hf.KernelSpec("acme.op", "cpu_scalar", specs, lambda _: ran.append(dtype))

    context = context_with(
        contract(operands), *map(taking, ["float32", "float64", "int32", "int64"])
    )
    out = np.zeros(1, np.float32)
    for number in 1.5, np.inf, 1e300, 2, 2**40, 2**70:
        context.execute("acme.op", {IN0: number, OUT: out})
    context.execute("acme.op", {IN0: 2, OUT: out}, compute_dtypes={IN0: "int64"})
    assert ran == ["float32", "float32", "float64", "int32", "int64", "float32", "int64"]
    with pytest.raises(ValueError, match="no kernel matches"):
        context.execute("acme.op", {IN0: 1j, OUT: out})


def test_the_pivots_that_a_callback_writes_decide_the_determinants_sign():
    def exchange(call):
        call.bindings[OUT].factors[...] = np.eye(2)
        call.bindings[OUT].pivots[:] = call.attributes["row"], 1

    operands = [(OUT, LU, WRITE)]
    context = context_with(contract(operands, attributes={"row": 0}), kernel(exchange, operands))
    lu = hf.LUOperand(2, dtype="float32")
    for row, sign in (1, -1), (0, 1):
        assert context.execute("acme.op", {OUT: lu}, attributes={"row": row}).swaps == row
        assert context.execute("hyperfold.lu_det", {IN0: lu, OUT: np.zeros((), "f4")}) == sign


def test_tensors_reach_the_callback_as_they_are():
    x, y = torch.arange(3.0), torch.zeros(3)
    context = context_with(contract(), kernel())
    assert context.execute("acme.op", {IN0: x, OUT: y}) is y
    assert y.tolist() == [0, 1, 2]
    with pytest.raises(TypeError, match="requires grad"):
        context.execute("acme.op", {IN0: x.requires_grad_(), OUT: y})


def test_structured_operands():
    def spectrum(call):
        lu, eigen = call.bindings.values()
        eigen.values[:], eigen.vectors[:] = scipy.linalg.eigh(lu.factors)

    operands = [(IN0, LU, READ), (OUT, EIGEN, WRITE)]
    context = context_with(contract(operands), kernel(spectrum, operands, compute_dtype="float64"))
    options = {"dtype": "float32", "compute_dtype": "float64"}
    lu, eigen = hf.LUOperand(np.diag(np.float32([2, 1])), **options), hf.EigenOperand(2, **options)
    assert context.execute("acme.op", {IN0: lu, OUT: eigen}).values.tolist() == [1, 2]
    with pytest.raises(TypeError, match="INPUT_0 is a ndarray; expected an LUOperand"):
        context.execute("acme.op", {IN0: random((2, 2)), OUT: eigen})


def test_explain_and_describe_run_nothing():
    n = hf.SymbolicExpression.dimension(IN0, 0)
    numerics = hf.OperationNumerics(
        [hf.OperandShape(IN0, 1), hf.OperandShape(OUT, 1)],
        [hf.ShapeConstraint(n, "equal", hf.SymbolicExpression.constant(99))],
    )
    context = context_with(
        contract(numerics=numerics), kernel(), kernel(backend="cuda", dtype="complex64")
    )
    bindings = vectors()
    explanation = context.explain("acme.op", bindings)
    assert (explanation.plugin, explanation.kernel, len(explanation.rejected)) == (
        "acme",
        "copy",
        1,
    )
    assert context.explain(lambda context: context.submit("acme.op", bindings)) == explanation
    assert not bindings[OUT].any()

    description = context.describe("acme.op")
    assert description.provenance == hf.ExtensionProvenance(hf.ExtensionKind.PYTHON, "acme", None)
    assert description.numerics is numerics
    cuda, cpu = description.implementations
    assert cpu.numerics is None
    assert cuda.operands[1] == hf.ImplementationOperandDescription(
        OUT, WRITE, VECTOR, "complex64", "cuda_device", "dense", "interleaved", None, "complex64"
    )
    assert "dim(INPUT_0, 0) = 99" in str(description)
    # Metadata is only a description: the constraint that it states is not enforced.
    assert context.execute("acme.op", bindings)[2] == 2


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda b: {IN0: np.zeros((2, 3), np.float32)}, ValueError, "take no batches"),
        (lambda b: {IN0: [1.0, 2, 3]}, ValueError, "pass an array"),
        (lambda b: {IN0: np.zeros(3, ">f4")}, ValueError, "byte-swapped"),
        (lambda b: {IN0: np.ma.zeros(3, np.float32)}, TypeError, "masked"),
        (lambda b: {IN0: b[OUT][::-1]}, ValueError, "OUTPUT overlaps INPUT_0"),
        (lambda b: {OUT: np.frombuffer(bytes(12), np.float32)}, ValueError, "read-only"),
        (
            lambda b: {OUT: np.lib.stride_tricks.as_strided(b[OUT], strides=(0,))},
            ValueError,
            "overlap",
        ),
        (lambda b: {OUT: [0.0] * 3}, TypeError, "OUTPUT is a list"),
    ],
)
def test_bad_operands_never_reach_the_callback(change, error, message):
    bindings = vectors()
    with pytest.raises(error, match=message):
        context_with(contract(), kernel(pytest.fail)).execute(
            "acme.op", bindings | change(bindings)
        )


def test_a_context_that_its_callback_refers_to_is_collected():
    def make():
        context = context_with(
            contract(), kernel(lambda call: hf.add(1, 1, context=context) and None)
        )
        context.execute("acme.op", vectors())
        return weakref.ref(context)

    reference = make()
    gc.collect()
    assert reference() is None
