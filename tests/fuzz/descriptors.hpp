// Plug-in descriptors that may be wrong in any way but a dangling pointer. Their kernels and
// converters touch every element that the host shows them.
#pragma once

#include <hyperfold/plugin.h>

#include <hyperfold/sdk/dtype.hpp>

#include "choices.hpp"
#include "require.hpp"

namespace descriptors {

inline void touch(const hf_view& view, std::int64_t offset, std::uint32_t axis = 0) {
  if (axis < view.rank) {
    for (std::int64_t index = 0; index < view.extents[axis]; ++index) {
      touch(view, offset + index * view.strides[axis], axis + 1);
    }
    return;
  }
  const bool split = (view.flags & HF_SPLIT) != 0;
  const std::int64_t size = hyperfold::sdk::dtype_size(view.dtype) / (split ? 2 : 1);
  for (void* plane : {view.data, split ? view.imaginary : view.data}) {
    const volatile char* element = static_cast<char*>(plane) + offset * size;
    [[maybe_unused]] const char first = element[0];
    [[maybe_unused]] const char last = element[size - 1];
  }
}

/// A kernel's `data` holds the status that it returns.
inline hf_status touch_all(const hf_call* call) {
  for (const hf_view& view : std::span(call->views, call->view_count)) {
    require(view.location != HF_CUDA_DEVICE, "a device view reached a call on the host");
    for (std::int64_t item = 0; item < call->batch_count; ++item) {
      touch(view, item * view.batch_stride);
    }
  }
  return call->data == nullptr ? HF_OK : *static_cast<hf_status*>(call->data);
}

inline const char* operation(Choices& choose) {
  return choose.text({"fuzz.a", "fuzz.a", "fuzz.a@2", "fuzz.inner.b"});
}

inline hf_dtype dtype(Choices& choose) {
  return choose.usually(choose.one_of<hf_dtype>({HF_FLOAT32, HF_FLOAT32, HF_FLOAT32, HF_FLOAT64,
                                                 HF_COMPLEX64, HF_FLOAT16, HF_INT64, HF_BOOL}));
}

inline hf_operand operand(Choices& choose, bool is_input) {
  const hf_kind kind = choose.below(HF_EIGEN + 1);
  const char* axes = kind == HF_SCALAR   ? nullptr
                     : kind == HF_MATRIX ? choose.text({"n,n", "m,n", "n,k?", "m?,n", nullptr})
                     : kind == HF_ARRAY  ? choose.text({nullptr, "n", "m,n,k", "n,n,m,k?"})
                                         : choose.text({"n", "m", nullptr});
  return {.kind = choose.usually(kind),
          .access = choose.usually<hf_access>(is_input ? HF_READ : HF_WRITE + choose.below(2)),
          .dtype_rule = choose.usually(choose.either() ? choose.below(HF_RULE_BOOL + 1) : 0),
          .name = choose.text({"x", "y"}),
          .axes = axes};
}

inline hf_attribute attribute(Choices& choose) {
  const std::int64_t count = choose.below(3);
  const bool has_items = !choose.rarely();
  return {.type = choose.usually(choose.below(HF_INTEGERS + 1)),
          .name = choose.text({"p", "q", "r"}),
          .default_value = {
              .integer = choose.usually<std::int64_t>(2),
              .items = has_items ? static_cast<std::int64_t*>(choose.memory(8 * count)) : nullptr,
              .item_count = has_items ? count : choose.anything<std::int64_t>()}};
}

/// What a kernel must repeat to fit the contract.
using Operands = std::vector<hf_operand>;

inline hf_contract contract(Choices& choose, const Operands& operands) {
  hf_contract made{.flags = choose.usually(choose.below(2)), .operation = operation(choose)};
  choose.fill(made.operands, made.operand_count, operands.size(),
              [&](std::size_t index) { return operands[index]; });
  choose.fill(made.attributes, made.attribute_count, choose.rarely() ? 17 : choose.below(3),
              [&](std::size_t) { return attribute(choose); });
  choose.fill(made.requirements, made.requirement_count, choose.below(2), [&](std::size_t) {
    return hf_requirement{.kind = choose.usually(choose.below(9)),
                          .operands = choose.usually(1U),
                          .purpose = choose.usually(choose.below(4)),
                          .enforcement = choose.usually(choose.below(3)),
                          .reserved = choose.usually(0U),
                          .note = choose.text({"a note"})};
  });
  return made;
}

inline hf_algorithm algorithm(Choices& choose) {
  const auto formula = [&] {
    return choose.text({"1", "n^3/3 + p", "max(dim(0, 0), log2(n))", "9^999", "9^999*0", "1/0"});
  };
  hf_algorithm made{.stability = choose.usually(choose.below(5)),
                    .precision = choose.usually(choose.below(5)),
                    .reduction_order = choose.usually(choose.below(6)),
                    .work = formula(),
                    .space = formula()};
  choose.fill(made.parameters, made.parameter_count, choose.below(2), [&](std::size_t) {
    return hf_parameter{.reserved = choose.usually(0U),
                        .name = choose.text({"block"}),
                        .text = choose.text({nullptr, "wide"}),
                        .number = std::bit_cast<double>(choose.usually<std::uint64_t>(0))};
  });
  return made;
}

/// The assessment to give follows the status in the kernel's `data`.
struct Behaviour {
  hf_status status;
  hf_assessment assessment;
};

inline hf_kernel kernel(Choices& choose, const Operands& operands) {
  auto* behaviour = new (choose.memory(sizeof(Behaviour))) Behaviour{
      choose.usually<hf_status>(choose.rarely() ? HF_NUMERICAL_FAILURE : HF_OK),
      {sizeof(hf_assessment), choose.usually(0),
       std::bit_cast<double>(choose.usually<std::uint64_t>(0)), choose.usually<std::int64_t>(-1),
       choose.usually<std::int64_t>(1), choose.usually<std::int64_t>(1),
       choose.usually<std::int64_t>(0), choose.usually<std::int64_t>(0)}};
  hf_kernel made{.flags = choose.usually(choose.below(4)),
                 .operation = operation(choose),
                 .name = choose.text({"one", "two"}),
                 .backend = choose.usually(choose.below(2)),
                 .rank = choose.usually(0),
                 .compute_dtype = choose.usually<hf_dtype>(HF_NO_DTYPE),
                 .reserved = choose.usually(0U),
                 .run = choose.rarely() ? nullptr : touch_all,
                 .data = behaviour};
  choose.fill(made.formats, made.format_count, operands.size(), [&](std::size_t index) {
    return hf_format{.kind = choose.usually(operands[index].kind),
                     .access = choose.usually(operands[index].access),
                     .dtype = dtype(choose),
                     .layout = choose.usually(choose.below(HF_STRIDED + 1)),
                     .flags = choose.usually(choose.either() ? choose.below(4) : 0)};
  });
  if (choose.either()) {
    made.assess = [](const hf_call* call, hf_assessment* assessment) -> hf_status {
      *assessment = static_cast<Behaviour*>(call->data)->assessment;
      return HF_OK;
    };
  }
  if (choose.either()) {
    // A leak report shows a state that was never released.
    made.prepare = [](const hf_call*, void** state) -> hf_status {
      *state = new int;
      return HF_OK;
    };
    if (!choose.rarely()) {
      made.release = [](void*, void* state) { delete static_cast<int*>(state); };
    }
  }
  if (choose.either()) {
    std::uint64_t one = 0;
    choose.fill(made.algorithm, one, 1, [&](std::size_t) { return algorithm(choose); });
  }
  return made;
}

inline hf_converter converter(Choices& choose) {
  return {.flags = choose.usually<std::uint32_t>(HF_CONJUGATE | HF_SPLIT),
          .source_dtype = dtype(choose),
          .target_dtype = dtype(choose),
          .source_location = choose.usually(0U),
          .target_location = choose.usually(0U),
          .rank = choose.usually(0),
          .reserved = choose.usually(0U),
          .run = choose.rarely() ? nullptr : touch_all};
}

inline hf_plugin plugin(Choices& choose) {
  Operands operands;
  const std::uint32_t inputs = choose.rarely() ? choose.below(20) : choose.below(3);
  const std::uint32_t outputs = choose.rarely() ? choose.below(20) : 1 + choose.below(2);
  for (std::uint32_t index = 0; index < inputs + outputs; ++index) {
    operands.push_back(operand(choose, index < inputs));
  }
  hf_plugin made{.struct_size = choose.usually<std::uint32_t>(sizeof(hf_plugin)),
                 .abi_major = choose.usually<std::uint16_t>(HF_ABI_MAJOR),
                 .abi_minor = choose.usually<std::uint16_t>(0),
                 .id = choose.text({"first", "second"}),
                 .version = choose.text({"1"}),
                 .owned_namespace = choose.text({"fuzz", "fuzz", "fuzz.inner", nullptr}),
                 .implements = choose.text({nullptr, "fuzz"}),
                 .required_plugins = choose.text({nullptr, nullptr, "first"}),
                 .cpu_features = choose.text({nullptr})};
  choose.fill(made.contracts, made.contract_count, choose.below(3),
              [&](std::size_t) { return contract(choose, operands); });
  choose.fill(made.kernels, made.kernel_count, (1 + choose.below(4)) % 4,
              [&](std::size_t) { return kernel(choose, operands); });
  choose.fill(made.converters, made.converter_count, choose.below(5),
              [&](std::size_t) { return converter(choose); });
  if (choose.rarely()) {
    made.imports = new (choose.memory(sizeof(char*))) const char*(operation(choose));
    made.import_count = 1;
  }
  return made;
}

}  // namespace descriptors
