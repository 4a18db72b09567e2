"""The derivative of each operation, in a module for each family. `registry` gives the forms."""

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
