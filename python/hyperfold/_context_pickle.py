"""A context as its declaration: its options, the plug-ins it was given, and its extensions."""

from __future__ import annotations

import os
import weakref
from typing import Any

from hyperfold import _context
from hyperfold._context import Context, ContextBuilder
from hyperfold._pickles import check_format

PICKLE_VERSION = 1

# So that many pickles of one context share one catalogue and one pool of threads.
_known: weakref.WeakValueDictionary[tuple[bytes, bool], Context] = weakref.WeakValueDictionary()


def declaration_of(context: Context, extensions: bool = True) -> dict[str, Any]:
    registrars = context._registrars if extensions else {}
    return {
        # A stream's address means nothing in another process.
        "options": context._options | {"external_stream": None},
        "plugins": [
            (record["path"], record["fallback"])
            for record in context._plugins()
            if record["path"] and not record["folder"]
        ],
        "extensions": {
            name: list(registrar._operations.values()) for name, registrar in registrars.items()
        },
    }


def builder_from(declaration: dict[str, Any], **other_options: Any) -> ContextBuilder:
    builder = ContextBuilder(**(declaration["options"] | other_options))
    for path, fallback in declaration["plugins"]:
        builder.load_plugin(path, fallback)
    for name, operations in declaration["extensions"].items():
        registrar = builder.extension(name)
        for contract, kernels in operations:
            registrar.register_operation(contract)
            for kernel in kernels:
                registrar.register_kernel(kernel)
    return builder


def reduce(context: Context, extensions: bool = True) -> tuple[Any, ...]:
    state: dict[str, Any] = {"version": PICKLE_VERSION, "token": None}
    if context is not _context._default.get(None):
        state |= declaration_of(context, extensions)
        state["token"] = vars(context).setdefault("_token", os.urandom(16))
        _known[state["token"], bool(state["extensions"])] = context
    return Context._restore, (state,)


class _WithoutExtensions:
    def __init__(self, context: Context) -> None:
        self._context = context

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce(self._context, extensions=False)


def without_extensions(context: Context) -> object:
    """Pickles as the context, less its Python kernels, which may not pickle."""
    return _WithoutExtensions(context)


def restore(state: dict[str, Any]) -> Context:
    check_format(state, "Context", PICKLE_VERSION)
    if state["token"] is None:
        return _context.default_context()
    key = state["token"], bool(state["extensions"])
    if (known := _known.get(key)) is not None:
        return known
    context = builder_from(state).build()
    vars(context)["_token"] = state["token"]
    return _known.setdefault(key, context)
