"""hyperfold.torch.matmul and solve, against finite differences and PyTorch's own."""

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck

import hyperfold as hf
from hyperfold.torch import matmul, solve
from support import context_of

REAL, COMPLEX = torch.float64, torch.complex128
KINDS = pytest.mark.parametrize(
    "kinds", [(REAL, REAL), (COMPLEX, COMPLEX), (REAL, COMPLEX), (COMPLEX, REAL)], ids=str
)
PRODUCTS = [
    ((2, 3), (3, 4)),
    ((3,), (3,)),
    ((3,), (2, 3, 2)),
    ((2, 2, 3), (3,)),
    ((4, 2, 3), (3, 2)),
    ((2, 1, 2, 3), (3, 3, 1)),
    ((1, 1, 2, 3), (3, 2)),
    ((2, 0), (0, 3)),
    ((0, 2, 3), (1, 3, 2)),
]
SYSTEMS = [
    ((3, 3), (3, 2)),
    ((3, 3), (3,)),
    ((3, 3, 3), (3,)),
    ((3, 3), (2, 3, 1)),
    ((2, 1, 2, 2), (3, 2, 1)),
    ((17, 17), (2, 17, 2)),
    ((2, 17, 17), (17,)),
    ((0, 2, 2), (2, 1)),
]


def operands(shapes, kinds, diagonal=0):
    generator = torch.Generator().manual_seed(0)
    a, b = (
        torch.randn(shape, dtype=kind, generator=generator)
        for shape, kind in zip(shapes, kinds, strict=True)
    )
    if diagonal:
        # Rolling the rows makes the elimination pivot.
        a = (a + diagonal * torch.eye(a.shape[-1], dtype=a.dtype)).roll(1, -2)
    return a.requires_grad_(), b.requires_grad_()


def widened(function):
    def reference(a, b):
        kind = torch.promote_types(a.dtype, b.dtype)
        return function(a.to(kind), b.to(kind))

    return reference


def their_solve(a, b):
    """Without PyTorch's guess that some matrices are stacks of vectors."""
    return (torch.linalg.inv(a) @ b[:, None])[..., 0] if b.ndim == 1 else torch.linalg.inv(a) @ b


def derivatives(function, inputs, orders=3):
    """The result, and the gradients of a nonlinear measure of each order in turn."""
    found = latest = [function(*inputs)]
    for _ in range(orders):
        measure = sum((x * x.conj()).real.sum().add(1).log() + x.real.sum() for x in latest)
        latest = torch.autograd.grad(measure, inputs, create_graph=True)
        found = [*found, *latest]
    return found


def check(function, reference, inputs):
    torch.testing.assert_close(
        derivatives(function, inputs), derivatives(reference, inputs), rtol=1e-10, atol=1e-10
    )
    if all(x.numel() for x in inputs):
        assert gradcheck(function, inputs, fast_mode=True, check_forward_ad=True)
        assert gradgradcheck(function, inputs, fast_mode=True, check_fwd_over_rev=True)


@KINDS
@pytest.mark.parametrize("shapes", PRODUCTS, ids=str)
def test_products_differentiate(shapes, kinds):
    check(matmul, widened(torch.matmul), operands(shapes, kinds))


@KINDS
@pytest.mark.parametrize("shapes", SYSTEMS, ids=str)
def test_systems_differentiate(shapes, kinds):
    check(solve, widened(their_solve), operands(shapes, kinds, diagonal=10))


@pytest.mark.parametrize(
    ("ours", "theirs", "shapes"),
    [(matmul, torch.matmul, shapes) for shapes in PRODUCTS[:6]]
    + [(solve, their_solve, shapes) for shapes in (*SYSTEMS[:5], ((17, 17), (17,)))],
)
def test_function_transforms(ours, theirs, shapes):
    a, b = operands(shapes, (REAL, REAL), diagonal=10 * (ours is solve))
    many_a, many_b = torch.stack([a, 2 * a], 1), torch.stack([b, b + 1])

    def transformed(function):
        return [
            torch.func.vmap(function, (1, 0))(many_a, many_b),
            torch.func.vmap(function, (1, None))(many_a, b),
            torch.func.vmap(function, (None, 0))(a, many_b),
            torch.func.jacrev(function, (0, 1))(a, b),
            torch.func.hessian(lambda a, b: function(a, b).sin().sum(), (0, 1))(a, b),
        ]

    torch.testing.assert_close(transformed(ours), transformed(theirs))


@pytest.mark.parametrize("flags", [(True, False), (False, True), (True, True)])
@pytest.mark.parametrize("shapes", [((2, 3, 3), (3, 3)), ((3,), (3, 3)), ((3,), (3,))], ids=str)
def test_adjoint_flags(shapes, flags):
    def reference(*inputs):
        a, b = (
            (x.mH if x.ndim > 1 else x.conj()) if flag else x
            for x, flag in zip(inputs, flags, strict=True)
        )
        return a @ b

    check(lambda a, b: matmul(a, b, *flags), reference, operands(shapes, (COMPLEX, COMPLEX)))


