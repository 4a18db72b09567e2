// The limits and tile sizes of the kernels for stacks.
#pragma once

#include "tuning.hpp"

namespace simd::stacks {

/// Above the kernels for one matrix, which accept stacks too.
inline constexpr int stack_rank = 1;

/// A rectangle takes a lane if it has no more elements than the largest square.
inline constexpr Index most_elements = largest_stacked_size * largest_stacked_size;

/// A tile of a product has eight vectors of sums, which is what two FMA units need to stay busy.
inline constexpr int tile_height = 4;
inline constexpr int tile_width = 2;

/// A temporary that holds several items is this large, so that two of them stay in L1.
inline constexpr Index temporary_bytes = most_elements * 16;

/// Products are so quick that a shorter piece would be noticeably slowed by its own cost.
inline constexpr Index product_grain = 32;

/// Memory is requested a group ahead, but no less than this, which covers its latency.
inline constexpr Index least_prefetch_bytes = 2048;

inline constexpr Index cache_line_bytes = 64;

}  // namespace simd::stacks
