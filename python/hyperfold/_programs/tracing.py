"""Running a function on traced arrays, to get its program."""

from __future__ import annotations

import functools
import inspect
import traceback
import warnings
from collections.abc import Callable, Mapping, Sequence
from types import CellType
from typing import Any, NamedTuple

# These add their rules as they are imported.
import hyperfold._programs.arrays
import hyperfold._programs.products
import hyperfold._programs.reductions  # noqa: F401
from hyperfold._base import _core
from hyperfold._base.dtypes import FLOATING, common_precision, default_compute
from hyperfold._context.context import standard_context
from hyperfold._errors import PluginWarning
from hyperfold._programs.graphs import build, identifier, windows_of
from hyperfold._programs.guards import Guard, guards_for
from hyperfold._programs.recording import Recording, is_library, place_of
from hyperfold._programs.steps import Graph
from hyperfold._programs.traced import Traced
from hyperfold._programs.trees import Structure, flatten

# An operand's dtype and core shape.
Form = tuple[str, tuple[int, ...]]


class Trace(NamedTuple):
    """A function's program for one set of forms and constants. The bindings read it too."""

    program: _core.Program
    constants: dict[str, Any]
    guards: tuple[Guard, ...]
    # Turns the program's result, or tuple of results, into the function's. None if they are alike.
    rebuild: Callable[[Any], Any] | None
    graph: Graph
    # What PyTorch's and JAX's readers have made of the graph.
    derived: dict[object, Any]


def operand_names(function: Callable[..., Any], count: int) -> list[str]:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # A ufunc or a built-in may have no signature.
        parameters = []
    names = [each.name for each in parameters if each.kind < each.VAR_POSITIONAL]
    return [*names, *(f"operand {index}" for index in range(len(names), count))][:count]


def trace(
    label: str,
    function: Callable[..., Any],
    forms: Sequence[Form],
    constants: Mapping[str, Any],
    context: _core.Context | None,
) -> Trace:
    _warn_if_slow()
    guards = guards_for(function, *constants.values())
    floating = [dtype for dtype, _ in forms if dtype in FLOATING] or ["float64"]
    record = Recording(context, identifier(label), default_compute(common_precision(floating)))
    try:
        with record.activated():
            names = operand_names(function, len(forms))
            inputs = tuple(record.input(n, *form) for n, form in zip(names, forms, strict=True))
            leaves, structure = flatten(function(*map(Traced, inputs), **constants))
            if not leaves:
                raise TypeError("it returns no array; expected arrays, or tuples of them")
            outputs = windows_of(leaves)
        graph = Graph(inputs, record.steps, outputs, record.constants)
        if record.has_drafts:
            graph = graph.pruned()
            program = build(label, graph, names, context)
        else:
            program = _core.Program(record.builder, outputs, label, context, forms)
    except (TypeError, ValueError, IndexError) as error:
        _locate(error, label)
        raise
    if not _core.guards_hold(tuple(guards)):
        # The function has changed something itself. A log or a count of its calls is no constant.
        counters = {(id(g[0]), id(g[1])) for g in guards if _is_a_tally(g)}
        again = guards_for(function, *constants.values())
        guards = [guard for guard in again if (id(guard[0]), id(guard[1])) not in counters]
    rebuild = _rebuilder(structure, len(leaves))
    return Trace(program, dict(constants), tuple(guards), rebuild, graph, {})


def _is_a_tally(guard: Guard) -> bool:
    subject, _, seen = guard
    is_number = type(seen) is int and isinstance(subject, dict | CellType)
    return (is_number or isinstance(subject, list)) and not _core.guards_hold((guard,))


def _rebuilder(structure: Structure, count: int) -> Callable[[Any], Any] | None:
    if structure in (Structure(), flatten((0,) * max(count, 2))[1]):
        return None
    return functools.partial(_rebuilt, structure, count)


def _rebuilt(structure: Structure, count: int, results: Any) -> Any:
    return structure(results if count > 1 else [results])


def _locate(error: Exception, label: str) -> None:
    """Puts the function's name and the user's line before the message of a library's error."""
    frames = list(traceback.walk_tb(error.__traceback__))
    own = [each for each in frames if not is_library(each[0].f_globals.get("__name__"))]
    if "dtype('O')" in str(error):
        raise TypeError(
            f"{label}: at {place_of(*own[-1])}, np.array of traced values holds objects, which "
            "this function does not take; build the array with np.stack or np.block"
        ) from None
    if error.args == (str(error),) and not hasattr(error, "_is_located"):
        error.args = (f"{label}: {f'at {place_of(*own[-1])}, ' if own else ''}{error}",)
        vars(error)["_is_located"] = True


@functools.cache
def _warn_if_slow() -> None:
    records = [each for each in standard_context()._plugins() if each["folder"] == "cpu-fused"]
    if not records and "avx2" in _core.cpu_features():
        warnings.warn(
            "this build has no cpu-fused, so fused functions make their calls one by one, which is "
            "several times slower; install Xbyak (apt-get install libxbyak-dev) and build again",
            PluginWarning,
            stacklevel=5,
        )
