// Cholesky factors and eigenvalues of Hermitian matrices.
#include "common/cholesky.hpp"
#include "common/spectra.hpp"
#include "stacks/group.hpp"
#include "stacks/stacks.hpp"

namespace simd::stacks {
namespace {

/// Overwrites `l` with its factor, reading the lower triangle.
template <class T, class Size>
[[gnu::noinline]] void factor_lanes(Across<T>* l, Size n) {
  for (Index j = 0; j < n; ++j) {
    const auto reduced = [&](Index i) {
      Across<T> sum = l[i * n + j];
      for (Index k = 0; k < j; ++k) {
        sum = minus_product(sum, l[i * n + k], conjugated(l[j * n + k]));
      }
      return sum;
    };
    const Vec<T> pivot = reduced(j).re;
    if (any_lane(~((pivot > 0) & (pivot <= huge<T>)))) {
      common::fail_indefinite(j);
    }
    const Vec<T> root = square_root(pivot);
    for (Index i = j + 1; i < n; ++i) {
      l[i * n + j] = by_parts([root](Vec<T> part) { return part / root; }, reduced(i));
      l[j * n + i] = of_real<T>(Vec<T>{});
    }
    l[j * n + j] = of_real<T>(root);
  }
}

template <class T>
struct Cholesky {
  static constexpr int rank = 1;

  static void run(const Call& call, Batch<Conjugable<T>>, Batch<Matrix<T>>) {
    // If A = Uᴴ U then Aᵀ = Uᵀ (Uᵀ)ᴴ, so the upper factor is the transposed problem's lower one.
    const hf_view a = call.flag(0) ? View{call.view(0)}.transposed() : call.view(0);
    const hf_view out = call.flag(0) ? View{call.view(1)}.transposed() : call.view(1);
    const Index n = a.extents[0];
    Scratch scratch(call);
    auto* const l = scratch.array<Across<T>>(n * n);
    const Route<T> matrices(a, l);
    const Route<T> factors(out, l);
    for_each_group<T>(call, [&](Group group) {
      matrices.gather(group);
      with_size(n, [l](auto size) { factor_lanes(l, size); });
      factors.scatter(group);
    });
  }

  static Rejection assess(const Call& call, hf_assessment& needs) {
    return assess_stack<T>(call, needs, 1);
  }
};

/// Cyclic Jacobi. A lane whose element is already negligible gets the identity, which is exact.
template <class T>
class Jacobi {
 public:
  using R = Real<T>;

  Jacobi(Scratch& scratch, Index n, bool with_vectors)
      : n_(n),
        a_(scratch.array<Across<T>>(n * n)),
        vectors_(with_vectors ? scratch.array<Across<T>>(n * n) : nullptr) {}

  void solve(const Call& call, Group group) {
    // The adjoint has the upper triangle as its lower one.
    const View a{call.view(0)};
    Route<T>(call.flag(0) ? a.adjoint() : a, a_).gather(group);
    scale_and_mirror();
    for (Index i = 0; vectors_ != nullptr && i < n_ * n_; ++i) {
      vectors_[i] = of_real<T>(broadcast<R>(i % (n_ + 1) == 0 ? 1 : 0));
    }
    constexpr int most_sweeps = 60;
    for (int sweeps = 0; sweep(); ++sweeps) {
      if (sweeps == most_sweeps) {
        common::fail_to_converge();
      }
    }
  }

  /// Adding zero removes the sign of a zero, which a neighbour's further sweeps could change.
  void write(int lane, Vector<R> values, const Matrix<T>* vectors) const {
    std::array<R, largest_stacked_size> found{};
    for (Index j = 0; j < n_; ++j) {
      found[j] = a_[j * (n_ + 1)].re[lane];
    }
    for (Index j = 0; j < n_; ++j) {
      Index place = 0;
      for (Index other = 0; other < n_; ++other) {
        place += other < j ? found[other] <= found[j] : found[other] < found[j];
      }
      values[place] = found[j] * scale_[lane] + R{0};
      for (Index i = 0; vectors != nullptr && i < n_; ++i) {
        (*vectors)(i, place) = in_lane(vectors_[j * n_ + i], lane) + T{};
      }
    }
  }

 private:
  /// Divides by a power of two near the largest element, so that squares stay in range.
  void scale_and_mirror() {
    Vec<T> largest{};
    IntVec<T> not_finite{};
    for (Index i = 0; i < n_; ++i) {
      a_[i * n_ + i] = of_real<T>(a_[i * n_ + i].re);
      for (Index j = 0; j <= i; ++j) {
        by_parts(
            [&](Vec<T> part) {
              not_finite |= ~(absolute(part) <= huge<T>);
              return largest = absolute(part) > largest ? absolute(part) : largest;
            },
            a_[i * n_ + j]);
      }
    }
    if (any_lane(not_finite)) {
      common::fail_not_finite();
    }
    const Vec<T> bounded = largest < tiny<T>       ? broadcast(tiny<T>)
                           : largest > huge<T> / 4 ? broadcast(huge<T> / 4)
                                                   : largest;
    scale_ = std::bit_cast<Vec<T>>(std::bit_cast<IntVec<T>>(bounded) &
                                   std::bit_cast<Bits<T>>(infinity<T>));
    const Vec<T> factor = 1 / scale_;
    const Vec<T> limit = largest * factor * (epsilon<T> / 2);
    negligible_ = limit * limit;
    for (Index i = 0; i < n_; ++i) {
      for (Index j = 0; j <= i; ++j) {
        a_[i * n_ + j] = a_[i * n_ + j] * factor;
        a_[j * n_ + i] = conjugated(a_[i * n_ + j]);
      }
    }
  }

