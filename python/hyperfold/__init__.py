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

from hyperfold import cuda as cuda
from hyperfold._base._core import VERSION as _VERSION
from hyperfold._base.dtypes import complex32 as complex32
from hyperfold._base.pickles import _restore as _restore
from hyperfold._base.public import publish as _publish
from hyperfold._context import threadpools as _threadpools
from hyperfold._context.context import *
from hyperfold._context.installation import *
from hyperfold._errors import *
from hyperfold._functions.cholesky import *
from hyperfold._functions.elementwise import *
from hyperfold._functions.equations import *
from hyperfold._functions.least_squares import *
from hyperfold._functions.lu import *
from hyperfold._functions.matrix_functions import *
from hyperfold._functions.products import *
from hyperfold._functions.qr import *
from hyperfold._functions.quantum import *
from hyperfold._functions.reductions import *
from hyperfold._functions.shapes import *
from hyperfold._functions.similarity import *
from hyperfold._functions.solvers import *
from hyperfold._functions.spectra import *
from hyperfold._functions.standard import *

__version__: str = _VERSION
_threadpools.register_when_imported()

if _TYPE_CHECKING:
    from hyperfold import clifford as clifford
    from hyperfold import derivatives as derivatives
    from hyperfold import tasks as tasks
    from hyperfold._lazy import *
else:
    _AT_ONCE = [name for name in globals() if name[0] != "_"]
    _publish(globals(), _AT_ONCE)
    _MODULES = {
        "fuse": "_programs.fused",
        **dict.fromkeys(["scan", "while_loop"], "_programs.loops"),
        **dict.fromkeys(["grad", "jacobian", "value_and_grad"], "_derivatives.transforms"),
    }

    def __getattr__(name: str) -> object:
        if name in ("clifford", "derivatives", "tasks"):
            return _import_module(f"hyperfold.{name}")
        # Import `_lazy` on first use: it takes longer than all the rest of the package's import.
        if name in _MODULES:
            globals()[name] = getattr(_import_module(f"hyperfold.{_MODULES[name]}"), name)
        elif name == "__all__" or name[:1].isupper():
            names = {
                k: v for k, v in vars(_import_module("hyperfold._lazy")).items() if k[0] != "_"
            }
            globals().update(names, __all__=sorted([*_AT_ONCE, *names]))
        if name not in globals():
            raise AttributeError(f"module 'hyperfold' has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        __getattr__("__all__")
        return sorted({*globals(), "clifford", "derivatives", "tasks"})
