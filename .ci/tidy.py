"""Runs clang-tidy on every source, each as its own translation unit.

Usage: tidy.py CLANG_TIDY CLANG BUILD FILE...

Most of a run would go in parsing other people's headers, so those are precompiled once for all the
sources that share their flags.
"""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Flags = tuple[str, ...]

# These have no compile command in a build without CUDA.
NEEDS_CUDA = ("plugins-builtin/cuda/", "tests/cuda/", ".cu")
# A precompiled header costs about as much as it saves on this many sources.
WORTH_PRECOMPILING = 3
# Beyond the standard library's, by a word in the compile command.
HEAVY_HEADERS = {"pybind11": "pybind11/pybind11.h"}


def flags_of(entry: dict[str, str]) -> Flags:
    """The compile command as clang can take it, without its compiler, input and output."""
    words = iter(shlex.split(entry["command"].replace("-isystem=", "-isystem "))[1:])
    is_cuda = entry["file"].endswith(".cu")
    flags = []
    for word in words:
        if word in ("-o", "-c"):
            next(words)
        elif word == "-isystem":
            flags += [word, next(words)]
        elif not is_cuda or word.startswith(("-D", "-I", "-std=")):
            flags.append(word)
    return tuple(flags)


def precompile(clang: str, flags: Flags, header: Path) -> Flags:
    """Returns the flags that use the precompiled header."""
    names = [name for word, name in HEAVY_HEADERS.items() if word in " ".join(flags)]
    header.write_text("".join(f"#include <{name}>\n" for name in [*names, "bits/stdc++.h"]))
    output = str(header.with_suffix(".pch"))
    options = ["-w", "-fpch-instantiate-templates", "-xc++-header"]
    subprocess.run([clang, *flags, *options, header, "-o", output], check=True)
    return (*flags, "-include-pch", output)


def language_of(source: Path) -> Flags:
    """CUDA sources are read as plain C++, unless they have launch syntax."""
    if source.suffix != ".cu":
        return ()
    if "<<<" not in source.read_text():
        return ("-xc++",)
    return ("-xcuda", "--cuda-host-only", "-nocudalib")


def main(clang_tidy: str, clang: str, build: Path, files: list[str]) -> int:
    # cpu-simd has a command for each instruction set; checking each file once is enough.
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry for entry in entries}
    has_cuda = any(source.suffix == ".cu" for source in commands)
    groups: dict[Flags, list[Path]] = defaultdict(list)
    for name in files:
        source = Path(name).resolve()
        if source in commands:
            groups[flags_of(commands[source])].append(source)
        elif source.suffix in (".c", ".cpp", ".cu") and (
            has_cuda or not any(part in name for part in NEEDS_CUDA)
        ):
            sys.exit(f"{name} cannot be checked: no CMake target in {build} compiles it")

    def prepare(number: int, flags: Flags) -> Flags:
        if len(groups[flags]) < WORTH_PRECOMPILING or "-std=c++" not in " ".join(flags):
            return flags
        return precompile(clang, flags, build / "tidy" / f"{number}.hpp")

    def passes(source: Path, flags: Flags) -> bool:
        command = [clang_tidy, "--quiet", source, "--", *language_of(source), *flags]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            print(result.stdout, result.stderr, sep="", end="", flush=True)
        return result.returncode == 0

    (build / "tidy").mkdir(exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        prepared = list(pool.map(prepare, range(len(groups)), groups))
        runs = [
            pool.submit(passes, source, flags)
            for sources, flags in zip(groups.values(), prepared, strict=True)
            for source in sources
        ]
    failures = sum(not run.result() for run in runs)
    print(f"clang-tidy: {len(runs)} sources, {failures} with findings")
    return 1 if failures else 0


if __name__ == "__main__":
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1], sys.argv[2], Path(sys.argv[3]), sys.argv[4:]))
