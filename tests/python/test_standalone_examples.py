"""Projects of their own, built against a copy of the installation in another place."""

import dataclasses
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import hyperfold as hf
from pages import ROOT, run_script, runnable, write_files
from support import DTYPES, assert_close, layouts, random, wide

INSTALLED = Path(hf.get_include()).parent
BUILD_PLUGIN, TOUR, BUILD_WHEEL = runnable("examples/plugin/README.md")
(BUILD_AND_EMBED,) = runnable("examples/embed/README.md")


def run(*command, cwd=None, **environment):
    result = subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    moved = tmp_path_factory.mktemp("prefix") / "moved here" / "hyperfold"
    return shutil.copytree(INSTALLED, moved)


def build(source, prefix, script=BUILD_PLUGIN):
    """Builds with warnings as errors, and checks that nothing came from the original tree."""
    folder = source / "build"
    warnings = "-Wall -Wextra -Wpedantic -Wno-missing-field-initializers -Werror"
    flags = {"CFLAGS": warnings, "CXXFLAGS": warnings, "CMAKE_GENERATOR": "Ninja"}
    run_script(script, source, PREFIX=prefix, PYTHONPATH=prefix.parent, **flags)
    commands = run("ninja", "-C", folder, "-t", "commands")
    assert str(prefix) in commands
    assert f"{INSTALLED}/" not in commands
    assert f"{ROOT}/" not in commands
    return folder


def copy_of(example, folder):
    leftovers = shutil.ignore_patterns("build", "dist")
    return shutil.copytree(ROOT / "examples" / example, folder / example, ignore=leftovers)


@pytest.fixture(scope="module")
def acme(prefix, tmp_path_factory):
    return build(copy_of("plugin", tmp_path_factory.mktemp("acme")), prefix) / "acme.json"


@pytest.fixture(scope="module")
def with_acme(acme):
    return hf.ContextBuilder(cpu_threads=2).load_plugin(acme).build()


def test_the_plugin_exports_one_symbol_and_does_not_link_the_host(acme):
    library = acme.with_name("libacme.so")
    assert run("nm", "-D", "--defined-only", "-j", library).split() == ["hyperfold_plugin"]
    assert "libhyperfold" not in run("readelf", "-d", library)


def test_acme_copies_any_layout_and_checks_lengths(with_acme):
    def copy(x, out):
        bindings = {hf.OperandRole.INPUT_0: x, hf.OperandRole.OUTPUT: out}
        return with_acme.execute("acme.copy@1", bindings)

    for x in layouts(random((4, 3, 5), "float32")):
        assert np.array_equal(copy(x, np.zeros(x.shape, "float32", "F")), x)
    with pytest.raises(ValueError, match=r"acme\.copy"):
        copy(np.zeros(3, "float32"), np.zeros(2, "float32"))


def test_acme_has_its_cuda_kernel_exactly_where_nvcc_is_found(with_acme):
    backends = {kernel.backend for kernel in with_acme.describe("acme.copy@1").implementations}
    assert (hf.BackendKind.CUDA in backends) == (shutil.which("nvcc") is not None)


ON_THE_STAND_INS = """
import sys
import stand_in, cupy, numpy as np, hyperfold as hf

context = hf.ContextBuilder().load_plugin(sys.argv[1]).build()
for shape in (0,), (1000,), (3, 5):
    values = np.random.default_rng(0).standard_normal(shape, np.float32)
    x, out = cupy.asarray(values), cupy.empty(shape, np.float32)
    with context.trace() as trace:
        context.execute("acme.copy@1", {hf.OperandRole.INPUT_0: x, hf.OperandRole.OUTPUT: out})
    assert np.array_equal(out.get(), values)
assert [event.plugin for event in trace] == ["acme"]
assert stand_in.violations() == ""
"""


