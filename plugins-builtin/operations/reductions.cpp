#include "operations.hpp"

namespace operations {
namespace {

void check_order(const char* name, double order, Index length) {
  if (std::isnan(order)) {
    refuse(name, " is NaN; expected a number");
  }
  if (order < 0 && length == 0) {
    refuse("a norm of negative order has no value for an empty axis");
  }
}

void check_norm(hf_view* views, const hf_value* attributes) {
  const hf_view& x = views[0];
  check_order("ord", attributes[0].real, std::min(x.extents[0], x.extents[x.rank - 1]));
}

/// Sets the result's dtype from an attribute, unless that is 0.
void override_dtype(hf_view& result, const hf_value& attribute) {
  if (attribute.integer == HF_NO_DTYPE) {
    return;
  }
  const auto dtype = static_cast<hf_dtype>(attribute.integer);
  if (dtype != attribute.integer || !is_floating_dtype(dtype)) {
    refuse("dtype is ", attribute.integer, "; expected 0 or a floating-point hf_dtype");
  }
  if (is_complex_dtype(result.dtype) && !is_complex_dtype(dtype)) {
    throw Failure(HF_INVALID_TYPE, "x is complex but dtype is real; expected a complex dtype");
  }
  result.dtype = dtype;
}

void infer_sum(hf_view* views, const hf_value* attributes) {
  override_dtype(views[1], attributes[0]);
}

void infer_norm(hf_view* views, const hf_value* attributes) {
  check_norm(views, attributes);
  override_dtype(views[1], attributes[1]);
}

void check_mixed_norm(hf_view* views, const hf_value* attributes) {
  check_order("inner", attributes[0].real, views[0].extents[1]);
  check_order("outer", attributes[1].real, views[0].extents[0]);
}

void check_tolerances(hf_view*, const hf_value* attributes) {
  if (!(attributes[0].real >= 0) || !(attributes[1].real >= 0)) {
    refuse("rtol or atol is negative or NaN; expected 0 or more");
  }
}

void trace(Composer& c) {
  const Index offset = c.call().integer(0);
  const View a = offset > 0 ? c[0].transposed() : c[0];
  const Index skipped = offset > 0 ? std::min(offset, a.rows()) : -std::max(offset, -a.rows());
  c.run(op<"sum">, {a.slice(skipped, a.rows() - skipped).diagonal(), c[1]});
}

void norm_of_row_norms(Composer& c) {
  View a = c[0];
  a.flags = 0;  // Conjugation changes no magnitude.
  // With equal orders it is a norm of all the elements, which one stride may walk.
  if (const double order = c.call().real(0); order == c.call().real(1) && order != 0) {
    const View b = a.strides[1] == 1 ? a : a.transposed();
    if (b.strides[0] == b.columns() * b.strides[1]) {
      c.run(op<"norm">, {b.restrided({b.rows() * b.columns()}, {b.strides[1]}), c[1]},
            {real_value(order)});
      return;
    }
  }
  const View rows = real_temporary(c, {a.rows()});
  c.run(op<"norm">, {a, rows}, {real_value(c.call().real(0))});
  c.run(op<"norm">, {rows, c[1]}, {real_value(c.call().real(1))});
}

void schatten_norm(Composer& c) {
  const View values = real_temporary(c, {std::min(c[0].rows(), c[0].columns())});
  c.run(op<"svdvals">, {c[0], values});
  c.run(op<"norm">, {values, c[1]}, {real_value(c.call().real(0))});
}

}  // namespace

void add_reductions(Registry& registry) {
  constexpr hf_operand x = input("x", HF_VECTOR, "n");
  constexpr hf_operand y = input("y", HF_VECTOR, "n");
  constexpr hf_attribute dtype = integer_attribute("dtype");
  registry.add_contract({
      .operation = "hyperfold.sum",
      .operands = {x, scalar_result},
      .attributes = {dtype},
      .infer = infer_sum,
      .note = "A dtype other than 0 is the result's hf_dtype, which the compute dtype must hold.",
  });
  registry.add_contract({.operation = "hyperfold.inner",
                         .operands = {x, y, scalar_result},
                         .note = "x is conjugated."});
  registry.add_contract({
      .operation = "hyperfold.norm",
      .operands = {x, real_result},
      .attributes = {real_attribute("ord", 2), dtype},
      .infer = infer_norm,
      .note = "Overflows or underflows only if the norm itself is out of range. Order 0 counts "
              "nonzeros. dtype is as for sum.",
  });
  registry.add_contract({
      .operation = "hyperfold.vector_equal",
      .operands = {x, y, verdict},
      .attributes = {real_attribute("rtol", 1e-5), real_attribute("atol", 1e-8)},
      .infer = check_tolerances,
      .note = "Whether |x - y| <= atol + rtol |y| throughout. Infinities must be equal, and NaN "
              "never is.",
  });
  compose(registry, {"hyperfold.trace", {rectangle, scalar_result}, {integer_attribute("offset")}},
          {trace}, {"sum of the diagonal", "16*min(m, n)", "0", HF_BACKWARD_STABLE});
  compose(registry,
          {.operation = "hyperfold.mixed_norm",
           .operands = {rectangle, real_result},
           .attributes = {real_attribute("inner", 2), real_attribute("outer", 2)},
           .infer = check_mixed_norm,
           .note = "The outer-norm of the rows' inner-norms: (2, 2) is Frobenius, (1, inf) the "
                   "largest row sum."},
          {norm_of_row_norms}, {"norm of row norms", "2*m*n", "m", HF_BACKWARD_STABLE});
  compose(registry,
          {.operation = "hyperfold.schatten_norm",
           .operands = {rectangle, real_result},
           .attributes = {real_attribute("ord", infinity<double>)},
           .infer = check_norm,
           .requirements = {finite},
           .note = "A norm of the singular values: order inf is the spectral norm, and 1 the "
                   "nuclear norm."},
          {schatten_norm},
          {"norm of singular values", "2*m*n*min(m, n)", "min(m, n)", HF_BACKWARD_STABLE});
}

}  // namespace operations
