// Roots, logarithms and powers of a Schur form. None divides by a difference of eigenvalues, so a
// defective matrix is like any other. See sylvester.hpp for `Backend`, which also supplies `solve`.
#pragma once

#include "common/matrix_function.hpp"
#include "common/schur_form.hpp"
#include "common/sylvester.hpp"

namespace common {

/// Decides which eigenvalues are on the negative axis or zero, where rounding has left that open.
class BranchCut {
  using Z = Complex128;

 public:
  BranchCut(const Call& call, SchurForm<Z> form, double data_epsilon)
      : call_(call),
        form_(form),
        t_(form.t),
        epsilon_(data_epsilon),
        largest_(form.largest_element()),
        noise_(2 * rounding_of_eigenvalues(t_.rows) * epsilon_ * largest_) {}

  /// Puts the eigenvalues that are zero last, with only zeros in their rows, and returns how many
  /// others there are. An eigenvalue on the negative axis gets the imaginary part +0.
  Index resolve(bool is_real, bool allows_zero) const {
    const Index n = t_.rows;
    Index tiny_count = 0;
    for (Index k = 0; k < n; ++k) {
      Z& value = t_(k, k);
      if (value.real() < 0 && is_tiny(k)) {
        value = Z{};
      } else if (value.real() < 0 &&
                 (value.imag() == 0 || (!is_real && is_noise(k, std::abs(value.imag()))))) {
        value.imag(0);
        if (is_real) {
          fail_not_real();
        }
      }
      if (value == Z{} && !allows_zero) {
        fail_zero_eigenvalue();
      }
      tiny_count += is_tiny(k) ? 1 : 0;
    }
    if (tiny_count == 0 || !allows_zero) {
      return n;
    }
    clear_values();
    clear_noise(move_last([&](Index k) { return is_tiny(k); }));
    return move_last([&](Index k) { return t_(k, k) == Z{}; });
  }

 private:
  bool is_noise(Index k, double size) const {
    return size == 0 || (size <= noise_ && !form_.is_exact(k));
  }
  bool is_tiny(Index k) const { return is_noise(k, abs1(t_(k, k))); }

  /// A root would magnify an eigenvalue that is only rounding error. A graded matrix's small ones
  /// are not: their vectors lie in rows that are as small.
  void clear_values() const {
    const Index n = t_.rows;
    Scratch scratch(call_);
    auto* const sizes = scratch.array<double>(n);
    for (Index i = 0; i < n; ++i) {
      sizes[i] =
          pairwise_sum<double>(0, n, [&](Index k) { return abs2(form_.z(i, k)) * abs1(t_(k, k)); });
    }
    const auto count = static_cast<double>(n);
    for (Index k = 0; k < n; ++k) {
      if (is_tiny(k)) {
        const auto local =
            pairwise_sum<double>(0, n, [&](Index i) { return abs2(form_.z(i, k)) * sizes[i]; });
        const double rounding =
            epsilon_ * noise_of_eigenvalues(n) * std::min(largest_, count * local);
        t_(k, k) = abs1(t_(k, k)) <= rounding ? Z{} : t_(k, k);
      }
    }
  }

  /// Returns how many eigenvalues come before those that `moves` picks.
  template <class Moves>
  Index move_last(const Moves& moves) const {
    Index end = t_.rows;
    for (Index k = end; k-- > 0;) {
      if (moves(k)) {
        call_.check_cancelled();
        --end;
        for (Index at = k; at < end; ++at) {
          form_.exchange(at);
        }
      }
    }
    return end;
  }

  /// Between two tiny eigenvalues, an element that is larger than they are is either a rounding
  /// error, which a root would magnify, or the sign of a Jordan block at zero.
  void clear_noise(Index first) const {
    for (Index i = first; i < t_.rows; ++i) {
      for (Index j = i + 1; j < t_.rows; ++j) {
        const double size = abs1(t_(i, j));
        if (size > std::sqrt(abs1(t_(i, i))) * std::sqrt(abs1(t_(j, j)))) {
          if (!is_noise(i, size / 64) && !is_noise(j, size / 64)) {
            throw Failure(HF_NUMERICAL_FAILURE,
                          "a has no principal root or fractional power: its eigenvalue 0 is "
                          "defective, with fewer eigenvectors than repeats");
          }
          t_(i, j) = Z{};
        }
      }
    }
  }

  Call call_;
  SchurForm<Z> form_;
  Matrix<Z> t_;
  double epsilon_;
  double largest_;
  double noise_;
};

/// Overwrites an invertible upper triangle with a function of it.
template <class Backend>
class TriangularFunction {
  using Z = Complex128;

 public:
  explicit TriangularFunction(const Call& call) : call_(call), scratch_(call) {}

