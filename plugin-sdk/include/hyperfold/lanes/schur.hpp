// The Schur form in lanes: reflections to Hessenberg form, and then Francis's double-shift QR.
#pragma once

#include <hyperfold/lanes/reflectors.hpp>
#include <hyperfold/lanes/rotations.hpp>

namespace hyperfold::lanes {
namespace detail {

/// A reflector on Size adjacent indices, for a matrix whose largest element is near 1. Lanes that
/// are not active get the identity, which changes nothing but the signs of zeros.
template <class P, int Size>
struct ShortReflector {
  /// The H whose adjoint takes x to (beta, 0, …).
  [[gnu::always_inline]] ShortReflector(const P* x, Mask<P> active) {
    Simd<P> largest{};
    unroll<Size>([&](int i) { largest = larger(largest, largest_part_of(x[i])); });
    const Simd<P> power = power_below(largest);
    Simd<P> sum{};
    unroll<Size>([&](int i) {
      v[i] = x[i] * reciprocal_of_power(power);
      sum += rounded(squared_size(v[i]));
    });
    active &= largest > tiny<RealOf<P>>;
    const Simd<P> length = square_root(sum);
    const Simd<P> scaled = select(recast<Mask<P>>(v[0].re), length, -length);
    const P gap = v[0] - P(scaled);
    const P factor = choose(active, reciprocal(gap), zeros<P>());
    unroll<Size - 1>([&](int i) { v[i + 1] = v[i + 1] * factor; });
    tau = choose(active, -gap / scaled, zeros<P>());
    beta = choose(active, P(scaled * power), x[0]);
  }

  /// rows = Hᴴ rows
  [[gnu::always_inline]] void apply_left(const Matrix<P>& rows) const {
    for (Index j = 0; j < rows.columns; ++j) {
      apply<true>(&rows(0, j), rows.row_stride);
    }
  }

  /// columns = columns H
  [[gnu::always_inline]] void apply_right(const Matrix<P>& columns) const {
    for (Index i = 0; i < columns.rows; ++i) {
      apply<false>(&columns(i, 0), 1);
    }
  }

  template <bool Left>
  [[gnu::always_inline]] void apply(P* x, Index stride) const {
    const auto if_left = [](const P& y) { return Left ? conjugated(y) : y; };
    P weight = x[0];
    unroll<Size - 1>(
        [&](int i) { weight = plus_product(weight, if_left(v[i + 1]), x[(i + 1) * stride]); });
    weight = in_registers(weight * if_left(tau));
    x[0] = x[0] - weight;
    unroll<Size - 1>([&](int i) {
      x[(i + 1) * stride] =
          minus_product(x[(i + 1) * stride], conjugated(if_left(v[i + 1])), weight);
    });
  }

  P v[Size];
  P tau;
  P beta;
};

/// Overwrites `h` with its Hessenberg form Zᴴ h Z.
template <class P>
[[gnu::noinline]] void make_hessenberg(const Matrix<P>& h, const Matrix<P>& z) {
  const Index n = h.rows;
  const Index count = std::max<Index>(n - 2, 0);
  PerLine<P> tau;
  PerLine<P> conjugates;
  for (Index k = 0; k < count; ++k) {
    tau[k] = reduce_first_column(h.from(k + 1, k));
    for (Index i = k + 1; i < n; ++i) {
      conjugates[i] = conjugated(h(i, k));
    }
    reflect(Vector<P>{&conjugates[k + 1], n - k - 1}, tau[k], h.from(0, k + 1).transposed());
  }
  set_identities(z);
  for (Index k = count; k-- > 0;) {
    if (z.rows > 0) {
      reflect(h.column(k).from(k + 1), tau[k], z.from(k + 1, k + 1));
    }
    for (Index i = k + 2; i < n; ++i) {
      h(i, k) = zeros<P>();
    }
  }
}

/// Reduces a Hessenberg matrix to blocks of one or two rows. Each lane takes its shifts from its
/// own lowest larger block, and sweeps all its larger blocks with them.
template <class P>
class Francis {
 public:
  Francis(const Matrix<P>& h, const Matrix<P>& z) : h_(h), z_(z), n_(h.rows), end_(n_ - 1) {}

