"""The public names that `hyperfold` imports only when one is asked for."""

from hyperfold._enums import BackendKind
from hyperfold._explanation import Explanation, RejectedKernel
from hyperfold._plugins import PluginRecord
from hyperfold._structured import EigenOperand, LUOperand
from hyperfold._trace import Trace, TraceEvent

__all__ = [
    "BackendKind",
    "EigenOperand",
    "Explanation",
    "LUOperand",
    "PluginRecord",
    "RejectedKernel",
    "Trace",
    "TraceEvent",
]