@pytest.mark.parametrize("n", [3, 17])
@pytest.mark.parametrize(("ours", "theirs"), [(matmul, torch.matmul), (solve, their_solve)])
def test_lazy_views(ours, theirs, n):
    inputs = operands(((n, n), (n, 2)), (COMPLEX, COMPLEX), diagonal=10 + 10j)
    for view in torch.conj, lambda x: x.conj().imag:
        torch.testing.assert_close(
            *(
                derivatives(lambda a, b, f=f, view=view: f(view(a).mT, view(b)).conj(), inputs)
                for f in (ours, theirs)
            )
        )


@pytest.mark.parametrize("narrow", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(("ours", "theirs"), [(matmul, torch.matmul), (solve, their_solve)])
def test_a_narrow_operand_costs_the_wide_one_no_digits(ours, theirs, narrow):
    inputs = operands(((20, 20), (20, 2)), (narrow, REAL), diagonal=10)
    found, expected = (derivatives(f, inputs, 1) for f in (ours, widened(theirs)))
    torch.testing.assert_close(found[1], expected[1])
    torch.testing.assert_close(found[::2], expected[::2], rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("function", [matmul, solve])
def test_a_gradient_that_is_zero_without_memory(function):
    inputs = operands(((2, 2), (2, 2)), (REAL, REAL), diagonal=10)
    gradients = torch.autograd.grad(function(*inputs).sgn().sum(), inputs)
    assert [gradient.tolist() for gradient in gradients] == [[[0, 0], [0, 0]]] * 2


STEPS = "hyperfold.matmul", "hyperfold.lu_"


def operations_of_a_step(function, a, b):
    context = context_of("cpu-scalar")
    with context.trace() as trace:
        function(a, b, context=context).sum().backward()
    return [
        event.operation[len("hyperfold.") : -2]
        for event in trace
        if event.operation.startswith(STEPS)
    ]


def test_the_context_runs_just_the_derivatives_that_are_needed():
    a, b = operands(((20, 20), (20, 2)), (REAL, REAL), diagonal=10)
    assert operations_of_a_step(matmul, a, b) == ["matmul"] * 3
    assert operations_of_a_step(matmul, a.detach(), b) == ["matmul"] * 2
    assert operations_of_a_step(solve, a, b) == ["lu_factor", "lu_solve"] * 2 + ["matmul"]
    assert operations_of_a_step(solve, a.detach(), b) == ["lu_factor", "lu_solve"] * 2


def test_a_shared_matrix_gets_its_gradient_without_a_copy_for_each_use():
    rows, shared = operands(((50, 1, 30), (30, 40)), (REAL, REAL))
    total = matmul(rows.detach(), shared).sum()
    with hf.default_context().trace() as trace:
        total.backward()
    assert [event.batch for event in trace if event.operation.startswith(STEPS)] == [1]


@pytest.mark.parametrize("function", [matmul, solve])
def test_an_overwritten_operand_is_noticed(function):
    a, b = operands(((2, 2), (2, 2)), (REAL, REAL))
    a = a.detach()
    result = function(a, b)
    hf.add(b.detach(), 1, out=a)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


@pytest.mark.parametrize("n", [2, 20])
@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (
            lambda t: solve(t.detach().numpy(), t),
            TypeError,
            r"solve: b is a PyTorch tensor.*torch\.as_tensor\(a\)",
        ),
        (lambda t: matmul(t, t[1:]), ValueError, "matmul: b has"),
        (lambda t: matmul(t[0, 0], t, True), ValueError, "matmul: a has"),
        (lambda t: matmul(t, t, "yes"), TypeError, "adjoint_a is 'yes'"),
        (lambda t: matmul(t, t, context=3), TypeError, "context"),
        (lambda t: solve(t, t[1:]), ValueError, "solve: b has"),
        (lambda t: solve(t[1:], t), ValueError, "solve: a .*square"),
        (lambda t: solve(t, t.long()), TypeError, "solve: b is torch.int64"),
        (lambda t: solve(t.to_sparse(), t), TypeError, "solve: a is a sparse"),
        (
            lambda t: torch.func.vmap(solve)(t, t),
            ValueError,
            r"solve: a has shape \(\d+,\); expected",
        ),
        (lambda t: solve(0 * t, t), hf.LinAlgError, "solve: .*singular"),
    ],
)
def test_bad_input_is_named(attempt, error, message, n):
    with pytest.raises(error, match=message):
        attempt(torch.eye(n, requires_grad=True))
