// Least squares, the pseudoinverse and the rank, through the SVD. Fits are often ill conditioned,
// so all their arithmetic is in double precision.
#include <optional>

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

template <int Position>
void check_both(hf_view* views, const hf_value* attributes) {
  check_cutoff(views, attributes);
  check_hermitian<Position>(views, attributes);
}

/// The first attribute, unless it asks for the default.
std::optional<View> given_cutoff(Composer& c) {
  const double rcond = c.call().real(0);
  return rcond >= 0 ? std::optional(c.constant(rcond, HF_FLOAT64)) : std::nullopt;
}

/// (scale A)⁺ = V diag(1 / divisors) Uᴴ, where a discarded singular value's divisor is infinite.
/// Unscaled, the largest singular value of a finite matrix could overflow and take all with it.
struct TruncatedSvd {
  View scale;
  /// Whether the scale of any item of the piece is not 1.
  bool is_scaled;
  View u;
  View values;
  View vh;
  View divisors;
  /// 1 if nothing was discarded, and otherwise NaN.
  View full_rank;

  /// If `a` is the R of another matrix, `original_rows` are that one's. Without `needs_vectors`,
  /// `u` and `vh` may be left unset.
  TruncatedSvd(Composer& c, const View& a, const std::optional<View>& cutoff, const View& rank,
               Index original_rows = 0, bool needs_vectors = true) {
    const Index m = a.rows();
    const Index n = a.columns();
    const Index k = std::min(m, n);
    // The SVD needs a copy. If there is no room, fail now and not after reading the whole matrix.
    c.in_scope([&] { wide(c, {m, n}); });
    scale = c.temporary({}, real_dtype(a.dtype));
    values = wide_reals(c, {k});
    divisors = wide_reals(c, {k});
    full_rank = wide_reals(c, {});
    c.run(op<"safe_scale">, {a, scale});
    const View is_not_one = c.temporary({}, HF_BOOL);
    const View excess = c.temporary({}, scale.dtype);
    c.run(op<"subtract">, {scale, c.constant(1, scale.dtype), excess});
    c.copy(excess, is_not_one);
    is_scaled = c.any(is_not_one, true);
    const View scaled = is_scaled ? wide(c, {m, n}) : in_double(c, a);
    if (is_scaled) {
      c.run(op<"scale">, {a, everywhere(widened(c, scale)), scaled});
    }
    const bool values_decide = cutoff.has_value() || real_dtype(c.dtype()) == HF_FLOAT64 || k == 0;
    if (needs_vectors || (!values_decide && m != n)) {
      u = wide(c, {m, k});
      vh = wide(c, {k, n});
      c.run(op<"svd">, {scaled, u, values, vh}, {integer_value(0)});
    } else {
      c.run(op<"svdvals">, {scaled, values});
    }

    const auto truncate = [&](const View& spectrum, const View& ratio) {
      c.run(op<"truncate_spectrum">, {spectrum, ratio, divisors, rank, full_rank});
    };
    // What rounding leaves of a zero. Long sums are pairwise, so it does not grow with the rows.
    const Index roundings = std::clamp<Index>(std::max({m, n, original_rows}), 4, 4 * k + 32);
    const View noise = c.constant(epsilon<double> * static_cast<double>(roundings), HF_FLOAT64);
    if (values_decide) {
      truncate(values, cutoff.value_or(noise));
      return;
    }
    // In single precision the data's own rounding is far above that, and decides the rank.
    const View judged = m > n                         ? equilibrated_values(c, vh)
                        : m < n && original_rows <= 0 ? equilibrated_values(c, u.transposed())
                                                      : values;
    truncate(judged, c.constant(4 * std::sqrt(k) * epsilon<float>, HF_FLOAT64));
    const View work = wide_reals(c, {2, k});
    c.run(op<"divide">, {judged, divisors, work[0]});
    c.run(op<"multiply">, {values, work[0], work[1]});
    truncate(work[1], noise);
  }

