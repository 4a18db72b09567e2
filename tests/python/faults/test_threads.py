"""32 threads share one object, or race to be the first to use it."""

import functools
import sys

import numpy as np
import pytest

import hyperfold as hf
import workloads
from isolation import isolated
from workloads import DOMINANT, RIGHT_SIDE, SQUARE, WORKLOADS, A, together

THREADS = 32


@pytest.fixture(params=["cpu-scalar", "cpu-simd", "cpu-flame"])
def backend(request):
    built = {each.folder for each in hf.default_context().plugins() if each.loaded}
    return request.param if request.param in built else "cpu-scalar"


def switch_often():
    sys.setswitchinterval(1e-5)


@isolated
def test_a_new_context_serves_them_all_at_once(backend):
    switch_often()
    context = workloads.build(backend, cpu_threads=3)
    found = set()

    def work(first):
        found.add(hf.eig(A[:48, :48], context=context).eigenvectors.tobytes())
        for each in (WORKLOADS * 2)[first % len(WORKLOADS) :][:4]:
            each(context)

    together(*(functools.partial(work, thread) for thread in range(THREADS)))
    assert found == {hf.eig(A[:48, :48], context=context).eigenvectors.tobytes()}


@isolated
def test_they_race_for_the_default_context_and_the_lazy_imports():
    switch_often()
    contexts = set()

    def work(function):
        function(None if function in on_default else hf.default_context())
        contexts.add(hf.default_context())

    on_default = [workloads.multiply, workloads.factor, workloads.use_an_algebra]
    functions = [each for each in WORKLOADS if each is not workloads.call_back] * 3
    together(*(functools.partial(work, function) for function in functions[:THREADS]))
    assert len(contexts) == 1


@isolated
def test_they_share_a_plan_a_factor_and_an_algebra():
    switch_often()
    context = hf.Context(cpu_threads=3)
    plan, factor = context.plan(hf.matmul, A, A), hf.lu_factor(DOMINANT, context=context)
    algebra = hf.clifford.make_algebra(3, context=context)
    vectors = algebra.layout((1,))

    def work(scale):
        for _ in range(4):
            x, y = [scale, 2 * scale, 3 * scale], [4, 5, 6]
            product = algebra.geometric_product(x, y, left=vectors, right=vectors)
            assert product.tolist() == [32 * scale, -3 * scale, -6 * scale, -3 * scale]
            assert np.array_equal(plan(scale * A, A), scale * SQUARE)
            assert np.allclose(factor.solve(scale * RIGHT_SIDE), scale * A)

    together(*(functools.partial(work, scale) for scale in range(THREADS)))


@isolated
def test_they_mix_native_and_python_submissions():
    switch_often()
    context = workloads.build()

    def work():
        kept = []
        for _ in range(6):
            bindings = workloads.product_bindings(A[0], A[1], np.empty(96))
            kept.append(context.submit("hyperfold.add", bindings))
            workloads.call_back(context)
            assert kept[-1].done()
            assert np.array_equal(kept[-1].wait(), A[0] + A[1])

    together(*[work] * THREADS)
