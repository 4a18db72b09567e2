"""Where a thread cannot be started, a call does without it or says so."""

import numpy as np
import pytest

import hyperfold as hf
from faults.refusals import NEVER, refuse
from faults.subjects import bits_of
from hyperfold import tasks
from isolation import assert_a_call_is_right, isolated
from support import random

pytestmark = pytest.mark.usefixtures("failing_allocator")
A = random((70, 70)) + 20 * np.eye(70)
X, Y, OUT = hf.OperandRole.INPUT_0, hf.OperandRole.INPUT_1, hf.OperandRole.OUTPUT


@isolated
def test_a_call_makes_do_with_the_threads_that_start():
    for granted in range(4):
        context = hf.Context(cpu_threads=5, parallel_work_threshold=0)
        stack = random((20_000, 4, 4))
        refuse("threads", granted, NEVER)
        found = hf.expm(stack, context=context)
        assert refuse("threads") > granted
        assert bits_of(found) == bits_of(hf.expm(stack, context=hf.Context(cpu_threads=1)))
        assert_a_call_is_right(context)


@isolated
def test_a_submission_with_no_thread_is_refused():
    context, out = hf.Context(), np.zeros_like(A)
    refuse("threads", 0, NEVER)
    with pytest.raises(hf.BackendError, match="cannot start a thread"):
        context.submit("hyperfold.add", {X: A, Y: A, OUT: out})
    refuse("threads")
    assert not out.any()
    context.submit("hyperfold.add", {X: A, Y: A, OUT: out}).wait()
    assert np.array_equal(out, 2 * A)


@pytest.mark.parametrize("granted", [0, 1])
@isolated
def test_a_launch_with_too_few_threads_fails_at_its_wait(granted):
    with tasks.Runtime(context=hf.Context(cpu_threads=3)) as runtime:
        store = runtime.from_array(A, tile_shape=(20, 20))
        refuse("threads", granted, NEVER)
        with pytest.raises(RuntimeError, match="can't start new thread"):
            tasks.add(store, store).to_array()
        refuse("threads")
        assert np.array_equal(tasks.add(store, store).to_array(), 2 * A)
