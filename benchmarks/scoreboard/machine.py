"""What the machine is, and what it can do at most."""

from __future__ import annotations

import ctypes
import os
import platform
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

#: Each thread copies this much, which is far more than a cache holds.
_COPIED_BYTES = 256 << 20


def _best_rate(work: Callable[[int], float], threads: int, repeats: int) -> float:
    """`work(thread)` releases the GIL, and returns how much it did."""
    rates = []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(repeats):
            start = time.perf_counter()
            rates.append(sum(pool.map(work, range(threads))) / (time.perf_counter() - start))
    return max(rates)


def peak_flops(threads: int, avx2: bool) -> float:
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "peaks.so")
        source = Path(__file__).with_name("peaks.c")
        flags = ["-O2", "-ffp-contract=fast", "-shared", "-fPIC"]
        subprocess.run([os.environ.get("CC", "cc"), *flags, source, "-o", library], check=True)
        multiply_adds = ctypes.CDLL(str(library)).multiply_adds
    multiply_adds.argtypes = ctypes.c_long, ctypes.c_int
    multiply_adds.restype = ctypes.c_double
    return _best_rate(lambda _: multiply_adds(30_000_000, avx2), threads, 6)


def _bandwidth(threads: int) -> float:
    """Bytes read and written in a second."""
    pairs = np.ones((threads, 2, _COPIED_BYTES // threads), np.uint8)

    def copy(thread: int) -> float:
        np.copyto(*pairs[thread])
        return pairs[thread].nbytes

    return _best_rate(copy, threads, 5)


def describe(threads: int, avx2: bool) -> dict[str, Any]:
    information = Path("/proc/cpuinfo").read_text()
    fields = dict(re.findall(r"^(\w[\w ]*?)\s*: (.*)$", information, re.MULTILINE))
    name = fields.get("model name", platform.machine())
    if "cpu family" in fields:
        name += f" (family {fields['cpu family']}, model {fields['model']})"
    return {
        "cpu": name,
        "system": platform.freedesktop_os_release().get("PRETTY_NAME", platform.system()),
        "python": platform.python_version(),
        "threads": threads,
        "held_to_avx2": avx2,
        "float64_peak_flops": peak_flops(threads, avx2),
        "copy_bytes_per_second": _bandwidth(threads),
    }