  /// Returns the lanes that did not converge.
  [[gnu::noinline]] Mask<P> iterate() {
    for (Index sweeps = 0; n_ > 2; ++sweeps) {
      const Mask<P> unconverged = deflate();
      if (!any_lane(unconverged) || sweeps == most_sweeps_per_value * n_) {
        return unconverged;
      }
      for (Index k = first_; k + 1 < end_; ++k) {
        step<3>(k);
      }
      step<2>(end_ - 1);
    }
    return Mask<P>{};
  }

 private:
  using R = RealOf<P>;
  /// Fewer than two are typical.
  static constexpr Index most_sweeps_per_value = 12;

  /// Zeroes what is negligible, narrows the range, and chooses the shifts.
  Mask<P> deflate() {
    std::uint64_t left = 0;
    Mask<P> last{};
    coupled_[first_] = coupled_[end_ + 1] = Mask<P>{};
    for (Index k = first_ + 1; k <= end_; ++k) {
      const Simd<P> beside = rounded(size_of(h_(k - 1, k - 1)) + size_of(h_(k, k)));
      coupled_[k] = size_of(h_(k, k - 1)) > (beside + R{1} / 32) * (epsilon<R> / 2);
      h_(k, k - 1) = choose(coupled_[k], h_(k, k - 1), zeros<P>());
      if (const Mask<P> ends_three = coupled_[k] & coupled_[k - 1]; any_lane(ends_three)) {
        left |= std::uint64_t{7} << (k - 2);
        last = select(ends_three, Mask<P>{} + static_cast<Bits<R>>(k), last);
        a_ = choose(ends_three, h_(k - 1, k - 1), a_);
        b_ = choose(ends_three, h_(k - 1, k), b_);
        c_ = choose(ends_three, h_(k, k - 1), c_);
        d_ = choose(ends_three, h_(k, k), d_);
      }
    }
    first_ = std::countr_zero(left);
    end_ = static_cast<Index>(std::bit_width(left)) - 1;
    // Ad hoc shifts break the cycles that the usual ones can enter, as for a permutation.
    attempts_ = select(last == std::exchange(last_, last), attempts_ + 1, Mask<P>{});
    if (const Mask<P> is_stuck = (attempts_ & 7) == 7; any_lane(is_stuck)) {
      const Simd<P> size = size_of(c_);
      const P middle = d_ + P(rounded(size * R{0.8}));
      a_ = choose(is_stuck, middle, a_);
      b_ = choose(is_stuck, P(size * R{-0.4}), b_);
      c_ = choose(is_stuck, P(size), c_);
      d_ = choose(is_stuck, middle, d_);
    }
    return last != 0;
  }

  template <int Size>
  [[gnu::always_inline]] void step(Index k) {
    const Mask<P> goes_on = Size == 3 ? coupled_[k + 2] : Mask<P>{};
    const Mask<P> chases = coupled_[k] & coupled_[k + 1];
    const Mask<P> starts = ~coupled_[k] & coupled_[k + 1] & goes_on;
    P x[Size];
    unroll<Size>([&](int i) { x[i] = k > 0 ? h_(k + i, k - 1) : zeros<P>(); });
    if constexpr (Size == 3) {
      if (any_lane(starts)) {
        // Differences come before products, so that a cluster's common part cancels exactly.
        const P lead = h_(k, k) - a_;
        const P below = h_(k + 1, k);
        const P top =
            plus_product(minus_product(lead * (h_(k, k) - d_), b_, c_), h_(k, k + 1), below);
        x[0] = choose(starts, top, x[0]);
        x[1] = choose(starts, below * (lead + (h_(k + 1, k + 1) - d_)), x[1]);
        x[2] = choose(starts, below * h_(k + 2, k + 1), x[2]);
      }
    }
    const ShortReflector<P, Size> reflector(x, chases | starts);
    for (int i = 0; i < Size && k > 0; ++i) {
      h_(k + i, k - 1) = choose(chases, i == 0 ? reflector.beta : zeros<P>(), h_(k + i, k - 1));
    }
    const Index top = z_.rows > 0 ? 0 : first_;
    reflector.apply_left(h_.block(k, k, Size, (z_.rows > 0 ? n_ : end_ + 1) - k));
    reflector.apply_right(h_.block(top, k, std::min(k + 3, end_) + 1 - top, Size));
    if (z_.rows > 0) {
      reflector.apply_right(z_.column_range(k, Size));
    }
  }

