"""Compiling tests/plugins/sample.c."""

import json
import os
import subprocess
from pathlib import Path

import hyperfold as hf

SOURCES = Path(__file__).parents[1] / "plugins"
MANIFEST = json.loads((SOURCES / "sample.json").read_text())


def compile_library(path, *arguments):
    command = [os.environ.get("CC", "cc"), "-shared", "-fPIC", "-w", f"-I{hf.get_include()}"]
    subprocess.run([*command, "-o", path, *arguments], check=True)


def write_manifest(folder, **changes):
    (folder / "sample.json").write_text(json.dumps(MANIFEST | changes))
    return folder / "sample.json"


def build(folder, *arguments, source="sample.c", **changes):
    """Builds the sample under a changed identity, and returns its manifest."""
    manifest = MANIFEST | changes
    macros = [f"-DHF_PLUGIN_ABI_MINOR={manifest['abi']['minor']}"]
    for key in "id", "version", "namespace":
        macros.append(f'-DHF_PLUGIN_{key.upper()}="{manifest[key]}"')
    for key in "implements", "requires", "cpu_features":
        macros.append(f'-DHF_PLUGIN_{key.upper()}="{" ".join(manifest.get(key, []))}"')
    compile_library(folder / manifest["library"], SOURCES / source, *macros, *arguments)
    return write_manifest(folder, **changes)
