"""QR, eigenvalues and singular values. Half-precision matrices give single-precision results."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from hyperfold import _core
from hyperfold._arguments import choice, flag
from hyperfold._calling import call, shortcut
from hyperfold._context import Context
from hyperfold._types import Array, DType, Errors, Operand

_IS_UPPER = {"L": False, "U": True, "l": False, "u": True}


class QRResult(NamedTuple):
    """a = Q @ R."""

    Q: Array
    R: Array


class EighResult(NamedTuple):
    """Ascending eigenvalues, and orthonormal eigenvectors as columns."""

    eigenvalues: Array
    eigenvectors: Array


class EigResult(NamedTuple):
    """Complex eigenvalues, and right eigenvectors of unit length as columns."""

    eigenvalues: Array
    eigenvectors: Array


class DominantEigResult(NamedTuple):
    """The eigenvalue of largest magnitude, and its eigenvector."""

    eigenvalue: Array
    eigenvector: Array


class SVDResult(NamedTuple):
    """a = U @ diag(S) @ Vh, with S descending."""

    U: Array
    S: Array
    Vh: Array


_QR_MODES: dict[str, tuple[str, type | None]] = {
    "reduced": ("qr", QRResult),
    "complete": ("qr", QRResult),
    "r": ("qr_r", None),
    "raw": ("qr_raw", None),
}


@shortcut(1, QRResult)
def qr(
    a: Operand,
    mode: Literal["reduced", "complete", "r", "raw"] = "reduced",
    *,
    out: Array = None,
    copy: bool | None = None,
    context: Context | None = None,
    compute_dtype: DType = None,
) -> Array:
    """The Householder QR factorisation, with the modes of `numpy.linalg.qr`.

    A matrix that holds NaN or infinity gives factors of NaN.
    """
    name, result_type = choice("qr", "mode", mode, _QR_MODES)
    attributes = {"complete": 1} if mode == "complete" else None
    return _core.call(
        "qr",
        f"hyperfold.{name}",
        (a,),
        attributes,
        out,
        copy,
        context,
        compute_dtype,
        None,
        result_type,
    )


@shortcut(1, EighResult)
def eigh(
    a: Operand,
    UPLO: Literal["L", "U"] = "L",
    *,
    errors: Errors = "raise",
    out: tuple[Array, Array] | None = None,
    copy: bool | None = None,
    context: Context | None = None,
    compute_dtype: DType = None,
) -> EighResult:
    """The eigenvalues and eigenvectors of a Hermitian matrix, from one triangle.

    Raises:
        LinAlgError: If a matrix holds NaN or infinity, unless `errors="nan"`.
    """
    return call(
        "eigh",
        (a,),
        out,
        copy,
        context,
        compute_dtype=compute_dtype,
        errors=errors,
        result_type=EighResult,
        upper=choice("eigh", "UPLO", UPLO, _IS_UPPER),
    )


@shortcut(1)
def eigvalsh(
    a: Operand,
    UPLO: Literal["L", "U"] = "L",
    *,
    errors: Errors = "raise",
    out: Array = None,
    copy: bool | None = None,
    context: Context | None = None,
    compute_dtype: DType = None,
) -> Array:
    """The ascending eigenvalues of a Hermitian matrix, from one triangle.

    Raises:
        LinAlgError: If a matrix holds NaN or infinity, unless `errors="nan"`.
    """
    return call(
        "eigvalsh",
        (a,),
        out,
        copy,
        context,
        compute_dtype=compute_dtype,
        errors=errors,
        upper=choice("eigvalsh", "UPLO", UPLO, _IS_UPPER),
    )


@shortcut(1, EigResult)
def eig(
    a: Operand,
    *,
    errors: Errors = "raise",
    out: tuple[Array, Array] | None = None,
    copy: bool | None = None,
    context: Context | None = None,
    compute_dtype: DType = None,
) -> EigResult:
    """Eigenvalues and right eigenvectors, always as complex arrays, in no set order.

    Each vector's largest component is real and positive.

    Raises:
        LinAlgError: If a matrix holds NaN or infinity, unless `errors="nan"`.
    """
    return call(
        "eig",
        (a,),
        out,
        copy,
        context,
        compute_dtype=compute_dtype,
        errors=errors,
        result_type=EigResult,
    )


@shortcut(1)
def eigvals(
    a: Operand,
    *,
    errors: Errors = "raise",
    out: Array = None,
    copy: bool | None = None,
    context: Context | None = None,
    compute_dtype: DType = None,
) -> Array:
    """The eigenvalues, always as a complex array, in no set order.

    Raises:
        LinAlgError: If a matrix holds NaN or infinity, unless `errors="nan"`.
    """
    return call("eigvals", (a,), out, copy, context, compute_dtype=compute_dtype, errors=errors)


@shortcut(1, DominantEigResult)
def dominant_eig(
    a: Operand,
    *,
    errors: Errors = "raise",
    out: tuple[Array, Array] | None = None,
    copy: bool | None = None,
    context: Context | None = None,
    compute_dtype: DType = None,
) -> DominantEigResult:
    """The eigenvalue of largest magnitude and its eigenvector, both complex.

    Among equal magnitudes the largest real part wins, then the largest imaginary part. Values
    within rounding error, 16 √n eps times that magnitude, count as equal.

    Raises:
        LinAlgError: If a matrix holds NaN or infinity, unless `errors="nan"`.
    """
    return call(
        "dominant_eig",
        (a,),
        out,
        copy,
        context,
        compute_dtype=compute_dtype,
        errors=errors,
        result_type=DominantEigResult,
    )


@shortcut(1)
def principal_eigenvector(
    a: Operand,
    *,
    errors: Errors = "raise",
    out: Array = None,
    copy: bool | None = None,
    context: Context | None = None,
    compute_dtype: DType = None,
) -> Array:
    """The eigenvector that `dominant_eig` gives.

    Raises:
        LinAlgError: If a matrix holds NaN or infinity, unless `errors="nan"`.
    """
    return call(
        "principal_eigenvector",
        (a,),
        out,
        copy,
        context,
        compute_dtype=compute_dtype,
        errors=errors,
    )


@shortcut(1, SVDResult)
def svd(
    a: Operand,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    errors: Errors = "raise",
    out: Array = None,
    copy: bool | None = None,
    context: Context | None = None,
    compute_dtype: DType = None,
) -> Array:
    """The singular value decomposition, as `numpy.linalg.svd`.

    Without `compute_uv` it returns the singular values alone. With `hermitian`, only the lower
    triangle is read.

    Raises:
        LinAlgError: If a matrix holds NaN or infinity, unless `errors="nan"`.
    """
    full = flag("svd", "full_matrices", full_matrices)
    suffix = "_hermitian" if flag("svd", "hermitian", hermitian) else ""
    if not flag("svd", "compute_uv", compute_uv):
        return call(
            "svdvals" + suffix,
            (a,),
            out,
            copy,
            context,
            compute_dtype=compute_dtype,
            errors=errors,
            label="svd",
        )
    attributes: dict[str, Any] = {} if suffix else {"full_matrices": full}
    return call(
        "svd" + suffix,
        (a,),
        out,
        copy,
        context,
        label="svd",
        compute_dtype=compute_dtype,
        errors=errors,
        result_type=SVDResult,
        **attributes,
    )


@shortcut(1)
def svdvals(
    a: Operand,
    *,
    errors: Errors = "raise",
    out: Array = None,
    copy: bool | None = None,
    context: Context | None = None,
    compute_dtype: DType = None,
) -> Array:
    """The singular values, descending.

    Raises:
        LinAlgError: If a matrix holds NaN or infinity, unless `errors="nan"`.
    """
    return call("svdvals", (a,), out, copy, context, compute_dtype=compute_dtype, errors=errors)
