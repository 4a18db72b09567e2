// The matrix exponential by scaling and squaring a diagonal Padé approximant. The scaling follows
// the norms of powers of A, which for a non-normal matrix can be far below the powers of its norm:
// each needless squaring would double the error. For a triangle, two diagonals of every square are
// known in closed form, so no scaling is too much for them.
#include "operations.hpp"

namespace operations {
namespace {

struct Approximant {
  int degree;
  /// Up to this norm, its backward error is below the unit roundoff.
  double reach;
};
constexpr Approximant single_precision{7, 3.9257};
constexpr Approximant double_precision_small{7, 0.9504};
constexpr Approximant double_precision{13, 4.25};

/// The numerator's coefficients, from the constant 1 upwards.
std::array<double, 14> coefficients(int degree) {
  std::array<double, 14> b{1};
  for (int j = 1; j <= degree; ++j) {
    b[j] = b[j - 1] * (degree - j + 1) / (j * (2 * degree - j + 1));
  }
  return b;
}

int halvings_to(double limit, double size) {
  return size <= limit ? 0 : static_cast<int>(std::ceil(std::log2(size / limit)));
}

class Exponential {
 public:
  explicit Exponential(Composer& composer)
      : c_(composer),
        a_(composer[0]),
        out_(composer[1]),
        n_(a_.rows()),
        single_(real_dtype(composer.dtype()) == HF_FLOAT32) {}

  void compute() {
    scaled_ = a_;
    norm_ = norm_of(a_);
    if (std::isinf(norm_)) {
      // Perhaps only the sum of a row has overflowed.
      halve(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(n_))) + 1);
      norm_ = norm_of(scaled_);
    }
    if (!std::isfinite(norm_)) {
      c_.run(op("fill"), {out_}, {real_value(not_a_number<double>)});
      return;
    }
    find_structure();
    if (diagonal_) {
      c_.run(op("fill"), {out_}, {real_value(0)});
      correct(out_, 0);
      return;
    }
    approximant_ = single_                                 ? single_precision
                   : norm_ <= double_precision_small.reach ? double_precision_small
                                                           : double_precision;
    powers_ = c_.temporary({4, n_, n_});
    take_powers();
    if (norm_ > approximant_.reach) {
      scale_down();
    }

    // Results alternate between two buffers, such that the last lands in the output.
    const std::array buffers{out_, c_.temporary({n_, n_})};
    approximate(buffers[squarings_ % 2]);
    for (int left = squarings_; left > 0; --left) {
      correct(buffers[left % 2], left);
      c_.run(op("matmul"), {buffers[left % 2], buffers[left % 2], buffers[(left - 1) % 2]});
    }
    correct(out_, 0);
  }

 private:
  /// A rehearsal assumes a norm that needs every step.
  double norm_of(const View& a) { return c_.read(mixed_norm(c_, a, 1, infinity<double>), 100); }

  /// Makes a lower triangle an upper one, whose zeros elimination keeps exact: it never pivots.
  void find_structure() {
    const View lower = real_temporary(c_, {});
    const View upper = real_temporary(c_, {});
    c_.run(op("bandwidth"), {a_, lower, upper});
    const bool zero_below = c_.read(lower, 0) == 0;
    const bool zero_above = c_.read(upper, 1) == 0;
    diagonal_ = zero_below && zero_above;
    triangular_ = zero_below || zero_above;
    if (zero_above && !zero_below) {
      for (View* view : {&a_, &scaled_, &out_}) {
        *view = view->transposed();
      }
    }
  }

  /// `x` approximates the exponential of A / 2^halvings.
  void correct(const View& x, int halvings) {
    if (triangular_) {
      c_.run(op("correct_exponential"), {a_, x}, {integer_value(-halvings)});
    }
  }

  /// Halves the scaled matrix `count` more times, each of which a squaring will undo.
  void halve(int count) {
    const View factor = c_.constant(std::ldexp(1.0, -count), real_dtype(c_.dtype()));
    const View larger = std::exchange(scaled_, c_.temporary({n_, n_}));
    c_.run(op("scale"), {larger, factor.with_axis(0).with_axis(0), scaled_});
    norm_ = std::ldexp(norm_, -count);
    squarings_ += count;
  }

  /// I, A², A⁴ and A⁶.
  void take_powers() {
    c_.run(op("eye"), {powers_[0]});
    c_.run(op("matmul"), {scaled_, scaled_, powers_[1]});
    c_.run(op("matmul"), {powers_[1], powers_[1], powers_[2]});
    c_.run(op("matmul"), {powers_[2], powers_[1], powers_[3]});
  }

  /// How fast the powers grow. Halves the matrix until they are finite, in steps so short that the
  /// sixth power, having overflowed, stays above 1.
  double growth_of_powers() {
    while (true) {
      const double fourth = norm_of(powers_[2]);
      const double sixth = norm_of(powers_[3]);
      if (std::isfinite(fourth) && std::isfinite(sixth)) {
        return std::max(std::pow(fourth, 1.0 / 4), std::pow(sixth, 1.0 / 6));
      }
      halve(single_ ? 20 : 168);
      take_powers();
    }
  }

