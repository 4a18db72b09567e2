"""What each release left behind."""

import os
import shutil
import subprocess
from pathlib import Path

RELEASES = sorted(
    (Path(__file__).parent / "releases").iterdir(),
    key=lambda folder: tuple(map(int, folder.name.split("."))),
)


def build_plugin(release, folder):
    """Compiles a release's plug-in against its header alone, and returns its manifest."""
    command = [os.environ.get("CC", "cc"), "-std=c11", "-shared", "-fPIC", f"-I{release}/include"]
    source = release / "plugin" / "veteran.c"
    subprocess.run([*command, source, "-o", Path(folder) / "libveteran.so"], check=True)
    return Path(shutil.copy(source.with_suffix(".json"), folder))