  /// Returns whether any lane had anything to do.
  bool sweep() {
    bool rotated = false;
    for (Index gap = 1; gap < n_; ++gap) {
      for (Index p = 0; p + gap < n_; ++p) {
        rotated = rotate(p, p + gap) || rotated;
      }
    }
    return rotated;
  }

  bool rotate(Index p, Index q) {
    Across<T>* __restrict row_p = a_ + p * n_;
    Across<T>* __restrict row_q = a_ + q * n_;
    const Across<T> corner = row_p[q];
    const IntVec<T> active = squared_size(corner) > negligible_;
    if (!any_lane(active)) {
      return false;
    }
    const Vec<T> squared = active ? squared_size(corner) : Vec<T>{};
    const Vec<T> first = row_p[p].re;
    const Vec<T> second = row_q[q].re;
    const Vec<T> gap = (second - first) / 2;
    const Vec<T> reach = square_root(gap * gap + squared);
    // The tangent, over the corner.
    const Vec<T> ratio = active ? 1 / (gap >= 0 ? gap + reach : gap - reach) : Vec<T>{};
    const Vec<T> shift = squared * ratio;
    const Vec<T> c = 1 / square_root(1 + shift * ratio);
    const Across<T> s = corner * (c * ratio);
    const auto turn = [&](Across<T>* x, Across<T>* y, Across<T> sine) {
      for (Index k = 0; k < n_; ++k) {
        const Across<T> kept = x[k];
        x[k] = minus_product(kept * c, sine, y[k]);
        y[k] = minus_product(y[k] * c, -conjugated(sine), kept);
      }
    };
    turn(row_p, row_q, s);
    row_p[p] = of_real<T>(first - shift);
    row_q[q] = of_real<T>(second + shift);
    row_p[q] = choose(active, of_real<T>(Vec<T>{}), corner);
    row_q[p] = conjugated(row_p[q]);
    for (Index k = 0; k < n_; ++k) {
      if (k != p && k != q) {
        a_[k * n_ + p] = conjugated(row_p[k]);
        a_[k * n_ + q] = conjugated(row_q[k]);
      }
    }
    if (vectors_ != nullptr) {
      turn(vectors_ + p * n_, vectors_ + q * n_, conjugated(s));
    }
    return true;
  }

  Index n_;
  Across<T>* a_;
  /// An eigenvector in each row.
  Across<T>* vectors_;
  Vec<T> scale_{};
  Vec<T> negligible_{};
};

template <class T>
void decompose(const Call& call, Batch<Vector<Real<T>>> values, const Batch<Matrix<T>>* vectors) {
  Scratch scratch(call);
  Jacobi<T> jacobi(scratch, call.extent(0, 0), vectors != nullptr);
  for_each_group<T>(call, [&](Group group) {
    jacobi.solve(call, group);
    for (int lane = 0; lane < group.count; ++lane) {
      const Matrix<T> own = vectors != nullptr ? (*vectors)[group.first + lane] : Matrix<T>{};
      jacobi.write(lane, values[group.first + lane], vectors != nullptr ? &own : nullptr);
    }
  });
}

template <class T>
struct Eigh {
  static void run(const Call& call, Batch<Conjugable<T>>, Batch<Vector<Real<T>>> values,
                  Batch<Matrix<T>> vectors) {
    decompose(call, values, &vectors);
  }
  static Rejection assess(const Call& call, hf_assessment& needs) {
    return assess_stack<T>(call, needs, 2);
  }
};

template <class T>
struct Eigvalsh {
  static void run(const Call& call, Batch<Conjugable<T>>, Batch<Vector<Real<T>>> values) {
    decompose<T>(call, values, nullptr);
  }
  static Rejection assess(const Call& call, hf_assessment& needs) {
    return assess_stack<T>(call, needs, 1);
  }
};

}  // namespace

void add_hermitian(Registry& registry) {
  registry.add_kernels<Cholesky>(Numbers{}, "hyperfold.cholesky",
                                 stacked("Cholesky in lanes", "n^3/6 + n^2", HF_BACKWARD_STABLE));
  const Algorithm jacobi = stacked("Jacobi in lanes", "12*n^3", HF_BACKWARD_STABLE);
  registry.add_kernels<Eigh>(Numbers{}, "hyperfold.eigh", jacobi);
  registry.add_kernels<Eigvalsh>(Numbers{}, "hyperfold.eigvalsh", jacobi);
}

}  // namespace simd::stacks
