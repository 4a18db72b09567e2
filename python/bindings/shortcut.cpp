// A public function that goes straight to its operation when its Python body would add nothing.
// That spares a Python frame and pybind11's dispatcher, which together cost more than a small
// solve.
#include "call.hpp"

// After Python.h.
#include <structmember.h>

namespace hyperfold::python {
namespace {

struct Shortcut {
  PyObject head;
  vectorcallfunc entry;
  PyObject* dict;
  PyObject* body;
  PyObject* result_type;
  const OperationName* operation;
  const char* label;
  Py_ssize_t input_count;
};

Shortcut& self_of(PyObject* object) { return *reinterpret_cast<Shortcut*>(object); }

/// Keywords in source code are interned, so comparing addresses finds them. Others go to the body.
struct {
  PyObject* out;
  PyObject* copy;
  PyObject* context;
} keywords;

PyObject* enter(PyObject* object, PyObject* const* values, std::size_t flagged_count,
                PyObject* names) {
  const Shortcut& self = self_of(object);
  const Py_ssize_t count = PyVectorcall_NARGS(flagged_count);
  Arguments arguments{self.label, self.operation, {values, static_cast<std::size_t>(count)}};
  arguments.result_type = self.result_type;
  bool plain = count == self.input_count;
  for (Py_ssize_t index = 0; plain && names != nullptr && index < PyTuple_GET_SIZE(names);
       ++index) {
    PyObject* name = PyTuple_GET_ITEM(names, index);
    plain = name == keywords.out || name == keywords.context || name == keywords.copy;
    (name == keywords.out    ? arguments.out
     : name == keywords.copy ? arguments.copy
                             : arguments.context) = values[count + index];
  }
  return plain ? call(arguments) : PyObject_Vectorcall(self.body, values, flagged_count, names);
}

/// Shortcut(body, operation, input_count, result_type)
PyObject* create(PyTypeObject* type, PyObject* arguments, PyObject*) {
  Shortcut fields{};
  const char* operation = nullptr;
  if (PyArg_ParseTuple(arguments, "OsnO", &fields.body, &operation, &fields.input_count,
                       &fields.result_type) == 0) {
    return nullptr;
  }
  try {
    fields.operation = &OperationName::intern(operation);
  } catch (const std::exception&) {
    set_python_error(std::current_exception(), "");
    return nullptr;
  }
  PyObject* object = type->tp_alloc(type, 0);
  if (object != nullptr) {
    const std::string& name = fields.operation->id.name();
    self_of(object) = {*object,
                       enter,
                       nullptr,
                       Py_NewRef(fields.body),
                       Py_NewRef(fields.result_type),
                       fields.operation,
                       name.c_str() + name.rfind('.') + 1,
                       fields.input_count};
  }
  return object;
}

void destroy(PyObject* object) {
  PyTypeObject* type = Py_TYPE(object);
  Py_XDECREF(self_of(object).dict);
  Py_XDECREF(self_of(object).body);
  Py_XDECREF(self_of(object).result_type);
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

py::object make_shortcut_type() {
  keywords = {PyUnicode_InternFromString("out"), PyUnicode_InternFromString("copy"),
              PyUnicode_InternFromString("context")};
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
