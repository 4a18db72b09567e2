// The matrix exponential in lanes, with each lane scaling and squaring by its own amount.
#pragma once

#include <hyperfold/lanes/exponential_formulas.hpp>
#include <hyperfold/lanes/product.hpp>

namespace hyperfold::lanes {
namespace detail {

template <class P>
class Exponential {
 public:
  Exponential(const Matrix<P>& a, P* result, P* workspace)
      : n_(a.rows), elements_(n_ * n_), input_(a.data), result_(result), workspace_(workspace) {}

  Mask<P> compute() {
    const Mask<P> moderate = survey();
    if (!any_lane(moderate)) {
      return ~moderate;
    }
    multiply(First, First, Second);
    multiply(Second, First, Third);
    multiply(Third, Third, Sixth);
    const Simd<P> factor = choose_factor(moderate);
    evaluate(factor);
    square(factor);
    // Fail triangular lanes that overflowed: 0·∞ would turn their zeros into NaN.
    return any_lane(triangular_)
               ? ~moderate | (triangular_ & ~(largest_element(result()) <= huge<R>))
               : ~moderate;
  }

 private:
  using T = typename P::Number;
  using R = Real<T>;

  /// Storage for the powers of A and for one product's operands. A⁶ is kept in the result's memory.
  enum Slot : std::uint8_t { Second, Third, Left, Right, Product, First, Sixth };

  static_assert(taylor::degree == 18 && taylor::powers == std::array{1, 2, 3, 6});
  static constexpr bool single = sizeof(R) == 4;
  static constexpr R reach = taylor::reach(single);
  /// Up to this norm, A⁶ and every scaled weight are normal numbers.
  static constexpr R largest_norm = single ? 0x1p15 : 0x1p32;

  P* at(Slot slot) const {
    return slot == First ? input_ : slot == Sixth ? result_ : workspace_ + slot * elements_;
  }
  Matrix<P> matrix(Slot slot) const { return packed(at(slot), n_, n_); }
  Matrix<P> input() const { return matrix(First); }
  Matrix<P> result() const { return matrix(Sixth); }

  void multiply(Slot a, Slot b, Slot c, const P* addend = nullptr) const {
    matmul(matrix(a), matrix(b), matrix(c), addend);
  }

  /// Records which lanes are triangular. Returns the finite lanes with norm up to largest_norm.
  Mask<P> survey() {
    const Matrix<P> a = input();
    Simd<P> below{};
    Simd<P> above{};
    Simd<P> diagonal{};
    for (Index i = 0; i < n_; ++i) {
      diagonal += size_of(a(i, i));
      for (Index j = 0; j < i; ++j) {
        below += size_of(a(i, j));
        above += size_of(a(j, i));
      }
    }
    norm_ = norm_of(First);
    const Mask<P> moderate = (below + above + diagonal <= huge<R>)&(norm_ <= largest_norm);
    lower_ = above == 0;
    triangular_ = moderate & (lower_ | (below == 0));
    return moderate;
  }

  /// At least the largest row sum of magnitudes, and at most √2 times that.
  Simd<P> norm_of(Slot slot) const {
    const P* x = at(slot);
    Simd<P> norm{};
    for (Index i = 0; i < n_; ++i, x += n_) {
      Simd<P> sum{};
      for (Index j = 0; j < n_; ++j) {
        sum += size_of(x[j]);
      }
      norm = larger(norm, sum);
    }
    return norm;
  }

  /// Per lane, taylor::longest_path if an element of A⁶ is tiny beside its `norm`, and otherwise 0.
  Simd<P> longest_path(Simd<P> norm) const {
    const auto steps = static_cast<R>(taylor::longest_path(n_, single));
    const Simd<P> small = norm * static_cast<R>(taylor::distant_ratio(n_));
    Mask<P> distant{};
    for (Index i = 0; steps > 0 && i < elements_; ++i) {
      distant |= size_of(at(Sixth)[i]) < small;
    }
    return select(distant, filled<Simd<P>>(steps), Simd<P>{});
  }

  /// The largest power of two, up to 1, for which the polynomial is accurate at X = factor·A. Each
  /// omitted term is bounded as X, times X⁶ at least three times, times a power below the sixth.
  Simd<P> choose_factor(Mask<P> pending) const {
    const Simd<P> second = norm_of(Second);
    const Simd<P> third = norm_of(Third);
    const Simd<P> sixth = norm_of(Sixth);
    // Single precision allows norms so large that the terms cancel if the trace is negative.
    Simd<P> decay{};
    for (Index i = 0; single && i < n_; ++i) {
      decay -= input()(i, i).re;
    }
    const Simd<P> extra = larger(Simd<P>{}, decay / static_cast<R>(n_)) + longest_path(sixth);
    Simd<P> factor = filled<Simd<P>>(1);
    while (true) {
      const Simd<P> x = factor / (reach - extra * factor);
      const Simd<P> x2 = second * (x * x);
      const Simd<P> x3 = third * (x * x * x);
      const Simd<P> x6 = sixth * (x * x * x) * (x * x * x);
      const Simd<P> rest = larger(norm_ * x, larger(x2, x3) * larger(filled<Simd<P>>(1), x2));
      pending &= ~((x > 0) & (x6 <= 1) & (x6 * x6 * x6 * rest <= 1));
      if (!any_lane(pending)) {
        return factor;
      }
      factor = select(pending, factor / 2, factor);
    }
  }

