#include <pybind11/stl.h>

#include "bindings.hpp"
#include "dispatch/budget.hpp"
#include "numpy_arrays.hpp"
#include "plans.hpp"

namespace hyperfold::python {
namespace {

py::object python_error(const Error& error, std::string_view label) {
  const py::str message = to_str(concat(label, label.empty() ? "" : ": ", error.what()));
  const auto built_in = [&](PyObject* type) { return py::handle(type)(message); };
  const auto refusal = [&](const char* type) {
    const auto* over_budget = dynamic_cast<const detail::OverBudget*>(&error);
    py::object instance = from_package("_errors", type)(message);
    instance.attr("_reason") = to_str(over_budget != nullptr ? over_budget->reasons : error.what());
    return instance;
  };
  switch (error.kind()) {
    case ErrorKind::Value: return built_in(PyExc_ValueError);
    case ErrorKind::Type: return built_in(PyExc_TypeError);
    case ErrorKind::Memory: return built_in(PyExc_MemoryError);
    case ErrorKind::UnknownOperation: return built_in(PyExc_KeyError);
    case ErrorKind::Plugin: return from_package("_errors", "PluginError")(message);
    case ErrorKind::ResourceLimit: return refusal("ResourceLimitError");
    case ErrorKind::Numerical:
      return from_package("_errors", "LinAlgError")(
          message, to_tuple(error.index()),
          error.pivot() < 0 ? py::object(py::none()) : py::int_(error.pivot()));
    default: {
      py::object instance = refusal("BackendError");
      instance.attr("reason") =
          error.kind() == ErrorKind::NoKernel ? "unsupported" : "backend_failure";
      instance.attr("operation") = to_str(label);
      return instance;
    }
  }
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature.
void translate(std::exception_ptr exception) { set_python_error(exception, ""); }

}  // namespace

void set_python_error(const std::exception_ptr& exception, std::string_view label) noexcept {
  try {
    try {
      std::rethrow_exception(exception);
    } catch (const Error& error) {
      const py::object instance = python_error(error, label);
      py::set_error(py::type::handle_of(instance), instance);
    }
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const py::builtin_exception& error) {
    error.set_error();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::length_error& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

}  // namespace hyperfold::python

PYBIND11_MODULE(_core, module) {
  using namespace hyperfold::python;
  module.doc() = "The native side of the hyperfold package. Not a public interface.";
  import_numpy();
  py::register_local_exception_translator(translate);
  module.attr("VERSION") = hyperfold::version();
  module.attr("ABI_VERSION") = py::make_tuple(HF_ABI_MAJOR, HF_ABI_MINOR);
  module.def("cpu_features", hyperfold::cpu_features);
  module.def("thread_limit", hyperfold::thread_limit);
  module.def("set_thread_limit", hyperfold::set_thread_limit);
  module.def("numa_available", hyperfold::numa_available);
  module.def("parse_operation", [](std::string_view text) {
    const hyperfold::OperationId id(text);
    return std::pair(id.name(), id.major());
  });
  bind_dtypes(module);
  bind_views(module);
  bind_devices(module);
  bind_contexts(module);
  bind_calls(module);
  bind_programs(module);
  bind_program_calls(module);
  bind_steps(module);
  bind_plan_calls(module);
}
