"""What PyTorch's and JAX's readers share: making a call on their arrays a `Differentiable`."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from hyperfold._arrays.operands import ANY_DTYPE, borrow, borrow_array
from hyperfold._arrays.tracking import Deferring, Request
from hyperfold._base import _core
from hyperfold._base._core import View
from hyperfold._base.arguments import choice
from hyperfold._base.dtypes import FLOATING, common_precision, default_compute, numpy_dtype
from hyperfold._context.context import default_context
from hyperfold._derivatives.differentiable import Differentiable, graph_of
from hyperfold._programs.traced import Traced, call_as, cast
from hyperfold._programs.tracing import Trace

# The calls that a context remembers. When there are more, it starts afresh.
_MOST_CALLS = 512
# A shared operand with this many elements gets one gradient, and not one for each item.
_LARGE_CORE = 64


class Evaluation(NamedTuple):
    """`direct` is the call as the user made it, which also gives its own errors."""

    function: Differentiable
    fills_nan: bool = True
    direct: Callable[[Sequence[Any]], Any] | None = None

    def run(self, operands: Sequence[Any]) -> tuple[Any, ...]:
        if self.direct is None:
            return self.function.run(operands, self.fills_nan)
        results = self.direct(operands)
        return results if type(results) is tuple else (results,)


class Reader(Deferring):
    def dtype_of(self, where: str, name: str, array: Any, dtypes: tuple[str, ...]) -> str:
        """The name of its dtype. Raises unless the array can be an operand with one of these."""
        raise NotImplementedError

    def from_numpy(self, array: np.ndarray[Any, Any], like: Any) -> Any:
        raise NotImplementedError

    def converted(self, array: Any, dtype: str) -> Any:
        raise NotImplementedError

    def permuted(self, array: Any, order: Sequence[int]) -> Any:
        raise NotImplementedError

    def apply(self, evaluation: Evaluation, operands: Sequence[Any]) -> Sequence[Any]:
        raise NotImplementedError

    def borrow(self, label: str, name: str, value: Any, dtypes: tuple[str, ...], *_: Any) -> View:
        dtype = self.dtype_of(f"{label}: {name}", name, value, dtypes)
        packed = View.without_data(list(map(int, value.shape)), dtype, None)
        return View.of_traced(value, self, (0, dtype, 0, packed.shape, packed.strides, False))

    def item_of(self, label: str, name: str, array: Any, core: tuple[int, ...]) -> View:
        """A view like one item, which leaves the length of the stack unknown to a compiler."""
        view = View.without_data(
            core, self.dtype_of(f"{label}: {name}", name, array, ANY_DTYPE), None
        )
        view.framework = self
        return view

    def empty(self, *_: Any) -> NoReturn:
        raise TypeError(f"this call has no derivative, and takes no {self.noun} that is tracked")

    def array_of(self, view: View, like: Any) -> Any:
        """What a view shows. A function's body only permutes, merges and adds axes."""
        if view.traced is None:
            array = np.empty(view.shape, numpy_dtype(view.dtype))
            view.copy_to(borrow_array("a copy", "array", array, ANY_DTYPE), None)
            return self.from_numpy(array, like)
        order = sorted(range(view.ndim), key=lambda axis: -view.strides[axis])
        array, shape = view.traced, tuple(view.shape[axis] for axis in order)
        array = array if tuple(array.shape) == shape else array.reshape(shape)
        if order != sorted(order):
            array = self.permuted(array, [order.index(axis) for axis in range(view.ndim)])
        return array.conj() if view.is_conjugated else array

    def packed(self, view: View) -> View:
        return self.borrow("", "", self.array_of(view, None), ANY_DTYPE)

    def _refuse_out(self, label: str) -> NoReturn:
        raise TypeError(
            f"{label}: an operand is a {self.noun} whose derivative or trace would miss a write to "
            "out; use the result instead"
        )

    def add_call(
        self,
        inputs: Sequence[Any],
        request: tuple[Any, ...],
        context: _core.Context | None,
        dtypes: tuple[str, ...] = FLOATING,
    ) -> tuple[Any, ...]:
        if not all(map(self.owns, inputs)):
            return self._add_mixed_call(inputs, Request(*request), context)
        context = default_context() if context is None else context
        known = getattr(context, "__dict__", {}).setdefault("_tracked_calls", {})
        try:
            evaluation = known.get(key := (request, *[(x.dtype, x.shape) for x in inputs]))
        except TypeError:  # A compiler's symbolic lengths have no hash.
            evaluation = self._evaluation(inputs, Request(*request), context, dtypes, known)
        if evaluation is None:
            evaluation = known[key] = self._evaluation(
                inputs, Request(*request), context, dtypes, known
            )
        return tuple(self.apply(evaluation, inputs))

    def _add_mixed_call(
        self, inputs: Sequence[Any], request: Request, context: _core.Context | None
    ) -> tuple[Any, ...]:
        views = inputs
        if not all(isinstance(each, View) for each in inputs):
            views = borrow(
                request.label, dict(zip(request.names, inputs, strict=True)), None, context
            )
        like = next(view.traced for view in views if view.traced is not None)
        results = self.add_call(
            [self.array_of(view, like) for view in views], request, context, ANY_DTYPE
        )
        # Numbers beside halves have kept single precision, which the results must not.
        precision = common_precision([view.dtype for view in views if not view.literal])
        if precision == default_compute(precision) or not any(view.literal for view in views):
            return results
        return tuple(
            self.converted(x, precision) if self.dtype_of("", "", x, ANY_DTYPE) == "float32" else x
            for x in results
        )

    def _evaluation(
        self,
        inputs: Sequence[Any],
        request: Request,
        context: Any,
        allowed: tuple[str, ...],
        known: dict[object, Any],
    ) -> Evaluation:
        label, names = request.label, request.names
        if request.has_out:
            self._refuse_out(label)
        if request.operation.startswith("program."):
            raise TypeError(
                f"{label}: its plan takes no {self.noun} that is tracked; call the fused function"
            )
        dtypes = [
            self.dtype_of(f"{label}: {name}", name, x, allowed)
            for name, x in zip(names, inputs, strict=True)
        ]
        shapes = _cores([tuple(x.shape) for x in inputs], request.ranks)
        forms = tuple(zip(dtypes, shapes, strict=True))
        if len(known) > _MOST_CALLS:
            known.clear()
        if (request, forms) not in known:

            def operation(*xs: Traced) -> Any:
                # JAX has no 64-bit integers by default.
                pivots = (cast(x, np.dtype("int64")) if x.dtype == "int32" else x for x in xs)
                return call_as(request, list(pivots))

            # The derivatives are not confined to a plan's kernels.
            whole = _twin(getattr(context, "_original", context))
            try:
                graph = graph_of(label, operation, forms, whole)
            except ValueError:
                # The call itself names the whole shapes, and the operands as a plan does.
                zeros = [np.zeros((), numpy_dtype(dtype)) for dtype in dtypes]
                shapes = [tuple(map(int, x.shape)) for x in inputs]
                arrays = map(np.broadcast_to, zeros, shapes)
                like = [borrow_array(label, "", array, ANY_DTYPE) for array in arrays]
                _direct(tuple, request, context)(like)
                raise
            function = Differentiable(label, graph, names, whole, reuses_outputs=True)
            direct = None if "int32" in dtypes else _direct(function.borrowed, request, context)
            known[request, forms] = Evaluation(function, request.fills_nan, direct)
        return known[request, forms]  # type: ignore[no-any-return]

    def run_trace(
        self,
        label: str,
        trace: Trace,
        names: Sequence[str],
        operands: Sequence[Any],
        common: Mapping[str, Any],
    ) -> Sequence[Any]:
        if common.get("out") is not None:
            self._refuse_out(label)
        fills_nan = choice(label, "errors", common.get("errors", "raise"), {"raise": 0, "nan": 1})
        if "function" not in trace.derived:
            made = Differentiable(label, trace.graph, names, _twin(common.get("context")))
            made.program, made.guards = trace.program, trace.guards
            trace.derived.setdefault("function", made)
        return self.apply(Evaluation(trace.derived["function"], bool(fills_nan)), operands)


