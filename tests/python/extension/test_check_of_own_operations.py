import subprocess
import sys

import pytest

import hyperfold as hf
from hyperfold._conformance import check

SOURCE = """
#include <hyperfold/plugin.h>
static hf_status run(const hf_call* call) {
  float *x = call->views[0].data, *y = call->views[1].data;
  int64_t n = call->views[0].extents[0];
  if (CHECKS && call->views[1].extents[0] != n) {
    return hf_fail(call->error, HF_INVALID_VALUE, "the lengths differ");
  }
  for (int64_t i = 0; i < n; ++i) { BODY; }
  return HF_OK;
}
static const hf_format formats[] = {
    {sizeof(hf_format), HF_VECTOR, HF_READ, HF_FLOAT32, LAYOUT},
    {sizeof(hf_format), HF_VECTOR, HF_WRITE, HF_FLOAT32}};
static const hf_kernel kernel = {sizeof kernel, FLAGS, "own.copy", .formats = formats,
                                 .format_count = 2, .run = run};
static const hf_plugin plugin = {sizeof plugin, HF_ABI_MAJOR, 0, "own", "1", "own",
                                 .kernels = &kernel, .kernel_count = 1};
const hf_plugin* hyperfold_plugin(void) { return &plugin; }
"""


def report_on(folder, body="y[i] = x[i]", layout="HF_ROW_MAJOR", flags="0", checks=1):
    library = folder / "own.so"
    defines = [f"-DBODY={body}", f"-DLAYOUT={layout}", f"-DFLAGS={flags}", f"-DCHECKS={checks}"]
    command = [
        "cc",
        "-shared",
        "-fPIC",
        "-I",
        hf.get_include(),
        *defines,
        "-xc",
        "-",
        "-o",
        library,
    ]
    subprocess.run(command, input=SOURCE, text=True, check=True)
    (report,) = check(library, sizes=[0, 4])
    return report


def test_a_right_kernel_passes(tmp_path):
    report = report_on(tmp_path)
    assert report.passed
    assert set(report.served) == {"own.copy@1"}


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"body": "y[i] = x[i]++"}, "it changed INPUT_0"),
        ({"body": "if (i > 0) y[i] = x[i]"}, "not written in full"),
        ({"flags": "HF_TAKES_BATCHES"}, "not written in full"),
        ({"body": "y[i] = x[i] + call->thread_count"}, "threads"),
        (
            {"body": "y[i] = x[call->views[0].strides[0] > 0 ? i : -i]", "layout": "HF_STRIDED"},
            "layout",
        ),
        ({"body": "y[i] = x[i] + call->batch_total"}, "alone and in a stack"),
        (
            {"checks": 0},
            "outside its operands, or crashed, with the shapes INPUT_0 (5,), OUTPUT (4,)",
        ),
        ({"body": "y[i] = y[i + 1] = x[i]"}, "INPUT_0 (4,), OUTPUT (4,)"),
        ({"body": "y[i] = x[i - 1]"}, "outside its operands"),
    ],
)
def test_each_kind_of_fault_is_found(tmp_path, fault, message):
    report = report_on(tmp_path, **fault)
    assert not report.passed
    assert message in str(report)


def test_an_operation_that_refuses_every_call_is_not_reported_as_checked(tmp_path):
    body = 'return hf_fail(call->error, HF_INVALID_VALUE, "n must be prime")'
    report_on(tmp_path, body)
    (report,) = check(tmp_path / "own.so", sizes=[4])
    assert (report.passed, report.unchecked) == (False, ["own.copy@1"])


def test_bfloat16_is_left_out_where_numpy_cannot_hold_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    (report,) = check("tiles", sizes=[2])
    assert report.passed
