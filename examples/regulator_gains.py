"""Linear-quadratic regulators for 5,000 different carts that each balance a pole."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

import hyperfold as hf

PLANTS, PERIOD, GRAVITY = 5000, 0.02, 9.81
STATE_COST, INPUT_COST = np.diag([1.0, 0.1, 10.0, 0.1]), np.array([[0.01]])
Array = NDArray[np.float64]


def plants(generator: np.random.Generator) -> tuple[Array, Array]:
    """The state is the cart's position and speed, and the pole's angle and its rate."""
    cart, pole, length = generator.uniform([0.5, 0.05, 0.2], [3, 0.5, 1.5], (PLANTS, 3)).T
    # With the force as a fifth state that stays constant, one exponential samples both matrices.
    rates = np.zeros((PLANTS, 5, 5))
    rates[:, 0, 1] = rates[:, 2, 3] = 1
    rates[:, 1, 2], rates[:, 1, 4] = -pole * GRAVITY / cart, 1 / cart
    rates[:, 3, 2], rates[:, 3, 4] = (cart + pole) * GRAVITY / (cart * length), -1 / (cart * length)
    sampled = hf.expm(PERIOD * rates)
    return sampled[:, :4, :4], sampled[:, :4, 4:]


@hf.fuse(ranks=(2, 2))
def regulator(a: Array, b: Array) -> tuple[Array, Array]:
    """The gain, and the matrix of the cost that remains."""
    cost = hf.solve_discrete_are(a, b, STATE_COST, INPUT_COST)
    return np.linalg.solve(INPUT_COST + b.T @ cost @ b, b.T @ cost @ a), cost


def main() -> None:
    a, b = plants(np.random.default_rng(0))
    gains, costs = regulator(a, b)
    closed = a - b @ gains
    radius = abs(np.linalg.eigvals(closed)).max()
    print(f"{PLANTS:,} unstable plants; with feedback the largest pole has size {radius:.4f}.")
    assert radius < 1 < abs(np.linalg.eigvals(a)).max(1).min()

    # Each cost is what its closed loop runs up, and no other gain does better.
    def cost_of(gain: Array) -> Array:
        each_step = STATE_COST + gain.swapaxes(1, 2) @ INPUT_COST @ gain
        return hf.solve_discrete_lyapunov((a - b @ gain).swapaxes(1, 2), each_step)

    assert np.allclose(cost_of(gains), costs, rtol=1e-8)
    for factor in 0.95, 1.05:
        assert (hf.trace(cost_of(factor * gains)) > hf.trace(costs)).all()


if __name__ == "__main__":
    main()
