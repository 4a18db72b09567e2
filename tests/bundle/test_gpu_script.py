"""tests/gpu/run, rehearsed on the stand-ins. The times here are made up, to test the arithmetic."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

GPU = Path(__file__).parents[1] / "gpu"
sys.path.insert(0, str(GPU))

import problems  # noqa: E402
import report  # noqa: E402
import stages  # noqa: E402
from trial import Trial  # noqa: E402


@pytest.fixture
def rehearse(runtime, bundle, stand_ins, tmp_path):
    """`prelude` runs first in every stage that imports the fake frameworks."""

    other = tmp_path / "hyperfold_runtime-0.2.0-cp399-cp399-linux_x86_64.whl"
    other.touch()

    def run(*arguments, prelude="", **environment):
        (tmp_path / "sitecustomize.py").write_text(
            f"import sys\nif sys.orig_argv[1].endswith(('interchange.py', 'timings.py')):\n"
            f"    {prelude or 'pass'}\n"
        )
        path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")]).rstrip(os.pathsep)
        options = ["--report", tmp_path / "report", "--simulate", stand_ins, *arguments]
        result = subprocess.run(
            [sys.executable, GPU / "run", other, runtime, bundle, *options],
            env=os.environ | {"PYTHONPATH": path} | environment,
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.stderr == ""
        data = json.loads((tmp_path / "report/report.json").read_text())
        text = (tmp_path / "report/report.md").read_text()
        return result.returncode, {stage["stage"]: stage for stage in data["stages"]}, text

    return run


def test_the_budget_is_under_eight_minutes():
    assert sum(seconds for _, _, seconds, _ in stages.STAGES) < 8 * 60


def test_a_rehearsal_passes_all_that_it_can_run_and_shows_no_times(rehearse):
    status, found, text = rehearse()
    left = {name: stage["status"] for name, stage in found.items() if stage["status"] != "passed"}
    assert left == {"memcheck": "not run", "racecheck": "not run"}, text
    assert status == 3
    assert text.startswith("# SIMULATION without a GPU: incomplete\n")
    rows = found["timings"]["records"]
    assert {row["group"] for row in rows} == {"large", "small", "stack"}
    assert not any(row["seconds"] for row in rows)
    assert "µs" not in text
    assert "sse2" in found["CPU"]["note"].split()
    for name in "hard inputs", "function tests", "conformance, small", "CPU threads":
        assert found[name]["note"] == f"{len(found[name]['records'])} passed"
        assert len(found[name]["records"]) >= 8


def test_a_missing_peer_is_not_run(rehearse):
    hide = "import cupy; cupy.asarray = lambda values: __import__('no_such_peer')"
    status, found, _ = rehearse("--only", "interchange", "timings", prelude=hide)
    assert status == 3
    assert found["interchange with PyTorch"]["status"] == "passed"
    for name in "interchange with CuPy", "timings":
        assert found[name]["status"] == "not run"
        assert "cupy cannot be used" in found[name]["note"]


def test_a_dropped_wait_fails_the_interchange(rehearse):
    sabotage = "import stand_in; stand_in.runtime.stand_in_sabotage(b'drop-wait')"
    status, found, _ = rehearse("--only", "interchange", prelude=sabotage)
    assert status == 1
    for peer in report.PEERS:
        records = found[f"interchange with {peer}"]["records"]
        passed = {record["name"].partition(",")[0] for record in records if not record["note"]}
        assert passed == {"control"}


def test_only_the_cpu_stages_run_without_a_driver(rehearse):
    status, found, _ = rehearse(HYPERFOLD_STAND_IN_DEVICES="none")
    assert status == 1
    assert "driver" in found["device"]["note"]
    ran = {name: stage["status"] for name, stage in found.items() if stage["status"] != "not run"}
    assert ran == {
        "install": "passed",
        "CPU": "passed",
        "device": "failed",
        "CPU threads": "passed",
    }


@pytest.fixture
def trial(tmp_path):
    with open(tmp_path / "log.txt", "w") as log:
        yield Trial([], tmp_path, None, log)


def test_a_late_stage_is_stopped_with_its_children(trial):
    # The child holds the output open, so this returns only if both have gone.
    with pytest.raises(TimeoutError):
        trial.execute("sh", "-c", "sleep 3600 & wait")


@pytest.mark.parametrize("second", ["passed", "failed"])
def test_a_stage_that_hangs_has_shown_its_counts_and_keeps_them(trial, second):
    lines = [
        json.dumps({"name": n, "status": s, "note": ""})
        for n, s in [("a", "passed"), ("b", second)]
    ]
    stage = stages.Stage(
        "",
        "",
        0,
        lambda trial: trial.execute("sh", "-c", 'echo "$0"; sleep 3600', "\n".join(lines)),
    )

    def show(outcome):
        if len(outcome.records) == 2:
            trial.deadline = 0

    trial.deadline = time.monotonic() + 3600
    outcome = stages.perform(stage, trial, show)
    assert outcome.status == {"passed": "cut short", "failed": "failed"}[second]
    assert outcome.note.startswith({"passed": "2 passed", "failed": "1 passed, 1 failed"}[second])
    assert outcome.note.endswith("the time ran out after b")


def test_each_test_is_one_record_and_no_failure_is_lost(trial, tmp_path):
    (tmp_path / "test_some.py").write_text("""