def _twin(context: Any) -> _core.Context:
    """A copy to keep. What a context remembers must not refer to it, or it would be freed late."""
    return _core.Context(context, False, False)


def _cores(shapes: list[tuple[Any, ...]], ranks: Sequence[int]) -> list[tuple[int, ...]]:
    """Each operand's item. It is the whole stack if that lets a product sum a shared gradient."""
    cores = [shape[max(len(shape) - rank, 0) :] for shape, rank in zip(shapes, ranks, strict=True)]
    if all(len(shape) <= 4 and all(type(n) is int for n in shape) for shape in shapes):
        counts = [math.prod(s[: len(s) - len(c)]) for s, c in zip(shapes, cores, strict=True)]
        pairs = zip(counts, cores, strict=True)
        if any(count < max(counts) and math.prod(core) >= _LARGE_CORE for count, core in pairs):
            cores = shapes
    return [tuple(map(int, core)) for core in cores]


def _direct(borrowed: Callable[..., Any], request: Request, context: Any) -> Callable[..., Any]:
    context = context if context._rehearses else _twin(context)
    common = {"context": context, "errors": "nan" if request.fills_nan else "raise"}
    common["compute_dtype"] = request.compute_dtype
    label, operation, attributes = request.label, request.operation, dict(request.attributes)
    if request.is_planned:
        operation, attributes, common = "", {}, {"context": context}
    return lambda operands: _core.call(
        label, operation, borrowed(operands), attributes, common, None
    )
