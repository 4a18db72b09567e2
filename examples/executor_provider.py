"""A provider of wedge products that computes with NumPy, put before the native kernels."""

from __future__ import annotations

import itertools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from hyperfold.clifford import (
    Assessment,
    ExecutorRegistry,
    ExecutorRequest,
    Rejected,
    ResourceLimits,
    make_algebra,
)

Array = NDArray[np.floating]


class DenseWedge:
    """Holds the product's coefficients as one dense array, which suits small layouts."""

    identity = "example.dense_wedge"

    def assess(self, request: ExecutorRequest) -> Assessment | Rejected:
        if (request.family, request.operation) != ("product", "wedge"):
            return Rejected("it computes only wedge products")
        if request.framework != "numpy" or request.device is not None:
            return Rejected("it computes only with NumPy")
        # Counting lanes lists no blade, so a request that is far too large costs nothing here.
        shape = [contract.layout.lanes for contract in (*request.inputs, request.output)]
        return Assessment(lanes=max(shape), pairs=shape[0] * shape[1] * shape[2], preparation=shape)

    def build(self, request: ExecutorRequest, assessment: Assessment) -> Callable[..., Array]:
        left, right = (enumerate(contract.layout.masks) for contract in request.inputs)
        lane_of = {mask: lane for lane, mask in enumerate(request.output.layout.masks)}
        table = np.zeros(assessment.preparation, request.dtype)
        for (i, a), (j, b) in itertools.product(left, right):
            if not a & b and a | b in lane_of:
                # Each vector of b passes the higher vectors of a.
                swaps = sum((a >> k).bit_count() for k in range(b.bit_length()) if b >> k & 1)
                table[i, j, lane_of[a | b]] = (-1) ** swaps

        def wedge(a: Array, b: Array) -> Array:
            return np.einsum("ijk,...i,...j->...k", table, a, b)

        return wedge


def main() -> None:
    registry = ExecutorRegistry.default().prepend(DenseWedge())
    algebra = make_algebra(
        4, 1, registry=registry, resource_limits=ResourceLimits(max_pairs=10_000)
    )
    vectors, bivectors = algebra.layout(1), algebra.layout(2, "canonical")

    # The provider knows nothing of canonical storage or pairwise axes, and serves both.
    ours = algebra.plan_product("wedge", vectors, bivectors, pairwise=True)
    rejected = algebra.plan_product("geometric_product", vectors, vectors)
    over_budget = algebra.plan_product("wedge")
    for plan in ours, rejected, over_budget:
        print(f"{plan.provider}: {plan}")
    assert ours.provider == DenseWedge.identity
    assert rejected.provider == over_budget.provider == "catalogue"

    # Sums of small whole numbers are exact, so the two must agree to the bit.
    generator = np.random.default_rng(0)
    a, b = (generator.integers(-9, 10, shape).astype(np.float32) for shape in [(7, 5), (3, 32)])
    native = make_algebra(4, 1).wedge(a, b, left=vectors, right=bivectors, pairwise=True)
    assert np.array_equal(ours(a, b), native)
    print(f"its {native.shape} result equals the native kernel's")


if __name__ == "__main__":
    main()
