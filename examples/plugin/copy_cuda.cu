// acme.copy@1 for operands on a CUDA device.
#include <cuda_runtime.h>

#include "copy.h"

namespace {

constexpr unsigned block_size = 256;
constexpr int64_t most_blocks = 4096;

/// Strided formats spare the host the launches that would pack the operands.
constexpr hf_format formats[] = {
    {sizeof(hf_format), HF_VECTOR, HF_READ, HF_FLOAT32, HF_STRIDED},
    {sizeof(hf_format), HF_VECTOR, HF_WRITE, HF_FLOAT32, HF_STRIDED},
};

__global__ void copy_strided(int64_t length, const float* x, int64_t x_stride, float* out,
                             int64_t out_stride) {
  const int64_t threads = int64_t{gridDim.x} * block_size;
  for (int64_t i = int64_t{blockIdx.x} * block_size + threadIdx.x; i < length; i += threads) {
    out[i * out_stride] = x[i * x_stride];
  }
}

/// The host has made the operands' device current, and does the waiting before and after.
hf_status copy(const hf_call* call) {
  const hf_view& x = call->views[0];
  const hf_view& out = call->views[1];
  const int64_t length = x.extents[0];
  if (length == 0) {
    return HF_OK;
  }
  const auto stream = static_cast<cudaStream_t>(call->stream);
  cudaError_t status = cudaSuccess;
  if (x.strides[0] == 1 && out.strides[0] == 1) {
    status =
        cudaMemcpyAsync(out.data, x.data, length * sizeof(float), cudaMemcpyDeviceToDevice, stream);
  } else {
    const int64_t needed = (length + block_size - 1) / block_size;
    const auto blocks = static_cast<unsigned>(needed < most_blocks ? needed : most_blocks);
    copy_strided<<<blocks, block_size, 0, stream>>>(length, static_cast<const float*>(x.data),
                                                    x.strides[0], static_cast<float*>(out.data),
                                                    out.strides[0]);
    status = cudaGetLastError();
  }
  return status == cudaSuccess
             ? HF_OK
             : hf_fail(call->error, HF_BACKEND_FAILURE, cudaGetErrorString(status));
}

}  // namespace

const hf_kernel acme_copy_cuda_kernel = {
    .struct_size = sizeof(hf_kernel),
    .operation = "acme.copy@1",
    .formats = formats,
    .format_count = 2,
    .run = copy,
};
