"""Trains, in PyTorch, a classifier of covariance matrices by their logarithms.

The filters start with equal lengths and at right angles. The first trial is white noise, so its
filtered covariance has one repeated eigenvalue, where a gradient through `eigh` is not finite.
"""

from __future__ import annotations

import torch
from torch import Tensor

import hyperfold as hf

CHANNELS, FILTERS, CLASSES, SAMPLES = 8, 3, 3, 100


def trials(mixing: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """In each class another hidden source is louder."""
    labels = torch.arange(count) % CLASSES
    sources = torch.randn(count, CHANNELS, SAMPLES)
    sources[torch.arange(count), labels] *= 1.6
    signals = mixing @ sources
    return signals @ signals.mT / SAMPLES, labels


class Classifier(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.filters = torch.nn.Parameter(torch.eye(FILTERS, CHANNELS))
        self.head = torch.nn.Linear(FILTERS**2, CLASSES)

    def forward(self, covariances: Tensor) -> Tensor:
        # The polar factor keeps the filters orthonormal. Its singular values start equal too.
        filtered = hf.sandwich(hf.polar(self.filters).u, covariances)
        return self.head(hf.logm(filtered, hermitian=True).flatten(1))


def main() -> None:
    torch.manual_seed(0)
    mixing = hf.qr(torch.randn(CHANNELS, CHANNELS)).Q
    (covariances, labels), (unseen, answers) = trials(mixing, 600), trials(mixing, 600)
    covariances[0] = torch.eye(CHANNELS)

    model = Classifier()
    optimiser = torch.optim.Adam(model.parameters(), lr=0.05)
    for _ in range(150):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model(covariances), labels).backward()
        assert model.filters.grad.isfinite().all()
        optimiser.step()

    with torch.no_grad():
        accuracy = (model(unseen).argmax(1) == answers).float().mean()
    print(f"accuracy on unseen trials: {accuracy:.1%}")
    assert accuracy > 0.97


if __name__ == "__main__":
    main()
