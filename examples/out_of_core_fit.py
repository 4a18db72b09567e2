"""A least-squares fit over a file that no worker could hold: in this process, then on a cluster.

Each task reads a few thousand rows and leaves a small triangle, so memory does not grow with the
file. See docs/clusters.md.
"""

from __future__ import annotations

import argparse
import contextlib
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster
from numpy.typing import NDArray

from hyperfold import tasks

COLUMNS = 64
TILE_ROWS = 16384
NOISE = 0.5
TRUTH = np.cos(np.arange(COLUMNS))


def write_samples(folder: Path, rows: int) -> None:
    """Appends a block at a time, so that nothing holds all the rows."""
    generator = np.random.default_rng(0)
    with (
        (folder / "design.npy").open("wb") as design,
        (folder / "targets.npy").open("wb") as targets,
    ):
        for file, shape in (design, (rows, COLUMNS)), (targets, (rows,)):
            header = {"descr": np.dtype(float).str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
        for first in range(0, rows, TILE_ROWS):
            block = generator.uniform(-1, 1, (min(TILE_ROWS, rows - first), COLUMNS))
            block.tofile(design)
            (block @ TRUTH + NOISE * generator.standard_normal(len(block))).tofile(targets)


def fit(folder: Path, client: Client | None = None) -> NDArray[np.float64]:
    with tasks.Runtime(client) as runtime:
        design = runtime.from_npy(folder / "design.npy", tile_shape=(TILE_ROWS, COLUMNS))
        targets = runtime.from_npy(folder / "targets.npy", tile_shape=TILE_ROWS)
        return tasks.lstsq(design, targets).x.to_array()


@contextlib.contextmanager
def local_cluster(memory_limit: str = "400MB") -> Iterator[Client]:
    """Two worker processes, which only this machine can reach."""
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=memory_limit,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def report(where: str, folder: Path, client: Client | None) -> NDArray[np.float64]:
    begun = time.perf_counter()
    coefficients = fit(folder, client)
    error = np.abs(coefficients - TRUTH).max()
    print(f"{where}: {time.perf_counter() - begun:.2f} s, largest error {error:.5f}")
    return coefficients


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument(
        "--scheduler", help="a running scheduler's address; by default it starts one"
    )
    parser.add_argument("--folder", help="where to put the files, at a path that the workers share")
    options = parser.parse_args()
    if options.rows < 100 * COLUMNS:
        parser.error(f"--rows must be at least {100 * COLUMNS}")

    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        write_samples(folder := Path(name), options.rows)
        print(f"{options.rows:,} rows, {(folder / 'design.npy').stat().st_size / 1e6:.0f} MB")
        here = report("in this process", folder, None)
        with Client(options.scheduler) if options.scheduler else local_cluster() as client:
            client.wait_for_workers(1, timeout=60)
            workers = client.scheduler_info()["workers"].values()
            limit = max(worker["memory_limit"] or np.inf for worker in workers) / 1e6
            there = report(f"on workers of at most {limit:.0f} MB each", folder, client)

    # A coefficient's standard error is the noise over the norm of its column.
    assert np.abs(here - TRUTH).max() < 5 * NOISE / np.sqrt(options.rows / 3)
    assert here.tobytes() == there.tobytes()
    print("the two fits have the same bits")


if __name__ == "__main__":
    main()
