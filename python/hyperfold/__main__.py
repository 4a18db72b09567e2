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
    for note in _missing_parts():
        print(f"\n{note}")
    return 0


def _missing_parts() -> list[str]:
    notes = []
    if not hyperfold.build_info()["cpu_flame"]:
        notes.append(
            "cpu-flame was not built, so QR, eigenvalues and the SVD run on cpu-scalar. Install "
            "libblis-serial-dev and libflame-dev, then build Hyperfold again."
        )
    return notes


def _check(arguments: argparse.Namespace) -> int:
    from hyperfold._conformance import check

    reports = check(arguments.plugin, **({"sizes": arguments.sizes} if arguments.sizes else {}))
    if arguments.json:
        _print_json([vars(report) | {"passed": report.passed} for report in reports])
    else:
        print(*reports, sep="\n\n")
    return 0 if all(report.passed for report in reports) else 1


def _size(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a size")
    return int(text)


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m hyperfold", description="Inspect this Hyperfold installation."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    info = commands.add_parser("info", help="the version, the machine and the plug-ins")
    info.add_argument("--json", action="store_true", help="print JSON")
    info.set_defaults(run=_info)
    check = commands.add_parser("check", help="test a plug-in against cpu-scalar and identities")
    check.add_argument(
        "plugin", metavar="PLUGIN", help="a manifest, a library, or a bundled plug-in's name"
    )
    check.add_argument(
        "--sizes",
        type=_size,
        nargs="+",
        metavar="N",
        help="matrix sizes in place of the usual ones",
    )
    check.add_argument("--json", action="store_true", help="print JSON")
    check.set_defaults(run=_check)
    arguments = parser.parse_args(argv)
    try:
        return int(arguments.run(arguments))
    except hyperfold.PluginError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    sys.exit(main())
