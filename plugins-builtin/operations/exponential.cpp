// The matrix exponential by scaling and squaring a Taylor polynomial. The scaling is chosen from
// ‖Aᵏ‖, which can be far below ‖A‖ᵏ. It may still exceed what the eigenvalues need, as for a badly
// balanced matrix, but that does no harm. For a triangular matrix, two diagonals of every square
// are set from closed forms. Otherwise exp(X) − I is squared while it is small, because adding I
// first would round its digits away.
#include <hyperfold/lanes/exponential_formulas.hpp>

#include "operations.hpp"

namespace operations {
namespace {

namespace taylor = hyperfold::lanes::taylor;

/// Given log₂‖Xᵖ‖ for each p in taylor::powers, returns log₂ of a g with ‖Xᵏ‖ ≤ ‖X‖ gᵏ⁻¹ for each k
/// above the degree. g can replace ‖X‖ in the bound on the backward error, and for a large or
/// non-normal matrix is far smaller.
inline double log_growth(const std::array<double, taylor::powers.size()>& log_norms) {
  constexpr int highest = taylor::powers.back();
  std::array<double, taylor::degree + highest + 1> bounds{};
  // Each power beyond `bounds` is one within it, times repeated factors of the highest power.
  double growth = log_norms.back() / highest;
  for (int k = 1; k <= taylor::degree + highest; ++k) {
    bounds[k] = bounds[k - 1] + log_norms[0];
    for (std::size_t i = 1; i < log_norms.size() && taylor::powers[i] <= k; ++i) {
      bounds[k] = std::min(bounds[k], bounds[k - taylor::powers[i]] + log_norms[i]);
    }
    if (k > taylor::degree) {
      growth = std::max(growth, (bounds[k] - log_norms[0]) / (k - 1));
    }
  }
  return growth;
}

constexpr Index power_count = taylor::powers.size();

/// With fewer squarings than this, squaring exp(X) − I instead of exp(X) gains too little.
constexpr int many_squarings = 3;

class Exponential {
 public:
  explicit Exponential(Composer& composer)
      : c_(composer),
        a_(composer[0]),
        out_(composer[1]),
        n_(a_.rows()),
        single_(real_dtype(composer.dtype()) == HF_FLOAT32),
        range_(single_ ? std::numeric_limits<float>::max_exponent
                       : std::numeric_limits<double>::max_exponent) {}

  void compute() {
    if (n_ == 0) {
      return;
    }
    find_structure();
    powers_ = c_.temporary({power_count + 1, n_, n_});
    c_.copy(a_, powers_[0]);
    double norm = norm_of(powers_[0]);
    if (std::isinf(norm)) {
      // The elements may be finite even though a row's sum overflowed, so scale down and retry.
      halve(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(n_))) + 1);
      norm = norm_of(powers_[0]);
    }
    if (!std::isfinite(norm)) {
      c_.run(op<"fill">, {out_}, {real_value(not_a_number<double>)});
      return;
    }
    if (diagonal_) {
      c_.run(op<"fill">, {out_}, {real_value(0)});
      correct(out_, 0);
      return;
    }
    sums_ = c_.temporary({3, n_, n_});
    // Scale down until the powers are finite. Each step leaves a power that overflowed above 1.
    while (!take_powers(norm)) {
      halve(range_ / taylor::powers.back() - 1);
      norm = norm_of(powers_[0]);
    }

    int left = halvings_ + pending_halvings_;
    if (!triangular_ && left >= many_squarings && left < range_ - 2) {
      left = square_increment(left);
    } else {
      evaluate(true, result(left));
    }
    add_identity(result(left));
    for (; left > 0; --left) {
      correct(result(left), left);
      c_.run(op<"matmul">, {result(left), result(left), result(left - 1)});
    }
    correct(out_, 0);
  }

 private:
  /// Squares alternate between two buffers, such that the last lands in the output.
  View result(int squarings_left) const { return squarings_left % 2 == 0 ? out_ : powers_[0]; }

  /// The ∞-norm. A rehearsal gets 1e6, which is large enough to exercise every step.
  double norm_of(const View& a) { return c_.read(mixed_norm(c_, a, 1, infinity<double>), 1e6); }

  void find_structure() {
    const View lower = real_temporary(c_, {});
    const View upper = real_temporary(c_, {});
    c_.run(op<"bandwidth">, {a_, lower, upper});
    const bool zero_below = c_.read(lower, 0) == 0;
    const bool zero_above = c_.read(upper, 1) == 0;
    diagonal_ = zero_below && zero_above;
    triangular_ = zero_below || zero_above;
    if (zero_above && !zero_below) {
      a_ = a_.transposed();
      out_ = out_.transposed();
    }
  }

