"""Each way of using a context, as a function that checks its own result.

Importing this makes no call and loads none of the package's lazy modules.
"""

import contextlib
import pickle
import threading

import numpy as np

import hyperfold as hf

# Small integers, whose products are exact. NumPy multiplies integers without its BLAS.
INTEGERS = np.arange(96 * 96).reshape(96, 96) ** 2 % 11 - 5
A = INTEGERS.astype(float)
SQUARE = INTEGERS @ INTEGERS
DOMINANT = A + A.T + 1000 * np.eye(96)
RIGHT_SIDE = (DOMINANT.astype(int) @ INTEGERS).astype(float)


def build(backend=None, **options):
    """A context with the Python operation acme.op, which copies a vector."""
    import extensions

    if backend is not None:
        options["plugins"] = ["operations", "cpu-scalar", "clifford", backend]
    return extensions.context_with(extensions.contract(), extensions.kernel(), **options)


def product_bindings(a, b, out):
    return {hf.OperandRole.INPUT_0: a, hf.OperandRole.INPUT_1: b, hf.OperandRole.OUTPUT: out}


def multiply(context):
    assert np.array_equal(hf.matmul(A, A, context=context), SQUARE)


def factor(context):
    assert np.allclose(hf.lu_factor(DOMINANT, context=context).solve(RIGHT_SIDE), A)
    assert np.allclose(hf.cho_factor(DOMINANT, context=context).solve(RIGHT_SIDE), A)


def decompose(context):
    a = A[:48, :48]
    values, vectors = hf.eig(a, context=context)
    assert np.allclose(np.einsum("ij,jk", a, vectors), vectors * values)


def convert(context):
    """Operands that the bindings hand to Python code before they can be used."""
    swapped = A[0].astype(">f8")
    assert np.array_equal(hf.add(swapped, A[1].tolist(), context=context), A[0] + A[1])


def fail(context):
    with contextlib.suppress(hf.LinAlgError):
        hf.inv(0 * A[:40, :40], context=context)
        raise AssertionError("a singular matrix was inverted")


def submit(context):
    execution = context.submit("hyperfold.matmul", product_bindings(A, A, np.empty_like(A)))
    assert np.array_equal(execution.wait(), SQUARE)


def call_back(context):
    x = A[0].astype(np.float32)
    bindings = {hf.OperandRole.INPUT_0: x, hf.OperandRole.OUTPUT: np.empty_like(x)}
    assert np.array_equal(context.submit("acme.op", bindings).wait(), A[0])


def trace(context):
    with context.trace() as recording:
        hf.sqrt(abs(A), context=context)
    own = [each.operation for each in recording if each.thread == threading.get_native_id()]
    assert own == ["hyperfold.sqrt@1"]


def plan(context):
    assert np.array_equal(context.plan(hf.matmul, A, A)(A, A), SQUARE)


def describe(context):
    assert context.explain(hf.matmul, A, A).plugin in {each.id for each in context.plugins()}
    assert "hyperfold.matmul" in str(context.describe("hyperfold.matmul"))


def rebuild(_context):
    multiply(hf.Context(cpu_threads=2))
    assert pickle.loads(pickle.dumps(hf.Context(cpu_threads=1))).cpu_threads == 1


def use_an_algebra(context):
    algebra = hf.clifford.make_algebra(3, context=context)
    vectors = algebra.layout((1,))
    product = algebra.geometric_product([1, 2, 3], [4, 5, 6], left=vectors, right=vectors)
    assert (product.tolist(), vectors.names) == ([32, -3, -6, -3], ("e1", "e2", "e3"))


def run_a_program(context):
    """Each call traces the function and generates its code."""
    program = hf.fuse(lambda row: row @ A[:, :4], ranks=1)
    assert np.array_equal(program(A, context=context), SQUARE[:, :4])


def run_tasks(context):
    with hf.tasks.Runtime(context=context) as runtime:
        a = runtime.from_array(A, tile_shape=(48, 48))
        assert np.array_equal(hf.tasks.matmul(a, a).to_array(), SQUARE)


WORKLOADS = [
    *(multiply, factor, decompose, convert, fail, submit, call_back, trace, plan, describe),
    *(rebuild, use_an_algebra, run_a_program, run_tasks),
]


def together(*functions):
    """Starts each on its own thread at one moment. A failure is printed, which fails a test."""
    barrier = threading.Barrier(len(functions))

    def run(function):
        barrier.wait()
        function()

    threads = [threading.Thread(target=run, args=(function,)) for function in functions]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def repeat_in_threads(functions, stop=None):
    """Returns daemon threads once each has run its function, which it repeats until `stop`."""
    stop, running = stop or threading.Event(), threading.Semaphore(0)

    def repeat(function):
        try:
            function()
        finally:
            running.release()
        while not stop.is_set():
            function()

    threads = [threading.Thread(target=repeat, args=(each,), daemon=True) for each in functions]
    for thread in threads:
        thread.start()
    for _ in threads:
        running.acquire()
    return threads


@contextlib.contextmanager
def repeating(*functions):
    stop = threading.Event()
    threads = repeat_in_threads(functions, stop)
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def endless_product():
    """Operands that take no memory, and whose product would take days."""
    a = np.broadcast_to(1.0, (100, 10**11))
    return a, a.T
