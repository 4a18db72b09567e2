// Gathering matrices into lanes and scattering them back. Data moves 16 bytes at a time, so that
// shuffles stay within 16-byte parts of a vector, where they are cheap, and no access needs a mask.
#pragma once

#include <hyperfold/lanes/pack.hpp>

namespace hyperfold::lanes {

/// Consecutive items of a batch, at most one for each lane. Spare lanes repeat the last.
struct Group {
  Index first;
  int count;

  /// Calls `body(item)` for each item whose lane of `mask` is set.
  template <class M, class Body>
  void for_marked(M mask, const Body& body) const {
    for (int lane = any_lane(mask) ? 0 : count; lane < count; ++lane) {
      if (mask[lane] != 0) {
        body(first + lane);
      }
    }
  }
};

template <AnyPack P, class Body>
void for_each_group(Index items, const Body& body) {
  for (Index first = 0; first < items; first += P::width) {
    body(Group{first, static_cast<int>(std::min<Index>(P::width, items - first))});
  }
}

/// Real numbers in a chunk, which is 16 bytes of a vector.
template <class V>
constexpr int chunk_size = 16 / sizeof(ElementOf<V>);
using Chunk = VectorOf<float, 4>::Type;

/// The vector whose chunk c lies at `address(c)`.
template <class V, class Address>
[[gnu::always_inline]] inline V load_chunks(const Address& address) {
  Chunk chunks[sizeof(V) / 16];
  unroll<sizeof(V) / 16>([&](int c) { std::memcpy(chunks + c, address(c), sizeof(Chunk)); });
#if defined(__AVX512F__)
  if constexpr (sizeof(V) == 64) {
    const __m512 half = _mm512_insertf32x4(_mm512_zextps128_ps512(chunks[0]), chunks[1], 1);
    return std::bit_cast<V>(
        _mm512_insertf32x4(_mm512_insertf32x4(half, chunks[2], 2), chunks[3], 3));
  }
#endif
#if defined(__AVX2__)
  if constexpr (sizeof(V) == 32) {
    return std::bit_cast<V>(_mm256_set_m128(chunks[1], chunks[0]));
  }
#endif
  return std::bit_cast<V>(chunks);
}

/// Stores chunk c of `rows[r]` at `address(c * Size + r)`, in the order of those numbers.
template <int C = 0, class V, std::size_t Size, class Address>
[[gnu::always_inline]] inline void store_chunks(const std::array<V, Size>& rows,
                                                const Address& address) {
  if constexpr (C < sizeof(V) / 16) {
    unroll<Size>([&](int r) __attribute__((always_inline)) {
      const auto bits = std::bit_cast<typename VectorOf<float, sizeof(V) / 4>::Type>(rows[r]);
      const Chunk chunk =
          __builtin_shufflevector(bits, bits, 4 * C, 4 * C + 1, 4 * C + 2, 4 * C + 3);
      std::memcpy(address(C * int{Size} + r), &chunk, sizeof chunk);
    });
    store_chunks<C + 1>(rows, address);
  }
}

/// Interleaves the first or the second halves of the chunks of two vectors.
template <int Half, class V>
[[gnu::always_inline]] inline V zip(V a, V b) {
  return shuffle<[](int i) {
    constexpr int size = chunk_size<V>;
    return i % 2 * width_of<V> + i / size * size + (Half * size + i % size) / 2;
  }>(a, b);
}

/// Transposes, for each c, the square matrix formed by chunk c of each of the vectors.
template <class V, std::size_t Size>
[[gnu::always_inline]] inline void transpose_chunks(std::array<V, Size>& v) {
  if constexpr (Size == 2) {
    v = {zip<0>(v[0], v[1]), zip<1>(v[0], v[1])};
  } else {
    unroll<2>([&](int) {
      v = {zip<0>(v[0], v[2]), zip<1>(v[0], v[2]), zip<0>(v[1], v[3]), zip<1>(v[1], v[3])};
    });
  }
}

/// Copies groups of a batch to and from their lane storage, `place`. Strides are worked out once.
template <AnyPack P>
class Transfer {
 public:
  /// Moves nothing.
  Transfer() = default;
  /// `view` has P's dtype and the extents of `place`, where a vector or a number counts as one
  /// column. Both may have any strides.
  Transfer(const hf_view& view, Matrix<P> place);

  void gather(Group group) const {
    is_plain(group) ? move<false, true>(group) : move<false, false>(group);
  }
  void scatter(Group group) const {
    is_plain(group) ? move<true, true>(group) : move<true, false>(group);
  }

  /// Like gather, but reads a broadcast operand only once. The caller must not overwrite `place`.
  void refresh(Group group) const {
    if (item_step_ != 0 || group.first == 0) {
      gather(group);
    }
  }

 private:
  using R = RealOf<P>;
  static constexpr int chunk_size = lanes::chunk_size<Simd<P>>;
  static constexpr bool has_chunks = P::width >= chunk_size;
  static constexpr int cache_line_bytes = 64;
  /// Prefetch one group ahead, and at least this far, to cover the memory latency.
  static constexpr Index least_prefetch_bytes = 2048;

  /// Full groups of packed items take a fast path: for the smallest, set-up would dominate the
  /// cost.
  bool is_plain(Group group) const { return packed_ && group.count == P::width; }

  template <bool Scatters, bool Plain>
  void move(Group group) const;