 private:
  /// The singular values once a tall matrix's columns, or a wide one's rows, have equal lengths.
  /// Rounding is relative to each, so their units should not count. `basis` is Vᴴ or Uᵀ.
  View equilibrated_values(Composer& c, const View& basis) const {
    const Index k = basis.rows();
    const View lines = wide(c, {2, k, k});
    const View lengths = wide_reals(c, {2, k});
    const View least = wide_reals(c, {2});
    c.run(op<"scale">, {basis, values.with_axis(1), lines[0]});
    c.run(op<"norm">, {lines[0].transposed(), lengths[0]});
    // A line of zeros has become rounding errors, which must not be magnified into data.
    c.run(op<"multiply">, {values[0], c.constant(epsilon<float>, HF_FLOAT64), least[0]});
    c.run(op<"add">, {least[0], c.constant(tiny<double>, HF_FLOAT64), least[1]});
    c.run(op<"add">, {lengths[0], least[1].with_axis(0), lengths[1]});
    c.run(op<"divide">, {lines[0], lengths[1].with_axis(0), lines[1]});
    c.run(op<"svdvals">, {lines[1], lengths[0]});
    return lengths[0];
  }
};

void pinv(Composer& c, const std::optional<View>& cutoff, bool is_hermitian, const View& out) {
  const TruncatedSvd svd(c, is_hermitian ? mirrored(c, c[0]) : c[0], cutoff,
                         c.temporary({}, HF_INT64));
  const View work = wide(c, {svd.vh.rows(), svd.vh.columns()});
  c.run(op<"divide">, {svd.vh, svd.divisors.with_axis(1), work});
  if (!svd.is_scaled) {
    run_into(c, op<"matmul">, work.adjoint(), svd.u.adjoint(), out);
    return;
  }
  // Scaling last keeps an element in range unless it is too large itself.
  run_into(c, op<"scale">, product(c, work.adjoint(), svd.u.adjoint()), everywhere(svd.scale), out);
}

/// The last two attributes are `absolute` and `hermitian`.
void matrix_rank(Composer& c, const std::optional<View>& cutoff, int first_flag, const View& rank) {
  const View a = c.call().flag(first_flag + 1) ? mirrored(c, c[0]) : c[0];
  const TruncatedSvd svd(c, a, cutoff, rank, 0, false);
  if (cutoff.has_value() && c.call().flag(first_flag)) {
    const View numbers = wide_reals(c, {2});
    const View exceeds = c.temporary({svd.values.extents[0]}, HF_BOOL);
    c.run(op<"multiply">, {widened(c, *cutoff), widened(c, svd.scale), numbers[0]});
    c.run(op<"less">, {numbers[0].with_axis(0), svd.values, exceeds});
    c.copy(exceeds, svd.divisors);
    c.run(op<"sum">, {svd.divisors, numbers[1]});
    c.copy(numbers[1], rank);
  }
}

/// Whether one matrix serves a stack of right-hand sides.
bool shares_matrix(const Call& call) {
  return call.view(0).batch_stride == 0 && call.view(1).batch_stride != 0;
}

/// Each piece factors a shared matrix again. That must be little beside the work on the piece's
/// right-hand sides, which take a few MiB at most.
Index grain_of_shared_matrix(const Call& call) {
  const Index sides = std::max<Index>(call.extent(1, 1), 1);
  const Index enough = 64 * std::max<Index>(call.extent(0, 1), 16) / sides;
  const Index fitting = (Index{1} << 20) / sides / std::max<Index>(call.extent(0, 0), 1);
  return shares_matrix(call) ? std::min(enough, std::max<Index>(fitting, 4)) : 1;
}

