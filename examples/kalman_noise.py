"""Learns a Kalman filter's two noise levels from 1,000 series, by descending the likelihood's
gradient. It needs no framework: the filter and its gradient are one fused program."""

from __future__ import annotations

from typing import Any

import numpy as np

import hyperfold as hf

SERIES, STEPS = 1_000, 100
# The state is a level and its slope. The slope is disturbed, and the level is observed.
MOTION, DISTURBED = np.array([[1.0, 1], [0, 1]]), np.diag([0.0, 1])
PROCESS_NOISE, SENSOR_NOISE = 0.04, 2.0


@hf.fuse(ranks=(1, 1))
def misfit(log_noise: Any, series: Any) -> Any:
    """Twice the negative logarithm of the likelihood, for each step, less a constant."""
    process, sensor = np.exp(log_noise)

    def step(belief: tuple[Any, Any], seen: Any) -> tuple[Any, Any]:
        state, spread = MOTION @ belief[0], MOTION @ belief[1] @ MOTION.T + process * DISTURBED
        surprise, variance = seen - state[0], spread[0, 0] + sensor
        gain = spread[0] / variance
        belief = state + gain * surprise, spread - np.outer(gain, spread[0])
        return belief, surprise**2 / variance + np.log(variance)

    return hf.scan(step, (np.zeros(2), np.eye(2)), series)[1].mean()


def main() -> None:
    generator = np.random.default_rng(0)
    state, levels = generator.standard_normal((SERIES, 2)), np.empty((SERIES, STEPS))
    for step in range(STEPS):
        state = state @ MOTION.T
        state[:, 1] += PROCESS_NOISE**0.5 * generator.standard_normal(SERIES)
        levels[:, step] = state[:, 0]
    seen = levels + SENSOR_NOISE**0.5 * generator.standard_normal(levels.shape)

    gradient, log_noise = hf.grad(misfit), np.zeros(2)
    for _ in range(100):
        log_noise = log_noise - 2 * gradient(log_noise, seen).mean(0)

    process, sensor = np.exp(log_noise)
    print(f"process noise {process:.4f}, truly {PROCESS_NOISE}")
    print(f"sensor noise {sensor:.3f}, truly {SENSOR_NOISE}")
    assert np.allclose([process, sensor], [PROCESS_NOISE, SENSOR_NOISE], rtol=0.05, atol=0)


if __name__ == "__main__":
    main()
