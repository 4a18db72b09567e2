// A public function that goes straight to its operation when its Python body would add nothing.
// That spares a Python frame and pybind11's dispatcher, which together cost more than a small
// solve.
#include "call.hpp"
#include "numpy_arrays.hpp"

// After Python.h.
#include <structmember.h>

namespace hyperfold::python {
namespace {

constexpr Py_ssize_t max_options = 2;
/// What a call gives for each of a shortcut's options, or null.
using Options = std::array<PyObject*, max_options>;

/// See `shortcut` in _calling.py.
struct Shortcut {
  PyObject head;
  vectorcallfunc entry;
  PyObject* dict;
  PyObject* body;
  PyObject* result_type;
  /// A tuple of interned names.
  PyObject* options;
  const OperationName* operation;
  const char* label;
  Py_ssize_t input_count;
  int least_rank;
  int reduces;
};

Shortcut& self_of(PyObject* object) { return *reinterpret_cast<Shortcut*>(object); }

/// Keywords in source code are interned, so comparing addresses finds them. Others go to the body.
struct {
  PyObject* out;
  PyObject* copy;
  PyObject* context;
} keywords;

/// Sorts a call's values into `arguments` and `options`. Returns false if one is for the body.
bool sort_values(const Shortcut& self, PyObject* const* values, Py_ssize_t count, PyObject* names,
                 Arguments& arguments, Options& options) {
  const std::span known(&PyTuple_GET_ITEM(self.options, 0), PyTuple_GET_SIZE(self.options));
  if (count < self.input_count || count > self.input_count + std::ssize(known)) {
    return false;
  }
  for (Py_ssize_t index = self.input_count; index < count; ++index) {
    options[index - self.input_count] = values[index];
  }
  for (Py_ssize_t index = 0; names != nullptr && index < PyTuple_GET_SIZE(names); ++index) {
    PyObject* name = PyTuple_GET_ITEM(names, index);
    PyObject* value = values[count + index];
    if (name == keywords.out) {
      arguments.out = value;
    } else if (name == keywords.context) {
      arguments.context = value;
    } else if (name == keywords.copy) {
      arguments.copy = value;
    } else {
      const std::size_t option = std::ranges::find(known, name) - known.begin();
      if (option == known.size() || std::exchange(options[option], value) != nullptr) {
        return false;
      }
    }
  }
  return self.least_rank == 0 || std::ranges::all_of(arguments.inputs, [&](PyObject* input) {
           return rank_of_array(input) >= self.least_rank;
         });
}

bool read_integer(PyObject* object, Index& value) {
  if (!PyLong_CheckExact(object)) {
    return false;
  }
  int overflow = 0;
  value = PyLong_AsLongLongAndOverflow(object, &overflow);
  return overflow == 0;
}

/// One integer stands for a list of it.
bool read_integers(PyObject* object, Shape& items) {
  if (!PyTuple_CheckExact(object) && !PyList_CheckExact(object)) {
    return read_integer(object, items.append());
  }
  const std::span given(PySequence_Fast_ITEMS(object), PySequence_Fast_GET_SIZE(object));
  return given.size() <= max_rank && std::ranges::all_of(given, [&](PyObject* item) {
           return read_integer(item, items.append());
         });
}

/// Makes the axis that a reduction runs along the last one. `axis` is null or None for all of them.
bool bring_to_last(Tensor& tensor, PyObject* axis) {
  const auto rank = static_cast<Index>(tensor.rank());
  if (axis == nullptr || axis == Py_None) {
    if (rank > 1 && is_packed(tensor)) {
      tensor.shape = {tensor.size()};
      tensor.strides = {1};
    }
    return tensor.rank() == 1;
  }
  Index chosen = 0;
  if (!read_integer(axis, chosen) || chosen < -rank || chosen >= rank) {
    return false;
  }
  chosen += chosen < 0 ? rank : 0;
  for (Shape* values : {&tensor.shape, &tensor.strides}) {
    std::rotate(values->begin() + chosen, values->begin() + chosen + 1, values->end());
  }
  return true;
}

/// These two return nothing if the call is for the body.
std::optional<PyObject*> call_reduction(Arguments arguments, std::span<PyObject* const> options) {
  Tensor input;
  if (std::ranges::any_of(options.first(options.size() - 1), std::identity()) ||
      !read_plain_array(arguments.inputs[0], input) || !bring_to_last(input, options.back())) {
    return std::nullopt;
  }
  arguments.sole_input = &input;
  return call(arguments);
}

std::optional<PyObject*> call_with_lists(Arguments arguments, std::span<PyObject* const> options) {
  std::array<Shape, max_options> lists;
  std::array<hf_value, max_options> values{};
  for (std::size_t index = 0; index < options.size(); ++index) {
    if (options[index] == nullptr || !read_integers(options[index], lists[index])) {
      return std::nullopt;
    }
    values[index].items = lists[index].data();
    values[index].item_count = std::ssize(lists[index]);
  }
  arguments.attribute_values = {values.data(), options.size()};
  return call(arguments);
}

PyObject* enter(PyObject* object, PyObject* const* values, std::size_t flagged_count,
                PyObject* names) {
  const Shortcut& self = self_of(object);
  Arguments arguments{
      self.label, self.operation, {values, static_cast<std::size_t>(self.input_count)}};
  arguments.result_type = self.result_type;
  Options options{};
  if (sort_values(self, values, PyVectorcall_NARGS(flagged_count), names, arguments, options)) {
    const std::span given(options.data(), PyTuple_GET_SIZE(self.options));
    if (given.empty()) {
      return call(arguments);
    }
    if (const auto result =
            (self.reduces != 0 ? call_reduction : call_with_lists)(arguments, given)) {
      return *result;
    }
  }
  return PyObject_Vectorcall(self.body, values, flagged_count, names);
}

/// Shortcut(body, operation, input_count, result_type, options, least_rank, reduces)
PyObject* create(PyTypeObject* type, PyObject* arguments, PyObject*) {
  Shortcut fields{};
  const char* operation = nullptr;
  if (PyArg_ParseTuple(arguments, "OsnOO!ip", &fields.body, &operation, &fields.input_count,
                       &fields.result_type, &PyTuple_Type, &fields.options, &fields.least_rank,
                       &fields.reduces) == 0) {
    return nullptr;
  }
  if (PyTuple_GET_SIZE(fields.options) > max_options) {
    return PyErr_Format(PyExc_ValueError, "a shortcut takes at most %zd options", max_options);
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
                       Py_NewRef(fields.options),
                       fields.operation,
                       name.c_str() + name.rfind('.') + 1,
                       fields.input_count,
                       fields.least_rank,
                       fields.reduces};
  }
  return object;
}

void destroy(PyObject* object) {
  PyTypeObject* type = Py_TYPE(object);
  Py_XDECREF(self_of(object).dict);
  Py_XDECREF(self_of(object).body);
  Py_XDECREF(self_of(object).result_type);
  Py_XDECREF(self_of(object).options);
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
