"""Each library's way to run a program, and the check of its results."""

from __future__ import annotations

import ctypes
import functools
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.linalg

from scoreboard.programs import definitions
from scoreboard.rows import Row


def plain_loop(condition: Any, body: Any, state: Any) -> Any:
    while condition(state):
        state = body(state)
    return state


PLAIN = definitions.programs(
    np, plain_loop, functools.partial(scipy.linalg.solve_triangular, lower=True)
)


def fused(name: str) -> Any:
    import hyperfold as hf

    functions = definitions.programs(
        np, hf.while_loop, functools.partial(hf.solve_triangular, lower=True)
    )
    return hf.fuse(functions[name], ranks=definitions.RANKS[name])


@functools.cache
def eigen() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        flags = "-std=c++20 -O3 -march=native -DNDEBUG -fopenmp -fno-math-errno"
        flags += " -fcx-limited-range -w -shared -fPIC"
        source, library = Path(__file__).with_name("eigen_loops.cpp"), f"{folder}/loops.so"
        subprocess.run(
            ["g++", *flags.split(), "-I/usr/include/eigen3", source, "-o", library], check=True
        )
        return ctypes.CDLL(library)


@functools.cache
def compiled(library: str, name: str) -> Any:
    if library == "hyperfold":
        return fused(name)
    if library == "eigen":
        return getattr(eigen(), name)
    if library == "numba":
        from scoreboard.programs import numba_loops

        return numba_loops.parallel(name)
    import jax

    jax.config.update("jax_enable_x64", True)
    solve = functools.partial(jax.scipy.linalg.solve_triangular, lower=True)
    return jax.jit(jax.vmap(definitions.programs(jax.numpy, jax.lax.while_loop, solve)[name]))


def prepare(library: str, row: Row) -> tuple[Callable[..., Any], list[Any]]:
    """The loops write into arrays that they keep."""
    ((count,),) = row.shapes
    function, operands = compiled(library, row.function), definitions.operands(row.function, count)
    if library == "hyperfold":
        return function, operands
    if library == "jax":
        import jax

        return lambda *arrays: jax.block_until_ready(function(*arrays)), jax.device_put(operands)
    results = [np.empty((count, *np.shape(x)), x.dtype) for x in _last_results(row, operands)]
    arrays = (*operands, *results)
    constants = definitions.MOTION, definitions.NOISE, np.ascontiguousarray(definitions.FIT)
    pointers = (ctypes.c_void_p * 9)(*(each.ctypes.data for each in (*arrays, *constants)))
    arguments = (count, arrays) if library == "numba" else (ctypes.c_long(count), pointers)
    return lambda *_: (function(*arguments), results, constants)[1], operands


def _last_results(row: Row, operands: list[Any]) -> Any:
    return PLAIN[row.function](*(np.asarray(each[-1]) for each in operands))


def error_of(row: Row, operands: list[Any], results: Any) -> float:
    """Of the last item, in units of 3,000 roundings: a program chains many operations."""
    pairs = zip(results, _last_results(row, operands), strict=True)
    return max(float(np.max(abs(x[-1] - y)) / np.finfo(y.dtype).eps) for x, y in pairs) / 3000
