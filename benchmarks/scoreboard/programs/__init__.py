"""Whole programs, beside jax.jit, Numba and Eigen."""
