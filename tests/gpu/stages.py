"""The stages of a run. Each is a process with a deadline, so a crash or a hang costs one stage."""

from __future__ import annotations

import importlib.util
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal, TextIO

HERE = Path(__file__).resolve().parent

Status = Literal["passed", "measured", "failed", "not run"]
Record = dict[str, Any]
Result = tuple[Status, str]


@dataclass
class Outcome:
    stage: str
    status: Status
    note: str
    seconds: float = 0
    records: list[Record] = field(default_factory=list)


class Trial:
    """The wheels, the folder that they are installed in, and the running of programs against it."""

    def __init__(self, wheels: list[Path], site: Path, stand_ins: Path | None, log: TextIO) -> None:
        self.wheels, self.site, self.log = [wheel.resolve() for wheel in wheels], site, log
        self.simulated = stand_ins is not None
        self.deadline = time.monotonic()
        self.records: list[Record] = []
        self.environment = os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"}
        path = [str(site), *filter(None, [os.environ.get("PYTHONPATH")])]
        if stand_ins is not None:
            path[1:1] = [str(HERE.parent / "cuda"), str(HERE.parent / "cuda/fakes")]
            self.environment["HYPERFOLD_STAND_INS"] = str(stand_ins.resolve())
        else:
            self.environment.pop("HYPERFOLD_STAND_INS", None)
        self.environment["PYTHONPATH"] = os.pathsep.join(path)

    def execute(self, *command: object) -> tuple[int, str]:
        """Returns the status and the output. Lines that are JSON objects are added to `records`."""
        words = list(map(str, command))
        print(f"\n$ {shlex.join(words)}", file=self.log, flush=True)
        late = False
        with subprocess.Popen(
            words,
            cwd=self.site,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            process_group=0,
        ) as process:
            try:
                output, _ = process.communicate(timeout=max(self.deadline - time.monotonic(), 0))
            except (subprocess.TimeoutExpired, KeyboardInterrupt) as interruption:
                os.killpg(process.pid, signal.SIGKILL)
                if isinstance(interruption, KeyboardInterrupt):
                    raise
                (output, _), late = process.communicate(), True
        print(output, end="", file=self.log, flush=True)
        self.records += [json.loads(line) for line in re.findall(r'^\{".*\}$', output, re.M)]
        if late:
            raise TimeoutError
        return process.returncode, output

    def script(self, name: str, *arguments: str) -> Result | None:
        """Runs a file beside this one. Returns a result only if that did not end normally."""
        status, output = self.execute(sys.executable, HERE / name, *arguments)
        return ("failed", f"status {status}: {last_line(output)}") if status else None


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2][:300]


def install(trial: Trial) -> Result:
    options = ["--no-index", "--no-deps", "--no-cache-dir", "--target", trial.site]
    status, output = trial.execute(sys.executable, "-m", "pip", "install", *options, *trial.wheels)
    if status:
        return "failed", last_line(output)
    # The plug-in looks for NVIDIA's wheels beside its own package.
    libraries = []
    if trial.simulated:
        libraries = [Path(trial.environment["HYPERFOLD_STAND_INS"])]
    elif nvidia := importlib.util.find_spec("nvidia"):
        folders = (Path(folder, "cu13/lib") for folder in nvidia.submodule_search_locations or ())
        libraries = [folder for folder in folders if folder.is_dir()]
    if libraries:
        (trial.site / "nvidia/cu13").mkdir(parents=True)
        (trial.site / "nvidia/cu13/lib").symlink_to(libraries[0])
    return "passed", ", ".join(wheel.name for wheel in trial.wheels)


def device(trial: Trial) -> Result:
    return trial.script("machine.py") or ("passed", trial.records[0]["device"])


def check_command(sizes: Sequence[int]) -> list[object]:
    return [sys.executable, "-m", "hyperfold", "check", "cuda", "--sizes", *sizes]


