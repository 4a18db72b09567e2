"""Workers, schedulers and clients that go away. Each ends in the answer or an error, not a hang."""

import asyncio
import contextlib
import json
import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import dask.array as da
import numpy as np
import pytest
from distributed import Client, Future
from numpy.testing import assert_array_equal

import hyperfold as hf
from clusters import PATIENCE, eventually, gate_in, local_client, waiting_at, worker_processes
from hyperfold import tasks
from sample_plugin import build
from task_libraries import CALLBACK, mapped, python_library, roots

SQUARES = np.arange(12.0) ** 2


@pytest.fixture
def runtime(client):
    with tasks.Runtime(client) as made:
        yield made
    client.wait_for_workers(2, PATIENCE)


def kill(client, pids):
    """Returns once the scheduler has noticed."""
    doomed = {address for address, pid in worker_processes(client).items() if pid in pids}
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    eventually(lambda: doomed.isdisjoint(client.nthreads()))


def test_a_worker_killed_mid_run_costs_no_answer(runtime, client, tmp_path):
    class First(tasks.Mapper):
        def place(self, operation, point, workers):
            return 0

    library = runtime.register_library(python_library("acme", gate_in(tmp_path), mappers=[First()]))
    np.save(tmp_path / "x.npy", SQUARES)
    sources = [
        runtime.from_array(SQUARES, 1),
        runtime.from_npy(tmp_path / "x.npy", 1),
        runtime.from_dask(da.arange(12.0, chunks=1) ** 2),
    ]
    finished = [roots(source).wait() for source in sources]
    del sources
    unfinished = [mapped(library, CALLBACK, store) for store in finished]
    kill(client, waiting_at(tmp_path)[:1])
    (tmp_path / "open").touch()
    for store in *finished, *unfinished:
        assert_array_equal(store.to_array(), np.arange(12.0))


def test_a_running_total_outlives_every_worker(runtime, client):
    total = runtime.from_array(0.0)
    for step in range(12):
        total = tasks.add(total, tasks.sum(runtime.from_array(np.full(10**6, float(step)))))
    total.wait()
    kill(client, list(worker_processes(client).values()))
    assert total.to_array() == 66e6


def test_what_cannot_be_computed_again_is_named(runtime, client, tmp_path):
    library = runtime.register_library(python_library(callback=gate_in(tmp_path)))
    kept = runtime.from_array(SQUARES, 1)
    scattered = runtime.from_array(SQUARES, 1, name="samples", recoverable=False)
    derived = roots(runtime.from_array(SQUARES, 1, name="dropped", recoverable=False), "derived")
    derived.wait()
    unfinished = roots(mapped(library, CALLBACK, scattered))
    waiting_at(tmp_path)
    for pid in worker_processes(client).values():
        os.kill(pid, signal.SIGKILL)
    # The client has probably not heard yet.
    hasty = roots(scattered)
    (tmp_path / "open").touch()
    for store in unfinished, hasty, scattered:
        with pytest.raises(tasks.LostStoreError, match="samples was lost with a worker") as caught:
            store.to_array()
        assert caught.value.store == "samples"
    assert isinstance(caught.value, hf.HyperfoldError)
    for store in derived, roots(derived):
        with pytest.raises(tasks.LostStoreError, match=r"derived was lost .* no copy of dropped"):
            store.to_array()
    assert_array_equal(roots(kept).to_array(), np.arange(12.0))


def test_a_task_that_kills_every_worker_fails(runtime):
    library = runtime.register_library(python_library(callback=lambda x: os._exit(1)))
    library.set_provenance("model.py:3")
    x = runtime.from_array([4.0])
    with pytest.raises(hf.BackendError, match=r"acme\.callback .*model\.py:3 was on 3 workers as"):
        roots(mapped(library, CALLBACK, x)).wait()
    assert roots(x).to_array() == 2


def test_workers_load_a_vendors_plugin_and_a_new_one_refuses_another_build(
    runtime, client, tmp_path
):
    manifest = build(tmp_path)
    library = runtime.register_library(
        SimpleNamespace(get_name=lambda: "vendor", get_shared_library=lambda: manifest)
    )
    x = runtime.from_array(SQUARES.astype("float32"), 5)
    with runtime.trace() as trace:
        assert_array_equal(mapped(library, "sample.negate@1", x).to_array(), -SQUARES)
    assert [event.plugin for event in trace] == ["sample"]

    (tmp_path / "next").mkdir()
    rebuilt = build(tmp_path / "next", "-O2").with_name(json.loads(manifest.read_text())["library"])
    rebuilt.replace(tmp_path / rebuilt.name)
    kill(client, list(worker_processes(client).values()))
    with pytest.raises(
        hf.BackendError, match=r"differs from the client's \(plug-in sample .*built"
    ):
        mapped(library, "sample.negate@1", x).wait()
    assert_array_equal(roots(x).to_array(), np.arange(12.0))


