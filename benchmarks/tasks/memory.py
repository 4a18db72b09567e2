"""The peak memory of examples/out_of_core_fit.py, as its rows grow tenfold."""

from __future__ import annotations

import multiprocessing
import re
import runpy
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

EXAMPLE = str(Path(__file__).parents[2] / "examples/out_of_core_fit.py")


def peak_megabytes() -> float:
    """Of this process's resident set. The figure of getrusage would include its parent's."""
    return int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]) * 1.024e-3


def in_process(folder: Path) -> list[float]:
    example = runpy.run_path(EXAMPLE)
    assert np.allclose(example["fit"](folder), example["TRUTH"], atol=0.05)
    return [peak_megabytes()]


def on_cluster(folder: Path) -> list[float]:
    """The larger worker's peak, and that of the process with the client and the scheduler."""
    example = runpy.run_path(EXAMPLE)
    with example["local_cluster"]() as client:
        assert np.allclose(example["fit"](folder, client), example["TRUTH"], atol=0.05)
        return [max(client.run(peak_megabytes).values()), peak_megabytes()]


def peaks(rows: int) -> list[float]:
    """The file's size, and then each peak, from processes that have done nothing else."""
    with tempfile.TemporaryDirectory() as name:
        runpy.run_path(EXAMPLE)["write_samples"](folder := Path(name), rows)
        found = [(folder / "design.npy").stat().st_size / 1e6]
        for measure in in_process, on_cluster:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                found += fresh.submit(measure, folder).result()
    return found


def main(rows: int = 400_000) -> None:
    print("| Rows | File | In one process | Larger worker | Client and scheduler |")
    print("| --- | --- | --- | --- | --- |")
    few, many = peaks(rows), peaks(10 * rows)
    for count, sizes in (rows, few), (10 * rows, many):
        print(f"| {count:,} | {' | '.join(f'{size:.0f} MB' for size in sizes)} |")
    print(f"| Growth | {' | '.join(f'{b / a:.2f}' for a, b in zip(few, many, strict=True))} |")
