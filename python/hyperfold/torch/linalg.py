"""`hyperfold.matmul` and `hyperfold.solve`, which differentiate like every other function."""

from hyperfold._functions.products import matmul
from hyperfold._functions.solvers import solve

__all__ = ["matmul", "solve"]
