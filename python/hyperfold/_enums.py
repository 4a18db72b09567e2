"""Enumerations. Where the bindings pass one as a number, its members are in the ABI's order."""

from enum import StrEnum, auto


class BackendKind(StrEnum):
    """Where a kernel's arithmetic runs."""

    CPU_SCALAR = auto()
    CPU_SIMD = auto()
    CUDA = auto()