/// Fits each column of `given`, with its own scale.
void fit(Composer& c, const TruncatedSvd& svd, const View& given, const View& x,
         const View& residuals) {
  const Index m = given.rows();
  const Index count = given.columns();
  // In the order of the given elements, which for a stack of vectors is by columns.
  const auto like_given = [&](Index rows) {
    return given.strides[0] == 1 && count > 1 ? wide(c, {count, rows}).transposed()
                                              : wide(c, {rows, count});
  };
  const View b = like_given(m);
  const View own_scales = c.temporary({count}, real_dtype(given.dtype));
  const View ratios = wide_reals(c, {count});
  c.run(op<"safe_scale">, {given.transposed().with_axis(1), own_scales});
  const View scales = widened(c, own_scales);
  c.run(op<"scale">, {given, scales.with_axis(0), b});
  c.run(op<"divide">, {svd.scale.with_axis(0), scales, ratios});

  const View projected = product(c, svd.u.adjoint(), b);
  const View divided = wide(c, {projected.rows(), count});
  c.run(op<"divide">, {projected, svd.divisors.with_axis(1), divided});
  run_into(c, op<"scale">, product(c, svd.vh.adjoint(), divided), ratios.with_axis(0), x);

  if (m <= x.rows()) {
    c.run(op<"fill">, {residuals}, {real_value(not_a_number<double>)});
    return;
  }
  const View fitted = like_given(m);
  const View difference = like_given(m);
  const View norms = wide_reals(c, {2, count});
  c.run(op<"matmul">, {svd.u, projected, fitted});
  c.run(op<"subtract">, {b, fitted, difference});
  c.run(op<"norm">, {difference.transposed(), norms[1]});
  c.run(op<"divide">, {norms[1], scales, norms[0]});
  c.run(op<"multiply">, {norms[0], svd.full_rank.with_axis(0), norms[1]});
  run_into(c, op<"multiply">, norms[0], norms[1], residuals);
}

/// The R of (a b), which poses the same problem in few rows. It takes a slab of rows at a time, so
/// nothing as large as `a` is allocated. There is none if a number is not finite, or overflows.
std::optional<View> triangle_of_both(Composer& c) {
  const Index m = c[0].rows();
  const Index n = c[0].columns();
  const Index width = n + c[1].columns();
  constexpr Index slab_elements = 1 << 17;
  const Index count = std::max<Index>(1, m / std::max(64 * width, slab_elements / width));
  const View triangles = wide(c, {count * width, width});
  const View triangle = wide(c, {width, width});
  const View slab = wide(c, {width, divide_up(m, count)}).transposed();
  for (Index index = 0; index < count; ++index) {
    const Index top = index * m / count;
    const Index height = (index + 1) * m / count - top;
    c.copy(c[0].slice(top, height), slab.block(0, 0, height, n));
    c.copy(c[1].slice(top, height), slab.block(0, n, height, width - n));
    c.run(op<"qr_r">, {slab.slice(0, height), triangles.slice(index * width, width)});
  }
  c.run(op<"qr_r">, {triangles, triangle});
  return any_not_finite(c, triangle) ? std::nullopt : std::optional(triangle);
}

