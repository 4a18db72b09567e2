// solve, inv and det, with each lane choosing its own pivots.
#include "backend.hpp"
#include "common/determinants.hpp"
#include "common/triangular.hpp"
#include "lu/factor.hpp"
#include "stacks/group.hpp"
#include "stacks/stacks.hpp"

namespace simd::stacks {
namespace {

/// Where a size is so far from both ends of the range that a product of three is safe; NaN is not.
/// `Factors` says how many of those it already stands for.
template <class T, int Factors = 1>
IntVec<T> is_ordinary(Vec<T> size) {
  constexpr Real<T> single = sizeof(Real<T>) == 4 ? 0x1p-40 : 0x1p-330;
  constexpr Real<T> least = Factors == 1 ? single : single * single;
  return (size > least) & (size < 1 / least);
}

/// A true division, so that a row cancels its duplicate exactly.
template <class T>
[[gnu::always_inline]] inline Across<T> quotient(Across<T> x, Across<T> pivot) {
  if constexpr (is_complex<T>) {
    const Vec<T> denominator = squared_size(pivot);
    return {(rounded(x.re * pivot.re) + rounded(x.im * pivot.im)) / denominator,
            (rounded(x.im * pivot.re) - rounded(x.re * pivot.im)) / denominator};
  } else {
    return {x.re / pivot.re};
  }
}

/// A group's matrices a, and their right-hand sides b.
template <class T>
struct System {
  System(Scratch& scratch, Index size, Index right_sides)
      : order(size),
        sides(right_sides),
        a(scratch.array<Across<T>>(size * (size + sides))),
        b(a + size * size) {}

  /// Leaves U in a, and the solution in b. Marks the lanes that met a pivot that is zero, extreme
  /// or NaN.
  void solve() {
    with_size(order, [this](auto n) {
      if (sides == 1) {
        solve(n, std::integral_constant<Index, 1>{});
      } else {
        solve(n, sides);
      }
    });
  }

  Index order;
  Index sides;
  Across<T>* a;
  Across<T>* b;
  IntVec<T> unusual{};
  IntVec<T> odd_swaps{};

 private:
  static IntVec<T> all(Index value) { return IntVec<T>{} + static_cast<Bits<T>>(value); }

  [[gnu::always_inline]] static void exchange(Across<T>* x, Across<T>* y, Index count,
                                              IntVec<T> mask) {
    for (Index j = 0; j < count; ++j) {
      const Across<T> kept = x[j];
      x[j] = choose(mask, y[j], kept);
      y[j] = choose(mask, kept, y[j]);
    }
  }

  [[gnu::always_inline]] static void subtract(Across<T>* __restrict x, Across<T> factor,
                                              const Across<T>* __restrict y, Index count) {
    for (Index j = 0; j < count; ++j) {
      x[j] = minus_product(x[j], factor, y[j]);
    }
  }

  template <class Size, class Sides>
  [[gnu::noinline]] void solve(Size n, Sides r) {
    Across<T>* const u = a;
    Across<T>* const x = b;
    IntVec<T> marked{};
    IntVec<T> odd{};
    for (Index k = 0; k < n; ++k) {
      Across<T>* const top = u + k * n + k;
      Vec<T> largest = size_of(*top);
      IntVec<T> best = all(k);
      for (Index i = k + 1; i < n; ++i) {
        const Vec<T> size = size_of(u[i * n + k]);
        best = size > largest ? all(i) : best;
        largest = size > largest ? size : largest;
      }
      marked |= ~is_ordinary<T>(largest);
      odd ^= best != all(k);
      // Without a branch: one exchange for each row below, or for each lane if those are fewer.
      const bool by_rows = n - k - 1 <= group_size<T>;
      const auto numbers = generate<IntVec<T>>([](int lane) { return lane; });
      for (Index step = 0; step < (by_rows ? n - k - 1 : group_size<T>); ++step) {
        const Index i = by_rows ? k + 1 + step : best[step];
        const IntVec<T> mask = by_rows ? best == all(i) : numbers == all(step);
        exchange(top, u + i * n + k, n - k, mask);
        exchange(x + k * r, x + i * r, r, mask);
      }
      for (Index i = k + 1; i < n; ++i) {
        const Across<T> factor = quotient(u[i * n + k], *top);
        subtract(u + i * n + k + 1, factor, top + 1, n - k - 1);
        subtract(x + i * r, factor, x + k * r, r);
      }
    }
    for (Index i = n; i-- > 0;) {
      for (Index j = 0; j < r; ++j) {
        Across<T> sum = x[i * r + j];
        for (Index k = n - 1; k > i; --k) {
          sum = minus_product(sum, u[i * n + k], x[k * r + j]);
        }
        x[i * r + j] = quotient(sum, u[i * n + i]);
        if constexpr (is_complex<T>) {
          // The quotient's products may have left the range, even though the pivot is ordinary.
          marked |= ~(is_ordinary<T>(size_of(sum)) | (size_of(sum) == 0));
        }
      }
    }
    unusual = marked;
    odd_swaps = odd;
  }
};

/// An unusual matrix is factored again by itself, by the code that copes with anything.
template <class T>
struct Alone {
  Alone(const Call& call, Conjugable<T> a)
      : scratch(call),
        factors(padded_matrix<T>(scratch, a.rows(), a.rows())),
        pivots(scratch.array<Index>(a.rows())) {
    copy_matrix<T>(call, a, factors);
    zero_pivot = factor_lu(call, factors, pivots);
  }

