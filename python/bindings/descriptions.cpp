// A description as plain Python data, with enumerations as numbers. native_description.py builds
// the records.
#include <pybind11/stl.h>

#include "bindings.hpp"

namespace hyperfold::python {
namespace {

using namespace py::literals;

template <class Enum>
auto number(Enum value) {
  return static_cast<std::uint32_t>(value);
}

py::object name_or_none(DType dtype) {
  return dtype == DType::None ? py::object(py::none()) : to_str(name_of(dtype));
}

template <class Item, class Convert>
py::list each(const std::vector<Item>& items, const Convert& convert) {
  py::list list;
  for (const Item& item : items) {
    list.append(convert(item));
  }
  return list;
}

py::tuple expression(const SymbolicExpression& node) {
  return py::make_tuple(number(node.op), each(node.operands, expression), node.integer, node.name,
                        number(node.role));
}

py::tuple provenance(const ExtensionProvenance& owner) {
  return py::make_tuple(number(owner.kind), owner.id, owner.version);
}

py::tuple operation_numerics(const OperationNumerics& numerics) {
  const auto constraint = [](const ShapeConstraint& c) {
    return py::make_tuple(expression(c.left), number(c.relation), expression(c.right));
  };
  const auto requirement = [](const NumericalRequirement& r) {
    return py::make_tuple(number(r.kind), each(r.roles, number<OperandRole>), number(r.purpose),
                          number(r.enforcement), to_str(r.note));
  };
  return py::make_tuple(each(numerics.constraints, constraint),
                        each(numerics.requirements, requirement), to_str(numerics.note));
}

py::dict implementation_numerics(const ImplementationNumerics& numerics) {
  const auto parameter = [](const AlgorithmParameter& p) {
    return py::make_tuple(to_str(p.name), p.value, to_str(p.description));
  };
  return py::dict(
      "algorithm"_a = to_str(numerics.algorithm), "stability"_a = number(numerics.stability),
      "work"_a = expression(numerics.work), "space"_a = expression(numerics.auxiliary_space),
      "precision"_a = number(numerics.precision),
      "accumulation"_a = name_or_none(numerics.accumulation_dtype),
      "order"_a = number(numerics.reduction_order),
      "parameters"_a = each(numerics.parameters, parameter), "note"_a = to_str(numerics.note));
}

py::tuple implementation(const OperationImplementation& kernel) {
  const auto operand = [](const ImplementationOperandDescription& o) {
    return py::make_tuple(number(o.role), number(o.access), number(o.kind), name_of(o.dtype),
                          number(o.location), number(o.storage_format), number(o.complex_layout),
                          o.matrix_layout ? std::optional(number(*o.matrix_layout)) : std::nullopt,
                          name_or_none(o.compute_dtype));
  };
  return py::make_tuple(
      number(kernel.backend), each(kernel.operands, operand), provenance(kernel.provenance),
      kernel.numerics ? py::object(implementation_numerics(*kernel.numerics)) : py::none());
}

}  // namespace

py::dict to_dict(const OperationDescription& description) {
  const auto operand = [](const OperationOperandDescription& o) {
    return py::make_tuple(number(o.role), number(o.access), number(o.kind), to_str(o.name), o.rank);
  };
  const auto attribute = [](const AttributeDescription& a) {
    return py::make_tuple(a.name, a.default_value);
  };
  return py::dict(
      "operands"_a = each(description.operands, operand),
      "dtype_rules"_a =
          each(description.operands, std::mem_fn(&OperationOperandDescription::dtype_rule)),
      "optional_axes"_a =
          each(description.operands, std::mem_fn(&OperationOperandDescription::optional_axes)),
      "widens_halves"_a = description.widens_halves,
      "attributes"_a = each(description.attributes, attribute),
      "provenance"_a = provenance(description.provenance), "internal"_a = description.internal,
      "implementations"_a = each(description.implementations, implementation),
      "numerics"_a = description.numerics ? py::object(operation_numerics(*description.numerics))
                                          : py::none());
}

}  // namespace hyperfold::python
