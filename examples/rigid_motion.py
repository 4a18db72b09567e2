"""Fits a rigid motion to a noisy point cloud, by gradient descent in Cl(3,0,1).

A motion is the exponential of a bivector, so its six coefficients need no constraint.
"""

from __future__ import annotations

import torch

from hyperfold.torch import make_algebra

POINTS, NOISE, STEPS = 2000, 0.01, 300


class RigidMotion(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        algebra = make_algebra(3, 0, 1)
        self.exp = algebra.plan_bivector_exp()
        self.act = algebra.plan_sandwich_action(versor=self.exp.output, input=algebra.layout((3,)))
        self.bivector = torch.nn.Parameter(torch.zeros(algebra.layout((2,)).lanes))

    def forward(self, points: torch.Tensor) -> torch.Tensor:
        # The planes e1 − x e4, e2 − y e4 and e3 − z e4 meet in e123 − z e124 + y e134 − x e234.
        x, y, z = points.unbind(-1)
        trivectors = torch.stack([torch.ones_like(x), -z, y, -x], -1)
        moved = self.act(self.exp(self.bivector), trivectors)
        return torch.stack([-moved[..., 3], moved[..., 2], -moved[..., 1]], -1)


def main() -> None:
    torch.manual_seed(0)
    # The motion to find is made without the algebra: 1.9 radians about an axis, then a shift.
    skew = torch.tensor([[0, -1.5, -0.6], [1.5, 0, -1.0], [0.6, 1.0, 0]], dtype=torch.float64)
    rotation = torch.linalg.matrix_exp(skew)
    shift = torch.tensor([0.8, -1.2, 0.5], dtype=torch.float64)
    cloud = torch.randn(POINTS, 3, dtype=torch.float64)
    seen = cloud @ rotation.T + shift + NOISE * torch.randn_like(cloud)

    motion = RigidMotion().double()
    optimiser = torch.optim.SGD(motion.parameters(), lr=0.02, momentum=0.8)
    for _ in range(STEPS):
        optimiser.zero_grad()
        loss = (motion(cloud) - seen).square().sum(-1).mean()
        loss.backward()
        optimiser.step()

    with torch.no_grad():
        found_shift = motion(torch.zeros_like(shift))
        found_rotation = (motion(torch.eye(3, dtype=torch.float64)) - found_shift).T
        residual = (motion(cloud) - seen).square().mean().sqrt()
    rotation_error = (found_rotation - rotation).abs().max()
    shift_error = (found_shift - shift).abs().max()
    print(f"RMS residual {residual:.4f} a coordinate, from noise of {NOISE}")
    print(f"largest error: {rotation_error:.1e} in the rotation, {shift_error:.1e} in the shift")
    # Each has a standard error of at most NOISE / √POINTS; allow four.
    assert max(rotation_error, shift_error) < 4 * NOISE / POINTS**0.5


if __name__ == "__main__":
    main()
