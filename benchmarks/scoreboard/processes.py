"""Each library's own process, and how two of them take turns."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import signal
import statistics
import subprocess
import sys
from typing import Any

from scoreboard.rows import Row

#: Where these are set for an old OpenBLAS's sake, they keep NumPy from its best kernels.
STALE_VARIABLES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
_THREAD_VARIABLES = (
    "HYPERFOLD_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
)
_HELD_TO_AVX2 = {
    "HYPERFOLD_DISABLE_CPU_FEATURES": "avx512f",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}


def environment_for(library: str, threads: int, avx2: bool) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name not in STALE_VARIABLES}
    environment |= dict.fromkeys(_THREAD_VARIABLES, str(threads))
    if library == "hyperfold":
        environment["OPENBLAS_NUM_THREADS"] = "1"
    return environment | (_HELD_TO_AVX2 if avx2 else {})


class Worker:
    """A library's process. It is stopped between turns, so that its idle threads cannot spin."""

    def __init__(self, library: str, threads: int, avx2: bool) -> None:
        self.library = library
        self._process = subprocess.Popen(
            [sys.executable, "-m", "scoreboard.worker", library],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment_for(library, threads, avx2),
        )
        self.description = self._answer()

    def _answer(self) -> Any:
        line = self._process.stdout.readline()
        if not line:
            raise SystemExit(f"the process of {self.library} ended early")
        self._process.send_signal(signal.SIGSTOP)
        return json.loads(line)

    def _ask(self, row: Row, budget: float) -> Any:
        self._process.send_signal(signal.SIGCONT)
        request = json.dumps([dataclasses.astuple(row), budget])
        with contextlib.suppress(BrokenPipeError):  # The missing answer is reported.
            print(request, file=self._process.stdin, flush=True)
        return self._answer()

    def seconds(self, row: Row, budget: float) -> float | None:
        """The best time of one call, from about `budget` seconds; None if there is no such call."""
        return self._ask(row, budget)

    def scaled_error(self, row: Row) -> float:
        return self._ask(row, 0)

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()


@dataclasses.dataclass(frozen=True)
class Effort:
    turns: int
    #: Seconds for one turn, unless one call takes longer.
    turn_seconds: float
    #: Seconds after which slow calls get no further turn.
    row_seconds: float


QUICK, THOROUGH = Effort(1, 0.04, 0), Effort(7, 0.03, 3)


def fastest(peers: list[Worker], row: Row, effort: Effort) -> Worker:
    """Two turns each, since a first call may be slow; one, for a peer that is slow throughout."""
    if len(peers) == 1:
        return peers[0]
    times = {peer: seconds for peer in peers if (seconds := peer.seconds(row, effort.turn_seconds))}
    for peer, seconds in times.items():
        if seconds < 0.1 or seconds < min(0.5, 3 * min(times.values())):
            times[peer] = min(seconds, peer.seconds(row, effort.turn_seconds))
    return min(times, key=times.__getitem__)


def alternate(
    ours: tuple[Worker, Row], theirs: tuple[Worker, Row], effort: Effort
) -> dict[str, Any]:
    """The median times, and the median and quartiles of the second's time over the first's."""
    turns: list[list[float]] = []
    while len(turns) < effort.turns and sum(map(sum, turns)) <= effort.row_seconds:
        turns.append([worker.seconds(row, effort.turn_seconds) for worker, row in (ours, theirs)])
    # A machine's speed drifts, so each turn is compared with the one beside it.
    ratios = sorted(other / own for own, other in turns)
    seconds, other_seconds = map(statistics.median, zip(*turns, strict=True))
    return {
        "seconds": seconds,
        "other_seconds": other_seconds,
        "ratio": statistics.median(ratios),
        "quartiles": [ratios[len(ratios) // 4], ratios[-1 - len(ratios) // 4]],
        "turns": len(turns),
    }
