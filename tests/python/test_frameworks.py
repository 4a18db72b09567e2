import sys

import numpy as np
import pytest
import torch

import hyperfold as hf
from support import context_of, positive_definite, random


class Producer:
    """An array known only through DLPack, in its current form or the one before versions."""

    def __init__(self, array, versioned=True, device=1):
        self.array, self.versioned, self.device = array, versioned, device

    def __dlpack__(self, **options):
        if options and not self.versioned:
            raise TypeError("unexpected keyword argument")
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device, 0


def test_tensors_in_give_tensors_out(dtype):
    a = positive_definite((2, 4, 4), dtype)
    tensor = torch.from_numpy(a)
    for function in hf.inv, hf.sum, hf.eigh, hf.svd, hf.slogdet, hf.is_hermitian, hf.expm, hf.norm:
        result, expected = function(tensor, copy=False), function(a)
        for found, wanted in zip(
            *((result, expected) if isinstance(result, tuple) else ([result], [expected])),
            strict=True,
        ):
            np.testing.assert_array_equal(found.numpy(), wanted, strict=True)
    assert isinstance(hf.lu_factor(tensor).solve([1, 2, 3, 4]), torch.Tensor)
    assert isinstance(hf.cho_factor(tensor[0]).update(tensor[0, 0]).rcond(), torch.Tensor)
    assert hf.lstsq(tensor[0], tensor[0, 0]).residuals.shape == (0,)
    assert torch.equal(hf.eye(2, like=tensor), torch.eye(2, dtype=tensor.dtype))


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_half_tensors(half):
    a = torch.from_numpy(random((40, 40))).to(half)
    assert torch.equal(hf.scale(a.T, 3), a.T * 3)
    assert hf.matmul(a, a, compute_dtype=torch.float32).dtype == half
    assert hf.svdvals(a).dtype == torch.float32


@pytest.mark.parametrize("factorise", [hf.lu_factor, hf.cho_factor])
def test_a_factor_follows_its_tensors_when_their_memory_moves(factorise):
    a = torch.from_numpy(positive_definite((30, 30), "float64"))
    factor = factorise(a)
    expected = factor.solve(a[0])
    names = ["factors", "pivots", "swaps"] if factorise is hf.lu_factor else ["lower"]
    parts = [getattr(factor, name) for name in names]
    for part in parts:
        part.share_memory_()
    reused = [torch.full_like(part, 7) for part in parts for _ in range(4)]
    assert torch.equal(factor.solve(a[0]), expected)
    del reused
    # Only the memory that the tensor has now can show this.
    parts[0].zero_()
    with pytest.raises(hf.LinAlgError):
        factor.solve(a[0])

    factor = factorise(a)
    (factor.factors if factorise is hf.lu_factor else factor.lower).resize_(90, 80)
    assert factor.shape == (90, 80)
    with pytest.raises(ValueError, match="expected a square matrix"):
        factor.inv()


@pytest.mark.parametrize("factorise", [hf.lu_factor, hf.cho_factor])
def test_a_factor_of_another_framework_advises_converting_the_operand(factorise):
    with pytest.raises(TypeError, match=r"but the factor is not; pass b\.numpy\(\)$"):
        factorise(np.eye(2)).solve(torch.ones(2))
    with pytest.raises(TypeError, match=r"but b is not; pass torch\.as_tensor\(b\)$"):
        factorise(torch.eye(2)).solve(np.ones(2))


@pytest.mark.parametrize("kind", [torch.bfloat16, torch.float64, torch.complex64])
def test_a_list_of_tensors_is_a_tensor(kind):
    rows = torch.from_numpy(random((2, 3), "complex64" if kind.is_complex else "float32")).to(kind)
    for operand, expected in (
        (list(rows.conj()), rows.conj()),
        ([[1, rows[0, 0]]], torch.tensor([[1, rows[0, 0].item()]], dtype=kind)),
    ):
        result = hf.scale(operand, 2)
        assert result.dtype == kind
        assert torch.equal(result, 2 * expected)


def test_a_lazy_conjugate(context):
    assert hf.scale(torch.tensor([3 + 4j]).conj(), 2, context=context).tolist() == [6 - 8j]


def test_every_kind_of_function_honours_lazy_views(context):
    a = torch.from_numpy(random((4, 4), "complex128"))
    functions = [
        hf.sum,
        hf.sqrt,
        hf.conjugate,
        hf.adjoint,
        hf.inv,
        hf.det,
        hf.expm,
        hf.trace,
        hf.is_hermitian,
        lambda x, **options: hf.qr(x, "r", **options),
        lambda x, **options: hf.matmul(x, x, adjoint_b=True, **options),
        lambda x, **options: hf.kron(x, x, **options),
        lambda x, **options: hf.matrix_power(x, 1, **options),
        lambda x, **options: hf.solve_triangular(x, x, trans="C", **options),
        lambda x, **options: hf.partial_transpose(x, (2, 2), 0, **options),
    ]
    for lazy in a.conj(), a.mH, a.conj().imag:
        assert lazy.is_conj() or lazy.is_neg()
        for function in functions:
            torch.testing.assert_close(
                function(lazy, context=context),
                function(lazy.resolve_conj().resolve_neg(), context=context),
                equal_nan=True,
            )