  /// For triangular A, sets two diagonals of x ≈ exp(A / 2^halvings) from their closed forms.
  void correct(const View& x, int halvings) {
    if (triangular_) {
      c_.run(op<"correct_exponential">, {a_, x}, {integer_value(-halvings)});
    }
  }

  void scale(const View& x, int exponent, const View& target) {
    const View factor = c_.constant(std::ldexp(1.0, exponent), real_dtype(c_.dtype()));
    c_.run(op<"scale">, {x, factor.with_axis(0).with_axis(0), target});
  }

  void add_identity(const View& x) {
    const View sum = c_.temporary({n_});
    c_.run(op<"add">, {x.diagonal(), c_.constant(1, c_.dtype()).with_axis(0), sum});
    c_.copy(sum, x.diagonal());
  }

  /// Halves the first power `count` more times, each of which a squaring will undo.
  void halve(int count) {
    scale(powers_[0], -count, powers_[1]);
    c_.copy(powers_[1], powers_[0]);
    halvings_ += count;
  }

  void take_power(Index i) {
    const bool doubles = taylor::powers[i] == 2 * taylor::powers[i - 1];
    c_.run(op<"matmul">, {powers_[i - 1], powers_[doubles ? i - 1 : 0], powers_[i]});
  }

  /// Takes the powers, and finds how many halvings the polynomial needs. Returns false if a power
  /// overflows.
  bool take_powers(double norm) {
    std::array<double, power_count> log_norms{};
    for (Index i = 0; i < power_count; ++i) {
      if (i > 0) {
        take_power(i);
        norm = norm_of(powers_[i]);
      }
      if (!std::isfinite(norm)) {
        return false;
      }
      log_norms[i] = std::log2(std::max(norm, tiny<double>));
    }
    const double growth = std::exp2(log_growth(log_norms));
    const double excess =
        std::log2((growth + decay(growth) + longest_path(norm)) / taylor::reach(single_));
    pending_halvings_ = excess > 0 ? static_cast<int>(std::ceil(excess)) : 0;
    // Halve through the polynomial's weights, unless that would bring them close to underflow.
    if (pending_halvings_ * taylor::powers.back() > range_ / 2) {
      halve(std::exchange(pending_halvings_, 0));
      for (Index i = 1; i < power_count; ++i) {
        take_power(i);
      }
    }
    return true;
  }

  /// Extra growth for a negative mean eigenvalue μ. The terms total up to e^growth, but their sum
  /// may be only e^μ. That cancellation matters at the larger norms that single precision allows.
  double decay(double growth) {
    if (!single_) {
      return 0;
    }
    const View trace = real_temporary(c_, {});
    const View reals = as_reals(powers_[0]);
    c_.run(op<"sum">, {reals.restrided({n_}, {reals.columns() + reals.columns() / n_}), trace});
    return std::max(0.0, std::fmin(growth, -c_.read(trace, 0) / static_cast<double>(n_)));
  }

  /// Extra growth for long paths; see taylor::longest_path. `norm` is that of the highest power.
  double longest_path(double norm) {
    const double steps = taylor::longest_path(n_, single_);
    const double small = taylor::distant_ratio(n_) * norm;
    const View sixth = powers_[power_count - 1];
    const auto least = [&](const View& x, double of_rows) {
      return c_.read(mixed_norm(c_, x, of_rows, -infinity<double>), 0);
    };
    if (steps == 0 || least(sixth, -infinity<double>) >= small) {
      return 0;
    }
    // Adding a large number and taking it away again turns the small elements into zeros.
    const View large =
        c_.constant(small / (single_ ? epsilon<float> : epsilon<double>), real_dtype(c_.dtype()));
    const View kept = powers_[power_count];
    c_.run(op<"add">, {as_reals(sixth), large.with_axis(0).with_axis(0), as_reals(sums_[0])});
    c_.run(op<"subtract">, {as_reals(sums_[0]), large.with_axis(0).with_axis(0), as_reals(kept)});
    // If every row of X⁶ shares a nonzero index with every column, 12 steps join any two indices.
    const bool near = least(kept, 0) + least(kept.transposed(), 0) > static_cast<double>(n_);
    return near ? std::min(steps, taylor::longest_path(13, single_)) : steps;
  }

