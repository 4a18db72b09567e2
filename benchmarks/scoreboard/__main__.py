"""Times Hyperfold's public calls beside the fastest of NumPy, SciPy and PyTorch; of jax.jit,
Numba and Eigen for programs; and of clifra and kingdon for geometric algebra."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import json
import os
import re
from pathlib import Path
from typing import Any

from tqdm import tqdm

from scoreboard import budgets, machine, tables
from scoreboard.processes import QUICK, THOROUGH, Effort, Worker, alternate, fastest
from scoreboard.rows import GROUPS, Group, Row

ERROR_BOUND = 30
FORMAT_VERSION = 1


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add(
        "--filter",
        type=re.compile,
        default="",
        metavar="REGEX",
        help='matched with "GROUP: ROW", and with "budgets" for the figures that have no peer',
    )
    add("--list", action="store_true", help="name the rows, and time nothing")
    add("--quick", action="store_true", help="one short turn for each row")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--avx2", action="store_true", help="hold every library to AVX2")
    add(
        "--output",
        type=Path,
        default=Path("build/scoreboard"),
        metavar="FOLDER",
        help="where scoreboard.json, .md and .svg go (default: %(default)s)",
    )
    add("--compare", type=Path, nargs=2, metavar="JSON", help="compare two runs, and time nothing")
    return parser.parse_args()


def _read(path: Path) -> tables.Run:
    try:
        run = json.loads(path.read_text())
    except (OSError, ValueError) as error:
        raise SystemExit(f"{path}: {error}") from None
    if not isinstance(run, dict) or run.get("format_version") != FORMAT_VERSION:
        raise SystemExit(f"{path}: expected a scoreboard of format version {FORMAT_VERSION}")
    return run


def _measure(ours: Worker, peers: list[Worker], row: Row, effort: Effort) -> dict[str, Any]:
    # An algebra's peers have conventions of their own, and a program's are written here.
    for worker in (ours, *peers) if row.signature or row.form == "program" else (ours,):
        if not (error := worker.scaled_error(row)) <= ERROR_BOUND:
            raise SystemExit(f"{row.name}: the scaled error of {worker.library} is {error}")
    peer = fastest(peers, row, effort) if peers else ours
    theirs = row if peers else dataclasses.replace(row, form="")
    return {
        "name": row.name,
        "function": row.function,
        "dtype": row.dtype,
        "operands": row.operands,
        "peer": peer.library if peers else "direct",
        **alternate((ours, row), (peer, theirs), effort),
    }


def _line(row: dict[str, Any], floor: float) -> str:
    quartiles = "-".join(map(tables.figure, row["quartiles"]))
    return (
        f"{row['name']:54}{tables.duration(row['seconds']):>13}{row['peer']:>8}"
        f"{tables.duration(row['other_seconds']):>13}{tables.figure(row['ratio']):>8}"
        f"{quartiles:>12}{'  under the floor' if tables.misses(row, floor) else ''}"
    )


def _save(run: tables.Run, folder: Path) -> None:
    (folder / "scoreboard.json").write_text(json.dumps(run, indent=1) + "\n")
    (folder / "scoreboard.md").write_text(tables.markdown(run))


def _run(groups: list[Group], options: argparse.Namespace) -> tables.Run:
    effort = QUICK if options.quick else THOROUGH
    run: tables.Run = {
        "format_version": FORMAT_VERSION,
        "machine": machine.describe(options.threads, options.avx2),
        "groups": [],
        "budgets": [],
    }
    with contextlib.ExitStack() as stack:
        names = dict.fromkeys(["hyperfold", *(peer for group in groups for peer in group.peers)])
        workers = {
            name: stack.enter_context(
                contextlib.closing(Worker(name, options.threads, options.avx2))
            )
            for name in names
        }
        ours = workers["hyperfold"]
        run["libraries"] = {name: worker.description for name, worker in workers.items()}
        # A run that is cut short keeps the groups that it finished.
        stack.callback(_save, run, options.output)
        print(tables.machine_line(run))
        print(f"\n{'':54}{'hyperfold':>13}{'fastest peer':>21}{'ratio':>8}{'quartiles':>12}")
        total = sum(len(group.rows) for group in groups)
        progress = stack.enter_context(tqdm(total=total, unit="row", leave=False, disable=None))
        for group in groups:
            rows = []
            peers = [workers[name] for name in group.peers]
            for row in group.rows:
                progress.set_description(row.name)
                rows.append(_measure(ours, peers, row, effort))
                progress.write(_line(rows[-1], group.floor))
                progress.update()
            run["groups"].append(vars(group) | {"rows": rows})
        if options.filter.search("budgets"):
            progress.set_description("budgets")
            for budget in budgets.measure(ours, run["machine"], effort):
                run["budgets"].append(budget)
                progress.write(f"{budget['name']:88}{budget['value']:8.2f}{budget['unit']}")
    return run


def main() -> None:
    options = _options()
    if options.compare:
        print(tables.comparison(*map(_read, options.compare)))
        return
    groups = []
    for group in GROUPS:
        rows = [row for row in group.rows if options.filter.search(f"{group.title}: {row.name}")]
        if rows:
            groups.append(dataclasses.replace(group, rows=tuple(rows)))
    if not groups and not options.filter.search("budgets"):
        raise SystemExit(f"no row matches {options.filter.pattern!r}; --list names them all")
    if options.list:
        print(*(f"{group.title}: {row.name}" for group in groups for row in group.rows), sep="\n")
        return

    options.output.mkdir(parents=True, exist_ok=True)
    run = _run(groups, options)
    if groups:
        from scoreboard import chart

        chart.draw(run, options.output / "scoreboard.svg")
        print(f"\n{tables.summary(run)}")
    print(f"\nThe results are in {options.output}")


if __name__ == "__main__":
    main()
