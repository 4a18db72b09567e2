"""Runs every function's checks over dtypes, layouts, batches and sizes."""

from __future__ import annotations

import contextlib
import functools
import inspect
import itertools
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import hyperfold as hf
from hyperfold._base.dtypes import default_compute
from hyperfold._base.tables import table
from hyperfold._conformance.algebra import algebra_trials
from hyperfold._conformance.elementary import ELEMENTARY_CHECKS
from hyperfold._conformance.on_device import on_device
from hyperfold._conformance.own_operations import trials
from hyperfold._conformance.samples import LAYOUTS, Array, Samples, can_sample, in_layout, stored_as
from hyperfold._conformance.small_values import small_value_trials
from hyperfold._functions.checks import Check
from hyperfold._functions.record import FUNCTIONS

# Empty and tiny sizes, and sizes on each side of the usual vector widths and block sizes.
SIZES = (0, 1, 2, 3, 4, 7, 8, 9, 16, 17, 31, 33, 64, 67)
# LAPACK's bound on a residual, in units of n·ε.
BOUND = 30
DTYPES = ("float32", "float64", "complex64", "complex128", "float16", "bfloat16")
REFERENCE = ("operations", "cpu-scalar")
CHECKS: list[Check] = [each for public in FUNCTIONS.values() for each in public._record.checks]

# Called after each check with its name, and its fault or None.
Observer = Callable[[str, str | None], None]


@dataclass
class Report:
    """What a run found. `served` counts the calls of the plug-in's kernels, by operation."""

    plugin: str
    calls: int = 0
    served: Counter[str] = field(default_factory=Counter)
    failures: list[str] = field(default_factory=list)
    # The plug-in's own operations for which no operands could be made up.
    unchecked: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not self.failures and bool(self.served)

    def __str__(self) -> str:
        lines = [table([("operation", "kernel calls"), *sorted(self.served.items())]), ""]
        lines += [f"FAILED {failure}" for failure in self.failures[:40]]
        lines += [f"NOT CHECKED {name}: it refused every made-up call" for name in self.unchecked]
        if not self.served:
            lines.append("FAILED none of its kernels accepted any call")
        return "\n".join(
            [*lines, f"{self.plugin}: {self.calls} checks, {len(self.failures)} failures"]
        )


def _widened(array: Any) -> Array:
    return np.asarray(array).astype(np.complex128 if np.iscomplexobj(array) else np.float64)


def _results(result: Any) -> list[Array]:
    return [np.asarray(part) for part in (result if isinstance(result, tuple) else (result,))]


def _allowed_error(n: int, dtype: str, results: Sequence[Array]) -> float:
    """Rounding in the arithmetic, and then once more if the results are stored as halves."""
    storage = {"float16": 2.0**-10, "bfloat16": 2.0**-7}.get(results[0].dtype.name, 0.0)
    return BOUND * max(n, 1) * float(np.finfo(default_compute(dtype)).eps) + 4 * storage


def _disagreement(found: Any, expected: Any) -> float:
    """The largest difference, relative to the larger of 1 and the expected values."""
    found, expected = _widened(found), _widened(expected)
    return float(np.abs(found - expected).max(initial=0) / np.abs(expected).max(initial=1))


