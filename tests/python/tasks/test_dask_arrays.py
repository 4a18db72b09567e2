"""Stores from Dask arrays, and back, on both engines."""

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from clusters import eventually, held_keys
from hyperfold import tasks
from support import random
from task_libraries import mapped

CHUNKS = ((3, 1, 0, 5), (2, 4))


@pytest.fixture
def scheduler(request, runtime):
    """What computes a Dask array that comes from the runtime."""
    on_cluster = request.node.callspec.params["runtime"] == "cluster"
    return request.getfixturevalue("client") if on_cluster else "synchronous"


def conjugated(store):
    return mapped(store.runtime.core_library, "hyperfold.conjugate", store)


def test_irregular_chunks_become_tiles_and_chunks_again(runtime, scheduler):
    x = random((6, 9), "complex64")
    store = runtime.from_dask(da.from_array(x, CHUNKS[::-1]).T * 2, name="doubled")
    assert (store.name, store.dtype, store.tile_extents) == ("doubled", x.dtype, CHUNKS)
    assert_array_equal(store.to_array(), 2 * x.T)
    array = conjugated(store).to_dask()
    assert (array.chunks, array.dtype) == (CHUNKS, x.dtype)
    assert_array_equal(array.compute(scheduler=scheduler), 2 * x.T.conj())
    assert_array_equal((array[2:7] + 1).compute(scheduler=scheduler), 2 * x.T.conj()[2:7] + 1)
    assert_array_equal(runtime.from_dask(array).to_array(), 2 * x.T.conj())


@pytest.mark.parametrize(
    "x", [np.float64(3), np.zeros((0, 3)), np.arange(5, dtype=">i4"), np.ones((2, 3, 4), bool)]
)
def test_odd_shapes_and_dtypes(runtime, scheduler, x):
    store = runtime.from_dask(da.from_array(x, 2))
    assert_array_equal(store.to_array(), x)
    assert_array_equal(store.to_dask().compute(scheduler=scheduler), x)


def test_to_dask_shows_the_present_value_of_any_store(runtime, scheduler, tmp_path):
    np.save(tmp_path / "x.npy", x := random(9))
    store, core = runtime.from_npy(tmp_path / "x.npy", 4), runtime.core_library
    before = store.to_dask()
    task = core.create_manual_task("hyperfold.add", launch_domain=[(1,)])
    thirds = store.partition_by_tiling(3)
    task.add_input(thirds).add_input(thirds).add_output(thirds).execute()
    after = store.to_dask()
    core.create_fill(store, 0).execute()
    assert_array_equal(before.compute(scheduler=scheduler), x)
    assert_array_equal(after.compute(scheduler=scheduler), x * np.repeat([1, 2, 1], 3))
    with pytest.raises(ValueError, match=r"to_dask: .* nothing has written it"):
        core.create_store("float64", 3).to_dask()


def test_from_array_hands_a_dask_array_over(runtime):
    array = da.arange(10.0, chunks=((7, 3),))
    with dask.config.set(scheduler=pytest.fail):
        same, recut = runtime.from_array(array), runtime.from_array(array, 4)
    assert (same.tile_extents, recut.tile_extents) == (((7, 3),), ((4, 4, 2),))
    assert_array_equal(recut.to_array(), np.arange(10.0))


def test_in_process_only_the_chunks_that_are_read_are_computed():
    computed = []

    def chunk(block_id):
        computed.append(block_id)
        return np.full(2, 4.0)

    with tasks.Runtime() as runtime:
        store = runtime.from_dask(da.map_blocks(chunk, chunks=((2, 2, 2),), meta=np.empty(0)))
        runtime.wait()
        assert computed == []
        out = runtime.core_library.create_store("float64")
        task = runtime.core_library.create_manual_task("hyperfold.sqrt", launch_domain=[(1,)])
        task.add_input(store.partition_by_tiling(2)).add_output(out).execute()
        assert (out.to_array().tolist(), computed) == ([2, 2], [(1,)])


def test_on_a_cluster_nothing_passes_through_the_client(client):
    def gathers():
        return [when for when, event in client.get_events("all") if event["action"] == "gather"]

    earlier, held = gathers(), held_keys(client)
    with tasks.Runtime(client) as runtime:
        array = conjugated(runtime.from_dask(client.persist(da.arange(8.0, chunks=2)))).to_dask()
    assert gathers() == earlier
    eventually(lambda: len(held_keys(client) - held) == 4)
    assert client.compute(array.sum()).result() == 28
    assert_array_equal(tasks.Runtime().from_dask(array).to_array(), np.arange(8.0))
    del array
    eventually(lambda: held_keys(client) <= held)


@pytest.mark.parametrize(
    ("array", "error", "message"),
    [
        (lambda: np.ones(3), TypeError, "a ndarray; expected a Dask array"),
        (lambda: (x := da.arange(4.0))[x > 1], ValueError, "compute_chunk_sizes"),
        (lambda: da.ma.masked_less(da.arange(4.0), 2), TypeError, "MaskedArray; expected dense"),
        (lambda: da.ones(3, dtype="uint8"), TypeError, "the dtype is uint8"),
    ],
)
def test_an_array_that_no_store_can_hold_is_refused(runtime, array, error, message):
    with pytest.raises(error, match=message):
        runtime.from_dask(array())


@pytest.mark.parametrize(
    ("chunk", "error", "message"),
    [
        (lambda: np.ones(1), ValueError, r"chunk \(0,\) of .* x is float64 of shape \(1,\), but"),
        (lambda: np.ones(3, complex), ValueError, "is complex128 .* declares float64"),
        (lambda: np.ma.ones(3), TypeError, "is a MaskedArray"),
        (lambda: 1 / 0, ZeroDivisionError, "division by zero"),
    ],
)
def test_a_chunk_that_fails_or_is_not_as_declared(runtime, chunk, error, message):
    array = da.from_delayed(dask.delayed(chunk)(), (3,), "float64")
    with pytest.raises(error, match=message):
        conjugated(runtime.from_dask(array, name="x")).wait()
