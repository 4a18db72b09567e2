// NVIDIA's status codes as failures.
#pragma once

#include <cuda_runtime_api.h>

#include <hyperfold/sdk/failure.hpp>

namespace gpu {

namespace sdk = hyperfold::sdk;

/// `doing` completes "CUDA failed to".
inline void check(cudaError_t status, const char* doing) {
  if (status != cudaSuccess) {
    // Left pending, the error would be blamed on a framework's next launch.
    cudaGetLastError();
    throw sdk::Failure(status == cudaErrorMemoryAllocation ? HF_OUT_OF_MEMORY : HF_BACKEND_FAILURE,
                       sdk::concat("CUDA failed to ", doing, ": ", cudaGetErrorString(status)));
  }
}

}  // namespace gpu