  /// Brings the scaled matrix and its powers within the approximant's reach.
  void scale_down() {
    const int least = halvings_to(approximant_.reach, growth_of_powers());
    const int most = halvings_to(approximant_.reach, norm_);
    const int count = least >= most ? most : std::clamp(halvings_against_rounding(), least, most);
    if (count == 0) {
      return;
    }
    halve(count);
    const std::array factors{1.0, std::ldexp(1.0, -2 * count), std::ldexp(1.0, -4 * count),
                             std::ldexp(1.0, -6 * count)};
    if (factors[3] < (single_ ? tiny<float> : tiny<double>)) {
      take_powers();
    } else {
      const View column = c_.constants(factors, real_dtype(c_.dtype())).with_axis(1).with_axis(1);
      const View unscaled = std::exchange(powers_, c_.temporary({4, n_, n_}));
      c_.run(op("scale"), {unscaled, column, powers_});
    }
  }

  /// Powers may be small only through cancellation, which rounding errors do not share. So the
  /// series' first neglected term must also be negligible for |A|.
  int halvings_against_rounding() {
    const View magnitudes = real_temporary(c_, {n_, n_});
    const View scaled = c_.temporary({n_, n_}, HF_FLOAT64);
    const View rows = c_.temporary({2, n_, 1}, HF_FLOAT64);
    c_.run(op("norm"), {scaled_.with_axis(2), magnitudes}, {real_value(1)});
    c_.run(op("scale"),
           {magnitudes, c_.constant(1 / norm_, HF_FLOAT64).with_axis(0).with_axis(0), scaled});
    c_.run(op("fill"), {rows[0]}, {real_value(1)});
    const int m = approximant_.degree;
    for (int step = 0; step <= 2 * m; ++step) {
      c_.run(op("matmul"), {scaled, rows[step % 2], rows[1 - step % 2]});
    }
    const double last = coefficients(m)[m];
    const double term = last * last / (2 * m + 1) * norm_of(rows[1]);
    return halvings_to(1, norm_ * std::pow(term / (single_ ? 0x1p-24 : 0x1p-53), 0.5 / m));
  }

  /// With U the odd terms and V the even ones, the approximant is (V − U)⁻¹ (V + U).
  void approximate(const View& result) {
    const std::array<double, 14> b = coefficients(approximant_.degree);
    const std::array weights{b[1], b[3], b[5],  b[7],  b[0], b[2], b[4],  b[6],
                             0.0,  b[9], b[11], b[13], 0.0,  b[8], b[10], b[12]};
    const Index count = approximant_.degree == 7 ? 2 : 4;
    const auto as_rows = [this](const View& stack) {
      return stack.restrided({stack.extents[0], n_ * n_}, {n_ * n_, 1});
    };
    View sums = c_.temporary({count, n_, n_});
    c_.run(op("matmul"), {c_.constants(weights, c_.dtype()).restrided({count, 4}, {4, 1}),
                          as_rows(powers_), as_rows(sums)});
    View spare = powers_.slice(0, 2);
    if (count == 4) {
      // The terms above degree 7 share a factor of A⁶.
      c_.run(op("matmul"), {powers_[3].with_axis(0), sums.slice(2, 2), spare});
      c_.run(op("add"), {sums.slice(0, 2), spare, sums.slice(2, 2)});
      sums = sums.slice(2, 2);
    }
    const View odd = powers_[2];
    c_.run(op("matmul"), {scaled_, sums[0], odd});
    c_.run(op("subtract"), {sums[1], odd, spare[0]});
    c_.run(op("add"), {sums[1], odd, spare[1]});
    c_.run(op("solve"), {spare[0], spare[1], result});
  }

  Composer& c_;
  View a_;
  View out_;
  Index n_;
  bool single_;
  bool triangular_ = false;
  bool diagonal_ = false;
  /// A / 2^squarings, its norm and its powers.
  View scaled_{};
  double norm_ = 0;
  View powers_{};
  int squarings_ = 0;
  Approximant approximant_{};
};

}  // namespace

void add_exponential(Registry& registry) {
  compose(
      registry,
      {.operation = "hyperfold.expm",
       .operands = {square, square_result},
       .requirements =
           {assumed(HF_REQUIRE_FINITE, HF_FOR_DEFINED_RESULT,
                    "Otherwise every element of the result is NaN."),
            checked(
                HF_REQUIRE_NONSINGULAR,
                "Of the approximant's denominator only, which rounding alone can make singular.")}},
      {[](Composer& c) { Exponential(c).compute(); }, false},
      {"Pade scaling and squaring", "8*n^3", "15*n^2", HF_CONDITIONALLY_STABLE, HF_ORDER_UNKNOWN,
       HF_PRECISION_NATIVE,
       "Each doubling of the norm adds one product. Squaring can amplify errors for a very "
       "non-normal matrix."});

  registry.add_contract({
      .operation = "hyperfold.bandwidth",
      .operands = {square, output("lower", HF_SCALAR, nullptr, HF_RULE_REAL),
                   output("upper", HF_SCALAR, nullptr, HF_RULE_REAL)},
      .note = "How far below and above the diagonal there is an element that is not zero.",
  });
  hf_operand approximation = output("x", HF_MATRIX, "n,n");
  approximation.access = HF_READ_WRITE;
  registry.add_contract({
      .operation = "hyperfold.correct_exponential",
      .operands = {square, approximation},
      .attributes = {integer_attribute("exponent")},
      .note =
          "For an upper triangular a, sets x to exp(2^exponent a) below the diagonal, on it and "
          "just above it. The rest of x is kept.",
  });
}

}  // namespace operations
