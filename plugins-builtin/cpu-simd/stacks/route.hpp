// Moving matrices into lanes and back. Each item is read and written 16 bytes at a time: shuffles
// then stay inside those parts of a vector, where they are cheap, and no access needs a mask.
#pragma once

#include "stacks/group.hpp"

namespace simd::stacks {

template <class R>
using Chunk = typename VectorOf<R, 16>::Type;
template <class R>
constexpr int chunk_size = width_of<Chunk<R>>;

/// Chunk c comes from item c·chunk_size.
template <class R>
[[gnu::always_inline]] inline Vec<R> load_chunks(R* const* items, Index offset) {
  const auto chunk = [&](int c) {
    Chunk<float> bits;
    std::memcpy(&bits, items[c * chunk_size<R>] + offset, sizeof bits);
    return bits;
  };
#if defined(__AVX512F__)
  const __m512 half = _mm512_insertf32x4(_mm512_zextps128_ps512(chunk(0)), chunk(1), 1);
  return std::bit_cast<Vec<R>>(
      _mm512_insertf32x4(_mm512_insertf32x4(half, chunk(2), 2), chunk(3), 3));
#elif defined(__AVX2__)
  return std::bit_cast<Vec<R>>(_mm256_set_m128(chunk(1), chunk(0)));
#else
  return std::bit_cast<Vec<R>>(chunk(0));
#endif
}

template <class R, int C = 0>
[[gnu::always_inline]] inline void store_chunks(R* const* items, Index offset, Vec<R> v) {
  if constexpr (C < machine.vector_bytes / 16) {
    const auto bits = std::bit_cast<Vec<float>>(v);
    const Chunk<float> chunk =
        __builtin_shufflevector(bits, bits, 4 * C, 4 * C + 1, 4 * C + 2, 4 * C + 3);
    std::memcpy(items[C * chunk_size<R>] + offset, &chunk, sizeof chunk);
    store_chunks<R, C + 1>(items, offset, v);
  }
}

/// Interleaves the first or the second halves of the chunks of two vectors.
template <class R, int Half>
[[gnu::always_inline]] inline Vec<R> zip(Vec<R> a, Vec<R> b) {
  return shuffle<[](int i) {
    constexpr int size = chunk_size<R>;
    return i % 2 * group_size<R> + i / size * size + (Half * size + i % size) / 2;
  }>(a, b);
}

/// Transposes each square that the same chunk of chunk_size vectors forms.
template <class R>
[[gnu::always_inline]] inline void transpose_chunks(std::array<Vec<R>, chunk_size<R>>& v) {
  if constexpr (chunk_size<R> == 2) {
    v = {zip<R, 0>(v[0], v[1]), zip<R, 1>(v[0], v[1])};
  } else {
    unroll<2>([&](int) {
      v = {zip<R, 0>(v[0], v[2]), zip<R, 1>(v[0], v[2]), zip<R, 0>(v[1], v[3]),
           zip<R, 1>(v[1], v[3])};
    });
  }
}

/// The way between an operand and its place in lanes, which is worked out once for a piece. Each
/// item moves as lines of adjacent numbers.
template <class T>
class Route {
 public:
  /// Moves nothing.
  Route() = default;
  Route(const hf_view& view, Lanes<T> place);
  /// To a packed, row-major place.
  Route(const hf_view& view, Across<T>* place)
      : Route(view, {place, view.extents[0], view.extents[1], view.extents[1], 1}) {}

  void gather(Group group) const {
    is_plain(group) ? move<false, true>(group) : move<false, false>(group);
  }
  void scatter(Group group) const {
    is_plain(group) ? move<true, true>(group) : move<true, false>(group);
  }

  /// For a place that nothing overwrites, where a broadcast operand can stay.
  void refresh(Group group) const {
    if (item_step_ != 0 || group.first == 0) {
      gather(group);
    }
  }

  /// The group after the next, in a share for each row. Items with gaps between them get none.
  Lookahead lookahead(Group group) const {
    const Real<T>* const start = data_ + (group.first + 2 * group_size<T>)*item_step_;
    return {reinterpret_cast<const char*>(start), row_share_};
  }

 private:
  /// A full group of packed items has code of its own, since the smallest cost less than the
  /// set-up.
  bool is_plain(Group group) const { return packed_ && group.count == group_size<T>; }

  template <bool Scatters, bool Plain>
  void move(Group group) const;

