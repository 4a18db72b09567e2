"""Lets `threadpoolctl.threadpool_limits` reach the workers of every context.

Importing threadpoolctl changes the environment and takes time, so this leaves it to the program.
"""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from hyperfold._base import _core
from hyperfold._context.context import standard_context


class _Unlimited(int):
    """The thread count while there is no limit. threadpoolctl hands it back to end its limit."""


def _register(threadpoolctl: Any) -> None:
    if not hasattr(threadpoolctl, "register"):
        return  # Before version 3.2 it took no other libraries.

    class HyperfoldController(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = internal_api = "hyperfold"
        filename_prefixes = ("libhyperfold-host",)

        def get_num_threads(self) -> int:
            return _core.thread_limit() or _Unlimited(standard_context().effective_cpu_threads)

        def set_num_threads(self, num_threads: int) -> None:
            _core.set_thread_limit(0 if type(num_threads) is _Unlimited else max(num_threads, 0))

        def get_version(self) -> str:
            return _core.VERSION

    threadpoolctl.register(HyperfoldController)


class _Watcher:
    """An import hook that removes itself once threadpoolctl has been imported."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name) if name == "threadpoolctl" else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def exec_module(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name and self in sys.meta_path:
                sys.meta_path.remove(self)
                _register(module)

        spec.loader.exec_module = exec_module
        return spec  # type: ignore[no-any-return]


def register_when_imported() -> None:
    if "threadpoolctl" in sys.modules:
        _register(sys.modules["threadpoolctl"])
    else:
        sys.meta_path.insert(0, _Watcher())
