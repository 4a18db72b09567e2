// A public function. It matches a call's arguments to its parameters, and goes straight to its
// operation unless the call needs the Python body. A Python frame and pybind11's dispatcher would
// together cost more than a small solve.
#pragma once

#include <array>

#include "call.hpp"

namespace hyperfold::python {

class Function {
 public:
  /// A call's arguments, borrowed, by their parameters' positions.
  struct Values {
    static constexpr std::size_t capacity = 31;
    /// A bit for each parameter that has a value. The other items are uninitialised.
    unsigned given = 0;
    std::array<PyObject*, capacity> items;

    bool has(std::size_t index) const { return (given >> index & 1U) != 0; }
    void set(std::size_t index, PyObject* value) {
      given |= 1U << index;
      items[index] = value;
    }
  };

  /// Reads a FunctionRecord; see _functions/record.py.
  explicit Function(py::handle record);

  /// Throws unless `object` is a public function.
  static const Function& of(py::handle object);

  /// Matches the arguments of a vectorcall to the parameters. Throws as a Python function would.
  Values match(std::span<PyObject* const> positional, PyObject* keywords) const;

  /// Throws if no parameter has that name or alias.
  std::size_t index_of(PyObject* keyword) const;

  /// Those of the values that were given, from parameter `first` on, by name.
  py::dict named(const Values& values, std::size_t first = 0) const;

  /// These return a new reference, or null with a Python exception set. They may also throw.
  PyObject* invoke(std::span<PyObject* const> positional, PyObject* keywords) const;
  PyObject* invoke(const Values& values, BoundContext* bound = nullptr) const;

  const std::string& label() const { return label_; }
  bool is_method() const { return is_method_; }

 private:
  /// In the order of `Role` in record.py.
  enum class Role : std::uint8_t {
    Operand,
    Common,
    Attribute,
    PlainAttribute,
    NeededAttribute,
    Axis,
    KeepDims,
    Adjoint,
    Body
  };

  struct Parameter {
    py::object name;
    Role role;
    bool is_required;
    PyObject* Arguments::* common;
    std::string attribute;
    /// Values of this type need no conversion.
    py::handle plain_type;
    py::object convert;
  };

  PyObject* call_operation(const Values& values, BoundContext* bound) const;
  unsigned with(Role role) const { return roles_[static_cast<std::size_t>(role)]; }
  Arguments arguments_for(PyObject* const* operands, BoundContext* bound) const;

  std::string label_;
  py::object body_;
  py::object result_type_;
  /// The context of calls that name none; None for the default one.
  py::object context_;
  py::object check_positions_;
  const OperationName* operation_;
  const OperationName* for_fewer_axes_;
  bool lists_need_body_;
  bool is_method_;
  std::size_t positional_count_;
  std::size_t operand_count_ = 0;
  /// For each Role, a bit for each parameter that has it.
  std::array<unsigned, 9> roles_{};
  /// Whether a call with the operands alone is just the operation's.
  bool is_plain_;
  std::vector<Parameter> parameters_;
  /// Each name and alias, with its parameter.
  std::vector<std::pair<py::object, std::size_t>> keywords_;
};

}  // namespace hyperfold::python
