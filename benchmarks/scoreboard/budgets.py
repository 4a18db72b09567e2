"""Figures that compare Hyperfold with itself or with a limit, not with a peer."""

from __future__ import annotations

import contextlib
import json
import statistics
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from scoreboard.machine import peak_flops
from scoreboard.processes import Effort, Worker, alternate, environment_for
from scoreboard.rows import DTYPES, Row

Budget = dict[str, Any]

_IMPORT = """
import time, numpy
a = numpy.eye(4)
start = time.perf_counter()
import hyperfold
hyperfold.matmul(a, a)
print(time.perf_counter() - start)
"""

# The growth of the peak resident size, less the result. A tiny call first loads the plug-ins.
_MEMORY = """
import re, sys, numpy, hyperfold
def resident(field):
    return 1024 * int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
function, shapes = getattr(hyperfold, sys.argv[1]), sys.argv[2:]
operands = [numpy.random.default_rng(0).random([int(n) for n in s.split("x")]) for s in shapes]
function(*(numpy.eye(8) for _ in operands))
open("/proc/self/clear_refs", "w").write("5")
before = resident("VmRSS")
result = function(*operands)
print(resident("VmHWM") - before - result.nbytes)
"""


def _budget(name: str, value: float, unit: str, **bound: float) -> Budget:
    """`bound` is `least` or `most`."""
    return {"name": name, "value": value, "unit": unit, **bound}


def _matmul(dtype: str, n: int) -> Row:
    return Row("matmul", dtype, ((n, n), (n, n)))


def _of_peak(ours: Worker, machine: dict[str, Any], effort: Effort) -> Iterator[Budget]:
    n = 2048
    for dtype in DTYPES:
        row = _matmul(dtype, n)
        seconds = min(ours.seconds(row, effort.turn_seconds) for _ in range(1 + effort.turns // 2))
        flops = (8 if dtype.startswith("complex") else 2) * n**3 / seconds
        # Measured again, since a machine's speed drifts.
        peak = peak_flops(machine["threads"], machine["held_to_avx2"]) * 64 / np.finfo(dtype).bits
        yield _budget(f"matmul {dtype} {n}, of the FMA peak", 100 * flops / peak, "%", least=85)


def _halves(ours: Worker, effort: Effort) -> Iterator[Budget]:
    for dtype in ("float16", "bfloat16"):
        for n in (256, 1024):
            pair = alternate((ours, _matmul(dtype, n)), (ours, _matmul("float32", n)), effort)
            name = f"matmul {dtype} {n}, of float32's speed"
            yield _budget(name, 100 * pair["ratio"], "%", least=80)


def _threads(avx2: bool, effort: Effort) -> Iterator[Budget]:
    with (
        contextlib.closing(Worker("hyperfold", 1, avx2)) as one,
        contextlib.closing(Worker("hyperfold", 2, avx2)) as two,
    ):

        def gain(row: Row) -> float:
            return alternate((two, row), (one, row), effort)["ratio"]

        name = "matmul float64 2048, two threads over one"
        yield _budget(name, gain(_matmul("float64", 2048)), "×", least=1.8)
        sizes = (16, 24, 32, 48, 64, 96, 128, 192, 256)
        sweeps = {
            "matmul": [_matmul("float64", n) for n in sizes],
            "solve": [Row("solve", "float64", ((n, n), (n,))) for n in sizes],
            "cholesky": [Row("cholesky", "float64", ((n, n),)) for n in sizes],
            "qr": [Row("qr", "float64", ((n, n),)) for n in sizes],
            "eigh": [Row("eigh", "float64", ((n, n),)) for n in sizes],
            "add": [Row("add", "float64", ((2**k,), (2**k,))) for k in range(11, 19)],
        }
        for function, rows in sweeps.items():
            least, operands = min((gain(row), row.operands) for row in rows)
            name = f"{function} float64, two threads over one at its worst size ({operands})"
            yield _budget(name, least, "×", least=1)


def _in_new_processes(threads: int, avx2: bool) -> Iterator[Budget]:
    def run(program: str, *arguments: str) -> float:
        command = [sys.executable, "-c", program, *arguments]
        return float(
            subprocess.check_output(command, env=environment_for("hyperfold", threads, avx2))
        )

    milliseconds = 1e3 * statistics.median(run(_IMPORT) for _ in range(7))
    yield _budget("import and a first call, after NumPy's import", milliseconds, " ms", most=30)
    square, megabytes = "3000x3000", 3000**2 * 8 / 1e6
    each = run(_MEMORY, "matmul", square, square) / 1e6 / threads
    yield _budget("matmul float64 3000, scratch of a thread", each, " MB", most=16)
    each = (run(_MEMORY, "solve", square, "3000") / 1e6 - megabytes) / threads
    yield _budget("solve float64 3000, the same beside one copy of A", each, " MB", most=16)
    short, long = (run(_MEMORY, "inv", f"{count}x8x8") / 1e6 for count in (10_000, 500_000))
    # Results this large come in huge pages, so the measure is only good to a few of them.
    yield _budget("inv, more scratch for 500,000 8×8 than 10,000", long - short, " MB", most=4)
    command = [sys.executable, "-m", "scoreboard.programs.latencies"]
    printed = subprocess.check_output(command, env=environment_for("hyperfold", threads, avx2))
    for name, value, unit, bound in json.loads(printed):
        yield _budget(name, value, unit, **bound)


def measure(ours: Worker, machine: dict[str, Any], effort: Effort) -> Iterator[Budget]:
    yield from _of_peak(ours, machine, effort)
    yield from _halves(ours, effort)
    if machine["threads"] > 1:
        yield from _threads(machine["held_to_avx2"], effort)
    yield from _in_new_processes(machine["threads"], machine["held_to_avx2"])
