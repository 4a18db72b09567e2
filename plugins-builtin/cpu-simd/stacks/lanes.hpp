// Stacks of small matrices, one to each SIMD lane. Every lane runs the same instructions, so no
// matrix's result depends on its neighbours.
#pragma once

#include "copy.hpp"
#include "kernels.hpp"

namespace simd {

/// How many matrices are worked on at once.
template <class T>
inline constexpr int group_size = lanes<Real<T>>;

/// One element of each matrix of a group. Unlike in Vec, complex parts have a vector each.
template <class T>
struct Across {
  Vec<T> re;
};
template <class R>
struct Across<std::complex<R>> {
  Vec<R> re;
  Vec<R> im;
};

template <class T>
[[gnu::always_inline]] inline Across<T> of_real(Vec<T> re) {
  Across<T> x;
  x.re = re;
  if constexpr (is_complex<T>) {
    x.im = Vec<T>{};
  }
  return x;
}

/// Applies a function of vectors to the real parts, and to the imaginary ones if there are any.
template <class T, class Function, class... Others>
[[gnu::always_inline]] inline Across<T> by_parts(const Function& function, Across<T> x,
                                                 Others... others) {
  if constexpr (is_complex<T>) {
    return {function(x.re, others.re...), function(x.im, others.im...)};
  } else {
    return {function(x.re, others.re...)};
  }
}

template <class T>
[[gnu::always_inline]] inline Across<T> operator*(Across<T> x, Vec<T> factor) {
  return by_parts([factor](Vec<T> part) { return part * factor; }, x);
}

template <class T>
[[gnu::always_inline]] inline Across<T> operator-(Across<T> x) {
  return by_parts([](Vec<T> part) { return -part; }, x);
}

template <class T>
[[gnu::always_inline]] inline Across<T> choose(IntVec<T> mask, Across<T> x, Across<T> y) {
  return by_parts([mask](Vec<T> a, Vec<T> b) { return mask < 0 ? a : b; }, x, y);
}

template <class T>
[[gnu::always_inline]] inline Across<T> conjugated(Across<T> x) {
  if constexpr (is_complex<T>) {
    x.im = -x.im;
  }
  return x;
}

/// sum - a·b
template <class T>
[[gnu::always_inline]] inline Across<T> minus_product(Across<T> sum, Across<T> a, Across<T> b) {
  if constexpr (is_complex<T>) {
    return {sum.re - a.re * b.re + a.im * b.im, sum.im - a.re * b.im - a.im * b.re};
  } else {
    return {sum.re - a.re * b.re};
  }
}

template <class T>
[[gnu::always_inline]] inline Vec<T> squared_size(Across<T> x) {
  if constexpr (is_complex<T>) {
    return rounded(x.re * x.re) + rounded(x.im * x.im);
  } else {
    return x.re * x.re;
  }
}

/// |re| + |im|
template <class T>
[[gnu::always_inline]] inline Vec<T> size_of(Across<T> x) {
  if constexpr (is_complex<T>) {
    return absolute(x.re) + absolute(x.im);
  } else {
    return absolute(x.re);
  }
}

template <class Mask>
[[gnu::always_inline]] inline bool any_lane(Mask mask) {
  return fold_lanes(mask, [](Mask a, Mask b) { return a | b; })[0] != 0;
}

/// Up to group_size consecutive items of a piece. Spare lanes repeat the last.
template <class T>
struct Group {
  using R = Real<T>;

  Index first;
  int count;

  /// Into a packed, row-major matrix.
  void gather(const hf_view& view, Across<T>* target) const {
    if (is_plain(view)) {
      auto* const vectors = reinterpret_cast<Vec<T>*>(target);
      for_each_square(view,
                      [&](R* items, Index step, Index offset, Index size, const auto& access) {
                        Vec<T> square[group_size<T>];
                        unroll<group_size<T>>([&](int lane) {
                          __builtin_prefetch(items + (group_size<T> + lane) * step);
                          square[lane] = access.load(items + lane * step);
                        });
                        transpose_square<R>(square);
                        unroll<group_size<T>>([&](int i) {
                          if (i < size) {
                            vectors[offset + i] = square[i];
                          }
                        });
                      });
      return;
    }
    for (int lane = 0; lane < group_size<T>; ++lane) {
      const Conjugable<T> item =
          OperandTraits<Conjugable<T>>::get(&view, first + std::min(lane, count - 1));
      for (Index i = 0; i < item.rows(); ++i) {
        for (Index j = 0; j < item.columns(); ++j) {
          Across<T>& element = target[i * item.columns() + j];
          element.re[lane] = std::real(item(i, j));
          if constexpr (is_complex<T>) {
            element.im[lane] = item(i, j).imag();
          }
        }
      }
    }
  }

