// A term table run on one item, with neighbouring lanes of the result in a SIMD vector.
#pragma once

#include "simd/parts.hpp"
#include "terms.hpp"

namespace clifford {

/// Each step multiplies one lane of x by a permuted vector of y's lanes, and adds that to the
/// result lanes that have such a term. Every lane gets its terms in the table's order, so the
/// result is BlockProduct's, bit for bit.
template <class T>
class ItemProduct {
 public:
  ItemProduct(const TermTable& table, Index second_lanes)
      : rows_(table.rows()), second_lanes_(second_lanes), scale_(table.common_size()) {
    for (Index row = 0; row < rows_; row += width) {
      add_steps(table, row, std::min(width, rows_ - row));
      ends_.push_back(static_cast<Lane>(steps_.size()));
    }
  }

  Index step_count() const { return std::ssize(steps_); }

  /// All three are packed.
  void run(const T* x, const T* y, T* z) const {
    Vec<T> padded;
    if (second_lanes_ < width) {
      padded = simd::Part<T>(second_lanes_).load(y);
      y = reinterpret_cast<const T*>(&padded);
    }
    const Step* const steps = steps_.data();
    const Step* step = steps;
    Index left = rows_;
    for (const Lane end : ends_) {
      Vec<T> sum{};
      for (; step != steps + end; ++step) {
        const Words control = widened(step->control);
        const auto flip =
            std::bit_cast<Bits>(control << 25) & std::numeric_limits<simd::Bits<T>>::min();
        const auto factor =
            std::bit_cast<Vec<T>>(std::bit_cast<Bits>(permuted(y + step->second, control)) ^ flip);
        const Vec<T> added = simd::multiply_add(simd::broadcast(x[step->first]), factor, sum);
        sum = std::bit_cast<Bits>(control) < 0 ? added : sum;
      }
      if (left >= width) {
        simd::store(z + rows_ - left, sum * scale_);
      } else {
        simd::Part<T>(left).store(z + rows_ - left, sum * scale_);
      }
      left -= width;
    }
  }

 private:
  static constexpr Index width = group_size<T>;
  static constexpr Index words_per_lane = sizeof(T) / 4;
  using Bits = simd::IntVec<T>;
  using Words = simd::VectorOf<std::uint32_t>::Type;

  /// For each 32-bit word of the result: the word of y's vector to take, and these flags.
  using Control = std::array<std::uint8_t, sizeof(Vec<T>) / 4>;
  static constexpr unsigned present = 0x80;
  static constexpr unsigned negative = 0x40;

  struct Step {
    Lane first;
    /// Where y's vector starts. The last one overlaps the one before it.
    Lane second;
    Control control;
  };

  /// Merges some rows, which ascend in `first`.
  void add_steps(const TermTable& table, Index row, Index count) {
    std::array<Lane, width> next{};
    std::copy_n(table.starts.begin() + row, count, next.begin());
    const auto head = [&](Index i) {
      return next[i] < table.starts[row + i + 1] ? &table.terms[next[i]] : nullptr;
    };
    for (;;) {
      const Term* least = nullptr;
      for (Index i = 0; i < count; ++i) {
        if (const Term* term = head(i);
            least == nullptr || (term != nullptr && term->first < least->first)) {
          least = term;
        }
      }
      if (least == nullptr) {
        return;
      }
      const Index start =
          std::max<Index>(0, std::min(least->second / width * width, second_lanes_ - width));
      Step step{least->first, static_cast<Lane>(start), {}};
      for (Index i = 0; i < count; ++i) {
        const Term* term = head(i);
        if (term == nullptr || term->first != step.first || term->second < start ||
            term->second >= start + width) {
          continue;
        }
        for (Index word = 0; word < words_per_lane; ++word) {
          step.control[i * words_per_lane + word] =
              static_cast<std::uint8_t>(((term->second - start) * words_per_lane + word) | present |
                                        (term->coefficient < 0 ? negative : 0));
        }
        ++next[i];
      }
      steps_.push_back(step);
    }
  }

  /// With sign extension, which puts `present` in the top bit.
  static Words widened(const Control& control) {
#if defined(__AVX512F__)
    return std::bit_cast<Words>(_mm512_maskz_cvtepi8_epi32(
        0xFFFF, _mm_loadu_si128(reinterpret_cast<const __m128i*>(control.data()))));
#elif defined(__AVX2__)
    return std::bit_cast<Words>(
        _mm256_cvtepi8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(control.data()))));
#else
    return simd::generate<Words>([&](int i) { return static_cast<std::int8_t>(control[i]); });
#endif
  }

  static Words permuted(const T* source, Words control) {
    const auto words = std::bit_cast<Words>(simd::load(source));
#if defined(__AVX512F__)
    return std::bit_cast<Words>(_mm512_maskz_permutexvar_epi32(
        0xFFFF, std::bit_cast<__m512i>(control), std::bit_cast<__m512i>(words)));
#elif defined(__AVX2__)
    return std::bit_cast<Words>(_mm256_permutevar8x32_epi32(std::bit_cast<__m256i>(words),
                                                            std::bit_cast<__m256i>(control)));
#else
    return simd::generate<Words>([&](int i) { return words[control[i] % simd::width_of<Words>]; });
#endif
  }

  Index rows_;
  Index second_lanes_;
  T scale_;
  std::vector<Step> steps_;
  /// Of the steps of each vector of the result.
  std::vector<Lane> ends_;
};

}  // namespace clifford
