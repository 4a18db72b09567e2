"""Tiled products and factors on this process's threads, against the direct call."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

import hyperfold as hf
from hyperfold import tasks


def seconds(call: Callable[[], object]) -> float:
    """Freeing the result is not timed."""
    begun = time.perf_counter()
    result = call()
    taken = time.perf_counter() - begun
    del result
    return taken


def tiled_calls(
    runtime: tasks.Runtime, name: str, arrays: Sequence[Any], tile: int | None
) -> dict[str, Callable[[], Any]]:
    def load() -> list[tasks.Store]:
        return [runtime.from_array(each, None if tile is None else (tile, tile)) for each in arrays]

    function, stores = getattr(tasks, name), load()
    side = f"{stores[0].tile_shape[0]}{' (default)' * (tile is None)}"
    return {
        f"{side} | stores": lambda: function(*stores).wait(),
        f"{side} | arrays": lambda: function(*load()).to_array(),
    }


def rows(
    name: str, arrays: Sequence[Any], tiles: Sequence[int | None], turns: int
) -> Iterator[str]:
    """Each turn times every call once, and a ratio is between calls of the same turn."""

    def direct() -> Any:
        return getattr(hf, name)(*arrays)

    expected, n = direct(), len(arrays[0])
    allowed = 30 * n * np.finfo(expected.dtype).eps * abs(expected).max()
    with tasks.Runtime() as runtime:
        calls: dict[str, Callable[[], Any]] = {}
        for tile in tiles:
            calls |= tiled_calls(runtime, name, arrays, tile)
            assert abs([*calls.values()][-1]() - expected).max() <= allowed
        times = [[seconds(call) for call in (direct, *calls.values())] for _ in range(turns)]
    base, *others = zip(*times, strict=True)
    for title, own in zip(calls, others, strict=True):
        ratios = [tiled / whole for tiled, whole in zip(own, base, strict=True)]
        yield (
            f"| `{name}` {n} | {title} | {statistics.median(own):.3f} s "
            f"| {statistics.median(base):.3f} s | {statistics.median(ratios):.2f} "
            f"| {min(ratios):.2f} to {max(ratios):.2f} |"
        )


def main(n: int = 4096, tiles: tuple[int | None, ...] = (None, 512), turns: int = 5) -> None:
    a, b = np.random.default_rng(0).standard_normal((2, n, n))
    cases = {"matmul": (a, b), "cholesky": (a + a.T + n * np.eye(n),)}
    threads = hf.default_context().effective_cpu_threads
    print(f"{threads} threads. Between arrays, from_array and to_array are timed too.\n")
    print("| float64 | Tile | Between | Tiled | Direct | Tiled over direct | Range |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for name, arrays in cases.items():
        for row in rows(name, arrays, tiles, turns):
            print(row, flush=True)
