"""Dense linear algebra on a plug-in microkernel.

Every function takes stacks of matrices along leading axes, and these keywords:

out
    Where to write the result: same framework, dtype and shape, C-contiguous, overlapping no input.
    Several results take a tuple. A call that raises leaves it untouched.
copy
    None borrows each input if it can, False refuses to copy one, and True always copies.
context
    The `Context` to run in; by default a shared one.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from hyperfold import cuda
from hyperfold._context import Context, ContextBuilder, default_context
from hyperfold._core import VERSION as _VERSION
from hyperfold._dtypes import complex32
from hyperfold._errors import (
    BackendError,
    HyperfoldError,
    LinAlgError,
    PluginError,
    PluginWarning,
    ResourceLimitError,
    ResourceLimitWarning,
)
from hyperfold._functions.cholesky import (
    CholeskyFactor,
    cho_factor,
    cholesky,
    logdet_positive_definite,
)
from hyperfold._functions.decompositions import (
    DominantEigResult,
    EighResult,
    EigResult,
    QRResult,
    SVDResult,
    dominant_eig,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    principal_eigenvector,
    qr,
    svd,
    svdvals,
)
from hyperfold._functions.elementwise import add, conjugate, divide, multiply, scale, sqrt, subtract
from hyperfold._functions.least_squares import LstsqResult, lstsq, pinv
from hyperfold._functions.lu import LUFactor, lu_factor
from hyperfold._functions.products import expm, kron, matmul, matrix_power, matvec, outer, sandwich
from hyperfold._functions.quantum import is_hermitian, is_unitary, partial_trace, partial_transpose
from hyperfold._functions.reductions import inner, norm, sum, trace, vector_equal
from hyperfold._functions.shapes import adjoint, eye, pack_complex32, transpose, unpack_complex32
from hyperfold._functions.solvers import (
    SlogdetResult,
    det,
    inv,
    logdet,
    slogdet,
    solve,
    solve_triangular,
)
from hyperfold._installation import available_backends, build_info, get_cmake_dir, get_include
from hyperfold._pickles import _restore as _restore
from hyperfold._public import publish as _publish

if _TYPE_CHECKING:
    from hyperfold import clifford as clifford
    from hyperfold import tasks as tasks
    from hyperfold._records import *

__version__: str = _VERSION

__all__ = [
    "AlgorithmParameter",
    "Assessment",
    "AttributeDescription",
    "BackendError",
    "BackendKind",
    "BackendOperandSpec",
    "CholeskyFactor",
    "ComplexLayout",
    "ComplexityDescription",
    "Context",
    "ContextBuilder",
    "DataLocation",
    "DominantEigResult",
    "EigResult",
    "EigenOperand",
    "EighResult",
    "Execution",
    "ExecutorProvider",
    "ExecutorRegistry",
    "ExecutorRequest",
    "Explanation",
    "ExtensionKind",
    "ExtensionProvenance",
    "ExtensionRegistrar",
    "HyperfoldError",
    "ImplementationNumerics",
    "ImplementationOperandDescription",
    "Invocation",
    "KernelSpec",
    "LUFactor",
    "LUOperand",
    "LinAlgError",
    "LstsqResult",
    "MatrixLayout",
    "NumericalRequirement",
    "NumericalRequirementKind",
    "OperandAccess",
    "OperandKind",
    "OperandRole",
    "OperandShape",
    "OperandSpec",
    "OperationDescription",
    "OperationId",
    "OperationImplementation",
    "OperationNumerics",
    "OperationOperandDescription",
    "OperationSpec",
    "PlannedOperation",
    "PluginError",
    "PluginRecord",
    "PluginWarning",
    "PrecisionDescription",
    "PrecisionMode",
    "QRResult",
    "ReductionOrder",
    "Rejected",
    "RejectedKernel",
    "RequirementEnforcement",
    "RequirementPurpose",
    "ResourceLimitError",
    "ResourceLimitWarning",
    "ResourceLimits",
    "SVDResult",
    "ShapeConstraint",
    "ShapeRelation",
    "SlogdetResult",
    "Stability",
    "StorageFormat",
    "SymbolicExpression",
    "SymbolicOperator",
    "TensorContract",
    "Trace",
    "TraceEvent",
    "add",
    "adjoint",
    "available_backends",
    "build_info",
    "cho_factor",
    "cholesky",
    "complex32",
    "conjugate",
    "cuda",
    "default_context",
    "det",
    "divide",
    "dominant_eig",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "expm",
    "eye",
    "get_cmake_dir",
    "get_include",
    "inner",
    "inv",
    "is_hermitian",
    "is_unitary",
    "kron",
    "logdet",
    "logdet_positive_definite",
    "lstsq",
    "lu_factor",
    "matmul",
    "matrix_power",
    "matvec",
    "multiply",
    "norm",
    "outer",
    "pack_complex32",
    "partial_trace",
    "partial_transpose",
    "pinv",
    "principal_eigenvector",
    "qr",
    "sandwich",
    "scale",
    "slogdet",
    "solve",
    "solve_triangular",
    "sqrt",
    "subtract",
    "sum",
    "svd",
    "svdvals",
    "trace",
    "transpose",
    "unpack_complex32",
    "vector_equal",
]

_publish(globals())

if not _TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in ("clifford", "tasks"):
            return _import_module(f"hyperfold.{name}")
        # Defining the record classes would take longer than all the rest of the import.
        if name not in __all__:
            raise AttributeError(f"module 'hyperfold' has no attribute {name!r}")
        return globals().setdefault(name, getattr(_import_module("hyperfold._records"), name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__, "clifford", "tasks"})
