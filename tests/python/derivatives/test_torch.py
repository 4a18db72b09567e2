"""Autograd, autocast, `torch.compile` and `torch.export`."""

import io
import weakref

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad

import hyperfold as hf
import hyperfold.torch
from hyperfold._functions.record import FUNCTIONS
from pages import ROOT
from support import positive_definite, random, run_python

A = torch.from_numpy(positive_definite((5, 3, 3), "float64"))
B = torch.from_numpy(random((5, 3, 2)))
CONTEXT = hf.Context(cpu_threads=1)
GRADIENT = hf.grad(hf.det)
PRODUCT = hf.torch.make_algebra(1, dtype="float64").plan_product()


@hf.fuse(ranks=(2, 2))
def residual(a, b, weight=1):
    return {"x": np.linalg.solve(a, b) * weight, "size": np.log(np.linalg.det(a))}


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.shift = torch.nn.Parameter(torch.eye(3, dtype=torch.float64))

    @hf.fuse(ranks=(2,))
    def squared(self, a):
        return a @ a

    def forward(self, a, b):
        return hf.matmul(hf.logm(self.squared(a + self.shift), hermitian=True), b)


CALLS = {
    "plain": lambda a, b: hf.solve(a, b),
    "a named tuple": lambda a, b: hf.eigh(a).eigenvalues[..., None] * b,
    "options": lambda a, b: hf.sum(hf.solve_triangular(a, b, lower=True, trans="T"), axis=(0, 2)),
    "a number": lambda a, b: hf.scale(a, 2.5) @ b,
    "a context": lambda a, b: hf.solve(a, b, context=CONTEXT, errors="nan"),
    "LU": lambda a, b: hf.lu_factor(a).solve(b),
    "Cholesky": lambda a, b: hf.cho_factor(a).update(b[..., 0]).logdet(),
    "fused": lambda a, b: (found := residual(a, b, weight=3))["x"] + found["size"][:, None, None],
    "a method": Model(),
    "an algebra": lambda a, b: PRODUCT(a[..., :2], b),
    "a gradient": lambda a, b: GRADIENT(a[0]) @ b,
    "mapped": lambda a, b: torch.vmap(hf.solve)(a, b[..., 0]),
}


def with_gradients(function, *operands):
    operands = [x.clone().requires_grad_() for x in operands]
    result = function(*operands)
    return result, torch.autograd.grad(result.sin().sum(), operands)


@pytest.mark.parametrize("name", CALLS)
def test_a_compiled_call_is_one_graph(name):
    torch.compiler.reset()
    compiled = torch.compile(CALLS[name], fullgraph=True, backend="aot_eager")
    # The second length makes it compile again, for any length.
    for count in 5, 4:
        a, b = A[:count], B[:count]
        torch.testing.assert_close(
            with_gradients(compiled, a, b), with_gradients(CALLS[name], a, b)
        )
    torch.testing.assert_close(compiled(A, B), CALLS[name](A, B))


def test_inductor_needs_only_the_two_imports():
    code = """if 1:
        import sys, hyperfold as hf
        assert not {"torch", "jax"} & sys.modules.keys()
        import torch
        a = (2 * torch.eye(2)).requires_grad_()
        torch.compile(lambda a: hf.det(hf.sqrtm(a)), fullgraph=True)(a).backward()
        torch.testing.assert_close(a.grad, torch.eye(2) / 2)
    """
    result = run_python("-c", code)
    assert result.returncode == 0, result.stderr


