// Sylvester's and Stein's equations between upper triangles, by halving until the blocks are small.
// `Backend` supplies multiply(call, a, b, c), and `assess` as in triangular.hpp.
#pragma once

#include "common/norms.hpp"

namespace common {

/// A smaller block is not worth a product's set-up.
inline constexpr Index triangle_leaf = 16;

/// The equations are a x + x b = c and, if discrete, x − a x b = c.
template <class Backend>
class TriangularEquation {
  using Z = Complex128;

 public:
  TriangularEquation(const Call& call, bool is_discrete) : call_(call), is_discrete_(is_discrete) {}

  /// Overwrites `c` with x. An element whose equation is 0 x = 0 becomes 0.
  void solve(Matrix<const Z> a, Matrix<const Z> b, Matrix<Z> c) const {
    const Index m = a.rows;
    const Index n = b.rows;
    if (std::max(m, n) <= triangle_leaf) {
      is_discrete_ ? solve_discrete_leaf(a, b, c) : solve_leaf(a, b, c);
      return;
    }
    call_.check_cancelled();
    const Index half = round_up(std::max(m, n) / 2, triangle_leaf / 2);
    if (m >= n) {
      const Matrix<Z> lower = c.from(half, 0);
      solve(a.from(half, half), b, lower);
      eliminate(a.block(0, half, half, m - half), lower, b, c.row_range(0, half));
      solve(a.block(0, 0, half, half), b, c.row_range(0, half));
    } else {
      const Matrix<Z> left = c.column_range(0, half);
      solve(a, b.block(0, 0, half, half), left);
      eliminate(b.block(0, half, half, n - half).transposed(), left.transposed(), a.transposed(),
                c.from(0, half).transposed());
      solve(a, b.from(half, half), c.from(0, half));
    }
  }

 private:
  /// Moves the term `coupling` x, or `coupling` x `other`, to the right-hand side `c`.
  void eliminate(Matrix<const Z> coupling, Matrix<const Z> x, Matrix<const Z> other,
                 Matrix<Z> c) const {
    Scratch scratch(call_);
    const bool by_rows = c.column_stride == 1;
    const auto product = [&](Matrix<const Z> left, Matrix<const Z> right) {
      const Matrix<Z> result = by_rows ? scratch.matrix<Z>(c.rows, c.columns)
                                       : scratch.matrix<Z>(c.columns, c.rows).transposed();
      Backend::multiply(call_, Conjugable<Z>{left}, Conjugable<Z>{right}, result);
      return result;
    };
    Matrix<Z> term = product(coupling, x);
    term = is_discrete_ ? product(term, other) : term;
    term = by_rows ? term : term.transposed();
    c = by_rows ? c : c.transposed();
    for (Index i = 0; i < c.rows; ++i) {
      for (Index j = 0; j < c.columns; ++j) {
        c(i, j) += is_discrete_ ? term(i, j) : -term(i, j);
      }
    }
  }

  /// The reciprocal does not wait for the sum, which waits for the element before.
  static Z quotient(Z sum, Z divisor) {
    if (const double squared = abs2(divisor); squared > 1e-290 && squared < 1e290) [[likely]] {
      return multiply(sum, conjugate(divisor) / squared);
    }
    return sum == Z{} ? sum : divide(sum, divisor);
  }

  static void solve_leaf(Matrix<const Z> a, Matrix<const Z> b, Matrix<Z> x) {
    for (Index i = x.rows; i-- > 0;) {
      for (Index k = i + 1; k < x.rows; ++k) {
        subtract_multiple(x.row(i), a(i, k), x.row(k));
      }
      for (Index j = 0; j < x.columns; ++j) {
        x(i, j) = quotient(x(i, j), a(i, i) + b(j, j));
        subtract_multiple(x.row(i).from(j + 1), x(i, j), b.row(j).from(j + 1));
      }
    }
  }

  static void solve_discrete_leaf(Matrix<const Z> a, Matrix<const Z> b, Matrix<Z> x) {
    for (Index i = x.rows; i-- > 0;) {
      // Row i of −a x, which lacks the term of x's own row i until that is known.
      Z products[triangle_leaf]{};
      for (Index k = i + 1; k < x.rows; ++k) {
        subtract_multiple({products, x.columns}, a(i, k), x.row(k));
      }
      for (Index j = 0; j < x.columns; ++j) {
        x(i, j) =
            quotient(x(i, j) - multiply(products[j], b(j, j)), 1.0 - multiply(a(i, i), b(j, j)));
        subtract_multiple(x.row(i).from(j + 1), products[j] - multiply(a(i, i), x(i, j)),
                          b.row(j).from(j + 1));
      }
    }
  }

  /// y −= factor · x, both contiguous.
  static void subtract_multiple(Vector<Z> y, Z factor, Vector<const Z> x) {
    for (Index j = 0; j < y.size; ++j) {
      y.data[j] -= multiply(factor, x.data[j]);
    }
  }

  Call call_;
  bool is_discrete_;
};

/// The kernel of `triangular_sylvester`, whose equations have bᴴ in place of b.
template <class Backend>
struct TriangularSylvester {
  using Z = Complex128;

  static void run(const Call& call, RowMajor<const Z> a, Vector<const double> a_errors,
                  RowMajor<const Z> b, Vector<const double> b_errors, ReadWrite<RowMajor<Z>> c) {
    const bool is_discrete = call.flag(0);
    for (Index i = 0; i < a.rows; ++i) {
      const double margin = is_discrete ? (1 - abs2(a(i, i))) / 2 : -a(i, i).real();
      if (call.flag(1) && !(margin > 0)) {
        throw Failure(HF_NUMERICAL_FAILURE, "a is not stable");
      }
      for (Index j = 0; j < b.rows; ++j) {
        const Z other = conjugate(b(j, j));
        if (is_discrete ? abs1(1.0 - multiply(a(i, i), other)) <=
                              a_errors[i] * abs1(other) + b_errors[j] * abs1(a(i, i))
                        : abs1(a(i, i) + other) <= a_errors[i] + b_errors[j]) {
          throw Failure(HF_NUMERICAL_FAILURE, concat("the equation has no unique solution, since ",
                                                     is_discrete ? "the product" : "the sum",
                                                     " of an eigenvalue from each side of x is ",
                                                     is_discrete ? 1 : 0, " to within rounding"));
        }
      }
    }
    // With its rows and columns in reverse order, bᴴ is an upper triangle.
    Scratch scratch(call);
    const Index last = b.rows - 1;
    const Matrix<Z> reversed = scratch.matrix<Z>(b.rows, b.rows);
    for (Index i = 0; i <= last; ++i) {
      for (Index j = 0; j <= last; ++j) {
        reversed(i, j) = conjugate(b(last - j, last - i));
      }
    }
    const auto reverse_columns = [&] {
      for (Index i = 0; i < c.rows; ++i) {
        std::reverse(c.row(i).data, c.row(i).data + c.columns);
      }
    };
    reverse_columns();
    TriangularEquation<Backend>(call, is_discrete).solve(a, reversed, c);
    reverse_columns();
  }

  static Rejection assess(const Call& call, hf_assessment& needs) {
    const auto m = static_cast<double>(call.extent(4, 0));
    const auto n = static_cast<double>(call.extent(4, 1));
    return Backend::template assess<Z>(call, needs, m * n * (m + n + 20));
  }
};

}  // namespace common
