"""A child is refused CUDA if its parent had opened it, and leaves the parent's state alone."""

import gc

import numpy as np
import pytest

import hyperfold as hf
from hyperfold.cuda import to_device
from isolation import assert_a_call_is_right, in_a_child, isolated
from workloads import product_bindings

X = np.arange(8.0)


@isolated
def test_inherited_state_is_refused_and_never_released():
    import stand_in

    context = hf.Context()
    x, y = to_device(X, context=context), to_device(X, context=context)
    held = {
        "x": x,
        "context": context,
        "plan": hf.clifford.make_algebra(3, dtype="float64", context=context)
        .plan_product()
        .to(device=0),
        "execution": context.submit("hyperfold.add", product_bindings(x, x, y)),
        "y": y,
    }
    del context, x, y

    def child():
        before = stand_in.resources(), stand_in.count("calls")
        for use in (
            held["x"].to_host,
            held["execution"].wait,
            lambda: held["plan"](held["x"], held["x"]),
            lambda: hf.sqrt(held["x"], context=held["context"]),
            lambda: to_device(X, context=hf.Context()),
            lambda: hf.cuda.free_idle_memory(held["context"]),
        ):
            with pytest.raises(hf.BackendError, match=r"forked after CUDA.*spawn"):
                use()
        assert not hf.cuda.is_available()
        assert_a_call_is_right(held["context"])
        held.clear()
        gc.collect()
        assert (stand_in.resources(), stand_in.count("calls")) == before

    in_a_child(child)
    assert np.array_equal(held["execution"].wait().to_host(), 2 * X)
    assert stand_in.violations() == ""


@isolated
def test_a_child_forked_before_the_first_use_has_cuda():
    import stand_in  # noqa: F401

    def use_the_device():
        assert np.array_equal(hf.add(to_device(X), 1).to_host(), X + 1)

    assert_a_call_is_right()
    in_a_child(use_the_device)
    use_the_device()
