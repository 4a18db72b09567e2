"""Rewrites <hyperfold/linalg.hpp> from the catalogue of the installed package."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import hyperfold as hf

HEADER = Path(__file__).parent / "include/hyperfold/linalg.hpp"
OPENING = """\
// A typed function for every public operation. write_linalg.py makes this file from the catalogue.
// clang-format off
#pragma once

#include <hyperfold/linalg/call.hpp>
#include <limits>
"""
RULES = ["ANY", "COMMON", "REAL", "COMPLEX", "INT64", "BOOL"]
READ, LU, EIGEN = 0, 4, 5


def field(name: str, default: object) -> str:
    if isinstance(default, list):
        return f"std::vector<Index> {name}{{{', '.join(map(str, default))}}};"
    if default == math.inf:
        return f"double {name} = std::numeric_limits<double>::infinity();"
    return f"{'double' if isinstance(default, float) else 'Index'} {name} = {default};"


def as_vector(rank: int, optional_axes: int) -> str:
    return "AsVector::" + ("Always" if rank < 2 else "Alone" if optional_axes == 2 else "Never")


def functions(operation: hf.OperationId, contract: dict[str, Any]) -> Iterator[str]:
    """The lines that declare one operation: with results allocated, and with results given."""
    name = operation.name.rpartition(".")[2]
    title = name.title().replace("_", "")
    types, parameters, arguments, inputs, rules, results = [], [], [], [], [], []
    described = zip(
        contract["operands"], contract["dtype_rules"], contract["optional_axes"], strict=True
    )
    for (_, access, kind, operand, rank), rule, optional_axes in described:
        own = f"HF_RULE_{RULES[rule]}"
        if access != READ:
            parts = {LU: [own, "HF_RULE_INT64", "HF_RULE_INT64"], EIGEN: [own, own]}
            rules += parts.get(kind, [own])
            named = {LU: ["factors", "pivots", "swaps"], EIGEN: ["eigenvalues", "eigenvectors"]}
            results += named.get(kind, [operand])
        elif kind == LU:
            types.append("T")
            parameters.append(f"const LUFactors<T>& {operand}")
            arguments += [f"std::get<{part}>({operand})" for part in range(3)]
            inputs += ["AsVector::Never"] * 3
        else:
            types.append(operand.title())
            parameters.append(f"const {types[-1]}& {operand}")
            arguments.append(operand)
            inputs.append(as_vector(rank, optional_axes))

    last = ["const FunctionOptions& options = {}"]
    if attributes := contract["attributes"]:
        yield f"struct {title}Attributes {{ {' '.join(field(*each) for each in attributes)} }};"
        last.insert(0, f"const {title}Attributes& attributes = {{}}")
    values = ", ".join(f'{{"{each}", attributes.{each}}}' for each, _ in attributes)
    passed = ", ".join(["options", f"{{{values}}}", *arguments])
    signature = [
        f'"{operation}"',
        f"{{{', '.join(rules)}}}",
        str(contract["widens_halves"]).lower(),
    ]
    typed = f"Typed<signature({', '.join(signature + inputs)})>"
    yield f"namespace detail {{ using {title}Call = {typed}; }}"

    needs = f" requires Operands<{', '.join(types)}>" if types and "T" not in types else ""
    classes = [f"class {each}" for each in types]
    if types:
        if len(results) > 1:
            yield f"/// Returns {', '.join(results)}."
        yield f"template <{', '.join(classes)}>{needs}"
        yield f"auto {name}({', '.join(parameters + last)}) {{"
        yield f"  return detail::{title}Call::call({passed});\n}}"
    yield f"template <{', '.join([*classes, 'class... Out'])}>{needs}"
    yield f"void {name}({', '.join([*parameters, 'const Into<Out...>& out', *last])}) {{"
    yield f"  detail::{title}Call::call(out, {passed});\n}}"


def header() -> str:
    context = hf.Context(plugins=["operations", "clifford"])
    lines = [OPENING]
    for owner, namespace in ("hyperfold", "hyperfold"), ("clifford", "hyperfold::clifford"):
        lines.append(f"namespace {namespace} {{\n")
        if owner != namespace:
            lines.append("namespace detail { using namespace hyperfold::detail; }\n")
        for operation in context.operations():
            contract = context._describe(operation.canonical)
            if operation.name.startswith(f"{owner}.") and not contract["internal"]:
                lines += [*functions(operation, contract), ""]
        lines.append(f"}}  // namespace {namespace}\n")
    return "\n".join(lines)


if __name__ == "__main__":
    HEADER.write_text(header(), encoding="utf-8")