void lstsq(Composer& c) {
  View a = c[0];
  View b = c[1];
  Index original_rows = c.call().integer(1);
  const bool is_shared = shares_matrix(c.call());
  // With so many elements a piece has one item, whose values may therefore choose the method.
  const bool is_tall = a.rows() >= 4 * (a.columns() + b.columns()) &&
                       a.rows() * a.columns() >= 8192 && b.columns() <= a.columns() + 8;
  if (const auto both = is_tall && !is_shared ? triangle_of_both(c) : std::nullopt) {
    original_rows = std::max(original_rows, a.rows());
    b = both->block(0, a.columns(), both->rows(), b.columns());
    a = both->block(0, 0, both->rows(), a.columns());
  }
  const View rank = c.once_if(is_shared, [&] { return c.temporary({}, HF_INT64); });
  const TruncatedSvd svd = c.once_if(
      is_shared, [&] { return TruncatedSvd(c, a, given_cutoff(c), rank, original_rows); });
  c.copy(rank, c[4]);
  run_into(c, op<"divide">, svd.values, svd.scale.with_axis(0), c[5]);
  if (!is_shared || b.columns() >= c.call().batch_count()) {
    fit(c, svd, b, c[2], c[3]);
    return;
  }
  // The same column of every item's right-hand sides makes one matrix.
  const auto across = [&](const View& x) {
    View all = x.with_axis(x.rank, c.call().batch_count());
    all.strides[x.rank] = std::exchange(all.batch_stride, 0);
    return all;
  };
  c.once_if(true, [&] {
    for (Index j = 0; j < b.columns(); ++j) {
      c.in_scope([&] {
        fit(c, svd, across(b.transposed()[j]), across(c[2].transposed()[j]), across(c[3][j]));
      });
    }
  });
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
           .attributes = {rcond, integer_attribute("original_rows")},
           .infer = infer_lstsq,
           .shape_hint =
               "expected as many rows in b as in a (for a stack of vectors give b a last axis of "
               "length 1)",
           .requirements = {finite},
           .note = "The solution of least norm. Singular values up to rcond times the largest "
                   "count as zero; a negative "
                   "rcond drops those that rounding accounts for. Residuals are NaN unless m > n "
                   "and the rank is n. "
                   "If a is the R of a QR factorisation, give original_rows too."},
          {.body = lstsq, .grain = grain_of_shared_matrix},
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
           .infer = check_both<1>,
           .requirements = {finite},
           .note = "Singular values up to rcond times the largest count as zero; a negative rcond "
                   "drops those that rounding accounts for. With hermitian, only the lower "
                   "triangle is read."},
          {[](Composer& c) { pinv(c, given_cutoff(c), c.call().flag(1), c[1]); }}, truncated);
  compose(registry,
          {.operation = "hyperfold.pinv_each",
           .operands = {rectangle, cutoff, inverse},
           .attributes = {lower_only},
           .infer = check_hermitian<0>,
           .requirements = {finite},
           .note = "pinv, with an rcond of 0 or more for each matrix."},
          {[](Composer& c) { pinv(c, c[1], c.call().flag(0), c[2]); }}, truncated);

  constexpr hf_operand row_or_matrix = input("a", HF_MATRIX, "m?,n");
  constexpr hf_attribute absolute = integer_attribute("absolute");
  compose(registry,
          {.operation = "hyperfold.matrix_rank",
           .operands = {row_or_matrix, rank},
           .attributes = {rcond, absolute, lower_only},
           .infer = check_both<2>,
           .requirements = {finite},
           .note = "How many singular values pinv keeps, or with absolute, how many exceed rcond."},
          {[](Composer& c) { matrix_rank(c, given_cutoff(c), 1, c[1]); }}, truncated);
  compose(registry,
          {.operation = "hyperfold.matrix_rank_each",
           .operands = {row_or_matrix, cutoff, rank},
           .attributes = {absolute, lower_only},
           .infer = check_hermitian<1>,
           .requirements = {finite},
           .note = "matrix_rank, with an rcond of 0 or more for each matrix."},
          {[](Composer& c) { matrix_rank(c, c[1], 0, c[2]); }}, truncated);

  registry.add_contract({
      .operation = "hyperfold.truncate_spectrum",
      .operands = {input("s", HF_VECTOR, "k", HF_RULE_REAL), cutoff,
                   output("divisors", HF_VECTOR, "k", HF_RULE_REAL), rank,
                   output("full_rank", HF_SCALAR, nullptr, HF_RULE_REAL)},
      .flags = HF_INTERNAL,
      .note = "Of descending singular values, replaces those up to rcond times the first by "
              "infinity, and counts the others. full_rank is 1 if none was replaced, and "
              "otherwise NaN.",
  });
  registry.add_contract({
      .operation = "hyperfold.safe_scale",
      .operands = {rectangle, real_result},
      .flags = HF_INTERNAL,
      .note = "With L = 2^63 in single precision and 2^511 in double: 1/L if a real or imaginary "
              "part exceeds L in magnitude, L if all are below 1/L, and otherwise 1.",
  });
}

}  // namespace operations
