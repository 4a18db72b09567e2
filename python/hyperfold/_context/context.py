"""Contexts and their builder."""

from __future__ import annotations

import copy
import os
import warnings
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Literal, NoReturn, Self, TypeVar

from hyperfold._base import _core
from hyperfold._base.arguments import is_list
from hyperfold._base.pickles import Reduced, stored
from hyperfold._base.read_only import ReadOnly
from hyperfold._catalogue.context_base import ContextBase
from hyperfold._context import forks
from hyperfold._context.options import to_native
from hyperfold._errors import Explained, PluginWarning

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    import numpy as np

    from hyperfold._base.types import DType
    from hyperfold._catalogue.description import OperationDescription
    from hyperfold._catalogue.execution import Execution
    from hyperfold._catalogue.explanation import Explanation
    from hyperfold._catalogue.identifiers import OperandRole, OperationId
    from hyperfold._catalogue.limits import ResourceLimits
    from hyperfold._catalogue.plugins import PluginRecord
    from hyperfold._catalogue.registrar import ExtensionRegistrar
    from hyperfold._catalogue.trace import Trace
    from hyperfold._plans.planned import PlannedOperation
    from hyperfold._plans.providers import ExecutorRegistry

__all__ = ["Context", "ContextBuilder", "default_context", "set_default_context"]

Placement = Literal["disabled", "auto", "strict"]
T = TypeVar("T")

# The path from which each plug-in id was last loaded, for pickles whose stored path has gone.
loaded_from: dict[str, str] = {}
# Pickled and unpickled contexts by token, so that many pickles of one context load as one object.
pickled: weakref.WeakValueDictionary[tuple[bytes, bool], Context] = weakref.WeakValueDictionary()
os.register_at_fork(before=forks.finish_imports)


def _warn_of_lost_plugins(records: list[dict[str, Any]]) -> None:
    """Warns of each broken plug-in, and of each folder with no variant that this CPU can run."""
    # A CPU that cannot run cpu-fused cannot run cpu-simd either, and one warning is enough.
    served = {"cpu-fused", *(record["folder"] for record in records if record["loaded"])}
    for record in records:
        if record["broken"]:
            consequence = ""
        elif record["missing_cpu_features"] and record["folder"] not in served:
            served.add(record["folder"])
            consequence = "; its operations run on much slower kernels"
        else:
            continue
        warnings.warn(
            f"{record['id']} was skipped: {record['reason']}{consequence}",
            PluginWarning,
            stacklevel=3,
        )


class ContextBuilder(ReadOnly):
    """Collects plug-ins and Python extensions, then seals them. It takes Context's options."""

    def __init__(self, **context_options: Any) -> None:
        defaults = Context.__init__.__kwdefaults__ or {}
        if unknown := sorted(context_options.keys() - defaults.keys()):
            raise TypeError(
                f"ContextBuilder: unknown option {unknown[0]!r}; it has {', '.join(defaults)}"
            )
        self._options = defaults | context_options
        self._registrars: dict[str, ExtensionRegistrar] = {}
        for name in ("cuda_devices", "plugins"):
            if is_list(self._options[name]) and not isinstance(self._options[name], tuple):
                self._options[name] = list(self._options[name])
        native = to_native(self._options)
        self._native: _core.Builder | None = _core.Builder(native)
        if native["plugins"] is None:
            _warn_of_lost_plugins(self._native.plugins())

    def _open(self) -> _core.Builder:
        if self._native is None:
            raise RuntimeError("this builder has already been sealed; make a new one")
        return self._native

    def load_plugin(self, path: str | os.PathLike[str], fallback: bool = False) -> Self:
        """Loads a manifest or a bare library. If that fails, the builder is unchanged.

        The plug-in's kernels come before the bundled ones whenever they accept a call or, with
        `fallback`, after them.
        """
        if "\0" in os.fsdecode(path):
            raise ValueError(f"load_plugin: path is {path!r}; expected one with no NUL in it")
        self._open().load_plugin(os.fspath(path), bool(fallback))
        try:
            given = (each for each in self._open().plugins() if each["path"] and not each["folder"])
            loaded_from.update((each["id"], each["path"]) for each in given)
        except MemoryError:
            pass  # The load succeeded, and `loaded_from` is only a fallback for pickles.
        return self

    def extension(self, id: str) -> ExtensionRegistrar:
        """The registrar that owns the dotted namespace `id`. Asking again gives the same one."""
        from hyperfold._catalogue.registrar import ExtensionRegistrar

        if not isinstance(id, str):
            raise TypeError(f'extension: id is {id!r}; expected a namespace, such as "acme"')
        # The host then keeps plug-ins out of the namespace.
        self._open().reserve(id.encode("unicode_escape").decode())
        return self._registrars.setdefault(id, ExtensionRegistrar(id))

    def build(self) -> Context:
        """Seals the catalogue. The builder and its registrars cannot be used afterwards."""
        context = Context.__new__(Context)
        context._seal(self)
        return context

    def __repr__(self) -> str:
        state = "sealed" if self._native is None else f"with extensions {list(self._registrars)}"
        return f"<hyperfold.ContextBuilder {state}>"


