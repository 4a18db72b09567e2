// Moving one buffer of a group of items between memory and slots. Spare lanes repeat the last item.
#pragma once

#include <hyperfold/lanes/transfer.hpp>

namespace fused {

using namespace hyperfold::sdk;
namespace lanes = hyperfold::lanes;

/// For a full group whose items have at least a chunk each. This is the loop of lanes::Transfer,
/// whose set-up for any strides would cost more than a small program's arithmetic.
template <bool Scatters, class R>
[[gnu::always_inline]] inline void move_chunks(R* data, Index stride, Index length,
                                               lanes::Pack<R>* slots) {
  using V = lanes::Simd<lanes::Pack<R>>;
  constexpr int size = lanes::chunk_size<V>;
  for (Index start = 0; start < length; start += size) {
    // The last chunk may overlap the one before it.
    const Index first = std::min(start, length - size);
    R* const item = data + first;
    std::array<V, size> v;
    lanes::unroll<size>([&](int i) {
      v[i] = Scatters
                 ? slots[first + i].re
                 : lanes::load_chunks<V>([&](int c) { return item + (c * size + i) * stride; });
    });
    lanes::transpose_chunks(v);
    if constexpr (Scatters) {
      lanes::store_chunks(v, [&](int lane) { return item + lane * stride; });
    } else {
      lanes::unroll<size>([&](int i) { slots[first + i].re = v[i]; });
    }
  }
}

/// For a single item, such as one long series.
template <bool Scatters, class R>
[[gnu::always_inline]] inline void move_alone(R* data, Index length, lanes::Pack<R>* slots) {
  for (Index i = 0; i < length; ++i) {
    if constexpr (Scatters) {
      data[i] = lanes::rounded(slots[i].re[0]);  // Without this, the compiler gathers vectors.
    } else {
      slots[i].re = lanes::filled<lanes::Simd<lanes::Pack<R>>>(data[i]);
    }
  }
}

/// `stride` and `length` count real numbers.
template <bool Scatters, class R, class Stored>
[[gnu::always_inline]] inline void move_parts(Stored* data, Index stride, Index length,
                                              lanes::Pack<R>* slots, int count) {
  using P = lanes::Pack<R>;
  if constexpr (std::is_same_v<Stored, R>) {
    if (count == P::width && stride != 0 && length >= lanes::chunk_size<lanes::Simd<P>>) {
      return move_chunks<Scatters>(data, stride, length, slots);
    }
    if (count == P::width && stride == 1 && length == 1) {
      Scatters ? std::memcpy(data, &slots->re, sizeof(P))
               : std::memcpy(&slots->re, data, sizeof(P));
      return;
    }
  }
  // A lane that is not trusted may hold a number that no integer has.
  const auto stored = [](R x) {
    return std::is_integral_v<Stored> && !(std::abs(x) < (sizeof(Stored) == 8 ? 0x1p62 : 0x1p31))
               ? Stored{}
               : static_cast<Stored>(x);
  };
  const int items = stride == 0 ? 1 : count;
  for (Index i = 0; i < length; ++i) {
    if constexpr (Scatters) {
      for (int lane = 0; lane < items; ++lane) {
        data[lane * stride + i] = stored(slots[i].re[lane]);
      }
    } else if (items == 1) {
      slots[i].re = lanes::filled<lanes::Simd<P>>(static_cast<R>(data[i]));
    } else {
      slots[i].re = lanes::generate<lanes::Simd<P>>(
          [&](int lane) { return data[std::min(lane, items - 1) * stride + i]; });
    }
  }
}

/// Scatters a full group of packed items with stores that bypass the caches, and need a fence.
/// Returns false, and does nothing, unless the items' size and address suit that.
template <class R>
[[gnu::noinline]] bool stream(R* data, Index length, lanes::Pack<R>* slots) {
  using P = lanes::Pack<R>;
  constexpr Index longest = 64;
  if (length < lanes::chunk_size<lanes::Simd<P>> || length > longest ||
      std::bit_cast<std::uintptr_t>(data) % 16 != 0) {
    return false;
  }
  alignas(64) R staged[longest * P::width];
  move_chunks<true>(staged, length, length, slots);
  for (Index i = 0; i < length * P::width; i += 16 / sizeof(R)) {
    _mm_stream_ps(reinterpret_cast<float*>(data + i),
                  _mm_load_ps(reinterpret_cast<float*>(staged + i)));
  }
  return true;
}

template <bool Scatters, class R>
[[gnu::noinline]] void move_converted(void* data, hf_dtype part, Index stride, Index length,
                                      lanes::Pack<R>* slots, int count) {
  const auto as = [&]<class Stored>(Stored) {
    move_parts<Scatters>(static_cast<Stored*>(data), stride, length, slots, count);
  };
  switch (part) {
    case HF_FLOAT32: return as(float{});
    case HF_INT32: return as(std::int32_t{});
    case HF_INT64: return as(Index{});
    default: return as(bool{});
  }
}

}  // namespace fused
