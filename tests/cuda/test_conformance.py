import numpy as np
import pytest
import stand_in

import hyperfold as hf
from hyperfold._conformance import check
from hyperfold._conformance.on_device import on_device, upload
from hyperfold._conformance.runner import CHECKS
from hyperfold._conformance.samples import Samples
from support import positive_definite, random


def test_conformance():
    reports = check("cuda", sizes=[0, 1, 2, 3, 8, 9, 17, 33])
    assert [report.plugin for report in reports] == ["cuda", "cuda-clifford"]
    context = hf.default_context()
    for report in reports:
        assert report.failures == []
        assert set(report.served) == {
            operation.canonical
            for operation in context.operations()
            for kernel in context.describe(operation).implementations
            if kernel.provenance.id == report.plugin
        }
    assert check("cuda-clifford") == reports[1:]


@pytest.mark.parametrize("n", [3, 40])
def test_nothing_is_computed_on_the_host(n):
    context = hf.Context(plugins=["operations", "cpu-scalar", "cuda"])
    for case in CHECKS:
        operands = case.operands(Samples(n, (2,), "complex128"))
        if not case.on_cuda:
            with pytest.raises(hf.BackendError, match=f"{case.name}: .*has no CUDA form"):
                on_device(case.function, 0)(*operands, context=context)
            continue
        with context.trace() as trace:
            on_device(case.function, 0)(*operands, context=context)
        assert {event.backend for event in trace if event.leaf} == {"cuda"}, case.name
        explained = context.explain(on_device(case.function, 0), *operands)
        assert {(leaf.plugin, leaf.cuda_device) for leaf in explained.leaves()} == {("cuda", 0)}


def test_the_operations_with_neither_a_cuda_kernel_nor_a_composition():
    context = hf.Context(plugins=["operations", "cuda"])
    lacking = {
        each.name for each in context.operations() if not context.describe(each).implementations
    }
    assert {name.removeprefix("hyperfold.") for name in lacking} == {
        "balance",
        "qr_pivoted",
        "qr_r_pivoted",
        "schur",
        "share_phase",
        "solve_tridiagonal",
        "triangular_function",
        "triangular_sylvester",
        "triangularise",
    }


def calls_made(name, function, *operands):
    operands = [upload(operand, 0, None) for operand in operands]
    before = stand_in.count(name)
    function(*operands)
    return stand_in.count(name) - before


@pytest.mark.parametrize(
    ("function", "routine"),
    [
        (lambda a: hf.matmul(a, a), "cublasGemmStridedBatchedEx_64"),
        (lambda a: hf.solve(a, a), "cublasDgetrsBatched"),
        (hf.lu_factor, "cublasDgetrfBatched"),
        (lambda a: hf.solve_triangular(a, a), "cublasDtrsmBatched_64"),
        (hf.cholesky, "cusolverDnDpotrfBatched"),
        (hf.qr, "cublasDgeqrfBatched"),
        (hf.eigh, "cusolverDnDsyevjBatched"),
        (hf.svd, "cusolverDnDgesvdjBatched"),
    ],
)
def test_a_stack_is_one_batched_call(function, routine):
    assert calls_made(routine, function, positive_definite((50, 20, 20), "float64")) == 1


def test_broadcasting_and_transposes_take_one_launch():
    x, y = random((30, 1, 20, 4)), random((40, 1, 4))
    for function, operands in (
        (hf.add, (x, y)),
        (hf.kron, (x[0], y[:, 0])),
        (hf.sum, (x[..., ::2, 0].T,)),
    ):
        assert calls_made("cudaLaunchKernel", function, *operands) == 1
    assert calls_made("cudaLaunchKernel", lambda x: hf.sum(x, axis=1), random((40, 5, 40))) == 1


def test_halves_reach_cublas_as_they_are_and_accumulate_in_single_precision():
    a = np.ones((9, 4096), np.float16)
    assert calls_made("cudaLaunchKernel", hf.matmul, a, a.T) == 0
    assert (on_device(hf.matmul, 0)(a, a.T) == 4096).all()


def test_a_few_failures_in_a_long_stack_take_few_launches():
    a = np.tile(np.eye(2), (5000, 1, 1))
    a[[17, 4321]] = 0
    with pytest.raises(hf.LinAlgError) as caught:
        on_device(hf.inv, 0)(a)
    assert (caught.value.index, caught.value.pivot) == ((17,), 0)
    assert calls_made("cudaLaunchKernel", lambda a: hf.inv(a, errors="nan"), a) < 500
    failed = np.isnan(on_device(hf.inv, 0)(a, errors="nan")).all(axis=(1, 2))
    assert np.flatnonzero(failed).tolist() == [17, 4321]
