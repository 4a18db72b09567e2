"""Times the task layer, and measures its memory."""

from __future__ import annotations

import argparse
import importlib

# Modules of this package, each with a docstring and a `main` that prints a table.
SECTIONS = ("in_process", "cluster", "memory")


def main() -> None:
    parser = argparse.ArgumentParser("./dev bench tasks", description=__doc__)
    parser.add_argument("section", nargs="?", choices=SECTIONS, help="by default, all of them")
    chosen = parser.parse_args().section
    for name in [chosen] if chosen else SECTIONS:
        section = importlib.import_module(f"{__package__}.{name}")
        print(f"\n{section.__doc__}\n", flush=True)
        section.main()


if __name__ == "__main__":
    main()