  /// Björck and Hammarling's recurrence, by halves.
  void take_root(Matrix<Z> t) const {
    if (t.rows == 1) {
      t(0, 0) = root_of(t(0, 0));
    } else if (t.rows > 1) {
      const Index half = t.rows / 2;
      take_root(t.block(0, 0, half, half));
      take_root(t.from(half, half));
      TriangularEquation<Backend>(call_, false)
          .solve(t.block(0, 0, half, half), t.from(half, half),
                 t.block(0, half, half, t.rows - half));
    }
  }

  void take_logarithm(Matrix<Z> t) {
    const int roots = approach_identity(t, 1);
    sum_series(t, [](int k) { return (k % 2 == 1 ? 1.0 : -1.0) / k; });
    for (Index i = 0; i < t.rows; ++i) {
      t(i, i) = logarithms_[i];
      for (Index j = i + 1; j < t.rows; ++j) {
        t(i, j) = scale_by_power_of_two(t(i, j), roots);
      }
    }
  }

  void take_power(Matrix<Z> t, double exponent) {
    const Vector<Z> values = scratch_.vector<Z>(t.rows);
    copy(t.diagonal(), values);
    const int roots = approach_identity(t, std::max(1.0, std::abs(exponent)));
    sum_series(t, [exponent, binomial = 1.0](int k) mutable {
      return binomial *= (exponent - k + 1) / k;
    });
    const Matrix<Z> old = scratch_.matrix<Z>(t.rows, t.rows);
    for (int left = roots; left > 0; --left) {
      for (Index i = 0; i < t.rows; ++i) {
        t(i, i) = std::exp(logarithms_[i] * std::ldexp(exponent, -left));
      }
      copy(t, old);
      product(old, old, t);
    }
    for (Index i = 0; i < t.rows; ++i) {
      const double angle = exponent * logarithms_[i].imag();
      const double size = std::pow(std::abs(values[i]), exponent);
      t(i, i) = angle == 0 ? Z(size) : size * Z(std::cos(angle), std::sin(angle));
    }
  }

 private:
  /// The series has four blocks of four terms, and the next term is below ε for a matrix whose
  /// powers shrink by `reach` at each step.
  static constexpr int block = 4;
  static constexpr double reach = 0.11;

  static Z root_of(Z x) {
    const double size = abs1(x);
    if (const bool is_ordinary = size > 1e-150 && size < 1e150; !is_ordinary) {
      return std::sqrt(x);
    }
    const double big = std::sqrt((std::sqrt(abs2(x)) + std::abs(x.real())) / 2);
    const double small = x.imag() / (2 * big);
    return x.real() >= 0 ? Z(big, small) : Z(std::abs(small), std::copysign(big, x.imag()));
  }

  /// c = a b, leaving out the quarter of a large product that is zero.
  void product(Matrix<const Z> a, Matrix<const Z> b, Matrix<Z> c) const {
    call_.check_cancelled();
    const Index n = c.rows;
    const Index half = n > 8 * triangle_leaf ? round_up(n / 2, triangle_leaf) : 0;
    if (half > 0) {
      product(a.block(0, 0, half, half), b.block(0, 0, half, half), c.block(0, 0, half, half));
      product(a.from(half, half), b.from(half, half), c.from(half, half));
      fill(c.block(half, 0, n - half, half), Z{});
    }
    const Index rows = half > 0 ? half : n;
    Backend::multiply(call_, Conjugable<Z>{a.row_range(0, rows)}, Conjugable<Z>{b.from(0, half)},
                      c.block(0, half, rows, n - half));
  }

  /// A bound on the factor by which each further power of x grows. It is far below ‖x‖ for a matrix
  /// that is far from normal.
  double growth_of(Matrix<const Z> x) const {
    Scratch scratch(call_);
    const std::span<double> sums(scratch.array<double>(x.rows), x.rows);
    std::ranges::fill(sums, 1);
    for (int power = 0; power < block; ++power) {
      for (Index i = 0; i < x.rows; ++i) {
        double sum = 0;
        for (Index j = i; j < x.rows; ++j) {
          sum += abs1(x(i, j)) * sums[j];
        }
        sums[i] = std::isnan(sum) ? infinity<double> : sum;
      }
    }
    return std::sqrt(std::sqrt(std::ranges::max(sums)));
  }

  /// Takes square roots until t − I is within reach even times `weight`, and leaves that difference
  /// in `t`. Returns their number.
  int approach_identity(Matrix<Z> t, double weight) {
    const Index n = t.rows;
    logarithms_ = scratch_.vector<Z>(n);
    const Vector<Z> diagonal = scratch_.vector<Z>(n);
    double largest = 0;
    for (Index i = 0; i < n; ++i) {
      logarithms_[i] = std::log(t(i, i));
      largest = std::max(largest, abs1(logarithms_[i]));
    }
    for (int roots = 0;; ++roots, largest /= 2) {
      if (weight * largest <= reach) {
        copy(t.diagonal(), diagonal);
        for (Index i = 0; i < n; ++i) {
          t(i, i) = exp_less_one(logarithms_[i] * std::ldexp(1.0, -roots));
        }
        if (weight * growth_of(t) <= reach) {
          return roots;
        }
        copy(diagonal, t.diagonal());
      }
      take_root(t);
      if (!is_finite(vector_norm<Z>(t.column(n - 1), 1)) || roots > 2100) {
        throw Failure(HF_NUMERICAL_FAILURE, "a root of a is too large to represent");
      }
    }
  }