def test_right(subtests):
    for part in range(3):
        with subtests.test(part=part):
            assert part < 3

def test_wrong(subtests):
    for part in range(3):
        with subtests.test(part=part):
            assert part < 2, "the last part"
""")
    trial.deadline = time.monotonic() + 60
    status, note = stages.tests(str(tmp_path / "test_some.py"), "", trial)
    assert status == "failed"
    assert "the last part" in note
    assert [r["status"] for r in trial.records if r["name"].endswith("right")] == ["passed"]


def test_threads_are_set_against_one():
    row = {"name": "solve", "note": None, "seconds": {"1": 0.008, "2": 0.005, "4": 0.002}}
    assert "| solve | 8.00 ms | 1.60× | 4.00× | – | – |" in report.thread_table([row])


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (None, "not run"),
        ("echo '========= Error: Device not supported'; exit 1", "not run"),
        ("echo '========= ERROR SUMMARY: 0 errors'", "passed"),
        ("echo '========= ERROR SUMMARY: 0 errors'; exit 1", "failed"),
        (
            "echo '========= RACECHECK SUMMARY: 2 hazards displayed (0 errors, 2 warnings)'",
            "failed",
        ),
        ("true", "failed"),
    ],
)
def test_only_a_clean_summary_passes_the_sanitizer(trial, tmp_path, monkeypatch, script, expected):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    if script:
        (tmp_path / "compute-sanitizer").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "compute-sanitizer").chmod(0o755)
    trial.deadline = time.monotonic() + 60
    assert stages.sanitizer("memcheck", trial)[0] == expected


@pytest.mark.parametrize(
    ("group", "seconds", "expected"),
    [
        ("large", [1.0, 0.9, 2.0, 0.95], "| 0.950 | met |"),
        ("large", [0.5, 1.0, 0.94, 2.0], "| 0.940 | missed |"),
        ("small", [1.0, 1.0, 1.0, 3.0], "| 1.000 | missed |"),
        ("stack", [1.0, 0.5, 3.0, 2.0], "| 2.000 | met |"),
        ("stack", [1.0, 0.5, 3.0], "| – | not judged |"),
    ],
)
def test_our_slower_time_is_set_against_the_faster_peer(group, seconds, expected, tmp_path):
    times = dict(zip(report.OURS + report.PEERS, seconds, strict=False))
    row = {"name": "solve", "group": group, "status": "passed", "note": "", "seconds": times}
    outcome = stages.Outcome("timings", "measured", "", records=[row])
    report.write(tmp_path, [outcome], simulated=False, finished=True)
    assert expected in (tmp_path / "report.md").read_text()


@pytest.mark.parametrize("function", ["add", "matmul", "solve", "inv", "cholesky", "eigh"])
def test_residuals_accept_numpys_results_and_no_others(function):
    given = problems.operands(function, (1000, 4, 4), "complex64")
    result = getattr(np.linalg if hasattr(np.linalg, function) else np, function)(*given)
    results = list(result) if isinstance(result, tuple) else [result]
    assert problems.fault(function, given, results) is None
    results[-1][-1] *= 1.01
    assert "residual" in problems.fault(function, given, results)