def conformance(sizes: Sequence[int], rehearsed: int, trial: Trial) -> Result:
    status, output = trial.execute(*check_command([rehearsed] if trial.simulated else sizes))
    totals = re.findall(r"^\S+: \d+ checks, .*$", output, re.M)
    return "failed" if status else "passed", "; ".join(totals) or last_line(output)


def geometric(trial: Trial) -> Result:
    return trial.script("geometric.py") or summarise(trial.records, "passed", "checks")


def interchange(peer: str, trial: Trial) -> Result:
    if broken := trial.script("interchange.py", peer):
        return broken
    return summarise(trial.records, "passed", "checks")


def timings(trial: Trial) -> Result:
    if broken := trial.script("timings.py"):
        return broken
    return summarise(trial.records, "passed" if trial.simulated else "measured", "rows")


def summarise(records: list[Record], success: Status, noun: str) -> Result:
    for status in "failed", "not run":
        if found := [record for record in records if record["status"] == status]:
            first = found[0]
            return status, f"{len(found)} of {len(records)}, first {first['name']}: {first['note']}"
    return (success, f"{len(records)} {noun}") if records else ("failed", "it reported nothing")


def sanitizer(tool: str, trial: Trial) -> Result:
    if trial.simulated:
        return "not run", "a simulation runs no device code"
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
    program = shutil.which("compute-sanitizer") or shutil.which("compute-sanitizer", path=toolkit)
    if program is None:
        return "not run", "compute-sanitizer is not installed"
    # The plug-in handles the statuses of its calls, and some failures are expected.
    options = ["--tool", tool, "--error-exitcode", 1, "--report-api-errors", "no"]
    if tool == "racecheck":
        # Ours only: NVIDIA's own kernels would use up the time.
        options += ["--kernel-name", "kns=launching"]
    # A size for each of the kernels' teams: one thread, a warp and a block.
    status, output = trial.execute(program, *options, *check_command([3, 9, 47]))
    if "Device not supported" in output:
        return "not run", "compute-sanitizer does not support this device"
    clean = status == 0 and re.search(r"SUMMARY: 0 (errors|hazards)", output)
    return "passed" if clean else "failed", last_line(output)


# Each stage's group, name, seconds and work. What a stage leaves of its seconds goes to the next.
# The first two are in no group, because the others need them.
STAGES: list[tuple[str | None, str, int, Callable[[Trial], Result]]] = [
    (None, "install", 20, install),
    (None, "device", 30, device),
    ("conformance", "conformance, small", 50, partial(conformance, [0, 1, 2, 3, 8, 9, 17], 3)),
    ("conformance", "conformance, large", 50, partial(conformance, [33, 47, 67], 9)),
    ("conformance", "geometric algebra", 15, geometric),
    ("interchange", "interchange with CuPy", 30, partial(interchange, "CuPy")),
    ("interchange", "interchange with PyTorch", 30, partial(interchange, "PyTorch")),
    ("timings", "timings", 120, timings),
    ("sanitizer", "memcheck", 65, partial(sanitizer, "memcheck")),
    ("sanitizer", "racecheck", 65, partial(sanitizer, "racecheck")),
]
GROUPS = list(dict.fromkeys(group for group, *_ in STAGES if group))


def run(trial: Trial, groups: Sequence[str]) -> Iterator[Outcome]:
    chosen = [None, *groups]
    trial.deadline += sum(seconds for group, _, seconds, _ in STAGES if group not in chosen)
    obstacle = None
    for group, name, seconds, work in STAGES:
        if obstacle or group not in chosen:
            yield Outcome(name, "not run", obstacle or "it was not asked for")
            continue
        trial.deadline += seconds
        trial.records = []
        start = time.monotonic()
        try:
            status, note = work(trial)
        except TimeoutError:
            status, note = "failed", "it ran out of time"
        if group is None and status != "passed":
            obstacle = f"the {name} stage failed"
        yield Outcome(name, status, note, time.monotonic() - start, trial.records)
