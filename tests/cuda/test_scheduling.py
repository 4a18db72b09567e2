"""There are three devices, and only 0 and 1 are peers."""

import ctypes
import threading
from concurrent.futures import ThreadPoolExecutor

import cupy
import numpy as np
import pytest
import stand_in

import hyperfold as hf
from extensions import IN0, IN1, OUT, context_with, contract, kernel
from hyperfold._conformance.on_device import upload
from hyperfold.cuda import to_device
from support import assert_solves, random, run_python

last_stream = stand_in.runtime.stand_in_last_stream
last_device = stand_in.runtime.stand_in_last_device


def late(values, device):
    with cupy.cuda.Device(device):
        return cupy.asarray(values)


def test_cuda_devices_limits_the_operands():
    x = [to_device(np.ones(2), device) for device in range(3)]
    assert [hf.add(each, each).device for each in x] == [0, 1, 2]
    for devices in 2, [2, 1, 2]:
        context = hf.Context(cuda_devices=devices)
        assert hf.add(x[2], 1, context=context).to_host().tolist() == [2, 2]
        for outside in x[0], cupy.asarray(np.ones(2)):
            with pytest.raises(
                hf.BackendError, match=r"^add: x is on CUDA device 0, but .* outside"
            ):
                hf.add(outside, 1, context=context)
        outside.get()


@pytest.mark.parametrize(
    ("options", "with_out", "without_out"),
    [
        ({"scheduling": "auto"}, 2, 1),
        ({"scheduling": "first_input"}, 1, 1),
        ({"scheduling": "preferred", "cuda_devices": [0, 1, 2]}, 0, 0),
        ({"scheduling": "preferred"}, 1, 1),
    ],
)
def test_scheduling_chooses_the_device(options, with_out, without_out):
    context = hf.Context(cross_device="staged_host", **options)
    x, y, out = late([1.0, 2], 1), late([10.0, 20], 0), late([0.0, 0], 2)
    assert context.explain(hf.add, x, y, out=out).cuda_device == with_out
    assert hf.add(x, y, out=out, context=context).get().tolist() == [11, 22]
    assert last_device() == with_out
    result = hf.add(x, y, context=context)
    assert (last_device(), result.device.id, result.get().tolist()) == (
        without_out,
        without_out,
        [11, 22],
    )
    assert stand_in.current_device() == 0


@pytest.mark.parametrize("scheduling", ["auto", "first_input"])
@pytest.mark.parametrize(
    ("policy", "other", "route"),
    [
        ("reject", 1, "set cross_device to peer_copy or staged_host"),
        ("peer_copy", 1, "cudaMemcpyPeerAsync"),
        ("peer_copy", 2, "no peer access"),
        ("staged_host", 1, "cudaHostRegister"),
        ("staged_host", 2, "cudaHostRegister"),
    ],
)
def test_cross_device_policies(scheduling, policy, other, route):
    context = hf.Context(cross_device=policy, scheduling=scheduling)
    a, b, out = (
        late(random((20, 20)), 0),
        late(random((20, 3)), other),
        late(np.ones((20, 3)), other),
    )
    if route.startswith("cuda"):
        before = stand_in.count(route), stand_in.count("cudaMemcpyPeerAsync")
        hf.matmul(a, b, out=out, context=context)
        assert stand_in.count("pending") == 0
        assert stand_in.count(route) > before[0]
        assert (stand_in.count("cudaMemcpyPeerAsync") > before[1]) == (policy == "peer_copy")
        np.testing.assert_allclose(out.get(), a.get() @ b.get())
        assert_solves(a.get(), hf.solve(a, b, out=out, context=context).get(), b.get())
    else:
        with pytest.raises(hf.BackendError, match=route):
            hf.matmul(a, b, out=out, context=context)
        a.get()
        assert (out.get() == 1).all()


def test_strided_operands_on_another_device():
    context, values = hf.Context(cross_device="peer_copy", scheduling="first_input"), random((4, 6))
    x, y = to_device(values[::-1, ::2]), upload(values[::-1, ::2], 1, None)
    out = upload(np.zeros((3, 4)).T, 1, None)
    context.execute("hyperfold.add", {IN0: x, IN1: y, OUT: out})
    assert np.array_equal(out.to_host(), 2 * values[::-1, ::2])
    with pytest.raises(ValueError, match="has gaps"):
        context.execute("hyperfold.add", {IN0: x, IN1: x, OUT: y})


def test_threads_share_a_bounded_pool_of_streams():
    before = stand_in.count("streams")
    context, a = hf.Context(stream_pool_size=2), random((20, 20))
    there, together = to_device(a, context=context), threading.Barrier(6)

    def work(_):
        together.wait()
        return [hf.solve(there, there, context=context).to_host() for _ in range(5)]

    with ThreadPoolExecutor(6) as pool:
        for results in pool.map(work, range(6)):
            assert_solves(a, np.stack(results), a)
    assert stand_in.count("streams") - before == 2


