// What Context::describe returns: operations and kernels as declared, without host conversions.
#pragma once

#include <hyperfold/operation_id.hpp>
#include <hyperfold/types.hpp>
#include <iosfwd>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace hyperfold {

enum class ExtensionKind : std::uint8_t { Builtin, Python, Native };
enum class StorageFormat : std::uint8_t { Dense, Sparse, Diagonal, Csr, Csc, Coo };
enum class ComplexLayout : std::uint8_t { None, Split, Interleaved };
enum class ShapeRelation : std::uint8_t { Equal, LessEqual, GreaterEqual, DivisibleBy };
enum class SymbolicOperator : std::uint8_t {
  Unknown,
  Constant,
  Symbol,
  OperandDimension,
  OperandValue,
  Add,
  Multiply,
  Power,
  Divide,
  Minimum,
  Maximum,
  Log2,
};

// These have the values of the ABI's constants.
enum class NumericalRequirementKind : std::uint32_t {
  Finite,
  Nonzero,
  Nonnegative,
  Positive,
  Nonsingular,
  Hermitian,
  Normal,
  PositiveDefinite,
  UniqueDominantEigenvalue,
};
enum class RequirementPurpose : std::uint32_t { Execution, DefinedResult, UniqueResult, Accuracy };
enum class RequirementEnforcement : std::uint32_t {
  CallerResponsibility,
  Checked,
  GuaranteedByOperand
};
enum class Stability : std::uint32_t {
  Unknown,
  Exact,
  BackwardStable,
  ConditionallyStable,
  NotGuaranteed
};
enum class PrecisionMode : std::uint32_t { Unknown, Exact, Native, Widened, Mixed };
enum class ReductionOrder : std::uint32_t {
  Unknown,
  NotApplicable,
  Sequential,
  Pairwise,
  ParallelTree,
  LibraryDefined
};

struct SymbolicExpression {
  SymbolicOperator op = SymbolicOperator::Unknown;
  std::vector<SymbolicExpression> operands{};
  /// A constant's value, or a dimension's core axis.
  Index integer = 0;
  /// A symbol's name: an attribute of the contract.
  std::string name{};
  OperandRole role = OperandRole::Input0;
};

struct ExtensionProvenance {
  ExtensionKind kind;
  std::string id;
  std::string version;
};

struct ShapeConstraint {
  SymbolicExpression left;
  ShapeRelation relation;
  SymbolicExpression right;
};

struct NumericalRequirement {
  NumericalRequirementKind kind;
  std::vector<OperandRole> roles;
  RequirementPurpose purpose;
  RequirementEnforcement enforcement;
  std::string note;
};

struct OperationNumerics {
  std::vector<ShapeConstraint> constraints;
  std::vector<NumericalRequirement> requirements;
  std::string note;
};

struct AlgorithmParameter {
  std::string name;
  std::variant<Index, double, std::string> value;
  std::string description;
};

struct ImplementationNumerics {
  std::string algorithm;
  Stability stability;
  SymbolicExpression work;
  SymbolicExpression auxiliary_space;
  PrecisionMode precision;
  /// None unless the kernel says that it sums, and does so in one dtype.
  DType accumulation_dtype;
  ReductionOrder reduction_order;
  std::vector<AlgorithmParameter> parameters;
  std::string note;
};

struct OperationOperandDescription {
  OperandRole role;
  OperandAccess access;
  OperandKind kind;
  std::string name;
  /// Core axes; 2 for an LU or eigen operand.
  int rank;
  /// One of the HF_RULE_*.
  std::uint32_t dtype_rule = HF_RULE_ANY;
  /// A bit for each core axis that may be left out.
  unsigned optional_axes = 0;
};

struct AttributeDescription {
  std::string name;
  std::variant<Index, double, std::vector<Index>> default_value;
};

struct ImplementationOperandDescription {
  OperandRole role;
  OperandAccess access;
  OperandKind kind;
  DType dtype;
  DataLocation location;
  StorageFormat storage_format;
  ComplexLayout complex_layout;
  /// Unset unless the operand is a matrix that must be packed.
  std::optional<MatrixLayout> matrix_layout;
  /// None for an operand that is not floating-point.
  DType compute_dtype;
};

struct OperationImplementation {
  BackendKind backend;
  std::vector<ImplementationOperandDescription> operands;
  ExtensionProvenance provenance;
  std::optional<ImplementationNumerics> numerics;
};

struct OperationDescription {
  OperationId id;
  std::vector<OperationOperandDescription> operands;
  std::vector<AttributeDescription> attributes;
  ExtensionProvenance provenance;
  /// In the order in which they are offered a call.
  std::vector<OperationImplementation> implementations;
  /// Unset if the contract says nothing about shapes or values.
  std::optional<OperationNumerics> numerics;
  /// See HF_INTERNAL.
  bool internal = false;
  /// See HF_WIDEN_HALVES.
  bool widens_halves = false;
};

/// A line for each operand, attribute and kernel.
std::ostream& operator<<(std::ostream& stream, const OperationDescription& description);

}  // namespace hyperfold
