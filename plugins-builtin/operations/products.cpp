#include "operations.hpp"

namespace operations {
namespace {

void matvec(Composer& c) { c.run(op<"matmul">, {c[0], c[1].with_axis(1), c[2].with_axis(1)}); }

void sandwich(Composer& c) {
  const View left = c.temporary({c[0].rows(), c[0].columns()});
  c.run(op<"matmul">, {c[0], c[1], left});
  c.run(op<"matmul">, {left, c[0].adjoint(), c[2]});
}

void sandwich_add(Composer& c) {
  const View both = c.temporary({c[3].rows(), c[3].columns()});
  c.run(op<"sandwich">, {c[0], c[1], both});
  c.run(op<"add">, {both, c[2], c[3]});
}

void outer(Composer& c) { c.run(op<"multiply">, {c[0].with_axis(1), c[1].with_axis(0), c[2]}); }

void check_cross(hf_view* views, const hf_value*) {
  if (views[0].extents[0] != 3) {
    refuse("the vectors have ", views[0].extents[0], " elements; expected 3");
  }
}

void cross(Composer& c) {
  const View terms = c.temporary({2, 3});
  for (Index i = 0; i < 3; ++i) {
    c.run(op<"multiply">, {c[0][(i + 1) % 3], c[1][(i + 2) % 3], terms[0][i]});
    c.run(op<"multiply">, {c[0][(i + 2) % 3], c[1][(i + 1) % 3], terms[1][i]});
  }
  c.run(op<"subtract">, {terms[0], terms[1], c[2]});
}

void infer_kron(hf_view* views, const hf_value*) {
  for (const int axis : {0, 1}) {
    if (__builtin_mul_overflow(views[0].extents[axis], views[1].extents[axis],
                               &views[2].extents[axis])) {
      throw Failure(HF_OUT_OF_MEMORY, "the result's shape overflows 64 bits");
    }
  }
}

/// Seen with four axes, the result is a broadcast product.
void kron(Composer& c) {
  const View a = c[0];
  const View b = c[1];
  const Index* strides = c.call().view(2).strides;
  const View out =
      c[2].restrided({a.rows(), b.rows(), a.columns(), b.columns()},
                     {b.rows() * strides[0], strides[0], b.columns() * strides[1], strides[1]});
  c.run(op<"multiply">, {a.with_axis(1).with_axis(3), b.with_axis(0).with_axis(2), out});
}

void matrix_power(Composer& c) {
  const Index exponent = c.call().integer(0);
  const Index n = c[0].rows();
  if (exponent == 0) {
    c.run(op<"eye">, {c[1]});
    return;
  }
  View base = c[0];
  if (exponent < 0) {
    base = c.temporary({n, n});
    c.run(op<"inv">, {c[0], base});
  }
  const std::uint64_t bits = exponent < 0 ? -static_cast<std::uint64_t>(exponent) : exponent;
  int products = static_cast<int>(std::bit_width(bits)) + std::popcount(bits) - 2;
  if (products == 0) {
    c.copy(base, c[1]);
    return;
  }
  // Products alternate between two buffers, such that the last lands in the output.
  const std::array buffers{c[1], products > 1 ? c.temporary({n, n}) : c[1]};
  View power = base;
  const auto multiply_by = [&](const View& factor) {
    const View& target = buffers[--products % 2];
    c.run(op<"matmul">, {power, factor, target});
    power = target;
  };
  for (std::uint64_t bit = std::bit_floor(bits) / 2; bit > 0; bit /= 2) {
    multiply_by(power);
    if ((bits & bit) != 0) {
      multiply_by(base);
    }
  }
}

}  // namespace

void add_products(Registry& registry) {
  compose(registry,
          {.operation = "hyperfold.cross",
           .operands = {input("x1", HF_VECTOR, "n"), input("x2", HF_VECTOR, "n"),
                        output("out", HF_VECTOR, "n")},
           .infer = check_cross,
           .note = "n is 3."},
          {cross}, {"six products", "9", "6", HF_CONDITIONALLY_STABLE});
  registry.add_contract({
      .operation = "hyperfold.matmul",
      .operands = {input("a", HF_MATRIX, "m?,k"), input("b", HF_MATRIX, "k,n?"),
                   output("out", HF_MATRIX, "m?,n?")},
      .shape_hint = "expected as many rows in b as columns in a",
      .note = "An adjoint operand is a transposed and conjugated view of the original.",
  });
  compose(
      registry,
      {"hyperfold.matvec", {rectangle, input("x", HF_VECTOR, "n"), output("out", HF_VECTOR, "m")}},
      {matvec}, {"product with a column", "m*n", "0", HF_BACKWARD_STABLE});

  constexpr hf_operand filling = input("b", HF_MATRIX, "n,n");
  constexpr hf_operand sandwiched = output("out", HF_MATRIX, "m,m");
  compose(registry,
          {.operation = "hyperfold.sandwich",
           .operands = {rectangle, filling, sandwiched},
           .note = "A B A^H."},
          {sandwich}, {"two products", "m*n*(m + n)", "m*n", HF_CONDITIONALLY_STABLE});
  compose(registry,
          {.operation = "hyperfold.sandwich_add",
           .operands = {rectangle, filling, input("c", HF_MATRIX, "m,m"), sandwiched},
           .note = "A B A^H + C."},
          {sandwich_add}, {"sandwich, then add", "m*n*(m + n)", "m^2", HF_CONDITIONALLY_STABLE});

  compose(registry,
          {.operation = "hyperfold.outer",
           .operands = {input("x", HF_VECTOR, "m"), input("y", HF_VECTOR, "n"),
                        output("out", HF_MATRIX, "m,n")},
           .note = "Neither operand is conjugated."},
          {outer},
          {"broadcast product", "m*n", "0", HF_CONDITIONALLY_STABLE, HF_ORDER_NOT_APPLICABLE});
  compose(registry,
          {.operation = "hyperfold.kron",
           .operands = {input("a", HF_MATRIX, "m?,n"), input("b", HF_MATRIX, "p?,q"),
                        output("out", HF_MATRIX, "rows?,columns")},
           .infer = infer_kron,
           .note = "The result is m p by n q."},
          {kron},
          {"broadcast product", "m*n*p*q", "0", HF_CONDITIONALLY_STABLE, HF_ORDER_NOT_APPLICABLE});
  compose(registry,
          {.operation = "hyperfold.matrix_power",
           .operands = {square, square_result},
           .attributes = {integer_attribute("exponent", 1)},
           .requirements = {checked(HF_REQUIRE_NONSINGULAR, "Only for a negative exponent.")}},
          {matrix_power},
          {"repeated squaring", "n^3*(1 + log2(exponent))", "2*n^2", HF_CONDITIONALLY_STABLE});
}

}  // namespace operations
