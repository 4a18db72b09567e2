"""Catalogue operations as tasks over the tiles of stores, in this process or on a Dask cluster."""

from hyperfold.tasks._context import LibraryContext
from hyperfold.tasks._copies import Copy, Fill
from hyperfold.tasks._errors import LostStoreError
from hyperfold.tasks._future import Future
from hyperfold.tasks._library import Library, ReductionOp, ResourceConfig
from hyperfold.tasks._mapper import Mapper, Tunable
from hyperfold.tasks._runtime import Runtime
from hyperfold.tasks._scopes import Annotation
from hyperfold.tasks._store import Partition, Store
from hyperfold.tasks._task import AutoTask, ManualTask, Task

__all__ = [
    "Annotation",
    "AutoTask",
    "Copy",
    "Fill",
    "Future",
    "Library",
    "LibraryContext",
    "LostStoreError",
    "ManualTask",
    "Mapper",
    "Partition",
    "ReductionOp",
    "ResourceConfig",
    "Runtime",
    "Store",
    "Task",
    "Tunable",
]