  /// For each row, the lanes in which the element left of its diagonal is not zero.
  PerLine<Mask<P>> coupled_;
  /// The shifts are the eigenvalues of [[a, b], [c, d]].
  P a_ = zeros<P>();
  P b_ = a_;
  P c_ = a_;
  P d_ = a_;
  /// The last row of each lane's lowest larger block, and the sweeps since that changed.
  Mask<P> last_{};
  Mask<P> attempts_{};
  Matrix<P> h_;
  Matrix<P> z_;
  Index n_;
  /// The first and last rows of any lane's larger blocks.
  Index first_ = 0;
  Index end_;
};

/// The principal root of a number whose square is in range. For reals it is NaN below zero.
template <class P>
P root_of(const P& x) {
  if constexpr (P::parts == 1) {
    return {square_root(x.re)};
  } else {
    const Simd<P> big = square_root((square_root(squared_size(x)) + absolute(x.re)) / 2);
    const Simd<P> small = select(big > 0, x.im / (2 * big), Simd<P>{});
    return choose(x.re >= 0, P(big, small), P(absolute(small), select(x.im < 0, -big, big)));
  }
}

/// The similarity that takes (x, y) to a multiple of the first of the indices k and k + 1.
template <class P>
[[gnu::noinline]] void turn_block(const Matrix<P>& t, const Matrix<P>& z, Index k, const P& x,
                                  const P& y, Mask<P> active) {
  const P both[]{x, y};
  const ShortReflector<P, 2> reflector(both, active);
  reflector.apply_left(t.block(k, k, 2, z.rows > 0 ? t.rows - k : 2));
  reflector.apply_right(z.rows > 0 ? t.block(0, k, k + 2, 2) : t.block(k, k, 2, 2));
  if (z.rows > 0) {
    reflector.apply_right(z.column_range(k, 2));
  }
}

/// The eigenvalues of the 2×2 block at k are the mean of its diagonal ± scale √discriminant.
template <class P>
struct Quadratic {
  Quadratic(const Matrix<P>& t, Index k)
      : half_gap(in_registers((t(k, k) - t(k + 1, k + 1)) * filled<Simd<P>>(0.5))),
        scale(power_below(
            larger(size_of(half_gap), larger(size_of(t(k, k + 1)), size_of(t(k + 1, k)))))) {
    const Simd<P> down = reciprocal_of_power(scale);
    half_gap = half_gap * down;
    coupling = in_registers((t(k, k + 1) * down) * (t(k + 1, k) * down));
    discriminant = plus_product(coupling, half_gap, half_gap);
  }

