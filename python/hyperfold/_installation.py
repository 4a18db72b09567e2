"""Where this installation keeps its headers and CMake package."""

import os

from hyperfold import _core


def _beside_extension(*parts: str) -> str:
    # In an editable install the extension and the Python sources are in different folders.
    return os.path.join(os.path.dirname(_core.__file__), *parts)


def get_include() -> str:
    """The folder that holds `hyperfold/plugin.h`, `hyperfold/plugin.hpp` and the host's headers."""
    return _beside_extension("include")


def get_cmake_dir() -> str:
    """The folder to add to CMAKE_PREFIX_PATH for `find_package(Hyperfold)`."""
    return _beside_extension("lib", "cmake", "Hyperfold")
