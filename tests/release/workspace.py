"""Where the check works, and how it runs a command."""

from __future__ import annotations

import functools
import os
import shlex
import shutil
import subprocess
import threading
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / "build/release-check"
LOGS = FOLDER / "logs"
# That of the stage which this thread is running.
LOG: ContextVar[Path] = ContextVar("log")

# These would bring in another build of Hyperfold, or overrule what a CPU can do.
_LEFT_OUT = ("PYTHONPATH", "PYTHONHOME", "HYPERFOLD_", "OPENBLAS_", "BLIS_")
# Paths are hashed relative to the checkout, so that another checkout finds the same objects.
_CACHING = {"CCACHE_BASEDIR": str(ROOT), "CCACHE_NOHASHDIR": "1"}

Word = str | Path
Variables = Mapping[str, Word]
NO_VARIABLES: Variables = {}


class Failure(Exception):
    """A stage found a fault."""


class Unavailable(Failure):
    """This machine lacks something that a stage needs."""


def expect(holds: object, complaint: str) -> None:
    if not holds:
        raise Failure(complaint)


def attempt(
    *command: Word, cwd: Path = FOLDER, variables: Variables = NO_VARIABLES
) -> tuple[int, str]:
    """The exit status, and the output of both streams, which also goes to the log as it comes."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(_LEFT_OUT)}
    if shutil.which(command[0]) is None:
        raise Unavailable(f"{command[0]} is not installed")
    with LOG.get().open("a+b", buffering=0) as log:
        log.write(f"\n$ {shlex.join(map(str, command))}\n".encode())
        start = log.tell()
        status = subprocess.call(
            command,
            cwd=cwd,
            env={**inherited, **_CACHING, **variables},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        log.seek(start)
        return status, log.read().decode(errors="replace").strip()


def run(*command: Word, cwd: Path = FOLDER, variables: Variables = NO_VARIABLES) -> str:
    status, output = attempt(*command, cwd=cwd, variables=variables)
    ending = "\n".join(line[:200] for line in output.splitlines()[-25:])
    words = shlex.join(map(str, command)).replace(f"{FOLDER}/", "")
    expect(status == 0, f"status {status} from {words}\n{ending}")
    return output


def once(make: Callable[[], Path]) -> Callable[[], Path]:
    """For what stages on different threads share."""
    cached, lock = functools.cache(make), threading.Lock()

    def locked() -> Path:
        with lock:
            return cached()

    return locked


def emptied(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder
