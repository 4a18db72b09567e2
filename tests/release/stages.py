"""The stages. Each yields a line for everything that it has shown, or raises Failure."""

from __future__ import annotations

import contextvars
import functools
import json
import os
import re
import shutil
import signal
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import builds
import debian
import emulator
import environments
from workspace import FOLDER, ROOT, Unavailable, Word, attempt, expect, run

Stage = Callable[[], Iterator[str]]

PROBE = Path(__file__).with_name("probe.py")
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
OLDEST_NUMPY, PYTHONS_WITH_OLDEST_NUMPY = "1.26", ("3.11", "3.12")
PORTABLE_PLUGINS = {"operations", "cpu-scalar", "cpu-flame", "clifford", "tiles"}
NOTICES = {"boost", "dlpack", "pybind11", "libblis-serial-dev", "libflame-dev", "libxbyak-dev"}

# qemu's name for a CPU, whether our AVX2 plug-ins fit it, and the kernels that BLIS should take.
CPU_MODELS = (
    ("Haswell", True, "haswell"),
    ("EPYC", True, "zen"),
    ("EPYC,family=99", True, "haswell"),  # One that BLIS has never heard of.
    ("Haswell,-f16c", False, "haswell"),
    ("Haswell,-fma", False, "sandybridge"),
    ("Haswell,-xsave", False, "generic"),  # The system would not save the wide registers.
    ("SandyBridge", False, "sandybridge"),
    ("Nehalem", False, "penryn"),
    ("qemu64", False, "generic"),  # Nothing later than SSE3, which NumPy needs.
)

AVX512_PLUGINS = "cpu-simd-avx512", "cpu-fused-avx512", "clifford-avx512"
# A vector holds 4, 8 or 16 numbers, and a tile is 3 or 6 rows of 4 vectors. Each group goes to an
# emulator of its own, and its third size gets a stack that is long enough for the lanes.
AVX512_SIZES = ("15", "17", "7", "9"), ("33", "65", "5")
AVX512_MINUTES = 45


def _conformance(plugin: str, *python: Word, sizes: tuple[str, ...] = ()) -> str:
    options = ("--sizes", *sizes) if sizes else ()
    return run(*python, "-m", "hyperfold", "check", plugin, *options).splitlines()[-1]


def _plugins(python: Path) -> set[str]:
    facts = json.loads(run(python, "-m", "hyperfold", "info", "--json"))
    return {plugin["id"] for plugin in facts["plugins"]}


def _facts(output: str) -> Any:
    return json.loads(output.splitlines()[-1])


def sdist() -> Iterator[str]:
    with tarfile.open(builds.sdist()) as archive:
        held = {member.name.partition("/")[2] for member in archive if not member.isdir()}
    tracked = {*run("git", "ls-files", cwd=ROOT).splitlines(), "PKG-INFO"}
    expect(held <= tracked, f"it holds untracked files: {sorted(held - tracked)}")
    expect(held >= tracked, f"it lacks {sorted(tracked - held)}")
    yield f"{builds.sdist().name}: the {len(held) - 1} tracked files"


def _with_clang(optional_libraries: str) -> tuple[Path, str]:
    """Builds and runs the C++ tests. Returns a Python that has this build, and their count."""
    python = environments.with_everything("clang")
    options = {
        **builds.optional_libraries(optional_libraries),
        "HYPERFOLD_BUILD_TESTS": "ON",
        "HYPERFOLD_BUILD_BENCHMARKS": "ON",
    }
    # Otherwise it would linger from an earlier stage's build.
    shutil.rmtree(builds.tree("clang") / "lib/hyperfold/plugins/cpu-flame", ignore_errors=True)
    environments.install(builds.wheel("clang", python, builds.CLANG, options), python)
    output = run("ctest", "--output-on-failure", "--no-tests=error", cwd=builds.tree("clang"))
    return python, f"{output.count(' Passed ')} C++ suites passed"


def clang() -> Iterator[str]:
    python, suites = _with_clang("ON")
    yield f"{builds.CLANG['CXX']}, with BLIS, libflame and libnuma: {suites}"
    # The next stage runs all the Python tests, on the same objects without this plug-in.
    counts = environments.pytest(python, builds.source(), "tests/python/functions", "-k", "flame")
    yield f"Python tests of cpu-flame: {counts}"
    yield _conformance("cpu-flame", python)


