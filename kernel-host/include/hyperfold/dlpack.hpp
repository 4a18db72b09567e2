// Optional: needs the program's own <dlpack/dlpack.h>, version 0.6 or later.
#pragma once

#include <dlpack/dlpack.h>

#include <hyperfold/error.hpp>
#include <hyperfold/sdk/failure.hpp>
#include <hyperfold/tensor.hpp>

namespace hyperfold {

/// Throws for a type that Hyperfold has no dtype for.
inline DType from_dlpack(DLDataType type) {
  constexpr int bool_code = 6;  // kDLBool, which older headers lack.
  struct Known {
    int code;
    DType dtype;
  };
  for (const auto [code, dtype] :
       {Known{kDLFloat, DType::Float16}, Known{kDLFloat, DType::Float32},
        Known{kDLFloat, DType::Float64}, Known{kDLBfloat, DType::BFloat16},
        Known{kDLComplex, DType::Complex32}, Known{kDLComplex, DType::Complex64},
        Known{kDLComplex, DType::Complex128}, Known{kDLInt, DType::Int32},
        Known{kDLInt, DType::Int64}, Known{bool_code, DType::Bool}}) {
    if (type.code == code && type.bits == 8 * size_of(dtype) && type.lanes == 1) {
      return dtype;
    }
  }
  throw Error(ErrorKind::Type,
              sdk::concat("its DLPack type has code ", type.code, ", ", type.bits, " bits and ",
                          type.lanes, " lanes; convert it to a floating-point or complex dtype"));
}

/// Borrows the tensor's memory.
inline Tensor from_dlpack(const DLTensor& source) {
  if (source.ndim < 0 || source.ndim > int{max_rank} ||
      (source.ndim > 0 && source.shape == nullptr)) {
    throw Error(ErrorKind::Value, sdk::concat("its DLPack tensor has ", source.ndim,
                                              " axes; expected a shape with 0 to ", max_rank));
  }
  const auto rank = static_cast<std::size_t>(source.ndim);
  void* data =
      source.data == nullptr ? nullptr : static_cast<std::byte*>(source.data) + source.byte_offset;
  Tensor tensor(data, from_dlpack(source.dtype), Shape(std::span<const Index>(source.shape, rank)));
  if (source.strides != nullptr) {
    tensor.strides.assign({source.strides, rank});
  }
  tensor.device = source.device.device_id;
  if (source.device.device_type == kDLCUDA || source.device.device_type == kDLCUDAManaged) {
    tensor.location = DataLocation::CudaDevice;
  } else if (source.device.device_type == kDLCUDAHost) {
    tensor.location = DataLocation::PinnedHost;
  } else if (source.device.device_type != kDLCPU) {
    throw Error(ErrorKind::NoKernel,
                sdk::concat("it is on a device of DLPack type ",
                            static_cast<int>(source.device.device_type), "; copy it to the host"));
  }
  return tensor;
}

}  // namespace hyperfold