  void solve(const Call& call, Matrix<T> b) const {
    if (zero_pivot != common::no_zero_pivot) {
      fail_singular(zero_pivot);
    }
    common::solve_factored<Backend, T>(call, factors, pivots, common::Trans::None, b);
  }

  Scratch scratch;
  Matrix<T> factors;
  Index* pivots;
  Index zero_pivot = common::no_zero_pivot;
};

template <class T>
struct Solve {
  static constexpr int rank = 1;

  static void run(const Call& call, Batch<Conjugable<T>> a, Batch<Conjugable<T>> b,
                  Batch<Matrix<T>> x) {
    Scratch scratch(call);
    System<T> system(scratch, call.extent(0, 0), call.extent(1, 1));
    const Route<T> matrices(call.view(0), system.a);
    const Route<T> sides(call.view(1), system.b);
    const Route<T> solutions(call.view(2), system.b);
    for_each_group<T>(call, [&](Group group) {
      matrices.gather(group);
      sides.gather(group);
      system.solve();
      solutions.scatter(group);
      group.for_marked(system.unusual, [&](Index item) {
        copy_matrix<T>(call, b[item], x[item]);
        Alone<T>(call, a[item]).solve(call, x[item]);
      });
    });
  }

  static Rejection assess(const Call& call, hf_assessment& needs) {
    return call.extent(1, 1) > largest_stacked_size
               ? "there are too many right-hand sides to take a lane each"
               : assess_stack<T>(
                     call, needs,
                     1 + divide_up(call.extent(1, 1), std::max<Index>(call.extent(0, 0), 1)));
  }
};

template <class T>
struct Invert {
  static void run(const Call& call, Batch<Conjugable<T>> a, Batch<Matrix<T>> inverse) {
    const Index n = call.extent(0, 0);
    Scratch scratch(call);
    System<T> system(scratch, n, n);
    const Route<T> matrices(call.view(0), system.a);
    const Route<T> inverses(call.view(1), system.b);
    for_each_group<T>(call, [&](Group group) {
      matrices.gather(group);
      std::fill_n(system.b, n * n, of_real<T>(Vec<T>{}));
      for (Index i = 0; i < n; ++i) {
        system.b[i * n + i].re = broadcast<Real<T>>(1);
      }
      system.solve();
      inverses.scatter(group);
      group.for_marked(system.unusual, [&](Index item) {
        set_identity(inverse[item]);
        Alone<T>(call, a[item]).solve(call, inverse[item]);
      });
    });
  }

  static Rejection assess(const Call& call, hf_assessment& needs) {
    return assess_stack<T>(call, needs, 2);
  }
};

template <class T>
struct Determinant {
  static void run(const Call& call, Batch<Conjugable<T>> a, Batch<T&> out) {
    const Index n = call.extent(0, 0);
    Scratch scratch(call);
    System<T> system(scratch, n, 0);
    const Route<T> matrices(call.view(0), system.a);
    for_each_group<T>(call, [&](Group group) {
      matrices.gather(group);
      system.solve();
      Across<T> product = choose(system.odd_swaps, -system.a[0], system.a[0]);
      for (Index k = 1; k < n; ++k) {
        product = minus_product(of_real<T>(Vec<T>{}), -product, system.a[k * n + k]);
        system.unusual |= ~is_ordinary<T, 2>(size_of(product));
      }
      for (int lane = 0; lane < group.count; ++lane) {
        out[group.first + lane] = in_lane(product, lane);
      }
      group.for_marked(system.unusual, [&](Index item) {
        const Alone<T> alone(call, a[item]);
        out[item] =
            common::Determinant<T>(alone.factors.diagonal(), common::count_swaps(alone.pivots, n))
                .value();
      });
    });
  }

  static Rejection assess(const Call& call, hf_assessment& needs) {
    return assess_stack<T>(call, needs, 1);
  }
};

}  // namespace

void add_elimination(Registry& registry) {
  const auto elimination = [](const char* work) {
    return stacked("elimination in lanes", work, HF_CONDITIONALLY_STABLE);
  };
  registry.add_kernels<Solve>(Numbers{}, "hyperfold.solve", elimination("n^3/3 + n^2*r"));
  registry.add_kernels<Invert>(Numbers{}, "hyperfold.inv", elimination("4*n^3/3"));
  registry.add_kernels<Determinant>(Numbers{}, "hyperfold.det", elimination("n^3/3 + n^2"));
}

}  // namespace simd::stacks
