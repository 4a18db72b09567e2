"""One library's process. It reads a row's name from each line of input, and answers with JSON."""

from __future__ import annotations

import functools
import json
import sys
import timeit

from scoreboard.rows import Row, error_of, prepare, rows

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

        kernel = hyperfold.default_context().explain(hyperfold.matmul, [[1.0]], [[1.0]])
        return (
            f"{hyperfold.__version__} ({kernel.plugin}, "
            f"{hyperfold.default_context().effective_cpu_threads} threads)"
        )
    if library == "torch":
        import torch

        return f"{torch.__version__} ({torch.get_num_threads()} threads)"
    if library == "scipy":
        import scipy

        return scipy.__version__
    import numpy
    import threadpoolctl

    blas = threadpoolctl.threadpool_info()[0]
    return (
        f"{numpy.__version__} ({blas['internal_api']} {blas['version']}, "
        f"{blas.get('architecture')} kernels, {blas['num_threads']} threads)"
    )


def main(library: str) -> None:
    by_name = {row.name: row for row in rows()}
    print(json.dumps(describe(library)), flush=True)
    for line in sys.stdin:
        name, budget = json.loads(line)
        row = by_name[name]
        if budget > 0:
            answer = seconds_per_call(library, row, budget)
        else:
            function, inputs = prepared(library, row)
            answer = error_of(row, inputs, function(*inputs))
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
