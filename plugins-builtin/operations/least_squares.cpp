// Least squares and the pseudoinverse, through the SVD.
#include "operations.hpp"

namespace operations {
namespace {

void check_cutoff(hf_view*, const hf_value* attributes) {
  if (std::isnan(attributes[0].real)) {
    refuse("rcond is NaN; expected a number");
  }
}

void infer_lstsq(hf_view* views, const hf_value* attributes) {
  check_cutoff(views, attributes);
  views[5].extents[0] = std::min(views[0].extents[0], views[0].extents[1]);
}

/// A⁺ = V diag(1 / divisors) Uᴴ, where a discarded singular value's divisor is infinite.
struct TruncatedSvd {
  View u;
  View vh;
  View divisors;
  /// 1 if nothing was discarded, and otherwise NaN.
  View full_rank;

  TruncatedSvd(Composer& c, const View& values, const View& rank) {
    const Index m = c[0].rows();
    const Index n = c[0].columns();
    const Index k = std::min(m, n);
    const double rounding = real_dtype(c.dtype()) == HF_FLOAT32 ? epsilon<float> : epsilon<double>;
    const double cutoff =
        c.call().real(0) >= 0 ? c.call().real(0) : rounding * static_cast<double>(std::max(m, n));
    u = c.temporary({m, k});
    vh = c.temporary({k, n});
    divisors = real_temporary(c, {k});
    full_rank = real_temporary(c, {});
    c.run(op("svd"), {c[0], u, values, vh}, {integer_value(0)});
    c.run(op("truncate_spectrum"), {values, divisors, rank, full_rank}, {real_value(cutoff)});
  }

  /// `out` = V diag(1 / divisors) `projected`
  void finish(Composer& c, const View& projected, const View& out) const {
    const View divided = c.temporary({projected.rows(), projected.columns()});
    c.run(op("divide"), {projected, divisors.with_axis(1), divided});
    c.run(op("matmul"), {vh.adjoint(), divided, out});
  }
};

void pinv(Composer& c) {
  const View values = real_temporary(c, {std::min(c[0].rows(), c[0].columns())});
  const TruncatedSvd svd(c, values, c.temporary({}, HF_INT64));
  svd.finish(c, svd.u.adjoint(), c[1]);
}

void lstsq(Composer& c) {
  const View a = c[0];
  const View b = c[1];
  const TruncatedSvd svd(c, c[5], c[4]);
  const View projected = c.temporary({svd.u.columns(), b.columns()});
  c.run(op("matmul"), {svd.u.adjoint(), b, projected});
  svd.finish(c, projected, c[2]);

  if (a.rows() <= a.columns()) {
    c.run(op("fill"), {c[3]}, {real_value(not_a_number<double>)});
    return;
  }
  const View work = c.temporary({2, b.rows(), b.columns()});
  const View norms = real_temporary(c, {2, b.columns()});
  c.run(op("matmul"), {svd.u, projected, work[0]});
  c.run(op("subtract"), {b, work[0], work[1]});
  c.run(op("norm"), {work[1].transposed(), norms[0]});
  c.run(op("multiply"), {norms[0], svd.full_rank.with_axis(0), norms[1]});
  c.run(op("multiply"), {norms[0], norms[1], c[3]});
}

}  // namespace

void add_least_squares(Registry& registry) {
  constexpr hf_attribute rcond = real_attribute("rcond", -1);
  constexpr hf_operand rank = output("rank", HF_SCALAR, nullptr, HF_RULE_INT64);
  compose(registry,
          {.operation = "hyperfold.lstsq",
           .operands = {rectangle, input("b", HF_MATRIX, "m,r?"), output("x", HF_MATRIX, "n,r?"),
                        output("residuals", HF_VECTOR, "r", HF_RULE_REAL), rank,
                        output("s", HF_VECTOR, "k", HF_RULE_REAL)},
           .attributes = {rcond},
           .infer = infer_lstsq,
           .shape_hint = right_side_hint,
           .requirements = {finite},
           .note = "The solution of least norm. Singular values up to rcond times the largest "
                   "count as zero; a negative "
                   "rcond means max(m, n) eps. Residuals are NaN unless m > n and the rank is n."},
          {lstsq},
          {"truncated SVD", "m*n*(6*min(m, n) + 3*r)", "(m + n + 2*r)*min(m, n) + 2*m*r",
           HF_BACKWARD_STABLE});
  compose(registry,
          {.operation = "hyperfold.pinv",
           .operands = {rectangle, output("out", HF_MATRIX, "n,m")},
           .attributes = {rcond},
           .infer = check_cutoff,
           .requirements = {finite},
           .note = "Singular values up to rcond times the largest count as zero; a negative rcond "
                   "means max(m, n) eps."},
          {pinv},
          {"truncated SVD", "7*m*n*min(m, n)", "(2*m + n)*min(m, n)", HF_CONDITIONALLY_STABLE});
  registry.add_contract({
      .operation = "hyperfold.truncate_spectrum",
      .operands = {input("s", HF_VECTOR, "k", HF_RULE_REAL),
                   output("divisors", HF_VECTOR, "k", HF_RULE_REAL), rank,
                   output("full_rank", HF_SCALAR, nullptr, HF_RULE_REAL)},
      .attributes = {real_attribute("rcond")},
      .note = "Of descending singular values, replaces those up to rcond times the first by "
              "infinity, and counts "
              "the others. full_rank is 1 if none was replaced, and otherwise NaN.",
  });
}

}  // namespace operations
