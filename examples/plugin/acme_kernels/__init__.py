"""Load with `hyperfold.ContextBuilder().load_plugin(acme_kernels.MANIFEST)`."""

from pathlib import Path

MANIFEST: Path = Path(__file__).with_name("acme.json")