  /// Sets sums_[i] to the first `terms` matrices of `powers_`, weighted by rows[i], in one product.
  void combine(std::span<const taylor::Weights> rows, Index terms) {
    std::array<double, 3 * std::tuple_size_v<taylor::Weights>> weights{};
    const Index count = std::ssize(rows);
    for (Index i = 0; i < count; ++i) {
      for (Index k = 0; k < terms; ++k) {
        weights[i * terms + k] =
            std::ldexp(rows[i][k], k < power_count ? -pending_halvings_ * taylor::powers[k] : 0);
      }
    }
    const auto as_rows = [this](const View& stack, Index height) {
      return as_reals(stack.restrided({height, n_ * n_}, {n_ * n_, 1}));
    };
    c_.run(op<"matmul">,
           {c_.constants(weights, real_dtype(c_.dtype())).restrided({count, terms}, {terms, 1}),
            as_rows(powers_, terms), as_rows(sums_, count)});
  }

  /// Evaluates the polynomial without its constant term, and with its linear term only if asked.
  /// `powers_` may be reused afterwards, and `target` may be powers_[0].
  void evaluate(bool linear_term, const View& target) {
    auto y_z_rest = taylor::y_z_rest;
    y_z_rest[2][0] = linear_term ? 1 : 0;
    combine(taylor::left_right, power_count);
    c_.run(op<"matmul">, {sums_[0], sums_[1], powers_[power_count]});
    combine(y_z_rest, power_count + 1);
    c_.run(op<"matmul">, {sums_[1], sums_[0], powers_[1]});
    c_.run(op<"add">, {sums_[2], powers_[1], target});
  }

  /// With `left` squarings to go, let E be exp(A / 2^left) − I. This does the squarings on F =
  /// 2^left E, whose elements start as those of A and so cannot underflow. It stops once the
  /// diagonal of E, which no balancing would change, is large enough to survive adding I. Returns
  /// the number of squarings that remain, and leaves E in result() of that number.
  int square_increment(int left) {
    const View half = powers_[1];
    const View product = powers_[2];
    const View largest = real_temporary(c_, {});
    evaluate(false, product);
    scale(product, left, half);
    c_.run(op<"add">, {a_, half, sums_[left % 2]});
    for (; left > 0; --left) {
      const View f = sums_[left % 2];
      c_.run(op<"norm">, {f.diagonal(), largest}, {real_value(infinity<double>)});
      if (!(c_.read(largest, 0) <= std::ldexp(0.5, left))) {
        break;
      }
      scale(f, -left - 1, half);
      c_.run(op<"matmul">, {half, f, product});
      c_.run(op<"add">, {f, product, sums_[(left - 1) % 2]});
    }
    scale(sums_[left % 2], -left, result(left));
    return left;
  }

  Composer& c_;
  View a_;
  View out_;
  Index n_;
  bool single_;
  int range_;
  bool triangular_ = false;
  bool diagonal_ = false;
  /// The powers of A / 2^halvings, and room for one more matrix.
  View powers_{};
  int halvings_ = 0;
  /// Further halvings, which `combine` applies by scaling the polynomial's weights.
  int pending_halvings_ = 0;
  View sums_{};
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
            checked(HF_REQUIRE_NONSINGULAR,
                    "Only of a rational approximant's denominator, in a kernel that uses one.")}},
      {[](Composer& c) { Exponential(c).compute(); }, false},
      {"Taylor scaling and squaring", "5*n^3", "8*n^2", HF_CONDITIONALLY_STABLE, HF_ORDER_UNKNOWN,
       HF_PRECISION_NATIVE,
       "Each doubling of the norm adds one product, and a sparse matrix up to eight. Squaring can "
       "amplify errors for a very "
       "non-normal matrix."});

  registry.add_contract({
      .operation = "hyperfold.bandwidth",
      .operands = {square, output("lower", HF_SCALAR, nullptr, HF_RULE_REAL),
                   output("upper", HF_SCALAR, nullptr, HF_RULE_REAL)},
      .flags = HF_INTERNAL,
      .note = "How far below and above the diagonal there is an element that is not zero.",
  });
  hf_operand approximation = output("x", HF_MATRIX, "n,n");
  approximation.access = HF_READ_WRITE;
  registry.add_contract({
      .operation = "hyperfold.correct_exponential",
      .operands = {square, approximation},
      .attributes = {integer_attribute("exponent")},
      .flags = HF_INTERNAL,
      .note =
          "For an upper triangular a, sets x to exp(2^exponent a) below the diagonal, on it and "
          "just above it. The rest of x is kept.",
  });
}

}  // namespace operations
