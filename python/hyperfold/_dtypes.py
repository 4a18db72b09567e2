"""Dtypes by name, whichever framework they come from."""

from __future__ import annotations

from typing import Any, cast

import numpy as np

complex32 = np.dtype([("real", np.float16), ("imag", np.float16)], align=True)
"""Two float16 numbers, since NumPy has no complex half."""

FLOATING = ("float16", "bfloat16", "float32", "float64", "complex32", "complex64", "complex128")
INDEXING = ("int32", "int64", "bool")

_REAL_OF = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}
_COMPLEX_OF = {real: name for name, real in _REAL_OF.items()} | {"bfloat16": "complex64"}


def name_of(dtype: np.dtype[Any]) -> str:
    """NumPy's name for a dtype, in either byte order, or "complex32"."""
    if dtype.names is not None and dtype.newbyteorder("=") == complex32:
        return "complex32"
    return dtype.name


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name == "complex32":
        return complex32
    if name != "bfloat16":
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        raise TypeError("NumPy needs the ml_dtypes package to hold bfloat16; install it") from None
    return cast("np.dtype[Any]", np.dtype(ml_dtypes.bfloat16))


def floating_name(label: str, argument: str, dtype: Any) -> str:
    """The name of a dtype that the caller gave as an option."""
    name = str(dtype).removeprefix("torch.")
    if name not in FLOATING and not str(dtype).startswith("torch."):
        try:
            name = name_of(np.dtype(dtype))
        except (TypeError, ValueError):
            name = repr(dtype)
    if name not in FLOATING:
        raise TypeError(f"{label}: {argument} is {name}; expected one of {', '.join(FLOATING)}")
    return name


def is_complex(name: str) -> bool:
    return name in _REAL_OF


def real_of(name: str) -> str:
    return _REAL_OF.get(name, name)


def complex_of(name: str) -> str:
    return _COMPLEX_OF.get(name, name)


def common_precision(names: list[str]) -> str:
    """The narrowest real dtype that holds the parts of them all; float32 if there are none."""
    parts = {real_of(name) for name in names if name in FLOATING}
    if len(parts) == 1:
        return parts.pop()
    return "float64" if "float64" in parts else "float32"


def default_compute(name: str) -> str:
    """Halves compute in single precision, and the others in themselves."""
    return {"float16": "float32", "bfloat16": "float32", "complex32": "complex64"}.get(name, name)


def holds(wide: str, narrow: str) -> bool:
    """Whether `wide` has every value of `narrow`."""
    return common_precision([wide, narrow]) == real_of(wide) and is_complex(wide) >= is_complex(
        narrow
    )
