"""A context as its declaration: its options, the plug-ins it was given, and its extensions."""

from __future__ import annotations

from typing import Any

from hyperfold._context import Context, ContextBuilder


def declaration_of(context: Context, extensions: bool = True) -> dict[str, Any]:
    registrars = context._registrars if extensions else {}
    return {
        # A stream's address means nothing in another process.
        "options": context._options | {"external_stream": None},
        "plugins": [
            {key: record[key] for key in ("id", "path", "fallback")}
            for record in context._plugins()
            if record["path"] and not record["folder"]
        ],
        "extensions": {
            name: list(registrar._operations.values()) for name, registrar in registrars.items()
        },
    }


def builder_from(declaration: dict[str, Any], **other_options: Any) -> ContextBuilder:
    builder = ContextBuilder(**(declaration["options"] | other_options))
    for plugin in declaration["plugins"]:
        builder.load_plugin(plugin["path"], plugin["fallback"])
    for name, operations in declaration["extensions"].items():
        registrar = builder.extension(name)
        for contract, kernels in operations:
            registrar.register_operation(contract)
            for kernel in kernels:
                registrar.register_kernel(kernel)
    return builder
