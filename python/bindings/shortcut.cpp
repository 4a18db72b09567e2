// A public function that goes straight to its operation when its Python body would add nothing.
// That spares a Python frame and pybind11's dispatcher, which together cost more than a small
// solve.
#include "shortcut_options.hpp"

// After Python.h.
#include <structmember.h>

namespace hyperfold::python {
namespace {

/// One of the body's parameters after the operands.
struct Parameter {
  /// Keywords in source code are interned, so comparing addresses finds them. Others go to the
  /// body.
  PyObject* name;
  Option option;
};

struct Shortcut {
  PyObject head;
  vectorcallfunc entry;
  PyObject* dict;
  PyObject* body;
  PyObject* result_type;
  /// The tuple that keeps the parameters' names alive.
  PyObject* names;
  const OperationName* operation;
  const char* label;
  Reading reading;
  Py_ssize_t input_count;
  Py_ssize_t most_positional;
  std::array<Parameter, 12> parameters;
};

Shortcut& self_of(PyObject* object) { return *reinterpret_cast<Shortcut*>(object); }

/// Returns false unless the call has all its operands, and otherwise only known options.
bool collect_options(const Shortcut& self, PyObject* const* values, Py_ssize_t count,
                     PyObject* const* keyword_values, PyObject* names, Options& options) {
  if (count < self.input_count || count > self.most_positional) {
    return false;
  }
  for (Py_ssize_t index = self.input_count; index < count; ++index) {
    if (!options.add(self.parameters[index - self.input_count].option, values[index])) {
      return false;
    }
  }
  for (Py_ssize_t index = 0; names != nullptr && index < PyTuple_GET_SIZE(names); ++index) {
    const auto found =
        std::ranges::find(self.parameters, PyTuple_GET_ITEM(names, index), &Parameter::name);
    if (found == self.parameters.end() || !options.add(found->option, keyword_values[index])) {
      return false;
    }
  }
  return !options.has(Option::Errors) || PyUnicode_CheckExact(options.get(Option::Errors));
}

Arguments arguments_of(const Shortcut& self, std::span<PyObject* const> inputs,
                       const Options& options) {
  return {.label = self.label,
          .operation = self.operation,
          .inputs = inputs,
          .out = options.get(Option::Out),
          .copy = options.get(Option::Copy),
          .context = options.get(Option::Context),
          .errors = options.get(Option::Errors),
          .result_type = self.result_type};
}

PyObject* enter(PyObject* object, PyObject* const* values, std::size_t flagged_count,
                PyObject* names) {
  const Shortcut& self = self_of(object);
  const Py_ssize_t count = PyVectorcall_NARGS(flagged_count);
  Options options;
  if (collect_options(self, values, count, values + count, names, options)) {
    const Arguments arguments =
        arguments_of(self, {values, static_cast<std::size_t>(self.input_count)}, options);
    if (const std::optional<PyObject*> result = self.reading(arguments, options)) {
      return *result;
    }
  }
  return PyObject_Vectorcall(self.body, values, flagged_count, names);
}

/// Shortcut(body, operation, input_count, result_type, reading, parameters, most_positional)
PyObject* create(PyTypeObject* type, PyObject* arguments, PyObject*) {
  Shortcut fields{};
  const char* operation = nullptr;
  const char* reading = nullptr;
  if (PyArg_ParseTuple(arguments, "OsnOsO!n", &fields.body, &operation, &fields.input_count,
                       &fields.result_type, &reading, &PyTuple_Type, &fields.names,
                       &fields.most_positional) == 0) {
    return nullptr;
  }
  try {
    fields.operation = &OperationName::intern(operation);
    fields.reading = reading_named(reading);
    for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(fields.names); ++index) {
      const py::handle name = PyTuple_GET_ITEM(fields.names, index);
      const auto known = std::ranges::find(option_names, name.cast<std::string_view>());
      fields.parameters.at(index) = {name.ptr(), static_cast<Option>(known - option_names.begin())};
    }
  } catch (const std::exception&) {
    set_python_error(std::current_exception(), "");
    return nullptr;
  }
  PyObject* object = type->tp_alloc(type, 0);
  if (object != nullptr) {
    const std::string& name = fields.operation->id.name();
    fields.head = *object;
    fields.entry = enter;
    fields.label = name.c_str() + name.rfind('.') + 1;
    Py_INCREF(fields.body);
    Py_INCREF(fields.result_type);
    Py_INCREF(fields.names);
    self_of(object) = fields;
  }
  return object;
}

void destroy(PyObject* object) {
  PyTypeObject* type = Py_TYPE(object);
  Py_XDECREF(self_of(object).dict);
  Py_XDECREF(self_of(object).body);
  Py_XDECREF(self_of(object).result_type);
  Py_XDECREF(self_of(object).names);
  type->tp_free(object);
  Py_DECREF(type);
}

PyObject* represent(PyObject* object) {
  return PyUnicode_FromFormat("<function hyperfold.%s>", self_of(object).label);
}

/// Being a descriptor is what makes `help` and `inspect` treat it as a function.
PyObject* get(PyObject* object, PyObject*, PyObject*) { return Py_NewRef(object); }

/// Pickles by name, as functions do.
PyObject* reduce(PyObject* object, PyObject*) {
  return PyObject_GetAttrString(object, "__qualname__");
}

}  // namespace

std::optional<BoundShortcut> bind_shortcut(PyObject* function, std::size_t input_count,
                                           PyObject* const* keyword_values, PyObject* names) {
  Options options;
  if (Py_TYPE(function)->tp_new != create) {
    return std::nullopt;
  }
  const Shortcut& self = self_of(function);
  if (std::cmp_not_equal(input_count, self.input_count) ||
      !collect_options(self, nullptr, self.input_count, keyword_values, names, options)) {
    return std::nullopt;
  }
  return BoundShortcut{self.reading, options, arguments_of(self, {}, options)};
}

py::object make_shortcut_type() {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Shortcut, entry), READONLY, nullptr},
      {"__dictoffset__", T_PYSSIZET, offsetof(Shortcut, dict), READONLY, nullptr},
      {}};
  static PyGetSetDef properties[] = {
      {"__dict__", PyObject_GenericGetDict, nullptr, nullptr, nullptr}, {}};
  static PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, nullptr}, {}};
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
      "hyperfold._core.Shortcut", sizeof(Shortcut), 0,
      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE, slots};
  PyObject* type = PyType_FromSpec(&spec);
  if (type == nullptr) {
    throw py::error_already_set();
  }
  return py::reinterpret_steal<py::object>(type);
}

}  // namespace hyperfold::python
