#include <cmath>
#include <hyperfold/context.hpp>

#include "catalogue/catalogue.hpp"
#include "catalogue/table.hpp"
#include "dispatch/dispatch.hpp"

namespace hyperfold {
namespace {

using detail::Contract;
using detail::Formula;
using detail::Kernel;
using detail::text_or_empty;

ExtensionProvenance provenance_of(const detail::Plugin& plugin) {
  return {plugin.precedence == detail::Precedence::Bundled ? ExtensionKind::Builtin
                                                           : ExtensionKind::Native,
          plugin.identity.id, plugin.identity.version};
}

SymbolicExpression dimension(const Contract& contract, std::size_t view, int axis) {
  std::size_t operand = 0;
  while (view >= contract.operands[operand].first_view + contract.operands[operand].view_count) {
    ++operand;
  }
  return {
      .op = SymbolicOperator::OperandDimension, .integer = axis, .role = contract.role_of(operand)};
}

SymbolicOperator symbolic(Formula::Operator op) {
  switch (op) {
    case Formula::Operator::Add: return SymbolicOperator::Add;
    case Formula::Operator::Multiply: return SymbolicOperator::Multiply;
    case Formula::Operator::Divide: return SymbolicOperator::Divide;
    case Formula::Operator::Power: return SymbolicOperator::Power;
    case Formula::Operator::Minimum: return SymbolicOperator::Minimum;
    case Formula::Operator::Maximum: return SymbolicOperator::Maximum;
    default: return SymbolicOperator::Log2;
  }
}

SymbolicExpression tree_of(const Formula& formula, const Contract& contract) {
  std::vector<SymbolicExpression> stack;
  for (const Formula::Step& step : formula.steps()) {
    if (step.op == Formula::Operator::Constant) {
      stack.push_back({.op = SymbolicOperator::Constant, .integer = step.value});
    } else if (step.op == Formula::Operator::Extent) {
      stack.push_back(dimension(contract, step.value, step.axis));
    } else if (step.op == Formula::Operator::Attribute) {
      stack.push_back(
          {.op = SymbolicOperator::Symbol, .name = contract.attributes[step.value].name});
    } else {
      const auto first = stack.end() - (step.op == Formula::Operator::Log2 ? 1 : 2);
      SymbolicExpression node{symbolic(step.op), {first, stack.end()}};
      stack.erase(first, stack.end());
      stack.push_back(std::move(node));
    }
  }
  return stack.empty() ? SymbolicExpression{} : stack.back();
}

/// One constraint for each repeated use of an axis name: its extent equals that of the first use.
std::vector<ShapeConstraint> constraints_of(const Contract& contract) {
  std::vector<ShapeConstraint> constraints;
  std::vector<std::optional<SymbolicExpression>> first_uses(contract.axis_names.size());
  for (const detail::OperandContract& operand : contract.operands) {
    const detail::ViewContract& view = contract.views[operand.first_view];
    for (int axis = 0; axis < view.rank; ++axis) {
      if (view.axes[axis] == detail::no_axis) {
        continue;
      }
      const SymbolicExpression use = dimension(contract, operand.first_view, axis);
      if (auto& first = first_uses[view.axes[axis]]; first) {
        constraints.push_back({use, ShapeRelation::Equal, *first});
      } else {
        first = use;
      }
    }
  }
  return constraints;
}

std::optional<OperationNumerics> numerics_of(const Contract& contract) {
  OperationNumerics numerics{constraints_of(contract), {}, text_or_empty(contract.declared.note)};
  for (const hf_requirement& requirement : contract.requirements) {
    std::vector<OperandRole> roles;
    for (std::size_t operand = 0; operand < contract.operands.size(); ++operand) {
      if ((requirement.operands >> operand & 1U) != 0) {
        roles.push_back(contract.role_of(operand));
      }
    }
    numerics.requirements.push_back(
        {NumericalRequirementKind{requirement.kind}, roles, RequirementPurpose{requirement.purpose},
         RequirementEnforcement{requirement.enforcement}, text_or_empty(requirement.note)});
  }
  const bool has_rule = std::ranges::any_of(contract.views, [](const detail::ViewContract& view) {
    return view.dtype_rule != HF_RULE_ANY;
  });
  const bool silent = !has_rule && numerics.constraints.empty() && numerics.requirements.empty() &&
                      numerics.note.empty();
  return contract.implied || silent ? std::nullopt : std::optional(numerics);
}

ImplementationNumerics numerics_of(const Kernel& kernel) {
  const hf_algorithm& algorithm = kernel.algorithm;
  const bool accumulates = algorithm.reduction_order > HF_ORDER_NOT_APPLICABLE &&
                           algorithm.precision == HF_PRECISION_NATIVE;
  ImplementationNumerics numerics{kernel.name,
                                  Stability{algorithm.stability},
                                  tree_of(kernel.work, *kernel.contract),
                                  tree_of(kernel.space, *kernel.contract),
                                  PrecisionMode{algorithm.precision},
                                  accumulates ? DType{kernel.compute_dtype} : DType::None,
                                  ReductionOrder{algorithm.reduction_order},
                                  {},
                                  text_or_empty(algorithm.note)};
  for (const hf_parameter& parameter : kernel.parameters) {
    AlgorithmParameter& described = numerics.parameters.emplace_back(
        AlgorithmParameter{parameter.name, parameter.number, text_or_empty(parameter.description)});
    if (parameter.text != nullptr) {
      described.value = parameter.text;
    } else if (std::abs(parameter.number) < 0x1p53 &&
               parameter.number == std::floor(parameter.number)) {
      described.value = static_cast<Index>(parameter.number);
    }
  }
  return numerics;
}

OperationImplementation describe_kernel(const Kernel& kernel) {
  const Contract& contract = *kernel.contract;
  OperationImplementation implementation{
      BackendKind{kernel.declared.backend}, {}, provenance_of(*kernel.plugin), std::nullopt};
  for (std::size_t index = 0; index < contract.operands.size(); ++index) {
    const std::size_t view = contract.operands[index].first_view;
    const hf_format& format = kernel.formats[view];
    const bool is_complex = sdk::is_complex_dtype(format.dtype);
    const bool packed_matrix =
        format.layout != HF_STRIDED && (contract.views[view].rank == 2 || format.kind == HF_EIGEN);
    const hf_dtype compute = is_complex ? sdk::complex_dtype(kernel.compute_dtype)
                                        : sdk::real_dtype(kernel.compute_dtype);
    implementation.operands.push_back(
        {contract.role_of(index), OperandAccess{format.access}, OperandKind{format.kind},
         DType{format.dtype},
         kernel.on_device() ? DataLocation::CudaDevice : DataLocation::PageableHost,
         StorageFormat::Dense,
         !is_complex                      ? ComplexLayout::None
         : (format.flags & HF_SPLIT) != 0 ? ComplexLayout::Split
                                          : ComplexLayout::Interleaved,
         packed_matrix ? std::optional(MatrixLayout{format.layout}) : std::nullopt,
         sdk::is_floating_dtype(format.dtype) ? DType{compute} : DType::None});
  }
  if (kernel.declared.algorithm != nullptr) {
    implementation.numerics = numerics_of(kernel);
  }
  return implementation;
}

AttributeDescription describe_attribute(const hf_attribute& attribute) {
  return {attribute.name, detail::to_attribute(attribute, attribute.default_value).value};
}

}  // namespace

OperationDescription Context::describe(const OperationId& id) const {
  const detail::OperationEntry& entry = operation(id).entry();
  const Contract& contract = *entry.contract;
  OperationDescription description{
      id, {}, {}, provenance_of(*contract.owner), {}, numerics_of(contract)};
  description.internal = (contract.declared.flags & HF_INTERNAL) != 0;
  description.widens_halves = (contract.declared.flags & HF_WIDEN_HALVES) != 0;
  for (const detail::OperandContract& operand : contract.operands) {
    const detail::ViewContract& view = contract.views[operand.first_view];
    description.operands.push_back({contract.role_of(description.operands.size()),
                                    OperandAccess{operand.access}, OperandKind{operand.kind},
                                    operand.name, operand.view_count > 1 ? 2 : view.rank,
                                    view.dtype_rule, view.optional_axes});
  }
  std::ranges::transform(contract.attributes, std::back_inserter(description.attributes),
                         describe_attribute);
  for (const Kernel* kernel : entry.kernels) {
    description.implementations.push_back(describe_kernel(*kernel));
  }
  return description;
}

}  // namespace hyperfold
