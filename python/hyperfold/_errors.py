"""Exceptions and warnings."""

from __future__ import annotations

from typing import Any

import numpy as np

__all__ = [
    "BackendError",
    "HyperfoldError",
    "LinAlgError",
    "PluginError",
    "PluginWarning",
    "ResourceLimitError",
    "ResourceLimitWarning",
]


class HyperfoldError(Exception):
    """The base of Hyperfold's own exceptions."""

    # Set when the host refuses a call: the message without the function's name or the remedy.
    _reason: str | None = None


class BackendError(HyperfoldError, RuntimeError):
    """No kernel, device or placement can serve the call, or a backend failed.

    Attributes:
        operation: The name of the function or operation that was called, or "".
        reason: "unsupported" if no kernel serves the call, and otherwise "backend_failure".
        device: The CUDA device of the call's operands, or None.
    """

    def __init__(
        self,
        *arguments: object,
        operation: str = "",
        reason: str = "backend_failure",
        device: int | None = None,
    ) -> None:
        super().__init__(*arguments)
        self.operation, self.reason, self.device = operation, reason, device


class NoMatchingKernel(BackendError, ValueError):
    """No Python kernel has the signature of a call."""


class PluginError(HyperfoldError, RuntimeError):
    """A plug-in could not be loaded. The builder is as it was before."""


class ResourceLimitError(HyperfoldError, ValueError):
    """Every implementation that would serve a request needs more than its ResourceLimits allow."""


class LinAlgError(HyperfoldError, np.linalg.LinAlgError):
    """A matrix has no result: it is singular, not positive definite or not finite.

    Attributes:
        index: The first failed matrix's position along the batch axes; `()` without any.
        pivot: The 0-based elimination step that failed, or None.
    """

    index: tuple[int, ...]
    pivot: int | None

    def __init__(self, message: str, index: tuple[int, ...] = (), pivot: int | None = None) -> None:
        super().__init__(message)
        self.index = index
        self.pivot = pivot


class PluginWarning(RuntimeWarning):
    """A bundled plug-in cannot be used here, so some calls will be slower or unavailable."""


class ResourceLimitWarning(RuntimeWarning):
    """A plan reaches one of the lower thresholds of its ResourceLimits."""


class Explained(BaseException):
    """Ends a dry run with its explanation. It is a BaseException, to pass `except Exception`."""


class NeedsContext(BackendError):
    """A traced function calls an operation that its own context lacks, and `context` has."""

    context: Any = None
