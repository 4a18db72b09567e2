"""Prints the budgets for one item, one series and a first call, which needs a new process."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import hyperfold as hf
from scoreboard.programs import definitions
from scoreboard.programs.calls import PLAIN, fused
from scoreboard.programs.definitions import MOTION, NOISE, SENSOR


def best_time(call: Callable[[], Any], seconds: float = 0.15) -> float:
    times: list[float] = []
    total = 0.0
    while total < seconds or len(times) < 2:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        total += times[-1]
    return min(times)


def _unfused(x: Any, p: Any, z: Any, r: Any) -> Any:
    x, p = hf.matvec(MOTION, x), hf.sandwich(MOTION, p, NOISE)
    gain = hf.transpose(hf.solve(hf.sandwich(SENSOR, p, r), hf.matmul(SENSOR, p)))
    kept = np.eye(4) - hf.matmul(gain, SENSOR)
    return x + hf.matvec(gain, z - hf.matvec(SENSOR, x)), hf.sandwich(kept, p, hf.sandwich(gain, r))


def measure() -> Iterator[tuple[str, float, str, dict[str, float]]]:
    """Each budget's name, value, unit and bound."""
    from statsmodels.tsa.statespace.kalman_filter import KalmanFilter

    stack = definitions.operands("kalman", 10_000)
    hf.default_context()
    start = time.perf_counter()
    step = fused("kalman")
    step(*stack)
    first = time.perf_counter() - start
    yield "fused Kalman step, its first call", 1e3 * first, " ms", {"most": 30}
    gain = best_time(lambda: _unfused(*stack)) / best_time(lambda: step(*stack))
    yield "fused Kalman step on 10,000 items, over single calls", gain, "×", {"least": 7}

    x, p, z, r = (each[0] for each in stack)
    ours, plain = (
        best_time(lambda f=f: [f(x, p, z, r) for _ in range(100)]) / 100
        for f in (step, PLAIN["kalman"])
    )
    yield "fused Kalman step on one item, over NumPy", plain / ours, "×", {"least": 20}

    @hf.fuse(ranks=(2,))
    def series(zs: Any) -> Any:
        return hf.scan(lambda state, z: (step(*state, z, r),) * 2, (x, p), zs)[1]

    zs = np.random.default_rng(0).standard_normal((100_000, 2))
    model = KalmanFilter(
        2, 4, design=SENSOR, obs_cov=r, transition=MOTION, selection=np.eye(4), state_cov=NOISE
    )
    model.bind(zs)
    model.initialize_known(MOTION @ x, MOTION @ p @ MOTION.T + NOISE)
    np.testing.assert_allclose(series(zs)[0], model.filter().filtered_state.T, atol=1e-6)
    gain = best_time(model.filter) / best_time(lambda: series(zs))
    yield "one series of 100,000 Kalman steps, over statsmodels", gain, "×", {"least": 20}


if __name__ == "__main__":
    print(json.dumps(list(measure())))
