"""The out-of-core example, and the commands of docs/clusters.md."""

import contextlib
import os
import runpy
import signal
import socket
import subprocess
from pathlib import Path

import numpy as np

from pages import ROOT, runnable, shell_environment
from support import assert_close, run_python

EXAMPLE = ROOT / "examples/out_of_core_fit.py"
PROGRAM, COMMANDS = runnable("docs/clusters.md")


def assert_ran(result):
    """A worker that closes during its heartbeat logs that, so only warnings are ruled out."""
    assert result.returncode == 0, result.stderr
    assert "Warning" not in result.stderr


def test_the_examples_fit_is_numpys(client, tmp_path):
    example = runpy.run_path(str(EXAMPLE))
    example["write_samples"](tmp_path, 40_000)
    design, targets = np.load(tmp_path / "design.npy"), np.load(tmp_path / "targets.npy")
    assert design.shape == (40_000, 64)
    expected = np.linalg.lstsq(design, targets, rcond=None)[0]
    assert_close(example["fit"](tmp_path, client), expected, n=64)


def test_the_example_runs_on_a_cluster_of_its_own(tmp_path):
    result = run_python(EXAMPLE, "--rows", 40_000, "--folder", tmp_path)
    assert_ran(result)
    assert "on workers of at most 400 MB each" in result.stdout
    assert "the same bits" in result.stdout
    assert not any(tmp_path.iterdir())


def test_the_guides_program_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("guide.py").write_text(PROGRAM.text)
    assert_ran(run_python("guide.py"))


def test_the_guides_commands_start_a_cluster_and_stop_it():
    """As written, but for a port that is free and fewer rows."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    commands = COMMANDS.text.replace("8786", str(port)).replace(".py", ".py --rows 40000")
    with subprocess.Popen(
        ["bash", "-c", commands],
        cwd=ROOT,
        env=shell_environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as shell:
        try:
            # The output ends only when every process that the commands started has.
            output = shell.communicate(timeout=120)[0]
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    assert "the same bits" in output, output