class _Run:
    def __init__(
        self,
        plugin: str,
        path: str | os.PathLike[str] | None,
        device: int | None,
        observe: Observer | None,
    ) -> None:
        self._observe = observe
        self.report = Report(plugin)
        self._device = 0 if device is None and plugin in ("cuda", "cuda-clifford") else device
        bundled = REFERENCE if self._device is None or plugin == "cuda" else (*REFERENCE, "cuda")
        self._context = _context_with(path, bundled, cpu_threads=1)
        self._threaded = _context_with(path, bundled, cpu_threads=3, parallel_work_threshold=0)
        if self._device is not None:
            hf.cuda.to_device(0, self._device, context=self._context)  # Fail early if unusable.
        self._reference = hf.Context(plugins=REFERENCE, cpu_threads=1)

    def has_built_in_kernels(self) -> bool:
        described = map(self._context.describe, self._reference.operations())
        return any(
            k.provenance.id == self.report.plugin for d in described for k in d.implementations
        )

    def _subject(self, case: Check) -> Callable[..., Any]:
        return case.function if self._device is None else on_device(case.function, self._device)

    def check_case(self, case: Check, dtype: str, sizes: Sequence[int]) -> None:
        if self._device is not None and not case.on_cuda:
            self._attempt(f"{case.name}, {dtype}", self._refusal_faults(case, dtype))
            return
        for turn, n in enumerate(size for size in sizes if size >= case.least):
            # Every size alone and in a stack. The layouts and the stacks' shapes take turns.
            stack = [(3,), (2, 1, 2), (37,)][turn % 3] if n < 10 else (2,)
            for batch, layout in ((), LAYOUTS[turn % 2]), (stack, LAYOUTS[(turn + 1) % 4]):
                operands = [
                    in_layout(stored_as(x, dtype), layout)
                    for x in case.operands(Samples(n, batch, dtype))
                ]
                self._attempt(
                    f"{case.name}, {dtype}, n={n}, batch {batch}, {layout}",
                    self._faults(case, dtype, n, operands),
                )
        if case.fails_on is not None:
            self._attempt(
                f"{case.name}, {dtype}, a matrix of {case.fails_on}",
                self._failure_faults(case, dtype),
            )

    def check_programs(self, sizes: Sequence[int]) -> None:
        """If the plug-in runs programs, checks each function as the only step of one."""
        if self._context.explain(hf.fuse(np.negative, ranks=0), 1.0).plugin != self.report.plugin:
            return
        cases = [case for case in CHECKS if case.operands(Samples(2, (), "float64"))]
        for case, dtype in itertools.product(
            cases, ("float32", "float64", "complex64", "complex128")
        ):
            ranks = [np.ndim(each) for each in case.operands(Samples(2, (), dtype))]
            function = hf.fuse(functools.partial(case.function, context=self._context), ranks=ranks)
            fused = case._replace(
                name=f"fused {case.name}",
                function=functools.partial(self._either, case.function, function),
            )
            self.check_case(fused, dtype, [size for size in sizes if size < 10])

    def _either(self, plain: Any, fused: Any, *operands: Any, context: hf.Context) -> Any:
        return (plain if context is self._reference else fused)(*operands, context=context)

    def check_small_values(self) -> None:
        for where, faults in small_value_trials(self._context, self._device):
            self._attempt(where, faults)

    def check_own_operations(self, sizes: Sequence[int]) -> None:
        for description in map(self._context.describe, self._context.operations()):
            if (
                description.provenance.id == self.report.plugin
                and self.report.plugin not in REFERENCE
            ):
                for where, faults in trials(
                    description, sizes, self._context, self._threaded, self._device
                ):
                    self._attempt(where, faults)
                if not self.report.served[description.id.canonical]:
                    self.report.unchecked.append(description.id.canonical)

    def check_algebra(self) -> None:
        for where, faults in algebra_trials(
            self.report.plugin,
            _context_with(None, cpu_threads=1),
            self._context,
            self._threaded,
            self._device,
        ):
            self._attempt(where, faults)

    def _attempt(self, where: str, faults: Iterator[str]) -> None:
        self.report.calls += 1
        try:
            with self._context.trace() as trace:
                fault = next(faults, None)
        except (hf.HyperfoldError, ValueError, TypeError, MemoryError) as error:
            fault = f"it raised {error!r}"
        self.report.served.update(
            event.operation
            for event in trace
            if event.plugin == self.report.plugin and not event.failed
        )
        if fault is not None:
            self.report.failures.append(f"{where}: {fault}")
        if self._observe is not None:
            self._observe(where, fault)

    def _faults(self, case: Check, dtype: str, n: int, operands: list[Array]) -> Iterator[str]:
        before = [operand.tobytes() for operand in operands]
        expected = _results(case.function(*operands, context=self._reference))

        def results_in(context: hf.Context) -> Any:
            options = {}
            if len(expected) == 1 and _takes_out(case.function):
                # An element that the kernel fails to write then shows as NaN.
                options["out"] = np.full(expected[0].shape, np.nan).astype(expected[0].dtype)
            return _results(self._subject(case)(*operands, context=context, **options))

        results = results_in(self._context)
        if before != [operand.tobytes() for operand in operands]:
            yield "it changed an input"
        allowed = _allowed_error(n, dtype, results)
        pairs = case.identities(*map(_widened, operands), *map(_widened, results))
        for number, (found, wanted) in enumerate(pairs):
            if not (error := _disagreement(found, wanted)) <= allowed:
                yield f"identity {number} is off by {error:.1e}; expected at most {allowed:.1e}"
        for found, wanted in zip(results[case.unique], expected[case.unique], strict=True):
            if not (error := _disagreement(found, wanted)) <= allowed:
                yield f"it differs from cpu-scalar by {error:.1e}; expected at most {allowed:.1e}"
        again = results_in(self._threaded)
        if [result.tobytes() for result in results] != [result.tobytes() for result in again]:
            yield "its results on 1 and 3 threads are not bit-identical"

    def _refusal_faults(self, case: Check, dtype: str) -> Iterator[str]:
        """A vendor may serve a call that has no bundled CUDA form. Otherwise it must say so."""
        operands = [stored_as(operand, dtype) for operand in case.operands(Samples(3, (), dtype))]
        with contextlib.suppress(hf.BackendError):
            yield from self._faults(case, dtype, 3, operands)

    def _failure_faults(self, case: Check, dtype: str) -> Iterator[str]:
        operands = [stored_as(operand, dtype) for operand in case.operands(Samples(9, (3,), dtype))]
        operands[0][1] = case.fails_on
        try:
            self._subject(case)(*operands, context=self._context)
        except hf.LinAlgError as error:
            if error.index != (1,):
                yield f"it blamed matrix {error.index}; expected (1,)"
        else:
            yield "it returned a result; expected LinAlgError"


