// The ABI's constants as scoped enumerations.
#pragma once

#include <hyperfold/plugin.h>

#include <cstdint>
#include <hyperfold/sdk/dtype.hpp>
#include <string_view>

namespace hyperfold {

using sdk::BFloat16;
using sdk::Complex128;
using sdk::Complex32;
using sdk::Complex64;
using sdk::Float16;
using sdk::Index;

enum class DType : hf_dtype {
  None = HF_NO_DTYPE,
  Float16 = HF_FLOAT16,
  BFloat16 = HF_BFLOAT16,
  Float32 = HF_FLOAT32,
  Float64 = HF_FLOAT64,
  Complex32 = HF_COMPLEX32,
  Complex64 = HF_COMPLEX64,
  Complex128 = HF_COMPLEX128,
  Int32 = HF_INT32,
  Int64 = HF_INT64,
  Bool = HF_BOOL,
};
inline constexpr hf_dtype dtype_count = HF_BOOL + 1;

template <class T>
inline constexpr DType dtype_of = DType{sdk::dtype_of<T>};

constexpr Index size_of(DType dtype) { return sdk::dtype_size(static_cast<hf_dtype>(dtype)); }

/// NumPy's name for it.
constexpr std::string_view name_of(DType dtype) {
  constexpr std::string_view names[] = {"none",    "float16",   "bfloat16",  "float32",
                                        "float64", "complex32", "complex64", "complex128",
                                        "int32",   "int64",     "bool"};
  return static_cast<hf_dtype>(dtype) < dtype_count ? names[static_cast<hf_dtype>(dtype)]
                                                    : "unknown";
}

enum class DataLocation : hf_location {
  PageableHost = HF_PAGEABLE_HOST,
  PinnedHost = HF_PINNED_HOST,
  CudaDevice = HF_CUDA_DEVICE,
};

enum class BackendKind : std::uint32_t {
  CpuScalar = HF_CPU_SCALAR,
  CpuSimd = HF_CPU_SIMD,
  Cuda = HF_CUDA,
};

}  // namespace hyperfold
