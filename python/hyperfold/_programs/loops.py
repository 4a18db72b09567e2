"""`scan` and `while_loop`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from hyperfold._base.arguments import flag, integer
from hyperfold._base.public import public
from hyperfold._programs.fused import FusedFunction
from hyperfold._programs.guards import refusing_changes
from hyperfold._programs.recording import active_recording, recording
from hyperfold._programs.steps import Window, Windows
from hyperfold._programs.traced import Traced, cast, common_dtype, is_weak, lift
from hyperfold._programs.trees import Structure, flatten

T = TypeVar("T")


class _Widened(BaseException):
    """A step has returned a wider dtype than it was given, so the loop must be recorded again."""


class _Carry:
    """A loop's state. As in a Python loop, it takes the dtypes that the steps lead it to."""

    def __init__(self, label: str, initial: Any) -> None:
        self._label = label
        self._leaves, self.structure = flatten(initial)
        # A Python float has the precision of the fused function's operands.
        self._dtypes = [
            common_dtype(x, np.zeros(1, recording().precision))
            if type(x) in (float, complex)
            else lift(x).dtype
            for x in self._leaves
        ]

    def record(self, loop: Callable[[Windows], T]) -> T:
        while True:
            pairs = zip(self._leaves, self._dtypes, strict=True)
            try:
                return loop(tuple(cast(leaf, dtype).window for leaf, dtype in pairs))
            except _Widened:
                continue

    def windows_of(self, returned: Any) -> list[Window]:
        leaves, _ = flatten(self.structure.ordered(returned))
        if len(leaves) != len(self._leaves):
            raise TypeError(
                f"{self._label}: the state holds {len(self._leaves)} arrays but the step returns "
                f"{len(leaves)}; expected the same tuple or dict"
            )
        wider = [
            np.result_type(dtype, leaf if is_weak(leaf) else lift(leaf).dtype)
            for leaf, dtype in zip(leaves, self._dtypes, strict=True)
        ]
        if wider != self._dtypes:
            # A Python integer that turns out to start a sum of floats is like a Python float.
            self._dtypes = [
                np.dtype(recording().precision)
                if is_weak(leaf) and old.kind in "bi" and new.kind in "fc"
                else new
                for leaf, old, new in zip(self._leaves, self._dtypes, wider, strict=True)
            ]
            raise _Widened
        return [cast(leaf, dtype).window for leaf, dtype in zip(leaves, wider, strict=True)]


def _nest(structure: Structure, windows: Windows) -> Any:
    return structure(map(Traced, windows))


@public
def scan(step: Callable[[Any, Any], Any], carry: Any, xs: Any, reverse: bool = False) -> Any:
    """Runs `carry, y = step(carry, x)` for each x along the first axis of `xs`.

    Returns the last carry, and the y stacked in the order of `xs`. Each of the three may be a tuple
    or a dict of arrays, and y may be None. The carry must keep its shapes. Outside a fused
    function, the loop is fused by itself.
    """
    reverse = flag("scan", "reverse", reverse)
    if isinstance(xs, list) and all(map(np.isscalar, xs)):
        xs = np.array(xs)
    if active_recording() is None:
        return run_alone(_scan_alone, "scan", step, (carry, xs), reverse=reverse)
    state = _Carry("scan", carry)
    arrays, rows = flatten(xs)
    results = Structure()

    def recorded(carried: Windows, given: Windows) -> tuple[Any, Any]:
        nonlocal results
        returned = step(_nest(state.structure, carried), _nest(rows, given))
        if not isinstance(returned, tuple | list) or len(returned) != 2:
            raise TypeError("scan: expected the step to return the new carry and a y, or None")
        leaves, results = flatten(returned[1])
        return state.windows_of(returned[0]), [lift(leaf).window for leaf in leaves]

    def loop(carried: Windows) -> tuple[Windows, Windows]:
        windows = tuple(lift(array).window for array in arrays)
        with refusing_changes("scan", step):
            made = recording().loop(carried, windows, recorded, reverse)
        return made[: len(carried)], made[len(carried) :]

    last, stacked = state.record(loop)
    return _nest(state.structure, last), _nest(results, stacked)


@public
def while_loop(
    condition: Callable[[Any], Any], body: Callable[[Any], Any], state: Any, max_steps: int = 100
) -> Any:
    """Runs `state = body(state)` for as long as `condition(state)` holds, and returns the state.

    Each item of a stack stops by itself. The state may be a tuple or a dict of arrays, and must
    keep its shapes. Outside a fused function, the loop is fused by itself.

    Raises:
        LinAlgError: If the condition still holds after `max_steps`, unless `errors="nan"` was
            given to the fused function.
    """
    steps = integer("while_loop", "max_steps", max_steps)
    if not 0 <= steps <= 2**32:
        raise ValueError(f"while_loop: max_steps is {steps}; expected 0 to 2**32")
    if active_recording() is None:
        return run_alone(
            _while_alone, "while_loop", body, state, condition=condition, max_steps=steps
        )
    carry = _Carry("while_loop", state)

    def verdict(windows: Sequence[Window]) -> Windows:
        return (lift(condition(_nest(carry.structure, tuple(windows)))).window,)

    def recorded(carried: Windows, _: Windows) -> tuple[Any, Any]:
        following = carry.windows_of(body(_nest(carry.structure, carried)))
        return following, verdict(following)

    def loop(carried: Windows) -> Windows:
        with refusing_changes("while_loop", condition, body):
            return recording().loop(carried, verdict(carried), recorded, max_steps=steps)

    return _nest(carry.structure, carry.record(loop))


def _scan_alone(step: Any, *leaves: Any, structure: Structure, reverse: bool) -> Any:
    carry, xs = structure(leaves)
    return scan(step, carry, xs, reverse)


def _while_alone(body: Any, *leaves: Any, structure: Structure, **options: Any) -> Any:
    return while_loop(options["condition"], body, structure(leaves), options["max_steps"])


@functools.lru_cache(maxsize=32)
def _fused(runner: Any, name: str, structure: Structure, ranks: tuple[int, ...]) -> FusedFunction:
    fused = FusedFunction(functools.partial(runner, structure=structure), ranks)
    fused.__name__ = name
    return fused


def run_alone(runner: Any, name: str, function: Any, nest: Any, /, **constants: Any) -> Any:
    """Fuses `runner` as a method of `function`, so that its traces last as long as that does."""
    leaves, structure = flatten(nest)
    operands = [np.int64(leaf) if type(leaf) is int else leaf for leaf in leaves]
    fused = _fused(runner, name, structure, tuple(map(np.ndim, operands)))
    return fused.__get__(function)(*operands, **constants)
