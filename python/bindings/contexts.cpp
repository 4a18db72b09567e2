#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <map>

#include "bindings.hpp"

namespace hyperfold::python {
namespace {

using namespace py::literals;

py::list to_list(const std::vector<PluginRecord>& records) {
  py::list list;
  for (const PluginRecord& record : records) {
    list.append(py::dict("id"_a = to_str(record.id), "version"_a = record.version,
                         "folder"_a = to_str(record.folder),
                         "path"_a = to_str(record.path.native()), "loaded"_a = record.loaded,
                         "fallback"_a = record.fallback, "reason"_a = to_str(record.reason),
                         "missing_cpu_features"_a = record.missing_cpu_features,
                         "broken"_a = record.broken));
  }
  return list;
}

py::list events_of(const Trace& trace) {
  py::list list;
  for (const TraceEvent& event : trace.events()) {
    list.append(
        py::dict("operation"_a = event.operation, "plugin"_a = event.plugin,
                 "kernel"_a = to_str(event.kernel), "backend"_a = static_cast<int>(event.backend),
                 "compute_dtype"_a = name_of(event.compute_dtype), "batch"_a = event.batch,
                 "start"_a = event.start, "duration"_a = event.duration, "thread"_a = event.thread,
                 "depth"_a = event.depth, "leaf"_a = event.leaf, "failed"_a = event.failed));
  }
  return list;
}

}  // namespace

const OperationName& OperationName::intern(const std::string& text) {
  // Never destroyed: daemon threads may still be calling at exit.
  static auto& names = *new std::map<std::string, OperationName>();
  auto found = names.find(text);
  if (found == names.end()) {
    found = names.emplace(text, OperationName{OperationId(text), names.size()}).first;
  }
  return found->second;
}

BoundContext& BoundContext::of(PyObject* context) {
  static BoundContext* default_context = nullptr;
  if (context == Py_None) [[likely]] {
    if (default_context == nullptr) [[unlikely]] {
      default_context =
          from_package("_context", "default_context")().release().cast<BoundContext*>();
    }
    return *default_context;
  }
  py::detail::make_caster<BoundContext> caster;
  if (!caster.load(context, false)) {
    fail(ErrorKind::Type, "context is a ", Py_TYPE(context)->tp_name,
         "; expected a hyperfold.Context or None");
  }
  return static_cast<BoundContext&>(caster);
}

py::dict to_dict(const Explanation& explanation) {
  py::list rejected;
  for (const RejectedKernel& kernel : explanation.rejected) {
    rejected.append(py::make_tuple(kernel.plugin, to_str(kernel.kernel), to_str(kernel.reason)));
  }
  py::list children;
  for (const Explanation& child : explanation.children) {
    children.append(to_dict(child));
  }
  return py::dict("operation"_a = explanation.operation, "plugin"_a = explanation.plugin,
                  "kernel"_a = to_str(explanation.kernel),
                  "backend"_a = static_cast<int>(explanation.backend),
                  "compute_dtype"_a = name_of(explanation.compute_dtype),
                  "adaptations"_a = explanation.adaptations, "threads"_a = explanation.threads,
                  "scratch_bytes"_a = explanation.scratch_bytes, "rejected"_a = rejected,
                  "children"_a = children);
}

void bind_contexts(py::module_& module) {
  py::class_<ContextBuilder>(module, "Builder")
      .def(py::init([](Index cpu_threads, Index parallel_work_threshold,
                       std::optional<std::vector<std::string>> plugins) {
        return ContextBuilder({cpu_threads, parallel_work_threshold, std::move(plugins)});
      }))
      .def("load_plugin", [](ContextBuilder& self, const std::filesystem::path& path,
                             bool fallback) { self.load_plugin(path, fallback); })
      .def("plugins", [](const ContextBuilder& self) { return to_list(self.plugins()); });

  py::class_<Trace>(module, "Trace").def("stop", &Trace::stop).def("events", events_of);

  py::class_<BoundContext>(module, "Context")
      .def(py::init(
          [](ContextBuilder& builder) { return BoundContext{std::move(builder).build()}; }))
      .def("_rehearsal", [](const BoundContext& self) { return BoundContext{self.context, true}; })
      .def("_threads", [](const BoundContext& self) { return self.context.cpu_threads(); })
      .def("_plugins", [](const BoundContext& self) { return to_list(self.context.plugins()); })
      .def("_trace", [](const BoundContext& self) { return self.context.trace(); })
      .def("_operations", [](const BoundContext& self) {
        py::list list;
        for (const OperationId& id : self.context.operations()) {
          list.append(id.canonical());
        }
        return list;
      });
}

}  // namespace hyperfold::python
