"""Calls on JAX's arrays. One primitive runs any program, and its derivatives are other programs."""

from __future__ import annotations

import hashlib
import weakref
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from hyperfold._base import _core
from hyperfold._base.dtypes import numpy_dtype, wrong_dtype
from hyperfold._derivatives.differentiable import Differentiable, graph_of
from hyperfold._derivatives.reader import Evaluation, Reader
from hyperfold._functions.factor import Factor
from hyperfold._programs.graphs import run
from hyperfold._programs.traced import cast

_run: Any = Primitive("hyperfold")
_run.multiple_results = True
jax.ffi.register_ffi_target("hyperfold_run", _core.xla_handler(), platform="cpu")


def _apply_derivative(function: Differentiable, operands: Sequence[Any]) -> Any:
    return _run.bind(*operands, call=_Call(Evaluation(function)))


class _Call:
    """An `Evaluation` as a parameter of the primitive."""

    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation, self.function = evaluation, evaluation.function

    def __hash__(self) -> int:
        return hash(self.evaluation)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Call) and self.evaluation == other.evaluation

    def __repr__(self) -> str:
        return self.function.label


def _evaluate(*operands: Any, call: _Call) -> list[Any]:
    """Outside `jit` nothing is compiled, and a failure raises as it does for NumPy."""
    return [jnp.asarray(x) for x in call.evaluation.run([np.asarray(x) for x in operands])]


def _describe(*operands: Any, call: _Call) -> list[Any]:
    function = call.function
    try:
        stack = jnp.broadcast_shapes(*function.stacks_of(operands))
    except ValueError as error:
        raise ValueError(f"{function.label}: the stacks do not broadcast: {error}") from None
    return [jax.core.ShapedArray((*stack, *core), numpy_dtype(d)) for d, core in function.outputs]


def _lower(context: Any, *operands: Any, call: _Call) -> Any:
    function = call.function
    # For the default context the key is the same in every process, as JAX's stored code needs.
    identity = _core.context_identity(function.context)
    owner = b"%d" % identity * (identity != _core.context_identity(None))
    digest = hashlib.blake2b(function.program.encoding() + owner, digest_size=8).digest()
    key = int.from_bytes(digest) >> 1
    context.module_context.add_keepalive(function.program.offer_to_xla(function.context, key))
    return jax.ffi.ffi_lowering("hyperfold_run")(context, *operands, key=np.int64(key))


def _batch(operands: Sequence[Any], axes: Sequence[int | None], *, call: _Call) -> Any:
    """Makes the mapped axis the first of the stack."""
    mapped = list(zip(operands, axes, call.function.ranks, strict=True))
    depth = max(x.ndim - (axis is not None) - rank for x, axis, rank in mapped)
    aligned = [
        x
        if axis is None
        else jnp.expand_dims(jnp.moveaxis(x, axis, 0), range(1, depth + rank + 2 - x.ndim))
        for x, axis, rank in mapped
    ]
    results = _run.bind(*aligned, call=_Call(call.evaluation._replace(direct=None)))
    return results, [0] * len(results)


def _jvp(operands: Sequence[Any], tangents: Sequence[Any], *, call: _Call) -> Any:
    results = _run.bind(*operands, call=call)
    derivative = call.function.pushforward(tuple(type(t) is not ad.Zero for t in tangents))
    found = derivative.evaluate(_apply_derivative, [*operands, *results, *tangents])
    return results, [
        ad.Zero(jax.typeof(y).to_tangent_aval()) if dy is None else jnp.broadcast_to(dy, y.shape)
        for y, dy in zip(results, found, strict=True)
    ]


def _transpose(cotangents: Sequence[Any], *operands: Any, call: _Call) -> list[Any]:
    """The program is linear in the operands that are unknown, so any value of those will do."""
    wanted = tuple(map(ad.is_undefined_primal, operands))
    forms = [x.aval if is_unknown else x for x, is_unknown in zip(operands, wanted, strict=True)]
    derivative = call.function.pullback(wanted, tuple(type(g) is not ad.Zero for g in cotangents))
    # JAX's cotangents are the conjugates of ours.
    seeds = [None if type(g) is ad.Zero else jnp.conj(g) for g in cotangents]
    given = [None if is_unknown else x for x, is_unknown in zip(operands, wanted, strict=True)]
    given += [*[None] * len(seeds), *seeds]
    for index in derivative.takes:
        if given[index] is None:
            dtype, core = (call.function.inputs + call.function.outputs)[index]
            given[index] = jnp.zeros(core, numpy_dtype(dtype))
    found = derivative.evaluate(_apply_derivative, given)
    return [
        None if g is None else _summed(jnp.conj(g), x.shape)
        for g, x in zip(found, forms, strict=True)
    ]


def _summed(cotangent: Any, shape: tuple[int, ...]) -> Any:
    padded = (1,) * (cotangent.ndim - len(shape)) + shape
    axes = [axis for axis, n in enumerate(cotangent.shape) if padded[axis] != n]
    return (cotangent.sum(axes) if axes else cotangent).reshape(shape)


_run.def_impl(_evaluate)
_run.def_abstract_eval(_describe)
mlir.register_lowering(_run, _lower, platform="cpu")
batching.primitive_batchers[_run] = _batch
ad.primitive_jvps[_run] = _jvp
ad.primitive_transposes[_run] = _transpose

for _kind in Factor.__subclasses__():
    jax.tree_util.register_pytree_node(
        _kind, lambda factor: (factor._arrays, factor._context), _kind._holding
    )

_NARROWED: weakref.WeakKeyDictionary[Differentiable, Differentiable] = weakref.WeakKeyDictionary()


def _in_32_bits(function: Differentiable, dtypes: Sequence[Any]) -> Differentiable:
    if function not in _NARROWED:
        label, context = function.label, function.context
        rounded = lambda *xs: list(map(cast, run(function.graph, xs), dtypes))  # noqa: E731
        graph = graph_of(label, rounded, function.inputs, context)
        _NARROWED[function] = Differentiable(label, graph, function.names, context)
    return _NARROWED[function]


class _JaxReader(Reader):
    noun, type_name, converter = "JAX array", "jax.Array", "jax.numpy.asarray"
    takes_constants = True

    def owns(self, value: object) -> bool:
        return isinstance(value, jax.Array)

    def dtype_of(self, where: str, name: str, array: Any, dtypes: tuple[str, ...]) -> str:
        if array.dtype.name not in dtypes:
            raise wrong_dtype(where, name, array.dtype, "jnp")
        return array.dtype.name  # type: ignore[no-any-return]

    def from_numpy(self, array: np.ndarray[Any, Any], like: Any) -> Any:
        return jnp.asarray(array)

    def converted(self, array: Any, dtype: str) -> Any:
        return array.astype(dtype)

    def permuted(self, array: Any, order: Sequence[int]) -> Any:
        return array.transpose(order)

    def apply(self, evaluation: Evaluation, operands: Sequence[Any]) -> Any:
        own = [numpy_dtype(dtype) for dtype, _ in evaluation.function.outputs]
        if (allowed := list(map(jax.dtypes.canonicalize_dtype, own))) != own:
            evaluation = Evaluation(_in_32_bits(evaluation.function, allowed), evaluation.fills_nan)
        return _run.bind(*operands, call=_Call(evaluation))


READER = _JaxReader()
