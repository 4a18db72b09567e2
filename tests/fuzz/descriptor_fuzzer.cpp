// A plug-in's descriptor is refused without trace, or gives operations that can be described and
// called. An operand's descriptor is refused, or leads no kernel outside its memory.
#include <hyperfold/hyperfold.hpp>

#include "descriptors.hpp"

namespace {

using namespace hyperfold;

/// Anything but the host's own error is a finding.
template <class Action>
bool succeeds(const Action& action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    require(*error.what() != '\0', "an error has no message");
    return false;
  }
}

/// Small, with any strides, and with exactly the memory that they reach.
Tensor real_tensor(Choices& choose, DType dtype, const Shape& shape) {
  Tensor tensor(nullptr, dtype, shape);
  Index lowest = 0;
  Index highest = 0;
  const bool packed = !choose.either();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    tensor.strides[axis] = packed ? tensor.strides[axis] : Index{choose.below(40)} - 8;
    const Index reach = std::max<Index>(shape[axis] - 1, 0) * tensor.strides[axis];
    (reach < 0 ? lowest : highest) += reach;
  }
  const bool split = choose.rarely();
  const bool is_complex = sdk::is_complex_dtype(static_cast<hf_dtype>(dtype));
  const bool is_known = static_cast<hf_dtype>(dtype) < dtype_count;
  const Index size = is_known ? size_of(dtype) / (split && is_complex ? 2 : 1) : 0;
  const auto plane = [&] {
    return static_cast<std::byte*>(choose.memory((highest - lowest + 1) * size)) - lowest * size;
  };
  tensor.data = choose.rarely() ? nullptr : plane();
  tensor.imaginary = split ? plane() : nullptr;
  tensor.conjugated = choose.rarely();
  tensor.read_only = choose.rarely();
  tensor.weak = choose.rarely();
  return tensor;
}

Shape small_shape(Choices& choose) {
  Shape shape;
  for (std::uint32_t rank = choose.below(6); shape.size() < rank;) {
    shape.push_back(choose.one_of<Index>({2, 2, 2, 1, 3, 0}));
  }
  return shape;
}

/// Described only, so nothing about it need be true.
Tensor imagined(Choices& choose, Tensor tensor) {
  tensor.data = nullptr;
  tensor.location = DataLocation{choose.usually(0U)};
  for (std::size_t axis = 0; axis < tensor.rank(); ++axis) {
    tensor.shape[axis] = choose.usually(tensor.shape[axis] << choose.one_of({0, 0, 15, 29, 56}));
    tensor.strides[axis] = choose.usually(tensor.strides[axis]);
  }
  return tensor;
}

void call(Choices& choose, const Context& context, const OperationId& id) {
  const Operation operation = context.operation(id);
  std::vector<Tensor> inputs;
  for (const auto& operand : context.describe(id).operands) {
    const int views = operand.kind == OperandKind::LU      ? 3
                      : operand.kind == OperandKind::Eigen ? 2
                                                           : 1;
    for (int view = 0; view < views && operand.access == OperandAccess::Read; ++view) {
      inputs.push_back(real_tensor(choose, DType{descriptors::dtype(choose)}, small_shape(choose)));
    }
  }
  const CallOptions options{.compute_dtype = DType{choose.usually(0U)},
                            .on_failure = choose.either() ? OnFailure::FillNan : OnFailure::Throw};
  std::vector<Tensor> outputs;
  succeeds([&] {
    for (OutputDescription output : context.infer(operation, inputs, options)) {
      std::ranges::replace(output.shape, -1, Index{2});
      const bool open = output.dtype == DType::None || choose.rarely();
      outputs.push_back(real_tensor(choose, open ? DType{descriptors::dtype(choose)} : output.dtype,
                                    choose.rarely() ? small_shape(choose) : output.shape));
    }
  });
  const auto execute = [&] { context.execute(operation, inputs, outputs, options); };
  const bool succeeded = succeeds(execute);
  require(succeeds(execute) == succeeded, "a repeated call ended differently");
  succeeds([&] { context.plan(operation, inputs, outputs, options).execute(inputs, outputs); });

  for (Tensor& tensor : inputs) {
    tensor = imagined(choose, tensor);
  }
  if (choose.either()) {
    outputs.clear();
  }
  for (Tensor& tensor : outputs) {
    tensor = imagined(choose, tensor);
  }
  succeeds([&] { context.explain(operation, inputs, outputs, options); });
  succeeds([&] { context.plan(operation, inputs, outputs, options); });
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  Choices choose(data, size);
  ContextBuilder builder({.cpu_threads = 1,
                          .plugin_directory = "/nonexistent",
                          .numa_policy = PlacementPolicy::Disabled,
                          .topology = Topology{{{0, {0}}}}});
  for (std::uint32_t left = 1 + choose.below(2); left > 0; --left) {
    const hf_plugin descriptor = descriptors::plugin(choose);
    const std::size_t before = builder.plugins().size();
    const bool loaded = succeeds([&] { builder.add_plugin(descriptor, choose.either()); });
    require(builder.plugins().size() == before + (loaded ? 1 : 0), "a refusal left a record");
  }
  const Context context = std::move(builder).build();
  for (const OperationId& id : context.operations()) {
    call(choose, context, id);
  }
  return 0;
}
