"""What came from a context works on after the context has been dropped."""

import gc
import os
import threading
import time

import numpy as np

import hyperfold as hf
import workloads
from isolation import isolated
from workloads import DOMINANT, RIGHT_SIDE, SQUARE, A

# glibc then overwrites memory as it is freed.
isolated = isolated(MALLOC_PERTURB_="165", GLIBC_TUNABLES="glibc.malloc.tcache_count=0")


def new_context():
    return hf.Context(cpu_threads=3)


@isolated
def test_each_thing_that_it_made_outlives_it():
    def trace():
        context = new_context()
        with context.trace() as recording:
            hf.matmul(A, A, context=context)
        return recording

    large = hf.add(np.ones(100_000), 1, context=new_context())
    plan = new_context().plan(hf.matmul, A, A)
    planned_function = new_context().plan(hf.lstsq, DOMINANT, RIGHT_SIDE)
    factor = hf.cho_factor(DOMINANT, context=new_context())
    recording = trace()
    execution = new_context().submit("hyperfold.matmul", workloads.product_bindings(A, A, A.copy()))
    description = new_context().describe("hyperfold.matmul")
    reverse = hf.clifford.make_algebra(2, context=new_context()).plan_unary("reverse")
    store = hf.tasks.Runtime(context=new_context()).from_array(A, tile_shape=(48, 48))
    gc.collect()

    assert np.all(large == 2)
    assert np.array_equal(plan(A, A), SQUARE)
    assert np.allclose(planned_function(DOMINANT, RIGHT_SIDE).x, A)
    assert np.allclose(factor.solve(RIGHT_SIDE), A)
    assert [event.operation for event in recording] == ["hyperfold.matmul@1"]
    assert np.array_equal(execution.wait(), SQUARE)
    assert "hyperfold.matmul" in str(description)
    assert reverse([1, 2, 3, 4]).tolist() == [1, 2, 3, -4]
    assert np.array_equal(hf.tasks.matmul(store, store).to_array(), SQUARE)


@isolated
def test_calls_on_other_threads_end_and_then_its_workers_do():
    threads_before = len(os.listdir("/proc/self/task"))
    stack = np.broadcast_to(A, (200, 96, 96))

    def multiply(context):
        assert np.all(hf.matmul(stack, A, context=context) == SQUARE)

    for _ in range(5):
        context = new_context()
        callers = [threading.Thread(target=multiply, args=(context,)) for _ in range(3)]
        for thread in callers:
            thread.start()
        bindings = workloads.product_bindings(stack, A, np.empty(stack.shape))
        execution = context.submit("hyperfold.matmul", bindings)
        del context
        assert np.all(execution.wait() == SQUARE)
        del execution
        for thread in callers:
            thread.join()
    # A thread that has been joined may still be listed for a moment.
    while len(os.listdir("/proc/self/task")) > threads_before:
        time.sleep(0.01)


@isolated
def test_a_python_kernel_may_drop_its_own_context():
    import extensions

    def kernel(invocation):
        contexts.clear()
        gc.collect()
        extensions.copy(invocation)

    contexts = [extensions.context_with(extensions.contract(), extensions.kernel(kernel))]
    bindings = {extensions.IN0: A[0].astype(np.float32), extensions.OUT: np.empty(96, np.float32)}
    assert np.array_equal(contexts[0].execute("acme.op", bindings), A[0])
