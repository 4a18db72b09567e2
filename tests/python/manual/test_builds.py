"""The pages that build Hyperfold itself or install a package, followed from their own text."""

import dataclasses
import importlib.util
import os
import runpy
import sys
import venv
from pathlib import Path

import hyperfold as hf
from pages import ROOT, run_script, runnable, write_files

FETCH, PKG_CONFIG = runnable("docs/linking.md")
(INSTALL,) = runnable("docs/new-operation.md")


def test_a_project_that_fetches_hyperfold_keeps_its_build_type_and_gets_the_plugins(tmp_path):
    write_files("docs/linking.md", tmp_path)
    # The tuned plug-ins and optimisation would take minutes, and are built in the same way.
    quick = "-DHYPERFOLD_INSTRUCTION_SETS= -DHYPERFOLD_ENABLE_FLAME=OFF -DCMAKE_BUILD_TYPE=None"
    script = dataclasses.replace(FETCH, text=FETCH.text.replace("-B build", f"-B build {quick}"))
    boost = importlib.util.find_spec("libboost_headers")
    headers = f"{boost.submodule_search_locations[0]}/include" if boost else ""
    variables = {"CHECKOUT": ROOT, "CMAKE_GENERATOR": "Ninja", "CMAKE_INCLUDE_PATH": headers}
    run_script(script, tmp_path, **variables)

    configure = "cmake -B build -DCMAKE_BUILD_TYPE= . && ninja -C build -t commands app"
    commands = run_script(dataclasses.replace(FETCH, text=configure, output=None), tmp_path)
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (tmp_path / "build/CMakeCache.txt").read_text()
    compiled = [line for line in commands.splitlines() if " -c " in line]
    assert {("-O3" in line, line.endswith("/main.cpp")) for line in compiled} == {
        (True, False),
        (False, True),
    }


def test_pkg_config(tmp_path):
    write_files("docs/linking.md", tmp_path)
    run_script(PKG_CONFIG, tmp_path, PREFIX=Path(hf.__file__).parent)


def test_the_new_operation_installs_with_pip_and_has_a_gradient(tmp_path):
    venv.create(tmp_path / "environment", symlinks=True)
    (own,) = tmp_path.glob("environment/lib/*/site-packages")
    installed = [folder for folder in sys.path if folder.endswith("-packages")]
    (own / "tests.pth").write_text("\n".join([str(Path(hf.__file__).parents[1]), *installed]))
    project = tmp_path / "project"
    project.mkdir()
    write_files("docs/new-operation.md", project)
    run_script(INSTALL, project, PATH=f"{tmp_path}/environment/bin:{os.environ['PATH']}")
    assert (own / "whitening/libwhiten.so").is_file()


def test_the_typed_functions_are_those_of_the_catalogue():
    writer = runpy.run_path(ROOT / "plugins-builtin/operations/write_linalg.py")
    written = writer["HEADER"].read_text(encoding="utf-8")
    assert written == writer["header"](), "run python plugins-builtin/operations/write_linalg.py"
