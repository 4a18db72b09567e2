"""Importing a module on first use, which several threads may do at once."""

from importlib import import_module
from types import ModuleType


def load(path: str) -> ModuleType:
    """The module `hyperfold.<path>`, after its package.

    Python locks a module before the package around it, and a package's `__init__` locks its modules
    after itself. Two threads that took those two orders would deadlock.
    """
    import_module(f"hyperfold.{path.partition('.')[0]}")
    return import_module(f"hyperfold.{path}")
