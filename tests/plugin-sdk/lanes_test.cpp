// The lane library as a vendor uses it: on plain memory, with no host, at several widths.
#include <doctest/doctest.h>

#include <functional>
#include <hyperfold/lanes.hpp>
#include <random>
#include <vector>

namespace {

using namespace hyperfold::sdk;
namespace lanes = hyperfold::lanes;
using lanes::Pack;

#define PACKS Pack<double, 1>, Pack<Complex64, 1>, Pack<float, 2>, Pack<float>, Pack<Complex128, 16>

constexpr std::array<Index, 6> sizes{0, 1, 3, 4, 7, 16};

/// One matrix in double precision, for identities that owe nothing to the library.
struct Plain {
  Index rows;
  Index columns;
  std::vector<Complex128> values = std::vector<Complex128>(rows * columns);

  Complex128& operator()(Index i, Index j) { return values[i * columns + j]; }
  Complex128 operator()(Index i, Index j) const { return values[i * columns + j]; }

  template <class Element>
  static Plain of(Index rows, Index columns, const Element& element) {
    Plain result{rows, columns};
    for (Index i = 0; i < rows * columns; ++i) {
      result.values[i] = element(i / columns, i % columns);
    }
    return result;
  }
  static Plain identity(Index n) {
    return of(n, n, [](Index i, Index j) { return i == j ? 1.0 : 0.0; });
  }

  Plain adjoint() const {
    return of(columns, rows, [&](Index i, Index j) { return std::conj((*this)(j, i)); });
  }
  Plain triangle(lanes::Triangle part) const {
    return of(rows, columns, [&](Index i, Index j) -> Complex128 {
      return i == j && part.unit_diagonal ? 1 : (part.lower ? j <= i : j >= i) ? (*this)(i, j) : 0;
    });
  }
  Plain operator*(const Plain& other) const {
    return of(rows, other.columns, [&](Index i, Index j) {
      Complex128 sum = 0;
      for (Index k = 0; k < columns; ++k) {
        sum += (*this)(i, k) * other(k, j);
      }
      return sum;
    });
  }
};

/// A different matrix in each lane.
template <class P>
struct Stack {
  using T = typename P::Number;

  Stack(Index rows, Index columns) : memory(rows * columns + 1), height(rows), width(columns) {}
  Matrix<P> view() { return lanes::packed(memory.data(), height, width); }

  /// Hermitian if it is square, and near `shift` times the identity.
  static Stack random(Index rows, Index columns, Real<T> shift = 0) {
    Stack stack(rows, columns);
    std::mt19937 generator(rows + 31 * columns);  // NOLINT(*-msc51-cpp): seeded on purpose.
    std::uniform_real_distribution<Real<T>> part(-1, 1);
    for (Index i = 0; i < rows * columns; ++i) {
      for (int lane = 0; lane < P::width; ++lane) {
        T value = part(generator);
        if constexpr (is_complex<T>) {
          value.imag(part(generator));
        }
        set_lane(stack.memory[i], lane, value / std::sqrt(static_cast<Real<T>>(rows)));
      }
    }
    for (Index i = 0; shift != 0 && i < rows; ++i) {
      stack.view()(i, i) = P(stack.view()(i, i).re + shift);
      for (Index j = 0; j < i; ++j) {
        stack.view()(j, i) = conjugated(stack.view()(i, j));
      }
    }
    return stack;
  }

  Plain operator[](int lane) const {
    return Plain::of(height, width,
                     [&](Index i, Index j) { return in_lane(memory[i * width + j], lane); });
  }
  Plain as_diagonal(int lane) const {
    return Plain::of(height, height,
                     [&](Index i, Index j) { return i == j ? in_lane(memory[i], lane) : T{}; });
  }

