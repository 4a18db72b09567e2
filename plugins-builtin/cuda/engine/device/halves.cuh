// Half-precision storage, for the kernels that read and write it directly.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "device/operands.cuh"

namespace gpu {

template <class T>
inline constexpr bool is_half = std::is_same_v<T, __half> || std::is_same_v<T, __nv_bfloat16>;

/// The type that storage of type T computes in.
template <class T>
using Compute = std::conditional_t<is_half<T>, float, T>;

template <class T>
ANYWHERE Compute<T> load(const T& stored, bool conjugated) {
  const auto value = static_cast<Compute<T>>(stored);
  return conjugated ? conjugate(value) : value;
}

/// Like with_number_type, with the halves too.
template <class Body>
void with_storage_type(hf_dtype dtype, const Body& body) {
  switch (dtype) {
    case HF_FLOAT16: return body.template operator()<__half>();
    case HF_BFLOAT16: return body.template operator()<__nv_bfloat16>();
    default: return with_number_type(dtype, body);
  }
}

}  // namespace gpu
