import gc
import inspect
import pickle
import weakref

import jax
import numpy as np
import pytest
import torch

import hyperfold as hf
import sample_plugin
from extensions import IN0, OUT, context_with, contract, kernel
from support import assert_close, random, run_python

X = random((5, 4))


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vendor")
    return sample_plugin.build(
        folder, "-std=c++20", "-Wl,--no-as-needed", "-lstdc++", source="vendor.cpp"
    )


@pytest.fixture(scope="module")
def vendor(manifest):
    context = hf.ContextBuilder().load_plugin(manifest).build()
    running_sum = context.function("sample.running_sum")
    hf.derivatives.tangent("sample.cube")(lambda y, x, dx, **a: 3 * a["lambda"] * x**2 * dx)
    hf.derivatives.tangent("sample.running_sum@1")(lambda y, x, dx: running_sum(dx))
    hf.derivatives.transpose("sample.running_sum", 0)(
        lambda g, x: running_sum(g[..., ::-1])[..., ::-1]
    )
    return context


def test_it_takes_what_a_built_in_function_does(vendor):
    cube = vendor.function("sample.cube")
    assert str(inspect.signature(cube)).startswith("(x, *, lambda_=1.0, errors='raise', out=None")
    assert_close(cube(X), X**3)
    assert_close(cube(x=X.T, lambda_=np.float32(2), context=None), 2 * X.T**3)
    assert_close(cube(torch.tensor(X)).numpy(), X**3)
    out = np.empty_like(X)
    assert cube(X, out=out, copy=False) is out
    assert vendor.explain(cube, X).plugin == "sample"
    assert_close(vendor.plan(cube, X)(X[0]), X[0] ** 3)
    assert_close(pickle.loads(pickle.dumps(cube))(X), X**3)
    with pytest.raises(TypeError, match=r"^sample\.cube: .* 'power'"):
        cube(X, power=2)
    with pytest.raises(TypeError, match="lambda"):
        cube(X, lambda_="2")
    with pytest.raises(KeyError, match=r"did you mean sample\.cube"):
        vendor.function("sample.cub")


def test_integer_operands_and_factors(vendor):
    places = np.arange(5) % 4
    assert np.array_equal(vendor.function("sample.pick")(X, place=places), X[range(5), places])
    factors = vendor.function("hyperfold.lu_factor")(X[:4])
    assert_close(X[:4] @ vendor.function("hyperfold.lu_solve")(*factors, X[4]), X[4], n=100)


def test_a_python_kernel_needs_out():
    copy = context_with(contract(), kernel(dtype="float64")).function("acme.op")
    assert np.array_equal(copy(X[0], out=np.empty(4)), X[0])
    with pytest.raises(TypeError, match="needs out"):
        copy(X[0])


def test_it_keeps_its_context_alive_and_no_longer():
    context = hf.Context()
    function, alive = context.function("hyperfold.det"), weakref.ref(context)
    del context
    assert function(np.eye(2)) == 1
    gc.disable()
    try:
        del function
        assert alive() is None
    finally:
        gc.enable()


def test_a_fused_function_moves_to_the_context_that_has_the_operation(vendor):
    cube = vendor.function("sample.cube")
    fused = hf.fuse(lambda x: cube(x + 1, lambda_=2).sum(), ranks=1)
    for _ in range(2):
        assert_close(fused(X), 2 * ((X + 1) ** 3).sum(-1), n=10)
    with pytest.raises(hf.BackendError, match=r"sample\.cube@1, which the context"):
        fused(X, context=hf.Context())


def test_its_rules_serve_every_framework(vendor):
    cube, running_sum = map(vendor.function, ["sample.cube", "sample.running_sum"])
    weights = np.arange(4, 0, -1)

    def total(x):
        return running_sum(cube(x, lambda_=2.0)).sum()

    assert_close(hf.grad(hf.fuse(total, ranks=1))(X), 6 * weights * X**2)
    hessian = torch.func.hessian(total)(torch.tensor(X[0]))
    assert_close(hessian.numpy(), np.diag(12 * weights * X[0]))
    with jax.enable_x64():
        assert_close(np.asarray(jax.jit(jax.grad(total))(X)), 6 * weights * X**2)
    with pytest.raises(NotImplementedError, match=r"sample\.cube"):
        hf.grad(hf.fuse(lambda x: vendor.function("sample.cube@2")(x).sum(), ranks=1))(X)


def test_the_default_context_can_be_replaced(vendor):
    original, fused = hf.default_context(), hf.fuse(lambda x: x @ x, ranks=1)
    fused(X)
    stored = pickle.dumps(original)
    with hf.set_default_context(vendor) as inside, vendor.trace() as trace:
        assert inside is vendor is hf.default_context()
        assert pickle.loads(stored) is original
        hf.det(X[:4])
        fused(X)
        x = torch.tensor(X, requires_grad=True)
        y = fused(x)
    assert len([event for event in trace if event.depth == 0]) == 3
    assert hf.default_context() is original
    y.sum().backward()
    assert_close(x.grad.numpy(), 2 * X)
    hf.set_default_context(vendor)
    hf.set_default_context(None)
    assert hf.default_context() is original
    with pytest.raises(TypeError, match="expected a Context"):
        hf.set_default_context("vendor")


def test_a_backend_error_says_what_was_called_and_why():
    bare = hf.Context(plugins=["operations"])
    python = context_with(contract(), kernel(dtype="float32"))
    for name, call in [
        ("matmul", lambda: hf.matmul(X, X.T, context=bare)),
        ("acme.op", lambda: python.execute("acme.op", {IN0: X[0], OUT: np.empty(4)})),
    ]:
        with pytest.raises(hf.BackendError) as raised:
            call()
        error = pickle.loads(pickle.dumps(raised.value))
        assert (error.operation, error.reason, error.device) == (name, "unsupported", None)
    assert contract().id == kernel(dtype="float32").id == hf.OperationId.parse("acme.op")


@pytest.mark.parametrize("imports", ["hyperfold, threadpoolctl", "threadpoolctl, hyperfold"])
def test_threadpoolctl_limits_every_context_until_its_block_ends(imports):
    script = f"""
import numpy, {imports}
a, context = numpy.eye(400), hyperfold.Context(cpu_threads=37)
with threadpoolctl.threadpool_limits(2):
    assert context.explain(hyperfold.matmul, a, a).threads == 2
    with threadpoolctl.threadpool_limits(1, "hyperfold"):
        assert context.effective_cpu_threads == 1
    (ours,) = (each for each in threadpoolctl.threadpool_info() if each["user_api"] == "hyperfold")
    assert (ours["num_threads"], ours["version"]) == (2, hyperfold.__version__)
assert context.effective_cpu_threads == 37
"""
    result = run_python("-c", script)
    assert (result.returncode, result.stderr) == (0, "")
