"""Building a context again from its declaration, on this machine or another."""

from __future__ import annotations

import os
import warnings
from typing import Any

from hyperfold._base.pickles import State
from hyperfold._context.context import (
    Context,
    ContextBuilder,
    bundled,
    loaded_from,
    pickled,
    standard_context,
)
from hyperfold._errors import PluginError, PluginWarning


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


def restore(state: State) -> Context:
    if state["token"] is None:
        return standard_context()
    key = state["token"], bool(state["extensions"])
    if (known := pickled.get(key)) is not None:
        return known
    context = builder_from(_for_this_machine(state)).build()
    vars(context)["_token"] = state["token"]
    return pickled.setdefault(key, context)


def _for_this_machine(state: State) -> State:
    """Replaces each bundled plug-in that cannot load here by its other variants and cpu-scalar."""
    names, plugins = state["options"]["plugins"], state["plugins"]
    wanted = [*(names or ()), *(plugin["id"] for plugin in plugins if plugin["path"] is None)]
    installed = bundled() if wanted else []
    paths = {record["id"]: record["path"] for record in installed}
    folders = {record["folder"] for record in installed}
    if lost := [name for name in wanted if name not in paths and name not in folders]:
        warnings.warn(
            f"a pickled context used {', '.join(lost)}, which cannot be loaded here; "
            "other kernels take over",
            PluginWarning,
            stacklevel=4,
        )
    if lost and names is not None:
        variants = [each for each in folders if any(name.startswith(f"{each}-") for name in lost)]
        names = sorted({*names, *variants, "operations", "cpu-scalar"}.difference(lost))
    located = [
        plugin | {"path": paths[plugin["id"]] if plugin["path"] is None else _located(plugin)}
        for plugin in plugins
        if plugin["id"] not in lost
    ]
    return state | {"options": state["options"] | {"plugins": names}, "plugins": located}


def _located(plugin: dict[str, Any]) -> str:
    """A plug-in's stored path or, if that is gone, where this process last loaded its id from."""
    for path in plugin["path"], loaded_from.get(plugin["id"]):
        if path is not None and os.path.exists(path):
            return str(path)
    raise PluginError(
        f"a pickled context needs the plug-in {plugin['id']}, which was at {plugin['path']}; "
        "if it has moved, call ContextBuilder().load_plugin with its new path, and unpickle again"
    )
