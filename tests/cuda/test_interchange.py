"""Operands from other frameworks. `cupy` and `torch` are the fakes, whose arrays are late."""

import gc
import pickle

import cupy
import numpy as np
import pytest
import stand_in
import torch

import hyperfold as hf
from hyperfold._conformance.on_device import upload
from support import assert_solves, random

FRAMEWORKS = pytest.mark.parametrize("array", [cupy.asarray, torch.as_tensor])


class Foreign:
    """A producer from before DLPack 1.0, of no framework that we know."""

    def __init__(self, values):
        self._array = cupy.asarray(values)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()

    def __dlpack__(self, stream=None):
        return self._array.__dlpack__(stream=stream)


@FRAMEWORKS
def test_results_are_in_the_operands_framework_and_are_never_copied(array):
    a, b = array(random((20, 20))), array(random((20, 3)))
    out = array(np.zeros((20, 3)))
    copies = stand_in.count("cudaMemcpyAsync")
    assert hf.matmul(a, b, out=out) is out
    assert stand_in.count("cudaMemcpyAsync") == copies
    assert a.streams == b.streams == out.streams == [stand_in.runtime.stand_in_last_stream()]
    np.testing.assert_allclose(out.get(), a.get() @ b.get())
    x = hf.solve(a, b)
    assert type(x) is type(a)
    assert_solves(a.get(), x.get(), b.get())


@FRAMEWORKS
def test_a_call_has_finished_when_it_returns(array):
    hf.add(x := array(np.ones(3)), x)
    assert stand_in.count("pending") == 0


@FRAMEWORKS
def test_reductions_stay_on_the_device(array):
    x = array(np.float32([3, 4]))
    results = hf.sum(x), hf.norm(x), hf.inner(x, x), hf.vector_equal(x, x)
    assert [(type(r), r.shape, r.get()) for r in results] == [
        (type(x), (), v) for v in (7, 5, 25, True)
    ]


@FRAMEWORKS
def test_numbers_and_lists_go_with_device_operands_but_host_arrays_do_not(array):
    x = array(np.float32([1, 2]))
    for other in 2, 2.0, np.float32(2), [2, 2]:
        result = hf.multiply(x, other).get()
        assert (result.dtype, result.tolist()) == (np.float32, [2, 4])
    for other in np.ones(2), np.ones(()):
        with pytest.raises(hf.BackendError, match=r"^add: y is on the host but another operand"):
            hf.add(x, other)
    with pytest.raises(TypeError, match=r"out is a numpy\.ndarray"):
        hf.add(x, x, out=np.ones(2, np.float32))
    with pytest.raises(TypeError, match="stack them there"):
        hf.add([x, x], 1)
    x.get()


@FRAMEWORKS
def test_factors_eye_and_copies_keep_the_framework(array):
    a, b = array(random((5, 5))), array(random(5))
    factor = hf.lu_factor(a, copy=True)
    assert type(factor.pivots) is type(hf.eye(2, like=a)) is type(a)
    assert_solves(a.get(), factor.solve(b).get(), b.get())
    assert hf.eye(2, like=a).get().tolist() == [[1, 0], [0, 1]]


@FRAMEWORKS
def test_a_failed_call_leaves_out_untouched(array):
    out = array(np.full((2, 2, 2), 7.0))
    with pytest.raises(hf.LinAlgError, match="matrix 1"):
        hf.inv(array(np.stack([np.eye(2), np.zeros((2, 2))])), out=out)
    assert (out.get() == 7).all()


def test_results_go_to_the_operands_device():
    with cupy.cuda.Device(2):
        x = cupy.asarray(np.ones(2))
    assert hf.add(x, x).device.id == hf.eye(1, like=x, out=None).device.id == 2
    assert hf.sqrt(torch.as_tensor(np.ones(2), "cuda:1")).device == 1
    assert stand_in.current_device() == 0


def test_what_is_particular_to_each_framework():
    tensor, out = torch.as_tensor([3 + 4j]), torch.as_tensor([0j])
    assert hf.scale(tensor.conj(), 2, out=out).get() == [6 - 8j]
    assert out._version == 1
    with pytest.raises(
        TypeError, match=r"x is a PyTorch tensor but y is not; pass torch.as_tensor\(y\)$"
    ):
        hf.add(tensor, cupy.asarray([1j]))
    integers = cupy.asarray([1])
    with pytest.raises(TypeError, match=r"pass x.astype\(cupy.float64\)"):
        hf.sqrt(integers)
    integers.get()


def test_pytorch_is_not_told_of_the_per_thread_stream():
    x = torch.as_tensor([4.0])
    assert hf.sqrt(x, context=hf.Context(external_stream=2)).get() == [2]
    assert x.streams == [1]


def test_a_negative_stride_that_was_divided_without_its_sign():
    class Reversed(Foreign):
        def __dlpack__(self, stream=None):
            view = self._array._view
            return view.restrided(view.shape, [2**61 - 20, 1]).to_capsule(False)

    a = random((20, 20))
    producer = Reversed.__new__(Reversed)
    producer._array = upload(a[::-1], 0, None)
    np.testing.assert_allclose(hf.matmul(producer, producer).to_host(), a[::-1] @ a[::-1])


def test_another_producer_gets_a_device_array_that_any_consumer_can_take():
    result = hf.sqrt(Foreign(np.float32([4, 9])))
    assert (type(result), result.shape, result.dtype, result.device) == (
        hf.cuda.DeviceArray,
        (2,),
        np.float32,
        0,
    )
    assert pickle.loads(pickle.dumps(result)).to_host().tolist() == [2, 3]
    first_format = hf._restore("device array", 1, {"values": np.ones(1), "device": 1})
    assert (first_format.to_host().tolist(), first_format.device) == ([1], 1)
    assert (float(hf.sum(result)), complex(hf.sum(hf.scale(result, 1j)))) == (5, 5j)
    with pytest.raises(TypeError, match="to_host"):
        np.asarray(result)
    with pytest.raises(BufferError):
        result.__dlpack__(dl_device=(1, 0))

    # Memory that a consumer has seen lives as long as its capsule, and is then freed, not reused.
    capsule = result.__dlpack__(max_version=(1, 0))
    gc.collect()
    before = stand_in.count("allocations")
    del result
    assert stand_in.count("allocations") == before
    del capsule
    assert stand_in.count("allocations") == before - 1


def test_to_device_copies_any_layout_between_any_devices():
    values = random((4, 6), "complex64")
    for view in values, values.T, values[::-1, ::2], values[:0], np.arange(5), np.float16(3):
        there = hf.cuda.to_device(hf.cuda.to_device(hf.cuda.to_device(view), 1), 2)
        np.testing.assert_array_equal(there.to_host(), view, strict=True)
    with pytest.raises(hf.BackendError, match="no CUDA device 3; expected 0 to 2"):
        hf.cuda.to_device(values, 3)