def test_out_is_written_in_place_and_autograd_hears_of_it():
    x, out = torch.ones(3), torch.zeros(3)
    version = out._version
    assert hf.add(x, x, out=out) is out
    assert out.tolist() == [2, 2, 2]
    assert out._version > version
    # It shares memory with the input only if that was borrowed and not copied.
    with pytest.raises(ValueError, match="out overlaps x"):
        hf.add(x, 1, out=x)


class Subclass(torch.Tensor):
    """Takes the general route, as every tensor does in a PyTorch without DLPack's C table."""


@pytest.mark.parametrize(
    "kind", [torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.complex64]
)
def test_plain_tensors_and_subclasses_give_the_same_results(kind):
    a = torch.from_numpy(random((3, 4, 6), "complex64" if kind.is_complex else "float64")).to(kind)
    for x in a, a.mH, a[1:, ::2, 1:], a[0, 0].expand(2, 6), a[0, 0, 0], a[:0]:
        for function in (
            lambda x: hf.add(x, x),
            lambda x: hf.multiply(x, 0.1),
            lambda x: hf.multiply(2j, x) if kind.itemsize > 2 else hf.sum(x),
            lambda x: hf.add(x, torch.ones((), dtype=torch.float64)),
        ):
            found, expected = function(x), function(x.as_subclass(Subclass))
            assert type(found) is torch.Tensor
            torch.testing.assert_close(found, expected, rtol=0, atol=0)


def test_a_result_is_an_ordinary_host_tensor_whatever_the_defaults():
    x = torch.ones(2)
    references = sys.getrefcount(x)
    with torch.device("meta"):
        result = hf.add(x, x)
    assert sys.getrefcount(x) == references
    assert result.resize_(1000)[:2].tolist() == [2, 2]


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda t: hf.sqrt(t, out=t.clone().requires_grad_()), TypeError, "out requires grad"),
        (
            lambda t: hf.sqrt([[t, t.clone().requires_grad_()]]),
            TypeError,
            r"x\[0\]\[1\] requires grad",
        ),
        (lambda t: hf.add([t], np.ones(2)), TypeError, r"x\[0\] is a PyTorch tensor but y is not"),
        (lambda t: hf.sqrt([t, np.ones(2)]), TypeError, r"but x\[1\] is not"),
        (lambda t: hf.sqrt(t.long()), TypeError, r"x is torch.int64.*x\.to\(torch\.float64\)"),
        (lambda t: hf.sqrt(t.to_sparse()), TypeError, r"sparse.*x\.to_dense\(\)"),
        (lambda t: hf.sqrt(t.to_mkldnn()), TypeError, r"x\.to_dense\(\)"),
        (lambda t: hf.sqrt(t.to(torch.float8_e5m2)), TypeError, "x is torch.float8_e5m2"),
        (lambda t: hf.sqrt(t[:1].expand(1 << 58)), MemoryError, "cannot allocate a float32"),
        (lambda t: hf.sqrt(t.to("meta")), hf.BackendError, "meta device"),
        (lambda t: hf.add(t, np.ones(2)), TypeError, "x is a PyTorch tensor but y is not"),
        (lambda t: hf.sqrt(t, out=np.ones(2, np.float32)), TypeError, "expected a torch.Tensor"),
        (lambda t: hf.sqrt(t.numpy(), out=t), TypeError, "expected a numpy.ndarray"),
        (lambda t: hf.sqrt(t + 0j, out=(t + 0j).conj()), ValueError, "conjugated view"),
        (lambda t: hf.sqrt((t + 0j).conj().imag, copy=False), ValueError, "lazily negated"),
        (
            lambda t: hf.sqrt(Producer(t, device=2), context=context_of("cpu-scalar")),
            hf.BackendError,
            "x is on CUDA device 0, but no loaded plug-in",
        ),
        (lambda t: hf.sqrt(Producer(t, device=10)), hf.BackendError, "device of DLPack type 10"),
        (lambda t: hf.sqrt(Producer(np.ones(2, np.int64))), TypeError, "x is int64"),
        (lambda t: hf.sqrt(Producer(np.ones(2, np.uint8))), TypeError, "x: its DLPack type"),
    ],
)
def test_what_cannot_be_used_is_refused_with_a_remedy(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt(torch.ones(2))


@pytest.mark.parametrize("versioned", [False, True])
def test_any_dlpack_producer_is_borrowed_and_released(versioned):
    a = random((5, 6))[::2, 1:4]
    references = sys.getrefcount(a)
    np.testing.assert_array_equal(
        hf.inv(Producer(a, versioned), copy=False), hf.inv(a), strict=True
    )
    assert sys.getrefcount(a) == references
    whole = np.ones(3)
    with pytest.raises(ValueError, match="out overlaps x"):
        hf.sqrt(Producer(whole, versioned), out=whole)


def test_other_libraries_keywords_are_accepted():
    x = np.ones((2, 2))
    assert np.array_equal(hf.add(left=x, right=x), hf.scale(value=x, scalar=2))
    assert np.array_equal(hf.matvec(matrix=x, vector=x[0]), hf.divide(x[0], scalar=0.5))
    with pytest.raises(TypeError, match="multiple values for x"):
        hf.add(x=x, left=x)