  /// The weights of the powers of A, and of the product, in a sum of the powers of factor·A.
  struct Sum {
    [[gnu::always_inline]] Sum(const taylor::Weights& given, Simd<P> factor) {
      const Simd<P> cube = factor * factor * factor;
      const Simd<P> scales[] = {factor, factor * factor, cube, cube * cube, filled<Simd<P>>(1)};
      unroll<5>([&](int k) { weights[k] = static_cast<R>(given[k]) * scales[k]; });
    }

    template <int Terms>
    [[gnu::always_inline]] Simd<P> of(const Simd<P> (&terms)[Terms]) const {
      Simd<P> sum = weights[Terms - 1] * terms[Terms - 1];
      unroll<Terms - 1>(
          [&](int k) { sum = multiply_add(weights[Terms - 2 - k], terms[Terms - 2 - k], sum); });
      return sum;
    }

    Simd<P> weights[5];
  };

  /// Writes p(factor·A) − I to the result, where p is the Taylor polynomial.
  void evaluate(Simd<P> factor) const {
    const Index size = P::parts * elements_;
    const auto* const first = reinterpret_cast<const Simd<P>*>(input_);
    auto* const sixth = reinterpret_cast<Simd<P>*>(result_);
    auto* const others = reinterpret_cast<Simd<P>*>(workspace_);
    const Sum left(taylor::left_right[0], factor);
    const Sum right(taylor::left_right[1], factor);
    for (Index i = 0; i < size; ++i) {
      Simd<P>* const x = others + i;
      const Simd<P> terms[] = {first[i], x[Second * size], x[Third * size], sixth[i]};
      x[Left * size] = left.of(terms);
      x[Right * size] = right.of(terms);
    }
    multiply(Left, Right, Product);
    const Sum y(taylor::y_z_rest[0], factor);
    const Sum z(taylor::y_z_rest[1], factor);
    Sum rest(taylor::y_z_rest[2], factor);
    rest.weights[0] = factor;
    for (Index i = 0; i < size; ++i) {
      Simd<P>* const x = others + i;
      const Simd<P> terms[] = {first[i], x[Second * size], x[Third * size], sixth[i],
                               x[Product * size]};
      x[Second * size] = y.of(terms);
      x[Third * size] = z.of(terms);
      sixth[i] = rest.of(terms);
    }
    multiply(Third, Second, Sixth, at(Sixth));
  }

  /// Undoes the scaling. While the diagonal is small this squares exp(X) − I, because adding I
  /// first would round its digits away.
  void square(Simd<P> factor) const {
    const Matrix<P> x = result();
    const P* const squared = at(Second);
    Mask<P> lacks_identity = ~Mask<P>{};
    for (;; factor *= 2) {
      const Mask<P> unfinished = factor < 1;
      Simd<P> largest{};
      for (Index i = 0; i < n_; ++i) {
        largest = larger(largest, size_of(x(i, i)));
      }
      const Mask<P> gains_identity =
          lacks_identity & (~unfinished | triangular_ | (largest > R{0.5}));
      lacks_identity &= ~gains_identity;
      for (Index i = 0; i < n_; ++i) {
        x(i, i).re = select(gains_identity, x(i, i).re + 1, x(i, i).re);
      }
      const Mask<P> corrected = triangular_ & (factor <= 1);
      for (int lane = any_lane(corrected) ? 0 : P::width; lane < P::width; ++lane) {
        if (corrected[lane] != 0) {
          correct(lane, factor[lane]);
        }
      }
      if (!any_lane(unfinished)) {
        return;
      }
      multiply(Sixth, Sixth, Second);
      for (Index i = 0; i < elements_; ++i) {
        const P old = x.data[i];
        x.data[i] =
            choose(unfinished, choose(lacks_identity, squared[i] + (old + old), squared[i]), old);
      }
    }
  }

  /// For a triangular A, sets the main and adjacent diagonals of exp(factor·A) from closed forms.
  [[gnu::noinline]] void correct(int lane, double factor) const {
    using Wide = std::conditional_t<P::parts == 2, Complex128, double>;
    const Matrix<P> a = lower_[lane] != 0 ? input().transposed() : input();
    const Matrix<P> x = lower_[lane] != 0 ? result().transposed() : result();
    const auto scaled = [&](Index i, Index j) { return Wide(in_lane(a(i, j), lane)) * factor; };
    for (Index i = 0; i < n_; ++i) {
      set_lane(x(i, i), lane, cast<T>(std::exp(scaled(i, i))));
      if (i > 0 && scaled(i - 1, i) != Wide{}) {
        set_lane(x(i - 1, i), lane,
                 cast<T>(exponential_corner(scaled(i - 1, i - 1), scaled(i - 1, i), scaled(i, i))));
      }
    }
  }

  Index n_;
  Index elements_;
  P* input_;
  P* result_;
  P* workspace_;
  Simd<P> norm_{};
  Mask<P> triangular_{};
  Mask<P> lower_{};
};

}  // namespace detail

/// result = exp(a). The workspace needs 5n² elements, and `a` is unchanged. Returns the failed
/// lanes: those that are not finite, whose norm is above 2³² (2¹⁵ in single precision), or that are
/// triangular and overflow.
template <AnyPack P>
[[nodiscard]] Mask<P> expm(const Matrix<P>& a, const Matrix<P>& result, P* workspace) {
  return a.rows == 0 ? Mask<P>{} : detail::Exponential<P>(a, result.data, workspace).compute();
}

}  // namespace hyperfold::lanes
