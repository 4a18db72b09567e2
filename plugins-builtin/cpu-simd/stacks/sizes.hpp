#pragma once

#include <hyperfold/lanes/pack.hpp>

#include "tuning.hpp"

namespace simd::stacks {

/// Outranks the kernels for general sizes, which accept stacks too.
inline constexpr int stack_rank = 1;

/// A row of 32 complex packs can be a page long, and a column then falls into one set of the cache.
template <class T>
inline constexpr Index largest_elimination =
    hyperfold::lanes::largest_size - (is_complex<T> ? 1 : 0);

/// The most in an operand of a product.
inline constexpr Index most_product_elements = 256;

/// A rectangular matrix is accepted if it has no more elements than the largest square one.
inline constexpr Index most_elements =
    hyperfold::lanes::largest_size * hyperfold::lanes::largest_size;

/// The limit for a result, such as the complete Q of a tall matrix, keeps a group in L2.
inline constexpr Index most_result_elements = 2 * most_elements;

/// With two vectors in each row a tile has eight sums, which keeps two FMA units busy.
inline constexpr int tile_height = 4;

/// A longer vector is faster without moving it into lanes: at 256, that takes half the time.
inline constexpr Index longest_stacked_vector = 64;

/// A temporary that holds several items is this large, so that two of them stay in L1.
inline constexpr Index temporary_bytes = most_product_elements * 16;

/// The least items in a piece: products are so quick that a piece's overhead would show.
inline constexpr Index product_grain = 32;

}  // namespace simd::stacks
