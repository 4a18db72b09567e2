"""A program that is being recorded. The host's builder checks each step, and Python keeps it."""

from __future__ import annotations

import contextlib
import math
import os
import sys
import weakref
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from types import FrameType
from typing import Any, TypeAlias

import numpy as np

from hyperfold._arrays.operands import ANY_DTYPE, borrow_array
from hyperfold._base import _core
from hyperfold._base._core import View
from hyperfold._base.dtypes import name_of, numpy_dtype, real_of
from hyperfold._errors import NeedsContext
from hyperfold._programs.steps import Assembly, Call, Graph, Loop, Step, Window, Windows, buffers_of

# Their frames are not the user's, and what their functions name does not change.
LIBRARIES = frozenset({"hyperfold", "jax", "numpy", "scipy", "torch", *sys.stdlib_module_names})

# Takes a loop's states and rows, and returns the next states and its own rows.
Body: TypeAlias = Callable[[Windows, Windows], tuple[Sequence[Window], Sequence[Window]]]


def is_library(module: object) -> bool:
    return str(module).partition(".")[0] in LIBRARIES


def place_of(frame: FrameType, line: int | None) -> str:
    return f"{os.path.basename(frame.f_code.co_filename)}:{line}"


class Recording:
    """One that `is_final` keeps no steps, and answers a repeated one with the earlier outputs."""

    def __init__(
        self,
        context: _core.Context | None,
        name: str,
        precision: str = "float64",
        *,
        is_final: bool = False,
    ) -> None:
        self.precision, self.is_final, self._context = precision, is_final, context
        # How many loops' steps are being traced, one inside another.
        self.depth = 0
        self.builder = _core.ProgramBuilder(context, name)
        # The arrays that look at each buffer and are still alive, by their ids.
        self.viewers: defaultdict[int, weakref.WeakValueDictionary[int, Any]] = defaultdict(
            weakref.WeakValueDictionary
        )
        self.steps: list[Step] = []
        self.constants: dict[int, View] = {}
        self.wholes: dict[int, Window] = {}
        # Whether the builder holds steps that are no part of the program, and so cannot build it.
        self.has_drafts = False
        self._by_content: dict[Hashable, Window] = {}
        self._made: dict[Hashable, Windows] | None = {} if is_final else None
        self._place: str | None = None

    @contextlib.contextmanager
    def activated(self) -> Iterator[None]:
        token = _active.set(self)
        try:
            yield
        finally:
            _active.reset(token)

    @contextlib.contextmanager
    def at(self, place: str | None) -> Iterator[None]:
        """Gives steps this place. With None it is the line of the user's that is running."""
        before, self._place = self._place, place
        try:
            yield
        finally:
            self._place = before

    @contextlib.contextmanager
    def aside(self) -> Iterator[list[Step]]:
        """Collects steps in a list of their own."""
        before, self.steps = self.steps, []
        try:
            yield self.steps
        finally:
            self.steps = before

    def need(self, operation: str, context: _core.Context) -> None:
        """Unless the program's context has the operation, ends the trace to ask for `context`."""
        if _core.context_identity(context) != _core.context_identity(self._context):
            own = self._context or _core.default_context()
            if operation not in own._operations():
                error = NeedsContext(
                    f"the fused function calls {operation}, which the context that it runs in "
                    "lacks; give it a context with every plug-in that it needs",
                    operation=operation.partition("@")[0],
                    reason="unsupported",
                )
                error.context = context
                raise error

    def place(self) -> str:
        if self._place is not None:
            return self._place
        frame = sys._getframe(1)
        while frame.f_back is not None and is_library(frame.f_globals.get("__name__")):
            frame = frame.f_back
        return place_of(frame, frame.f_lineno)

    def _note_place(self) -> str:
        place = self.place()
        self.builder.set_place(place.encode(errors="replace"))
        return place

    def _whole(self, value: Sequence[Any]) -> Window:
        window = self.wholes[value[0]] = Window(*value)
        return window

    def input(self, name: str, dtype: str, shape: Sequence[int]) -> Window:
        return self._whole(self.builder.input(name, dtype, shape))

    def placeholder(self, dtype: str, shape: Sequence[int]) -> Window:
        """An input of a graph that is only a draft."""
        self.has_drafts = True
        return self._whole(self.builder.empty(dtype, shape))

    def constant(self, array: np.ndarray[Any, Any]) -> Window:
        key = name_of(array.dtype), array.shape, array.tobytes()
        if key not in self._by_content:
            own = np.frombuffer(key[2], array.dtype).reshape(array.shape)
            self._by_content[key] = self.adopt(borrow_array("fuse", "a constant", own, ANY_DTYPE))
        return self._by_content[key]

    def adopt(self, view: View) -> Window:
        """A constant of values that nothing will change."""
        if view not in self._by_content:
            window = self._by_content[view] = self._whole(self.builder.constant(view))
            self.constants[window.buffer] = view
        return self._by_content[view]

    def _once(self, key: Callable[[], Hashable], make: Callable[[], Step]) -> Windows:
        if self._made is None:
            self.steps.append(step := make())
            return step.outputs
        if (known := key()) not in self._made:
            self._made[known] = make().outputs
        return self._made[known]

    def call(
        self, label: str, operation: str, inputs: Windows, attributes: Mapping[str, Any]
    ) -> Windows:
        def make() -> Call:
            place = self._note_place()
            made = self.builder.call(label, operation, inputs, dict(attributes))
            return Call(inputs, tuple(map(self._whole, made)), place, label, operation, attributes)

        return self._once(lambda: (operation, inputs, repr(attributes)), make)

    def assemble(
        self, dtype: str, shape: tuple[int, ...], inputs: Windows, targets: Windows | None = None
    ) -> Window:
        """See `Assembly`. The targets' buffers are ignored. By default the one input fills it."""

        def make() -> Assembly:
            place = self._note_place()
            whole = self._whole(self.builder.empty(dtype, shape))
            parts = (whole,) if targets is None else targets
            parts = tuple(each._replace(buffer=whole.buffer) for each in parts)
            if sum(map(_count_of_reals, parts)) < _count_of_reals(whole):
                zero = self.constant(np.zeros((), numpy_dtype(dtype)))
                self.builder.copy(zero._replace(shape=shape, strides=(0,) * len(shape)), whole)
            for source, target in zip(inputs, parts, strict=True):
                self.builder.copy(source, target)
            return Assembly(inputs, (whole,), place, parts)

        return self._once(
            lambda: (dtype, shape, inputs, tuple(t[1:] for t in targets or ())), make
        )[0]

    def composite(
        self,
        name: str,
        inputs: Windows,
        attributes: Mapping[str, Any],
        implementation: Callable[..., Any],
        expand: Callable[[], Window],
    ) -> Window:
        """Keeps the steps that `expand` adds as one."""
        with self.aside() as inner:
            result = expand()
            if not self.is_final and (not inner or (result,) != inner[-1].outputs):
                result = self.assemble(result.dtype, result.shape, (result,))
        step = Call(inputs, (result,), self.place(), name, name, attributes, implementation)
        self.steps.append(step)
        return result

    def closed(
        self, inputs: Windows, steps: Sequence[Step], outputs: Windows
    ) -> tuple[Graph, Windows]:
        """The steps as a graph, and the buffers from outside that have become its last inputs."""
        read = buffers_of(outputs).union(*(buffers_of(step.inputs) for step in steps))
        own = buffers_of(inputs).union(*(buffers_of(step.outputs) for step in steps))
        captured = tuple(self.wholes[each] for each in sorted(read - own - self.constants.keys()))
        return Graph(inputs + captured, steps, outputs, self.constants), captured

    def loop(
        self,
        states: Windows,
        xs: Windows,
        body: Body,
        reverse: bool = False,
        max_steps: int | None = None,
    ) -> Windows:
        """See `Loop`. Returns the last states, and then the stacked rows."""
        closed: list[tuple[Graph, Windows]] = []
        conditions = list(xs)

        def step(given: Sequence[Any], rows: Sequence[Any] = ()) -> Any:
            own = tuple(map(self._whole, given)), tuple(map(self._whole, rows))
            # What a loop's body has made cannot be used after the loop.
            made, self._made = self._made, None if self._made is None else dict(self._made)
            self.depth += 1
            try:
                with self.aside() as steps:
                    following, results = body(*own)
            finally:
                self._made, self.depth = made, self.depth - 1
            closed.append(self.closed(own[0] + own[1], steps, (*following, *results)))
            return following, results

        def while_step(given: Sequence[Any]) -> Any:
            # A row that nothing reads stands for the condition, so that all loops are alike.
            following, conditions[:] = step(given, [self.builder.empty("bool", ())])
            return following

        place = self._note_place()
        if max_steps is None:
            last, stacked = self.builder.scan(states, xs, step, reverse)
        else:
            last = self.builder.while_loop(states, lambda _: conditions[0], while_step, max_steps)
            stacked = []
        outputs = tuple(map(self._whole, (*last, *stacked)))
        graph, captured = closed[0]
        inputs = states + xs + captured
        self.steps.append(
            Loop(inputs, outputs, place, graph, len(states), len(xs), reverse, max_steps)
        )
        return outputs


def _count_of_reals(window: Window) -> int:
    return math.prod(window.shape) * (1 if real_of(window.dtype) == window.dtype else 2)


_active: ContextVar[Recording | None] = ContextVar("recording", default=None)
active_recording = _active.get


def recording() -> Recording:
    if (found := _active.get()) is None:
        raise TypeError(ESCAPED)
    return found


ESCAPED = (
    "a traced value was used outside the call of the fused function that made it; return it "
    "instead, or pass it to the inner fused function as an operand"
)
