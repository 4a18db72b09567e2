"""The source distribution, and the builds. Every one starts from that distribution, unpacked."""

from __future__ import annotations

import functools
import os
import shutil
import sys
import sysconfig
from pathlib import Path

import debian
import environments
from workspace import FOLDER, ROOT, Variables, emptied, once, run

SITE = Path(sysconfig.get_path("platlib"))
GCC = {"CC": "cc", "CXX": "c++"}
_LLVM = os.environ.get("HYPERFOLD_LLVM", "22")
CLANG = {"CC": f"clang-{_LLVM}", "CXX": f"clang++-{_LLVM}"}
_LAUNCHER = "ccache" if shutil.which("ccache") else ""
_COMMON: Variables = {
    "CMAKE_C_COMPILER_LAUNCHER": _LAUNCHER,
    "CMAKE_CXX_COMPILER_LAUNCHER": _LAUNCHER,
    "HYPERFOLD_WARNINGS_AS_ERRORS": "ON",
    # One copy for every Python, so that only the bindings are compiled for each.
    "HYPERFOLD_BOOST_INCLUDE_DIR": SITE / "libboost_headers/include",
}
_JOBS = {"CMAKE_BUILD_PARALLEL_LEVEL": str(len(os.sched_getaffinity(0)))}


def optional_libraries(state: str) -> Variables:
    return {"HYPERFOLD_ENABLE_FLAME": state, "HYPERFOLD_ENABLE_NUMA": state}


@once
def sdist() -> Path:
    folder = emptied(FOLDER / "sdist")
    run(sys.executable, "-m", "build", "--sdist", "--no-isolation", "--outdir", folder, ROOT)
    (archive,) = folder.iterdir()
    return archive


@once
def source() -> Path:
    folder = emptied(FOLDER / "source")
    run("tar", "--extract", "--strip-components=1", "--file", sdist(), cwd=folder)
    return folder


def tree(name: str) -> Path:
    return source() / "build" / name


def wheel(name: str, python: Path, compilers: Variables, options: Variables) -> Path:
    """Builds in the tree of that name, with the build requirements that `python` has."""
    folder = emptied(FOLDER / "unrepaired")
    defines = (f"-Ccmake.define.{key}={value}" for key, value in {**_COMMON, **options}.items())
    run(
        *(sys.executable, "-m", "pip", "--python", python, "wheel", "--verbose", "--no-deps"),
        *("--no-build-isolation", "--wheel-dir", folder, f"-Cbuild-dir={tree(name)}", *defines),
        "-Cbuild.tool-args=-k0",  # So that the log has every source's errors.
        source(),
        variables={**compilers, **_JOBS},
    )
    (built,) = folder.iterdir()
    return built


@functools.cache
def repaired_wheel(version: str) -> Path:
    built = wheel("gcc", environments.with_numpy(version), GCC, optional_libraries("ON"))
    folder = emptied(FOLDER / "wheels" / version)
    tools = Path(sys.executable).parent
    path = f"{tools}{os.pathsep}{os.environ['PATH']}"  # auditwheel looks there for patchelf.
    run(tools / "auditwheel", "repair", "--wheel-dir", folder, built, variables={"PATH": path})
    (repaired,) = folder.iterdir()
    return repaired


def for_aarch64() -> Path:
    """Cross-compiles the package into an arm64 root, and returns that root's Python."""
    libraries = "libblis-serial-dev", "libflame-dev", "libnuma-dev"
    root = debian.unpack("arm64", "python3", "libpython3-dev", "libstdc++6", *libraries)
    python = debian.emulated_python(root)
    (headers,) = root.glob("usr/include/python3.*")
    version = headers.name.removeprefix("python")
    site = root / "usr/lib/python3/dist-packages"
    environments.pip(
        *("install", "--no-compile", "--only-binary=:all:", "--target", site),
        *(f"--platform=manylinux{tag}_aarch64" for tag in ("2014", "_2_17", "_2_27", "_2_28")),
        *(f"--python-version={version}", "numpy", "pybind11", *environments.PYTEST_REQUIREMENTS),
    )
    # Debian's pyconfig.h includes its architecture's own, by a path from the folder above.
    (headers / "aarch64-linux-gnu").symlink_to("../aarch64-linux-gnu")
    options: Variables = {
        **_COMMON,
        **optional_libraries("ON"),
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": "aarch64",
        "CMAKE_C_COMPILER": "aarch64-linux-gnu-gcc",
        "CMAKE_CXX_COMPILER": "aarch64-linux-gnu-g++",
        "CMAKE_FIND_ROOT_PATH": root,
        "CMAKE_FIND_ROOT_PATH_MODE_INCLUDE": "ONLY",
        "CMAKE_FIND_ROOT_PATH_MODE_LIBRARY": "ONLY",
        "HYPERFOLD_BUILD_PYTHON": "ON",
        "HYPERFOLD_DLPACK_INCLUDE_DIR": SITE / "tvm_ffi/include",
        "Python_EXECUTABLE": python,
        "Python_INCLUDE_DIR": headers,
    }
    folder = tree("aarch64")
    defines = (f"-D{key}={value}" for key, value in options.items())
    run("cmake", "-GNinja", "-S", source(), "-B", folder, *defines)
    run("cmake", "--build", folder, variables=_JOBS)
    shutil.copytree(source() / "python/hyperfold", site / "hyperfold")
    run("cmake", "--install", folder, "--prefix", site / "hyperfold")
    return python
