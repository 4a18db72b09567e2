"""Contexts and their builder."""

from __future__ import annotations

import operator
import os
import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Self

from hyperfold import _core
from hyperfold._errors import Explained, PluginWarning

if TYPE_CHECKING:
    from hyperfold._explanation import Explanation
    from hyperfold._plugins import PluginRecord
    from hyperfold._trace import Trace


def _count(name: str, value: Any) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} is {value!r}; expected a non-negative integer")
    if not 0 <= operator.index(value) < 2**63:
        raise ValueError(f"{name} is {value}; expected a non-negative 64-bit integer")
    return operator.index(value)


def _plugin_names(plugins: Any) -> tuple[str, ...] | None:
    if plugins is None:
        return None
    is_list = isinstance(plugins, Iterable) and not isinstance(plugins, (str, bytes))
    names = tuple(plugins) if is_list else (None,)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(
            f'plugins is {plugins!r}; expected a list of names, such as ["operations", '
            '"cpu-scalar"]'
        )
    return names


def _warn_of_lost_plugins(records: list[dict[str, Any]]) -> None:
    """A CPU that lacks one instruction set is normal. One that can run no tuned kernel is news."""
    served = {record["folder"] for record in records if record["loaded"]}
    for record in records:
        if record["broken"]:
            consequence = ""
        elif record["missing_cpu_features"] and record["folder"] not in served:
            served.add(record["folder"])
            consequence = "; its operations run on cpu-scalar, which is much slower"
        else:
            continue
        warnings.warn(
            f"{record['id']} was skipped: {record['reason']}{consequence}",
            PluginWarning,
            stacklevel=3,
        )


class ContextBuilder:
    """Collects plug-ins, then seals them into a Context. It takes the same options."""

    def __init__(
        self,
        *,
        cpu_threads: int = 0,
        parallel_work_threshold: int = 32768,
        plugins: Iterable[str] | None = None,
    ) -> None:
        self._cpu_threads = _count("cpu_threads", cpu_threads)
        self._threshold = _count("parallel_work_threshold", parallel_work_threshold)
        names = _plugin_names(plugins)
        self._native = _core.Builder(self._cpu_threads, self._threshold, names, 1, 1)
        if names is None:
            _warn_of_lost_plugins(self._native.plugins())

    def load_plugin(self, path: str | os.PathLike[str], fallback: bool = False) -> Self:
        """Loads a manifest or a bare library. If that fails, the builder is unchanged.

        The plug-in's kernels come before the bundled ones whenever they accept a call or, with
        `fallback`, after them.
        """
        self._native.load_plugin(os.fspath(path), bool(fallback))
        return self

    def build(self) -> Context:
        """Seals the catalogue. The builder cannot be used afterwards."""
        context = Context.__new__(Context)
        context._seal(self)
        return context


class Context(_core.Context):
    """A sealed catalogue of operations, and the threads that run them.

    Any number of threads may share one. Calls without `context=` use a default one.

    Args:
        cpu_threads: How many threads a call may use, the caller's included. 0 follows
            HYPERFOLD_NUM_THREADS, OMP_NUM_THREADS, the affinity mask and the cgroup quota.
        parallel_work_threshold: Calls with fewer multiply-adds stay on the calling thread.
        plugins: The bundled plug-ins to load, by folder name or id. None is all that fit.
    """

    def __init__(
        self,
        *,
        cpu_threads: int = 0,
        parallel_work_threshold: int = 32768,
        plugins: Iterable[str] | None = None,
    ) -> None:
        self._seal(
            ContextBuilder(
                cpu_threads=cpu_threads,
                parallel_work_threshold=parallel_work_threshold,
                plugins=plugins,
            )
        )

    def _seal(self, builder: ContextBuilder) -> None:
        super().__init__(builder._native)
        self.cpu_threads = builder._cpu_threads
        self.parallel_work_threshold = builder._threshold

    @property
    def effective_cpu_threads(self) -> int:
        """The thread count in force, which differs from `cpu_threads` when that is 0."""
        return self._threads()

    def plugins(self) -> tuple[PluginRecord, ...]:
        """What is loaded, and what was skipped and why."""
        from hyperfold._plugins import PluginRecord

        return tuple(PluginRecord.from_native(record) for record in self._plugins())

    def explain(
        self, function: Callable[..., object], /, *operands: object, **options: object
    ) -> Explanation:
        """Says how `function(*operands, **options)` would run here, without running it."""
        from hyperfold._explanation import Explanation

        try:
            function(*operands, context=self._rehearsal(), **options)
        except Explained as explained:
            return Explanation.from_native(explained.args[0])
        raise TypeError(f"explain: {function!r} ran no operation; expected a Hyperfold function")

    def trace(self) -> Trace:
        """A context manager that records each dispatch, from any thread."""
        from hyperfold._trace import Trace

        return Trace(self)

    def __repr__(self) -> str:
        loaded = [record["id"] for record in self._plugins() if record["loaded"]]
        return f"<hyperfold.Context with {self._threads()} threads and plug-ins {loaded}>"


_default: dict[None, Context] = {}


def default_context() -> Context:
    """The context of calls that name none, created on first use."""
    # Threads may race to make one, but setdefault lets only one win, and no lock can survive a
    # fork.
    return _default.get(None) or _default.setdefault(None, Context())
