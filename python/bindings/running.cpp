#include "running.hpp"

namespace hyperfold::python {
namespace {

/// About a microsecond of arithmetic, of which handing over the GIL would be a visible part.
constexpr double tiny_work = 8192;

}  // namespace

void take_gil(PyThreadState* state) noexcept {
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    for (;;) {
      std::this_thread::sleep_for(std::chrono::hours(1));
    }
  }
}

void without_gil(const std::function<void(PyThreadState*)>& action) {
  PyThreadState* const state = PyEval_SaveThread();
  std::exception_ptr failure;
  try {
    action(state);
  } catch (...) {
    failure = std::current_exception();
  }
  take_gil(state);
  if (PyErr_Occurred() != nullptr) {
    throw py::error_already_set();
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
}

void run(detail::Dispatch& dispatch) {
  if (dispatch.total_work() < tiny_work && dispatch.device() == detail::no_device) {
    dispatch.run();
    return;
  }
  without_gil([&](PyThreadState* state) {
    const std::function<bool()> interrupted = [state] {
      take_gil(state);
      const bool raised = PyErr_CheckSignals() != 0;
      PyEval_SaveThread();
      return raised;
    };
    detail::Cancellation cancellation(interrupted);
    dispatch.run(&cancellation);
  });
}

void convert(const Context& context, const Tensor& source, const Tensor& target) {
  if (source.location == DataLocation::CudaDevice || target.location == DataLocation::CudaDevice) {
    without_gil([&](PyThreadState*) { context.convert(source, target); });
  } else {
    context.convert(source, target);
  }
}

}  // namespace hyperfold::python