def bare() -> Iterator[str]:
    python, suites = _with_clang("OFF")
    expect(not _plugins(python) & {"cpu-flame", "cuda"}, "an optional plug-in was built")
    host = environments.site_packages(python) / "hyperfold/lib/libhyperfold-host.so"
    expect(b"libnuma.so" not in host.read_bytes(), "the host still uses libnuma")
    yield f"{builds.CLANG['CXX']}, without BLIS, libflame, libnuma or CUDA: {suites}"
    counts = environments.pytest(python, builds.source(), variables=builds.CLANG)
    yield f"all Python tests: {counts}"


def aarch64() -> Iterator[str]:
    python = builds.for_aarch64()
    facts = _facts(run(python, PROBE))
    expected = PORTABLE_PLUGINS | {"cpu-simd-neon", "clifford-neon"}
    expect(set(facts["loaded"]) == expected, f"it loaded {facts['loaded']}")
    expect(facts["matmul"] == "cpu-simd-neon", f"matmul ran on {facts['matmul']}")
    yield "emulated Cortex-A72: NEON is chosen, and the results are right"
    for plugin in "cpu-simd-neon", "clifford-neon":
        yield _conformance(plugin, python)


def _light_tests() -> list[Word]:
    """pytest's arguments for the tests that are quick and depend on Python or NumPy.

    The plug-ins are the same in every wheel, so a test that takes each backend in turn takes one.
    """
    folder = builds.source() / "tests/python"
    needing_torch = [path for path in folder.rglob("test_*.py") if "torch" in path.read_text()]
    left_out = [*needing_torch, folder / "manual", folder / "derivatives"]
    left_out += [folder / "test_standalone_examples.py"]
    return [
        *(f"--ignore={path}" for path in left_out),
        "-k",
        "not (cluster or cpu-scalar or cpu-flame or avx512)",
    ]


def _tested(wheel: Path, python: Path, *arguments: Word) -> str:
    environments.install(wheel, python)
    numpy = run(python, "-c", "import numpy; print(numpy.__version__)")
    return f"NumPy {numpy}: {environments.pytest(python, builds.source(), *arguments)}"


def wheel(version: str) -> Iterator[str]:
    repaired = builds.repaired_wheel(version)
    with zipfile.ZipFile(repaired) as archive:
        paths = [Path(name) for name in archive.namelist() if not name.endswith("/")]
    notices = {path.stem for path in paths if path.parent.name == "notices"}
    expect(notices == NOTICES, f"it has the notices {sorted(notices)}")
    # Such a library would lack its notice, and be left behind by a copy of the package's folder.
    grafted = [path.name for path in paths if path.parts[0].endswith(".libs")]
    expect(not grafted, f"auditwheel added {grafted}")
    yield repaired.name

    if version == environments.THIS_PYTHON:
        yield f"all Python tests, {_tested(repaired, environments.with_everything('complete'))}"
    else:
        yield _tested(repaired, environments.with_numpy(version), *_light_tests())
    if version in PYTHONS_WITH_OLDEST_NUMPY:
        yield _tested(repaired, environments.with_numpy(version, OLDEST_NUMPY), *_light_tests())


def x86_models() -> Iterator[str]:
    # Later NumPy needs more than the oldest of these CPUs have.
    version = PYTHONS_WITH_OLDEST_NUMPY[0]
    python = environments.with_numpy(version, OLDEST_NUMPY)
    environments.install(builds.repaired_wheel(version), python)

    # Nothing below means anything unless the emulator refuses what its CPU lacks.
    control = FOLDER / "control"
    control.with_suffix(".c").write_text('int main(void) { __asm__("vpxor %ymm0, %ymm0, %ymm0"); }')
    run("cc", "-o", control, control.with_suffix(".c"))
    if attempt("qemu-x86_64", "-cpu", "SandyBridge", control)[0] != -signal.SIGILL:
        raise Unavailable("this qemu runs AVX2 instructions on a CPU that lacks them")

    for model, has_avx2, kernels in CPU_MODELS:
        output = run(
            "qemu-x86_64", "-cpu", model, python, PROBE, variables={"BLIS_ARCH_DEBUG": "1"}
        )
        facts = _facts(output)
        tuned = ["clifford-avx2", "cpu-fused-avx2", "cpu-simd-avx2"] if has_avx2 else []
        libraries = [f"libhyperfold-{name}.so" for name in tuned]
        found = {
            "tuned": sorted(set(facts["loaded"]) ^ PORTABLE_PLUGINS),
            "opened": [name for name in facts["opened"] if "avx" in name],
            "bare": facts["bare"],
            "matmul": facts["matmul"],
            "blis": re.findall(r"selecting sub-configuration '(\w+)'", output),
        }
        expected = {
            "tuned": tuned,
            "opened": libraries,
            "bare": libraries[-1:],
            "matmul": "cpu-simd-avx2" if has_avx2 else "cpu-flame",
            "blis": [kernels],
        }
        expect(found == expected, f"{model}: found {found}; expected {expected}")
        yield f"emulated {model}: matmul on {facts['matmul']}, BLIS on {kernels}"

    # A wide instruction that had leaked into the baseline code would stop these.
    oldest = "qemu-x86_64", "-cpu", CPU_MODELS[-1][0], python
    for plugin in "cpu-scalar", "cpu-flame", "clifford":
        yield f"on SSE3, {_conformance(plugin, *oldest, sizes=('3', '17'))}"


