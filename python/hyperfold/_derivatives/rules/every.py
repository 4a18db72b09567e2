"""Importing this registers the rules of every family."""

from hyperfold._derivatives.rules import (
    determinants,
    elementwise,
    equations,
    factors,
    least_squares,
    matrix_functions,
    polar,
    products,
    reductions,
    solvers,
    spectra,
)

__all__ = [
    "determinants",
    "elementwise",
    "equations",
    "factors",
    "least_squares",
    "matrix_functions",
    "polar",
    "products",
    "reductions",
    "solvers",
    "spectra",
]
