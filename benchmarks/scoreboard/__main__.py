"""Runs the libraries in alternation, each in its own process, and prints the table."""

from __future__ import annotations

import argparse
import json
import os
import re
import signal
import statistics
import subprocess
import sys
from typing import Any

from scoreboard.rows import rows

PEERS = ("numpy", "scipy", "torch")
ERROR_BOUND = 30


class Worker:
    """A library's process. It is stopped between turns, so that its idle threads cannot spin."""

    def __init__(self, library: str, threads: int) -> None:
        # Where these are set for an old OpenBLAS's sake, they keep NumPy from its best kernels.
        environment = {
            k: v
            for k, v in os.environ.items()
            if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
        }
        for name in (
            "HYPERFOLD_NUM_THREADS",
            "OPENBLAS_NUM_THREADS",
            "OMP_NUM_THREADS",
            "MKL_NUM_THREADS",
        ):
            environment[name] = str(threads)
        if library == "hyperfold":
            environment["OPENBLAS_NUM_THREADS"] = "1"
        self._process = subprocess.Popen(
            [sys.executable, "-m", "scoreboard.worker", library],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment,
        )
        self.description = self._answer()

    def _answer(self) -> Any:
        line = self._process.stdout.readline()
        if not line:
            raise SystemExit("a library's process ended early")
        self._process.send_signal(signal.SIGSTOP)
        return json.loads(line)

    def ask(self, row: str, budget: float) -> Any:
        """Seconds for one call (None if there is none) or, with no budget, its scaled error."""
        self._process.send_signal(signal.SIGCONT)
        print(json.dumps([row, budget]), file=self._process.stdin, flush=True)
        return self._answer()

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()


def _time(seconds: float) -> str:
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.3f} µs"


def _fastest_peer(workers: dict[str, Worker], row: str, budget: float) -> str:
    """Two turns each, since a first call may be slow; one, for a peer that is far behind."""
    times = {peer: seconds for peer in PEERS if (seconds := workers[peer].ask(row, budget))}
    for peer, seconds in times.items():
        if seconds < 0.1 or seconds < 3 * min(times.values()):
            times[peer] = min(seconds, workers[peer].ask(row, budget))
    return min(times, key=times.__getitem__)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--filter", default="", help="a regular expression for the rows' names")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--quick", action="store_true", help="one short round for each row")
    arguments = parser.parse_args()
    rounds, budget = (1, 0.05) if arguments.quick else (7, 0.03)

    workers: dict[str, Worker] = {}
    try:
        for library in ("hyperfold", *PEERS):
            workers[library] = Worker(library, arguments.threads)
            print(library, workers[library].description)
        print(f"\n{'':44}{'hyperfold':>14}{'fastest peer':>20}{'peer / ours':>14}{'quartiles':>14}")
        for row in rows():
            if not re.search(arguments.filter, row.name):
                continue
            if not (error := workers["hyperfold"].ask(row.name, 0)) <= ERROR_BOUND:
                raise SystemExit(f"{row.name}: the scaled error is {error}")
            peer = _fastest_peer(workers, row.name, budget)
            turns = [
                [workers[library].ask(row.name, budget) for library in ("hyperfold", peer)]
                for _ in range(rounds)
            ]
            ours, theirs = map(statistics.median, zip(*turns, strict=True))
            # A machine's speed drifts, so each turn is compared with the one beside it.
            ratios = sorted(other / own for own, other in turns)
            quartiles = f"{ratios[rounds // 4]:.2f}-{ratios[3 * rounds // 4]:.2f}"
            print(
                f"{row.name:44}{_time(ours):>14}{peer:>7}{_time(theirs):>13}"
                f"{statistics.median(ratios):>14.2f}{quartiles:>14}",
                flush=True,
            )
    finally:
        for worker in workers.values():
            worker.close()


if __name__ == "__main__":
    main()
