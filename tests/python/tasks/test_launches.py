"""Automatic and manual tasks, on each engine."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hyperfold as hf
from hyperfold import tasks
from support import assert_close, random
from task_libraries import (
    ACCUMULATE,
    AXPY,
    DISTINCT,
    POSITIVE,
    TOTAL,
    VANDAL,
    mapped,
    python_library,
)

X = random(11)


@pytest.fixture
def acme(runtime):
    return runtime.register_library(python_library())


@pytest.fixture
def core(runtime):
    return runtime.core_library


def test_aligned_stores_of_different_tilings(runtime, core):
    x, y = random((7, 5)), random((7, 5), seed=1)
    a, b = runtime.from_array(x, (3, 2)), runtime.from_array(y, (4, 5))
    out = core.create_store("float64", (7, 5), tile_shape=(7, 1))
    task = core.create_task("hyperfold.subtract").add_input(a).add_input(b).add_output(out)
    task.add_alignment(a, b).add_alignment(a, out).execute()
    assert_array_equal(out.to_array(), x - y, strict=True)
    assert out.tile_extents == ((3, 3, 1), (2, 2, 1))


def test_broadcast_stores_and_axes(runtime, core):
    x, y = random((9, 4)), random((4, 3))
    a, b = runtime.from_array(x, (2, 2)), runtime.from_array(y, (1, 1))
    out = core.create_store("float64", (9, 3))
    task = core.create_auto_task("hyperfold.matmul").add_input(a).add_input(b).add_output(out)
    task.add_broadcast(a, 1).add_broadcast(b).add_alignment(a, out).execute()
    assert_close(out.to_array(), x @ y, n=4)
    assert out.tile_shape == (2, 3)


def test_a_stack_is_cut_only_where_its_results_can_be(runtime, core):
    x = random((5, 3, 3))
    parts = [core.create_store("float64", 5) for _ in range(2)]
    task = core.create_auto_task("hyperfold.slogdet").add_input(runtime.from_array(x, (2, 2, 2)))
    task.add_output(parts[0]).add_output(parts[1]).execute()
    for found, expected in zip(parts, np.linalg.slogdet(x), strict=True):
        assert_close(found.to_array(), expected, n=30)


def test_scalars_are_inputs_and_then_attributes(runtime, acme):
    x, two = runtime.from_array(X, 4), runtime.create_future(np.float64(2), 8)
    for scalar, dtype, name in [(2, None, None), (two, "float64", "shift"), (2, float, None)]:
        out = acme.create_store("float64", 11)
        task = acme.create_auto_task(AXPY).add_scalar_arg(scalar, dtype).add_input(x)
        task.add_scalar_arg(np.float32(0.5), name=name).add_output(out).execute()
        assert_array_equal(out.to_array(), 2 * X + 0.5)
    held = acme.create_store("float64", storage=two)
    acme.create_auto_task("acme.axpy").add_input(held).add_input(x).add_output(x).execute()
    assert_array_equal(x.to_array(), 2 * X)


def test_launches_are_ordered_by_what_they_read_and_write(runtime, acme):
    source = X.copy()
    x = runtime.from_array(source, 3)
    source[:] = 0
    seen = []
    for _ in range(4):
        seen.append(acme.create_store("float64", 11))
        acme.create_copy().add_input(x).add_output(seen[-1]).execute()
        mapped(acme, ACCUMULATE, x, out=x)
    acme.create_fill(x, 0).execute()
    for power, store in enumerate(seen):
        assert_array_equal(store.to_array(), 2**power * X)
    assert not x.to_array().any()


@pytest.mark.parametrize(
    ("redop", "expected"),
    [
        (tasks.ReductionOp.ADD, lambda parts: 3 + parts.sum()),
        (tasks.ReductionOp.MULTIPLY, lambda parts: 3 * parts.prod()),
        (tasks.ReductionOp.MINIMUM, lambda parts: parts.min()),
        (tasks.ReductionOp.MAXIMUM, lambda parts: max(3, parts.max())),
    ],
)
def test_reductions_include_the_old_value(runtime, acme, redop, expected):
    x = random(40)
    total = runtime.from_array(3.0)
    task = acme.create_auto_task(TOTAL).add_input(runtime.from_array(x, 2))
    task.add_reduction(total, redop).execute()
    assert_close(total.to_array(), expected(x.reshape(20, 2).sum(1)), n=40)


def test_a_librarys_own_reduction_and_a_kernel_that_accumulates(runtime, acme):
    x = random(12)
    quarters = runtime.from_array(x).partition_by_tiling(3)
    lengths, largest = acme.create_store("float64", 3), acme.create_store("float64", 3)
    task = acme.create_manual_task(AXPY).add_scalar_arg(1).add_input(quarters)
    task.add_reduction(lengths, 0).execute()
    assert_close(lengths.to_array(), np.linalg.norm(x.reshape(4, 3), axis=0), n=4)
    task = acme.create_manual_task(ACCUMULATE).add_input(quarters)
    task.add_reduction(largest, tasks.ReductionOp.ADD).execute()
    assert_close(largest.to_array(), x.reshape(4, 3).sum(0), n=4)
    with pytest.raises(ValueError, match="no known identity"):
        acme.create_manual_task(ACCUMULATE).add_input(quarters).add_reduction(largest, 0).execute()


def test_a_manual_product_with_projections(runtime, core):
    x, y = random((7, 5), "complex64"), random((5, 4), "complex64")
    out = core.create_store("complex64", (7, 4))
    task = core.create_task("hyperfold.matmul", manual=True, launch_domain=(3, 2, 3))
    task.add_input(runtime.from_array(x).partition_by_tiling((3, 2)), lambda p: (p[0], p[2]))
    task.add_input(runtime.from_array(y, (4, 1)).partition_by_tiling((2, 2)), lambda p: p[:0:-1])
    task.add_reduction(out.partition_by_tiling((3, 2)), proj=lambda p: p[:2]).execute()
    assert_close(out.to_array(), x @ y, n=5)


def test_writing_some_tiles_of_any_partition_leaves_the_rest(runtime, core):
    generator = np.random.default_rng(0)
    expected = random((9, 8))
    store = runtime.from_array(expected, (4, 3))
    for _ in range(12):
        rows, columns = map(int, generator.integers(1, 6, 2))
        tiles = store.partition_by_tiling((rows, columns))
        points = [point for point in np.ndindex(tiles.grid) if generator.random() < 0.2]
        task = core.create_manual_task("hyperfold.add", launch_domain=points)
        task.add_input(tiles).add_scalar_arg(1.0).add_output(tiles).execute()
        for i, j in points:
            expected[i * rows : (i + 1) * rows, j * columns : (j + 1) * columns] += 1
    assert_array_equal(store.to_array(), expected)


def test_a_store_is_sized_by_its_contract(runtime, core):
    x = random((10, 3))
    out = core.create_store("float64")
    assert out.unbound
    core.create_auto_task("hyperfold.qr_r").add_input(runtime.from_array(x, (4, 3))).add_output(
        out
    ).execute()
    assert (out.unbound, out.tile_extents) == (False, ((3, 3, 2), (3,)))
    assert_close(out.to_array().T @ out.to_array(), x.T @ x, n=10)


def test_a_store_is_sized_by_a_count(runtime, acme):
    x = np.array([1.0, -1, 2, -1, -1, -1, 3, 4])
    out = acme.create_store("float64", ndim=1)
    task = acme.create_auto_task(POSITIVE).add_input(runtime.from_array(x, 3))
    task.add_output(out, capacity=3).execute()
    assert_array_equal(mapped(acme, ACCUMULATE, out, out).to_array(), [2, 4, 6, 8])
    assert out.tile_extents == ((2, 0, 2),)


@pytest.mark.parametrize(("tile", "radix"), [(50, 4), (7, 2), (3, 4), (4, 100)])
def test_tree_reduce(runtime, acme, core, tile, radix):
    x = np.round(3 * random(50))
    store = runtime.from_array(x, tile)
    assert_array_equal(acme.tree_reduce(DISTINCT, store, radix).to_array(), np.unique(x))
    for library, task_id in (acme, TOTAL), (core, "hyperfold.sum"):
        total = library.tree_reduce(task_id, store, radix=radix).to_array()
        assert_array_equal(total, np.asarray(x.sum()), strict=True)


def test_empty_stores(runtime, core):
    empty = runtime.from_array(np.empty((0, 3)), (2, 2))
    assert mapped(core, "hyperfold.sqrt", empty).to_array().shape == (0, 3)
    assert core.tree_reduce("hyperfold.sum", runtime.from_array(np.empty(0))).to_array() == 0


def test_a_failure_reaches_whoever_waits_and_the_runtime_goes_on(runtime, core):
    stack = np.stack([np.eye(2)] * 6)
    stack[5] = 0
    x = runtime.from_array(stack, (2, 2, 2))
    core.set_provenance("step 7")
    with tasks.Annotation(core, {"phase": "inverse"}):
        inverse = mapped(core, "hyperfold.inv", x)
    core.reset_provenance()
    later = mapped(core, "hyperfold.sqrt", inverse)
    for store in (later, inverse):
        with pytest.raises(hf.LinAlgError, match="singular") as failure:
            store.to_array()
        assert "inv of hyperfold at point (2, 0, 0), launched from step 7, phase=inverse)" in str(
            failure.value
        )
        assert failure.value.index == (1,)
    runtime.wait()
    assert_array_equal(mapped(core, "hyperfold.sqrt", x, inverse).to_array(), stack)


def test_a_failure_that_nobody_reads_is_raised_once_by_a_fence(runtime, acme):
    x = runtime.from_array(X, 4)
    mapped(acme, VANDAL, x)
    with pytest.raises(ValueError, match=r"read-only.*task acme.vandal"):
        acme.issue_execution_fence(block=True)
    acme.issue_execution_fence(block=True)
    assert_array_equal(x.to_array(), X)


def test_a_launchs_failure_is_raised_once_however_many_points_failed(runtime, acme):
    total = acme.create_store("float64", ())
    task = acme.create_auto_task(TOTAL).add_input(mapped(acme, VANDAL, runtime.from_array(X, 2)))
    task.add_reduction(total).execute()
    with pytest.raises(ValueError, match="read-only"):
        total.wait()
    runtime.wait()


def test_a_trace_has_each_tasks_worker_provenance_and_annotations(runtime, acme, tmp_path):
    x = runtime.from_array(X, 4)
    mapped(acme, ACCUMULATE, x, x)
    with runtime.trace() as trace, tasks.Annotation(acme, {"step": 1}):
        acme.push_provenance("ours")
        mapped(runtime.core_library, "hyperfold.conjugate", x)
        mapped(acme, VANDAL, x)
    found = [(event.operation, event.failed) for event in trace.events]
    assert sorted(found) == [("acme.vandal@1", True)] * 3 + [("hyperfold.conjugate@1", False)] * 3
    for event in trace.events:
        assert (event.provenance, event.annotations) == ("ours", {"step": "1"})
        assert event.worker
    trace.save(tmp_path / "trace.json")
    assert (tmp_path / "trace.json").read_text().count("process_name") == len(
        {event.worker for event in trace.events}
    )
    with pytest.raises(ValueError, match="read-only"):
        runtime.wait()
