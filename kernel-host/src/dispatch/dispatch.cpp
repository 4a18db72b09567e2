#include "dispatch/dispatch.hpp"

#include "dispatch/overlap.hpp"
#include "message.hpp"
#include "spelling.hpp"

namespace hyperfold::detail {
namespace {

AttributeValues with_defaults(const Contract& contract, std::span<const hf_value> given) {
  if (given.size() > contract.defaults.size()) {
    fail(ErrorKind::Value, "it was given ", given.size(), " attributes but has ",
         contract.defaults.size());
  }
  AttributeValues values(contract.defaults);
  std::ranges::copy(given, values.begin());
  return values;
}

}  // namespace

Dispatch::Dispatch(const ContextState& context, const OperationEntry& operation,
                   std::span<const Tensor> inputs, const Request& request)
    : operation_(operation),
      request_(request),
      scope_{context, request.parent,
             request.parent != nullptr ? request.parent->cancellation : nullptr,
             request.parent != nullptr ? request.threads : context.pools.general().threads()},
      attributes_(with_defaults(*operation.contract, request.attributes)),
      shape_(*operation.contract, inputs, attributes_.data(), request.will_run) {
  if (operation.catalogue != &context.catalogue) {
    fail(ErrorKind::Value, "the operation was looked up in another context");
  }
}

void Dispatch::bind(std::span<const Tensor> outputs, bool fresh) {
  shape_.bind_outputs(outputs);
  if (!fresh) {
    check_outputs();
  }
  views_ = shape_.views();
  if (std::ranges::any_of(views_, is_device, &hf_view::location)) [[unlikely]] {
    choose_device();
  } else if (scope_.context.pools.routes() && scope_.parent == nullptr) [[unlikely]] {
    route();
  }

  fold_.fold(shape_.batch_shape(), views_.size(), [this](std::size_t view, std::size_t axis) {
    return shape_.batch_stride(view, axis);
  });
  for (std::size_t view = 0; view < views_.size(); ++view) {
    views_[view].batch_stride = fold_.inner_stride(view);
  }
  batch_total_ = std::max(fold_.total(), request_.batch_total);

  const hf_dtype principal = shape_.principal();
  compute_dtype_ = request_.compute_dtype == HF_NO_DTYPE ? sdk::compute_dtype(principal)
                   : sdk::is_complex_dtype(principal) ? sdk::complex_dtype(request_.compute_dtype)
                                                      : request_.compute_dtype;
  select();
}

void Dispatch::check_outputs() const {
  const Contract& contract = shape_.contract();
  for (std::size_t index = contract.input_count; index < contract.views.size(); ++index) {
    const Tensor& output = shape_.tensor(index);
    const std::string& name = contract.views[index].name;
    if (output.read_only || (shape_.views()[index].flags & HF_CONJUGATE) != 0) {
      fail(ErrorKind::Value, name, " is ", output.read_only ? "read-only" : "a conjugated view",
           "; expected plain, writable memory");
    }
    if (may_overlap_itself(output)) {
      fail(ErrorKind::Value, name, " has strides ", tuple_text(output.strides),
           " that make its elements overlap");
    }
    for (std::size_t other = 0; other < index; ++other) {
      if (may_overlap(output, shape_.tensor(other))) {
        fail(ErrorKind::Value, name, " overlaps ", contract.views[other].name,
             "; expected separate memory for each result");
      }
    }
  }
}

void Dispatch::route() {
  int node = unknown_numa_node;
  for (std::size_t index = 0; index < shape_.views().size(); ++index) {
    const int found = shape_.tensor(index).numa_node;
    if (found != unknown_numa_node && node != unknown_numa_node && found != node) {
      return;
    }
    node = std::max(node, found);
  }
  if (WorkerPool* pool = scope_.context.pools.of_node(node); pool != nullptr) {
    numa_node_ = node;
    scope_.pool = pool;
    scope_.threads = pool->threads();
  }
}

AttributeValues resolve_attributes(const Contract& contract, std::span<const Attribute> given) {
  AttributeValues values(contract.defaults);
  for (const Attribute& attribute : given) {
    const auto declared = std::ranges::find_if(contract.attributes, [&](const hf_attribute& known) {
      return attribute.name == known.name;
    });
    if (declared == contract.attributes.end()) {
      std::vector<std::string> names;
      std::ranges::transform(contract.attributes, std::back_inserter(names), &hf_attribute::name);
      fail(ErrorKind::Value, "unknown attribute \"", attribute.name, "\"",
           suggestion(attribute.name, names), "; it has ", names.empty() ? "none" : join(names));
    }
    hf_value& value = values[declared - contract.attributes.begin()];
    const auto* integer = std::get_if<Index>(&attribute.value);
    const auto* real = std::get_if<double>(&attribute.value);
    const auto* list = std::get_if<std::vector<Index>>(&attribute.value);
    if (declared->type == HF_INTEGER && integer != nullptr) {
      value.integer = *integer;
    } else if (declared->type == HF_REAL && list == nullptr) {
      value.real = real != nullptr ? *real : static_cast<double>(*integer);
    } else if (declared->type == HF_INTEGERS && list != nullptr) {
      value.items = list->data();
      value.item_count = std::ssize(*list);
    } else {
      constexpr std::array expected{"an integer", "a real number", "a sequence of integers"};
      fail(ErrorKind::Type, attribute.name, " is ", expected[attribute.value.index()],
           "; expected ", expected[declared->type]);
    }
  }
  return values;
}

}  // namespace hyperfold::detail
