"""Checking a context's options."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

# In the order of the host's enumerations.
_PLACEMENTS = ("disabled", "auto", "strict")
_POLICIES = {
    "numa_policy": _PLACEMENTS,
    "pinning_policy": _PLACEMENTS,
    "scheduling": ("auto", "first_input", "preferred"),
    "cross_device": ("reject", "peer_copy", "staged_host"),
}


def _integer(name: str, value: Any, least: int = 0, bits: int = 63) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} is {value!r}; expected an integer, {least} or more")
    if not least <= int(value) < 2**bits:
        raise ValueError(f"{name} is {value}; expected an integer from {least} to 2**{bits} - 1")
    return int(value)


def _is_list(value: object) -> bool:
    is_scalar = isinstance(value, (str, bytes)) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Iterable) and not is_scalar


def _policy(name: str, value: object) -> int:
    if not isinstance(value, str) or value not in _POLICIES[name]:
        raise ValueError(
            f"{name} is {value!r}; expected one of {', '.join(map(repr, _POLICIES[name]))}"
        )
    return _POLICIES[name].index(value)


def _plugins(plugins: Any) -> list[str] | None:
    if plugins is None:
        return None
    names: list[Any] = list(plugins) if _is_list(plugins) else [None]
    if not all(isinstance(name, str) for name in names):
        raise TypeError(
            f'plugins is {plugins!r}; expected a list of names, such as ["operations", '
            '"cpu-scalar"]'
        )
    return [name.encode(errors="backslashreplace").decode() for name in names]


def _devices(devices: Any) -> list[int]:
    if devices is None:
        return []
    listed = list(devices) if _is_list(devices) else [devices]
    if not listed:
        raise ValueError("cuda_devices is empty; expected at least one device id, or None")
    return [_integer("a device id in cuda_devices", device, bits=31) for device in listed]


def _limits(limits: object) -> object:
    if limits is None:
        return None
    from hyperfold._plans.limits import ResourceLimits, checked_limits

    return checked_limits("Context", limits, ResourceLimits())


def to_native(options: Mapping[str, Any]) -> dict[str, Any]:
    """All of a context's options, as the bindings take them."""
    stream = options["external_stream"]
    return {
        "cpu_threads": _integer("cpu_threads", options["cpu_threads"]),
        "parallel_work_threshold": _integer(
            "parallel_work_threshold", options["parallel_work_threshold"]
        ),
        "plugins": _plugins(options["plugins"]),
        "cuda_devices": _devices(options["cuda_devices"]),
        "stream_pool_size": _integer("stream_pool_size", options["stream_pool_size"], 2, bits=31),
        "external_stream": None if stream is None else _integer("external_stream", stream, bits=64),
        "resource_limits": _limits(options["resource_limits"]),
        **{name: _policy(name, options[name]) for name in _POLICIES},
    }