  /// Steps count real numbers in the operand, and vectors in the place.
  Real<T>* data_ = nullptr;
  Index item_step_ = 0;
  Index lines_ = 0;
  Index line_step_ = 0;
  Index length_ = 0;
  Index step_ = 0;
  Vec<T>* place_ = nullptr;
  Index place_line_step_ = 0;
  Index place_step_ = 0;
  Index row_share_ = 0;
  bool conjugated_ = false;
  bool packed_ = false;
};

template <class T>
[[gnu::noinline]] Route<T>::Route(const hf_view& view, Lanes<T> place)
    : data_(static_cast<Real<T>*>(view.data)),
      item_step_(parts<T> * view.batch_stride),
      place_(reinterpret_cast<Vec<T>*>(place.data)),
      conjugated_((view.flags & HF_CONJUGATE) != 0) {
  Index line_step = view.strides[0];
  Index step = view.strides[1];
  if (place.columns == 1 || (place.rows > 1 && line_step == 1)) {
    std::swap(line_step, step);
    place = place.transposed();
  }
  const bool joined =
      line_step == place.columns * step && place.row_stride == place.columns * place.column_stride;
  lines_ = joined ? 1 : place.rows;
  length_ = joined ? place.rows * place.columns : place.columns;
  line_step_ = parts<T> * line_step;
  step_ = parts<T> * (length_ == 1 ? 1 : step);
  place_line_step_ = parts<T> * place.row_stride;
  place_step_ = parts<T> * place.column_stride;
  if (view.batch_stride == place.rows * place.columns) {
    row_share_ = group_size<T> * view.extents[1] * Index{sizeof(T)};
  }
  packed_ = lines_ == 1 && step_ == parts<T> && place_step_ == parts<T> &&
            length_ * parts<T> >= chunk_size<Real<T>> && !conjugated_;
}

template <class T>
template <bool Scatters, bool Plain>
[[gnu::noinline]] void Route<T>::move(Group group) const {
  using R = Real<T>;
  constexpr int numbers_per_chunk = chunk_size<R> / parts<T>;
  // A copy, since a vector's store might alias the members.
  const Route route = *this;
  R* items[group_size<T>];
  items[0] = route.data_ + group.first * route.item_step_;
  unroll<group_size<T> - 1>([&](int lane) {
    items[lane + 1] = items[lane] + (Plain || lane + 1 < group.count ? route.item_step_ : 0);
  });
  const char* ahead =
      reinterpret_cast<const char*>(items[0]) +
      std::max(least_prefetch_bytes, group_size<T> * route.item_step_ * Index{sizeof(R)});
  const IntVec<T> sign =
      IntVec<T>{} + (route.conjugated_ ? std::numeric_limits<Bits<T>>::min() : 0);
  const auto signed_part = [sign](Vec<T> v, int index) {
    return !Plain && index % parts<T> == 1
               ? std::bit_cast<Vec<T>>(std::bit_cast<IntVec<T>>(v) ^ sign)
               : v;
  };

  const Index place_step = Plain ? parts<T> : route.place_step_;
  const auto move_chunk = [&](Index offset, Vec<T>* place) __attribute__((always_inline)) {
    const auto at = [&](int i) { return place + i / parts<T> * place_step + i % parts<T>; };
    unroll<divide_up(16 * group_size<T>, cache_line_bytes)>(
        [&](int line) { __builtin_prefetch(ahead + line * cache_line_bytes, Scatters); });
    ahead += 16 * group_size<T>;
    std::array<Vec<T>, chunk_size<R>> v;
    unroll<chunk_size<R>>(
        [&](int i) { v[i] = Scatters ? *at(i) : load_chunks(items + i, offset); });
    transpose_chunks<R>(v);
    unroll<chunk_size<R>>([&](int i) {
      if constexpr (Scatters) {
        store_chunks(items + i, offset, v[i]);
      } else {
        *at(i) = signed_part(v[i], i);
      }
    });
  };
  const auto move_number = [&](Index offset, Vec<T>* place) __attribute__((always_inline)) {
    unroll<parts<T>>([&](int i) {
      if constexpr (Scatters) {
        const Vec<T> v = place[i];
        unroll<group_size<T>>([&](int lane) { items[lane][offset + i] = v[lane]; });
      } else {
        place[i] =
            signed_part(generate<Vec<T>>([&](int lane) { return items[lane][offset + i]; }), i);
      }
    });
  };

  const bool in_chunks = Plain || (route.step_ == parts<T> && route.length_ >= numbers_per_chunk);
  const Index last = route.length_ - numbers_per_chunk;
  for (Index line = 0; line < (Plain ? 1 : route.lines_); ++line) {
    const Index start = line * route.line_step_;
    Vec<T>* const place = route.place_ + line * route.place_line_step_;
    if (in_chunks) {
      for (Index j = 0; j < last; j += numbers_per_chunk) {
        move_chunk(start + j * parts<T>, place + j * place_step);
      }
      // It may overlap the one before.
      move_chunk(start + last * parts<T>, place + last * place_step);
    } else {
      for (Index j = 0; j < route.length_; ++j) {
        move_number(start + j * route.step_, place + j * place_step);
      }
    }
  }
}

}  // namespace simd::stacks
