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

from hyperfold._context import Context, ContextBuilder, default_context
from hyperfold._core import VERSION as _VERSION
from hyperfold._errors import BackendError, HyperfoldError, LinAlgError, PluginError, PluginWarning
from hyperfold._functions.elementwise import add
from hyperfold._functions.lu import LUFactor, lu_factor
from hyperfold._functions.products import matmul
from hyperfold._functions.solvers import solve
from hyperfold._installation import get_cmake_dir, get_include

if _TYPE_CHECKING:
    from hyperfold._records import *

__version__: str = _VERSION

__all__ = [
    "BackendError",
    "BackendKind",
    "Context",
    "ContextBuilder",
    "Explanation",
    "HyperfoldError",
    "LUFactor",
    "LinAlgError",
    "PluginError",
    "PluginRecord",
    "PluginWarning",
    "RejectedKernel",
    "Trace",
    "TraceEvent",
    "add",
    "default_context",
    "get_cmake_dir",
    "get_include",
    "lu_factor",
    "matmul",
    "solve",
]

if not _TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Defining the record classes would take longer than all the rest of the import.
        if name not in __all__:
            raise AttributeError(f"module 'hyperfold' has no attribute {name!r}")
        return globals().setdefault(name, getattr(_import_module("hyperfold._records"), name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
