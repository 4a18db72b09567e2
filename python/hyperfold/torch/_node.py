"""A program as one node of PyTorch's autograd, and as an operator for its compilers."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from hyperfold._arrays.tracking import is_compiling
from hyperfold._base.dtypes import FLOATING
from hyperfold._derivatives.differentiable import Differentiable
from hyperfold._derivatives.reader import Evaluation
from hyperfold.torch._texts import function_of, text_of

_inside_torch_func = torch._C._are_functorch_transforms_active
_without_dead_wrappers = torch._functorch.utils.unwrap_dead_wrappers


def apply(evaluation: Evaluation, operands: Sequence[Tensor]) -> Any:
    """The results, recorded by whatever is differentiating, transforming or compiling."""
    if _inside_torch_func():
        return _TransformedNode.apply(evaluation, *operands)
    if _differentiates(operands):
        return _apply_node(evaluation, *_without_dead_wrappers(tuple(operands)))
    return _compute(evaluation, operands)


def _differentiates(operands: Sequence[Tensor]) -> bool:
    # A dual tensor does not require grad.
    if forward_ad._current_level >= 0 and torch._C._is_fwd_grad_enabled():
        return True
    return torch.is_grad_enabled() and torch._C._any_requires_grad(*operands)


def _apply_derivative(function: Differentiable, operands: Sequence[Tensor]) -> Any:
    if _inside_torch_func() or _differentiates(operands) or is_compiling(torch, operands):
        return apply(Evaluation(function), operands)
    return function.run(operands, True)


def _compute(evaluation: Evaluation, operands: Sequence[Tensor]) -> Any:
    if is_compiling(torch, operands):
        return tuple(_operator(list(operands), text_of(evaluation.function), evaluation.fills_nan))
    return evaluation.run(operands)


class _Node(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, evaluation: Evaluation, *operands: Tensor) -> Any:
        results = _compute(evaluation, operands)
        _remember(ctx, evaluation.function, operands + results)
        return results

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> Any:
        function, wanted, kept = ctx.kept
        seeded = tuple([gradient is not None for gradient in gradients])
        given = dict(zip(kept, ctx.saved_tensors, strict=True))
        given.update(enumerate(gradients, len(wanted) + len(gradients)))
        # Autograd sums each gradient over the axes along which its operand was broadcast.
        derivative = function.pullback(wanted, seeded)
        found = derivative.evaluate(_apply_derivative, given)
        if derivative.gives != wanted and any(seeded):
            _fill_in_zeros(found, wanted, function, gradients)
        return None, *found

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Tensor | None) -> Any:
        function = ctx.kept[0]
        derivative = function.pushforward(tuple(each is not None for each in tangents))
        with _saved_primals(ctx) as given:
            found = derivative.evaluate(_apply_derivative, [*given, *tangents])
            return tuple(map(_tangent_of, given[len(tangents) :], found))


def _fill_in_zeros(
    found: Any, wanted: Sequence[bool], function: Differentiable, gradients: Sequence[Any]
) -> None:
    """Autograd would take None to mean that the operand was never used."""
    seed, (_, core) = next(
        p for p in zip(gradients, function.outputs, strict=True) if p[0] is not None
    )
    stack = seed.shape[: seed.ndim - len(core)]
    for index, (dtype, shape) in enumerate(function.inputs):
        if wanted[index] and found[index] is None:
            found[index] = seed.new_zeros((*stack, *shape), dtype=getattr(torch, dtype))


def _tangent_of(result: Tensor, found: Tensor | None) -> Tensor | None:
    if found is not None:
        return found if found.shape == result.shape else found.expand(result.shape).clone()
    return torch.zeros_like(result) if result.is_floating_point() or result.is_complex() else None


# Without the wrapper that looks for `torch.func`, which takes as long as a small kernel.
_apply_node = super(torch.autograd.Function, _Node).apply


class _TransformedNode(_Node):
    """The form that `torch.func` needs, which takes several times as long to apply."""

    @staticmethod
    def forward(evaluation: Evaluation, *operands: Tensor) -> Any:  # type: ignore[override]
        return _compute(evaluation, operands)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
        _remember(ctx, inputs[0].function, inputs[1:] + output)

    @staticmethod
    def vmap(info: Any, axes: Sequence[int | None], evaluation: Evaluation, *given: Tensor) -> Any:
        """Makes the mapped axis the first of the stack."""
        mapped = list(zip(given, axes[1:], evaluation.function.ranks, strict=True))
        depth = max(x.ndim - (axis is not None) - rank for x, axis, rank in mapped)
        aligned = [
            x
            if axis is None
            else x.movedim(axis, 0)[(slice(None),) + (None,) * (depth + rank + 1 - x.ndim)]
            for x, axis, rank in mapped
        ]
        results = apply(evaluation._replace(direct=None), aligned)
        return results, (0,) * len(results)


def _remember(ctx: Any, function: Differentiable, tensors: tuple[Tensor, ...]) -> None:
    """Saves only what backward reads, so that the rest may be freed or changed in place."""
    wanted = ctx.needs_input_grad[1:]
    kept: Sequence[int] = ()
    if any(wanted):
        kept = function.kept.get(wanted) or function.kept.setdefault(
            wanted, _read(function, wanted)
        )
    ctx.kept = function, wanted, kept
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*[tensors[index] for index in kept])
    if forward_ad._current_level >= 0:
        ctx.save_for_forward(*tensors)


def _read(function: Differentiable, wanted: tuple[bool, ...]) -> Any:
    everything = range(len(function.inputs + function.outputs))
    try:
        derivative = function.pullback(wanted, tuple(d in FLOATING for d, _ in function.outputs))
    except (NotImplementedError, ValueError):  # It is an error only if a gradient comes to it.
        return everything
    return [index for index in derivative.takes if index in everything]


@contextlib.contextmanager
def _saved_primals(ctx: Any) -> Iterator[list[Tensor]]:
    """The scope of a forward-mode rule, which outer `torch.func` transforms can differentiate.

    PyTorch calls the rule with forward mode off, which would drop the tangents of outer transforms.
    So turn it on again, and strip this level's tangents from the saved tensors.
    """
    functorch = torch._C._functorch
    stack = functorch.get_interpreter_stack() or ()
    if sum(each.key() == functorch.TransformType.Jvp for each in stack) < 2:
        yield list(ctx.saved_tensors)
        return
    with forward_ad._set_fwd_grad_enabled(True):
        yield [forward_ad.unpack_dual(tensor).primal for tensor in ctx.saved_tensors]  # type: ignore[no-untyped-call]


def _run(operands: list[Tensor], program: str, fills_nan: bool) -> list[Tensor]:
    with torch.no_grad():
        return list(function_of(program, is_running=True).run(operands, fills_nan))


def _describe(operands: list[Tensor], program: str, fills_nan: bool) -> list[Tensor]:
    function = function_of(program)
    stack = torch.broadcast_shapes(*function.stacks_of(operands))  # type: ignore[no-untyped-call]
    like = max(operands, key=lambda operand: not operand.is_cpu)
    return [
        like.new_empty((*stack, *core), dtype=getattr(torch, d)) for d, core in function.outputs
    ]


def _differentiate(operands: list[Tensor], program: str, fills_nan: bool) -> list[Tensor]:
    if _differentiates(operands):
        return list(apply(Evaluation(function_of(program), fills_nan), operands))
    with torch._C._AutoDispatchBelowAutograd():
        return _operator(operands, program, fills_nan)  # type: ignore[no-any-return]


_library = torch.library.Library("hyperfold", "DEF")  # type: ignore[no-untyped-call]
_library.define("run(Tensor[] operands, str program, bool fills_nan) -> Tensor[]")  # type: ignore[no-untyped-call]
_library.impl("run", _run, "CompositeExplicitAutograd")  # type: ignore[no-untyped-call]
_library.impl("run", _differentiate, "Autograd")  # type: ignore[no-untyped-call]
torch.library.register_fake("hyperfold::run", _describe, lib=_library)
_operator = torch.ops.hyperfold.run.default