@pytest.mark.skipif("HYPERFOLD_STAND_INS" not in os.environ, reason="this build has no CUDA")
def test_acme_copies_packed_device_vectors_behind_their_producer(prefix, tmp_path):
    """The stand-ins cannot run the strided path, which is device code."""
    shared = BUILD_PLUGIN.text.replace("-B build", "-B build -DCMAKE_CUDA_RUNTIME_LIBRARY=Shared")
    script = dataclasses.replace(BUILD_PLUGIN, text=shared)
    manifest = build(copy_of("plugin", tmp_path), prefix, script) / "acme.json"
    path = [ROOT / "tests/cuda", ROOT / "tests/cuda/fakes", INSTALLED.parent]
    run(
        sys.executable, "-c", ON_THE_STAND_INS, manifest, PYTHONPATH=os.pathsep.join(map(str, path))
    )


@pytest.mark.parametrize("dtype", DTYPES)
def test_acme_takes_small_products_with_batching_threads_and_adaptation(with_acme, dtype):
    a, b = random((300, 16, 7), dtype), random((9, 7), dtype).T
    assert_close(hf.matmul(a, b, context=with_acme), wide(a) @ wide(b), n=7)
    explanation = with_acme.explain(hf.matmul, a, b)
    assert (explanation.plugin, explanation.threads) == ("acme", 2)
    adapted = [line.partition(":")[0] for line in explanation.adaptations]
    assert adapted == (["a", "b", "out"] if np.iscomplexobj(a) else ["b"])


@pytest.mark.parametrize("n", [16, 17])
def test_matrix_power_uses_acme_for_the_shapes_that_it_accepts(with_acme, n):
    a = random((n, n))
    with with_acme.trace() as trace:
        assert_close(hf.matrix_power(a, 5, context=with_acme), np.linalg.matrix_power(a, 5), n=n)
    products = [event.plugin for event in trace if event.operation == "hyperfold.matmul@1"]
    assert [plugin == "acme" for plugin in products] == [n == 16] * 3


def test_the_tour_runs_and_the_check_passes(acme):
    output = run_script(TOUR, acme.parents[1])
    assert "a side is longer than 16" in output
    check = output.partition("== The conformance check")[2]
    assert "acme.copy@1" in check
    assert "hyperfold.matmul@1" in check
    assert " 0 failures" in check


def test_the_plugin_builds_as_a_wheel(tmp_path):
    source = copy_of("plugin", tmp_path)
    run_script(BUILD_WHEEL, source, CMAKE_ARGS="-DACME_CUDA=OFF", PIP_NO_INDEX=1)
    (wheel,) = source.glob("dist/acme_kernels-1.0.0-py3-none-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert b"Requires-Dist" not in archive.read("acme_kernels-1.0.0.dist-info/METADATA")
        archive.extractall(tmp_path / "site")
    script = (
        "import acme_kernels, hyperfold as hf;"
        "print(hf.ContextBuilder().load_plugin(acme_kernels.MANIFEST).build().plugins()[-1].id)"
    )
    assert run(sys.executable, "-c", script, cwd=tmp_path / "site") == "acme\n"


def test_the_embedding_example_runs_without_python(prefix, acme, tmp_path):
    program = build(copy_of("embed", tmp_path), prefix, BUILD_AND_EMBED) / "embed"
    assert "libpython" not in run("ldd", program)
    assert str(prefix / "lib/hyperfold/plugins") in run(program)
    assert "this call's is from acme\n" in run(program, acme)


def test_cmake_reads_a_manifest_in_the_loaders_dialect(prefix, tmp_path):
    write_files("docs/plugins.md", tmp_path)
    manifest = json.loads((tmp_path / "demo.json").read_text()) | {"library": "lib dir/libdémo.so"}
    members = json.dumps(manifest, indent=2).strip("{}")
    text = f'// Mine\n{{{members}, /* a; [b */ "requires": [ // why\n"operations",],}} // end'
    (tmp_path / "demo.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    context = hf.ContextBuilder().load_plugin(build(tmp_path, prefix) / "demo.json").build()
    assert context.describe("demo.relu@1").provenance.id == "demo"
