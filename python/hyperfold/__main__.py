"""The command line: `python -m hyperfold COMMAND`."""

from __future__ import annotations

import argparse
import json
import platform
import sys
from dataclasses import asdict
from typing import Any

import numpy as np

import hyperfold
from hyperfold import _core
from hyperfold._tables import table


def _print_json(data: Any) -> None:
    print(json.dumps(data, indent=2, default=str))


def _info(arguments: argparse.Namespace) -> int:
    context = hyperfold.default_context()
    facts = {
        "version": hyperfold.__version__,
        "abi": ".".join(map(str, _core.ABI_VERSION)),
        "python": platform.python_version(),
        "numpy": np.__version__,
        "machine": platform.machine(),
        "cpu_features": _core.cpu_features(),
        "cpu_threads": context.effective_cpu_threads,
    }
    if arguments.json:
        _print_json(facts | {"plugins": [asdict(plugin) for plugin in context.plugins()]})
        return 0
    print(
        table(
            (key.replace("_", " "), " ".join(value) if isinstance(value, list) else value)
            for key, value in facts.items()
        )
    )
    print()
    print(
        table(
            [
                ("plug-in", "version", "state"),
                *(
                    (p.id, p.version, "loaded" if p.loaded else f"skipped: {p.reason}")
                    for p in context.plugins()
                ),
            ]
        )
    )
    return 0


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m hyperfold", description="Inspect this Hyperfold installation."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    info = commands.add_parser("info", help="the version, the machine and the plug-ins")
    info.add_argument("--json", action="store_true", help="print JSON")
    info.set_defaults(run=_info)
    arguments = parser.parse_args(argv)
    return int(arguments.run(arguments))


if __name__ == "__main__":
    sys.exit(main())