def test_an_external_stream_is_used_and_stays_the_callers():
    stream = stand_in.create_stream(1)
    context, x = hf.Context(external_stream=stream), late(random((9, 9)), 1)
    hf.matmul(x, x, context=context)
    assert x.streams == [stream, stream] == [last_stream()] * 2
    with pytest.raises(hf.BackendError, match="external_stream belongs to another"):
        hf.sqrt(to_device([1.0], 0), context=context)
    result = hf.sqrt(to_device([4.0], 1), context=context)
    stand_in.call("cudaStreamDestroy", ctypes.c_void_p(stream))
    assert result.to_host() == [2]


@pytest.mark.parametrize(("stream", "in_dlpack"), [(0, 1), (1, 1), (2, 2)])
def test_a_default_stream_serves_every_device(stream, in_dlpack):
    context = hf.Context(external_stream=stream, cross_device="staged_host")
    for device in range(3):
        x = late([4.0], device)
        assert hf.add(x, late([1.0], 0), context=context).get() == [5]
        assert (x.streams, last_stream() or 0) == ([in_dlpack], stream)


def test_memory_is_pooled_and_can_be_given_back():
    context = hf.Context()
    before = stand_in.resources()
    a = to_device(random((40, 40)), context=context)
    for _ in range(3):
        made = stand_in.count("cudaMalloc"), stand_in.count("cudaHostRegister")
        hf.expm(a, context=context)
    assert (stand_in.count("cudaMalloc"), stand_in.count("cudaHostRegister")) == made
    hf.cuda.free_idle_memory(context)
    assert stand_in.count("allocations") == before["allocations"] + 1
    assert stand_in.count("pinned") == before["pinned"]


def test_submit_enqueues_and_an_event_completes_it():
    context, (x, y, z) = hf.Context(), (to_device(np.full(3, v)) for v in (1.0, 0.0, 0.0))
    waits = stand_in.count("cudaStreamSynchronize")
    first = context.submit("hyperfold.add", {IN0: x, IN1: 1, OUT: y})
    second = context.submit("hyperfold.add", {IN0: y, IN1: y, OUT: z})
    assert stand_in.count("pending") > 0
    assert not second.done()
    assert second.wait() is z
    assert (first.done(), stand_in.count("cudaStreamSynchronize")) == (True, waits)
    assert z.to_host().tolist() == [4, 4, 4]
    context.submit("hyperfold.add", {IN0: z, IN1: z, OUT: y})
    assert stand_in.count("pending") == 0


def test_later_calls_on_any_thread_or_device_follow_a_submission():
    context = hf.Context(cross_device="staged_host")
    x, y, far = to_device([1.0]), to_device([0.0]), to_device([0.0], 2)
    execution = context.submit("hyperfold.add", {IN0: x, IN1: x, OUT: y})
    with ThreadPoolExecutor(1) as pool:
        pool.submit(hf.add, y, y, out=far, context=context).result()
    assert far.to_host() == [4]
    execution.wait()


@pytest.mark.parametrize("read", [lambda y: y.to_host(), lambda y: y.__dlpack__(stream=1)])
def test_a_device_array_waits_for_the_submission_that_writes_it(read):
    y = to_device([0.0])
    execution = hf.Context().submit("hyperfold.add", {IN0: to_device([1.0]), IN1: 1, OUT: y})
    read(y)
    assert (execution.done(), y.to_host()) == (True, [2])


def test_a_submitted_kernels_failure_is_raised_by_wait():
    a = to_device(np.zeros((2, 2)))
    execution = hf.default_context().submit("hyperfold.inv", {IN0: a, OUT: to_device(a)})
    with pytest.raises(hf.LinAlgError, match=r"hyperfold\.inv: a is singular"):
        execution.wait()


def test_a_python_kernel_gets_its_device_and_stream_and_is_waited_for():
    seen = []

    def copy(call):
        seen.append((call.backend, call.cuda_device, stand_in.current_device(), call.stream))
        source, target = (array._memory for array in call.bindings.values())
        stand_in.enqueue_copy(target, source, call.stream)
        if len(seen) == 2:
            raise LookupError("mine")

    context = context_with(
        contract(), kernel(pytest.fail), kernel(copy, backend="cuda"), cross_device="staged_host"
    )
    x, y = late(np.float32([1, 2]), 1), late(np.float32([0, 0]), 1)
    context.execute("acme.op", {IN0: x, OUT: y})
    assert seen == [("cuda", 1, 1, x.streams[0])]
    assert (stand_in.count("pending"), y.get().tolist()) == (0, [1, 2])
    with pytest.raises(LookupError, match="mine"):
        context.execute("acme.op", {IN0: x, OUT: y})
    assert (stand_in.count("pending"), stand_in.current_device()) == (0, 0)
    with pytest.raises(hf.BackendError, match="on device 0 and device 1"):
        context.execute("acme.op", {IN0: late(np.float32([1, 2]), 0), OUT: y})
    late([0.0], 0).get()


def test_each_dispatch_is_an_nvtx_range():
    script = """
import stand_in, hyperfold as hf
a = hf.cuda.to_device([[2.0]])
with hf.default_context().trace() as trace:
    hf.det(a)
print(len(trace.events), stand_in.count("nvtxRangePushA"), stand_in.count("nvtxRangePop"))
"""
    injected = str(stand_in.FOLDER / stand_in.SONAMES[0])
    assert run_python("-c", script, NVTX_INJECTION64_PATH=injected).stdout == "3 3 3\n"
