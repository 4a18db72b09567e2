#include "torch_tensors.hpp"

#include <hyperfold/dlpack.hpp>

namespace hyperfold::python {
namespace {

py::object interned(const char* name) {
  return py::reinterpret_steal<py::object>(PyUnicode_InternFromString(name));
}

/// What the fast path needs of the `torch` module.
struct Torch {
  explicit Torch(const py::handle& module)
      : type(module.attr("Tensor")),
        parameter(module.attr("nn").attr("Parameter")),
        is_grad_enabled(module.attr("is_grad_enabled")),
        count_of_modes(module.attr("_C").attr("_len_torch_dispatch_stack")),
        empty(module.attr("empty")),
        host(module.attr("device")("cpu")),
        forward_mode(module.attr("autograd").attr("forward_ad").attr("__dict__")) {
    for (hf_dtype code = HF_NO_DTYPE + 1; code < dtype_count; ++code) {
      dtypes[code] = py::getattr(module, py::str(name_of(DType{code})), py::none());
    }
    const py::object capsule = type.attr("__dlpack_c_exchange_api__");
    const auto* table = static_cast<const DLPackExchangeAPI*>(
        PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
    if (table->header.version.major == DLPACK_MAJOR_VERSION) {
      describe = table->dltensor_from_py_object_no_sync;
    }
  }

  py::object type;
  py::object parameter;
  py::object is_grad_enabled;
  py::object count_of_modes;
  py::object empty;
  py::object host;
  /// The globals of torch.autograd.forward_ad.
  py::object forward_mode;
  std::array<py::object, dtype_count> dtypes;
  DLPackDLTensorFromPyObjectNoSync describe = nullptr;
  py::object framework = from_package("_arrays.frameworks", "TORCH");
  py::object has_tangent = from_package("_arrays.frameworks", "has_tangent");
  py::object requires_grad = interned("requires_grad");
  py::object current_level = interned("_current_level");
  py::object is_neg = interned("is_neg");
  py::object is_conj = interned("is_conj");
  py::tuple keywords = py::make_tuple(interned("dtype"), interned("device"));
};

/// Set when the first tensor is seen. Never destroyed, since the interpreter may be gone before
/// static destructors run. The GIL guards it.
const Torch* known_torch = nullptr;

/// Null unless `type` is a Tensor or a Parameter, and this PyTorch has DLPack's table of C
/// functions.
const Torch* torch_of(PyTypeObject* type) {
  const py::handle given(reinterpret_cast<PyObject*>(type));
  if (known_torch == nullptr && std::string_view(type->tp_name) == "Tensor") {
    const py::handle module = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
    const py::object capsule = py::getattr(given, "__dlpack_c_exchange_api__", py::none());
    if (module && py::getattr(module, "Tensor", py::none()).is(given) &&
        PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") != 0) {
      known_torch = new Torch(module);
    }
  }
  const bool usable = known_torch != nullptr && known_torch->describe != nullptr &&
                      (known_torch->type.is(given) || known_torch->parameter.is(given));
  return usable ? known_torch : nullptr;
}

/// Consumes the reference `answer`. Null means that the call raised, and that error is thrown.
bool is_true(PyObject* answer) {
  if (answer == nullptr) {
    throw py::error_already_set();
  }
  return py::reinterpret_steal<py::object>(answer).ptr() != Py_False;
}

/// False for sparse, nested and wrapped tensors, which DLPack cannot describe, and for lazy zeros.
bool describe_host_memory(const Torch& torch, PyObject* object, DLTensor& description) {
  if (torch.describe(object, &description) != 0) {
    PyErr_Clear();
    return false;
  }
  return description.device.device_type == kDLCPU && description.data != nullptr;
}

/// Whether computing with `object` would lose a forward-mode derivative.
bool breaks_forward_mode(const Torch& torch, PyObject* object) {
  // Skip the Python check, which takes microseconds, when forward mode is not active.
  PyObject* level = PyDict_GetItem(torch.forward_mode.ptr(), torch.current_level.ptr());
  if (level != nullptr && PyLong_CheckExact(level) && PyLong_AsLong(level) < 0) [[likely]] {
    return false;
  }
  return torch.has_tangent(py::handle(object)).cast<bool>();
}

/// Whether PyTorch must see what is done with `object`; as `is_tracked` in _arrays/tracking.py.
bool is_tracked(const Torch& torch, PyObject* object) {
  return (is_true(PyObject_GetAttr(object, torch.requires_grad.ptr())) &&
          is_true(PyObject_CallNoArgs(torch.is_grad_enabled.ptr()))) ||
         PyLong_AsLong(torch.count_of_modes().ptr()) != 0 || breaks_forward_mode(torch, object);
}

}  // namespace

bool read_plain_tensor(PyObject* object, Tensor& tensor, bool or_indices) {
  const Torch* torch = torch_of(Py_TYPE(object));
  // Make these checks first: they may run Python code, which could invalidate the description.
  if (torch == nullptr || is_tracked(*torch, object) ||
      is_true(PyObject_CallMethodNoArgs(object, torch->is_neg.ptr()))) {
    return false;
  }
  DLTensor description{};
  if (!describe_host_memory(*torch, object, description) || description.ndim > int{max_rank}) {
    return false;
  }
  const auto [code, bits, lanes] = description.dtype;
  const bool complex = code == kDLComplex && bits >= 64;
  const bool indices = or_indices && code == kDLInt && bits == 64;
  if (!complex && !indices && code != kDLFloat && code != kDLBfloat) {
    return false;
  }
  tensor = from_dlpack(description);
  tensor.conjugated = complex && is_true(PyObject_CallMethodNoArgs(object, torch->is_conj.ptr()));
  return true;
}

py::object framework_of_plain_tensors() { return known_torch->framework; }

py::object allocate_plain_tensor(py::handle framework, Tensor& tensor) {
  const Torch* torch = known_torch;
  if (torch == nullptr || torch->describe == nullptr || !framework.is(torch->framework)) {
    return {};
  }
  // PyTorch reads separate extents faster than a tuple of them.
  const py::tuple shape = to_tuple(tensor.shape);
  std::array<PyObject*, max_rank + 2> arguments{shape.ptr()};
  std::copy_n(PySequence_Fast_ITEMS(shape.ptr()), tensor.rank(), arguments.begin());
  const std::size_t count = std::max<std::size_t>(tensor.rank(), 1);
  arguments[count] = torch->dtypes[static_cast<hf_dtype>(tensor.dtype)].ptr();
  arguments[count + 1] = torch->host.ptr();
  auto result = py::reinterpret_steal<py::object>(
      PyObject_Vectorcall(torch->empty.ptr(), arguments.data(), count, torch->keywords.ptr()));
  if (!result) {
    if (PyErr_ExceptionMatches(PyExc_RuntimeError) == 0) {
      throw py::error_already_set();
    }
    PyErr_Clear();
    return {};
  }
  DLTensor description{};
  if (!py::type::handle_of(result).is(torch->type) ||
      !describe_host_memory(*torch, result.ptr(), description)) {
    return {};
  }
  tensor = from_dlpack(description);
  return result;
}

}  // namespace hyperfold::python
