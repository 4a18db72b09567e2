"""A context's pickle: its declaration, in a form that suits any installation."""

from __future__ import annotations

import os
import warnings
import weakref
from typing import Any

from hyperfold import _context
from hyperfold._context import Context
from hyperfold._context_declaration import builder_from, declaration_of
from hyperfold._errors import PluginError, PluginWarning
from hyperfold._pickles import Reduced, State, stored

# So that many pickles of one context share one catalogue and one pool of threads.
_known: weakref.WeakValueDictionary[tuple[bytes, bool], Context] = weakref.WeakValueDictionary()


def reduce(context: Context, extensions: bool = True) -> Reduced:
    if context is _context._default.get(None):
        return stored("context", token=None)
    declaration = declaration_of(context, extensions)
    for plugin in declaration["plugins"]:
        # A bundled one is found by its id, wherever the package is installed.
        if os.path.realpath(plugin["path"]) in [os.path.realpath(r["path"]) for r in _bundled()]:
            plugin["path"] = None
    token = vars(context).setdefault("_token", os.urandom(16))
    _known[token, bool(declaration["extensions"])] = context
    return stored("context", token=token, **declaration)


class _WithoutExtensions:
    def __init__(self, context: Context) -> None:
        self._context = context

    def __reduce__(self) -> Reduced:
        return reduce(self._context, extensions=False)


def without_extensions(context: Context) -> object:
    """Pickles as the context, less its Python kernels, which may not pickle."""
    return _WithoutExtensions(context)


def restore(state: State) -> Context:
    if state["token"] is None:
        return _context.default_context()
    key = state["token"], bool(state["extensions"])
    if (known := _known.get(key)) is not None:
        return known
    context = builder_from(_for_this_machine(state)).build()
    vars(context)["_token"] = state["token"]
    return _known.setdefault(key, context)


def _bundled() -> list[dict[str, Any]]:
    """The installed plug-ins that this machine can load."""
    records = _context.default_context()._plugins()
    return [
        record for record in records if not (record["missing_cpu_features"] or record["broken"])
    ]


def _for_this_machine(state: State) -> State:
    """A bundled plug-in that cannot be loaded here gives way to its folder's, and cpu-scalar."""
    names, plugins = state["options"]["plugins"], state["plugins"]
    wanted = [*(names or ()), *(plugin["id"] for plugin in plugins if plugin["path"] is None)]
    bundled = _bundled() if wanted else []
    paths = {record["id"]: record["path"] for record in bundled}
    folders = {record["folder"] for record in bundled}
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
    """Where it was or, if it has gone, where this process last loaded one with its id."""
    for path in plugin["path"], _context._loaded_from.get(plugin["id"]):
        if path is not None and os.path.exists(path):
            return str(path)
    raise PluginError(
        f"a pickled context needs the plug-in {plugin['id']}, which was at {plugin['path']}; "
        "if it has moved, call ContextBuilder().load_plugin with its new path, and unpickle again"
    )