  /// Subtracting 1 from a root near 1 would lose the digits that the logarithm still has.
  static Z exp_less_one(Z x) {
    const double grown = std::expm1(x.real());
    const double sine = std::sin(x.imag() / 2);
    return {grown * std::cos(x.imag()) - 2 * sine * sine, (1 + grown) * std::sin(x.imag())};
  }

  /// Overwrites x with the sum of `coefficient(k)` xᵏ from k = 1, in six products (Paterson and
  /// Stockmeyer). `coefficient` is called for each k in order.
  template <class Coefficient>
  void sum_series(Matrix<Z> x, Coefficient coefficient) const {
    const Index n = x.rows;
    std::array<double, block * block> weights{};
    for (int k = 1; k <= block * block; ++k) {
      weights[k - 1] = coefficient(k);
    }
    Scratch scratch(call_);
    const Matrix<Z> all = scratch.matrix<Z>((block + 1) * n, n);
    const auto power = [&](int k) { return all.row_range(k * n, n); };
    copy(x, power(1));
    for (int k = 2; k <= block; ++k) {
      product(power(k - 1), power(1), power(k));
    }
    const Matrix<Z> higher = power(0);
    fill(higher, Z{});
    for (int first = block * (block - 1); first >= 0; first -= block) {
      for (Index i = 0; i < n; ++i) {
        for (Index j = i; j < n; ++j) {
          Z sum = higher(i, j);
          for (int k = block; k > 0; --k) {
            sum += weights[first + k - 1] * power(k)(i, j);
          }
          x(i, j) = sum;
        }
      }
      if (first > 0) {
        product(x, power(block), higher);
      }
    }
  }

  Call call_;
  Scratch scratch_;
  Vector<Z> logarithms_;
};

template <class Backend>
struct FunctionOfSchurForm {
  using Z = Complex128;

  static void run(const Call& call, ReadWrite<RowMajor<Z>> t, ReadWrite<RowMajor<Z>> z) {
    const MatrixFunction wanted{call.flag(0), call.real(1)};
    const Index rank =
        BranchCut(call, {t, z}, call.real(2)).resolve(call.flag(3), wanted.allows_zero());
    if (rank == 0) {
      return;
    }
    // f([[A, B], [0, 0]]) = [[f(A), f(A) A⁻¹ B], [0, 0]]
    const Matrix<Z> regular = t.block(0, 0, rank, rank);
    const Matrix<Z> beside = t.block(0, rank, rank, t.rows - rank);
    Scratch scratch(call);
    const Matrix<Z> solved = scratch.copy_of(beside);
    if (rank < t.rows) {
      Backend::solve(call, Conjugable<Z>{regular}, false, false, solved);
    }
    if (TriangularFunction<Backend> function(call); wanted.is_logarithm) {
      function.take_logarithm(regular);
    } else {
      wanted.exponent == 0.5 ? function.take_root(regular)
                             : function.take_power(regular, wanted.exponent);
    }
    if (rank < t.rows) {
      Backend::multiply(call, Conjugable<Z>{regular}, Conjugable<Z>{solved}, beside);
    }
  }

  static Rejection assess(const Call& call, hf_assessment& needs) {
    const auto n = static_cast<double>(call.extent(0, 0));
    const bool is_root = !call.flag(0) && call.real(1) == 0.5;
    return Backend::template assess<Z>(call, needs, (is_root ? 0.2 : 5) * n * (n * n + 200));
  }
};

struct Triangularise {
  using Z = Complex128;

  static void run(const Call& call, ReadWrite<Matrix<Z>> t, ReadWrite<Matrix<Z>> z,
                  Vector<double> errors) {
    const SchurForm<Z> form{t, z};
    form.standardise(call, true);
    const double error = 4 * epsilon<double> * form.largest_element();
    for (Index k = 0; k < t.rows; ++k) {
      errors[k] = form.is_exact(k) ? 0 : error;
    }
  }
};

template <class Backend>
void add_triangular_functions(Registry& registry, std::uint32_t order) {
  registry.add_kernel<Triangularise>("hyperfold.triangularise",
                                     {"plane rotations", "6*n^2", "0", HF_BACKWARD_STABLE, order});
  registry.add_kernel<FunctionOfSchurForm<Backend>>(
      "hyperfold.triangular_function",
      {"repeated square roots, then a series", "5*n^3", "6*n^2", HF_CONDITIONALLY_STABLE, order});
  registry.add_kernel<TriangularSylvester<Backend>>(
      "hyperfold.triangular_sylvester",
      {"recursive substitution", "m*n*(m + n)", "n*(m + n)", HF_CONDITIONALLY_STABLE, order});
}

}  // namespace common