  /// Each item moves as lines of adjacent numbers. Steps count real numbers in the operand, and
  /// vectors in the place.
  R* data_ = nullptr;
  Index item_step_ = 0;
  Index lines_ = 0;
  Index line_step_ = 0;
  Index length_ = 0;
  Index step_ = 0;
  Simd<P>* place_ = nullptr;
  Index place_line_step_ = 0;
  Index place_step_ = 0;
  bool conjugated_ = false;
  bool packed_ = false;
};

template <AnyPack P>
[[gnu::noinline]] Transfer<P>::Transfer(const hf_view& view, Matrix<P> place)
    : data_(static_cast<R*>(view.data)),
      item_step_(P::parts * view.batch_stride),
      place_(reinterpret_cast<Simd<P>*>(place.data)),
      conjugated_((view.flags & HF_CONJUGATE) != 0) {
  Index line_step = view.rank > 0 ? view.strides[0] : 1;
  Index step = view.rank > 1 ? view.strides[1] : 1;
  if (place.columns == 1 || (place.rows > 1 && line_step == 1)) {
    std::swap(line_step, step);
    place = place.transposed();
  }
  const bool joined =
      line_step == place.columns * step && place.row_stride == place.columns * place.column_stride;
  lines_ = joined ? 1 : place.rows;
  length_ = joined ? place.rows * place.columns : place.columns;
  line_step_ = P::parts * line_step;
  step_ = P::parts * (length_ == 1 ? 1 : step);
  place_line_step_ = P::parts * place.row_stride;
  place_step_ = P::parts * place.column_stride;
  packed_ = has_chunks && lines_ == 1 && step_ == P::parts && place_step_ == P::parts &&
            length_ * P::parts >= chunk_size && !conjugated_;
}

template <AnyPack P>
template <bool Scatters, bool Plain>
[[gnu::noinline]] void Transfer<P>::move(Group group) const {
  constexpr int numbers_per_chunk = chunk_size / P::parts;
  // A copy, since a vector's store might alias the members.
  const Transfer self = *this;
  if (!Plain && self.data_ == nullptr) {
    return;
  }
  R* items[P::width];
  items[0] = self.data_ + group.first * self.item_step_;
  unroll<P::width - 1>([&](int lane) {
    items[lane + 1] = items[lane] + (Plain || lane + 1 < group.count ? self.item_step_ : 0);
  });
  const char* ahead = reinterpret_cast<const char*>(items[0]) +
                      std::max(least_prefetch_bytes, P::width * self.item_step_ * Index{sizeof(R)});
  const auto signed_part = [&]<class V>(V v, int index) {
    const Bits<R> sign = self.conjugated_ ? std::numeric_limits<Bits<R>>::min() : 0;
    return !Plain && index % P::parts == 1 ? recast<V>(recast<MaskOf<V>>(v) ^ sign) : v;
  };

  const Index place_step = Plain ? P::parts : self.place_step_;
  [[maybe_unused]] const auto move_chunk =
      [&]<class Whole>(Index offset, Whole* place) __attribute__((always_inline)) {
        using V = SimdOf<R, std::min<int>(width_of<Whole>, native_bytes / sizeof(R))>;
        unroll<(16 * P::width + cache_line_bytes - 1) / cache_line_bytes>(
            [&](int line) { __builtin_prefetch(ahead + line * cache_line_bytes, Scatters); });
        ahead += 16 * P::width;
        unroll<width_of<Whole> / width_of<V>>([&](int half) __attribute__((always_inline)) {
          const auto at = [&](int i) {
            return reinterpret_cast<V*>(place + i / P::parts * place_step + i % P::parts) + half;
          };
          const auto address = [&](int lane) { return items[half * width_of<V> + lane] + offset; };
          std::array<V, chunk_size> v;
          unroll<chunk_size>([&](int i) {
            v[i] = Scatters ? *at(i)
                            : load_chunks<V>([&](int c) { return address(c * chunk_size + i); });
          });
          transpose_chunks(v);
          if constexpr (Scatters) {
            store_chunks(v, address);
          } else {
            unroll<chunk_size>([&](int i) { *at(i) = signed_part(v[i], i); });
          }
        });
      };
  const auto move_number = [&](Index offset, Simd<P>* place) __attribute__((always_inline)) {
    unroll<P::parts>([&](int i) {
      if constexpr (Scatters) {
        const Simd<P> v = place[i];
        unroll<P::width>([&](int lane) { items[lane][offset + i] = v[lane]; });
      } else {
        place[i] =
            signed_part(generate<Simd<P>>([&](int lane) { return items[lane][offset + i]; }), i);
      }
    });
  };

  const bool in_chunks = Plain || (self.step_ == P::parts && self.length_ >= numbers_per_chunk);
  const Index last = self.length_ - numbers_per_chunk;
  for (Index line = 0; line < (Plain ? 1 : self.lines_); ++line) {
    const Index start = line * self.line_step_;
    Simd<P>* const place = self.place_ + line * self.place_line_step_;
    if constexpr (has_chunks) {
      if (in_chunks) {
        for (Index j = 0; j < last; j += numbers_per_chunk) {
          move_chunk(start + j * P::parts, place + j * place_step);
        }
        // The last chunk may overlap the one before it.
        move_chunk(start + last * P::parts, place + last * place_step);
        continue;
      }
    }
    for (Index j = 0; j < self.length_; ++j) {
      move_number(start + j * self.step_, place + j * place_step);
    }
  }
}

}  // namespace hyperfold::lanes
