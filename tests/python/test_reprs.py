"""What the prompt shows says which object it is."""

import numpy as np

import hyperfold as hf
import workloads
from hyperfold import clifford, tasks


def test_the_librarys_objects():
    context = hf.Context()
    with context.trace() as trace:
        hf.add([1.0], [2.0], context=context)
    bindings = workloads.product_bindings(np.eye(2), np.eye(2), np.empty((2, 2)))
    execution = context.submit("hyperfold.matmul", bindings)
    execution.wait()
    for value, text in [
        (hf.add, "<function hyperfold.add>"),
        (trace, "Trace of 1 dispatches"),
        (execution, "matmul, done"),
        (context.describe("hyperfold.add"), "of hyperfold.add@1, with"),
        (hf.ContextBuilder().extension("acme"), "'acme' with 0 operations"),
        (hf.LUOperand(3, dtype="float64"), "LUOperand(3, dtype='float64')"),
        (clifford.make_algebra(3, 1), "in float32"),
    ]:
        assert text in repr(value)


def test_the_task_layers_objects():
    with tasks.Runtime() as runtime:
        store = runtime.from_array(np.ones(6), name="x")
        assert "of 'x' into (2,) tiles" in repr(store.partition_by_tiling(3))
        assert "Future of 2 bytes" in repr(runtime.create_future(b"ab", 2))
        assert repr(runtime.core_library.name) in repr(runtime.core_library)
        assert "with libraries" in repr(runtime)
    assert "closed" in repr(runtime)
