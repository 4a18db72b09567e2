"""A program as the text that a compiled or exported graph holds.

The text is JSON with the program's name, forms and encoding, so another process can run it. Under
`torch.compile` it also has a number, which tells apart equal programs of different functions.
"""

from __future__ import annotations

import base64
import json
from typing import Any, NoReturn

import torch

from hyperfold._base import _core
from hyperfold._context.context import default_context
from hyperfold._derivatives.differentiable import Differentiable
from hyperfold._programs.steps import Graph, Window

# Nothing says when a graph is dropped, so these stay.
_FUNCTIONS: dict[str, Differentiable] = {}
_TEXTS: dict[tuple[Differentiable, bool], str] = {}
# The texts of compiled programs, which must not outlive the constants that they were traced with.
_GUARDED: set[str] = set()


def text_of(function: Differentiable) -> str:
    is_exported = torch.compiler.is_exporting()
    if (function, is_exported) not in _TEXTS:
        fields = {
            "version": 1,
            "name": function.label,
            "inputs": function.inputs,
            "outputs": function.outputs,
            "encoding": base64.b64encode(function.program.encoding()).decode(),
            "number": None if is_exported else len(_TEXTS),
        }
        text = _TEXTS[function, is_exported] = json.dumps(fields)
        _FUNCTIONS[text] = function
        if not is_exported:
            _GUARDED.add(text)
    return _TEXTS[function, is_exported]


def function_of(text: str, *, is_running: bool = False) -> Differentiable:
    function = _FUNCTIONS.get(text) or _FUNCTIONS.setdefault(text, _Loaded(json.loads(text)))
    if is_running and text in _GUARDED and not _core.guards_hold(function.guards):
        raise RuntimeError(
            f"{function.label}: a number or an array that it names has changed since torch.compile "
            "traced it; pass that value as an operand, or call torch.compiler.reset()"
        )
    return function


class _Loaded(Differentiable):
    """A program that another process exported. It runs in what is then the default context."""

    def __init__(self, fields: dict[str, Any]) -> None:
        if fields["version"] != 1:
            raise ValueError(f"{fields['name']}: a later release exported it; upgrade Hyperfold")
        inputs, outputs = (
            tuple(Window(0, dtype, 0, tuple(shape), (), False) for dtype, shape in fields[side])
            for side in ("inputs", "outputs")
        )
        names = [f"operand {index}" for index in range(len(inputs))]
        context = default_context()
        super().__init__(fields["name"], Graph(inputs, (), outputs, {}), names, context)
        self.program = _core.Program.load(context, self.label, base64.b64decode(fields["encoding"]))

    def _derive(self, *_: Any) -> NoReturn:
        raise NotImplementedError(
            f"{self.label} was exported by another process, without its derivative; differentiate "
            "the original module"
        )
