"""Plans as PyTorch modules, and their derivatives."""

import copy
import io
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.autograd import gradcheck, gradgradcheck

import blades
import hyperfold as hf
from blades import PRODUCTS, UNARIES, Tabulated, layouts, signatures, whole_numbers
from hyperfold.torch import ExecutorRegistry, ResourceLimits, make_algebra
from support import assert_close, random, run_python

EXAMPLES = Path(__file__).parents[3] / "examples"


def operands_of(plan, *batches):
    return [
        torch.from_numpy(random((*batch, *contract.shape), contract.dtype, seed)).requires_grad_()
        for seed, (contract, batch) in enumerate(zip(plan.inputs, batches, strict=True))
    ]


def assert_differentiable_twice(plan, operands):
    assert gradcheck(plan, operands, check_forward_ad=True, fast_mode=True)
    assert gradgradcheck(plan, operands, check_fwd_over_rev=True, fast_mode=True)


class Einsum(torch.nn.Module):
    def __init__(self, table):
        super().__init__()
        self.register_buffer("table", table)

    def forward(self, a, b):
        return torch.einsum("ijk,...i,...j->...k", self.table, a, b)


class TorchTabulated(Tabulated):
    def executor(self, table, dtype):
        return Einsum(torch.tensor(table, dtype=dtype))


def test_a_product_of_vectors():
    algebra = make_algebra(3, 0)
    vectors = algebra.layout((1,))
    product = algebra.plan_product(left=vectors, right=vectors)
    assert isinstance(product, torch.nn.Module)
    assert isinstance(product, hf.PlannedOperation)
    assert product.output.layout.grades == (0, 2)
    assert product(*torch.arange(1.0, 7).reshape(2, 3)).tolist() == [32, -3, -6, -3]
    assert product(torch.ones(5, 1, 3), torch.ones(7, 3)).shape == (5, 7, 4)
    limits = ResourceLimits(max_lanes=512, max_pairs=100_000)
    assert make_algebra(3, resource_limits=limits).resource_limits is limits


@pytest.mark.parametrize("op", PRODUCTS)
@settings(max_examples=8)
@given(signature=signatures(2, 4), pairwise=st.booleans(), data=st.data())
def test_a_products_derivatives(op, signature, pairwise, data):
    algebra = make_algebra(*signature, dtype=torch.float64)
    left, right, output = (data.draw(layouts(algebra, least=1)) for _ in range(3))
    plan = algebra.plan_product(op, left, right, output, pairwise)
    assert_differentiable_twice(plan, operands_of(plan, (2, 1), (3,)))


@given(signature=signatures(), op=st.sampled_from(PRODUCTS), data=st.data())
def test_a_products_jacobian_is_its_table(signature, op, data):
    algebra = make_algebra(*signature)
    left, right, output = (data.draw(layouts(algebra, least=1)) for _ in range(3))
    plan = algebra.plan_product(op, left, right, output)
    a, b = (torch.from_numpy(whole_numbers(contract.shape)) for contract in plan.inputs)
    mixed = torch.func.jacfwd(torch.func.jacrev(plan, 0), 1)(a, b)
    assert np.array_equal(mixed.permute(1, 2, 0), blades.product_table(op, left, right, output))


@settings(max_examples=15)
@given(signature=signatures(1, 4), op=st.sampled_from(UNARIES), data=st.data())
def test_a_unary_operations_derivatives(signature, op, data):
    algebra = make_algebra(*signature, dtype=torch.float64)
    plan = algebra.plan_unary(op, *(data.draw(layouts(algebra, least=1)) for _ in range(2)))
    assert_differentiable_twice(plan, operands_of(plan, (2,)))


@settings(max_examples=25)
@given(signature=signatures(2, 4), data=st.data())
def test_the_sandwichs_derivatives(signature, data):
    algebra = make_algebra(*signature, dtype=torch.float64)
    plan = algebra.plan_sandwich_action(*(data.draw(layouts(algebra, least=1)) for _ in range(3)))
    v, x = operands_of(plan, (2, 1), (3,))
    assert_differentiable_twice(plan, (v, x))
    assert gradcheck(plan, (v.detach(), x), fast_mode=True)
    assert gradcheck(plan, (v, x.detach()), fast_mode=True)


