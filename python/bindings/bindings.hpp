// What the parts of the extension module share.
#pragma once

#include <pybind11/pybind11.h>

#include <atomic>
#include <hyperfold/hyperfold.hpp>
#include <vector>

#include "dispatch/planning.hpp"
#include "message.hpp"

namespace hyperfold::python {

namespace py = pybind11;
using detail::concat;
using detail::fail;

/// A Tensor that keeps its memory alive.
struct View {
  Tensor tensor;
  py::object owner;
  /// Makes results of the same kind as the operand; None for NumPy.
  py::object framework = py::none();
  /// The producer made a copy to export it.
  bool copied = false;
  /// For Python numbers and lists only: a View of the values in double precision, laid out alike.
  py::object unrounded = py::none();
  /// The labels of a pandas or xarray operand; see _arrays/labels.py.
  py::object labels = py::none();
  /// See Request::added_axes.
  std::uint64_t added_axes = 0;
  /// It has no data: `owner` is a value of a program, and `framework` records the calls on it.
  bool is_traced = false;
};

/// An operation's name, with a process-wide number that contexts use to cache their look-up.
struct OperationName {
  static const OperationName& intern(const std::string& text);

  OperationId id;
  std::size_t slot;
};

/// The base of hyperfold.Context.
struct BoundContext {
  Context context;
  /// If set, a call raises Explained instead of running its kernel.
  bool rehearsing = false;
  /// With `rehearsing`: each call goes to the context's `_record_step`, and returns what that does.
  bool recording = false;
  /// If set, calls use the kernels that this plan has chosen.
  std::shared_ptr<const detail::PlanState> plan{};
  /// By OperationName::slot. Guarded by the GIL.
  std::vector<const detail::OperationEntry*> resolved{};
  /// How many times a signal has cancelled this context's submissions. Null before any submission.
  std::shared_ptr<std::atomic<Index>> interruptions{};

  /// Another thread may replace it, so hold a reference to it before releasing the GIL.
  static py::handle default_object();
  /// `context` is a Context, or None for the default one.
  static BoundContext& of(PyObject* context);

  const detail::OperationEntry& resolve(const OperationName& name) {
    if (name.slot >= resolved.size() || resolved[name.slot] == nullptr) [[unlikely]] {
      const Operation operation = context.operation(name.id);
      resolved.resize(std::max(resolved.size(), name.slot + 1));
      resolved[name.slot] = &operation.entry();
    }
    return *resolved[name.slot];
  }
};

/// A name from one of the package's Python modules, such as "_base.dtypes".
inline py::object from_package(const char* module, const char* name) {
  return py::module_::import(concat("hyperfold.", module).c_str()).attr(name);
}

inline py::tuple to_tuple(std::span<const Index> values) {
  py::tuple tuple(values.size());
  for (std::size_t index = 0; index < values.size(); ++index) {
    tuple[index] = values[index];
  }
  return tuple;
}

/// Text that may hold a path's undecodable bytes.
inline py::str to_str(std::string_view text) {
  return py::reinterpret_steal<py::str>(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape"));
}

DType dtype_named(std::string_view name);

/// Sets the Python exception that stands for the C++ one in flight. `label` names the function.
void set_python_error(const std::exception_ptr& exception, std::string_view label) noexcept;

/// Runs `action` for Python's C API: a C++ exception becomes a Python one, and the result null.
template <class Action>
PyObject* or_python_error(std::string_view label, const Action& action) {
  try {
    return action();
  } catch (const std::exception&) {
    set_python_error(std::current_exception(), label);
    return nullptr;
  }
}

/// Runs `action` for pybind11: an Error becomes a Python exception prefixed with `label`.
template <class Action>
auto labelled(std::string_view label, const Action& action) {
  try {
    return action();
  } catch (const Error&) {
    set_python_error(std::current_exception(), label);
    throw py::error_already_set();
  }
}

py::dict to_dict(const Explanation& explanation);
py::dict to_dict(const OperationDescription& description);

/// Packed memory for a tensor whose dtype and shape are set. Returns its owner.
py::object allocate_on_device(const Context& context, Tensor& tensor, int device);

void bind_devices(py::module_& module);
void bind_dtypes(py::module_& module);
void bind_views(py::module_& module);
void bind_contexts(py::module_& module);
void bind_calls(py::module_& module);
void bind_programs(py::module_& module);
void bind_program_calls(py::module_& module);

}  // namespace hyperfold::python
