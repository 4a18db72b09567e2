"""Calls of the public functions, with operands for them."""

from support import positive_definite, random

SQUARE, TALL, VECTOR = (4, 4), (5, 3), (4,)

# Each function, the core shapes of its operands, and options. Square matrices are definite.
CASES = [
    *((name, [(), ()], {}) for name in ["add", "subtract", "multiply", "divide", "scale"]),
    *((name, [()], {}) for name in ["sqrt", "conjugate"]),
    *((name, [VECTOR, VECTOR], {}) for name in ["inner", "outer", "vector_equal"]),
    *((name, [SQUARE, SQUARE], {}) for name in ["matmul", "kron", "sandwich", "solve"]),
    *((name, [SQUARE], {}) for name in ["adjoint", "transpose", "trace", "expm", "inv", "det"]),
    *((name, [SQUARE], {}) for name in ["logdet", "logdet_positive_definite", "slogdet"]),
    *((name, [SQUARE], {}) for name in ["cho_factor", "cholesky", "lu_factor", "is_hermitian"]),
    *((name, [SQUARE], {}) for name in ["eig", "eigh", "eigvals", "eigvalsh", "is_unitary"]),
    *((name, [SQUARE], {}) for name in ["dominant_eig", "principal_eigenvector"]),
    *((name, [TALL], {}) for name in ["pinv", "qr", "svd", "svdvals"]),
    ("cholesky", [SQUARE], {"upper": True}),
    ("eigh", [SQUARE], {"UPLO": "U"}),
    ("lstsq", [TALL, (5, 2)], {}),
    ("lstsq", [(3, 5), (3, 2)], {"rcond": 0.1}),
    ("matmul", [TALL, (5, 2)], {"adjoint_a": True}),
    ("matmul", [(20, 20), (20, 20)], {"compute_dtype": "float64"}),
    ("matrix_power", [SQUARE], {"n": -3}),
    ("matvec", [SQUARE, VECTOR], {}),
    ("norm", [VECTOR], {"axis": -1, "ord": 1}),
    ("norm", [TALL], {"axis": (-2, -1), "ord": "nuc"}),
    ("partial_trace", [SQUARE], {"dims": [2, 2], "keep": [1]}),
    ("partial_transpose", [SQUARE], {"dims": [2, 2], "systems": [0]}),
    ("pinv", [TALL], {"rcond": [0.2]}),
    ("qr", [TALL], {"mode": "r"}),
    ("sandwich", [SQUARE, SQUARE, SQUARE], {}),
    ("solve_triangular", [SQUARE, (4, 2)], {"lower": True, "trans": "C"}),
    ("sum", [TALL], {"axis": -2, "keepdims": True}),
    ("sum", [(2, 3, 4)], {"axis": (-3, -1)}),
    ("svd", [TALL], {"compute_uv": False}),
    ("trace", [TALL], {"offset": 1, "axis1": -1, "axis2": -2}),
]


def operands_for(shapes, batch, dtype):
    return [
        (positive_definite if shape == SQUARE else random)((*batch, *shape), dtype)
        for shape in shapes
    ]
