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

/// For contracts whose last attribute, number `Position`, is `hermitian`.
template <int Position>
void check_hermitian(hf_view* views, const hf_value* attributes) {
  const Index* extents = views[0].extents;
  if (attributes[Position].integer != 0 && extents[0] != extents[1]) {
    refuse("a is ", extents[0], "x", extents[1], "; expected a square matrix, as it is hermitian");
  }
}

void check_pinv(hf_view* views, const hf_value* attributes) {
  check_cutoff(views, attributes);
  check_hermitian<1>(views, attributes);
}

/// The first attribute, with its default filled in.
View cutoff_of(Composer& c) {
  const hf_dtype real = real_dtype(c.dtype());
  const double rounding = real == HF_FLOAT32 ? epsilon<float> : epsilon<double>;
  const double fallback = rounding * static_cast<double>(std::max(c[0].rows(), c[0].columns()));
  return c.constant(c.call().real(0) >= 0 ? c.call().real(0) : fallback, real);
}

View everywhere(const View& scalar) { return scalar.with_axis(0).with_axis(0); }

/// (scale A)⁺ = V diag(1 / divisors) Uᴴ, where a discarded singular value's divisor is infinite.
/// Unscaled, the largest singular value of a finite matrix could overflow and take all with it.
struct TruncatedSvd {
  View scale;
  View u;
  View values;
  View vh;
  View divisors;
  /// 1 if nothing was discarded, and otherwise NaN.
  View full_rank;

  TruncatedSvd(Composer& c, const View& a, const View& cutoff, const View& rank) {
    const Index m = a.rows();
    const Index n = a.columns();
    const Index k = std::min(m, n);
    const View scaled = c.temporary({m, n});
    scale = real_temporary(c, {});
    u = c.temporary({m, k});
    values = real_temporary(c, {k});
    vh = c.temporary({k, n});
    divisors = real_temporary(c, {k});
    full_rank = real_temporary(c, {});
    c.run(op("safe_scale"), {a, scale});
    c.run(op("scale"), {a, everywhere(scale), scaled});
    c.run(op("svd"), {scaled, u, values, vh}, {integer_value(0)});
    c.run(op("truncate_spectrum"), {values, cutoff, divisors, rank, full_rank});
  }

  /// `out` = V diag(1 / divisors) `projected`, times `factors` element by element.
  void finish(Composer& c, const View& projected, const View& factors, const View& out) const {
    const View divided = c.temporary({projected.rows(), projected.columns()});
    const View product = c.temporary({out.rows(), out.columns()});
    c.run(op("divide"), {projected, divisors.with_axis(1), divided});
    c.run(op("matmul"), {vh.adjoint(), divided, product});
    c.run(op("scale"), {product, factors, out});
  }
};

void pinv(Composer& c, const View& cutoff, bool is_hermitian, const View& out) {
  const TruncatedSvd svd(c, is_hermitian ? mirrored(c, c[0]) : c[0], cutoff,
                         c.temporary({}, HF_INT64));
  svd.finish(c, svd.u.adjoint(), everywhere(svd.scale), out);
}

void lstsq(Composer& c) {
  const View a = c[0];
  const Index count = c[1].columns();
  const TruncatedSvd svd(c, a, cutoff_of(c), c[4]);
  c.run(op("divide"), {svd.values, svd.scale.with_axis(0), c[5]});

  // Each right-hand side is a problem of its own, with its own scale.
  const View b = c.temporary({a.rows(), count});
  const View scales = real_temporary(c, {count});
  const View ratios = real_temporary(c, {count});
  c.run(op("safe_scale"), {c[1].transposed().with_axis(1), scales});
  c.run(op("scale"), {c[1], scales.with_axis(0), b});
  c.run(op("divide"), {svd.scale.with_axis(0), scales, ratios});

  const View projected = c.temporary({svd.u.columns(), count});
  c.run(op("matmul"), {svd.u.adjoint(), b, projected});
  svd.finish(c, projected, ratios.with_axis(0), c[2]);

  if (a.rows() <= a.columns()) {
    c.run(op("fill"), {c[3]}, {real_value(not_a_number<double>)});
    return;
  }
  const View work = c.temporary({2, a.rows(), count});
  const View norms = real_temporary(c, {2, count});
  c.run(op("matmul"), {svd.u, projected, work[0]});
  c.run(op("subtract"), {b, work[0], work[1]});
  c.run(op("norm"), {work[1].transposed(), norms[1]});
  c.run(op("divide"), {norms[1], scales, norms[0]});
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
           .shape_hint =
               "expected as many rows in b as in a (for a stack of vectors pass b[..., None])",
           .requirements = {finite},
           .note = "The solution of least norm. Singular values up to rcond times the largest "
                   "count as zero; a negative "
                   "rcond means max(m, n) eps. Residuals are NaN unless m > n and the rank is n."},
          {lstsq},
          {"truncated SVD", "m*n*(6*min(m, n) + 3*r)",
           "m*n + (m + n + 2*r)*min(m, n) + (3*m + n)*r", HF_BACKWARD_STABLE});

  constexpr hf_operand inverse = output("out", HF_MATRIX, "n,m");
  constexpr hf_operand cutoff = input("rcond", HF_SCALAR, nullptr, HF_RULE_REAL);
  constexpr hf_attribute lower_only = integer_attribute("hermitian");
  const Algorithm truncated{"truncated SVD", "7*m*n*min(m, n)", "2*m*n + (2*m + n)*min(m, n)",
                            HF_CONDITIONALLY_STABLE};
  compose(registry,
          {.operation = "hyperfold.pinv",
           .operands = {rectangle, inverse},
           .attributes = {rcond, lower_only},
           .infer = check_pinv,
           .requirements = {finite},
           .note = "Singular values up to rcond times the largest count as zero; a negative rcond "
                   "means max(m, n) eps. With hermitian, only the lower triangle is read."},
          {[](Composer& c) { pinv(c, cutoff_of(c), c.call().flag(1), c[1]); }}, truncated);
  compose(registry,
          {.operation = "hyperfold.pinv_each",
           .operands = {rectangle, cutoff, inverse},
           .attributes = {lower_only},
           .infer = check_hermitian<0>,
           .requirements = {finite},
           .note = "pinv, with an rcond of 0 or more for each matrix."},
          {[](Composer& c) { pinv(c, c[1], c.call().flag(0), c[2]); }}, truncated);

  registry.add_contract({
      .operation = "hyperfold.truncate_spectrum",
      .operands = {input("s", HF_VECTOR, "k", HF_RULE_REAL), cutoff,
                   output("divisors", HF_VECTOR, "k", HF_RULE_REAL), rank,
                   output("full_rank", HF_SCALAR, nullptr, HF_RULE_REAL)},
      .note = "Of descending singular values, replaces those up to rcond times the first by "
              "infinity, and counts the others. full_rank is 1 if none was replaced, and "
              "otherwise NaN.",
  });
  registry.add_contract({
      .operation = "hyperfold.safe_scale",
      .operands = {rectangle, real_result},
      .note = "With L = 2^63 in single precision and 2^511 in double: 1/L if a real or imaginary "
              "part exceeds L in magnitude, L if all are below 1/L, and otherwise 1.",
  });
}

}  // namespace operations
