"""Operations that PyTorch can differentiate. Importing this package imports PyTorch."""

from hyperfold.torch.linalg import matmul, solve

__all__ = ["matmul", "solve"]