def test_cancelled_futures_fail_their_stores(runtime, client, tmp_path):
    library = runtime.register_library(python_library(callback=gate_in(tmp_path)))
    x = runtime.from_array([4.0])
    unfinished = roots(mapped(library, CALLBACK, x))
    waiting_at(tmp_path)
    # Dask drops a client that cancels a key which nobody wants, such as an earlier test's.
    keys = [key for keys in client.processing().values() for key in keys]
    client.cancel([Future(key, client) for key in keys if key in client.futures])
    (tmp_path / "open").touch()
    with pytest.raises(hf.BackendError, match="its Dask future was cancelled"):
        unfinished.wait()

    finished = roots(x, "finished")
    client.cancel(finished.to_dask())
    for store in finished, roots(finished):
        with pytest.raises(tasks.LostStoreError, match=r"finished was lost when .* cancelled"):
            store.to_array()
    assert roots(x).to_array() == 2


def test_a_closed_client_fails_what_waits_for_it(client, tmp_path):
    with Client(client.scheduler.address, set_as_default=False) as own:
        runtime = tasks.Runtime(own)
        library = runtime.register_library(python_library(callback=gate_in(tmp_path)))
        x = runtime.from_array([4.0])
        unfinished = mapped(library, CALLBACK, x)
        waiting_at(tmp_path)
    (tmp_path / "open").touch()
    for attempt in (
        unfinished.wait,
        x.to_array,
        lambda: roots(x).wait(),
        lambda: runtime.from_array([1.0]),
        lambda: runtime.from_dask(da.ones(1)),
        lambda: tasks.Runtime(own),
    ):
        with pytest.raises(hf.BackendError, match="has been closed"):
            attempt()
    runtime.close()


def test_with_no_workers_it_gives_up_and_a_late_worker_serves():
    with local_client(workers=0) as client:
        impatient, patient = tasks.Runtime(client, cluster_timeout=1), tasks.Runtime(client)
        assert patient.num_workers == 0
        x = impatient.from_array([4.0])
        unawaited = roots(x)
        for attempt in x.to_array, lambda: impatient.from_array([1.0], recoverable=False):
            with pytest.raises(hf.BackendError, match="has had no workers for 1 s"):
                attempt()
        eventually(unawaited.done)
        with pytest.raises(hf.BackendError, match="has had no workers for 1 s"):
            unawaited.wait()
        roots(x)
        with pytest.raises(hf.BackendError, match="has had no workers for 1 s"):
            impatient.wait()

        y = roots(patient.from_array([9.0], name="nine"), "three")
        client.cluster.scale(1)
        assert y.to_array() == 3
        assert roots(x).to_array() == 2

        client.restart(wait_for_workers=False)
        with pytest.raises(
            tasks.LostStoreError, match="three was lost when the Dask scheduler rest"
        ):
            y.to_array()


def test_workers_that_have_all_paused_count_as_none(client):
    def set_pause_threshold(fraction, dask_worker):
        dask_worker.memory_manager.memory_pause_fraction = fraction

    def statuses():
        return {worker["status"] for worker in client.scheduler_info()["workers"].values()}

    runtime = tasks.Runtime(client, cluster_timeout=1)
    client.run(set_pause_threshold, 1e-9)
    try:
        eventually(lambda: statuses() == {"paused"})
        with pytest.raises(hf.BackendError, match="every Dask worker has been paused"):
            roots(runtime.from_array([4.0])).wait()
    finally:
        client.run(set_pause_threshold, 0.8)
        eventually(lambda: statuses() == {"running"})


def test_a_closed_cluster_fails_what_waits_for_it():
    with local_client(workers=0) as client:
        runtime = tasks.Runtime(client)
        unfinished = roots(runtime.from_array([4.0]))
        client.cluster.close()
        with pytest.raises(hf.BackendError, match=r"has been closed|connection"):
            unfinished.wait()


@contextlib.contextmanager
def scheduler_process(folder):
    """With no workers, so that whatever is launched stays unfinished."""
    file = folder / "scheduler.json"
    command = [sys.executable, "-m", "dask", "scheduler", "--host", "127.0.0.1", "--port", "0"]
    command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: file.exists() and file.read_text().endswith("}"))
            yield process, json.loads(file.read_text())["address"]
        finally:
            process.kill()


def test_a_scheduler_that_freezes_and_then_dies(tmp_path, caplog):
    caplog.set_level("CRITICAL", "distributed.client")
    with (
        scheduler_process(tmp_path) as (process, address),
        Client(address, set_as_default=False, timeout=3) as client,
    ):
        patient, impatient = tasks.Runtime(client), tasks.Runtime(client, cluster_timeout=1)
        unfinished = roots(patient.from_array([4.0], name="four"))
        process.send_signal(signal.SIGSTOP)
        with pytest.raises(hf.BackendError, match="scheduler has not answered for 1 s"):
            roots(impatient.from_array([4.0])).wait()
        process.kill()
        with pytest.raises(tasks.LostStoreError, match="four was lost with the connection"):
            unfinished.wait()
        with pytest.raises(hf.BackendError, match="has been closed"):
            roots(patient.from_array([4.0])).wait()


def test_an_asynchronous_client_is_refused(client):
    async def attempt():
        async with Client(client.scheduler.address, asynchronous=True, set_as_default=False) as own:
            tasks.Runtime(own)

    with pytest.raises(TypeError, match="client is asynchronous"):
        asyncio.run(attempt())
