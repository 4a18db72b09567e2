// What Python needs of CUDA devices: streams for producers and callbacks, and memory.
#include "dispatch/call_shape.hpp"
#include "running.hpp"

namespace hyperfold::python {
namespace {

const Context& context_of(const py::object& context) {
  return BoundContext::of(context.ptr()).context;
}

std::uintptr_t stream_of(const py::object& context, int device) {
  return reinterpret_cast<std::uintptr_t>(context_of(context).cuda_stream(device));
}

void on_stream(const py::object& context, int device, const py::function& enqueue) {
  const Context& native = context_of(context);
  std::exception_ptr raised;
  without_gil([&](PyThreadState* state) {
    native.on_cuda_stream(device, [&](void* stream) {
      PyEval_RestoreThread(state);
      try {
        enqueue(reinterpret_cast<std::uintptr_t>(stream));
      } catch (const std::exception&) {
        raised = std::current_exception();
      }
      PyEval_SaveThread();
    });
  });
  if (raised) {
    std::rethrow_exception(raised);
  }
}

View empty(const py::object& context, const py::tuple& shape, std::string_view dtype, int device) {
  View view;
  view.tensor.dtype = dtype_named(dtype);
  for (const py::handle extent : shape) {
    view.tensor.shape.push_back(extent.cast<Index>());
  }
  view.owner = allocate_on_device(context_of(context), view.tensor, device);
  return view;
}

}  // namespace

py::object allocate_on_device(const Context& context, Tensor& tensor, int device) {
  tensor.strides = row_major_strides(tensor.shape);
  detail::check_tensor(tensor, "the result", false);
  DeviceBuffer buffer(context, device, tensor.size() * size_of(tensor.dtype));
  tensor.data = buffer.memory();
  tensor = tensor.on_device(device);
  return py::cast(std::move(buffer));
}

void bind_devices(py::module_& module) {
  const py::class_<DeviceBuffer> buffer(module, "DeviceBuffer");
  module.def("cuda_stream", stream_of);
  module.def("on_cuda_stream", on_stream);
  module.def("empty_on_device", empty);
  module.def("cuda_device_count",
             [](const py::object& context) { return context_of(context).cuda_device_count(); });
  module.def("free_idle_cuda_memory",
             [](const py::object& context) { context_of(context).free_idle_cuda_memory(); });
}

}  // namespace hyperfold::python
