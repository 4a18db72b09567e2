"""One library's process. Each line of input is a row and a time budget; it answers in JSON."""

from __future__ import annotations

import functools
import importlib.metadata
import json
import subprocess
import sys
import timeit
import warnings

from scoreboard.calls import prepare
from scoreboard.checks import error_of
from scoreboard.rows import Row

prepared = functools.lru_cache(maxsize=1)(prepare)


def seconds_per_call(library: str, row: Row, budget: float) -> float | None:
    """The best of several runs that together take about `budget` seconds."""
    if (found := prepared(library, row)) is None:
        return None
    function, inputs = found
    names = {f"x{index}": array for index, array in enumerate(inputs)}
    timer = timeit.Timer(f"f({', '.join(names)})", globals=names | {"f": function})
    once = timer.timeit(1)
    if once > budget:
        return once
    once = min(timer.repeat(2, 1))
    number = max(1, round(budget / 10 / once))
    repeats = max(2, min(10, round(budget / (number * once))))
    return min(timer.repeat(repeats, number)) / number


def describe(library: str) -> str:
    if library == "hyperfold":
        import hyperfold

        square = [[1.0] * 256] * 256
        kernel = hyperfold.default_context().explain(hyperfold.matmul, square, square)
        return (
            f"{hyperfold.__version__} ({kernel.plugin}, "
            f"{hyperfold.default_context().effective_cpu_threads} threads)"
        )
    if library == "torch":
        import torch

        kernels = torch.backends.cpu.get_cpu_capability()
        return f"{torch.__version__} ({kernels} kernels, {torch.get_num_threads()} threads)"
    if library == "eigen":
        return subprocess.check_output(["pkg-config", "--modversion", "eigen3"], text=True).strip()
    if library != "numpy":
        return importlib.metadata.version(library)
    import numpy
    import threadpoolctl

    blas = threadpoolctl.ThreadpoolController().select(user_api="blas").info()[0]
    return (
        f"{numpy.__version__} ({blas['internal_api']} {blas['version']}, "
        f"{blas.get('architecture')} kernels, {blas['num_threads']} threads)"
    )


def main(library: str) -> None:
    warnings.filterwarnings("ignore", "An ill-conditioned matrix|logm result")  # SciPy's
    warnings.filterwarnings("ignore", ".*torch.jit.script", FutureWarning)
    print(json.dumps(describe(library)), flush=True)
    for line in sys.stdin:
        (function, dtype, shapes, transposed, form, signature, kind), budget = json.loads(line)
        row = Row(
            function, dtype, tuple(map(tuple, shapes)), transposed, form, tuple(signature), kind
        )
        if budget > 0:
            answer = seconds_per_call(library, row, budget)
        else:
            call, inputs = prepared(library, row)
            answer = error_of(row, inputs, call(*inputs))
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
