"""Records what the installed Hyperfold promises.

With no argument it adds to surface.txt. Given a release's number, such as 0.2, it also freezes that
release's header, plug-in and pickles in a new folder under releases/. It removes or changes a line
of surface.txt only with --allow-breaks.
"""

import argparse
import pickle
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import torch

import hyperfold as hf
from compatibility import samples, surface, torch_samples
from compatibility.frozen import RELEASES, build_plugin


def record_surface(allow_breaks):
    present = surface.present_lines()
    broken, added = surface.compare(surface.recorded_lines(), present)
    if broken and not allow_breaks:
        sys.exit(surface.breakage(broken, added))
    surface.SNAPSHOT.write_text("\n".join(present) + "\n", encoding="utf-8")


def freeze(version):
    release = RELEASES[-1].with_name(version)
    pickles = release / "pickles"
    if pickles.exists():
        sys.exit(f"release {version} is frozen already")
    if not release.exists():
        shutil.copytree(RELEASES[-1], release, ignore=shutil.ignore_patterns("pickles"))
    header = Path("hyperfold", "plugin.h")
    shutil.copy(hf.get_include() / header, release / "include" / header)
    made = {name: pickle.dumps(each.make(), 5) for name, each in samples.SAMPLES.items()}
    made["tuned"] = pickle.dumps(samples.tuned_plan(), 4)
    with tempfile.TemporaryDirectory(prefix="a-vendors-") as folder:
        vendor = pickle.dumps(samples.vendor_plan(build_plugin(release, folder)), 4)
    # As if it had been written on another machine.
    made["vendor"] = vendor.replace(folder.encode(), b"/elsewhere".ljust(len(folder), b"_"))
    pickles.mkdir()
    for name, data in made.items():
        (pickles / f"{name}.pickle").write_bytes(data)
    for name, value in torch_samples.saved().items():
        torch.save(value, pickles / f"{name}.pt")
    torch.export.save(torch_samples.exported(), pickles / "exported.pt2")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", nargs="?")
    parser.add_argument("--allow-breaks", action="store_true")
    arguments = parser.parse_args()
    record_surface(arguments.allow_breaks)
    if arguments.version:
        freeze(arguments.version)
