"""The library that every runtime starts with."""

from __future__ import annotations

from collections.abc import Sequence

from hyperfold import Context
from hyperfold.tasks._library import Library


class CoreLibrary(Library):
    """Its tasks are all the operations of a context."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def get_name(self) -> str:
        return "hyperfold"

    def get_tasks(self) -> Sequence[str]:
        return [operation.canonical for operation in self._context.operations()]
