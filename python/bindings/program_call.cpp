// Calling a fused function's program. For one item, finding the right program in Python would take
// longer than running it.
#include "call.hpp"
#include "numpy_arrays.hpp"
#include "options.hpp"
#include "programs.hpp"
#include "xla.hpp"

namespace hyperfold::python {
namespace {

bool is_equal(py::handle found, py::handle expected) {
  if (found.is(expected)) {
    return true;
  }
  if (!found || Py_TYPE(found.ptr()) != Py_TYPE(expected.ptr())) {
    return false;
  }
  if (PyFloat_CheckExact(found.ptr())) {
    return std::bit_cast<Index>(PyFloat_AS_DOUBLE(found.ptr())) ==
           std::bit_cast<Index>(PyFloat_AS_DOUBLE(expected.ptr()));
  }
  return (PyLong_CheckExact(found.ptr()) || PyUnicode_CheckExact(found.ptr())) &&
         found.equal(expected);
}

/// Whether a guard still holds; see _programs/guards.py.
bool holds(py::handle guard) {
  PyObject* const subject = PyTuple_GET_ITEM(guard.ptr(), 0);
  PyObject* const expected = PyTuple_GET_ITEM(guard.ptr(), 2);
  if (PyDict_Check(subject)) {
    return is_equal(PyDict_GetItem(subject, PyTuple_GET_ITEM(guard.ptr(), 1)), expected);
  }
  if (PyCell_Check(subject)) {
    return is_equal(PyCell_GET(subject), expected);
  }
  if (const auto bytes = bytes_of_packed_array(subject)) {
    return *bytes == std::string_view(PyBytes_AS_STRING(expected), PyBytes_GET_SIZE(expected));
  }
  return py::handle(PyTuple_GET_ITEM(guard.ptr(), 1))(py::handle(subject))
      .equal(py::handle(expected));
}

bool all_hold(const py::tuple& guards) { return std::all_of(guards.begin(), guards.end(), holds); }

/// It holds no Python object, since the garbage collector would not see into it.
struct LoadedProgram {
  Program program;
  std::string label;
  const detail::ContextState* context = nullptr;
  std::vector<TensorContract> inputs{};

  /// Whether the operands are NumPy arrays and Python numbers that the program takes as they are.
  bool fits(std::span<PyObject* const> operands) const {
    hf_dtype common = HF_NO_DTYPE;
    for (std::size_t index = 0; index < operands.size() && index < inputs.size(); ++index) {
      if (std::span<const Index> shape; !is_python_number(operands[index])) {
        if (read_form(operands[index], shape) != inputs[index].dtype ||
            !detail::shape_fits(inputs[index], shape)) {
          return false;
        }
        const auto own = static_cast<hf_dtype>(inputs[index].dtype);
        common = common == HF_NO_DTYPE ? own : sdk::common_dtype(common, own);
      }
    }
    return sdk::is_floating_dtype(common) &&
           std::ranges::equal(
               operands, inputs, [&](PyObject* operand, const TensorContract& input) {
                 return !is_python_number(operand) ||
                        (input.shape.empty() &&
                         input.dtype == DType{number_dtype(common, PyComplex_CheckExact(operand))});
               });
  }

