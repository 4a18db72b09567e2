"""What `Context.trace` records."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from hyperfold import _core
from hyperfold._enums import BackendKind
from hyperfold._tables import table


@dataclass(frozen=True, slots=True)
class TraceEvent:
    """One dispatch.

    Attributes:
        operation: The catalogue id.
        plugin: The id of the kernel's plug-in.
        kernel: The kernel's algorithm.
        backend: The kernel's backend.
        compute_dtype: The dtype of the arithmetic.
        batch: How many items it covered.
        start: Seconds since the trace began.
        duration: In seconds, nested calls included.
        thread: The operating system's id of the thread that made the call.
        depth: 0 for the caller's own call, 1 for a call that its kernel made, and so on.
        leaf: Whether the kernel made no nested call.
        failed: Whether it ended in an error.
    """

    operation: str
    plugin: str
    kernel: str
    backend: BackendKind
    compute_dtype: str
    batch: int
    start: float
    duration: float
    thread: int
    depth: int
    leaf: bool
    failed: bool


class Trace:
    """Records a context's dispatches inside a `with` block, and keeps them afterwards."""

    def __init__(self, context: _core.Context, python_extensions: Container[str]) -> None:
        self._python_extensions = python_extensions
        self._context = context
        self._native: _core.Trace | None = None

    def __enter__(self) -> Self:
        if self._native is not None:
            raise ValueError("a trace records once; call context.trace() again")
        self._native = self._context._trace()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._native is not None:
            self._native.stop()

    @property
    def events(self) -> tuple[TraceEvent, ...]:
        """The dispatches so far, in the order in which they started."""
        events = [] if self._native is None else self._native.events()
        # The host cannot see that a Python kernel's calls are nested in it, but their times show.
        callers: defaultdict[int, list[dict[str, Any]]] = defaultdict(list)
        for event in events:
            stack = callers[event["thread"]]
            while stack and stack[-1]["start"] + stack[-1]["duration"] <= event["start"]:
                stack.pop()
            event["depth"] += len(stack)
            if stack:
                stack[-1]["leaf"] = False
            if event["plugin"] in self._python_extensions:
                stack.append(event)
        backends = list(BackendKind)
        return tuple(TraceEvent(**(e | {"backend": backends[e["backend"]]})) for e in events)

    def __iter__(self) -> Iterator[TraceEvent]:
        return iter(self.events)

    def summary(self) -> str:
        """A table of the calls and the time for each kernel, the most time first."""
        durations = defaultdict(list)
        for event in self.events:
            durations[event.operation, event.kernel, event.plugin].append(event.duration)
        rows = sorted(durations.items(), key=lambda row: -sum(row[1]))
        return table(
            [
                ("operation", "kernel", "plug-in", "calls", "total ms"),
                *((*key, len(times), f"{1e3 * sum(times):.3f}") for key, times in rows),
            ]
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes Chrome trace JSON, which Perfetto and chrome://tracing display."""
        events = [
            {
                "name": event.operation,
                "cat": event.plugin,
                "ph": "X",
                "ts": 1e6 * event.start,
                "dur": 1e6 * event.duration,
                "pid": os.getpid(),
                "tid": event.thread,
                "args": asdict(event),
            }
            for event in self.events
        ]
        Path(path).write_text(json.dumps({"traceEvents": events}), encoding="utf-8")

    def __repr__(self) -> str:
        return f"<hyperfold.Trace of {len(self.events)} dispatches>"
