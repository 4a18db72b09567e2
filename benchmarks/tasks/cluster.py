"""Tiled products and factors on a local cluster, against dask.array on the same tiles."""

from __future__ import annotations

import contextlib
import os
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import dask.array as da
import numpy as np
import threadpoolctl
from distributed import Client, LocalCluster, wait

from hyperfold import tasks
from scoreboard.processes import STALE_VARIABLES

WORKERS = 2


@contextlib.contextmanager
def local_cluster() -> Iterator[Client]:
    for stale in STALE_VARIABLES:
        os.environ.pop(stale, None)
    with (
        LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def one_blas_thread() -> set[str]:
    """Runs on a worker, and says which kernels its NumPy and SciPy picked."""
    import scipy.linalg  # noqa: F401 (its BLAS must be loaded to be limited)

    threadpoolctl.threadpool_limits(1, "blas")
    return {
        each["architecture"] for each in threadpoolctl.threadpool_info() if "architecture" in each
    }


def persisted(client: Client, array: da.Array) -> da.Array:
    array = client.persist(array)
    with client.as_current():
        wait(array)
    return array


def seconds(client: Client, call: Callable[[], object]) -> float:
    """Until the result is on the workers. It then waits for them to free it."""
    before = client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))
    begun = time.perf_counter()
    result = call()
    taken = time.perf_counter() - begun
    del result
    while client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)) > before:
        time.sleep(0.01)
    return taken


def compare(
    client: Client, ours: Callable[[], tasks.Store], peers: list[Callable[[], Any]], turns: int
) -> tuple[float, float, float, float, float]:
    """Both median times, and the median, least and greatest of the peer's time over ours."""
    calls = [lambda peer=peer: persisted(client, peer()) for peer in peers]
    found, expected = ours().to_dask(), calls[0]()
    error, scale = client.compute([abs(found - expected).max(), abs(expected).max()], sync=True)
    assert error < 30 * len(expected) * np.finfo(expected.dtype).eps * scale
    del found, expected
    fastest = min(calls, key=lambda call: seconds(client, call)) if calls[1:] else calls[0]
    pairs = [
        (seconds(client, lambda: ours().wait()), seconds(client, fastest)) for _ in range(turns)
    ]
    ratios = [theirs / own for own, theirs in pairs]
    own, theirs = map(statistics.median, zip(*pairs, strict=True))
    return own, theirs, statistics.median(ratios), min(ratios), max(ratios)


def rows(client: Client, n: int, tile: int, turns: int) -> Iterator[str]:
    generator = da.random.default_rng(0)
    a, b = (persisted(client, generator.standard_normal((n, n), chunks=tile)) for _ in range(2))
    definite = persisted(client, a + a.T + n * da.eye(n, chunks=tile))
    with tasks.Runtime(client) as runtime:
        x, y, z = (runtime.from_dask(array).wait() for array in (a, b, definite))
        cases = {
            "matmul": (lambda: tasks.matmul(x, y), [lambda: a @ b, lambda: da.dot(a, b)]),
            "cholesky": (lambda: tasks.cholesky(z), [lambda: da.linalg.cholesky(definite, True)]),
        }
        for name, (ours, peers) in cases.items():
            own, theirs, ratio, least, most = compare(client, ours, peers, turns)
            yield (
                f"| `{name}` {n} | {tile} | {own:.2f} s | {theirs:.2f} s "
                f"| {ratio:.2f} | {least:.2f} to {most:.2f} |"
            )


def main(n: int = 4096, tiles: tuple[int, ...] = (1024, 512), turns: int = 5) -> None:
    with local_cluster() as client:
        kernels = set().union(*client.run(one_blas_thread).values())
        print(f"{WORKERS} workers of one thread; OpenBLAS runs its {', '.join(kernels)} kernels\n")
        print("| float64 | Tile | Hyperfold | `dask.array` | Its time over ours | Range |")
        print("| --- | --- | --- | --- | --- | --- |")
        for tile in tiles:
            for row in rows(client, n, tile, turns):
                print(row, flush=True)
