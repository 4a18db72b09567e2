#include <hyperfold/dlpack.hpp>

#include "support.hpp"

TEST_CASE("a DLTensor is borrowed with its offset and strides") {
  std::vector<float> memory = counting(10);
  std::int64_t shape[] = {2, 2};
  std::int64_t strides[] = {-1, 4};
  const DLDataType float32{kDLFloat, 32, 1};
  const DLTensor strided{memory.data(), {kDLCPU, 0}, 2, float32, shape, strides, sizeof(float)};
  const DLTensor packed{memory.data(), {kDLCPU, 0}, 2, float32, shape, nullptr, 0};
  const DLTensor scalar{memory.data(), {kDLCPU, 0},      0, float32, nullptr,
                        nullptr,       9 * sizeof(float)};

  const Context context;
  HostMatrix<float> sum(2, 2);
  context.execute("hyperfold.add", {from_dlpack(strided), from_dlpack(packed)}, {sum});
  CHECK(std::ranges::equal(sum, std::vector{1 + 0, 5 + 1, 0 + 2, 4 + 3}));
  context.execute("hyperfold.add", {sum, from_dlpack(scalar)}, {from_dlpack(packed)});
  CHECK(memory == std::vector<float>{10, 15, 11, 16, 4, 5, 6, 7, 8, 9});
}

TEST_CASE("DLPack types and devices are translated") {
  CHECK(from_dlpack(DLDataType{kDLFloat, 16, 1}) == DType::Float16);
  CHECK(from_dlpack(DLDataType{kDLBfloat, 16, 1}) == DType::BFloat16);
  CHECK(from_dlpack(DLDataType{kDLFloat, 64, 1}) == DType::Float64);
  CHECK(from_dlpack(DLDataType{kDLComplex, 32, 1}) == DType::Complex32);
  CHECK(from_dlpack(DLDataType{kDLComplex, 64, 1}) == DType::Complex64);
  CHECK(from_dlpack(DLDataType{kDLComplex, 128, 1}) == DType::Complex128);
  CHECK(from_dlpack(DLDataType{kDLInt, 32, 1}) == DType::Int32);
  CHECK(from_dlpack(DLDataType{kDLInt, 64, 1}) == DType::Int64);
  CHECK(from_dlpack(DLDataType{6, 8, 1}) == DType::Bool);

  DLTensor source{nullptr, {kDLCUDA, 3}, 0, {kDLFloat, 32, 1}};
  CHECK(from_dlpack(source).location == DataLocation::CudaDevice);
  CHECK(from_dlpack(source).device == 3);
  source.device = {kDLCUDAHost, 0};
  CHECK(from_dlpack(source).location == DataLocation::PinnedHost);
  source.device = {kDLMetal, 0};
  check_error(ErrorKind::NoKernel, "copy it to the host", [&] { from_dlpack(source); });
}

TEST_CASE("a malformed DLTensor is refused") {
  for (const DLDataType type : {DLDataType{kDLUInt, 32, 1}, {kDLFloat, 32, 4}, {kDLFloat, 8, 1}}) {
    check_error(ErrorKind::Type, "DLPack type", [&] { from_dlpack(type); });
  }
  std::int64_t shape[] = {2};
  DLTensor source{nullptr, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}};
  check_error(ErrorKind::Value, "axes", [&] { from_dlpack(source); });
  source.shape = shape;
  for (const int rank : {-1, 65}) {
    source.ndim = rank;
    check_error(ErrorKind::Value, "axes", [&] { from_dlpack(source); });
  }

  // Null data and a negative extent are left to the call.
  source.ndim = 1;
  const auto call = [&] {
    Context().execute("hyperfold.sqrt", {from_dlpack(source)}, {HostVector<float>(2)});
  };
  check_error(ErrorKind::Value, "hyperfold.sqrt", call);
  source.data = shape;
  shape[0] = -2;
  check_error(ErrorKind::Value, "hyperfold.sqrt", call);
}
