// The matrix exponential by scaling and squaring a diagonal Padé approximant. The scaling follows
// the norms of powers of A, which for a non-normal matrix can be far below the powers of its norm:
// each needless squaring would double the error.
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
      : c_(composer), n_(composer[0].rows()), single_(real_dtype(composer.dtype()) == HF_FLOAT32) {}

  void compute() {
    const double norm = norm_of(c_[0]);
    if (!std::isfinite(norm)) {
      c_.run(op("fill"), {c_[1]}, {real_value(not_a_number<double>)});
      return;
    }
    approximant_ = single_                                ? single_precision
                   : norm <= double_precision_small.reach ? double_precision_small
                                                          : double_precision;
    powers_ = c_.temporary({4, n_, n_});
    take_powers(c_[0]);
    const int squarings = choose_squarings(norm);
    const View a = squarings == 0 ? c_[0] : scale_down(squarings);

    // Results alternate between two buffers, such that the last lands in the output.
    const std::array buffers{c_[1], c_.temporary({n_, n_})};
    approximate(a, buffers[squarings % 2]);
    for (int left = squarings; left > 0; --left) {
      c_.run(op("matmul"), {buffers[left % 2], buffers[left % 2], buffers[(left - 1) % 2]});
    }
  }

 private:
  /// A rehearsal assumes a norm that needs every step.
  double norm_of(const View& a) { return c_.read(mixed_norm(c_, a, 1, infinity<double>), 100); }

  /// I, A², A⁴ and A⁶.
  void take_powers(const View& a) {
    c_.run(op("eye"), {powers_[0]});
    c_.run(op("matmul"), {a, a, powers_[1]});
    c_.run(op("matmul"), {powers_[1], powers_[1], powers_[2]});
    c_.run(op("matmul"), {powers_[2], powers_[1], powers_[3]});
  }

  int choose_squarings(double norm) {
    const int most = halvings_to(approximant_.reach, norm);
    if (most == 0) {
      return 0;
    }
    const double fourth = norm_of(powers_[2]);
    const double sixth = norm_of(powers_[3]);
    powers_overflowed_ = !std::isfinite(fourth) || !std::isfinite(sixth);
    const int least = powers_overflowed_
                          ? most
                          : halvings_to(approximant_.reach, std::max(std::pow(fourth, 1.0 / 4),
                                                                     std::pow(sixth, 1.0 / 6)));
    return least >= most ? most : std::clamp(squarings_against_rounding(norm), least, most);
  }

  /// Powers may be small only through cancellation, which rounding errors do not share. So the
  /// series' first neglected term must also be negligible for |A|.
  int squarings_against_rounding(double norm) {
    const View magnitudes = real_temporary(c_, {n_, n_});
    const View scaled = c_.temporary({n_, n_}, HF_FLOAT64);
    const View rows = c_.temporary({2, n_, 1}, HF_FLOAT64);
    c_.run(op("norm"), {c_[0].with_axis(2), magnitudes}, {real_value(1)});
    c_.run(op("scale"),
           {magnitudes, c_.constant(1 / norm, HF_FLOAT64).with_axis(0).with_axis(0), scaled});
    c_.run(op("fill"), {rows[0]}, {real_value(1)});
    const int m = approximant_.degree;
    for (int step = 0; step <= 2 * m; ++step) {
      c_.run(op("matmul"), {scaled, rows[step % 2], rows[1 - step % 2]});
    }
    const double last = coefficients(m)[m];
    const double term = last * last / (2 * m + 1) * norm_of(rows[1]);
    return halvings_to(1, norm * std::pow(term / (single_ ? 0x1p-24 : 0x1p-53), 0.5 / m));
  }

  /// Returns A / 2^squarings, and makes the powers those of that.
  View scale_down(int squarings) {
    const hf_dtype real = real_dtype(c_.dtype());
    const double factor = std::ldexp(1.0, -squarings);
    const View a = c_.temporary({n_, n_});
    c_.run(op("scale"), {c_[0], c_.constant(factor, real).with_axis(0).with_axis(0), a});
    const std::array factors{1.0, std::pow(factor, 2), std::pow(factor, 4), std::pow(factor, 6)};
    if (powers_overflowed_ || factors[3] < (single_ ? tiny<float> : tiny<double>)) {
      take_powers(a);
    } else {
      const View unscaled = std::exchange(powers_, c_.temporary({4, n_, n_}));
      c_.run(op("scale"),
             {unscaled, c_.constants(factors, real).with_axis(1).with_axis(1), powers_});
    }
    return a;
  }

  /// With U the odd terms and V the even ones, the approximant is (V − U)⁻¹ (V + U).
  void approximate(const View& a, const View& result) {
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
    c_.run(op("matmul"), {a, sums[0], odd});
    c_.run(op("subtract"), {sums[1], odd, spare[0]});
    c_.run(op("add"), {sums[1], odd, spare[1]});

    // The two commute, so the transposed system serves as well. Elimination keeps the zeros of an
    // upper triangle exact, but pivoting would blur those of a lower one.
    if (n_ > 1 && c_.read(mixed_norm(c_, a[0].slice(1, n_ - 1).with_axis(0), 1, 1), 1) == 0) {
      c_.run(op("solve"), {spare[0].transposed(), spare[1].transposed(), result.transposed()});
    } else {
      c_.run(op("solve"), {spare[0], spare[1], result});
    }
  }

  Composer& c_;
  Index n_;
  bool single_;
  Approximant approximant_{};
  View powers_{};
  bool powers_overflowed_ = false;
};

}  // namespace

void add_exponential(Registry& registry) {
  compose(registry,
          {.operation = "hyperfold.expm",
           .operands = {square, square_result},
           .requirements = {assumed(HF_REQUIRE_FINITE, HF_FOR_DEFINED_RESULT,
                                    "Otherwise every element of the result is NaN.")}},
          {[](Composer& c) { Exponential(c).compute(); }, false},
          {"Pade scaling and squaring", "8*n^3", "15*n^2", HF_CONDITIONALLY_STABLE,
           HF_ORDER_UNKNOWN, HF_PRECISION_NATIVE,
           "Each doubling of the norm adds one product. Squaring can amplify errors for a very "
           "non-normal matrix."});
}

}  // namespace operations
