"""Ctrl-C ends a long call, and nothing is written afterwards.

Nothing here is timed. Either the work would outlast the time limit, or the trace shows that a
kernel stopped before its end.
"""

import contextlib
import os
import signal
import threading
import time

import numpy as np
import pytest

import hyperfold as hf
import workloads
from isolation import assert_a_call_is_right, isolated
from support import BACKENDS, context_of, random

UNWRITTEN = -7.0


@contextlib.contextmanager
def interrupted():
    """The signal comes after some CPU time, so that a busy machine cannot make it come early."""
    signal.signal(signal.SIGPROF, lambda *_: os.kill(os.getpid(), signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):  # noqa: PT012
        signal.setitimer(signal.ITIMER_PROF, 0.05)
        yield


def assert_left_alone(out, context):
    before = out.tobytes()
    assert_a_call_is_right(context)
    time.sleep(0.05)
    assert out.tobytes() == before


def repeated(*shape):
    return np.broadcast_to(1.0, shape)


def overlapping(rows, columns):
    """Rows and columns that are both contiguous, in little memory."""
    return np.lib.stride_tricks.sliding_window_view(np.ones(rows + columns - 1), columns)


def hermitian(n):
    """A positive definite Toeplitz matrix, in little memory."""
    half = np.exp(1j * np.arange(1, n) ** 2)
    diagonals = np.concatenate([half[::-1].conj(), [2 * n], half])
    return np.lib.stride_tricks.sliding_window_view(diagonals, n)[::-1]


@pytest.mark.parametrize("backend", BACKENDS)
@isolated
def test_reductions_and_products_that_would_take_hours(backend):
    long, wide = repeated(10**14), overlapping(2 * 10**6, 2 * 10**6)
    calls = [
        (hf.sum, long),
        (hf.inner, long, long),
        (hf.norm, long),
        (hf.norm, long, 3),
        (hf.vector_equal, long, long),
        (hf.sum, np.broadcast_to(np.ones(64), (10**13, 64)), 0),
        (hf.sum, repeated(10**7, 10**7), 1),
        (hf.matmul, *workloads.endless_product()),
        (hf.matmul, wide, wide[0]),
        (hf.matmul, wide[0], wide),
    ]
    for function, *operands in calls:
        with interrupted():
            function(*operands, context=context_of(backend, 2))


@pytest.mark.parametrize("backend", BACKENDS)
@isolated
def test_the_kernels_of_large_matrices_stop_before_their_end(backend):
    context = context_of(backend, 1)
    a = hermitian({"cpu-scalar": 1600, "cpu-flame": 2200}.get(backend, 3200))
    calls = [(hf.matmul, a, a), (hf.solve_triangular, a, a), (hf.qr, a), (hf.svdvals, a)]
    if backend != "cpu-flame":
        calls += [(hf.lu_factor, a), (hf.cholesky, a), (hf.eigvalsh, a), (hf.eigvals, a)]
    for function, *operands in calls:
        with context.trace() as trace, interrupted():
            function(*operands, context=context)
        assert any(event.failed for event in trace), function


def test_work_that_is_cut_up_to_be_interruptible_is_all_done(context):
    """Small integers, so that every sum is exact."""
    n = 200 if context is context_of("cpu-scalar") else 1100
    a, x, tall = (np.sign(random(shape, "float32")) for shape in [(n, n), (n, n + 1), (70_000, 31)])
    for left, right in (a, x), (a.T, np.asfortranarray(x)), (tall, a[:31, :40]):
        assert np.array_equal(hf.matmul(left, right, context=context), left @ right)
    for matrix in tall, np.asfortranarray(tall):
        assert np.array_equal(hf.matmul(matrix, tall[0], context=context), tall @ tall[0])
        assert np.array_equal(hf.matmul(tall[:, 0], matrix, context=context), tall[:, 0] @ tall)
    assert hf.sum(np.broadcast_to(1.0, 30_000_001), context=context) == 30_000_001
    for lower, triangle in (True, np.tril(a)), (False, np.triu(a)):
        # Only the far corner and the diagonal, which keeps the inverse small.
        triangle[: n // 2, : n // 2] = triangle[n // 2 :, n // 2 :] = 0
        np.fill_diagonal(triangle, 1)
        for stored in triangle, np.asfortranarray(triangle):
            found = hf.solve_triangular(stored, triangle @ x, lower=lower, context=context)
            assert np.array_equal(found, x)


@isolated
def test_a_stack_is_left_unfinished_and_then_alone():
    context = hf.Context(cpu_threads=3)
    stack = np.broadcast_to(workloads.DOMINANT, (20_000, 96, 96))
    plan = context.plan(hf.eigvalsh, stack, errors="nan")
    for function in plan, lambda a, out: hf.eigvalsh(a, out=out, errors="nan", context=context):
        out = np.full((len(stack), 96), UNWRITTEN)
        with interrupted():
            function(stack, out=out)
        assert (out == UNWRITTEN).any()
        assert_left_alone(out, context)

    # A call that can fail writes to `out` only once it has succeeded.
    out.fill(UNWRITTEN)
    with interrupted():
        hf.eigvalsh(stack, out=out, context=context)
    assert_left_alone(out, context)
    assert (out == UNWRITTEN).all()


@isolated
def test_a_copy_of_an_operand_stops_before_the_call_begins():
    context = hf.Context(cpu_threads=1, plugins=["operations", "cpu-scalar"])
    with context.trace() as trace, interrupted():
        hf.sum(np.broadcast_to(np.float16(1), (10**9,)), copy=True, context=context)
    assert trace.events == ()
    with open("/proc/self/status") as status:
        (peak,) = (int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    assert peak * 1024 < 2 * 10**9


@isolated
def test_an_algebras_product():
    context = hf.Context(cpu_threads=2)
    x = np.broadcast_to(np.ones(512, np.float32), (500_000, 512))
    plan = hf.clifford.make_algebra(9, context=context).plan_product()
    with context.trace() as trace, interrupted():
        plan(x, x)
    assert [event.failed for event in trace] == [True]


def submit_endless_work(context, out):
    return context.submit(
        "hyperfold.matmul", workloads.product_bindings(*workloads.endless_product(), out)
    )


@isolated
def test_a_wait_cancels_the_contexts_unfinished_submissions():
    context, outs = hf.Context(cpu_threads=2), np.full((3, 100, 100), UNWRITTEN)
    executions = [submit_endless_work(context, out) for out in outs]
    with interrupted():
        executions[1].wait()
    assert executions[0].done()
    assert_left_alone(outs, context)
    assert (outs[1:] == UNWRITTEN).all()
    for execution in executions:
        with pytest.raises(hf.BackendError, match="interrupted"):
            execution.wait()
    workloads.submit(context)


@isolated
def test_so_does_a_python_kernel_that_waits_its_turn():
    context, out = workloads.build(cpu_threads=1), np.empty((100, 100))
    execution = submit_endless_work(context, out)

    def time_out(*_):
        raise TimeoutError

    signal.signal(signal.SIGPROF, time_out)
    with pytest.raises(TimeoutError):  # noqa: PT012
        signal.setitimer(signal.ITIMER_PROF, 0.2)
        workloads.call_back(context)
    with pytest.raises(hf.BackendError, match="interrupted"):
        execution.wait()


@isolated
def test_so_does_the_wait_of_a_dropped_execution():
    context, out = hf.Context(cpu_threads=2), np.empty((100, 100))
    execution = submit_endless_work(context, out)
    with interrupted():
        del execution
        threading.Event().wait()
    assert_left_alone(out, context)


@isolated
def test_a_wait_for_tasks_abandons_those_that_have_not_begun():
    import task_libraries

    begun, launched, release = [], threading.Event(), threading.Event()

    def spin(tile):
        begun.append(tile)
        launched.wait()
        os.kill(os.getpid(), signal.SIGINT)
        release.wait()

    signal.signal(signal.SIGINT, signal.default_int_handler)
    context = hf.Context(cpu_threads=1)
    with pytest.raises(KeyboardInterrupt), hf.tasks.Runtime(context=context) as runtime:  # noqa: PT012
        library = runtime.register_library(task_libraries.python_library(callback=spin))
        ones = runtime.from_array(np.ones(8), tile_shape=1)
        result = task_libraries.mapped(library, task_libraries.CALLBACK, ones)
        launched.set()
        result.to_array()
    release.set()
    while threading.active_count() > 1:
        time.sleep(0.01)
    assert len(begun) == 1


@isolated
def test_a_handler_that_returns_may_call_the_library_and_the_call_goes_on():
    context, stack = hf.Context(cpu_threads=2), np.broadcast_to(workloads.A, (400, 96, 96))
    expected, handled = hf.svdvals(workloads.A), []

    def handler(*_):
        workloads.factor(context)
        handled.append(hf.svdvals(stack[:2], context=context))

    signal.signal(signal.SIGPROF, handler)
    signal.setitimer(signal.ITIMER_PROF, 0.01)
    while not handled:
        assert np.allclose(hf.svdvals(stack, context=context), expected)
    assert np.allclose(handled[0], expected)