  py::object run(Arguments arguments) const {
    arguments.label = label.c_str();
    arguments.program = &Operation(program).entry();
    PyObject* const result = call(arguments);
    if (result == nullptr) {
      throw py::error_already_set();
    }
    return py::reinterpret_steal<py::object>(result);
  }
};

/// Takes the keywords that every function has. Returns the others.
InlineVector<std::array<PyObject*, 2>, 16> sort_keywords(PyObject* keywords, Arguments& arguments) {
  InlineVector<std::array<PyObject*, 2>, 16> others;
  std::array<PyObject*, 2> item{};
  for (Py_ssize_t position = 0; PyDict_Next(keywords, &position, item.data(), &item[1]) != 0;) {
    if (const auto member = common_keyword(item[0]);
        member != nullptr && member != &Arguments::compute_dtype) {
      arguments.*member = item[1];
    } else {
      others.push_back(item);
    }
  }
  return others;
}

/// `call_first_fit(traces, operands, keywords)` runs the first trace that fits the call and is up
/// to date, or returns NotImplemented. A trace is a tuple; see _programs/fused.py.
PyObject* call_first_fit(PyObject*, PyObject* const* values, Py_ssize_t) {
  return or_python_error("", [&] {
    Arguments arguments{
        .inputs = {PySequence_Fast_ITEMS(values[1]), static_cast<std::size_t>(Py_SIZE(values[1]))}};
    if (PyDict_GET_SIZE(values[2]) > 16) {
      return Py_NewRef(Py_NotImplemented);
    }
    const auto constants = sort_keywords(values[2], arguments);
    const auto context = py::reinterpret_borrow<py::object>(
        arguments.context == Py_None ? BoundContext::default_object() : arguments.context);
    arguments.bound = &BoundContext::of(context.ptr());
    for (const py::handle trace : py::reinterpret_borrow<py::tuple>(values[0])) {
      const auto field = [&](int index) {
        return py::handle(PyTuple_GET_ITEM(trace.ptr(), index));
      };
      // pybind11's own cast looks the type up by name, which would be a tenth of the call.
      const auto& loaded = *reinterpret_cast<py::detail::instance*>(field(0).ptr())
                                ->get_value_and_holder()
                                .value_ptr<LoadedProgram>();
      if (loaded.context == &arguments.bound->context.state() && loaded.fits(arguments.inputs) &&
          std::cmp_equal(PyDict_GET_SIZE(field(1).ptr()), constants.size()) &&
          std::ranges::all_of(constants,
                              [&](auto item) {
                                return is_equal(PyDict_GetItem(field(1).ptr(), item[0]), item[1]);
                              }) &&
          all_hold(py::reinterpret_borrow<py::tuple>(field(2)))) {
        py::object result = loaded.run(arguments);
        return (field(3).is_none() ? std::move(result) : field(3)(result)).release().ptr();
      }
    }
    return Py_NewRef(Py_NotImplemented);
  });
}

}  // namespace

void bind_program_calls(py::module_& module) {
  py::class_<LoadedProgram>(module, "Program")
      .def(py::init([](ProgramBuilder& builder, const ProgramBuilder::Values& outputs,
                       const std::string& label, py::handle context,
                       const std::vector<std::pair<std::string, std::vector<Index>>>& inputs) {
        LoadedProgram made{std::move(builder).build(outputs), label,
                           &BoundContext::of(context.ptr()).context.state()};
        for (const auto& [dtype, shape] : inputs) {
          made.inputs.push_back({"", dtype_named(dtype), Shape(shape)});
        }
        return made;
      }))
      .def_static("load",
                  [](py::handle context, const std::string& label, std::string_view encoding) {
                    std::vector<Index> words(encoding.size() / sizeof(Index));
                    encoding.copy(reinterpret_cast<char*>(words.data()),
                                  words.size() * sizeof(Index));
                    return LoadedProgram{{BoundContext::of(context.ptr()).context, words}, label};
                  })
      .def("encoding",
           [](const LoadedProgram& self) {
             const std::span words = self.program.encoding();
             return py::bytes(reinterpret_cast<const char*>(words.data()), words.size_bytes());
           })
      .def("offer_to_xla",
           [](const LoadedProgram& self, py::handle context, std::uint64_t key) {
             return offer_to_xla(BoundContext::of(context.ptr()).context, self.program, key);
           })
      .def("run", [](const LoadedProgram& self, const py::tuple& operands, const py::dict& common) {
        Arguments arguments{.inputs = {PySequence_Fast_ITEMS(operands.ptr()), operands.size()}};
        sort_keywords(common.ptr(), arguments);
        return self.run(arguments);
      });
  module.def("guards_hold", all_hold);
  module.def("xla_handler", xla_handler);
  static PyMethodDef methods[] = {
      {"call_first_fit",
       reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call_first_fit)), METH_FASTCALL,
       nullptr},
      {}};
  if (PyModule_AddFunctions(module.ptr(), methods) != 0) {
    throw py::error_already_set();
  }
}

}  // namespace hyperfold::python
