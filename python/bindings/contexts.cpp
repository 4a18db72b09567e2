#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <map>

#include "bindings.hpp"
#include "options.hpp"
#include "plans.hpp"
#include "submitted.hpp"

namespace hyperfold::python {
namespace {

using namespace py::literals;

py::list to_list(const std::vector<PluginRecord>& records) {
  py::list list;
  for (const PluginRecord& record : records) {
    list.append(py::dict(
        "id"_a = to_str(record.id), "version"_a = record.version,
        "folder"_a = to_str(record.folder), "path"_a = to_str(record.path.native()),
        "loaded"_a = record.loaded, "fallback"_a = record.fallback,
        "reason"_a = to_str(record.reason), "missing_cpu_features"_a = record.missing_cpu_features,
        "broken"_a = record.broken, "library"_a = to_str(record.library.native())));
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

void free_frameworks_memory(int device) {
  const py::gil_scoped_acquire gil;
  const py::error_scope pending;
  try {
    py::module_::import("hyperfold._arrays.nvidia").attr("free_frameworks_memory")(device);
  } catch (const py::error_already_set& error) {
    // The allocation reports its own failure, but an interrupt must not be lost.
    if (error.matches(PyExc_KeyboardInterrupt)) {
      PyErr_SetInterrupt();
    }
  }
}

/// Converts options that _context/options.py has already validated.
ContextOptions parse(const py::dict& given) {
  const auto policy = [&](const char* name) { return given[name].cast<std::uint8_t>(); };
  const auto stream = given["external_stream"].cast<std::optional<std::uintptr_t>>();
  return {.cpu_threads = given["cpu_threads"].cast<Index>(),
          .parallel_work_threshold = given["parallel_work_threshold"].cast<Index>(),
          .plugins = given["plugins"].cast<std::optional<std::vector<std::string>>>(),
          .numa_policy = PlacementPolicy{policy("numa_policy")},
          .pinning_policy = PlacementPolicy{policy("pinning_policy")},
          .cuda = {.devices = given["cuda_devices"].cast<std::vector<int>>(),
                   .stream_pool_size = given["stream_pool_size"].cast<Index>(),
                   .external_stream =
                       stream ? std::optional(std::bit_cast<void*>(*stream)) : std::nullopt,
                   .scheduling = GpuScheduling{policy("scheduling")},
                   .cross_device = CrossDevicePolicy{policy("cross_device")},
                   .free_other_memory = free_frameworks_memory},
          .resource_limits = given["resource_limits"].is_none()
                                 ? ResourceLimits{}
                                 : parse_limits(given["resource_limits"])};
}

/// Adds a Python kernel's run, which has just ended, to any open traces.
void record_callback(py::handle self, const std::string& operation, const std::string& plugin,
                     const std::string& kernel, std::uint32_t backend,
                     std::string_view compute_dtype, Index start, bool failed) {
  if (detail::Tracer& tracer = BoundContext::of(self.ptr()).context.state().tracer;
      tracer.active()) {
    TraceEvent event{operation, plugin, kernel, BackendKind{backend}, dtype_named(compute_dtype)};
    event.failed = failed;
    tracer.record(event, detail::Clock::time_point(detail::Clock::duration(start)));
  }
}

std::vector<Tensor> tensors_of(const py::list& views) {
  std::vector<Tensor> list;
  for (const py::handle view : views) {
    list.push_back(view.cast<const View&>().tensor);
  }
  return list;
}

py::list infer(py::handle self, const std::string& operation, const py::list& inputs,
               const py::dict& attributes) {
  const Context& context = BoundContext::of(self.ptr()).context;
  py::list list;
  for (const OutputDescription& output :
       context.infer(context.operation(operation), tensors_of(inputs),
                     {parse_attributes(attributes.ptr())})) {
    list.append(py::make_tuple(name_of(output.dtype), to_tuple(output.shape)));
  }
  return list;
}

Submitted submit(py::handle self, const std::string& operation, const py::list& inputs,
                 const py::list& outputs, const py::dict& attributes,
                 const std::optional<std::string>& compute_dtype) {
  return {BoundContext::of(self.ptr()),
          operation,
          tensors_of(inputs),
          tensors_of(outputs),
          {parse_attributes(attributes.ptr()),
           compute_dtype ? dtype_named(*compute_dtype) : DType::None},
          inputs + outputs};
}

// Guarded by the GIL. The reference is never dropped at exit, when daemon threads may be calling.
PyObject* current_default = nullptr;
BoundContext* bound_default = nullptr;

void set_default(const py::object& context) {
  bound_default = &BoundContext::of(context.ptr());
  Py_XDECREF(std::exchange(current_default, context.inc_ref().ptr()));
}

using Self = py::detail::value_and_holder&;
constexpr py::detail::is_new_style_constructor constructor;

/// Like py::init, which registers the instance at a point where an exception would abort.
template <class T>
void construct(Self self, T value) {
  self.value_ptr() = new T(std::move(value));
  self.type->init_instance(self.inst, nullptr);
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

py::handle BoundContext::default_object() {
  if (current_default == nullptr) [[unlikely]] {
    const py::object first = from_package("_context.context", "standard_context")();
    if (current_default == nullptr) {
      set_default(first);
    }
  }
  return current_default;
}

BoundContext& BoundContext::of(PyObject* context) {
  if (context == Py_None) [[likely]] {
    default_object();
    return *bound_default;
  }
  // pybind11's own caster looks the type up by name each time, which costs a quarter of a call.
  static const py::detail::type_info* const type = py::detail::get_type_info(typeid(BoundContext));
  if (PyObject_TypeCheck(context, type->type) == 0) {
    fail(ErrorKind::Type, "context is a ", Py_TYPE(context)->tp_name,
         "; expected a hyperfold.Context or None");
  }
  auto* instance = reinterpret_cast<py::detail::instance*>(context);
  const auto held = instance->get_value_and_holder(instance->simple_layout ? nullptr : type);
  if (!held.holder_constructed()) {
    throw std::runtime_error("this context is being used before its __init__ has run");
  }
  return *held.value_ptr<BoundContext>();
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
  return py::dict(
      "operation"_a = explanation.operation, "plugin"_a = explanation.plugin,
      "kernel"_a = to_str(explanation.kernel), "backend"_a = static_cast<int>(explanation.backend),
      "compute_dtype"_a = name_of(explanation.compute_dtype),
      "adaptations"_a = explanation.adaptations, "threads"_a = explanation.threads,
      "scratch_bytes"_a = explanation.scratch_bytes, "rejected"_a = rejected,
      "lanes"_a = explanation.lanes, "pairs"_a = explanation.pairs, "children"_a = children,
      "steps"_a = explanation.steps, "cuda_device"_a = explanation.cuda_device);
}

void bind_contexts(py::module_& module) {
  py::class_<ContextBuilder>(module, "Builder")
      .def(
          "__init__",
          [](Self self, const py::dict& options) {
            construct(self, ContextBuilder(parse(options)));
          },
          constructor)
      .def("reserve", [](ContextBuilder& self, const std::string& id) { self.extension(id); })
      .def("load_plugin", [](ContextBuilder& self, const std::filesystem::path& path,
                             bool fallback) { self.load_plugin(path, fallback); })
      .def("plugins", [](const ContextBuilder& self) { return to_list(self.plugins()); });

  py::class_<Trace>(module, "Trace").def("stop", &Trace::stop).def("events", events_of);

  py::class_<Submitted>(module, "Execution")
      .def("done", &Submitted::done)
      .def("wait_quietly", &Submitted::wait_quietly)
      .def("wait", &Submitted::wait);

  module.def("default_context", BoundContext::default_object);
  module.def("set_default_context", set_default);
  module.def("trace_clock", [] { return Index{detail::Clock::now().time_since_epoch().count()}; });

  // Each method gets its context from `of`, since pybind11 would pass one whose __init__ never ran.
  static constexpr auto of = [](py::handle self) -> const Context& {
    return BoundContext::of(self.ptr()).context;
  };
  py::class_<BoundContext>(module, "Context")
      .def(
          "__init__",
          [](Self self, ContextBuilder& builder) {
            construct(self, BoundContext{std::move(builder).build()});
          },
          constructor)
      .def(
          "__init__",
          [](Self self, const py::object& original, bool rehearsing, bool recording) {
            const BoundContext& source = BoundContext::of(original.ptr());
            construct(self, BoundContext{source.context, rehearsing, recording, source.plan});
          },
          constructor)
      .def_property_readonly(
          "_rehearses", [](py::handle self) { return BoundContext::of(self.ptr()).rehearsing; })
      .def("_threads", [](py::handle self) { return of(self).cpu_threads(); })
      .def("_plugins", [](py::handle self) { return to_list(of(self).plugins()); })
      .def("_describe",
           [](py::handle self, const std::string& id) { return to_dict(of(self).describe(id)); })
      .def("_infer", infer)
      .def("_add_trace_event", record_callback)
      .def("_submit", submit)
      .def("_trace", [](py::handle self) { return of(self).trace(); })
      .def("_operations", [](py::handle self) {
        py::list list;
        for (const OperationId& id : of(self).operations()) {
          list.append(id.canonical());
        }
        return list;
      });
  // pybind11 would otherwise record a subclass at its first instance, and abort if that threw.
  const py::object context_type = module.attr("Context");
  context_type.attr("__init_subclass__") =
      py::module_::import("builtins")
          .attr("classmethod")(py::cpp_function([](const py::type& subclass) {
            py::detail::all_type_info(reinterpret_cast<PyTypeObject*>(subclass.ptr()));
          }));
}

}  // namespace hyperfold::python