def test_a_compiled_function_does_not_outlive_its_constants():
    weights = np.ones(2)
    fused = hf.fuse(lambda x: x @ weights, ranks=(1,))
    compiled = torch.compile(lambda x: fused(x), fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(compiled(B), B.sum(-1))
    weights[0] = 0
    with pytest.raises(RuntimeError, match=r"has changed since torch\.compile"):
        compiled(B)
    torch.compiler.reset()
    torch.testing.assert_close(compiled(B), B[..., 1])


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_module_takes_any_stack_and_differentiates(strict):
    model, count = Model(), torch.export.Dim("count")
    exported = torch.export.export(model, (A, B), dynamic_shapes=[{0: count}] * 2, strict=strict)
    a, b = A[:3], B[:3]
    torch.testing.assert_close(with_gradients(exported.module(), a, b), with_gradients(model, a, b))


def test_an_exported_module_runs_in_another_process(tmp_path):
    model, file = Model(), io.BytesIO()
    torch.export.save(torch.export.export(model, (A, B)), file)
    torch.save((file.getvalue(), A, B, model(A, B).detach()), tmp_path / "saved")
    code = """if 1:
        import io, sys, torch, hyperfold.torch
        stored, a, b, expected = torch.load(sys.argv[1])
        result = torch.export.load(io.BytesIO(stored)).module()(a, b)
        torch.testing.assert_close(result.detach(), expected)
        result.sum().backward()
    """
    assert "exported by another process" in run_python("-c", code, tmp_path / "saved").stderr


@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
def test_forward_mode_inside_a_compiled_function(backend):
    def with_duals(a):
        with forward_ad.dual_level():
            return forward_ad.unpack_dual(hf.inv(forward_ad.make_dual(a, 1 * a))).tangent

    for function in with_duals, lambda a: torch.func.jvp(hf.inv, (a,), (1 * a,))[1]:
        compiled = torch.compile(function, fullgraph=True, backend=backend)
        torch.testing.assert_close(compiled(A), -A.inverse())


def test_an_explanation_leaves_later_calls_alone():
    a, context = A.clone().requires_grad_(), hf.Context(cpu_threads=1)
    assert context.explain(hf.inv, a).operation == context.explain(hf.inv, A).operation
    torch.testing.assert_close(hf.inv(a, context=context), A.inverse())


def test_a_shared_matrix_whose_repeats_no_buffer_could_hold():
    a = torch.eye(512, requires_grad=True)
    x = torch.ones(20_000, 512, requires_grad=True)
    hf.matvec(a, x).sum().backward()
    assert (a.grad == 20_000).all()
    assert (x.grad == 1).all()


@pytest.mark.parametrize("shape", [(0, 0), (2, 0, 0), (0, 3, 3)])
def test_empty_operands(shape):
    for function in hf.inv, hf.det, hf.eigvals, hf.svdvals, hf.logm, hf.nearest_rotation:
        a = torch.ones(shape, requires_grad=True)
        assert torch.autograd.grad(function(a).abs().sum(), a)[0].shape == shape


def test_a_fused_function_is_one_node_with_one_kernel_behind_it():
    a = A.clone().requires_grad_()
    x = residual(a, B)["x"]
    assert [type(node).__name__ for node, _ in x.grad_fn.next_functions if node] == [
        "AccumulateGrad"
    ]
    with hf.default_context().trace() as trace:
        x.backward(B)
    assert [event.depth for event in trace].count(0) == 1


def test_autocast_hands_on_halves():
    layer, a = torch.nn.Linear(3, 3, bias=False), A.float()
    layer.weight.data = B[0].float() @ B[1].float().T / 16

    def loss():
        return hf.det(hf.add(layer(a), 4 * torch.eye(3))).log().sum()

    (expected,) = torch.autograd.grad(loss(), layer.weight)
    with torch.autocast("cpu"):
        found = loss()
        assert hf.scale(layer(a), 2.0).dtype == torch.bfloat16
        torch.testing.assert_close(hf.matmul(a, a), (A @ A).float())
    error = torch.autograd.grad(found, layer.weight)[0] - expected
    assert error.norm() <= 4 * torch.finfo(torch.bfloat16).eps * expected.norm()


def test_results_are_the_same_with_and_without_a_gradient():
    for function in hf.inv, hf.expm, hf.norm, lambda a: hf.svd(a).U:
        assert torch.equal(function(A.clone().requires_grad_()), function(A))
    with torch.no_grad():
        assert not hf.inv(torch.nn.Parameter(A)).requires_grad


def test_a_result_that_backward_does_not_read_may_change_in_place():
    a = A.clone().requires_grad_()
    hf.matmul(hf.scale(a.permute(2, 1, 0), 1).mul_(1).permute(2, 1, 0), B).mul_(2).sum().backward()
    torch.testing.assert_close(a.grad, 2 * torch.ones_like(B) @ B.mT)


def test_a_failed_item_has_a_gradient_of_nan_and_the_others_keep_theirs():
    a = torch.stack([2 * torch.eye(2), torch.zeros(2, 2)]).requires_grad_()
    with pytest.raises(hf.LinAlgError) as caught:
        hf.inv(a)
    assert caught.value.index == (1,)
    hf.inv(a, errors="nan").sum().backward()
    assert (a.grad[0] == -0.25).all()
    assert a.grad[1].isnan().all()


def test_a_derivative_of_zero_is_a_gradient_too():
    x = B.clone().requires_grad_()
    (gradient,) = torch.autograd.grad(hf.vector_norm(x, axis=-1, ord=0).sum(), x)
    assert torch.equal(gradient, 0 * B)


def test_a_function_without_a_derivative_can_be_watched():
    a = A.clone().requires_grad_()
    factor = hf.lu_factor(a)
    assert (factor.rcond() > 0).all()
    factor.logdet().sum().backward()
    torch.testing.assert_close(a.grad, A.inverse().mT)


def test_a_plan_differentiates_and_still_checks():
    a = A.clone().requires_grad_()
    for function in hf.inv, lambda a, **more: hf.norm(a, axis=-1, **more):
        plan = CONTEXT.plan(hf.inv, a) if function is hf.inv else CONTEXT.plan(hf.norm, a, axis=-1)
        torch.testing.assert_close(with_gradients(plan, A), with_gradients(function, A))
        with pytest.raises(TypeError, match="float32"):
            plan(a.float())


def test_dual_tensors():
    with forward_ad.dual_level():
        result = residual(forward_ad.make_dual(A, A), B)
        tangents = {name: forward_ad.unpack_dual(x).tangent for name, x in result.items()}
    torch.testing.assert_close(tangents, {"x": -A.inverse() @ B, "size": 3 + 0 * A[:, 0, 0]})


@pytest.mark.filterwarnings("ignore:Attempted to insert a get_attr")  # It does so for any function.
def test_linearize_records_the_kernels():
    _, slope = torch.func.linearize(hf.inv, A)
    torch.testing.assert_close(slope(A), -A.inverse())


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda a: hf.inv(a, out=torch.empty_like(a)), "would miss a write to out"),
        (lambda a: residual(a, B, out={"x": B.clone(), "size": B[:, 0, 0]}), "would miss a write"),
        (lambda a: hf.sum([a, a]), "requires grad"),
        (lambda a: hf.fuse(lambda x: hf.matmul(a[0], x), ranks=(2,))(B), "requires grad"),
        (lambda a: CONTEXT.plan(residual, A, B)(a, B), "call the fused function"),
        (lambda a: hf.pack_complex32(a), "no derivative"),
    ],
)
def test_what_would_lose_a_gradient_is_refused(attempt, message):
    with pytest.raises(TypeError, match=message):
        attempt(A.clone().requires_grad_())


def test_every_function_can_be_weakly_referenced():
    for function in *FUNCTIONS.values(), residual, hf.grad, hf.grad(hf.det):
        assert weakref.ref(function)() is function


def test_the_example_confirms_its_own_answer():
    result = run_python(ROOT / "examples/covariance_classifier.py")
    assert (result.returncode, result.stderr) == (0, "")


def test_a_context_is_freed_as_soon_as_it_is_dropped():
    context = hf.Context(cpu_threads=1)
    hf.inv(A.clone().requires_grad_(), context=context).sum().backward()
    reference = weakref.ref(context)
    del context
    assert reference() is None