  std::vector<P> memory;
  Index height;
  Index width;
};

template <class P>
void check_close(const Plain& found, const Plain& expected) {
  REQUIRE(found.values.size() == expected.values.size());
  double error = 0;
  for (std::size_t i = 0; i < found.values.size(); ++i) {
    error += std::norm(found.values[i] - expected.values[i]);
  }
  CHECK(std::sqrt(error) <= 60 * (found.rows + 1) * epsilon<typename P::Number>);
}

TEST_CASE_TEMPLATE("products, solves and determinants", P, PACKS) {
  for (const Index n : sizes) {
    auto a = Stack<P>::random(n, n);
    auto b = Stack<P>::random(n, 3);
    // Near a cyclic shift: well conditioned, and in need of pivoting.
    for (Index i = 0; i < n; ++i) {
      a.view()(i, (i + 1) % n).re += 4;
    }
    auto [work, x, factors, product] = std::array{a, b, a, b};
    std::array<lanes::Mask<P>, 16> pivots{};
    CHECK(!lanes::any_lane(lanes::solve(work.view(), x.view())));
    CHECK(!lanes::any_lane(lanes::lu_factor(factors.view(), pivots.data())));
    lanes::matmul(a.view(), x.view(), product.view());
    P determinant;
    CHECK(!lanes::any_lane(lanes::determinant((work = a).view(), determinant)));
    for (int lane = 0; lane < P::width; ++lane) {
      check_close<P>(a[lane] * x[lane], b[lane]);
      check_close<P>(product[lane], b[lane]);
      Plain permuted = a[lane];
      Complex128 expected = 1;
      for (Index k = 0; k < n; ++k) {
        for (Index j = 0; j < n; ++j) {
          std::swap(permuted(k, j), permuted(pivots[k][lane], j));
        }
        expected *= factors[lane](k, k) * (pivots[k][lane] == k ? 1.0 : -1.0);
      }
      check_close<P>(factors[lane].triangle({true, true}) * factors[lane].triangle({}), permuted);
      check_close<P>({1, 1, {Complex128(in_lane(determinant, lane)) / expected}}, {1, 1, {1}});
    }
  }
}

TEST_CASE_TEMPLATE("Cholesky factors and triangular systems", P, PACKS) {
  for (const Index n : sizes) {
    auto a = Stack<P>::random(n, n, 4);
    const auto b = Stack<P>::random(n, 5);
    auto l = a;
    CHECK(!lanes::any_lane(lanes::cholesky(l.view())));
    for (const lanes::Triangle part : {lanes::Triangle{}, {true}, {false, true}, {true, true}}) {
      auto x = b;
      CHECK(!lanes::any_lane(lanes::solve_triangular(a.view(), x.view(), part)));
      for (int lane = 0; lane < P::width; ++lane) {
        check_close<P>(a[lane].triangle(part) * x[lane], b[lane]);
        check_close<P>(l[lane] * l[lane].adjoint(), a[lane]);
      }
    }
  }
}

TEST_CASE_TEMPLATE("QR, eigenvalues and singular values", P, PACKS) {
  using RealStack = Stack<lanes::RealPack<P>>;
  for (const Index n : sizes) {
    const auto tall = Stack<P>::random(n + 2, n);
    const auto hermitian = Stack<P>::random(n, n, 0.5);
    auto [r, q, u, work] = std::array{tall, tall, tall, tall};
    auto [vh, vectors, destroyed, tau] = std::array{hermitian, hermitian, hermitian, hermitian};
    auto [s, w, workspace] = std::array{RealStack(n, 1), RealStack(n, 1), RealStack(n, 2 * n)};
    lanes::qr_factor(r.view(), tau.memory.data());
    lanes::form_q(r.view(), tau.memory.data(), q.view());
    lanes::clear_below_diagonal(r.view());
    r.height = n;
    auto* const memory = workspace.memory.data();
    CHECK(!lanes::any_lane(lanes::svd(work.view(), s.memory.data(), u.view(), vh.view(), memory)));
    CHECK(!lanes::any_lane(lanes::eigh(destroyed.view(), w.memory.data(), vectors.view(), memory)));
    for (int lane = 0; lane < P::width; ++lane) {
      check_close<P>(q[lane] * r[lane], tall[lane]);
      check_close<P>(u[lane] * s.as_diagonal(lane) * vh[lane], tall[lane]);
      check_close<P>(hermitian[lane] * vectors[lane], vectors[lane] * w.as_diagonal(lane));
      for (const Plain& basis : {q[lane], u[lane], vh[lane], vectors[lane]}) {
        check_close<P>(basis.adjoint() * basis, Plain::identity(n));
      }
    }
  }
}

TEST_CASE_TEMPLATE("the exponential", P, PACKS) {
  for (const Index n : sizes) {
    auto a = Stack<P>::random(n, n);
    Stack<P> result(n, n);
    Stack<P> workspace(n, 5 * n);
    CHECK(!lanes::any_lane(lanes::expm(a.view(), result.view(), workspace.memory.data())));
    for (int lane = 0; lane < P::width; ++lane) {
      Plain series = Plain::identity(n);
      for (int order = 25; order > 0; --order) {
        const Plain product = a[lane] * series;
        series = Plain::of(n, n, [&](Index i, Index j) {
          return product(i, j) / static_cast<double>(order) + (i == j ? 1.0 : 0.0);
        });
      }
      check_close<P>(result[lane], series);
    }
  }
}

TEST_CASE_TEMPLATE("a failed lane is reported, and changes no other", P, PACKS) {
  using R = lanes::RealOf<P>;
  constexpr Index n = 5;
  std::vector<lanes::RealPack<P>> reals(2 * n * n + n);
  std::vector<P> workspace(5 * n * n);
  auto* const values = reals.data() + 2 * n * n;
  const std::function<lanes::Mask<P>(Matrix<P>, Matrix<P>)> algorithms[] = {
      [](auto a, auto out) { return lanes::solve(a, out); },
      [](auto a, auto out) { return lanes::solve_triangular(a, out, {}); },
      [](auto a, auto) { return lanes::cholesky(a); },
      [&](auto a, auto out) { return lanes::eigh(a, values, out, reals.data()); },
      [&](auto a, auto out) {
        return lanes::svd(a, values, out, lanes::packed(workspace.data(), n, n), reals.data());
      },
      [&](auto a, auto out) { return lanes::expm(a, out, workspace.data()); }};
  for (const auto& algorithm : algorithms) {
    for (const R value : {not_a_number<R>, infinity<R>}) {
      const auto sample = Stack<P>::random(n, n, 4);
      auto [good, bad, expected, found] = std::array{sample, sample, sample, sample};
      set_lane(bad.view()(2, 2), 0, value);
      CHECK(!lanes::any_lane(algorithm(good.view(), expected.view())));
      const auto failed = algorithm(bad.view(), found.view());
      for (int lane = 0; lane < P::width; ++lane) {
        CHECK((failed[lane] != 0) == (lane == 0));
        CHECK((lane == 0 || found[lane].values == expected[lane].values));
      }
    }
  }
}

TEST_CASE("a size past the limit fails in every lane") {
  using P = Pack<double>;
  auto a = Stack<P>::random(40, 40, 9);
  std::vector<P> values(40);
  std::vector<lanes::Mask<P>> pivots(40);
  CHECK(!lanes::any_lane(~lanes::solve(a.view(), lanes::packed(values.data(), 40, 1))));
  CHECK(!lanes::any_lane(~lanes::lu_factor(a.view(), pivots.data())));
  CHECK(!lanes::any_lane(~lanes::eigh(a.view(), values.data())));
  CHECK(!lanes::any_lane(~lanes::svd(a.view(), values.data())));
}

TEST_CASE_TEMPLATE("gathering and scattering keep every item in its place", P, PACKS) {
  using T = typename P::Number;
  constexpr Index items = 7;
  for (const Index columns : {1, 2, 5}) {
    std::vector<T> source(items * 3 * columns);
    std::vector<T> target(source.size());
    std::ranges::generate(source, [count = Real<T>{}]() mutable { return ++count; });
    hf_view from{.data = source.data(),
                 .dtype = dtype_of<T>,
                 .rank = 2,
                 .batch_stride = 3 * columns,
                 .extents = {3, columns},
                 .strides = {columns, 1}};
    hf_view to = from;
    to.data = target.data();
    to.strides[0] = 1;
    to.strides[1] = 3;
    Stack<P> place(3, columns);
    const lanes::Transfer<P> input(from, place.view());
    const lanes::Transfer<P> output(to, place.view());
    lanes::for_each_group<P>(items, [&](lanes::Group group) {
      input.gather(group);
      CHECK(in_lane(place.view()(1, 0), group.count - 1) ==
            source[((group.first + group.count - 1) * 3 + 1) * columns]);
      output.scatter(group);
    });
    for (Index i = 0; i < std::ssize(source); ++i) {
      const Index within = i % (3 * columns);
      CHECK(target[i - within + within % columns * 3 + within / columns] == source[i]);
    }
  }
}

}  // namespace
