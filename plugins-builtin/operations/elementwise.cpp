// Elementwise arithmetic, and the operations that only move elements.
#include "common/elementary.hpp"
#include "operations.hpp"

namespace operations {
namespace {

void eye(Composer& c) {
  c.run(op<"fill">, {c[0]}, {real_value(0)});
  c.run(op<"fill">, {c[0].diagonal()}, {real_value(1)});
}

void where(Composer& c) {
  c.copy(c[2], c[3]);
  c.run(op<"copy_where">, {c[1], c[0], c[3]});
}

void adjoint(Composer& c) { c.run(op<"transpose">, {c[0].conjugated(), c[1]}); }

View diagonal_at(const View& a, Index offset) {
  const Index top = offset < 0 ? std::min(-std::max(offset, -a.rows()), a.rows()) : 0;
  const Index left = std::clamp<Index>(offset, 0, a.columns());
  const Index size = std::min(a.rows() - top, a.columns() - left);
  return a.block(size > 0 ? top : 0, size > 0 ? left : 0, size, size).diagonal();
}

/// Scaling by one is exact, and has a tuned kernel on every backend.
void diagonal(Composer& c) {
  const View one = c.constant(1, real_dtype(c.dtype()));
  c.run(op<"scale">, {diagonal_at(c[0], c.call().integer(0)), one.with_axis(0), c[1]});
}

void infer_diagonal(hf_view* views, const hf_value* attributes) {
  View shape{views[0]};
  shape.data = nullptr;
  views[1].extents[0] = diagonal_at(shape, attributes[0].integer).extents[0];
}

}  // namespace

void add_elementwise(Registry& registry) {
  constexpr hf_operand x = input("x", HF_ARRAY);
  constexpr hf_operand y = input("y", HF_ARRAY);
  constexpr hf_operand out = output("out", HF_ARRAY);
  registry.add_contract({"hyperfold.add", {x, y, out}});
  registry.add_contract({"hyperfold.subtract", {x, y, out}});
  registry.add_contract({"hyperfold.multiply", {x, y, out}});
  registry.add_contract({
      .operation = "hyperfold.divide",
      .operands = {x, y, out},
      .requirements = {requirement(HF_REQUIRE_NONZERO, 2, HF_FOR_DEFINED_RESULT,
                                   HF_CALLER_RESPONSIBILITY,
                                   "A zero divisor gives infinity or NaN.")},
      .note = "A complex quotient overflows or underflows only if its own value is out of range.",
  });
  registry.add_contract({
      .operation = "hyperfold.scale",
      .operands = {x, input("alpha", HF_ARRAY), out},
      .note = "A real alpha scales the real and imaginary parts separately.",
  });
  registry.add_contract({
      .operation = "hyperfold.sqrt",
      .operands = {x, out},
      .requirements = {assumed(HF_REQUIRE_NONNEGATIVE, HF_FOR_DEFINED_RESULT,
                               "For real dtypes only: a negative number gives NaN.")},
      .note = "The principal root. On the negative axis, the sign of a zero imaginary part picks "
              "the side.",
  });
  registry.add_contract({"hyperfold.conjugate", {x, out}});
  common::for_each_elementary([&](common::Elementary function, const char* id) {
    std::vector operands{input("x", HF_ARRAY, nullptr, HF_RULE_REAL)};
    if (takes_two(function)) {
      operands.push_back(input("y", HF_ARRAY, nullptr, HF_RULE_REAL));
    }
    operands.push_back(
        output("out", HF_ARRAY, nullptr, compares(function) ? HF_RULE_BOOL : HF_RULE_REAL));
    registry.add_contract(
        {.operation = id, .operands = operands, .note = "For real numbers, as in NumPy or SciPy."});
  });
  constexpr hf_operand condition = input("condition", HF_ARRAY, nullptr, HF_RULE_BOOL);
  compose(registry, {"hyperfold.where", {condition, x, y, out}}, {where},
          common::exact("two copies", "2"));
  registry.add_contract({
      .operation = "hyperfold.copy_where",
      .operands = {input("x", HF_ARRAY, nullptr, HF_RULE_ANY),
                   condition,
                   {sizeof(hf_operand), HF_ARRAY, HF_READ_WRITE, HF_RULE_ANY, "out"}},
      .infer = [](hf_view* views, const hf_value*) { views[2].dtype = views[0].dtype; },
      .flags = HF_INTERNAL,
  });
  registry.add_contract({.operation = "hyperfold.fill",
                         .operands = {out},
                         .attributes = {real_attribute("value")},
                         .flags = HF_INTERNAL});

  constexpr hf_operand flipped = output("out", HF_MATRIX, "n,m");
  registry.add_contract({"hyperfold.transpose", {rectangle, flipped}});
  registry.add_contract({
      .operation = "hyperfold.mirror_lower",
      .operands = {square, square_result},
      .flags = HF_INTERNAL,
      .note =
          "The Hermitian matrix with the lower triangle of a, and the real part of its diagonal.",
  });
  compose(registry, {"hyperfold.adjoint", {rectangle, flipped}}, {adjoint},
          common::exact("conjugated transpose", "m*n"));
  compose(registry,
          {.operation = "hyperfold.diagonal",
           .operands = {input("x", HF_MATRIX, "m,n"), output("out", HF_VECTOR, "k")},
           .attributes = {integer_attribute("offset")},
           .infer = infer_diagonal,
           .note = "A positive offset is above the main diagonal."},
          {diagonal}, common::exact("strided copy", "k"));
  compose(registry, {"hyperfold.eye", {square_result}}, {eye}, common::exact("two fills", "n^2"));
}

}  // namespace operations
