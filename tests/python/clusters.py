"""Dask clusters on loopback, for the tests of tasks."""

import contextlib
import logging
import os
import time

import dask.config
from distributed import Client, LocalCluster

# Only a fault makes a test wait this long.
PATIENCE = 60


@contextlib.contextmanager
def local_client(workers=2):
    """Each worker is a process with one thread. A nanny starts a new one if it dies."""
    with (
        # By default the cluster dismisses a nanny whose worker is absent 15 s after a death, as it
        # may be if another test has just killed it again.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            worker_dashboard_address=None,
            # The scheduler serves its health and metrics even without a dashboard.
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "allowed_failures": 2},
            # Dask logs the failures that tests provoke.
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def gate_in(folder):
    """A callback for a kernel, which notes its process and then waits for a file named "open"."""

    def callback(x):
        (folder / f"{os.getpid()}.pid").touch()
        eventually((folder / "open").exists)

    return callback


def waiting_at(folder):
    """The processes that have reached that gate, once there is one."""
    eventually(lambda: any(folder.glob("*.pid")))
    return [int(path.stem) for path in folder.glob("*.pid")]


def worker_processes(client):
    """Each worker's process id, by its address."""
    return client.run(os.getpid)


def held_keys(client):
    """What the workers hold in memory, by their own account."""
    held = client.run(lambda dask_worker: list(dask_worker.data))
    return {key for keys in held.values() for key in keys}
