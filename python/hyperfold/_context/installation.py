"""What this installation holds, and where."""

import os
from typing import Any

from hyperfold._base import _core
from hyperfold._context.context import standard_context

__all__ = ["available_backends", "build_info", "get_cmake_dir", "get_include"]


def _beside_extension(*parts: str) -> str:
    # In an editable install the extension and the Python sources are in different folders.
    return os.path.join(os.path.dirname(os.path.dirname(_core.__file__)), *parts)


def get_include() -> str:
    """The folder that holds `hyperfold/plugin.h`, `hyperfold/plugin.hpp` and the host's headers."""
    return _beside_extension("include")


def get_cmake_dir() -> str:
    """The folder to add to CMAKE_PREFIX_PATH for `find_package(Hyperfold)`."""
    return _beside_extension("lib", "cmake", "Hyperfold")


def available_backends() -> tuple[str, ...]:
    """The kinds of device that this installation has kernels for. See also `cuda.is_available`."""
    has_cuda = any(p.id == "cuda" and p.loaded for p in standard_context().plugins())
    return ("cpu", "cuda") if has_cuda else ("cpu",)


def build_info() -> dict[str, Any]:
    """The version, and which optional parts are installed and in use."""
    plugins = standard_context().plugins()
    variants = {
        p.id.removeprefix("cpu-simd-").upper(): p.loaded for p in plugins if p.folder == "cpu-simd"
    }
    return {
        "version": _core.VERSION,
        "abi": _core.ABI_VERSION,
        "cuda": "cuda" in available_backends(),
        "cpu_simd": max((name for name, loaded in variants.items() if loaded), default=None),
        "cpu_simd_compiled": ",".join(sorted(variants)),
        "cpu_flame": any(plugin.folder == "cpu-flame" for plugin in plugins),
    }
