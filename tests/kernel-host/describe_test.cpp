#include "support.hpp"

namespace {

using sdk::concat;

/// In prefix notation, with "in0.1" for axis 1 of input 0.
std::string text_of(const SymbolicExpression& expression) {
  using enum SymbolicOperator;
  const auto role = static_cast<std::uint32_t>(expression.role);
  std::string text;
  switch (expression.op) {
    case Constant: return concat(expression.integer);
    case Symbol: return expression.name;
    case OperandDimension:
      return concat(role >> 31 != 0 ? "out" : "in", role & 0xff, ".", expression.integer);
    case Add: text = "(+"; break;
    case Multiply: text = "(*"; break;
    case Divide: text = "(/"; break;
    case Power: text = "(^"; break;
    case Minimum: text = "(min"; break;
    case Maximum: text = "(max"; break;
    case Log2: text = "(log2"; break;
    default: return "?";
  }
  for (const SymbolicExpression& operand : expression.operands) {
    text += concat(" ", text_of(operand));
  }
  return text + ")";
}

template <class T>
T present(const std::optional<T>& value) {
  if (!value) {
    throw std::logic_error("the record is missing");
  }
  return *value;
}

struct Planar {
  static void run(const sdk::Call&, sdk::Split<sdk::ColumnMajor<const float>>,
                  sdk::LU<const Complex64>, sdk::Vector<float>) {}
};

}  // namespace

TEST_CASE("describe reports all that a plug-in declared") {
  sdk::Registry registry = linked_plugin();
  registry.add_contract(
      {.operation = "test.planar@3",
       .operands = {sdk::input("a", HF_MATRIX, "m,n"), sdk::input("lu", HF_LU, "n"),
                    sdk::output("y", HF_VECTOR, "m", HF_RULE_REAL)},
       .attributes = {sdk::integer_attribute("steps", 4), sdk::real_attribute("shift", 0.5),
                      sdk::integers_attribute("axes")},
       .requirements = {sdk::requirement(HF_REQUIRE_FINITE, 0b101, HF_FOR_ACCURACY, HF_CHECKED,
                                         "finite")},
       .note = "a note"});
  registry.backend = HF_CPU_SIMD;
  registry.add_kernel<Planar>(
      "test.planar@3", {.name = "planes",
                        .work = "m*n^2/3 + log2(steps)",
                        .space = "min(m, max(dim(4, 0), 8))",
                        .stability = HF_BACKWARD_STABLE,
                        .reduction_order = HF_ORDER_PAIRWISE,
                        .parameters = {sdk::parameter("block", 64, "rows at a time"),
                                       {sizeof(hf_parameter), 0, "ratio", nullptr, nullptr, 0.25},
                                       {sizeof(hf_parameter), 0, "pivoting", nullptr, "rook", 0}}});
  const OperationDescription description = context_with(registry).describe("test.planar@3");

  CHECK(description.id == OperationId("test.planar", 3));
  CHECK(description.provenance.kind == ExtensionKind::Native);
  CHECK(description.provenance.id == "test");
  REQUIRE(description.operands.size() == 3);
  CHECK(description.operands[1].role == OperandRole::Input1);
  CHECK(description.operands[1].kind == OperandKind::LU);
  CHECK(description.operands[1].rank == 2);
  CHECK(description.operands[2].role == OperandRole::Output);
  CHECK(description.operands[2].access == OperandAccess::Write);
  CHECK(description.operands[2].name == "y");
  CHECK(std::get<Index>(description.attributes.at(0).default_value) == 4);
  CHECK(std::get<double>(description.attributes.at(1).default_value) == 0.5);
  CHECK(std::get<std::vector<Index>>(description.attributes.at(2).default_value).empty());

  const OperationNumerics contract = present(description.numerics);
  std::string constraints;
  for (const ShapeConstraint& constraint : contract.constraints) {
    CHECK(constraint.relation == ShapeRelation::Equal);
    constraints += concat(text_of(constraint.left), "=", text_of(constraint.right), " ");
  }
  CHECK(constraints == "in1.0=in0.1 in1.1=in0.1 out0.0=in0.0 ");
  CHECK(contract.note == "a note");
  const NumericalRequirement& requirement = contract.requirements.at(0);
  CHECK(requirement.roles == std::vector{OperandRole::Input0, OperandRole::Output});
  CHECK(requirement.purpose == RequirementPurpose::Accuracy);
  CHECK(requirement.enforcement == RequirementEnforcement::Checked);

  const OperationImplementation& kernel = description.implementations.at(0);
  CHECK(kernel.backend == BackendKind::CpuSimd);
  CHECK(kernel.operands.at(0).dtype == DType::Complex64);
  CHECK(kernel.operands.at(0).complex_layout == ComplexLayout::Split);
  CHECK(kernel.operands.at(0).matrix_layout == MatrixLayout::ColumnMajor);
  CHECK(kernel.operands.at(1).complex_layout == ComplexLayout::Interleaved);
  CHECK(kernel.operands.at(1).compute_dtype == DType::Complex64);
  CHECK(kernel.operands.at(2).complex_layout == ComplexLayout::None);
  CHECK(kernel.operands.at(2).compute_dtype == DType::Float32);
  CHECK_FALSE(kernel.operands.at(2).matrix_layout);

  const ImplementationNumerics algorithm = present(kernel.numerics);
  CHECK(algorithm.algorithm == "planes");
  CHECK(algorithm.stability == Stability::BackwardStable);
  CHECK(algorithm.reduction_order == ReductionOrder::Pairwise);
  CHECK(algorithm.accumulation_dtype == DType::Complex64);
  CHECK(text_of(algorithm.work) == "(+ (/ (* in0.0 (^ in0.1 2)) 3) (log2 steps))");
  CHECK(text_of(algorithm.auxiliary_space) == "(min in0.0 (max out0.0 8))");
  CHECK(std::get<Index>(algorithm.parameters.at(0).value) == 64);
  CHECK(std::get<double>(algorithm.parameters.at(1).value) == 0.25);
  CHECK(std::get<std::string>(algorithm.parameters.at(2).value) == "rook");
}

TEST_CASE("describe invents nothing for a plug-in that declared only kernels") {
  ContextBuilder builder;
  builder.load_plugin(TEST_PLUGINS "/none/sample.json");
  const OperationDescription description = std::move(builder).build().describe("sample.negate");
  CHECK(description.provenance.version == "1.2.3");
  CHECK_FALSE(description.numerics);
  CHECK_FALSE(description.implementations.at(0).numerics);
}

TEST_CASE("every built-in operation is described, with its kernels and their cost") {
  const Context context;
  for (const OperationId& id : context.operations()) {
    INFO(id.canonical());
    const OperationDescription description = context.describe(id);
    CHECK(description.provenance.kind == ExtensionKind::Builtin);
    CHECK(description.numerics);
    CHECK_FALSE(description.implementations.empty());
    for (const OperationImplementation& kernel : description.implementations) {
      INFO(kernel.provenance.id);
      CHECK(kernel.operands.size() == description.operands.size());
      CHECK_FALSE(text_of(present(kernel.numerics).work).contains('?'));
    }
  }
  check_error(ErrorKind::UnknownOperation, "did you mean \"hyperfold.matmul@1\"",
              [&] { context.describe("hyperfold.matmull"); });
}