@pytest.mark.parametrize("signature", [(2, 0), (3, 0, 1), (1, 3), (4, 1), (6, 0), (0, 0, 4)])
@pytest.mark.parametrize("storage", ["compact", "canonical"])
def test_the_exponentials_derivative(signature, storage):
    algebra = make_algebra(*signature, dtype=torch.float64)
    plan = algebra.plan_bivector_exp(algebra.layout(2, storage))
    (b,) = operands_of(plan, (2,))
    assert gradcheck(plan, (b,))
    assert gradcheck(plan, (torch.zeros_like(b[0], requires_grad=True),))


def test_a_large_exponential_has_only_a_first_derivative_in_reverse_mode():
    algebra = make_algebra(12, resource_limits=hf.ResourceLimits(*[2**40] * 4))
    plan = algebra.plan_bivector_exp(output=algebra.layout((2,)))
    b = torch.zeros(66, requires_grad=True)
    (gradient,) = torch.autograd.grad(plan(b).sum(), b)
    assert (gradient == 1).all()
    with pytest.raises(NotImplementedError, match="beyond 11 dimensions"):
        torch.func.jvp(plan, (b,), (b,))


def test_a_graph_is_recorded_only_when_needed():
    algebra = make_algebra(2)
    a, b = operands_of(algebra.plan_product(), (), ())
    assert algebra.wedge(a.detach(), b).requires_grad
    assert not algebra.wedge(a.detach(), b.detach()).requires_grad
    for mode in torch.no_grad, torch.inference_mode:
        with mode():
            assert not algebra.wedge(a, b).requires_grad
    changed = a * 2
    result = algebra.wedge(changed, b)
    changed += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


def test_vmap_maps_any_axis():
    plan = make_algebra(2).plan_product()
    a, b = torch.from_numpy(whole_numbers((4, 5))), torch.from_numpy(whole_numbers((3, 4)))
    assert torch.equal(torch.vmap(plan, (1, None))(a, b), plan(a.T[:, None], b))


def test_awkward_tensors_are_read_as_they_are_and_left_so():
    class Marked(torch.Tensor):
        pass

    plan = make_algebra(2).plan_product()
    a = torch.tensor(whole_numbers((3, 4)))
    expected = plan(a, a)
    negated = torch.complex(a, -a).conj().imag
    assert negated.is_neg()
    for same in negated, a.T.contiguous().T, a.as_subclass(Marked), torch.nn.Parameter(a):
        assert torch.equal(plan(same, a), expected)
    assert plan(a[:0], a[0]).shape == (0, 4)
    assert a.resize_(100).shape == (100,)
    # The derivative of sgn is a tensor of zeros that has no memory.
    (b,) = operands_of(make_algebra(2).plan_unary("reverse"), ())
    assert not torch.autograd.grad(plan(b, b).sgn().sum(), b)[0].any()


def test_a_plan_moves_alone_or_with_its_parent():
    algebra = make_algebra(3)
    first, second, third = (algebra.plan_bivector_exp() for _ in range(3))
    model = torch.nn.Sequential(torch.nn.Linear(2, 3), first)
    assert list(model.state_dict()) == ["0.weight", "0.bias"]
    assert model.to(torch.float64)[1] is first
    assert model(torch.ones(2, dtype=torch.float64)).dtype == torch.float64
    assert second.double() is second
    assert [plan.output.dtype for plan in (first, second, third)] == ["float64"] * 2 + ["float32"]
    assert algebra.bivector_exp(torch.ones(3)).dtype == algebra.dtype == torch.float32
    assert second.to("cpu", torch.float32)(torch.ones(3)).dtype == torch.float32
    with pytest.raises(TypeError, match="dtype is float16; expected float32 or float64"):
        third.half()
    assert third(torch.ones(3)).dtype == torch.float32
    assert algebra.to(torch.device("cpu"), torch.float64).dtype == torch.float64


def test_copies_and_pickles_are_independent_modules():
    algebra = make_algebra(3)
    model = torch.nn.Sequential(torch.nn.Linear(2, 3), algebra.plan_bivector_exp()).eval()
    model.algebra = algebra
    model(torch.ones(2)).sum().backward()
    file = io.BytesIO()
    torch.save(model, file)
    file.seek(0)
    for twin in copy.deepcopy(model), torch.load(file, weights_only=False):
        assert not twin[1].training
        assert torch.equal(twin(torch.ones(2)), model(torch.ones(2)))
        twin.double().load_state_dict(model.state_dict())
        assert (twin[1].output.dtype, model[1].output.dtype) == ("float64", "float32")
    assert copy.copy(model[1]).double() is not model[1]
    assert b"hyperfold.torch._" not in pickle.dumps(model)
    assert "PlannedModule(bivector_exp(input=(2,)) -> (0, 2) in Cl(3,0,0), float32)" in repr(model)