class _Option(Generic[T]):
    """One of the options that a context was made with."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, context: Context | None, owner: type | None = None) -> T:
        value: Any = self if context is None else copy.copy(context._options[self._name])
        return value  # type: ignore[no-any-return]

    def __set__(self, context: Context, value: T) -> NoReturn:
        raise AttributeError(f"{self._name} cannot be set; make a Context({self._name}={value!r})")


class Context(ReadOnly, ContextBase):
    """A sealed catalogue of operations, and the threads and devices that run them.

    Any number of threads may share one. Calls without `context=` use a default one. Each option is
    kept as an attribute, which cannot be set. A pickle holds the options, the paths of
    the plug-ins that were loaded and the Python extensions, and loading it builds them again.

    Args:
        cpu_threads: How many threads a call may use, the caller's included. 0 follows
            HYPERFOLD_NUM_THREADS, OMP_NUM_THREADS, the affinity mask and the cgroup quota.
        parallel_work_threshold: Calls with fewer multiply-adds stay on the calling thread.
        numa_policy: "auto" keeps each worker on one node. "strict" also fails unless memory can be
            proven to land on the node that was asked for.
        pinning_policy: "auto" gives each worker its own CPU on a machine with several nodes.
            "strict" always does, or fails. Neither touches the calling thread.
        cuda_devices: The devices that operands may be on. None allows any.
        stream_pool_size: The most streams to create on each device.
        external_stream: The address of the caller's own stream, to use in place of the pool. It
            must outlive every call.
        scheduling: A call runs on its output's device ("auto"), its first input's, or the first of
            `cuda_devices` ("preferred").
        cross_device: What to do with an operand on another device: refuse it, copy it directly,
            or copy it through pinned host memory.
        plugins: The bundled plug-ins to load, by folder name or id. None is all that fit.
        resource_limits: The budget for every call, and for plans that are given no other.
    """

    cpu_threads: _Option[int] = _Option()
    parallel_work_threshold: _Option[int] = _Option()
    numa_policy: _Option[str] = _Option()
    pinning_policy: _Option[str] = _Option()
    cuda_devices: _Option[int | Sequence[int] | None] = _Option()
    stream_pool_size: _Option[int] = _Option()
    external_stream: _Option[int | None] = _Option()
    scheduling: _Option[str] = _Option()
    cross_device: _Option[str] = _Option()

    def __init__(
        self,
        *,
        cpu_threads: int = 0,
        parallel_work_threshold: int = 32768,
        numa_policy: Placement = "auto",
        pinning_policy: Placement = "auto",
        cuda_devices: int | Sequence[int] | None = None,
        stream_pool_size: int = 32,
        external_stream: int | None = None,
        scheduling: Literal["auto", "first_input", "preferred"] = "auto",
        cross_device: Literal["reject", "peer_copy", "staged_host"] = "reject",
        plugins: Iterable[str] | None = None,
        resource_limits: ResourceLimits | None = None,
    ) -> None:
        self._seal(ContextBuilder(**{k: v for k, v in locals().items() if k != "self"}))

    def _seal(self, builder: ContextBuilder) -> None:
        super().__init__(builder._open())
        builder._native = None
        self._registrars = builder._registrars
        for registrar in self._registrars.values():
            registrar._sealed = True
        self._options = builder._options
        self._open_traces: list[Trace] = []

    @property
    def effective_cpu_threads(self) -> int:
        """The thread count in force, which differs from `cpu_threads` when that is 0."""
        return self._threads()

    @property
    def resource_limits(self) -> ResourceLimits:
        """The budget that was given, or the default one."""
        from hyperfold._catalogue.limits import ResourceLimits

        return self._options["resource_limits"] or ResourceLimits()

    def operations(self) -> tuple[OperationId, ...]:
        """Every operation, sorted by name and then version. It touches no device."""
        return self._index.ids

    def describe(self, operation: str | OperationId) -> OperationDescription:
        """An operation's contract and registered kernels. It touches no device.

        Raises:
            KeyError: The context has no such operation.
        """
        return self._index.find(self, operation).description

    def infer(
        self,
        operation: str | OperationId,
        /,
        *inputs: Any,
        attributes: Mapping[str, object] | None = None,
    ) -> tuple[tuple[np.dtype[Any] | None, tuple[int | None, ...]], ...]:
        """Checks inputs against a contract, and gives the dtype and shape that each output needs.

        An LU or eigen operand counts as its arrays. None stands for what the caller chooses.
        """
        return self._index.find(self, operation).infer(self, inputs, attributes)

    def function(self, operation: str | OperationId) -> Callable[..., Any]:
        """Any operation as a function, which runs in this context unless it is given another.

        It takes the inputs by position, the attributes by keyword, and `out`, `copy`, `context`,
        `errors` and `compute_dtype`. It returns the output, or a tuple if there are several. `out`
        is needed if the contract does not decide the outputs, as for a Python kernel's operation.

        Raises:
            KeyError: The context has no such operation.
        """
        from hyperfold._context.functions import function_for

        return function_for(self, self._index.find(self, operation))

    def execute(
        self,
        operation: str | OperationId,
        bindings: Mapping[OperandRole, Any],
        *,
        compute_dtypes: Mapping[OperandRole, DType] | None = None,
        attributes: Mapping[str, object] | None = None,
    ) -> Any:
        """Runs any operation. Returns the caller's output, or a tuple if there are several.

        Args:
            operation: Its id, such as "acme.copy@1".
            bindings: An object for each input and each output.
            compute_dtypes: The dtype of the arithmetic, for roles whose default will not do.
            attributes: Values for any of the contract's attributes.
        """
        found = self._index.find(self, operation)
        if compute_dtypes is None:
            result = found.execute_plainly(self, bindings, attributes)
            if result is not NotImplemented:
                return result
        found, call = self._index.bind(self, operation, bindings, compute_dtypes, attributes)
        found.execute(self, call)
        return call.result()

    def submit(
        self,
        operation: str | OperationId,
        bindings: Mapping[OperandRole, Any],
        *,
        compute_dtypes: Mapping[OperandRole, DType] | None = None,
        attributes: Mapping[str, object] | None = None,
    ) -> Execution:
        """Like `execute`, without waiting. A context's submissions run in order.

        A call that can be refused is refused here; a kernel's failure is raised by `wait`. Python
        kernels have run by the time this returns.
        """
        found, call = self._index.bind(self, operation, bindings, compute_dtypes, attributes)
        return self._index.submit(self, found, call)

    def plugins(self) -> tuple[PluginRecord, ...]:
        """What is loaded, and what was skipped and why."""
        from hyperfold._catalogue.plugins import PluginRecord

        return tuple(
            PluginRecord._from_native(record)
            for record in self._plugins()
            if record["id"] not in self._registrars
        )

    def explain(
        self,
        function: Callable[..., object] | str | OperationId,
        /,
        *operands: Any,
        **options: Any,
    ) -> Explanation:
        """Says how `function(*operands, **options)` would run here, without running it.

        Given an operation's id, it takes the arguments of `execute`. A function of your own must
        take `context=` and pass it on; it runs up to its first dispatch, which is explained.
        """
        from hyperfold._catalogue.explanation import Explanation

        rehearsal = _Rehearsal(self)
        try:
            if callable(function):
                function(*operands, context=rehearsal, **options)
            else:
                rehearsal.execute(function, *operands, **options)
        except Explained as explained:
            (found,) = explained.args
            return found if isinstance(found, Explanation) else Explanation._from_native(found)
        raise TypeError(
            f"explain: {function!r} returned without dispatching an operation in the context that "
            "it was given, so there is nothing to explain"
        )

    def plan(
        self,
        function: Callable[..., object] | str | OperationId,
        /,
        *examples: Any,
        registry: ExecutorRegistry | None = None,
        resource_limits: ResourceLimits | None = None,
        **options: Any,
    ) -> PlannedOperation:
        """Prepares `function(*examples, **options)` for later calls with operands like these.

        Nothing is run, and the examples are neither read nor kept.

        Args:
            function: One of the package's, a factor's method, or any operation's id. With an id,
                the options are its attributes, and `out` gives examples of outputs whose shapes
                the contract leaves open.
            registry: The providers to choose from; by default only this context's catalogue.
            resource_limits: By default this context's.

        Raises:
            ResourceLimitError: Whatever would serve the call is over the limits.
            BackendError: Nothing serves it.
        """
        from hyperfold._plans.entry import plan

        limits = self.resource_limits if resource_limits is None else resource_limits
        return plan(self, function, examples, options, registry, limits)

    def trace(self) -> Trace:
        """A context manager that records each dispatch, from any thread."""
        from hyperfold._catalogue.trace import Trace

        return Trace(self, self._registrars, self._open_traces)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._stored(extensions=True)

    def _stored(self, extensions: bool) -> Reduced:
        if self is _standard.get(None):
            return stored("context", token=None)
        declaration = self._declaration(extensions)
        for plugin in declaration["plugins"]:
            # A bundled one is found by its id, wherever the package is installed.
            if os.path.realpath(plugin["path"]) in [os.path.realpath(r["path"]) for r in bundled()]:
                plugin["path"] = None
        token = vars(self).setdefault("_token", os.urandom(16))
        pickled[token, bool(declaration["extensions"])] = self
        return stored("context", token=token, **declaration)

    def _declaration(self, extensions: bool = True) -> dict[str, Any]:
        """The options, explicitly loaded plug-ins and extensions that `builder_from` needs."""
        registrars = self._registrars if extensions else {}
        return {
            # A stream's address means nothing in another process.
            "options": self._options | {"external_stream": None},
            "plugins": [
                {key: record[key] for key in ("id", "path", "fallback")}
                for record in self._plugins()
                if record["path"] and not record["folder"]
            ],
            "extensions": {
                name: list(registrar._operations.values()) for name, registrar in registrars.items()
            },
        }

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __repr__(self) -> str:
        loaded = [plugin.id for plugin in self.plugins() if plugin.loaded]
        return f"<hyperfold.Context with {self._threads()} threads and plug-ins {loaded}>"


class _Rehearsal(Context):
    """A copy of a context, whose first dispatch raises Explained instead of running."""

    def __init__(self, original: Context) -> None:
        _core.Context.__init__(self, original, True, False)
        # A remembered call holds its context, so this copy must remember its own.
        vars(self).update(vars(original), _tracked_calls={})

    def execute(
        self, operation: str | OperationId, bindings: Mapping[OperandRole, Any], **options: Any
    ) -> Any:
        found, call = self._index.bind(self, operation, bindings, **options)
        found.rehearse(self, call)

    submit = execute


_standard: dict[None, Context] = {}


def standard_context() -> Context:
    """The context with default options, which is the default one until another is set."""
    # Threads may race to make one, and setdefault picks the winner. A lock would be unsafe: a
    # forked child could inherit it while it is held.
    return _standard.get(None) or _standard.setdefault(None, Context())


def default_context() -> Context:
    """The context of calls that name none, created on first use."""
    return _core.default_context()  # type: ignore[no-any-return]


class _Replacement:
    def __init__(self, context: Context) -> None:
        self._context, self._before = context, default_context()
        _core.set_default_context(context)

    def __enter__(self) -> Context:
        return self._context

    def __exit__(self, *_: object) -> None:
        _core.set_default_context(self._before)


def set_default_context(context: Context | None) -> AbstractContextManager[Context]:
    """Makes `context` the default one in every thread. None brings back the original.

    In a `with` statement, the end of the block restores the default that this one replaced. Plans,
    algebras and task runtimes keep the context that they were made with.
    """
    if not isinstance(context, Context | None):
        raise TypeError(f"set_default_context: context is {context!r}; expected a Context or None")
    return _Replacement(context or standard_context())


def bundled() -> list[dict[str, Any]]:
    """The installed plug-ins that this machine can load."""
    records = standard_context()._plugins()
    return [
        record for record in records if not (record["missing_cpu_features"] or record["broken"])
    ]
