"""One of each thing that can be stored, and the check that it must pass when it is loaded.

Every release's pickles are checked from here, so a sample keeps its name and its meaning for ever.
The operands come from formulas, since NumPy's random streams may change.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

import blades
import hyperfold as hf
from compatibility import user_code
from extensions import COPY, IN0, OUT, contract, kernel
from hyperfold import clifford, tasks
from support import adjoint, assert_close


class Sample(NamedTuple):
    make: Callable
    check: Callable


SAMPLES = {}


def sample(name, make):
    """Decorates its check."""
    return lambda check: SAMPLES.setdefault(name, Sample(make, check)).check


def waves(*shape):
    return np.sin(np.arange(np.prod(shape)) ** 2.0).reshape(shape)


A = (waves(2, 4, 4) + 1j * waves(4, 4).T + 3 * np.eye(4))[:, ::-1]
DEFINITE = A @ adjoint(A)
REAL = A[0].real
B = waves(4, 2)
LIMITS = {"max_lanes": 512, "max_scratch_bytes": 1 << 30}


def assert_right(found, expected):
    assert_close(found, expected, n=16)


def check_factor(a, factor):
    assert (factor.shape, factor.dtype) == (a.shape, a.dtype)
    assert_right(factor.solve(B.astype(a.dtype)), np.linalg.inv(a) @ B)
    assert_right(factor.inv(), np.linalg.inv(a))
    assert_right(np.exp(factor.logdet()), np.linalg.det(a))


for name, function, a in [
    ("lu-stack", hf.lu_factor, A),
    ("lu-single", hf.lu_factor, REAL.astype("float32")),
    ("cholesky-stack", hf.cho_factor, DEFINITE),
    ("cholesky-single", hf.cho_factor, DEFINITE[0].astype("complex64")),
]:
    sample(name, partial(function, a))(partial(check_factor, a))


@sample("lu-operand", lambda: hf.LUOperand(REAL.astype("float32"), compute_dtype="float64"))
def _(operand):
    np.testing.assert_array_equal(operand.factors, REAL.astype("float32"), strict=True)
    assert (operand.pivots.tolist(), operand.compute_dtype) == ([0, 1, 2, 3], np.float64)


def eigen_operand():
    operand = hf.EigenOperand(4, dtype="complex128")
    operand.values[...], operand.vectors[...] = A[0, 0], A[1]
    return operand


@sample("eigen-operand", eigen_operand)
def _(operand):
    assert_right(operand.values, A[0, 0])
    assert_right(operand.vectors, A[1])
    assert operand.vectors.flags.f_contiguous
    assert operand.vectors.flags.writeable


def plan(*arguments, **options):
    return lambda: hf.default_context().plan(*arguments, **options)


def check_call(operands, expected, loaded):
    assert_right(loaded(*operands), expected)


RHO = waves(6, 6)
for name, make, operands, expected in [
    ("solve", plan(hf.solve, REAL, B, errors="nan"), [REAL, B], np.linalg.solve(REAL, B)),
    ("adjoint-product", plan(hf.matmul, A, A, True), [A, A], adjoint(A) @ A),
    ("number", plan(hf.scale, B, 2.0), [B, 0.3], 0.3 * B),
    ("sum", plan(hf.sum, A, (0, np.int64(2)), np.complex128), [A], A.sum((0, 2))),
    ("eye", plan(hf.eye, 3, like=B), [], np.eye(3)),
    ("cutoffs", plan(hf.pinv, B, np.array([0.0, 2.0])), [B], np.linalg.pinv([B, B], [0, 2])),
    (
        "subsystems",
        plan(hf.partial_trace, RHO, np.array([2, 3]), keep={0}),
        [RHO],
        np.einsum("aibi->ab", RHO.reshape(2, 3, 2, 3)),
    ),
    ("id", plan("hyperfold.matrix_power@1", REAL, exponent=3), [REAL], REAL @ REAL @ REAL),
    ("factor", plan(hf.lu_factor(REAL).solve, B, "T"), [B], np.linalg.solve(REAL.T, B)),
]:
    sample(f"plan-{name}", make)(partial(check_call, operands, expected))


@sample("plan-open-output", plan("hyperfold.eye", out=np.empty((3, 3))))
def _(loaded):
    np.testing.assert_array_equal(loaded(out=np.empty((3, 3))), np.eye(3))


@sample("plan-moved", lambda: plan(hf.eigh, DEFINITE)().to("complex64"))
def _(loaded):
    assert loaded.inputs == (hf.TensorContract("complex64", (4, 4)),)
    assert_right(loaded(DEFINITE.astype("complex64")).eigenvalues, np.linalg.eigvalsh(DEFINITE))


@sample(
    "plan-provider",
    plan(
        hf.inv,
        A,
        registry=hf.ExecutorRegistry.default().prepend(user_code.Inverses()),
        resource_limits=hf.ResourceLimits(**LIMITS),
    ),
)
def _(loaded):
    assert loaded.provider == "inverses"
    assert_right(loaded(A), np.linalg.inv(A))


def extension():
    """It has a record of every kind that an extension can declare."""
    size = hf.SymbolicExpression.dimension(IN0, 0)
    numerics = hf.OperationNumerics(
        [hf.OperandShape(IN0, 1), hf.OperandShape(OUT, 1)],
        [hf.ShapeConstraint(size, "equal", hf.SymbolicExpression.dimension(OUT, 0))],
        [hf.NumericalRequirement("finite", [IN0], "accuracy", "caller_responsibility", "a note")],
    )
    algorithm = hf.ImplementationNumerics(
        "a loop",
        "exact",
        hf.ComplexityDescription(size, hf.SymbolicExpression.constant(0)),
        hf.PrecisionDescription("native", None, "not_applicable"),
        [hf.AlgorithmParameter("step", 1, "elements")],
    )
    formats = kernel(operands=COPY, dtype="float64").operands
    builder = hf.ContextBuilder(cpu_threads=2)
    builder.extension("acme").register_operation(
        contract(validator=user_code.refuse_empty, numerics=numerics, attributes={"offset": 0.0})
    ).register_kernel(
        hf.KernelSpec("acme.op", "cpu_scalar", formats, user_code.add_offset, algorithm)
    )
    return builder.build()


@sample("context-extension", extension)
def _(context):
    assert context.describe("acme.op") == extension().describe("acme.op")
    bindings = {IN0: B[0], OUT: np.empty(2)}
    assert_right(context.execute("acme.op", bindings, attributes={"offset": 2}), B[0] + 2)


@sample("plan-python-kernel", lambda: extension().plan("acme.op", B[0], out=B[1], offset=5))
def _(loaded):
    assert_right(loaded(B[1], out=np.empty(2)), B[1] + 5)


@sample("description", lambda: extension().describe("acme.op"))
def _(description):
    assert description == extension().describe("acme.op")


@sample("context-default", hf.default_context)
def _(context):
    assert context is hf.default_context()


OPTIONS = {
    "cpu_threads": np.int64(3),
    "parallel_work_threshold": 5,
    "numa_policy": "disabled",
    "pinning_policy": "disabled",
    "cuda_devices": [1, 0],
    "stream_pool_size": 4,
    "scheduling": "preferred",
    "cross_device": "staged_host",
    "resource_limits": hf.ResourceLimits(**LIMITS),
}


@sample("context-options", partial(hf.Context, plugins=["operations", "cpu-scalar"], **OPTIONS))
def _(context):
    assert {name: getattr(context, name) for name in OPTIONS} == OPTIONS
    assert {each.id for each in context.plugins() if each.loaded} == {"operations", "cpu-scalar"}
    assert_right(hf.inv(A, context=context), np.linalg.inv(A))


def check_algebra_plan(declared, expected, loaded):
    """`expected` takes the layouts, that of the output last, and then the operands."""
    layouts = [each.layout for each in (*loaded.inputs, loaded.output)]
    assert [(each.grades, each.storage) for each in layouts] == declared
    assert loaded.output.layout.signature == (2, 1, 1)
    operands = [waves(3, each.lanes + i)[:, i:] for i, each in enumerate(layouts[:-1])]
    assert_right(loaded(*operands), expected(*layouts, *operands))


def exponential(bivectors, output, b):
    full = clifford.Layout(output.signature)
    term = total = np.eye(full.lanes)[0]
    for order in range(1, 40):
        term = blades.product("geometric_product", full, bivectors, full, term, b) / order
        total = total + term
    return total @ blades.unary_table("grade_projection", full, output)


def pairs(left, right, output, a, b):
    return blades.product("wedge", left, right, output, a[:, None], b)


def unary(op, input, output, x):
    return x @ blades.unary_table(op, input, output)


VECTORS, BIVECTORS = ((1,), "compact"), ((2,), "compact")
EVEN, SPREAD = ((0, 2, 4), "compact"), ((0, 1, 2, 3), "canonical")
# The method, its other arguments, the layouts of the operands and the result, and the truth.
ALGEBRA_PLANS = {
    **{
        op: ("plan_product", [op], {}, [SPREAD, SPREAD, EVEN], partial(blades.product, op))
        for op in blades.PRODUCTS
    },
    "pairwise": ("plan_product", ["wedge"], {"pairwise": True}, [VECTORS] * 2 + [BIVECTORS], pairs),
    **{op: ("plan_unary", [op], {}, [SPREAD, EVEN], partial(unary, op)) for op in blades.UNARIES},
    "bivector_exp": ("plan_bivector_exp", [], {}, [BIVECTORS, EVEN], exponential),
    "sandwich_action": (
        "plan_sandwich_action",
        [],
        {},
        [EVEN, VECTORS, VECTORS],
        lambda *arguments: blades.sandwich(clifford.make_algebra(2, 1, 1), *arguments),
    ),
}


def algebra_plan(make_algebra, name):
    method, first, options, declared, _ = ALGEBRA_PLANS[name]
    algebra = make_algebra(2, 1, 1, dtype="float64")
    return getattr(algebra, method)(
        *first, *(algebra.layout(*each) for each in declared), **options
    )


for name, (*_, declared, expected) in ALGEBRA_PLANS.items():
    sample(f"algebra-{name}", partial(algebra_plan, clifford.make_algebra, name))(
        partial(check_algebra_plan, declared, expected)
    )

SCALARS = hf.ExecutorRegistry([user_code.ScalarProducts()])


@sample("algebra-provider", lambda: clifford.make_algebra(0, registry=SCALARS).plan_product())
def _(loaded):
    assert (loaded.provider, loaded([2], [3]).tolist()) == ("scalars", [6])


@sample(
    "algebra",
    partial(
        clifford.make_algebra, 0, 2, dtype="float64", resource_limits=hf.ResourceLimits(**LIMITS)
    ),
)
def _(algebra):
    assert (algebra.dtype, algebra.resource_limits) == ("float64", hf.ResourceLimits(**LIMITS))
    # The quaternions' ji = -k.
    assert algebra.geometric_product([0, 0, 1, 0], [0, 1, 0, 0]).tolist() == [0, 0, 0, -1]


def records():
    layout = clifford.Layout((3, 0, 1), (0, 2), "canonical")
    rejected = (hf.RejectedKernel("plug-in", "slow", "a reason"),)
    where = "acme.op@1", "plug-in", "fast", hf.BackendKind.CPU_SIMD, "float32"
    return [
        clifford.AlgebraConfig(3, 0, 1, dtype="float64"),
        hf.Assessment(lanes=4, preparation="notes"),
        hf.Explanation(*where, ("a: packed",), 2, 64, rejected, ()),
        hf.OperandRole.output(9),
        hf.Rejected("a reason"),
        hf.TensorContract("float32", (16,), layout=layout, storage="canonical"),
        hf.TraceEvent(*where, 1, 0.5, 0.25, 7, 0, True, False, annotations={"key": "value"}),
        hf.solve,
        tasks.ReductionOp.MAXIMUM,
        tasks.ResourceConfig(max_tasks=3),
    ]


@sample("records", records)
def _(loaded):
    assert loaded == records()


@sample("error", lambda: hf.LinAlgError("it is singular", (1, 2), 3))
def _(error):
    assert (type(error), str(error)) == (hf.LinAlgError, "it is singular")
    assert (error.index, error.pivot) == ((1, 2), 3)


def future():
    with tasks.Runtime() as runtime:
        return runtime.create_future(b"abcd", 3)


@sample("future", future)
def _(loaded):
    assert loaded.get_buffer() == b"abc"


def tuned_plan():
    """Its context names this machine's plug-ins, some by id and one by path."""
    loaded = [each for each in hf.default_context().plugins() if each.loaded]
    by_id = [each.id for each in loaded if each.id == "operations" or each.id.startswith("cpu-")]
    (tiles,) = (each.path for each in hf.Context(plugins=[]).plugins() if each.id == "tiles")
    return hf.ContextBuilder(plugins=by_id).load_plugin(tiles).build().plan(hf.inv, A)


def vendor_plan(manifest):
    context = hf.ContextBuilder().load_plugin(manifest).build()
    return context.plan("veteran.polynomial", REAL, coefficients=[1, 0, 2])


@sample("fused-function", lambda: hf.fuse(user_code.diagonal_sum, ranks=2))
def _(fused):
    assert_right(fused(A), np.trace(A, axis1=1, axis2=2))


@sample("fused-gradient", lambda: hf.fuse(hf.grad(user_code.diagonal_sum), ranks=2))
def _(fused):
    assert_right(fused(REAL), np.eye(4))


@sample("operation-function", lambda: hf.Context(cpu_threads=1).function("hyperfold.trace"))
def _(function):
    assert_right(function(A, offset=1), np.trace(A, 1, axis1=1, axis2=2))


@sample("backend-error", lambda: hf.BackendError("none", operation="eig", reason="unsupported"))
def _(error):
    assert (type(error), str(error)) == (hf.BackendError, "none")
    assert (error.operation, error.reason, error.device) == ("eig", "unsupported", None)