def test_a_providers_module_is_differentiated_through_the_boundary():
    provider = TorchTabulated("ours")
    algebra = make_algebra(2, 1, registry=ExecutorRegistry.default().prepend(provider))
    declared = "wedge", algebra.layout(1, "canonical"), None, algebra.layout(2, "canonical"), True
    plan, other = algebra.plan_product(*declared), algebra.plan_product(*declared)
    assert plan.double().provider == "ours"
    assert [(request.dtype, request.device.type) for request, _ in provider.built] == [
        (torch.float32, "cpu"),
        (torch.float64, "cpu"),
    ]
    assert other(*operands_of(other, (1,), (1,))).dtype == torch.float32
    assert not plan.state_dict()
    operands = operands_of(plan, (2,), (3,))
    native = make_algebra(2, 1, dtype="float64").plan_product(*declared)
    assert_close(plan(*operands).detach().numpy(), native(*operands).detach().numpy())
    assert_differentiable_twice(plan, operands)
    assert torch.equal(torch.vmap(plan)(*(x[None] for x in operands))[0], plan(*operands))


def test_a_provider_must_give_a_differentiable_module():
    provider = Tabulated("ours")
    provider.executor = lambda table, dtype: torch.add
    with pytest.raises(TypeError, match=r"expected a torch\.nn\.Module"):
        make_algebra(2, registry=ExecutorRegistry([provider])).plan_product()
    provider = TorchTabulated("ours")
    provider.executor = lambda table, dtype: Detaching()
    plan = make_algebra(2, registry=ExecutorRegistry([provider])).plan_product()
    with pytest.raises(RuntimeError, match="ours's executor detached its result"):
        plan(*operands_of(plan, (), ()))


class Detaching(torch.nn.Module):
    def forward(self, a, b):
        return (a * b).detach()


@pytest.mark.parametrize("pairwise", [False, True])
@pytest.mark.parametrize(
    ("operand", "error", "message"),
    [
        (torch.ones(1, 3), ValueError, r"right has shape \(1, 3\)"),
        (torch.ones(1, 4).double(), TypeError, "right is float64 but the plan is for float32"),
        (torch.ones(1, 4).long(), TypeError, "right is (torch.)?int64"),
        (torch.ones(1, 4).to_sparse(), TypeError, "right is a sparse"),
        (torch.ones(1, 4, device="meta"), hf.BackendError, "right is on the meta device"),
        (np.ones((1, 4), np.float32), TypeError, r"pass torch.as_tensor\(right\)"),
    ],
)
def test_a_wrong_operand_is_named(pairwise, operand, error, message):
    plan = make_algebra(2).plan_product(pairwise=pairwise)
    for requires_grad in False, True:
        with pytest.raises(error, match=message):
            plan(torch.ones(1, 4, requires_grad=requires_grad), operand)


def test_the_numpy_algebra_takes_tensors_but_never_detaches_them():
    algebra = hf.clifford.make_algebra(2)
    a = torch.from_numpy(whole_numbers((3, 4)))
    assert torch.equal(algebra.wedge(a, a, pairwise=True), make_algebra(2).wedge(a[:, None], a))
    assert algebra.reverse(a.requires_grad_()).requires_grad
    with pytest.raises(TypeError, match="takes neither out nor copy"):
        make_algebra(2).reverse(a, out=torch.empty(3, 4))


def test_without_pytorch_the_import_says_what_to_do():
    result = run_python("-c", "import sys; sys.modules['torch'] = None; import hyperfold.torch")
    assert "ModuleNotFoundError: hyperfold.torch needs PyTorch" in result.stderr


def test_the_example_finds_the_rigid_motion(capfd):
    with torch.random.fork_rng():
        runpy.run_path(EXAMPLES / "rigid_motion.py")["main"]()
    assert "RMS residual 0.010" in capfd.readouterr().out


def test_vectorized_autograd_is_pointed_to_torch_func():
    product = make_algebra(2).plan_product()
    with pytest.raises(TypeError, match=r"use torch\.func\.jacrev"):
        torch.autograd.functional.jacobian(lambda x: product(x, x), torch.ones(4), vectorize=True)