def _takes_out(function: Callable[..., Any]) -> bool:
    parameters = inspect.signature(function).parameters
    return "out" in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())


@functools.cache
def _plain_algebra() -> str | os.PathLike[str]:
    """The path of the plain clifford plug-in. Loading it by name would load the tuned ones too."""
    bundled = hf.Context(plugins=[]).plugins()
    return next(record.path for record in bundled if record.id == "clifford")


def _context_with(
    path: str | os.PathLike[str] | None, bundled: Sequence[str] = REFERENCE, **options: Any
) -> hf.Context:
    """A plug-in that is loaded by its path is offered every call first, whatever its rank."""
    builder = hf.ContextBuilder(plugins=bundled, **options)
    algebra = _plain_algebra()
    if path is None or os.path.realpath(path) != os.path.realpath(algebra):
        builder.load_plugin(algebra, fallback=True)
    return (builder if path is None else builder.load_plugin(path)).build()


def _subjects(plugin: str | os.PathLike[str]) -> list[tuple[str, str | os.PathLike[str] | None]]:
    """The id and path of each plug-in that `plugin` names. Those in REFERENCE have no path."""
    bundled = hf.Context(plugins=[]).plugins()
    folders = {each.folder or each.id for each in bundled if plugin in (each.id, each.folder)}
    if isinstance(plugin, str) and folders:
        return [
            (record.id, None if record.id in REFERENCE else record.path)
            for record in hf.Context(plugins=[*REFERENCE, "clifford", *folders, plugin]).plugins()
            if record.loaded and plugin in (record.id, record.folder)
        ]
    if not os.path.lexists(plugin):
        names = ", ".join(sorted({record.id for record in bundled}))
        raise hf.PluginError(
            f"{plugin}: there is no such file; expected a manifest, a library or one of {names}"
        )
    return [(_context_with(plugin).plugins()[-1].id, plugin)]


def check(
    plugin: str | os.PathLike[str],
    sizes: Sequence[int] | None = None,
    device: int | None = None,
    observe: Observer | None = None,
) -> list[Report]:
    """Checks a manifest, a library, or a bundled id or folder, which may give several reports."""
    reports = []
    sizes = sizes or SIZES
    for name, path in _subjects(plugin):
        run = _Run(name, path, device, observe)
        with np.errstate(all="ignore"):
            if run.has_built_in_kernels():
                for case, dtype in itertools.product(CHECKS, filter(can_sample, DTYPES)):
                    run.check_case(case, dtype, sizes)
                for case, dtype in itertools.product(ELEMENTARY_CHECKS, ("float32", "float64")):
                    run.check_case(case, dtype, sizes)
                run.check_small_values()
            run.check_programs(sizes)
            run.check_algebra()
            run.check_own_operations(sizes)
        reports.append(run.report)
    return reports
