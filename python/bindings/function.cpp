#include "function.hpp"

#include <pybind11/stl.h>

#include <bit>

#include "numpy_arrays.hpp"
#include "options.hpp"
#include "reduced_axes.hpp"

// After Python.h.
#include <structmember.h>

namespace hyperfold::python {
namespace {

/// The package's own functions leave out their namespace and version.
std::string in_full(const std::string& name) {
  return name.contains('@') ? name : "hyperfold." + name;
}

const OperationName* operation_named(py::handle name) {
  return name.is_none() ? nullptr : &OperationName::intern(in_full(name.cast<std::string>()));
}

bool read_integer(PyObject* object, Index& value) {
  int overflow = 0;
  value = PyLong_CheckExact(object) ? PyLong_AsLongLongAndOverflow(object, &overflow) : 0;
  return PyLong_CheckExact(object) && overflow == 0;
}

/// Returns false unless `object` is plainly of that type. Lists go at the end of `items`.
bool read_plain(PyObject* object, PyObject* type, hf_value& value, Shape& items) {
  if (type == reinterpret_cast<PyObject*>(&PyList_Type)) {
    // One integer stands for a list of it.
    const bool is_list = PyTuple_CheckExact(object) || PyList_CheckExact(object);
    const std::span given(is_list ? PySequence_Fast_ITEMS(object) : &object,
                          is_list ? Py_SIZE(object) : 1);
    value = {0, 0, items.end(), std::ssize(given)};
    return items.size() + given.size() <= max_rank &&
           std::ranges::all_of(given,
                               [&](PyObject* item) { return read_integer(item, items.append()); });
  }
  const bool is_exact = reinterpret_cast<PyObject*>(Py_TYPE(object)) == type;
  if (type != reinterpret_cast<PyObject*>(&PyFloat_Type)) {
    value = {object == Py_True ? 1 : 0};
    return is_exact && (PyBool_Check(object) || read_integer(object, value.integer));
  }
  Index whole = 0;
  const bool is_real = is_exact || read_integer(object, whole);
  value = {0, is_exact ? PyFloat_AS_DOUBLE(object) : static_cast<double>(whole)};
  return is_real;
}

}  // namespace

Function::Function(py::handle record)
    : label_(record.attr("name").cast<std::string>()),
      body_(record.attr("body")),
      result_type_(record.attr("result")),
      context_(record.attr("context")),
      check_positions_(record.attr("check_positions")),
      operation_(operation_named(record.attr("operation"))),
      for_fewer_axes_(operation_named(record.attr("for_fewer_axes"))),
      lists_need_body_(record.attr("lists_need_body").cast<bool>()),
      is_method_(record.attr("is_method").cast<bool>()),
      positional_count_(record.attr("positional_count").cast<std::size_t>()),
      is_plain_(operation_ != nullptr && !lists_need_body_) {
  for (const py::handle item : record.attr("parameters")) {
    const auto [name, role, required, option] =
        item.cast<std::tuple<py::object, std::uint8_t, bool, py::object>>();
    if (parameters_.size() == Values::capacity) {
      throw std::length_error(concat(label_, " has more than ", Values::capacity, " parameters"));
    }
    keywords_.emplace_back(name, parameters_.size());
    roles_.at(role) |= 1U << parameters_.size();
    Parameter& added = parameters_.emplace_back(name, Role{role}, required, common_keyword(name));
    if (!option.is_none()) {
      std::tie(added.convert, added.plain_type, added.attribute) =
          option.cast<std::tuple<py::object, py::handle, std::string>>();
    }
    is_plain_ = is_plain_ && added.role != Role::Axis && (!required || added.role == Role::Operand);
    operand_count_ += added.role == Role::Operand && required ? 1 : 0;
  }
  for (const auto& [alias, name] : record.attr("aliases").cast<py::dict>()) {
    keywords_.emplace_back(py::reinterpret_borrow<py::object>(alias), index_of(name.ptr()));
  }
}

std::size_t Function::index_of(PyObject* keyword) const {
  // Keywords in source code are interned, so comparing addresses nearly always finds them.
  for (const bool by_text : {false, true}) {
    for (const auto& [name, index] : keywords_) {
      if (by_text ? name.equal(py::handle(keyword)) : name.ptr() == keyword) {
        return index;
      }
    }
  }
  fail(ErrorKind::Type, "it got an unexpected keyword argument ", std::string(py::repr(keyword)));
}

Function::Values Function::match(std::span<PyObject* const> positional, PyObject* keywords) const {
  if (positional.size() > positional_count_) [[unlikely]] {
    const std::size_t self = is_method_ ? 1 : 0;
    fail(ErrorKind::Type, "it was given ", positional.size() - self,
         " positional arguments; expected at most ", positional_count_ - self);
  }
  Values values;
  for (std::size_t index = 0; index < positional.size(); ++index) {
    values.set(index, positional[index]);
  }
  if (positional.size() > operand_count_ && !check_positions_.is_none()) [[unlikely]] {
    check_positions_(*py::cast(std::vector<py::handle>(positional.begin(), positional.end())));
  }
  for (Py_ssize_t index = 0; keywords != nullptr && index < PyTuple_GET_SIZE(keywords); ++index) {
    const std::size_t found = index_of(PyTuple_GET_ITEM(keywords, index));
    if (values.has(found)) {
      fail(ErrorKind::Type, "it got multiple values for ",
           parameters_[found].name.cast<std::string>(), "; give only one, under any of its names");
    }
    values.set(found, positional.data()[positional.size() + index]);
  }
  for (std::size_t index = positional.size(); index < positional_count_; ++index) {
    if (!values.has(index) && parameters_[index].is_required) [[unlikely]] {
      fail(ErrorKind::Type, "it is missing the required argument ",
           parameters_[index].name.cast<std::string>());
    }
  }
  return values;
}

py::dict Function::named(const Values& values, std::size_t first) const {
  py::dict given;
  for (std::size_t index = first; index < parameters_.size(); ++index) {
    if (values.has(index)) {
      given[parameters_[index].name] = py::handle(values.items[index]);
    }
  }
  return given;
}

PyObject* Function::invoke(const Values& values, BoundContext* bound) const {
  if (operation_ != nullptr) [[likely]] {
    if (PyObject* result = call_operation(values, bound); result != Py_NotImplemented) {
      return result;
    }
  }
  const auto leading = std::min<std::size_t>(std::countr_one(values.given), positional_count_);
  return PyObject_VectorcallDict(body_.ptr(), values.items.data(), leading,
                                 named(values, leading).ptr());
}

PyObject* Function::invoke(std::span<PyObject* const> positional, PyObject* keywords) const {
  if (is_plain_ && keywords == nullptr && positional.size() == operand_count_) [[likely]] {
    return call(arguments_for(positional.data(), nullptr));
  }
  return invoke(match(positional, keywords));
}

Arguments Function::arguments_for(PyObject* const* operands, BoundContext* bound) const {
  return {.label = label_.c_str(),
          .operation = operation_,
          .for_fewer_axes = for_fewer_axes_,
          .inputs = {operands, operand_count_},
          .context = context_.ptr(),
          .result_type = result_type_.ptr(),
          .bound = bound};
}

/// Returns a borrowed NotImplemented if the call needs the body, which also reports its mistakes.
PyObject* Function::call_operation(const Values& values, BoundContext* bound) const {
  Arguments arguments = arguments_for(values.items.data(), bound);
  if ((with(Role::NeededAttribute) & ~values.given) != 0 ||
      (lists_need_body_ && !std::ranges::all_of(arguments.inputs, is_array))) {
    return Py_NotImplemented;
  }
  // The operands, read here only if an option changes how they are viewed.
  InlineVector<Tensor, 2> tensors;
  const auto read_operands = [&] {
    return !tensors.empty() || std::ranges::all_of(arguments.inputs, [&](PyObject* input) {
      return read_plain_array(input, tensors.append());
    });
  };
  InlineVector<PlainAttribute, Values::capacity> plain;
  Shape items;
  std::vector<Attribute> converted;
  PyObject* axis = Py_None;
  bool keepdims = false;
  for (unsigned left = values.given >> operand_count_ << operand_count_; left != 0;
       left &= left - 1) {
    const int index = std::countr_zero(left);
    const Parameter& parameter = parameters_[index];
    PyObject* const value = values.items[index];
    if (parameter.role == Role::Axis) {
      axis = value;
    } else if (parameter.role == Role::Common) {
      if (value != Py_None || parameter.common != &Arguments::context) {
        arguments.*parameter.common = value;
      }
    } else if (parameter.role == Role::KeepDims && PyBool_Check(value)) {
      keepdims = value == Py_True;
    } else if (parameter.role == Role::Adjoint && PyBool_Check(value) && read_operands()) {
      // The flags are in the order of their operands.
      Tensor& tensor = tensors[std::popcount(with(Role::Adjoint) & ((1U << index) - 1))];
      tensor = value == Py_True ? tensor.adjoint() : tensor;
    } else if (hf_value read{}; read_plain(value, parameter.plain_type.ptr(), read, items)) {
      plain.push_back({parameter.attribute.c_str(), read});
    } else if (parameter.role != Role::Attribute &&
               (parameter.role != Role::NeededAttribute || !PyList_CheckExact(value))) {
      return Py_NotImplemented;
    } else if (const auto result = parameter.convert(label_, parameter.name, py::handle(value));
               !result.is_none()) {
      converted.push_back(parse_attribute(parameter.attribute, result));
    }
  }
  if (with(Role::Axis) != 0) {
    if ((axis != Py_None && !PyLong_CheckExact(axis)) || !read_operands() ||
        tensors[0].rank() == 0) {
      return Py_NotImplemented;
    }
    const Shape axes = parse_axes(arguments.label, axis, tensors[0].rank());
    move_last(tensors[0], axes, keepdims);
    // The attributes are those of a reduction along one axis, such as a vector norm's order.
    if (axes.size() > 1 && (!plain.empty() || merge_last(tensors[0], axes.size()) > 1)) {
      return Py_NotImplemented;
    }
  }
  arguments.attributes = converted;
  arguments.plain_attributes = plain;
  arguments.tensors = tensors;
  return call(arguments);
}

namespace {

struct FunctionObject {
  PyObject head;
  vectorcallfunc entry;
  PyObject* dict;
  PyObject* weak_references;
  const Function* function;
};

const Function& function_of(PyObject* object) {
  return *reinterpret_cast<FunctionObject*>(object)->function;
}

PyObject* enter(PyObject* object, PyObject* const* values, std::size_t flagged_count,
                PyObject* keywords) {
  const Function& function = function_of(object);
  return or_python_error(function.label(), [&] {
    const std::span positional(values, PyVectorcall_NARGS(flagged_count));
    return function.invoke(positional, keywords);
  });
}

/// `function._match(*args, **kwargs)` gives a call's arguments by their parameters' names.
PyObject* match(PyObject* object, PyObject* const* values, Py_ssize_t count, PyObject* keywords) {
  const Function& function = function_of(object);
  return or_python_error(function.label(), [&] {
    return function.named(function.match(std::span(values, count), keywords)).release().ptr();
  });
}

PyObject* create(PyTypeObject* type, PyObject* arguments, PyObject*) {
  return or_python_error("", [&] {
    auto function = std::make_unique<Function>(py::reinterpret_borrow<py::tuple>(arguments)[0]);
    PyObject* object = type->tp_alloc(type, 0);
    if (object != nullptr) {
      reinterpret_cast<FunctionObject*>(object)->entry = enter;
      reinterpret_cast<FunctionObject*>(object)->function = function.release();
    }
    return object;
  });
}

void destroy(PyObject* object) {
  PyTypeObject* type = Py_TYPE(object);
  PyObject_ClearWeakRefs(object);
  Py_XDECREF(reinterpret_cast<FunctionObject*>(object)->dict);
  delete &function_of(object);
  type->tp_free(object);
  Py_DECREF(type);
}

PyObject* represent(PyObject* object) {
  return or_python_error(
      "", [&] { return py::repr(py::handle(object).attr("_record")).release().ptr(); });
}

/// Being a descriptor is also what makes `help` and `inspect` treat it as a function.
PyObject* get(PyObject* object, PyObject* instance, PyObject*) {
  return instance != nullptr && function_of(object).is_method() ? PyMethod_New(object, instance)
                                                                : Py_NewRef(object);
}

PyObject* get_signature(PyObject* object, void*) {
  return or_python_error(
      "", [&] { return py::handle(object).attr("_record").attr("signature")().release().ptr(); });
}

PyObject* reduce(PyObject* object, PyObject*) {
  return or_python_error(
      "", [&] { return py::handle(object).attr("_record").attr("stored")().release().ptr(); });
}

}  // namespace

const Function& Function::of(py::handle object) {
  if (Py_TYPE(object.ptr())->tp_new != create) {
    fail(ErrorKind::Type, "expected one of the package's functions");
  }
  return function_of(object.ptr());
}

py::object make_function_type() {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(FunctionObject, entry), READONLY, nullptr},
      {"__dictoffset__", T_PYSSIZET, offsetof(FunctionObject, dict), READONLY, nullptr},
      {"__weaklistoffset__", T_PYSSIZET, offsetof(FunctionObject, weak_references), READONLY,
       nullptr},
      {}};
  static PyGetSetDef properties[] = {
      {"__dict__", PyObject_GenericGetDict, nullptr, nullptr, nullptr},
      {"__signature__", get_signature, nullptr, nullptr, nullptr},
      {}};
  static PyMethodDef methods[] = {
      {"__reduce__", reduce, METH_NOARGS, nullptr},
      {"_match", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(match)),
       METH_FASTCALL | METH_KEYWORDS, nullptr},
      {}};
  static PyType_Slot slots[] = {{Py_tp_new, reinterpret_cast<void*>(create)},
                                {Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
                                {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                                {Py_tp_repr, reinterpret_cast<void*>(represent)},
                                {Py_tp_descr_get, reinterpret_cast<void*>(get)},
                                {Py_tp_members, members},
                                {Py_tp_getset, properties},
                                {Py_tp_methods, methods},
                                {}};
  static PyType_Spec spec{
      "hyperfold.Function", sizeof(FunctionObject), 0,
      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE, slots};
  PyObject* type = PyType_FromSpec(&spec);
  if (type == nullptr) {
    throw py::error_already_set();
  }
  return py::reinterpret_steal<py::object>(type);
}

}  // namespace hyperfold::python