  P half_gap;
  Simd<P> scale;
  P coupling;
  P discriminant;
};

/// Makes the block at k triangular, unless it is real and its eigenvalues are not. If the matrix
/// was real, a pair of eigenvalues is exactly conjugate.
template <class P>
[[gnu::noinline]] void split_block(const Matrix<P>& t, const Matrix<P>& z, Index k, bool was_real) {
  const Quadratic<P> block(t, k);
  const Mask<P> is_pair = was_real ? block.discriminant.re < 0 : Mask<P>{};
  const Mask<P> active = (size_of(t(k + 1, k)) != 0) & (P::parts == 2 ? ~Mask<P>{} : ~is_pair);
  if (!any_lane(active)) {
    return;
  }
  P root = root_of(block.discriminant);
  root = choose((conjugated(root) * block.half_gap).re < 0, -root, root);
  const P lead = block.half_gap + root;
  // Mean ± root would cancel if one eigenvalue is much smaller, so correct the diagonal instead.
  const Mask<P> divides = squared_size(lead) > tiny<RealOf<P>>;
  const P transfer = choose(divides, quotient(block.coupling, lead), zeros<P>()) * block.scale;
  const P mean = (t(k, k) + t(k + 1, k + 1)) * filled<Simd<P>>(0.5);
  const P first = choose(is_pair, mean + root * block.scale, t(k, k) + transfer);
  const P second = choose(is_pair, conjugated(first), t(k + 1, k + 1) - transfer);
  turn_block(t, z, k, lead, t(k + 1, k) * reciprocal_of_power(block.scale), active);
  t(k, k) = choose(active, first, t(k, k));
  t(k + 1, k + 1) = choose(active, second, t(k + 1, k + 1));
  t(k + 1, k) = choose(active, zeros<P>(), t(k + 1, k));
}

/// Gives the real block at k equal elements on its diagonal, if its eigenvalues are complex.
template <class P>
void equalise_block(const Matrix<P>& t, const Matrix<P>& z, Index k) {
  const Quadratic<P> block(t, k);
  const Mask<P> active = (block.discriminant.re < 0) & (block.half_gap.re != 0);
  if (!any_lane(active)) {
    return;
  }
  const Simd<P> mean = (t(k, k).re + t(k + 1, k + 1).re) / 2;
  // The tangent of twice the angle is −gap / sum.
  const Simd<P> sum = (t(k, k + 1).re + t(k + 1, k).re) * reciprocal_of_power(block.scale);
  const Simd<P> gap = 2 * block.half_gap.re;
  const Simd<P> length = square_root(multiply_add(sum, sum, gap * gap));
  turn_block(t, z, k, P(select(sum < 0, sum - length, sum + length)), P(-gap), active);
  t(k, k).re = select(active, mean, t(k, k).re);
  t(k + 1, k + 1).re = select(active, mean, t(k + 1, k + 1).re);
}

/// Scales `a` as `normalise` does, and reduces it to blocks of one or two rows.
template <class P>
Mask<P> reduce_to_blocks(const Matrix<P>& a, const Matrix<P>& z, Simd<P>& scale) {
  const Mask<P> failed = normalise(a, scale);
  make_hessenberg(a, z);
  return failed | Francis<P>(a, z).iterate();
}

/// Also turns −0 into +0: extra sweeps for another lane's sake could change the sign of a zero.
template <class P>
[[gnu::always_inline]] inline P restored(const P& x, Simd<P> scale) {
  return by_parts([scale](Simd<P> part) { return rounded(part * scale) + 0; }, x);
}

}  // namespace detail

/// Overwrites `a` with the T, and `z` with the unitary Z, for which a = Z T Zᴴ. T is triangular,
/// but a real one has a 2×2 block with equal diagonal elements for each complex pair. Errors are
/// relative to the largest element. Returns the lanes that are not finite, or did not converge.
template <AnyPack P>
[[nodiscard]] Mask<P> schur(const Matrix<P>& a, const Matrix<P>& z) {
  const Index n = a.rows;
  if (n > largest_size) {
    return ~Mask<P>{};
  }
  Simd<P> scale;
  const Mask<P> failed = detail::reduce_to_blocks(a, z, scale);
  for (Index k = 0; k + 1 < n; ++k) {
    if constexpr (P::parts == 1) {
      detail::equalise_block(a, z, k);
    }
    detail::split_block(a, z, k, P::parts == 1);
  }
  for (Index i = 0; i < n * n; ++i) {
    a.data[i] = detail::restored(a.data[i], scale);
    z.data[i] = detail::restored(z.data[i], filled<Simd<P>>(1));
  }
  return failed;
}

}  // namespace hyperfold::lanes
