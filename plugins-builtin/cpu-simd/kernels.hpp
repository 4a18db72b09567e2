#pragma once

#include "tuning.hpp"

namespace simd {

void add_converters(Registry& registry);
void add_elementwise(Registry& registry);
void add_reductions(Registry& registry);
void add_products(Registry& registry);
void add_half_products(Registry& registry);
void add_kron(Registry& registry);
void add_lu(Registry& registry);
void add_cholesky(Registry& registry);
void add_qr(Registry& registry);
void add_pivoted_qr(Registry& registry);
void add_matrix_functions(Registry& registry);
void add_spectra(Registry& registry);
void add_small(Registry& registry);
void add_stacks(Registry& registry);

namespace stacks {
void add_decompositions(Registry& registry);
void add_general(Registry& registry);
void add_factors(Registry& registry);
void add_conditions(Registry& registry);
void add_vector_products(Registry& registry);
}  // namespace stacks

/// How many threads `work` multiply-adds in T can keep busy.
template <class T>
Index useful_threads(double work) {
  return static_cast<Index>(std::clamp(vector_work<T>(work) / task_vectors, 1.0, 1e6));
}

/// The work of streaming some elements. The unit is one float's worth, so that wider dtypes get
/// threads, and are cut into pieces, at the same number of bytes.
template <class T>
constexpr double streaming_work(Index elements) {
  return static_cast<double>(elements) * sizeof(T) / sizeof(float);
}

/// Fills in the assessment of a kernel that spends its time in products.
template <class T>
Rejection assess_blocked(const Call& call, hf_assessment& needs, double work, Index own_elements) {
  needs.work = work;
  needs.threads = std::min(call.threads(), useful_threads<T>(work));
  const bool packs = work > unpacked_bytes;
  needs.scratch_bytes =
      own_elements * Index{sizeof(T)} +
      (packs
           ? needs.threads * (machine.block_bytes + packed_rows * block_depth<T> * Index{sizeof(T)})
           : 0);
  return accepted;
}

}  // namespace simd
