#pragma once

#include "tuning.hpp"

namespace simd {

enum class Update : std::uint8_t { Assign, Add, Subtract };

/// c = a b, c += a b or c -= a b, for any layouts. Under Assign, c's old values are never read.
/// Each element's sum is ordered by the shapes and layouts alone, never by the number of threads.
template <class T>
void gemm(const Call& call, Update update, std::type_identity_t<Conjugable<T>> a,
          std::type_identity_t<Conjugable<T>> b, Matrix<T> c);

}  // namespace simd
