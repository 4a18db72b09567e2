"""Rewrites the supported-dtype table in operations.md from the catalogue."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

import hyperfold as hf

PAGE = Path(__file__).with_name("operations.md")
START, END = "<!-- dtype_table.py starts -->\n", "<!-- dtype_table.py ends -->\n"

# Each storage dtype, and what the host converts it to when no kernel takes it as it is.
COMPUTES_IN = {
    "float16": "float32",
    "bfloat16": "float32",
    "float32": "float32",
    "float64": "float64",
    "complex32": "complex64",
    "complex64": "complex64",
    "complex128": "complex128",
}


def table() -> str:
    """Operations that agree in every column share a row."""
    # These two are on every machine, and the tuned plug-ins add no dtype to them.
    context = hf.Context(plugins=["operations", "cpu-scalar"])
    rows: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    for operation in context.operations():
        kernels = context.describe(operation).implementations
        taken = {kernel.operands[0].dtype for kernel in kernels}
        cells = (
            "yes" if dtype in taken else "converted" if compute in taken else "no"
            for dtype, compute in COMPUTES_IN.items()
        )
        is_composed = any(kernel.provenance.id == "operations" for kernel in kernels)
        name = operation.name.removeprefix("hyperfold.")
        rows["composition" if is_composed else "kernel", *cells].append(f"`{name}`")
    lines = [("Operations", "Served by", *COMPUTES_IN), ("---",) * (2 + len(COMPUTES_IN))]
    for cells_of_row, names in sorted(rows.items(), key=lambda row: (-len(row[1]), row[0])):
        lines.append((", ".join(sorted(names)), *cells_of_row))
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def refreshed(page: str) -> str:
    before, _, rest = page.partition(START)
    return before + START + table() + rest[rest.index(END) :]


if __name__ == "__main__":
    PAGE.write_text(refreshed(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