def _install_in(root: Path, version: str, *others: str) -> None:
    environments.pip(
        *("install", "--no-compile", "--only-binary=:all:", f"--python-version={version}"),
        *(
            "--target",
            root / "usr/lib/python3/dist-packages",
            builds.repaired_wheel(version),
            *others,
        ),
    )


def _emulated_conformance() -> Iterator[str]:
    root = debian.unpack("amd64", "python3", "libstdc++6", "busybox-static", name="avx512")
    (library,) = root.glob("usr/lib/python3.*")
    version = library.name.removeprefix("python")
    _install_in(root, version, "ml_dtypes")
    # Compiling them there would take minutes.
    run(environments.interpreter(version), "-m", "compileall", "-q", root / "usr/lib")

    def guest(number: int) -> list[str]:
        check = "/usr/bin/python3 -m hyperfold check"
        simd, fused, clifford = AVX512_PLUGINS
        sizes = " ".join(AVX512_SIZES[number])
        script = f"{check} {simd} --sizes {sizes} && {check} {fused} --sizes {sizes}"
        script += f" && {check} {clifford}" * (number == 0)
        command = ["/bin/busybox", "sh", "-c", script]
        output = emulator.run_in(root, command, f"avx512-{number}", AVX512_MINUTES)
        return re.findall(r"^\S+: \d+ checks, .*$", output, re.MULTILINE)

    with ThreadPoolExecutor(len(AVX512_SIZES)) as threads:
        # The context says which log to write to.
        guests = [
            threads.submit(contextvars.copy_context().run, guest, n)
            for n in range(len(AVX512_SIZES))
        ]
        for each in guests:
            yield from (f"emulated Skylake-X, {line}" for line in each.result())


def _native_conformance(python: Path) -> Iterator[str]:
    sizes = tuple(map(str, range(1, 70)))
    yield from (
        f"on this CPU, {_conformance(name, python, sizes=sizes)}" for name in AVX512_PLUGINS
    )


def avx512() -> Iterator[str]:
    python = environments.with_everything("avx512")
    environments.install(builds.repaired_wheel(environments.THIS_PYTHON), python)
    native = _plugins(python) >= set(AVX512_PLUGINS) and not os.getenv("HYPERFOLD_EMULATE_AVX512")
    lines = list(_native_conformance(python) if native else _emulated_conformance())
    for name in AVX512_PLUGINS:
        expect(any(f" {name}: " in line for line in lines), f"{name} did not run")
    yield from lines


def minimal_system() -> Iterator[str]:
    root = debian.unpack("amd64", "python3", "libstdc++6")
    unwanted = re.compile(r"blis|flame|boost|numa|libblas|lapack|gfortran|libgomp")
    present = [path.name for path in root.rglob("*.so*") if unwanted.search(path.name)]
    expect(not present, f"the root holds {present}")
    enter = ["chroot", str(root)]
    if os.geteuid() != 0:
        enter = ["unshare", "--map-root-user", f"--root={root}"]
    python = *enter, "/usr/bin/python3"
    status, version = attempt(*python, "-c", "import sys; print(*sys.version_info[:2], sep='.')")
    if status != 0:
        raise Unavailable(f"this machine does not let us enter another root: {version}")

    _install_in(root, version)
    shutil.copy(PROBE, root)
    facts = _facts(run(*python, f"/{PROBE.name}"))
    expect(set(facts["loaded"]) >= PORTABLE_PLUGINS, f"it loaded only {facts['loaded']}")
    expect(not facts["numa"], "it claims to place memory without libnuma")
    yield "Python, libstdc++, NumPy and the wheel alone, without /proc or /sys: right results"
    yield _conformance("cpu-flame", *python)


STAGES: dict[str, Stage] = {
    "sdist": sdist,
    **{f"wheel-{version}": functools.partial(wheel, version) for version in PYTHONS},
    "minimal-system": minimal_system,
    "x86-models": x86_models,
    "avx512": avx512,
    "aarch64": aarch64,
    "clang": clang,
    "bare": bare,
}
