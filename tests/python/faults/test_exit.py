"""The process exits with 0, and in silence, whatever its daemon threads are doing."""

import functools
import sys
import threading
import time
import types

import numpy as np

import hyperfold as hf
import workloads
from isolation import isolated
from workloads import WORKLOADS


class SlowToGo:
    def __del__(self, sleep=time.sleep):
        sleep(0.1)


def linger_at_exit():
    """Frees the GIL during the shutdown, so that every other thread gets to ask for it."""
    sys.modules["lingering"] = types.ModuleType("lingering")
    sys.modules["lingering"].value = SlowToGo()


@isolated
def test_while_they_use_everything():
    context = workloads.build(cpu_threads=2)
    for work in WORKLOADS:
        work(context)
    workloads.repeat_in_threads([functools.partial(work, context) for work in WORKLOADS])
    linger_at_exit()


@isolated
def test_while_they_are_in_calls_that_would_not_end():
    context, (a, b) = hf.Context(cpu_threads=2), workloads.endless_product()
    outs = np.full((2, 100, 100), -7.0)
    bindings = workloads.product_bindings(a, b, outs[0])
    execution = context.submit("hyperfold.matmul", bindings)
    for function in execution.wait, lambda: hf.matmul(a, b, out=outs[1], context=context):
        threading.Thread(target=function, daemon=True).start()
    while any((out == -7).all() for out in outs):
        time.sleep(0.01)
    linger_at_exit()


@isolated
def test_while_they_are_in_python_code_that_the_library_has_called():
    import extensions
    import task_libraries

    inside = threading.Semaphore(0)

    def stay(*_, **__):
        inside.release()
        while True:
            time.sleep(0.001)

    class Operand:
        __dlpack__ = stay

        def __dlpack_device__(self):
            return 1, 0

    class Doomed(np.ndarray):
        __del__ = stay

    context = extensions.context_with(extensions.contract(), extensions.kernel(stay))
    library = hf.tasks.Runtime().register_library(task_libraries.python_library(callback=stay))
    ones = np.ones(3)
    functions = [
        lambda: workloads.call_back(context),
        lambda: hf.add(Operand(), ones),
        lambda: context.plan(hf.add, ones, ones)(Operand(), ones),
        # The submission's views are the last to let go of this operand.
        lambda: context.submit("hyperfold.add", workloads.product_bindings(Doomed(3), 1, ones)),
        lambda: task_libraries.mapped(
            library, task_libraries.CALLBACK, library.runtime.from_array(ones)
        ).wait(),
    ]
    for function in functions:
        threading.Thread(target=function, daemon=True).start()
        inside.acquire()
    linger_at_exit()


@isolated
def test_with_submissions_tasks_and_a_trace_left_open():
    context, runtime = hf.Context(), hf.tasks.Runtime()
    a, store = np.ones((400, 400)), runtime.from_array(np.ones((600, 600)), tile_shape=(60, 60))
    bindings = workloads.product_bindings(a, a, np.empty_like(a))
    sys.left_open = [
        context.trace().__enter__(),
        hf.tasks.matmul(store, store),
        *(context.submit("hyperfold.matmul", bindings) for _ in range(10)),
    ]
