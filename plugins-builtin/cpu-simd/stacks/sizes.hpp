// The limits and tile sizes of the kernels for stacks.
#pragma once

#include "tuning.hpp"

namespace simd::stacks {

/// Real numbers in a T.
template <class T>
inline constexpr int parts = is_complex<T> ? 2 : 1;

/// Above the kernels for one matrix, which accept stacks too.
inline constexpr int stack_rank = 1;

/// Matrices up to this size take a lane each. A group and its inverses then fill L1.
inline constexpr Index largest_stacked_size = 16;

/// A rectangle takes a lane if it has no more elements than the largest square.
inline constexpr Index most_elements = largest_stacked_size * largest_stacked_size;

/// Room for a value for each row. GCC unrolls every loop over an array of at most 17, at a loss.
inline constexpr Index line_capacity = largest_stacked_size + 4;

/// The limit for a result, such as the complete Q of a tall matrix, keeps a group in L2.
inline constexpr Index most_result_elements = 4 * most_elements;

/// Rows or columns that a factorisation updates together, to hide the FMA's latency.
inline constexpr int column_block = 4;

/// QR iterations need about two.
inline constexpr Index most_sweeps_per_value = 30;

/// A tile of a product has eight vectors of sums, which is what two FMA units need to stay busy.
inline constexpr int tile_height = 4;
inline constexpr int tile_width = 2;

/// A longer vector is better multiplied where it lies: at 256 that takes half the time.
inline constexpr Index longest_stacked_vector = 64;

/// A temporary that holds several items is this large, so that two of them stay in L1.
inline constexpr Index temporary_bytes = most_elements * 16;

/// Products are so quick that a shorter piece would be noticeably slowed by its own cost.
inline constexpr Index product_grain = 32;

/// Memory is requested a group ahead, but no less than this, which covers its latency.
inline constexpr Index least_prefetch_bytes = 2048;

inline constexpr Index cache_line_bytes = 64;

}  // namespace simd::stacks