  void scatter(const Across<T>* source, const hf_view& view) const {
    if (is_plain(view)) {
      const auto* const vectors = reinterpret_cast<const Vec<T>*>(source);
      for_each_square(view,
                      [&](R* items, Index step, Index offset, Index size, const auto& access) {
                        Vec<T> square[group_size<T>];
                        unroll<group_size<T>>(
                            [&](int i) { square[i] = i < size ? vectors[offset + i] : Vec<T>{}; });
                        transpose_square<R>(square);
                        unroll<group_size<T>>([&](int lane) {
                          __builtin_prefetch(items + (group_size<T> + lane) * step, 1);
                          access.store(items + lane * step, square[lane]);
                        });
                      });
      return;
    }
    for (int lane = 0; lane < count; ++lane) {
      const Matrix<T> item = OperandTraits<Matrix<T>>::get(&view, first + lane);
      for (Index i = 0; i < item.rows; ++i) {
        for (Index j = 0; j < item.columns; ++j) {
          item(i, j) = in_lane(source[i * item.columns + j], lane);
        }
      }
    }
  }

  /// Calls `body(item)` for each item whose lane of `mask` is set.
  template <class Body>
  void for_marked(IntVec<T> mask, const Body& body) const {
    for (int lane = any_lane(mask) ? 0 : count; lane < count; ++lane) {
      if (mask[lane] != 0) {
        body(first + lane);
      }
    }
  }

  static T in_lane(const Across<T>& x, int lane) {
    if constexpr (is_complex<T>) {
      return {x.re[lane], x.im[lane]};
    } else {
      return x.re[lane];
    }
  }

 private:
  /// A full group of packed items moves as a transposition of real numbers.
  bool is_plain(const hf_view& view) const {
    return count == group_size<T> && view.flags == 0 && view.strides[0] == view.extents[1] &&
           (view.extents[1] == 1 || view.strides[1] == 1);
  }

  template <class Body>
  [[gnu::always_inline]] void for_each_square(const hf_view& view, const Body& body) const {
    constexpr Index parts = is_complex<T> ? 2 : 1;
    const Index reals = parts * view.extents[0] * view.extents[1];
    const Index step = parts * view.batch_stride;
    for_each_vector<R>(reals, [&]<class Access>(Index offset, const Access& access) {
      body(static_cast<R*>(view.data) + first * step + offset, step, offset,
           std::is_same_v<Access, Whole<R>> ? group_size<T> : reals - offset, access);
    });
  }
};

template <class T, class Body>
void for_each_group(const Call& call, const Body& body) {
  for (Index first = 0; first < call.batch_count(); first += group_size<T>) {
    body(Group<T>{first,
                  static_cast<int>(std::min<Index>(group_size<T>, call.batch_count() - first))});
  }
}

/// Calls `body(n)`, with the smallest sizes as constants: their loops cost more than their work.
template <class Body>
void with_size(Index n, const Body& body) {
  switch (n) {
    case 2: return body(std::integral_constant<Index, 2>{});
    case 3: return body(std::integral_constant<Index, 3>{});
    case 4: return body(std::integral_constant<Index, 4>{});
    default: return body(n);
  }
}

/// For a kernel whose first operand is the stack, and whose scratch is `matrices` of those.
template <class T>
Rejection assess_stack(const Call& call, hf_assessment& needs, Index matrices) {
  const Index n = call.extent(0, 0);
  if (n == 0 || n > largest_stacked_size) {
    return "the matrices are empty, or too large to take a lane each";
  }
  if (call.batch_total() < group_size<T> / 2 || call.view(0).batch_stride == 0) {
    return "there are too few different matrices to fill the lanes";
  }
  needs.batch_grain = group_size<T>;
  needs.scratch_bytes = matrices * n * n * Index{sizeof(Across<T>)};
  return accepted;
}

inline Algorithm stacked(const char* name, const char* work, std::uint32_t stability) {
  return {name,
          work,
          nullptr,
          stability,
          HF_ORDER_SEQUENTIAL,
          HF_PRECISION_NATIVE,
          "For stacks: each SIMD lane has a matrix.",
          {parameter("largest_size", largest_stacked_size, "Larger matrices go one at a time.")}};
}

}  // namespace simd
